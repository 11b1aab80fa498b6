// The wrapper on real CLIs, beside OpenClaw's own `runtimeArtifact` check.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { verify, withVerification } from "../../lib/index.js";
import { here, provided, scratch } from "../support/install.js";
import { hostRoot } from "../support/openclaw.js";
import { prepareTurn } from "../support/turn.js";

function hostIdentities(requests) {
  const input = requests.map((request) => `${JSON.stringify(request)}\n`).join("");
  const output = execFileSync(process.execPath, [here("../../../scripts/host-identity.mjs"), hostRoot()], { input, encoding: "utf8" });
  return output.trim().split("\n").map((line) => JSON.parse(line).identity);
}

for (const [command, input, version] of [
  ["gemini", "clis", /^0\.72\.0/],
  ["claude", "claude-native", /^2\.1\.358/],
]) {
  test(`${command} starts through the wrapper, and passes the host's own verification`, async (t) => {
    const PATH = [join(provided("TREESEAL_INPUTS"), input, "bin"), dirname(process.execPath), "/usr/bin", "/bin"].join(":");
    const env = { PATH, HOME: scratch(t) };
    const { declaration: runtimeArtifact } = await verify({ command, env });
    const turn = await prepareTurn(withVerification({ id: "real", runtimeArtifact, config: { command } }), env);
    const started = await turn.start("--version");
    assert.match(started.stdout, version, started.stderr);

    // The host mints its authority in the turn's environment, and revalidates it in its own.
    const environments = [env, turn.env, turn.inherited];
    const [plain, wrapped, revalidated] = hostIdentities(environments.map((given) => ({ command, runtimeArtifact, env: given, cwd: "/" })));
    assert.deepEqual(wrapped.runtimeArtifact, plain.runtimeArtifact);
    assert.deepEqual(revalidated, wrapped);

    // A turn that mints authority starts the host's invocation instead of the command.
    const { command: program, argv0, leadingArgv } = wrapped.invocation;
    assert.match(execFileSync(program, [...leadingArgv, "--version"], { argv0, env: turn.env, encoding: "utf8" }), version);
  });
}
