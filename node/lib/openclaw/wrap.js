// Wraps a CLI backend so that each turn starts a verified install. The host still runs the turn.

/** @import * as api from "../../types/index.js" */
/** @import { Config, Normalize } from "./configs.js" */

import { isAbsolute } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { handoff } from "../core.js";
import { printable } from "../refusal.js";
import { watchConfigs } from "./configs.js";
import { holds } from "./links.js";
import { route, steer } from "./steer.js";

/**
 * The parts of the host's types that the wrapper reads.
 * @typedef {{ skills?: { entries?: Record<string, { env?: Record<string, string> }> } }} HostConfig
 * @typedef {{ config?: HostConfig, workspaceDir: string, env?: Record<string, string> }} Turn
 * @typedef {object} Prepared
 * @property {Record<string, string>} [env]
 * @property {string[]} [clearEnv]
 * @property {() => Promise<void>} [beforeExecution]
 * @property {() => Promise<void>} [cleanup]
 * @typedef {object} Hooks
 * @property {string} [authEpochMode]
 * @property {Normalize} [normalizeConfig]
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
  const { normalizeConfig, configOf } = watchConfigs(backend);

  /** @param {Turn} turn */
  async function prepareExecution(turn) {
    const config = configOf(turn);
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
  return { ...original, ...(gainsCredential && { autoSelectAuthProfile: false }), normalizeConfig, prepareExecution };
}

/**
 * Every variable that the host may give the command, and those among them that the backend adds.
 * The host drops an inherited or configured NODE_OPTIONS, and a configured PATH. It lets the command
 * inherit the variables of skills, which it sets after the last hook.
 * @param {Config} config
 * @param {Turn} turn
 * @param {Prepared} prepared
 */
function environmentOf(config, turn, prepared) {
  const without = (/** @type {api.Request["env"]} */ env, /** @type {string[]} */ names) =>
    Object.fromEntries(Object.entries(env ?? {}).filter(([name]) => !names.includes(name)));
  const skills = Object.values(turn.config?.skills?.entries ?? {}).flatMap(({ env }) => Object.entries(env ?? {}));
  const clearsPath = [config, prepared].some(({ clearEnv }) => clearEnv?.includes("PATH"));
  const inherited = {
    ...Object.fromEntries(skills.map(([name, value]) => [name.trim(), value])),
    ...process.env,
    PATH: clearsPath ? undefined : process.env.PATH,
  };
  const added = { ...without(config.env, ["NODE_OPTIONS", "PATH"]), ...turn.env, ...prepared.env };
  return { all: { ...without(inherited, ["NODE_OPTIONS"]), ...added }, added };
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
  /** @param {api.Request["env"]} env */
  async function plan(env) {
    const ready = await handoff({ ...options, command, env, cwd: turn.workspaceDir });
    return { kept: ready.env, way: await route(command, ready), dropped: Object.keys(env ?? {}).filter((name) => !(name in ready.env)) };
  }
  const { all, added } = environmentOf(config, turn, prepared);
  const { kept, way, dropped } = await plan(all);
  const { folder, env } = await steer(way, kept);

  // `clearEnv` reaches only what is inherited. What the backend adds can only be overwritten.
  const screened = Object.keys(added).filter((name) => kept[name] !== added[name]);
  return {
    ...prepared,
    env: { ...prepared.env, ...Object.fromEntries(screened.map((name) => [name, kept[name] ?? ""])), ...env },
    // Should a host ever ignore our PATH, it is left without one to find the command in.
    clearEnv: [...(prepared.clearEnv ?? []), ...dropped, ...Object.keys(env)],
    async beforeExecution() {
      await prepared.beforeExecution?.();
      const now = await plan({ ...environmentOf(config, turn, prepared).all, PATH: all.PATH });
      const unchanged = isDeepStrictEqual(now.way, way) && now.dropped.every((name) => dropped.includes(name));
      if (!unchanged || (folder && !(await holds(folder, way.links)))) {
        throw new Error(printable(`treeseal stopped the turn, as what ${command} would load changed while the turn waited: send it again`));
      }
    },
  };
}
