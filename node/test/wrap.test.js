import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { acmeBackend } from "../examples/acme-cli/backend.js";
import { registrationData, withVerification } from "../lib/index.js";
import { GUARDED, installAcme, provided, runtimeArtifact, scratch, write } from "./support/install.js";
import { prepareTurn } from "./support/turn.js";

test("every field and hook of the backend stays its own", () => {
  const backend = { ...acmeBackend(), nativeToolMode: "selectable", resolveExecutionArgs() {}, manualCompaction: { buildPrompt() {} } };
  const { prepareExecution, autoSelectAuthProfile, ...rest } = withVerification(backend);
  assert.deepEqual([rest, typeof prepareExecution, autoSelectAuthProfile], [backend, "function", false]);
  assert.ok(!("autoSelectAuthProfile" in withVerification({ ...backend, prepareExecution() {} })));
});

test("it needs a declaration, which no option replaces", () => {
  assert.throws(() => withVerification({ ...acmeBackend(), runtimeArtifact: undefined }), /needs a runtimeArtifact/);
  assert.throws(() => withVerification(acmeBackend(), { runtimeArtifact }), /runtimeArtifact is not an option/);
});

test("the CLI starts guarded, by name or by path, and sees no trace of the steering", async (t) => {
  const acme = installAcme(t);
  for (const command of ["acme", join(acme.bin, "acme")]) {
    const turn = await prepareTurn(withVerification(acmeBackend(command)), { ...acme.env, NODE_PATH: "/elsewhere" });
    assert.equal((await turn.start("chat")).stderr, "");
    const { args, script, env, stowaway } = acme.starts().at(-1);
    assert.deepEqual([args, script, env, stowaway], [["chat"], acme.entrypoint, acme.env, GUARDED]);
  }
});

test("pnpm's shim is passed over when PATH finds it, and refused when the command is its path", async (t) => {
  const [acme, project] = [installAcme(t), scratch(t)];
  write(join(project, "package.json"), {});
  const pnpm = join(provided("TREESEAL_INPUTS"), "managers/bin/pnpm10");
  execFileSync(pnpm, ["add", "--offline", "--ignore-scripts", `file:${acme.root}`], { cwd: project, env: { ...acme.env, HOME: project } });
  const shim = join(project, "node_modules/.bin/acme");
  const env = { ...acme.env, PATH: `${dirname(shim)}:${acme.env.PATH}` };
  const entrypoint = fs.realpathSync(join(project, "node_modules/@acme/acme-cli/cli.cjs"));
  write(join(entrypoint, "../../../stowaway/index.js"), "module.exports = true;");

  assert.equal((await (await prepareTurn(withVerification(acmeBackend()), env)).start()).stderr, "");
  // The shim would have set NODE_PATH.
  const [start] = acme.starts();
  assert.deepEqual([start.script, start.env, start.stowaway], [entrypoint, env, GUARDED]);
  await assert.rejects(prepareTurn(withVerification(acmeBackend(shim)), env), /cannot keep the host from running the shim/);
});

test("the backend's own preparation is kept, less what loads code", async (t) => {
  const acme = installAcme(t);
  const own = {
    env: { MODEL: "large", NODE_OPTIONS: "--require=/hook.js --no-warnings", NODE_PATH: "/elsewhere" },
    clearEnv: ["SECRET"],
    beforeExecution: t.mock.fn(),
    kept: { cleanup() {}, execute() {}, toolAvailabilityEnforced: true },
  };
  const backend = withVerification({ ...acmeBackend(), prepareExecution: () => ({ ...own, ...own.kept }) });
  const turn = await prepareTurn(backend, { ...acme.env, SECRET: "1" });
  for (const [name, value] of Object.entries(own.kept)) assert.equal(turn.prepared[name], value);

  await turn.start();
  assert.equal(own.beforeExecution.mock.callCount(), 1);
  assert.deepEqual(acme.starts()[0].env, { ...acme.env, MODEL: "large", NODE_OPTIONS: "--no-warnings", NODE_PATH: "" });
});

test("a refusal cleans up what the backend had staged", async (t) => {
  const cleanup = t.mock.fn(() => assert.fail("a failed cleanup must not hide the refusal"));
  const backend = withVerification({ ...acmeBackend("absent"), prepareExecution: () => ({ cleanup }) });
  await assert.rejects(prepareTurn(backend, installAcme(t).env), /command-not-found/);
  assert.equal(cleanup.mock.callCount(), 1);
});

