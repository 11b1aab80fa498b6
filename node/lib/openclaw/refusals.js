// What stands in for launchers that could not be written. It needs nothing native of treeseal's to work.

/** @import { Placed } from "./launchers.js" */

import { accessSync, constants, existsSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { folderOf, home, temporaryFolder } from "./launchers.js";

/** The names that never have a launcher. */
const RESERVED = ["node", "treeseal"];

/**
 * The commands that a trust folder names, whether or not it can be trusted.
 * @param {string | undefined} trust
 */
export function listedIn(trust) {
  return (trust ? [trust] : ["/etc/treeseal", join(process.env.XDG_CONFIG_HOME || join(home(), ".config"), "treeseal")]).flatMap((folder) => {
    try {
      return readdirSync(join(folder, "commands"));
    } catch {
      return [];
    }
  });
}

/** @param {string} path @param {string} reason */
function writeRefusal(path, reason) {
  try {
    writeFileSync(path, `#!/bin/sh\nprintf '%s\\n' '${reason.replaceAll("'", "'\\''")}' >&2\nexit 126\n`, { mode: 0o700 });
    accessSync(path, constants.X_OK);
  } catch {
    // A search passes over a file on a noexec mount, and finds the real command. It does follow a link from there.
    rmSync(path, { force: true });
    symlinkSync(existsSync("/bin/false") ? "/bin/false" : "/usr/bin/false", path);
  }
}

/**
 * @param {string[]} commands
 * @param {string} reason
 * @returns {Placed[]}
 */
export function refusals(commands, reason) {
  const folder = mkdtempSync(join(folderOf("operator", temporaryFolder()), "refused-"));
  const names = new Set(commands.map((command) => basename(command)).filter((name) => !/^\.*$/.test(name) && !RESERVED.includes(name)));
  return [...names].map((command) => {
    const launcher = join(folder, command);
    writeRefusal(launcher, reason);
    return { command, route: "name", folder, launcher, watch: [] };
  });
}
