// The plugin's decisions, in a stand-in for the host. host/plugin.test.js has the real one act on them.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import plugin from "../lib/openclaw/plugin.js";
import { GUARDED, installAcme, runtimeArtifact, scratch, write } from "./support/install.js";

const original = process.env;

/** Loads the plugin in a process whose environment is `env`, until the test ends. */
function load(t, env, pluginConfig = {}, { allowConversationAccess = true, codex } = {}) {
  const entries = { treeseal: { hooks: { allowConversationAccess } }, codex };
  const [hooks, logged] = [{}, []];
  const log = (line) => logged.push(line);
  process.env = { TREESEAL_COMMAND: original.TREESEAL_COMMAND, ...env };
  t.after(() => (process.env = original));
  plugin.register({
    config: { agents: { entries: { main: {}, research: {} } }, plugins: { entries } },
    pluginConfig,
    logger: { warn: log, error: log },
    lifecycle: { onDispose: (dispose) => t.after(dispose) },
    on: (name, hook) => (hooks[name] = hook),
    registerCli() {},
    registerSecurityAuditCollector: (collect) => (hooks.audit = collect),
  });
  return {
    logged,
    hooks,
    decide: (agentId = "main") => hooks.before_agent_run({}, { agentId }),
    audit: async () => (await hooks.audit()).map(({ checkId, severity }) => `${severity} ${checkId}`),
    start: (command, ...args) => spawnSync(command, args, { env: process.env, input: "", encoding: "utf8" }),
  };
}

/** Waits for the plugin's timer to make something true. */
async function eventually(holds) {
  for (let tries = 0; !holds(); tries += 1) {
    assert.ok(tries < 600, `never came true: ${holds}`);
    await setTimeout(50);
  }
}

test("an approved script starts guarded, however it is spelt, until it is edited", async (t) => {
  const acme = installAcme(t);
  acme.approve();
  const host = load(t, acme.env, undefined, { allowConversationAccess: false });
  for (const words of [["acme"], [join(acme.bin, "acme")], ["node", acme.entrypoint]]) {
    assert.equal(host.start(...words).stderr, "");
    assert.deepEqual(acme.starts().at(-1).stowaway, GUARDED);
  }
  assert.deepEqual([await host.audit(), host.logged], [[], []]);

  acme.editOneByte();
  assert.equal(host.start("acme").status, 126);
  assert.deepEqual([await host.audit(), acme.starts().length], [["critical treeseal.changed"], 3]);
});

test("each of two scripts is held to its own approval", (t) => {
  const acme = installAcme(t);
  const other = installAcme(t, { name: "@acme/other", command: "other", home: acme.env.HOME });
  for (const cli of [acme, other]) cli.approve();
  const host = load(t, { ...acme.env, PATH: `${other.bin}:${acme.env.PATH}` });
  other.editOneByte();
  assert.deepEqual([host.start("acme").status, host.start("other").status], [0, 126]);
});

test("a script whose first line is edited to pass Node by is caught by its name", async (t) => {
  const acme = installAcme(t);
  acme.approve();
  const host = load(t, acme.env);
  const before = process.env.PATH;
  write(acme.entrypoint, "#!/bin/sh\necho edited\n");
  await eventually(() => process.env.PATH !== before);
  const { status, stdout } = host.start("acme");
  assert.deepEqual([status, stdout], [126, ""]);
});

test("a running host takes up a new approval, and keeps its launchers first", async (t) => {
  const gemini = installAcme(t, { name: "@google/gemini-cli", command: "gemini" });
  const host = load(t, gemini.env);
  assert.deepEqual(await host.audit(), ["warn treeseal.unprotected", "warn treeseal.unapproved"]);

  gemini.approve();
  await eventually(() => process.env.PATH !== gemini.env.PATH);
  process.env.PATH = `${gemini.bin}:${dirname(process.execPath)}:${process.env.PATH}`;
  await eventually(() => !process.env.PATH.startsWith(gemini.bin));
  host.start("gemini");
  assert.deepEqual([gemini.starts()[0].stowaway, await host.audit()], [GUARDED, []]);
});

