// The tarball of `npm pack`, installed outside the checkout.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { acmeBackend } from "../examples/acme-cli/backend.js";
import { handoff, mintAuthority, revalidateAuthority, verify } from "../lib/index.js";
import { here, installAcme, provided, write } from "./support/install.js";
import { installExample } from "./support/openclaw.js";

const run = (cwd, program, args, env) => spawnSync(program, args, { cwd, env, encoding: "utf8" });
const evaluate = (cwd, script, env) => run(cwd, process.execPath, ["--input-type=module", "--eval", script], env);

test("it verifies, in the process's own environment", async (t) => {
  const acme = installAcme(t);
  const script = `
    import { verify } from "treeseal";
    import { acmeBackend } from "./backend.js";
    console.log((await verify({ command: "acme", runtimeArtifact: acmeBackend().runtimeArtifact })).fingerprint);`;
  const { stdout, stderr } = evaluate(installExample(t), script, acme.env);
  assert.equal(stdout.trim(), (await verify(acme.request)).fingerprint, stderr);
});

test("without its addon it still imports, and every call rejects", (t) => {
  const folder = installExample(t);
  fs.rmSync(join(folder, "node_modules/treeseal/native"), { recursive: true });
  const script = `import { verify } from "treeseal"; verify({ command: "acme" }).catch((error) => console.log(error.message));`;
  assert.match(evaluate(folder, script).stdout, /no working addon: .*npm pack/);
});

test("its types describe every key of real answers", async (t) => {
  const acme = installAcme(t);
  const { env } = acme;
  fs.copyFileSync("/usr/bin/printenv", join(acme.root, "native"));
  const Authority = await mintAuthority(acmeBackend(), { env });
  const seal = acme.seal();
  acme.editOneByte();
  const answers = {
    Report: await verify({ seal, env }),
    Authority,
    Handoff: await handoff(acme.request),
    Revalidation: await revalidateAuthority(Authority, acmeBackend(), { env }),
    VerifiedReport: await verify({ ...acme.request, profile: "openclaw" }),
    RefusedReport: await verify({ ...acme.request, limits: { maxFiles: 1 } }),
  };

  const folder = installExample(t);
  const checks = Object.entries(answers).map(([type, answer]) => `(${JSON.stringify(answer)}) satisfies treeseal.${type};`);
  write(join(folder, "check.ts"), ['import * as treeseal from "treeseal";', ...checks].join("\n"));
  const { status, stdout } = run(folder, here("../../../node_modules/.bin/tsc"), ["--noEmit", "--strict", "--module", "nodenext", "check.ts"]);
  assert.equal(status, 0, stdout);
});

test("the example and its exported registration pass `treeseal plugin`", (t) => {
  const folder = installExample(t);
  const script = `
    import { registrationData } from "treeseal";
    import plugin from "./index.js";
    plugin.register({ registerCliBackend: (backend) => console.log(JSON.stringify(registrationData(backend))) });`;
  const registration = write(join(folder, "backend.json"), evaluate(folder, script).stdout);
  const { status, stdout, stderr } = run(folder, provided("TREESEAL_COMMAND"), ["plugin", ".", "--backend", registration], installAcme(t).env);
  assert.equal(status, 0, stdout + stderr);
});
