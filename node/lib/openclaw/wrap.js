// Wraps a CLI backend so that each turn starts a verified install. The host still runs the turn.

/** @import * as api from "../../types/index.js" */

import { isAbsolute } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { handoff } from "../core.js";
import { printable } from "../refusal.js";
import { holds } from "./links.js";
import { route, steer } from "./steer.js";

/**
 * The parts of the host's types that the wrapper reads.
 * @typedef {{ command: string, env?: Record<string, string>, clearEnv?: string[] }} Config
 * @typedef {{ config?: object, workspaceDir: string, env?: Record<string, string> }} Turn
 * @typedef {object} Prepared
 * @property {Record<string, string>} [env]
 * @property {string[]} [clearEnv]
 * @property {() => Promise<void>} [beforeExecution]
 * @property {() => Promise<void>} [cleanup]
 * @typedef {object} Hooks
 * @property {Config} config
 * @property {string} [authEpochMode]
 * @property {(config: Config, context?: { config?: object, agentId?: string }) => Config} [normalizeConfig]
 * @property {(turn: Turn) => Promise<Prepared | null | undefined> | Prepared | null | undefined} [prepareExecution]
 */

/** @type {typeof api.withVerification} */
export function withVerification(original, options = {}) {
  const backend = /** @type {api.Backend & Hooks} */ (original);
  const { runtimeArtifact } = backend;
  if (!runtimeArtifact) throw new TypeError(`backend ${backend.id} needs a runtimeArtifact that declares the package of its command`);
  for (const key of ["command", "runtimeArtifact", "env", "cwd"]) {
    if (key in options) throw new TypeError(`${key} is not an option: it comes from the backend and the turn`);
  }
  const configs = watchConfigs(backend);

  /** @param {Turn} turn */
  async function prepareExecution(turn) {
    const config = configs.of(turn);
    const prepared = (await backend.prepareExecution?.(turn)) ?? {};
    try {
      return await verified(config, turn, prepared, { ...options, runtimeArtifact });
    } catch (error) {
      // The host never sees `prepared`, so it cannot clean up. The refusal is the error that matters.
      await Promise.allSettled([(async () => prepared.cleanup?.())()]);
      throw error;
    }
  }

  // The host picks a stored credential for any backend that has `prepareExecution`.
  const gainsCredential = !backend.prepareExecution && backend.authEpochMode !== "profile-only";
  return { ...original, ...configs.hooks, ...(gainsCredential && { autoSelectAuthProfile: false }), prepareExecution };
}

/**
 * `prepareExecution` is told neither the command nor the agent. This remembers what
 * `normalizeConfig` answered for each agent, under each of the host's configurations.
 * @param {api.Backend & Hooks} backend
 */
function watchConfigs(backend) {
  const { normalizeConfig } = backend;
  if (!normalizeConfig) return { hooks: {}, of: () => backend.config };
  /** @type {WeakMap<object, Map<string | undefined, Config>>} */
  const answers = new WeakMap();

  /** @type {Pick<Hooks, "normalizeConfig">} */
  const hooks = {
    normalizeConfig(config, context) {
      const answer = normalizeConfig.call(backend, config, context);
      const key = context?.config ?? backend;
      answers.set(key, (answers.get(key) ?? new Map()).set(context?.agentId, answer));
      return answer;
    },
  };

  /** @param {Turn} turn */
  function of(turn) {
    const byAgent = new Map(answers.get(turn.config ?? backend));
    if (byAgent.size > 1) byAgent.delete(undefined);
    const [first, ...others] = byAgent.values();
    if (!first) throw new Error(`treeseal cannot tell which command backend ${backend.id} will start: the host did not call normalizeConfig`);
    if (others.some((other) => other.command !== first.command)) {
      throw new Error(`treeseal cannot tell which command backend ${backend.id} will start, as it differs by agent: register one backend for each command`);
    }
    // An agent may get variables of its own, so every agent's are screened.
    return { ...first, env: Object.assign({}, ...[first, ...others].map(({ env }) => env)) };
  }
  return { hooks, of };
}

/**
 * The environment that the host would give the command, as far as it decides what is loaded.
 * The host drops an inherited or configured NODE_OPTIONS, and a configured PATH.
 * @param {Config} config
 * @param {Turn} turn
 * @param {Prepared} prepared
 */
function environmentOf(config, turn, prepared) {
  const without = (/** @type {api.Request["env"]} */ env, /** @type {string[]} */ names) =>
    Object.fromEntries(Object.entries(env ?? {}).filter(([name]) => !names.includes(name)));
  const inherited = without(process.env, ["NODE_OPTIONS", ...(config.clearEnv ?? []), ...(prepared.clearEnv ?? [])]);
  const added = { ...without(config.env, ["NODE_OPTIONS", "PATH"]), ...turn.env, ...prepared.env };
  return { all: { ...inherited, ...added }, added };
}

/**
 * Verifies twice: now, because the host fixes the environment before it queues the turn, and again
 * once the turn has left the queue.
 * @param {Config} config
 * @param {Turn} turn
 * @param {Prepared} prepared
 * @param {api.Options & { seal?: string, runtimeArtifact?: api.RuntimeArtifact }} options
 * @returns {Promise<Prepared>}
 */
async function verified(config, turn, prepared, options) {
  const command = config.command.trim();
  if (command.includes("/") && !isAbsolute(command)) {
    throw new Error(printable(`treeseal is not told the folder that ${command} is relative to: give a name or an absolute path`));
  }
  const { all, added } = environmentOf(config, turn, prepared);
  const request = { ...options, command, env: all, cwd: turn.workspaceDir };
  const ready = await handoff(request);
  const planned = await route(command, ready);
  const { folder, env } = await steer(planned, ready.env);

  // `clearEnv` reaches only what is inherited. What the backend adds can only be overwritten.
  const screened = Object.keys(added).filter((name) => ready.env[name] !== added[name]);
  return {
    ...prepared,
    env: { ...prepared.env, ...Object.fromEntries(screened.map((name) => [name, ready.env[name] ?? ""])), ...env },
    // Should a host ever ignore our PATH, it is left without one to find the command in.
    clearEnv: [...(prepared.clearEnv ?? []), ...Object.keys(all).filter((name) => !(name in ready.env)), ...Object.keys(env)],
    async beforeExecution() {
      await prepared.beforeExecution?.();
      const current = await route(command, await handoff(request));
      if (!isDeepStrictEqual(current, planned) || (folder && !(await holds(folder, planned.links)))) {
        throw new Error(printable(`treeseal stopped the turn, as what ${command} leads to changed while the turn waited: send it again`));
      }
    },
  };
}
