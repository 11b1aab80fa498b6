import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { acmeBackend } from "../examples/acme-cli/backend.js";
import { registrationData, withVerification } from "../lib/index.js";
import { GUARDED, installAcme, provided, runtimeArtifact, scratch, write } from "./support/install.js";
import { prepareTurn } from "./support/turn.js";

/** A wrapped backend whose command is native, and the folder that holds the command. */
function native(t) {
  const folder = scratch(t);
  fs.copyFileSync("/usr/bin/printenv", join(folder, "printenv"));
  const backend = { ...acmeBackend("printenv"), runtimeArtifact: { ...runtimeArtifact, nativeExecutableNames: ["printenv"] } };
  return { backend: withVerification(backend), folder };
}

test("every field and hook of the backend stays its own", () => {
  const backend = { ...acmeBackend(), nativeToolMode: "selectable", resolveExecutionArgs() {}, manualCompaction: { buildPrompt() {} } };
  const { prepareExecution, normalizeConfig, autoSelectAuthProfile, ...rest } = withVerification(backend);
  assert.equal(normalizeConfig(backend.config), backend.config);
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
  await turn.admit();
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
  const { backend, folder } = native(t);
  const turn = await prepareTurn(backend, { PATH: folder, BUN_OPTIONS: "--preload /hook.js" });
  assert.equal((await turn.start()).stdout, `PATH=${folder}\n`);
});

test("the command is the one that normalizeConfig gives, and must be the same for every agent", async (t) => {
  const { env } = installAcme(t);
  const normalizeConfig = (config, { agentId }) => ({ ...config, command: agentId === "odd" ? "other" : "acme" });
  const backend = withVerification({ ...acmeBackend("absent"), normalizeConfig });
  const hostConfig = {};
  for (const agentId of ["main", "research"]) {
    assert.equal((await (await prepareTurn(backend, env, { hostConfig, agentId })).start()).status, 0);
  }
  await assert.rejects(prepareTurn(backend, env, { hostConfig, agentId: "odd" }), /cannot tell which command/);
});

test("a relative command is refused, since the turn's folder is not known", async (t) => {
  await assert.rejects(prepareTurn(withVerification(acmeBackend("bin/acme")), installAcme(t).env), /absolute path/);
});

test("a registration becomes JSON data", () => {
  const backend = { id: "a", config: { args: ["x"], input: undefined }, hook() {}, nested: { hook: async () => {}, from: /a+/g } };
  assert.deepEqual(registrationData(backend), { id: "a", config: { args: ["x"] }, hook: "[function]", nested: { hook: "[function]", from: "/a+/g" } });
});

test("a command that is set after wrapping is the one that is verified", async (t) => {
  const { env } = installAcme(t);
  const wrapped = withVerification(acmeBackend());
  await assert.rejects(prepareTurn({ ...wrapped, config: { command: "printenv" } }, env), /treeseal refused printenv/);
  await assert.rejects(prepareTurn({ ...wrapped, normalizeConfig: () => ({ command: "printenv" }) }, env), /wrap the backend last/);
});

test("a later answer of normalizeConfig does not vouch for an earlier one", async (t) => {
  const backend = withVerification({ ...acmeBackend(), normalizeConfig: (config) => Object.assign(config, { command: commands.shift() }) });
  const [commands, hostConfig] = [["printenv", "acme"], {}];
  backend.normalizeConfig(backend.config, { config: hostConfig, agentId: "main" });
  await assert.rejects(prepareTurn(backend, installAcme(t).env, { hostConfig }), /cannot tell which command/);
});

test("a variable that one agent clears is still kept from the others", async (t) => {
  const acme = installAcme(t);
  const normalizeConfig = (config, { agentId }) => ({ ...config, clearEnv: agentId === "tidy" ? ["BUN_OPTIONS"] : [] });
  const [backend, hostConfig] = [withVerification({ ...acmeBackend(), normalizeConfig }), {}];
  for (const agentId of ["tidy", "main"]) {
    const { env } = await prepareTurn(backend, { ...acme.env, BUN_OPTIONS: "--preload /hook.js" }, { hostConfig, agentId });
    assert.equal(env.BUN_OPTIONS, undefined, agentId);
  }
});

test("a native command is found in the PATH that was verified, whatever the host's becomes", async (t) => {
  const { backend, folder } = native(t);
  const inherited = { PATH: folder };
  const turn = await prepareTurn(backend, inherited);
  inherited.PATH = dirname(write(join(scratch(t), "printenv"), "#!/bin/sh\necho planted\n", 0o755));
  assert.equal((await turn.start()).stdout, `PATH=${folder}\n`);
});

test("a variable that loads code stops the turn if it appears while the turn waits", async (t) => {
  const { backend, folder } = native(t);
  const inherited = { PATH: folder };
  const turn = await prepareTurn(backend, inherited);
  inherited.HARMLESS = "1";
  assert.equal((await turn.start()).status, 0);
  inherited.BUN_OPTIONS = "--preload /hook.js";
  await assert.rejects(turn.start(), /changed while the turn waited/);
});

test("a shebang's absolute Node must be the verified one, since no PATH can steer it", async (t) => {
  const acme = installAcme(t);
  const backend = withVerification(acmeBackend(), { interpreter: process.execPath });
  const withShebang = (node) => write(acme.entrypoint, fs.readFileSync(acme.entrypoint, "utf8").replace(/.*/, `#!${node}`));
  withShebang(process.execPath);
  assert.equal((await (await prepareTurn(backend, acme.env)).start()).status, 0);
  withShebang("/absent/node");
  await assert.rejects(prepareTurn(backend, acme.env), /cannot keep the host from running \/absent\/node/);
});
