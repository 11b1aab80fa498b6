// Has the native command write launchers for the host, and keeps their folders first in PATH.

/** @import { Options, RuntimeArtifact } from "../../types/index.js" */

import { spawnSync } from "node:child_process";
import { accessSync, constants, mkdirSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { commandPath } from "../binaries.js";

/**
 * Whose launchers they are. An operator's come before those of a wrapped backend.
 * @typedef {"operator" | "backend"} Owner
 *
 * The two types of src/protect/host.rs.
 * @typedef {object} Plan
 * @property {({ command: string, runtimeArtifact?: RuntimeArtifact, seal?: string, signers?: string, options?: Options })[]} commands
 * @property {boolean} [approved] Every approved command too.
 * @property {Record<string, string | undefined>} [harnesses] Commands that are started by a path, and the program for each.
 * @property {string} [trust]
 * @property {boolean} [monitor]
 * @typedef {object} Placed
 * @property {string} command
 * @property {"name" | "node" | "path"} route
 * @property {string} folder
 * @property {string} launcher
 * @property {string[]} watch
 * @property {string} [harness]
 * @typedef {{ placed: Placed[], watch: string[] }} Placement
 */

const HOSTS = "/treeseal/hosts/";

/** The home of the environment that the native command is given. */
export const home = () => process.env.HOME || homedir();

/** @type {string | undefined} */
let temporary;

/** A private folder that lasts until the process exits. */
export function temporaryFolder() {
  if (temporary) return temporary;
  const folder = mkdtempSync(join(tmpdir(), "treeseal-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  return (temporary = folder);
}

/**
 * Launchers stay where they are from one run to the next, as the host's authority names their files.
 * @param {Owner} owner
 * @param {string} [under] By default the user's data folder, unless that is read-only.
 * @returns {string}
 */
export function folderOf(owner, under) {
  try {
    const folder = join(under ?? join(home(), ".local/share"), HOSTS, owner);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    accessSync(folder, constants.W_OK);
    return folder;
  } catch (error) {
    if (under) throw error;
    return folderOf(owner, temporaryFolder());
  }
}

/**
 * Whether a path lies among the launchers of this process or of one that started it.
 * @param {string} path
 * @param {Owner} [owner]
 */
export const isPlaced = (path, owner) => path.includes(owner ? `${HOSTS}${owner}/` : HOSTS);

/** @param {string | undefined} path */
const entriesOf = (path) => path?.split(delimiter) ?? [];

/**
 * A PATH as it would be without us.
 * @param {string | undefined} path
 */
export const plainPath = (path) => entriesOf(path).filter((entry) => !isPlaced(entry)).join(delimiter);

/**
 * A PATH with launchers in front. The order is fixed, as the host restarts a warm CLI whose PATH changed.
 * @param {string | undefined} path
 * @param {{ operator?: string[], backend?: string }} first The operator's default to those that the process has.
 */
export function pathWith(path, { operator, backend }) {
  const present = (/** @type {Owner} */ owner) => entriesOf(process.env.PATH).filter((entry) => isPlaced(entry, owner));
  const backends = backend ? [backend, ...present("backend").sort()] : present("backend");
  return [...new Set([...(operator ?? present("operator")), ...backends]), plainPath(path)].filter(Boolean).join(delimiter);
}

/**
 * Writes the launchers of a plan, unless they are there. It blocks, because a plugin registers
 * synchronously and the host may start a command right after that.
 * @param {Owner} owner
 * @param {Plan} plan
 * @param {string | undefined} path The PATH in which the host would find the commands.
 * @returns {Placement}
 */
export function place(owner, plan, path) {
  const { error, status, signal, stdout, stderr } = spawnSync(commandPath(), ["protect", "--for-host", "--dir", folderOf(owner)], {
    input: JSON.stringify(plan),
    env: { ...process.env, PATH: plainPath(path), NO_COLOR: "1" },
    cwd: "/",
    encoding: "utf8",
    timeout: 60_000,
  });
  if (status !== 0) throw new Error(`treeseal could not write its launchers: ${stderr?.trim() || error?.message || signal}`, { cause: error });
  return JSON.parse(stdout);
}

/**
 * Text that changes when a watched file does.
 * @param {string} path
 */
export function stampOf(path) {
  try {
    const { ino, ctimeMs } = statSync(path);
    return `${ino} ${ctimeMs}`;
  } catch {
    return "";
  }
}