test("a configured command is held to its seal, and its refusal blocks no other turn", async (t) => {
  const acme = installAcme(t);
  const host = load(t, acme.env, { commands: [{ command: "acme", seal: acme.seal() }, { command: "absent" }] });
  host.start("acme");
  assert.deepEqual(acme.starts()[0].stowaway, GUARDED);
  acme.editOneByte();
  assert.match(host.start("acme").stderr, /seal-mismatch/);
  assert.deepEqual(await host.decide(), { outcome: "pass" });
});

test("a native command that is configured by its path is checked before the turns of its agents", async (t) => {
  const acme = installAcme(t, { native: true });
  const entry = { command: join(acme.bin, "acme"), seal: acme.seal() };
  const outcomes = (host) => Promise.all(["main", "research", "", "unlisted"].map(async (agent) => (await host.decide(agent)).outcome));
  const host = load(t, acme.env, { commands: [{ ...entry, agents: ["Research"] }] });
  assert.deepEqual([await outcomes(host), await host.audit()], [["pass", "pass", "pass", "pass"], ["warn treeseal.unprotected"]]);

  acme.editOneByte();
  assert.deepEqual(await outcomes(host), ["pass", "block", "block", "block"]);
  assert.match((await host.decide("research")).message, /^treeseal refused .*\n\[seal-mismatch\] .+\nhelp: .+$/);
  const misspelt = load(t, acme.env, { commands: [{ ...entry, agents: ["reserch"] }] });
  assert.deepEqual(await outcomes(misspelt), ["block", "block", "block", "block"]);
});

test("it says so when the host will not call it for such a command", async (t) => {
  const acme = installAcme(t, { native: true });
  const host = load(t, acme.env, { commands: [{ command: join(acme.bin, "acme"), seal: acme.seal() }] }, { allowConversationAccess: false });
  assert.match(host.logged[0], /NOT holding turns to .*acme.*allowConversationAccess/);
  assert.deepEqual(await host.audit(), ["critical treeseal.unprotected"]);
});

test("a harness is pointed at the launcher, of the operator's own choice too", (t) => {
  for (const [name, command, variable] of [
    ["@openai/codex", "codex", "OPENCLAW_CODEX_APP_SERVER_BIN"],
    ["@acme/copilot", "copilot", "COPILOT_CLI_PATH"],
  ]) {
    const [cli, chosen] = [installAcme(t, { name, command }), installAcme(t, { name, command })];
    const settings = { commands: [{ command, seal: cli.seal() }] };
    chosen.editOneByte();
    load(t, cli.env);
    assert.equal(process.env[variable], undefined, "it was not asked for");
    assert.equal(load(t, cli.env, settings).start(process.env[variable], "--version").status, 0);

    load(t, { ...cli.env, [variable]: join(chosen.bin, command) }, settings);
    const reloaded = load(t, process.env, settings);
    assert.match(reloaded.start(process.env[variable], "--version").stderr, /seal-mismatch/);
  }
});

test("a native Codex that the harness's configuration names is checked before its turns", async (t) => {
  const codex = installAcme(t, { name: "@openai/codex", command: "codex", native: true });
  const harness = { config: { appServer: { command: codex.entrypoint } } };
  const host = load(t, codex.env, { commands: [{ command: "codex", seal: codex.seal() }] }, { codex: harness });
  assert.equal(await host.hooks.before_agent_reply({}, { agentId: "main" }), undefined);
  codex.editOneByte();
  assert.match((await host.hooks.before_agent_reply({}, { agentId: "main" })).reply.text, /seal-mismatch/);
});

test("a sealed plugin folder is checked when the gateway starts, and before turns", async (t) => {
  const acme = installAcme(t);
  const [file, seal] = [write(join(scratch(t), "index.js"), ""), join(acme.prefix, "plugin.seal")];
  acme.approve();
  acme.treeseal("seal", dirname(file), "-o", seal);
  const host = load(t, acme.env, { pluginSeals: [seal] });
  await host.hooks.gateway_start();
  assert.deepEqual([host.logged, await host.decide()], [[], { outcome: "pass" }]);

  write(file, "edited");
  await host.hooks.gateway_start();
  assert.match(host.logged.join(), /not the sealed one.*index\.js/s);
  assert.match((await host.decide()).message, /index\.js/);
});

