// Puts children.cjs in front of node:child_process.
//
// A child that carries the guard also inherits the pack, so that it does not depend on its parent staying alive.
"use strict";

const { fileURLToPath } = require("node:url");
const { environmentFor, isSameFile, prepare } = require("./children.cjs");
const { pack } = require("./pack.cjs");
const { absolute } = require("./programs.cjs");
const { holdsFlag, OWN_PLACE } = require("./ticket.cjs");
const { wrap } = require("./wrap.cjs");

/** @param {unknown} cwd */
const folderOf = (cwd) => absolute(cwd instanceof URL ? fileURLToPath(cwd) : String(cwd || "."));
/** @type {typeof import("./indirect.cjs").shellCommand} */
const shellCommand = (script, around) => require("./indirect.cjs").shellCommand(script, around);

/** Standard streams and the rest, then the pack. @param {unknown} stdio */
function withPack(stdio) {
  const given = Array.isArray(stdio) ? stdio : [stdio, stdio, stdio];
  return [given[0], given[1], given[2], ...given.slice(3), pack.fd];
}

/** Every asynchronous start ends in this method. @type {Parameters<typeof wrap>[2]} */
function spawnAsync(spawn, [options], child) {
  if (typeof options?.file !== "string" || !Array.isArray(options.args)) return spawn(options);
  const env = Object.fromEntries(options.envPairs?.map((/** @type {string} */ pair) => pair.split(/=([^]*)/)) ?? []);
  const around = surroundings({ cwd: options.cwd, env });
  const [argv0, ...args] = options.args.map(String);
  return prepare({ file: options.file, argv0, args }, around, (start) => {
    const inherits = [...start.args, env.NODE_OPTIONS].some(holdsFlag);
    const stdio = inherits ? withPack(options.stdio) : options.stdio;
    const left = environmentFor(start.args, env, around);
    const envPairs = left === env ? options.envPairs : Object.entries(left).map((pair) => pair.join("="));
    const result = spawn({ ...options, file: start.file, args: [start.argv0, ...start.args], envPairs, stdio });
    if (inherits) child.stdio?.pop();
    Object.assign(child, { spawnfile: options.file, spawnargs: options.args });
    return result;
  });
}

/**
 * The options for a child that its parent waits for.
 * @param {any} options
 * @param {string[]} args
 * @param {boolean} relaysErrors Whether Node both keeps and shows standard error, unless `stdio` is given.
 */
function syncOptions(options, args, relaysErrors) {
  if (![...args, (options?.env ?? process.env).NODE_OPTIONS].some(holdsFlag)) return options;
  if (!relaysErrors || options?.stdio) return { ...options, stdio: withPack(options?.stdio) };
  return isSameFile(OWN_PLACE, pack.fd) ? options : { ...options, stdio: withPack(["pipe", "pipe", "inherit"]) };
}

/** @param {any} options */
const surroundings = (options) => ({ cwd: folderOf(options?.cwd), path: (options?.env ?? process.env).PATH });

/** @param {boolean} relaysErrors @returns {Parameters<typeof wrap>[2]} */
const spawnSync = (relaysErrors) => (spawn, given) => {
  const [file, list, last] = given;
  if (typeof file !== "string" || !file || typeof (list ?? []) !== "object") return spawn(...given);
  const [args, options] = Array.isArray(list) ? [list.map(String), last] : [[], list ?? last];
  if (options?.shell) {
    const command = [file, ...args].join(" ");
    const guarded = shellCommand(command, surroundings(options));
    const next = syncOptions(options, [guarded], relaysErrors);
    return guarded === command ? spawn(file, args, next) : spawn(guarded, [], next);
  }
  const [around, whole] = [surroundings(options), options?.env ?? process.env];
  return prepare({ file, argv0: options?.argv0 ?? file, args }, around, (start) => {
    const env = environmentFor(start.args, whole, around);
    const amended = start.file === file && env === whole ? options : { ...options, argv0: start.argv0, env };
    const next = syncOptions(amended, start.args, relaysErrors);
    const result = spawn(start.file, start.args, next);
    if (!relaysErrors && next?.stdio !== options?.stdio) result.output?.pop();
    return result;
  });
};

/** @param {typeof import("node:child_process")} builtin */
exports.followProcesses = (builtin) => {
  wrap(builtin.ChildProcess.prototype, "spawn", spawnAsync);
  wrap(builtin, "spawnSync", spawnSync(false));
  wrap(builtin, "execFileSync", spawnSync(true));
  wrap(builtin, "execSync", (exec, [command, options]) => {
    if (typeof command !== "string") return exec(command, options);
    const guarded = shellCommand(command, surroundings(options));
    return exec(guarded, syncOptions(options, [guarded], true));
  });
};
