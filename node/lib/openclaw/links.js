// Private folders of links. With one of them first in PATH, a name can lead to only one file.

import { rmSync } from "node:fs";
import { lstat, mkdtemp, readdir, readlink, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";

/** @typedef {Record<string, string>} Links Each name's target. */

/**
 * Turns share a folder, because the host restarts a warm CLI whose environment has changed.
 * @type {Map<string, string>}
 */
const latest = new Map();
/** @type {string[]} */
const made = [];

/**
 * Whether the folder is ours alone and has these links and nothing else. It lives in the temporary
 * folder, where a cleaner may have removed it and someone else may have taken its name.
 * @param {string} folder
 * @param {Links} links
 */
export async function holds(folder, links) {
  try {
    const stats = await lstat(folder);
    if (!stats.isDirectory() || stats.uid !== process.geteuid?.() || (stats.mode & 0o077) !== 0) return false;
    const names = await readdir(folder);
    const found = await Promise.all(names.map(async (name) => [name, await readlink(resolve(folder, name))]));
    return isDeepStrictEqual(Object.fromEntries(found), links);
  } catch {
    return false;
  }
}

/**
 * A folder that holds these links until the process exits.
 * @param {Links} links
 */
export async function folderOf(links) {
  const key = JSON.stringify(links);
  const known = latest.get(key);
  if (known && (await holds(known, links))) return known;

  const prefix = resolve(tmpdir(), "treeseal-");
  if (prefix.includes(delimiter)) throw new Error(`treeseal needs a temporary folder that PATH can name: set TMPDIR to one without "${delimiter}"`);
  const folder = await mkdtemp(prefix);
  if (made.push(folder) === 1) process.once("exit", removeAll);
  await Promise.all(Object.entries(links).map(([name, target]) => symlink(target, resolve(folder, name))));
  latest.set(key, folder);
  return folder;
}

function removeAll() {
  for (const folder of made) rmSync(folder, { recursive: true, force: true });
}
