// Decides how a child process starts: whether its program is checked, and whether it gets the guard.
"use strict";

const { existsSync, fstatSync, readSync, statSync } = require("node:fs");
const { basename, resolve } = require("node:path");
const { hidden } = require("./arguments.cjs");
const { checkPath, withFile } = require("./check.cjs");
const { pack } = require("./pack.cjs");
const { stop, trace } = require("./report.cjs");
const { locate, spelt } = require("./table.cjs");
const { isNodeName } = require("./text.cjs");
const { flagFor, isFlag } = require("./ticket.cjs");

/**
 * @typedef {object} Start
 * @property {string} file The program, as a path or a name.
 * @property {string} argv0
 * @property {string[]} args
 */
/** @typedef {{ cwd: string, path: string | undefined }} Surroundings The child's working folder and PATH. */

/** Node flags after which the code comes from the command line or standard input. */
const RUNS_NO_FILE = /^(-|-e|-p|-pe|--eval|--print)(=|$)/;
/** A flag that a later Node may have taught to take the next word for its value. */
const MAY_TAKE_A_VALUE = /^--(?!no-)[\w-]+$/;
const SCRIPT_NAME = /\.[cm]?[jt]s$/;
const SHELL_WORD = /[ \t]*((?:[^\s"'\\;&|<>()`]|"[^"]*"|'[^']*')+)/gy;

/** @param {string} program */
const isNode = (program) => program === process.execPath || isNodeName(basename(program));

/**
 * Whether a script is the command's own. Its spelling counts too, or a link put in its place would take the guard off.
 * @param {string} script
 */
function isOurs(script) {
  return spelt(script).kind !== "outside" || [script, `${script}.js`].some((path) => locate(path).kind !== "outside");
}

/**
 * Finds the script among Node's arguments. A word that may be a flag's value does not end the
 * search, or a file of that name in the working folder would take the guard off a relaunch.
 * @param {string[]} args
 * @param {string} cwd
 */
function scriptAmong(args, cwd) {
  let outside;
  for (const [index, arg] of args.entries()) {
    if (RUNS_NO_FILE.test(arg)) break;
    const before = args[index - 1]?.replaceAll("_", "-") ?? "";
    if (arg.startsWith("-") || pack.valueFlags.includes(before)) continue;
    const path = resolve(cwd, arg);
    if (isOurs(path)) return { index, path, isOurs: true };
    if (!existsSync(path) && !existsSync(`${path}.js`)) continue;
    outside = { index, path, isOurs: false };
    if (SCRIPT_NAME.test(arg) || !MAY_TAKE_A_VALUE.test(before)) break;
  }
  return outside;
}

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

/** The file that the system would start for a name or a path. @param {string} file @param {Surroundings} around */
function programOf(file, { cwd, path = "/usr/bin:/bin" }) {
  const candidates = file.includes("/") ? [resolve(cwd, file)] : path.split(":").map((folder) => resolve(cwd, folder, file));
  const found = candidates.find((candidate) => {
    try {
      const stat = statSync(candidate, { throwIfNoEntry: false });
      return stat?.isFile() && stat.mode & 0o111;
    } catch (error) {
      // The permission model may let a covered program start that it does not let the guard check.
      if (Object(error).code === "ERR_ACCESS_DENIED" && spelt(candidate).kind === "hashed") throw error;
      return false;
    }
  });
  if (!found) return undefined;
  const program = locate(found);
  if (program.kind === "added" || (program.kind === "outside" && spelt(found).kind === "added")) stop(program);
  return program.kind === "hashed" ? { found, program } : undefined;
}

/**
 * Checks the first word of a shell's command, and gives it the guard if it is Node on the command's own script.
 * @param {string} command
 * @param {Surroundings} around
 */
function shellCommand(command, around) {
  const matches = [...command.matchAll(SHELL_WORD)];
  const [file, ...args] = matches.map(([, word]) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
  if (!file) return command;
  const isGuarded = isNode(file) && scriptAmong(args, around.cwd)?.isOurs;
  const program = programOf(file, around)?.program;
  if (program && (isGuarded || !pack.runtime.includes(program.path))) checkPath(program.path);
  if (!isGuarded || args.some(isFlag)) return command;
  return `${matches[0][0]} ${flagFor("heir")}${command.slice(matches[0][0].length)}`;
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
  else if (/^(ba|da|z)?sh$/.test(basename(start.file)) && start.args[0] === "-c" && start.args.length > 1) {
    start.args = start.args.with(1, shellCommand(start.args[1], around));
  }

  const { found, program } = programOf(start.file, around) ?? {};
  if (!found || !program) return run(start);
  if (!pack.runtime.includes(program.path)) require("./libraries.cjs").checkLibraries();
  else if (start.args.some(isFlag)) pack.runtime.forEach(checkPath);
  // The user's own script may run on whatever Node is there now.
  else return run(start);

  return withFile(program, (fd) => {
    const head = Buffer.alloc(256);
    const line = head.toString("utf8", 0, readSync(fd, head, 0, head.length, 0)).split("\n")[0];
    const byDescriptor = `/proc/self/fd/${fd}`;
    if (line.startsWith("\x7fELF") && isSameFile(byDescriptor, fd)) return run({ ...start, file: byDescriptor });

    // A script for Node is started as the kernel would start it, but with the guard.
    const words = line.startsWith("#!") ? line.slice(2).trim().split(/[ \t]+/) : [];
    const node = words.findIndex(isNode);
    if (node < 0) return run(start);
    const args = [...words.slice(1, node + 1), ...nodeArguments([...words.slice(node + 1), found, ...start.args], around.cwd)];
    return run({ file: words[0], argv0: words[0], args });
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

exports.isOurs = isOurs;
exports.isSameFile = isSameFile;
exports.prepare = prepare;
exports.shellCommand = shellCommand;
