// Keeps the operator's launchers in front of the host's commands, for as long as the plugin is loaded.

/** @import { Host } from "./plugin.js" */
/** @import { Placed, Plan } from "./launchers.js" */

import { mkdtempSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { folderOf, isPlaced, pathWith, place, temporaryFolder } from "./launchers.js";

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

/**
 * What stands in for launchers that could not be written. It needs nothing of treeseal's to work.
 * @param {string[]} commands
 * @param {string} reason
 * @returns {Placed[]}
 */
function refusals(commands, reason) {
  const folder = mkdtempSync(join(folderOf("operator", temporaryFolder()), "refused-"));
  const script = `#!/bin/sh\nprintf '%s\\n' '${reason.replaceAll("'", "'\\''")}' >&2\nexit 126\n`;
  return [...new Set(commands.map((command) => basename(command)))].map((command) => {
    const launcher = join(folder, command);
    writeFileSync(launcher, script, { mode: 0o700 });
    return { command, route: "name", folder, launcher, watch: [], harness: command in HARNESSES ? command : undefined };
  });
}

/** @param {string} path */
function stampOf(path) {
  try {
    const { ino, ctimeMs } = statSync(path);
    return `${ino} ${ctimeMs}`;
  } catch {
    return "";
  }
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
      if (now !== this.#seen) this.#place();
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
      const commands = [...this.#plan.commands, ...this.placed].map(({ command }) => command);
      [this.placed, this.failure] = [refusals([...HOST_COMMANDS, ...commands], failure), failure];
      this.#host.logger.error(failure);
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
