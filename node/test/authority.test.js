import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { acmeBackend } from "../examples/acme-cli/backend.js";
import { mintAuthority, revalidateAuthority, verify } from "../lib/index.js";
import { codes, installAcme, runtimeArtifact, write } from "./support/install.js";

test("a stored authority holds until the install changes, and then says how", async (t) => {
  const { env, request, root, editOneByte } = installAcme(t);
  const authority = JSON.parse(JSON.stringify(await mintAuthority(acmeBackend(), { env })));
  const report = await verify(request);
  assert.deepEqual([authority.backendId, authority.fingerprint], ["acme-cli", report.fingerprint]);
  assert.deepEqual(await revalidateAuthority(authority, acmeBackend(), { env }), { status: "valid", changes: [], report });

  editOneByte();
  const edited = await revalidateAuthority(authority, acmeBackend(), { env });
  assert.deepEqual([edited.status, edited.changes], ["changed", [{ what: "contents", was: report.digest, now: edited.report.digest }]]);

  write(join(root, "package.json"), "{");
  const broken = await revalidateAuthority(authority, acmeBackend(), { env });
  assert.deepEqual([broken.status, codes(broken.report)], ["refused", ["invalid-manifest"]]);
});

test("no declaration, no authority", async (t) => {
  const backend = { ...acmeBackend(), runtimeArtifact: undefined };
  await assert.rejects(mintAuthority(backend, { env: installAcme(t).env }), { name: "RefusalError", message: /no-declaration/ });
});

test("an override may move the command, but not replace the declaration", async (t) => {
  const { env, bin, prefix } = installAcme(t);
  assert.equal((await mintAuthority(acmeBackend("absent"), { env, command: join(bin, "acme") })).backendId, "acme-cli");

  const command = write(join(prefix, "wrapper.js"), "#!/usr/bin/env node\n", 0o755);
  await assert.rejects(mintAuthority(acmeBackend(), { env, command }), /outside-launcher/);
  await assert.rejects(mintAuthority(acmeBackend(), { env, runtimeArtifact }), /runtimeArtifact cannot be overridden/);
});

test("a damaged record rejects", async () => {
  await assert.rejects(revalidateAuthority({ schema: 1, backendId: "acme-cli" }, acmeBackend()), /missing field `fingerprint`/);
  await assert.rejects(revalidateAuthority(undefined, acmeBackend()), /`authority`/);
});