test("an edit while the turn waits in the queue stops it", async (t) => {
  const acme = installAcme(t);
  const turn = await prepareTurn(withVerification(acmeBackend(), { seal: acme.seal() }), acme.env);
  acme.editOneByte();
  await assert.rejects(turn.start(), /seal-mismatch/);
  assert.deepEqual(acme.starts(), []);
});

test("so does a command that moves to another install", async (t) => {
  const [acme, other] = [installAcme(t), installAcme(t)];
  const turn = await prepareTurn(withVerification(acmeBackend()), acme.env);
  fs.rmSync(join(acme.bin, "acme"));
  fs.symlinkSync(other.entrypoint, join(acme.bin, "acme"));
  await assert.rejects(turn.start(), /changed while the turn waited/);
});

test("a command or Node planted in PATH after the last check does not start", async (t) => {
  const [acme, early] = [installAcme(t), scratch(t)];
  const turn = await prepareTurn(withVerification(acmeBackend()), { ...acme.env, PATH: `${early}:${acme.env.PATH}` });
  await turn.prepared.beforeExecution();
  for (const name of ["acme", "node"]) write(join(early, name), "#!/bin/sh\necho planted\n", 0o755);
  assert.equal(spawnSync("acme", { env: turn.env, encoding: "utf8" }).stdout, "acme answers first\n");
});

test("a Node that was started on another script stops", async (t) => {
  const acme = installAcme(t);
  const { env } = await prepareTurn(withVerification(acmeBackend()), acme.env);
  const { status, stdout } = spawnSync("node", [write(join(acme.root, "other.cjs"), "console.log('ran')")], { env, encoding: "utf8" });
  assert.deepEqual([status, stdout], [126, ""]);
});

test("turns get the same environment, so a warm CLI stays warm, until its links are removed", async (t) => {
  const acme = installAcme(t);
  const backend = withVerification(acmeBackend());
  const [first, second] = [await prepareTurn(backend, acme.env), await prepareTurn(backend, acme.env)];
  assert.deepEqual(second.env, first.env);

  fs.rmSync(first.env.PATH.split(":")[0], { recursive: true });
  await assert.rejects(second.start(), /changed while the turn waited/);
  assert.equal((await (await prepareTurn(backend, acme.env)).start()).status, 0);
});

test("a native command starts with its environment as it was", async (t) => {
  const command = join(scratch(t), "printenv");
  fs.copyFileSync("/usr/bin/printenv", command);
  const backend = { ...acmeBackend("printenv"), runtimeArtifact: { ...runtimeArtifact, nativeExecutableNames: ["printenv"] } };
  const turn = await prepareTurn(withVerification(backend), { PATH: dirname(command), BUN_OPTIONS: "--preload /hook.js" });
  assert.equal((await turn.start()).stdout, `PATH=${dirname(command)}\n`);
});

test("the command is the one that normalizeConfig gives, and must be the same for every agent", async (t) => {
  const { env } = installAcme(t);
  const normalizeConfig = (config, { agentId }) => ({ ...config, command: agentId === "odd" ? "other" : "acme" });
  const backend = withVerification({ ...acmeBackend("absent"), normalizeConfig });
  const hostConfig = {};
  for (const agentId of ["main", "research"]) {
    assert.equal((await (await prepareTurn(backend, env, { hostConfig, agentId })).start()).status, 0);
  }
  await assert.rejects(prepareTurn(backend, env, { hostConfig, agentId: "odd" }), /differs by agent/);
});

test("a relative command is refused, since the turn's folder is not known", async (t) => {
  await assert.rejects(prepareTurn(withVerification(acmeBackend("bin/acme")), installAcme(t).env), /absolute path/);
});

test("a registration becomes JSON data", () => {
  const backend = { id: "a", config: { args: ["x"], input: undefined }, hook() {}, nested: { hook: async () => {}, from: /a+/g } };
  assert.deepEqual(registrationData(backend), { id: "a", config: { args: ["x"] }, hook: "[function]", nested: { hook: "[function]", from: "/a+/g" } });
});
