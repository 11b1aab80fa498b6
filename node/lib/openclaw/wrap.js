// Wraps a CLI backend so that a launcher starts its command. The host still runs the turn.

/** @import * as api from "../../types/index.js" */
/** @import { Config, Normalize } from "./configs.js" */
/** @import { Placed } from "./launchers.js" */

import { isAbsolute, resolve } from "node:path";
import { handoff } from "../core.js";
import { printable } from "../addon.js";
import { watchConfigs } from "./configs.js";
import { pathWith, place, stampOf } from "./launchers.js";
import { refusals } from "./refusals.js";

/**
 * The parts of the host's types that the wrapper reads.
 * @typedef {{ config?: object, workspaceDir: string, env?: Record<string, string> }} Turn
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
export function withVerification(original, given = {}) {
  const backend = /** @type {api.Backend & Hooks} */ (original);
  const { runtimeArtifact } = backend;
  if (!runtimeArtifact) throw new TypeError(`backend ${backend.id} needs a runtimeArtifact that declares the package of its command`);
  for (const key of ["command", "runtimeArtifact", "env", "cwd"]) {
    if (key in given) throw new TypeError(`${key} is not an option: it comes from the backend and the turn`);
  }
  const { seal: sealFile, signers: signersFile, trust: trustFolder, ...options } = given;
  const [seal, signers, trust] = [sealFile, signersFile, trustFolder].map((path) => path && resolve(path));
  const configs = watchConfigs(backend);
  /**
   * The launcher that the host was last led to for each command, and how its files were then.
   * @type {Map<string, Placed & { seen?: string, failure?: unknown }>}
   */
  const told = new Map();

  /** @param {string} command @param {string | undefined} path */
  function launcherOf(command, path) {
    if (command.includes("/") && !isAbsolute(command)) {
      throw new Error(`treeseal is not told the folder that ${printable(command)} is relative to: give a name or an absolute path`);
    }
    return place("backend", { trust, commands: [{ command, runtimeArtifact, seal, signers, options }] }, path).placed[0];
  }

  /**
   * Places a command's launcher, again if its files have changed. If that fails, a refusal stands in.
   * @param {string} command
   */
  function tell(command) {
    const known = told.get(command);
    const seen = known?.watch.map(stampOf).join();
    if (known && !known.failure && known.seen === seen) return;
    try {
      // `seen` is from before the placing, so that a change during it is noticed next time.
      told.set(command, { ...launcherOf(command, process.env.PATH), seen });
    } catch (failure) {
      const [refusal] = known?.failure ? [known] : refusals([command], String(failure));
      if (!refusal) throw failure;
      told.set(command, { ...refusal, route: "path", failure });
    }
  }

  /**
   * The host asks this before every use of the command. It probes the command and revalidates its own
   * authority in the process's PATH, so the launcher has to be there and not only in the turn's.
   * @type {Normalize}
   */
  function normalizeConfig(config, context) {
    const answer = configs.normalizeConfig(config, context);
    const command = answer.command.trim();
    try {
      tell(command);
    } catch {
      // The host asks on behalf of other backends' turns too. This backend's own will meet the error again.
      return answer;
    }
    const { route, folder, launcher } = /** @type {Placed} */ (told.get(command));
    if (route === "path") return { ...answer, command: launcher };
    process.env.PATH = pathWith(process.env.PATH, { backend: folder });
    return answer;
  }

  /**
   * The launcher decides what starts. The checks here put a refusal into the reply, and also stop a
   * turn that a warm CLI would serve.
   * @param {Config} config
   * @param {Turn} turn
   * @param {Prepared} prepared
   * @returns {Promise<Prepared>}
   */
  async function verified(config, turn, prepared) {
    const command = config.command.trim();
    const { all, added } = environmentOf(config, turn, prepared);
    const placed = launcherOf(command, all.PATH);
    const PATH = pathWith(all.PATH, { backend: placed.route === "path" ? undefined : placed.folder });
    const check = () => handoff({ ...options, seal, signers, trust, runtimeArtifact, command, env: { ...all, PATH }, cwd: turn.workspaceDir });
    const expect = (/** @type {Placed | undefined} */ other) => {
      if (other?.launcher === placed.launcher) return;
      told.delete(command);
      throw new Error(`treeseal stopped the turn, as ${printable(command)} changed while the turn waited: send it again`);
    };

    const { env: kept } = await check();
    if (isAbsolute(command)) expect(told.get(command));
    else if (told.get(command)?.launcher !== placed.launcher) told.delete(command);

    // A script starts through `env`, which would obey the loader's variables before a launcher could remove them.
    const dropped = Object.keys(all).filter((name) => !(name in kept));
    // `clearEnv` reaches only what is inherited. What the backend adds can only be overwritten.
    const emptied = dropped.filter((name) => name in added).map((name) => [name, ""]);
    return {
      ...prepared,
      env: { ...prepared.env, ...Object.fromEntries(emptied), PATH },
      // Should a host ever ignore our PATH, it is left without one to find the command in.
      clearEnv: [...(prepared.clearEnv ?? []), ...dropped, "PATH"],
      async beforeExecution() {
        await prepared.beforeExecution?.();
        await check();
        expect(launcherOf(command, all.PATH));
      },
    };
  }

  /** @param {Turn} turn */
  async function prepareExecution(turn) {
    const config = configs.configOf(turn);
    // The backend's own hook may probe the command.
    const failure = told.get(config.command.trim())?.failure;
    if (failure) throw failure;
    const prepared = (await backend.prepareExecution?.(turn)) ?? {};
    try {
      return await verified(config, turn, prepared);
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
 * The variables that the host gives the command, and those among them that the backend adds.
 * The host drops an inherited or configured NODE_OPTIONS, and a configured PATH.
 * @param {Config} config
 * @param {Turn} turn
 * @param {Prepared} prepared
 */
function environmentOf(config, turn, prepared) {
  const without = (/** @type {api.Request["env"]} */ env, /** @type {string[]} */ names) =>
    Object.fromEntries(Object.entries(env ?? {}).filter(([name]) => !names.includes(name)));
  const clearsPath = [config, prepared].some(({ clearEnv }) => clearEnv?.includes("PATH"));
  const added = { ...without(config.env, ["NODE_OPTIONS", "PATH"]), ...turn.env, ...prepared.env };
  return { all: { ...without(process.env, clearsPath ? ["NODE_OPTIONS", "PATH"] : ["NODE_OPTIONS"]), ...added }, added };
}
