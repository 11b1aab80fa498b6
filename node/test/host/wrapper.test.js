import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { GUARDED, installAcme, write } from "../support/install.js";
import { installExample, installVariant, openclaw } from "../support/openclaw.js";

test("the example answers under the guard, until one byte of its sealed install changes", async (t) => {
  const acme = installAcme(t);
  // As a service, the host starts a CLI through Node processes of its own. The next test has it start one directly.
  const env = { OPENCLAW_SERVICE_MARKER: "openclaw" };
  const host = openclaw(t, acme, { env, paths: [installExample(t)], entries: { "acme-cli": { config: { seal: acme.seal() } } } });

  // The host adds a skill's variables after the wrapper's last hook.
  const skill = write(join(acme.prefix, "skills/tidy/SKILL.md"), "---\nname: tidy\ndescription: Tidies\n---\n");
  const entries = { tidy: { env: { ACME_SKILL: "1", BUN_OPTIONS: "--smol" } } };
  host.configure((config) => (config.skills = { load: { extraDirs: [join(skill, "../..")] }, entries }));

  const answered = await host.turn("hello");
  assert.equal(answered.status, 0, answered.output);
  assert.match(answered.stdout, /acme answers first/);
  const [start] = acme.starts();
  assert.deepEqual([start.node, start.script, start.stowaway], [fs.realpathSync(process.execPath), acme.entrypoint, GUARDED]);
  assert.equal(start.args[start.args.indexOf("--model") + 1], "acme-large-2026");
  assert.deepEqual([start.env.ACME_SKILL, start.env.BUN_OPTIONS], ["1", undefined]);

  acme.editOneByte();
  const blocked = await host.turn("hello again");
  assert.notEqual(blocked.status, 0);
  assert.match(blocked.output, /\[seal-mismatch\] .*notes\.txt.*help: /s);
  assert.equal(acme.starts().length, 1);
});

test("a fresh and a resumed turn reach the CLI as they do without the wrapper", async (t) => {
  const acme = installAcme(t);
  const plugin = installVariant(t);
  const args = ["chat", "--output-format", "json"];
  const shape = {
    config: { args, resumeArgs: [...args, "--resume", "{sessionId}"], input: "stdin", output: "json", env: { ACME_STATIC: "1" } },
    fields: { bundleMcp: true, bundleMcpMode: "claude-config-file" },
  };
  const host = openclaw(t, acme, { env: { ACME_SECRET: "hidden" } });

  for (const wrapped of [false, true]) {
    host.reset({ paths: [plugin], entries: { "acme-cli": { config: { ...shape, wrapped } } } });
    for (const answer of [/acme answers first/, /acme answers again/]) {
      const { stdout, output } = await host.turn("two words");
      assert.match(stdout, answer, output);
    }
  }

  const [fresh, resumed, wrappedFresh, wrappedResumed] = acme.starts();
  assert.deepEqual(comparable(wrappedFresh), comparable(fresh));
  assert.deepEqual(comparable(wrappedResumed), comparable(resumed));

  assert.match(fresh.stdin, /two words/);
  assert.ok(fresh.system && fresh.mcp);
  assert.deepEqual([fresh.env.ACME_STATIC, fresh.env.ACME_MODEL, fresh.env.ACME_SECRET], ["1", "large", undefined]);
  assert.ok(resumed.args.includes("acme-session-1") && resumed.args.includes("--resumed=true"));
  assert.deepEqual([fresh.stowaway.main, wrappedFresh.stowaway, wrappedResumed.stowaway], [true, GUARDED, GUARDED]);
});

test("a backend's own transport starts the CLI under the guard", async (t) => {
  const acme = installAcme(t);
  const host = openclaw(t, acme, { paths: [installVariant(t)], entries: { "acme-cli": { config: { wrapped: true, transport: true } } } });
  const { stdout, output } = await host.turn("hello");
  assert.match(stdout, /acme answers first/, output);
  const [{ args, script, stowaway }] = acme.starts();
  assert.deepEqual([args.at(-1), script, stowaway], ["--transport", acme.entrypoint, GUARDED]);
});

/** A start, less what the host makes anew for each turn: temporary files, a port, tokens and the time. */
function comparable({ args, stdin, system, mcp, node, cwd, env }) {
  return {
    args: args.map((arg) => arg.replace(/^\/.*\//, "TEMPORARY/")),
    stdin: stdin.replace(/\d\d:\d\d/g, "TIME"),
    system,
    servers: Object.keys(JSON.parse(mcp).mcpServers),
    node,
    cwd,
    path: env.PATH.replace(/^[^:]*\/treeseal\/hosts\/[^:]*:/, ""),
    env: Object.entries({ ...env, PATH: "" }).map(([name, value]) => (name.startsWith("OPENCLAW_MCP_") ? name : `${name}=${value}`)).sort(),
  };
}
