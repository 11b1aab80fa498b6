// The load guard: only bytes that were hashed run, and any other module looks as if it were not
// installed. docs/load-guard.md has the map of these files.
//
// This runs before every start, so it loads no part of Node that the program has not asked for.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const { ticket, flagFor, isFlag } = require("./ticket.cjs");
const { isMainThread } = require("./wrap.cjs");

const INSTALLED = Symbol.for("treeseal.guard");
const [major, minor] = process.versions.node.split(".").map(Number);

/** Returns the resolve hook, which only Node's hooks thread has a use for. */
exports.install = () => {
  requireSupportedNode();
  // The flag can arrive twice: on the command line, and in NODE_OPTIONS.
  if (INSTALLED in Module) return undefined;
  Object.defineProperty(Module, INSTALLED, { value: true });
  if (isMainThread && ticket.role === "successor") fs.unlinkSync(ticket.place);
  if (ticket.role === "heir" && standsDown()) {
    process.execArgv = process.execArgv.filter((arg) => !isFlag(arg));
    return undefined;
  }
  if (isMainThread && major < 24) restoreName();
  if (isMainThread) process.argv = process.argv.map(require("./arguments.cjs").revealed);
  process.execArgv = process.execArgv.map((arg) => (isFlag(arg) ? flagFor("heir") : arg));

  const { guardImports, resolve } = require("./imports.cjs");
  require("./reads.cjs").guardReads();
  require("./commonjs.cjs").guardRequire();
  guardImports();
  require("./builtins.cjs").guardBuiltins();
  Module.syncBuiltinESMExports();
  return resolve;
};

function requireSupportedNode() {
  if (major > 20 || (major === 20 && minor >= 6)) return;
  fs.writeSync(2, `treeseal: the load guard needs Node 20.6 or later, and this is ${process.version}\n`);
  process.exit(125);
}

/**
 * A flag that was passed on through a shell or a variable can reach the user's own script, which is
 * not ours to judge. The flag that starts the command itself never stands down.
 */
function standsDown() {
  const key = "treeseal.stood-down";
  if (!isMainThread) return require("node:worker_threads").getEnvironmentData(key) === true;
  const script = process.argv[1];
  if ("_eval" in process || !script || script === "-" || require("./programs.cjs").isOurs(script)) return false;
  require("./report.cjs").trace(`left unguarded: a child Node that runs ${script}`);
  require("node:worker_threads").setEnvironmentData(key, true);
  return true;
}

/** Linux may name a process that was started from a descriptor after the descriptor's number. Node 24 names itself. */
function restoreName() {
  const name = "/proc/self/comm";
  try {
    if (/^\d+\n$/.test(fs.readFileSync(name, "utf8"))) fs.writeFileSync(name, require("node:path").basename(process.execPath));
  } catch {
    // Other systems have no such file, and the permission model hides it.
  }
}
