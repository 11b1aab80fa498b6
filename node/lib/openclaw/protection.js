// Keeps the operator's launchers in front of the host's commands, for as long as the plugin is loaded.

/** @import { Host } from "./plugin.js" */
/** @import { Placed, Plan } from "./launchers.js" */

import { isPlaced, pathWith, place, stampOf } from "./launchers.js";
import { listedIn, refusals } from "./refusals.js";

/** A harness brings a CLI of its own, and starts another if its variable names one. */
const HARNESSES = { codex: "OPENCLAW_CODEX_APP_SERVER_BIN", copilot: "COPILOT_CLI_PATH" };
/** The commands of the host's own backends and harnesses. */
const HOST_COMMANDS = ["claude", "gemini", ...Object.keys(HARNESSES)];
const LOOK_EVERY_MS = 100;
const RETRY_EVERY_MS = 5000;
const DAY_MS = 86_400_000;

/**
 * The host loads the plugin several times in one process, each time from a copy. The last keeps PATH.
 * @type {Set<object>}
 */
const loaded = (/** @type {any} */ (globalThis)[Symbol.for("treeseal.protections")] ??= new Set());

/**
 * The program that the Codex plugin is configured to start. That setting outranks its variable.
 * @param {Host} host
 */
export const configuredCodex = (host) => host.config.plugins?.entries?.codex?.config?.appServer?.command?.trim() || undefined;

/**
 * @param {Host} host
 * @returns {Plan}
 */
function planOf(host) {
  const { commands = [], trust, monitor } = host.pluginConfig ?? {};
  const chosen = (/** @type {string} */ variable) => [process.env[variable], process.env[`TREESEAL_${variable}`]].find((it) => it && !isPlaced(it));
  return {
    approved: true,
    trust,
    monitor,
    harnesses: { codex: configuredCodex(host) ?? chosen(HARNESSES.codex) ?? "codex", copilot: chosen(HARNESSES.copilot) ?? "copilot" },
    commands: commands.map(({ command, runtimeArtifact, seal, signers, bindExternal, profile, limits }) => ({
      command,
      runtimeArtifact,
      seal,
      signers,
      options: { bindExternal, profile, limits },
    })),
  };
}

/** The launchers of one loading of the plugin. */
export class Protection {
  /** @type {Placed[]} */
  placed = [];
  /**
   * Why there are no launchers, while that is so.
   * @type {string | undefined}
   */
  failure;
  /** Called when the launchers have been placed anew. */
  onChange = () => {};
  /** @type {string[]} */
  #watched = [];
  /** @type {string | undefined} */
  #seen;
  #host;
  #plan;
  #timer;

  /**
   * The host gives no call before each start, so a timer notices a new approval, an upgrade, a script
   * whose first line no longer leads to the launcher, and a folder that was put before ours.
   * @param {Host} host
   */
  constructor(host) {
    this.#host = host;
    this.#plan = planOf(host);
    this.#place();
    this.#route();
    loaded.add(this);
    this.#timer = setInterval(() => [...loaded].at(-1) === this && this.refresh(), LOOK_EVERY_MS).unref();
  }

  /** The launchers stay in PATH, so that no start slips through while the host loads the plugin anew. */
  stop() {
    clearInterval(this.#timer);
    loaded.delete(this);
  }

  refresh() {
    // Asking every day keeps the folders from being pruned.
    const period = Math.floor(Date.now() / (this.failure ? RETRY_EVERY_MS : DAY_MS));
    // Taken first, so that a change during the placing is seen next time.
    const now = [period, ...this.#watched.map(stampOf)].join();
    try {
      if (now !== this.#seen) {
        this.#place();
        this.onChange();
      }
      this.#route();
    } catch (error) {
      this.#host.logger.error(`treeseal could not renew its launchers: ${error}`);
    }
    this.#seen = now;
  }

  #place() {
    try {
      const { placed, watch } = place("operator", this.#plan, process.env.PATH);
      [this.placed, this.failure] = [placed, undefined];
      this.#watched = [...watch, ...placed.flatMap((it) => it.watch)];
    } catch (error) {
      const failure = error instanceof Error ? error.message : String(error);
      if (failure === this.failure) return;
      this.failure = failure;
      this.#host.logger.error(failure);
      if (!this.#plan.monitor) this.#refuse(failure);
    }
  }

  /** It does not throw, as the host would then run without the plugin. @param {string} reason */
  #refuse(reason) {
    const known = [...this.#plan.commands, ...this.placed].map(({ command }) => command);
    try {
      const refused = refusals([...HOST_COMMANDS, ...known, ...listedIn(this.#plan.trust)], reason);
      this.placed = refused.map((it) => ({ ...it, harness: Object.hasOwn(HARNESSES, it.command) ? it.command : undefined }));
    } catch (error) {
      this.#host.logger.error(`treeseal could not put refusals in their place either: ${error}`);
    }
  }

  #route() {
    const operator = this.placed.filter(({ route }) => route !== "path").map(({ folder }) => folder);
    const path = pathWith(process.env.PATH, { operator });
    if (path !== process.env.PATH) process.env.PATH = path;

    for (const [harness, variable] of Object.entries(HARNESSES)) {
      const launcher = this.placed.findLast((it) => it.harness === harness)?.launcher;
      const before = process.env[variable];
      if (!launcher || launcher === before) continue;
      // The operator's own choice is kept for the next loading, in this process or in one that it starts.
      if (before && !isPlaced(before)) process.env[`TREESEAL_${variable}`] = before;
      process.env[variable] = launcher;
    }
  }
}
