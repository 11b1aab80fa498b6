// Starts a CommonJS entrypoint as plain Node does.
//
// Under any `--import`, Node hands the entrypoint to its ES loader. A script can tell: a throw counts
// as a rejected promise, promises run before `process.nextTick`, and some file names are refused. So
// the ES loader is given nothing to run, and the CommonJS loader starts the script a tick later.
"use strict";

const Module = require("node:module");
const { extname } = require("node:path");
const { pack } = require("./pack.cjs");
const { isFlag, ticket } = require("./ticket.cjs");

const loader = /** @type {any} */ (Module);
const flags = [...process.execArgv, ...(process.env.NODE_OPTIONS ?? "").replaceAll('"', "").split(" ")];
/** Whether Node was given a flag besides the guard's. @param {RegExp} pattern */
const hasFlag = (pattern) => flags.some((flag) => pattern.test(flag) && !isFlag(flag));
/** With one of these flags, plain Node would use the ES loader too. */
let isPending = ticket.role !== "hooks" && !hasFlag(/^--(import|(experimental[-_])?loader|experimental[-_]default[-_]type|entry[-_]url)\b/);

/** @param {string} path */
function startLater(path) {
  isPending = false;
  process.nextTick(() => loader._load(path, null, true));
}

/**
 * What the resolve hook answers for the entrypoint, if not what Node found.
 * @param {string} path
 * @param {Module.ResolveFnOutput} found
 * @returns {Module.ResolveFnOutput | undefined}
 */
exports.resolved = (path, found) => {
  if (ticket.role === "hooks") return found.format === undefined ? { ...found, format: "commonjs" } : undefined;
  if (!isPending || /^(module|wasm)/.test(found.format ?? "")) return undefined;
  startLater(path);
  return { url: pack.url, format: "module" };
};

/**
 * The same for a Node without that hook, once the ES loader has come to run the entrypoint.
 * @param {NodeJS.Module} module
 * @param {string} path
 */
exports.startsLater = (module, path) => {
  if (!isPending || module !== process.mainModule) return false;
  delete loader._cache[path];
  startLater(path);
  return true;
};

/** Whether an ES loader without a hook would refuse the entrypoint for its name. */
exports.needsHook = () => {
  const script = !("_eval" in process) && process.argv[1]?.startsWith("/") && loader._findPath(process.argv[1], null, true);
  // The ES loader learnt to run a file with no extension well before `require` learnt to load an ES module.
  const known = "require_module" in process.features ? /^(\.[cm]?js)?$/ : /^\.[cm]?js$/;
  return Boolean(script) && !known.test(extname(script));
};

exports.hasFlag = hasFlag;
