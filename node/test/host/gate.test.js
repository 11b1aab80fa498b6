import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { installAcme, provided, runtimeArtifact } from "../support/install.js";
import { installExample, installVariant, openclaw } from "../support/openclaw.js";

const REASON = /\[seal-mismatch\] .*notes\.txt.*help: /s;

test("the installed gate passes a turn, until one byte of the sealed install changes", async (t) => {
  const acme = installAcme(t);
  const host = openclaw(t, acme);
  host.reset({ paths: [installVariant(t)], entries: { "acme-cli": { config: { wrapped: false } } } });
  const installed = await host.run("plugins", "install", "--force", "--accept-capabilities", provided("TREESEAL_TARBALL"));
  assert.equal(installed.status, 0, installed.output);

  const commands = [
    { command: "acme", runtimeArtifact, seal: acme.seal(), agents: ["main"] },
    { command: "gemini", agents: ["research"] },
  ];
  host.configure((config) => {
    config.agents = { entries: { main: { default: true }, research: {} } };
    config.plugins.entries.treeseal = { enabled: true, hooks: { allowConversationAccess: true }, config: { commands } };
  });

  const answered = await host.turn("hello", "--agent", "main");
  assert.equal(answered.status, 0, answered.output);
  assert.match(answered.stdout, /acme answers first/);

  acme.editOneByte();
  const blocked = await host.turn("hello again", "--agent", "main");
  assert.match(blocked.stdout, REASON, blocked.output);
  assert.doesNotMatch(blocked.output, /gemini/);
  assert.equal(acme.starts().length, 1);
});

/** A host with a bundled backend, whose CLI is a sealed stand-in behind the gate. */
function bundled(t, plugin, cli, model) {
  const standIn = installAcme(t, cli);
  const treeseal = { hooks: { allowConversationAccess: true }, config: { commands: [{ command: cli.command, seal: standIn.seal() }] } };
  const host = openclaw(t, standIn, { paths: [join(installExample(t), "node_modules/treeseal")], entries: { [plugin]: {}, treeseal } });
  return { standIn, turn: () => host.run("agent", "--local", "--session-id", "t", "--model", model, "--message", "hello") };
}

test("google-gemini-cli answers behind the gate, until one byte changes", async (t) => {
  const { standIn, turn } = bundled(t, "google", { name: "@google/gemini-cli", command: "gemini" }, "google-gemini-cli/flash");
  const answered = await turn();
  assert.match(answered.stdout, /acme answers first/, answered.output);

  standIn.editOneByte();
  const blocked = await turn();
  assert.match(blocked.stdout, REASON, blocked.output);
  assert.equal(blocked.status, 1);
  assert.equal(standIn.starts().length, 1);
});

test("claude-cli does not start an edited install, even to ask for its version", async (t) => {
  const { standIn, turn } = bundled(t, "anthropic", { name: "@anthropic-ai/claude-code", command: "claude" }, "claude-cli/claude-sonnet-4-6");
  standIn.editOneByte();
  const blocked = await turn();
  assert.match(blocked.stdout, REASON, blocked.output);
  assert.deepEqual(standIn.starts(), []);
});
