// Finds the native files for this platform: the addon, and the `treeseal` command.

import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const require = createRequire(import.meta.url);
const PLATFORM = `${process.platform}-${process.arch}`;

/**
 * A tarball that was packed for one machine holds the files itself. A release names a package for
 * each platform. No other package is looked for, as anyone might have put it beside this one.
 * @returns {string}
 */
function folder() {
  const own = fileURLToPath(new URL(`../native/${PLATFORM}`, import.meta.url));
  if (existsSync(own)) return own;

  const name = `@treeseal/${PLATFORM}`;
  const wanted = require("../package.json").optionalDependencies?.[name];
  if (!wanted) throw new Error(`this treeseal package was not built for ${PLATFORM}: build it here, with \`npm pack\``);

  const remedy = "install treeseal again, with its optional dependencies";
  let manifest;
  try {
    manifest = require.resolve(`${name}/package.json`);
  } catch (cause) {
    throw new Error(`${name} is not installed: ${remedy}`, { cause });
  }
  const { version } = require(manifest);
  if (version !== wanted) throw new Error(`${name} is ${version}, not ${wanted}: ${remedy}`);
  return dirname(manifest);
}

/** @param {string} name */
function file(name) {
  const path = join(folder(), name);
  if (!existsSync(path)) throw new Error(`${path} is missing: install treeseal again`);
  return path;
}

/** The absolute path of the addon. Throws an error that names the remedy if there is none. */
export const addonPath = () => file("treeseal.node");

/** The absolute path of the native `treeseal` command, which is static on Linux. Throws like `addonPath`. */
export const commandPath = () => file("treeseal");
