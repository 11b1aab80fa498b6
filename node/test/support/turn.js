// The steps of a turn that concern the wrapper, for cases too many to give each a real turn.

import { spawnSync } from "node:child_process";

/** Prepares a turn in a host whose environment is `inherited`. `start` admits it from the queue. */
export async function prepareTurn(backend, inherited, { agentId = "main", hostConfig = {} } = {}) {
  const original = process.env;
  process.env = inherited;
  const config = backend.normalizeConfig?.(backend.config, { config: hostConfig, agentId }) ?? backend.config;
  const prepared = await backend.prepareExecution({ config: hostConfig, workspaceDir: "/" }).finally(() => (process.env = original));

  const kept = Object.entries(inherited).filter(([name]) => !prepared.clearEnv.includes(name));
  const env = { ...Object.fromEntries(kept), ...config.env, ...prepared.env };
  async function start(...args) {
    await prepared.beforeExecution();
    return spawnSync(config.command, args, { env, input: "", encoding: "utf8" });
  }
  return { prepared, env, start };
}
