// The steps of a turn that concern the wrapper, for cases too many to give each a real turn.

import { spawnSync } from "node:child_process";

export async function withEnvironment(env, step) {
  const original = process.env;
  process.env = env;
  try {
    return await step();
  } finally {
    process.env = original;
  }
}

/** Prepares a turn in a host whose environment begins as `initial`. `start` admits it from the queue. */
export async function prepareTurn(backend, initial, { agentId = "main", hostConfig = {} } = {}) {
  const inherited = { ...initial };
  const config = await withEnvironment(inherited, () => backend.normalizeConfig(backend.config, { config: hostConfig, agentId }));
  const prepared = await withEnvironment(inherited, () => backend.prepareExecution({ config: hostConfig, workspaceDir: "/" }));

  function environment() {
    const cleared = [...(config.clearEnv ?? []), ...prepared.clearEnv];
    return { ...Object.fromEntries(Object.entries(inherited).filter(([name]) => !cleared.includes(name))), ...config.env, ...prepared.env };
  }
  const admit = () => withEnvironment(inherited, prepared.beforeExecution);
  async function start(...args) {
    await admit();
    return spawnSync(config.command, args, { env: environment(), input: "", encoding: "utf8" });
  }
  return { config, inherited, prepared, env: environment(), admit, start };
}
