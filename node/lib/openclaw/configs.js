// `prepareExecution` is told neither the command nor the agent. `normalizeConfig` sees both.

/**
 * @typedef {{ command: string, env?: Record<string, string>, clearEnv?: string[] }} Config
 * @typedef {(config: Config, context?: { config?: object, agentId?: string }) => Config} Normalize
 * @typedef {{ commands: Set<string>, byAgent: Map<string, Config> }} Answers
 */

/**
 * Remembers what the host is told to start, under each of its configurations.
 * @param {{ id: string, normalizeConfig?: Normalize }} backend
 */
export function watchConfigs(backend) {
  /** @type {WeakMap<object, Answers>} */
  const remembered = new WeakMap();

  /** @type {Normalize} */
  function normalizeConfig(config, context) {
    const answer = backend.normalizeConfig ? backend.normalizeConfig(config, context) : config;
    // The host names an agent whenever it asks for a turn.
    if (context?.agentId) {
      const key = context.config ?? backend;
      const { commands, byAgent } = remembered.get(key) ?? { commands: new Set(), byAgent: new Map() };
      remembered.set(key, { commands: commands.add(answer.command), byAgent: byAgent.set(context.agentId, { ...answer }) });
    }
    return answer;
  }

  /**
   * A turn may be any agent's, and may rest on any earlier answer. This holds for them all.
   * @param {{ config?: object }} turn
   * @returns {Config}
   */
  function configOf(turn) {
    const unknown = (/** @type {string} */ why) => new Error(`treeseal cannot tell which command backend ${backend.id} will start, as ${why}`);
    const answers = remembered.get(turn.config ?? backend);
    if (!answers) throw unknown("the host did not call the wrapper's normalizeConfig: wrap the backend last");
    if (answers.commands.size > 1) {
      throw unknown("normalizeConfig gave several: register one backend for each command, and restart the host when one changes");
    }
    const configs = [...answers.byAgent.values()];
    return {
      command: configs[0].command,
      env: Object.assign({}, ...configs.map(({ env }) => env)),
      clearEnv: configs.flatMap(({ clearEnv }) => clearEnv ?? []),
    };
  }

  return { normalizeConfig, configOf };
}
