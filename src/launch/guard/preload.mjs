// What `node --import` runs first. It refuses an old Node, then compiles guard.cjs under a short
// name, so that stack traces show that name and not this module's data: URL.
// guard.rs puts the definition of SETTINGS in front.
/* global SETTINGS */

import { createRequire } from "node:module";
import { compileFunction } from "node:vm";

const [major, minor] = process.versions.node.split(".").map(Number);
if (major < 20 || (major === 20 && minor < 6)) {
  console.error(`treeseal: the load guard needs Node 20.6 or later, and this is ${process.version}`);
  process.exit(125);
}

/** @type {typeof import("./guard.cjs")} */
const guard = Object.create(null);
// @ts-expect-error SETTINGS is defined only in the embedded script.
const settings = { ...SETTINGS, url: import.meta.url };
compileFunction(settings.source, ["require", "exports"], { filename: "treeseal-guard" })(createRequire("/"), guard);

// The hook that `module.register` looks for, when it loads this module again on Node's hooks thread.
export const resolve = guard.install(settings);
