// The plugin in a real gateway that runs as a service, with a script backend that knows nothing of
// treeseal, and a native stand-in for Claude Code. manual.test.js has the host's Gemini backend.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { chat, withGateway } from "../support/gateway.js";
import { GUARDED, installAcme, provided, write } from "../support/install.js";
import { hostRoot, installExample, installVariant, openclaw } from "../support/openclaw.js";

const REASON = /seal-mismatch.*treeseal approve/s;
const MODELS = {
  acme: ["acme/large", "acme-cli"],
  claude: ["anthropic/claude-sonnet-4-6", "claude-cli"],
};

const turn = (gateway, agent) => chat(gateway, agent, "hello");
const sideQuestion = (gateway, agent) => chat(gateway, agent, "/btw why?", { ends: ({ event }) => event === "chat.side_result" });
const compaction = ({ call }, agent) => call("sessions.compact", { key: `agent:${agent}:main` });
const setup = ({ call }, agentId) => call("openclaw.setup.verify", { agentId });

test("every kind of start is protected, until one byte of an approved install changes", { timeout: 900_000 }, async (t) => {
  const acme = installAcme(t);
  const { HOME: home } = acme.env;
  const claude = installAcme(t, { name: "@anthropic-ai/claude-code", command: "claude", native: true, home });
  for (const cli of [acme, claude]) cli.approve();

  const env = { PATH: `${claude.bin}:${acme.env.PATH}`, BUN_OPTIONS: "--preload true", OPENCLAW_SERVICE_MARKER: "openclaw" };
  // Both write to one log.
  const { starts } = acme;
  for (const command of ["acme", "claude"]) execFileSync(command, { env: { ...acme.env, ...env }, input: "" });
  assert.deepEqual([starts()[0].stowaway.main, starts()[1].planted], [true, true], "without treeseal, the planted code runs");
  write(acme.env.ACME_LOG, "");

  const acmeBackend = { config: { fields: { modelProvider: "acme", sideQuestionToolMode: "disabled" } } };
  const host = openclaw(t, acme, {
    env,
    paths: [join(installExample(t), "node_modules/treeseal"), installVariant(t)],
    entries: { anthropic: {}, "acme-cli": acmeBackend, treeseal: {} },
  });
  host.configure((config) => {
    const agents = Object.entries(MODELS).map(([agent, [model, id]]) => [agent, { model, models: { [model]: { agentRuntime: { id } } } }]);
    config.models = { providers: { acme: { baseUrl: "cli://acme", api: "openai-completions", models: [{ id: "large", name: "Large" }] } } };
    config.agents = { defaults: { heartbeat: { every: "0m" } }, entries: Object.fromEntries(agents) };
    config.agents.entries.acme.default = true;
  });

  const isProtected = (start) => (start.stowaway ? assert.deepEqual(start.stowaway, GUARDED) : assert.ok(!start.planted));
  const kinds = [
    ["acme", turn, /acme answers first/, ({ args }) => args?.includes("--prompt")],
    ["acme", sideQuestion, /acme answers/, ({ args }) => args?.includes("--mode=side-question")],
    ["acme", compaction, /"compacted":true/, ({ args }) => args?.includes("/squeeze")],
    ["claude", turn, /native answers/, ({ kind }) => kind === "turn"],
    ["claude", sideQuestion, /native answers/, ({ kind }) => kind === "one-shot"],
    ["claude", setup, /"ok":true,"payload":\{"ok":true/, ({ kind }) => kind === "turn" || kind === "one-shot"],
    ["claude", compaction, /"compacted":true/, ({ kind }) => kind === "compaction"],
  ];

  await withGateway(host, async (gateway) => {
    for (const [agent, ask, told, isIt] of kinds) {
      await t.test(`${agent}, ${ask.name}: started`, async () => {
        const before = starts().length;
        assert.match(JSON.stringify(await ask(gateway, agent)), told);
        assert.ok(starts().slice(before).some(isIt), JSON.stringify(starts().map(({ kind, args }) => kind ?? args)));
      });
    }
    await t.test("no start loaded the planted code, nor did the probes", () => {
      starts().forEach(isProtected);
      assert.ok(["version", "login"].every((probe) => starts().some(({ kind }) => kind === probe)));
    });

    claude.editOneByte();
    await t.test("acme is not held up by that", async () => assert.match(JSON.stringify(await turn(gateway, "acme")), /acme answers/));
    acme.editOneByte();
    const before = starts().length;
    // In reverse, since a failed turn may drop the session that compaction needs.
    for (const [agent, ask] of kinds.toReversed()) {
      await t.test(`${agent}, ${ask.name}: refused`, async () => {
        const answer = await ask(gateway, agent);
        assert.match(JSON.stringify(answer), REASON);
        if (ask === turn) assert.equal(answer.state, "error");
        assert.equal(starts().length, before);
      });
    }
  });
});

test("the Codex harness starts the approved command, until one byte of it changes", { timeout: 900_000 }, async (t) => {
  const codex = installAcme(t, { name: "@openai/codex", command: "codex" });
  codex.approve();
  const paths = [join(installExample(t), "node_modules/treeseal")];
  const host = openclaw(t, codex, { env: { OPENAI_API_KEY: "none" }, paths, entries: { openai: {}, codex: {}, treeseal: {} } });
  const harness = join(codex.env.HOME, ".openclaw/extensions/codex");
  fs.cpSync(join(provided("TREESEAL_INPUTS"), "codex-harness/lib/node_modules/@openclaw/codex"), harness, { recursive: true });
  // As OpenClaw's installer links it.
  fs.symlinkSync(hostRoot(), join(harness, "node_modules/openclaw"));
  const model = "openai/gpt-5.5";
  host.configure((config) => (config.agents = { defaults: { model, models: { [model]: { agentRuntime: { id: "codex" } } } } }));
  const ask = () => host.run("agent", "--local", "--session-id", "t", "--message", "hello");

  // The stand-in does not speak the harness's protocol, so this turn fails after it has started.
  const { output } = await ask();
  const starts = codex.starts();
  assert.ok(starts.length > 0, output);
  for (const { args, stowaway } of starts) assert.deepEqual([args.includes("app-server"), stowaway], [true, GUARDED]);

  codex.editOneByte();
  const refused = await ask();
  assert.match(refused.output, REASON);
  assert.deepEqual([refused.status, codex.starts().length], [1, starts.length]);
});
