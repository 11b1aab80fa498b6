// Decides how a child process starts: whether its program is checked, and whether it gets the guard.
"use strict";

/** @import { Surroundings } from "./programs.cjs" */

const { fstatSync, statSync } = require("node:fs");
const { resolve } = require("node:path");
const { hidden } = require("./arguments.cjs");
const { checkPath, withFile } = require("./check.cjs");
const { pack } = require("./pack.cjs");
const { headOf, isNode, nodeLine, programOf, scriptAmong } = require("./programs.cjs");
const { trace } = require("./report.cjs");
const { locate } = require("./table.cjs");
const { flagFor, isFlag } = require("./ticket.cjs");

/**
 * @typedef {object} Start
 * @property {string} file The program, as a path or a name.
 * @property {string} argv0
 * @property {string[]} args
 */

/**
 * A child Node gets the guard if its script is the command's own, and loses it if the script is someone else's.
 * @param {string[]} args
 * @param {string} cwd
 */
function nodeArguments(args, cwd) {
  const own = args.filter((arg) => !isFlag(arg));
  const script = scriptAmong(own, cwd);
  if (!script) return args;
  if (!script.isOurs) {
    trace(`left unguarded: a child Node that runs ${script.path}`);
    return own;
  }
  const [flags, rest] = [own.slice(0, script.index), own.slice(script.index)];
  // Node runs a `--require` before the guard.
  for (const flag of flags) checkPath(locate(resolve(cwd, flag.replace(/^--[\w-]+=/, ""))).path);
  return [flagFor("heir"), ...flags, ...rest.map(hidden)];
}

/**
 * Calls `run` with the start as it should be made. A covered program is checked, and is started from
 * the descriptor that was checked where the system allows.
 * @template T
 * @param {Start} given
 * @param {Surroundings} around
 * @param {(start: Start) => T} run
 * @returns {T}
 */
function prepare(given, around, run) {
  const start = { ...given };
  if (isNode(start.file)) start.args = nodeArguments(start.args, around.cwd);
  else start.args = require("./indirect.cjs").handedOn(start.file, start.args, around).flat();

  const { found, program } = programOf(start.file, around) ?? {};
  if (!found || !program) return run(start);
  if (!pack.runtime.includes(program.path)) require("./libraries.cjs").checkLibraries();
  else if (start.args.some(isFlag)) pack.runtime.forEach(checkPath);
  // The user's own script may run on whatever Node is there now.
  else return run(start);

  return withFile(program, (fd) => {
    const head = headOf(fd);
    const byDescriptor = `/proc/self/fd/${fd}`;
    if (head.startsWith("\x7fELF") && isSameFile(byDescriptor, fd)) return run({ ...start, file: byDescriptor });

    // A script for Node is started as the kernel would start it, but with the guard.
    const line = nodeLine(head);
    if (!line) return run(start);
    const [file, ...words] = line.node;
    return run({ file, argv0: file, args: [...words, ...nodeArguments([...line.flags, found, ...start.args], around.cwd)] });
  });
}

/** @param {string} path @param {number} fd */
function isSameFile(path, fd) {
  try {
    const [named, open] = [statSync(path, { bigint: true }), fstatSync(fd, { bigint: true })];
    return named.dev === open.dev && named.ino === open.ino;
  } catch {
    return false;
  }
}

exports.isSameFile = isSameFile;
exports.prepare = prepare;
/**
 * The environment for a start with these arguments.
 * @type {(args: string[], env: Record<string, unknown>, around: Surroundings) => Record<string, unknown>}
 */
exports.environmentFor = (args, env, { cwd }) => (args.some(isFlag) ? require("./variables.cjs").narrowed(env, cwd) : env);
