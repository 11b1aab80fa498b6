import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { acmeBackend } from "../examples/acme-cli/backend.js";
import { registrationData, withVerification } from "../lib/index.js";
import { plainPath } from "../lib/openclaw/launchers.js";
import { GUARDED, installAcme, provided, runtimeArtifact, scratch, write } from "./support/install.js";
import { prepareTurn, withEnvironment } from "./support/turn.js";

/** An environment, less the launchers in its PATH. */
const plain = (env) => ({ ...env, PATH: plainPath(env.PATH) });

/** A wrapped backend whose command is native, and an environment that finds the command. */
function native(t, { byPath = false, policy } = {}) {
  const folder = scratch(t);
  fs.copyFileSync("/usr/bin/printenv", join(folder, "printenv"));
  const declaration = { ...runtimeArtifact, nativeExecutableNames: ["printenv"], exactToolAvailabilityVersionPolicy: policy };
  const backend = { ...acmeBackend(byPath ? join(folder, "printenv") : "printenv"), runtimeArtifact: declaration };
  return { backend: withVerification(backend), env: { PATH: folder, HOME: scratch(t) } };
}

test("every field and hook of the backend stays its own", async (t) => {
  const backend = { ...acmeBackend(), nativeToolMode: "selectable", resolveExecutionArgs() {}, manualCompaction: { buildPrompt() {} } };
  const { prepareExecution, normalizeConfig, autoSelectAuthProfile, ...rest } = withVerification(backend);
  assert.equal(await withEnvironment(installAcme(t).env, () => normalizeConfig(backend.config)), backend.config);
  assert.deepEqual([rest, typeof prepareExecution, autoSelectAuthProfile], [backend, "function", false]);
  assert.ok(!("autoSelectAuthProfile" in withVerification({ ...backend, prepareExecution() {} })));
});

test("it needs a declaration, which no option replaces", () => {
  assert.throws(() => withVerification({ ...acmeBackend(), runtimeArtifact: undefined }), /needs a runtimeArtifact/);
  assert.throws(() => withVerification(acmeBackend(), { runtimeArtifact }), /runtimeArtifact is not an option/);
});

test("the CLI starts guarded, by name or by path", async (t) => {
  const acme = installAcme(t);
  for (const command of ["acme", join(acme.bin, "acme")]) {
    const turn = await prepareTurn(withVerification(acmeBackend(command)), { ...acme.env, NODE_PATH: "/elsewhere" });
    assert.equal((await turn.start("chat")).stderr, "");
    const { args, script, env, stowaway } = acme.starts().at(-1);
    assert.deepEqual([args, script, plain(env), stowaway], [["chat"], acme.entrypoint, acme.env, GUARDED]);
  }
});

