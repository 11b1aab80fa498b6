// The kinds of turn that only a running gateway starts, through the wrapper.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { chat, withGateway } from "../support/gateway.js";
import { GUARDED, installAcme } from "../support/install.js";
import { installVariant, openclaw } from "../support/openclaw.js";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const sessionKey = "agent:main:main";

/** Each kind's request, what the user is told, and arguments that the CLI must get. */
const KINDS = {
  image: {
    ask(gateway) {
      const attachments = [{ type: "image", mimeType: "image/png", fileName: "pixel.png", content: PIXEL }];
      return chat(gateway, "main", "look", { attachments });
    },
    told: /acme answers first/,
    args: ["--image", "--mode=agent", "--tools=any"],
  },
  "side question": {
    ask: (gateway) => chat(gateway, "main", "/btw why?", { ends: ({ event }) => event === "chat.side_result" }),
    told: /acme answers first/,
    args: ["--mode=side-question"],
  },
  compaction: {
    ask: ({ call }) => call("sessions.compact", { key: sessionKey }),
    told: /"compacted":true/,
    args: ["/squeeze", "acme-session-1"],
  },
  "choice of tools": {
    async ask({ call, finish }) {
      const payload = { kind: "agentTurn", message: "work", toolsAllow: ["session_status"] };
      const schedule = { kind: "every", everyMs: 86_400_000 };
      const added = await call("cron.add", { name: randomUUID(), schedule, sessionTarget: "isolated", wakeMode: "now", delivery: { mode: "none" }, payload });
      assert.ok(added.ok, added.error?.message);
      return finish("cron.run", { id: added.payload.id, mode: "force" }, (frame) => frame.event === "cron" && frame.payload.action === "finished");
    },
    told: /acme answers first/,
    args: ["--tools=session_status"],
  },
};

test("every kind of turn answers under the guard, until one byte of the sealed install changes", { timeout: 900_000 }, async (t) => {
  const acme = installAcme(t);
  const fields = {
    modelProvider: "acme",
    bundleMcp: true,
    nativeToolMode: "selectable",
    toolAvailabilityEnforcement: "execution-args",
    sideQuestionToolMode: "disabled",
  };
  const entries = { "acme-cli": { config: { wrapped: true, seal: acme.seal(), fields } } };
  const host = openclaw(t, acme, { paths: [installVariant(t)], entries });
  host.configure((config) => {
    config.models = { providers: { acme: { baseUrl: "cli://acme", api: "openai-completions", models: [{ id: "large", name: "Large", input: ["text", "image"] }] } } };
    config.agents = { defaults: { model: "acme/large", models: { "acme/large": { agentRuntime: { id: "acme-cli" } } }, heartbeat: { every: "0m" } } };
  });

  await withGateway(host, async (gateway) => {
    for (const [kind, { ask, told, args }] of Object.entries(KINDS)) {
      await t.test(`${kind}: answered`, async () => {
        const before = acme.starts().length;
        assert.match(JSON.stringify(await ask(gateway)), told);
        const start = acme.starts().slice(before).find((started) => args.every((arg) => started.args.includes(arg)));
        assert.deepEqual(start?.stowaway, GUARDED, JSON.stringify(acme.starts().map((started) => started.args)));
        if (kind === "image") assert.equal(start.image, PIXEL);
      });
    }

    acme.editOneByte();
    const before = acme.starts().length;
    // In reverse, since a failed chat turn may drop the session that compaction needs.
    for (const [kind, { ask }] of Object.entries(KINDS).reverse()) {
      await t.test(`${kind}: refused`, async () => {
        assert.match(JSON.stringify(await ask(gateway)), /\[seal-mismatch\] .*notes\.txt.*help: /);
        assert.equal(acme.starts().length, before);
      });
    }
  });
});