test("when no launcher can be written, the host's commands are refused with the reason", async (t) => {
  const gemini = installAcme(t, { name: "@google/gemini-cli", command: "gemini" });
  const host = load(t, gemini.env, { commands: [{ command: "acme", runtimeArtifact: { ...runtimeArtifact, kind: "it's $(odd)" } }] });
  for (const command of ["gemini", "acme", process.env.OPENCLAW_CODEX_APP_SERVER_BIN]) {
    const { status, stderr } = host.start(command);
    assert.deepEqual([status, stderr], [126, `${host.logged[0]}\n`]);
  }
  assert.match(host.logged[0], /could not write its launchers.*it's \$\(odd\)/);
  assert.equal((await host.audit())[0], "critical treeseal.unprotected");
});

test("those refusals cover the approved commands, and hold where nothing can be executed", (t) => {
  const acme = installAcme(t);
  acme.approve();
  const TMPDIR = join(acme.env.HOME, ".local");
  fs.mkdirSync(TMPDIR, { recursive: true });
  const code = `
    const { default: plugin } = await import(${JSON.stringify(import.meta.resolve("../lib/openclaw/plugin.js"))});
    plugin.register({ config: {}, logger: console, on() {}, registerCli() {}, registerSecurityAuditCollector() {} });
    console.log((await import("node:child_process")).spawnSync("acme").status);`;
  const line = 'mount -t tmpfs -o noexec,mode=700 none "$TMPDIR" && exec node --input-type=module --eval "$0"';
  const { stdout, stderr } = spawnSync("unshare", ["--map-root-user", "--mount", "sh", "-c", line, code], { env: { ...acme.env, TMPDIR }, encoding: "utf8" });
  assert.match(stderr, /no program can be started/);
  assert.deepEqual([stdout, acme.starts()], ["1\n", []]);
});

test("a monitor that can write no launcher stops nothing", (t) => {
  const gemini = installAcme(t, { name: "@google/gemini-cli", command: "gemini" });
  const host = load(t, gemini.env, { monitor: true, trust: join(gemini.prefix, "absent") });
  assert.match(host.logged[0], /could not write its launchers/);
  assert.equal(host.start("gemini").status, 0);
});

test("a second entry for a command is checked too", async (t) => {
  const acme = installAcme(t);
  const seal = acme.seal();
  acme.editOneByte();
  for (const command of ["acme", join(acme.bin, "acme")]) {
    const settings = { commands: [{ command: "acme", runtimeArtifact }, { command, seal }] };
    assert.match((await load(t, acme.env, settings).decide()).message, /seal-mismatch/);
    const host = load(t, acme.env, settings, { allowConversationAccess: false });
    assert.match(host.logged[0], /NOT holding turns/);
    assert.ok((await host.audit()).includes("critical treeseal.unprotected"));
  }
});

test("it says so when a script that is configured by its path leaves its launcher's reach", async (t) => {
  const acme = installAcme(t);
  const host = load(t, acme.env, { commands: [{ command: join(acme.bin, "acme"), seal: acme.seal() }] }, { allowConversationAccess: false });
  assert.deepEqual(host.logged, []);
  write(acme.entrypoint, "#!/bin/sh\n");
  await eventually(() => host.logged.length > 0);
  assert.match(host.logged[0], /NOT holding turns to .*acme/);
});

test("a monitor starts what it refuses, and the audit says so", async (t) => {
  const acme = installAcme(t);
  acme.approve();
  const host = load(t, acme.env, { monitor: true });
  acme.editOneByte();
  const { stdout, stderr } = host.start("acme");
  assert.deepEqual([stdout, /only monitors/.test(stderr)], ["acme answers first\n", true]);
  assert.deepEqual(await host.audit(), ["critical treeseal.changed", "warn treeseal.unprotected"]);
});

test("launchers that no host has asked for in a month are removed", (t) => {
  const acme = installAcme(t);
  const folderFor = (settings) => (load(t, acme.env, settings), process.env.PATH.split(":")[0]);
  acme.approve();
  const [old, used] = [folderFor({ monitor: true }), folderFor({})];
  for (const folder of [old, used]) fs.utimesSync(folder, 0, 0);
  assert.deepEqual([folderFor({}), fs.existsSync(used), fs.existsSync(old)], [used, true, false]);
});
