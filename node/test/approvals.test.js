import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { approve, approvedCommands, audit, check, handoff, mintAuthority, RefusalError, revoke, verify } from "../lib/index.js";
import { codes, installAcme, runtimeArtifact } from "./support/install.js";

/** An install, and a request to approve it against its tarball. */
function published(t) {
  const acme = installAcme(t);
  const tarball = join(acme.prefix, "acme.tgz");
  execFileSync("tar", ["-czf", tarball, "-C", dirname(acme.root), "acme-cli"]);
  return { ...acme, approval: { ...acme.request, tarballs: [tarball] } };
}

test("an approval holds every call, until it is revoked", async (t) => {
  const { env, request, approval, editOneByte } = published(t);
  assert.equal((await verify(request)).approval, "none");
  assert.deepEqual(codes(await verify({ ...request, requireApproval: true })), ["not-approved"]);
  assert.equal((await check({ env })).verdict, "refused");

  assert.equal((await approve(approval)).recorded, true);
  assert.equal((await handoff({ command: "acme", env, requireApproval: true })).report.approval, "approved");
  assert.deepEqual(await approvedCommands({ env }), [{ name: "acme", package: "@acme/acme-cli", program: null, installed: true }]);
  assert.equal((await check({ env })).verdict, "verified");

  editOneByte();
  assert.deepEqual(codes((await audit({ commands: ["acme"], env })).commands[0]), ["seal-mismatch"]);
  await assert.rejects(handoff(request), RefusalError);
  await assert.rejects(mintAuthority({ id: "acme", config: { command: "acme" }, runtimeArtifact }, { env }), RefusalError);
  assert.deepEqual(await revoke({ command: "acme", env }), { package: "@acme/acme-cli", versions: ["1.2.3"], remaining: [] });
});

test("an edit is recorded only when it is accepted, and was the one reviewed", async (t) => {
  const { prefix, request, approval, editOneByte } = published(t);
  const trust = join(prefix, "fleet");
  const clean = await approve({ ...approval, trust, dryRun: true });
  assert.deepEqual([clean.verdict, clean.recorded, fs.existsSync(trust)], ["verified", false, false]);

  editOneByte();
  assert.deepEqual(codes(await approve({ ...approval, trust })), ["unpublished-content"]);
  const accepting = { ...approval, trust, acceptUnpublished: true };
  await assert.rejects(approve({ ...accepting, expect: clean.report.fingerprint }), /changed since the review/);
  const { report } = await approve({ ...accepting, dryRun: true });
  const { unpublished } = await approve({ ...accepting, expect: report.fingerprint });
  assert.deepEqual(unpublished, ["@acme/acme-cli@1.2.3/notes.txt"]);
  assert.deepEqual([(await verify(request)).approval, (await verify({ ...request, trust })).approval], ["none", "approved"]);
});

test("an unusable request for an approval rejects", async (t) => {
  const { env, approval } = published(t);
  await assert.rejects(approve({ ...approval, folow: true }), /folow/);
  await assert.rejects(approve({ ...approval, minAge: 60 }), /follow/);
  await assert.rejects(revoke({ command: "acme", env }), /has no approval/);
});
