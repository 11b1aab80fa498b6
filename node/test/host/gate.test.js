import assert from "node:assert/strict";
import { test } from "node:test";
import { installAcme, provided, runtimeArtifact } from "../support/install.js";
import { installVariant, openclaw } from "../support/openclaw.js";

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
  assert.match(blocked.stdout, /\[seal-mismatch\] .*notes\.txt.*help: /s, blocked.output);
  assert.doesNotMatch(blocked.output, /gemini/);
  assert.equal(acme.starts().length, 1);
});