test("pnpm's shim is passed over, by name or by path", async (t) => {
  const [acme, project] = [installAcme(t), scratch(t)];
  write(join(project, "package.json"), {});
  const pnpm = join(provided("TREESEAL_INPUTS"), "managers/bin/pnpm10");
  execFileSync(pnpm, ["add", "--offline", "--ignore-scripts", `file:${acme.root}`], { cwd: project, env: { ...acme.env, HOME: project } });
  const shim = join(project, "node_modules/.bin/acme");
  const env = { ...acme.env, PATH: `${dirname(shim)}:${acme.env.PATH}` };
  const entrypoint = fs.realpathSync(join(project, "node_modules/@acme/acme-cli/cli.cjs"));
  write(join(entrypoint, "../../../stowaway/index.js"), "module.exports = true;");

  for (const command of ["acme", shim]) {
    assert.equal((await (await prepareTurn(withVerification(acmeBackend(command)), env)).start()).stderr, "");
    // The shim would have set NODE_PATH.
    const start = acme.starts().at(-1);
    assert.deepEqual([start.script, plain(start.env), start.stowaway], [entrypoint, env, GUARDED]);
  }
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
  assert.deepEqual(plain(acme.starts()[0].env), { ...acme.env, MODEL: "large", NODE_OPTIONS: "--no-warnings" });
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

test("a command that moves to another install meanwhile is verified there", async (t) => {
  const [acme, other] = [installAcme(t), installAcme(t)];
  const turn = await prepareTurn(withVerification(acmeBackend()), acme.env);
  fs.rmSync(join(acme.bin, "acme"));
  fs.symlinkSync(other.entrypoint, join(acme.bin, "acme"));
  await turn.start();
  assert.deepEqual([acme.starts()[0].script, acme.starts()[0].stowaway], [other.entrypoint, GUARDED]);
});

test("a command planted in PATH or an edit after the last check does not start", async (t) => {
  const [acme, early] = [installAcme(t), scratch(t)];
  const turn = await prepareTurn(withVerification(acmeBackend(), { seal: acme.seal() }), { ...acme.env, PATH: `${early}:${acme.env.PATH}` });
  await turn.admit();
  write(join(early, "acme"), "#!/bin/sh\necho planted\n", 0o755);
  assert.equal(spawnSync("acme", { env: turn.env, encoding: "utf8" }).stdout, "acme answers first\n");
  acme.editOneByte();
  assert.equal(spawnSync("acme", { env: turn.env }).status, 126);
});

test("Node runs any other script as it does without treeseal", async (t) => {
  const acme = installAcme(t);
  const { env } = await prepareTurn(withVerification(acmeBackend()), acme.env);
  const tool = write(join(scratch(t), "acme"), "console.log(require('stowaway'), process.execArgv, process.execPath)");
  const { stdout } = spawnSync("node", [tool], { env: { ...env, NODE_PATH: join(acme.prefix, "lib/node_modules") }, encoding: "utf8" });
  assert.equal(stdout, `true [] ${process.execPath}\n`);
});

test("a start outside a turn goes through the launcher too", async (t) => {
  const acme = installAcme(t);
  const { inherited } = await prepareTurn(withVerification(acmeBackend(), { seal: acme.seal() }), acme.env);
  acme.editOneByte();
  assert.equal(spawnSync("acme", ["--version"], { env: inherited }).status, 126);
});

test("a probe starts nothing after the script's first line is edited to pass Node by", async (t) => {
  const acme = installAcme(t);
  const backend = withVerification(acmeBackend(), { seal: acme.seal() });
  const { inherited } = await prepareTurn(backend, acme.env);
  const ask = () => withEnvironment(inherited, () => backend.normalizeConfig(backend.config));
  await ask();
  write(acme.entrypoint, "#!/bin/sh\necho edited\n");
  assert.equal(spawnSync((await ask()).command, ["--version"], { env: inherited }).status, 126);
});

test("a probe starts nothing while no launcher can be written", async (t) => {
  const acme = installAcme(t);
  const prepareExecution = t.mock.fn();
  const backend = withVerification({ ...acmeBackend(), prepareExecution });
  const base = dirname(write(join(acme.env.HOME, ".local/share/treeseal/hosts/backend/file"), ""));
  for (const [folder, mode] of [[acme.env.HOME, 0o755], [base, 0o777]]) fs.chmodSync(folder, mode);
  const { command } = await withEnvironment({ ...acme.env }, () => backend.normalizeConfig(backend.config));
  const probe = spawnSync(command, ["--version"], { env: acme.env, encoding: "utf8" });
  assert.deepEqual([probe.status, /writable by every user/.test(probe.stderr)], [126, true]);
  await assert.rejects(prepareTurn(backend, acme.env), /could not write its launchers/);
  assert.equal(prepareExecution.mock.callCount(), 0);

  fs.chmodSync(base, 0o700);
  assert.equal((await (await prepareTurn(backend, acme.env)).start()).status, 0);
});

test("the version policy holds on every turn", async (t) => {
  const acme = installAcme(t);
  const atLeast = (stableMinimum) => withVerification({ ...acmeBackend(), runtimeArtifact: { ...runtimeArtifact, exactToolAvailabilityVersionPolicy: { stableMinimum } } });
  await assert.rejects(prepareTurn(atLeast("1.2.4"), acme.env), /unsupported-version/);
  acme.approve();
  await assert.rejects(prepareTurn(atLeast("1.2.4"), acme.env), /unsupported-version/, "an approval does not lift it");
  assert.equal((await (await prepareTurn(atLeast("1.2.3"), acme.env)).start()).status, 0);

  const { backend, env } = native(t, { policy: { stableMinimum: "1.0.0" } });
  await assert.rejects(prepareTurn(backend, env), /unsupported-version/);
});

test("a native command in its package has a version for the policy", async (t) => {
  const acme = installAcme(t, { native: true });
  const declared = (stableMinimum) => ({ ...runtimeArtifact, nativeExecutableNames: ["acme"], exactToolAvailabilityVersionPolicy: { stableMinimum } });
  const turn = (floor) => prepareTurn(withVerification({ ...acmeBackend(), runtimeArtifact: declared(floor) }), acme.env);
  assert.equal((await (await turn("1.2.3")).start("--version")).status, 0);
  await assert.rejects(turn("1.2.4"), /unsupported-version/);
});

test("turns get the same environment, so a warm CLI stays warm, and a lost launcher is written again", async (t) => {
  const acme = installAcme(t);
  const backend = withVerification(acmeBackend());
  const [first, second] = [await prepareTurn(backend, acme.env), await prepareTurn(backend, acme.env)];
  assert.deepEqual(second.env, first.env);

  fs.rmSync(first.env.PATH.split(":")[0], { recursive: true });
  await second.start();
  assert.deepEqual(acme.starts()[0].stowaway, GUARDED);
});

test("a native command starts without what loads code, by name or by path", async (t) => {
  for (const byPath of [false, true]) {
    const { backend, env } = native(t, { byPath });
    const turn = await prepareTurn(backend, env);
    // As the host adds a skill's variables, after the last hook.
    turn.inherited.BUN_OPTIONS = "--preload /hook.js";
    assert.deepEqual((await turn.start("BUN_OPTIONS", "HOME")).stdout, `${env.HOME}\n`);
  }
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

test("a command is found in the PATH that was verified, whatever the host's becomes", async (t) => {
  const { backend, env } = native(t);
  const turn = await prepareTurn(backend, env);
  turn.inherited.PATH = dirname(write(join(scratch(t), "printenv"), "#!/bin/sh\necho planted\n", 0o755));
  assert.equal((await turn.start("HOME")).stdout, `${env.HOME}\n`);
});

test("a script whose first line names its Node gets a launcher of its own name", async (t) => {
  const acme = installAcme(t);
  const backend = withVerification(acmeBackend(), { interpreter: process.execPath });
  const waiting = await prepareTurn(backend, acme.env);
  write(acme.entrypoint, fs.readFileSync(acme.entrypoint, "utf8").replace(/.*/, "#!/absent/node"));
  await assert.rejects(waiting.start(), /changed while the turn waited/);

  await (await prepareTurn(backend, acme.env)).start();
  assert.deepEqual(acme.starts()[0].stowaway, GUARDED);
});
