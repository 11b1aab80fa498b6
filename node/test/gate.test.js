// The gate's decisions. host/gate.test.js has the real host act on them.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import gate from "../lib/openclaw/gate.js";
import { installAcme, runtimeArtifact } from "./support/install.js";

function register(commands, { allowConversationAccess = true } = {}) {
  const config = { agents: { entries: { main: {}, research: {} } }, plugins: { entries: { treeseal: { hooks: { allowConversationAccess } } } } };
  const [hooks, errors] = [{}, []];
  gate.register({ config, pluginConfig: { commands }, logger: { error: (line) => errors.push(line) }, on: (name, hook) => (hooks[name] = hook) });
  const call = (hook) => (agentId) => hooks[hook]({}, { agentId });
  return { errors, decide: call("before_agent_run"), preempt: call("before_agent_reply") };
}

test("every command is checked, and each refusal is told with its code, path and remedy", async (t) => {
  const good = { command: join(installAcme(t).bin, "acme"), runtimeArtifact };
  assert.deepEqual(await register([good]).decide("main"), { outcome: "pass" });

  const { outcome, message } = await register([{ command: "absent-1" }, good, { command: "absent-2" }]).decide("main");
  assert.equal(outcome, "block");
  assert.match(message, /^(treeseal refused (absent-\d)\n\[command-not-found\] \2: .+\nhelp: .+\n?){2}$/);
});

test("a scoped command binds its agents, and turns that name no configured agent", async () => {
  const { decide, errors } = register([{ command: "absent", agents: ["Research"] }]);
  const outcomes = await Promise.all(["main", "research", undefined, "unlisted"].map(async (agent) => (await decide(agent)).outcome));
  assert.deepEqual([outcomes, errors], [["pass", "block", "block", "block"], []]);
});

test("a misspelt agent does not turn a check off", async () => {
  const { decide, errors } = register([{ command: "absent", agents: ["reserch"] }]);
  assert.equal((await decide("research")).outcome, "block");
  assert.match(errors[0], /no agent is named reserch/);
});

test("only a refused claude is answered early, since that leaves the turn's status a success", async (t) => {
  const good = { command: join(installAcme(t, { command: "claude" }).bin, "claude"), runtimeArtifact };
  assert.equal(await register([good, { command: "absent" }]).preempt("main"), undefined);

  const { preempt, decide } = register([{ command: "/absent/claude" }]);
  assert.deepEqual(await preempt("main"), { handled: true, reply: { text: (await decide("main")).message, isError: true } });
});

test("a check that cannot be made blocks the turn", async () => {
  for (const [commands, cause] of [
    [undefined, /no command to verify/],
    [[{ command: "acme", seal: "/absent.seal" }], /could not check acme: .*absent\.seal/],
    [[{ command: "acme", runtimeArtifact: {} }], /could not check acme: .*runtimeArtifact/],
  ]) {
    const { outcome, message } = await register(commands).decide("main");
    assert.equal(outcome, "block");
    assert.match(message, cause);
  }
});

test("it says so when the host will not call it", () => {
  assert.match(register([{ command: "acme" }], { allowConversationAccess: false }).errors[0], /NOT checking.*allowConversationAccess/);
});
