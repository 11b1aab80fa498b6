// Finds what a start would run: its program, and for Node its script.
"use strict";

const { existsSync, readlinkSync, readSync, statSync } = require("node:fs");
const { basename, resolve } = require("node:path");
const { pack } = require("./pack.cjs");
const { stop } = require("./report.cjs");
const { locate, spelt } = require("./table.cjs");
const { isNodeName } = require("./text.cjs");

/** @typedef {{ cwd: string, path: string | undefined }} Surroundings The child's absolute working folder and PATH. */

/** Node flags after which the code comes from the command line or standard input. */
const RUNS_NO_FILE = /^(-|-e|-p|-pe|--eval|--print)(=|$)/;
/** A flag that a later Node may have taught to take the next word for its value. */
const MAY_TAKE_A_VALUE = /^--(?!no-)[\w-]+$/;
const SCRIPT_NAME = /\.[cm]?[jt]s$/;

/** A child's working folder, even if this process's own was deleted. @param {string} cwd */
function absolute(cwd) {
  try {
    return resolve(cwd);
  } catch {
    return resolve(existsSync("/proc/self/cwd") ? readlinkSync("/proc/self/cwd") : "/dev/null", cwd);
  }
}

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

/** The file that the system would start for a name or a path, and its record if it is hashed. @param {string} file @param {Surroundings} around */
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
  return { found, program: program.kind === "hashed" ? program : undefined };
}

/** A program's first line, as far as the kernel reads it. @param {number} fd */
function headOf(fd) {
  const head = Buffer.alloc(256);
  return head.toString("utf8", 0, readSync(fd, head, 0, head.length, 0)).split("\n")[0];
}

/** The words of a shebang up to Node, and the flags after it. @param {string} head */
function nodeLine(head) {
  const words = head.startsWith("#!") ? head.slice(2).trim().split(/[ \t]+/) : [];
  const end = words.findIndex(isNode) + 1;
  return end ? { node: words.slice(0, end), flags: words.slice(end) } : undefined;
}

exports.absolute = absolute;
exports.headOf = headOf;
exports.isNode = isNode;
exports.isOurs = isOurs;
exports.nodeLine = nodeLine;
exports.programOf = programOf;
exports.scriptAmong = scriptAmong;
