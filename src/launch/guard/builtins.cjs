// Guards each of Node's own modules when the program first reaches for it, as they are slow to load.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const { ticket } = require("./ticket.cjs");
const { wrap } = require("./wrap.cjs");

/** @type {Record<string, (builtin: any) => void>} */
const GUARDS = {
  child_process: (it) => require("./processes.cjs").followProcesses(it),
  cluster: () => reached("child_process"),
  test: () => reached("child_process"),
  worker_threads: (it) => require("./workers.cjs").followWorkers(it),
  "fs/promises": (it) => require("./reads.cjs").guardPromisedReads(it),
  sqlite: (it) => require("./libraries.cjs").guardSqlite(it),
  ffi: (it) => require("./libraries.cjs").guardFfi(it),
};
const waiting = new Map(Object.entries(GUARDS));
/** In the first Nodes that have hooks, a `require` of a name with `node:` passes them by. */
const PROBE = "node:path";
let hookSeesRequire = false;

/** @param {unknown} request What the program asked for, which need not be one of Node's modules. */
function reached(request) {
  hookSeesRequire ||= request === PROBE;
  const name = typeof request === "string" && request.startsWith("node:") ? request.slice(5) : /** @type {string} */ (request);
  const guard = waiting.get(name);
  if (!guard || !Module.isBuiltin(/** @type {string} */ (request))) return;
  waiting.delete(name);
  guard(require(`node:${name}`));
  Module.syncBuiltinESMExports();
}

/** Where no hook tells of an `import`, the modules are guarded beforehand, without their warnings. */
function reachAll() {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    for (const name of ["child_process", "worker_threads", "fs/promises", "sqlite", "ffi"]) reached(`node:${name}`);
  } finally {
    process.emitWarning = emitWarning;
  }
}

exports.guardBuiltins = () => {
  /** @type {Parameters<typeof wrap>[2]} */
  const onRequest = (load, args) => {
    reached(args[0]);
    return load(...args);
  };
  wrap(process, "getBuiltinModule", onRequest);
  wrap(process, "execve", (execve, args) => require("./execve.cjs").followExecve(execve, args));
  const promises = Object.getOwnPropertyDescriptor(fs, "promises");
  Object.defineProperty(fs, "promises", { ...promises, get: () => (reached("fs/promises"), promises?.get?.call(fs)) });
  if (!Module.registerHooks || ticket.role === "hooks") return reachAll();

  // A hook of the program's own comes before the guard's, and may answer for it.
  wrap(Module, "registerHooks", (register, args) => (reachAll(), register(...args)));
  // Node looks only so far up the stack for who wants a deprecated module, so `_load` is wrapped only where it has to be.
  const loader = /** @type {any} */ (Module);
  loader._load(PROBE, null);
  if (!hookSeesRequire) wrap(loader, "_load", onRequest);
};

exports.reached = reached;
