// Follows a start that goes through a shell, an interpreter, or a program such as `env`.
//
// A covered program that is reached this way is checked, and Node on the command's own script gets the guard.
"use strict";

/** @import { Surroundings } from "./programs.cjs" */

const { basename, resolve } = require("node:path");
const { hidden } = require("./arguments.cjs");
const { checkPath, withFile } = require("./check.cjs");
const { pack } = require("./pack.cjs");
const { headOf, isNode, nodeLine, programOf, scriptAmong } = require("./programs.cjs");
const { stop } = require("./report.cjs");
const { rewrite } = require("./shell.cjs");
const { locate } = require("./table.cjs");
const { flagFor, isFlag } = require("./ticket.cjs");

const SHELL = /^(a|ba|da|k|z)?sh$/;
const INTERPRETER = /^(\.|source|bun|perl|python[\d.]*|ruby)$/;
/** Each of these starts the program that follows its own options. */
const STARTER = /^(env|exec|nice|nohup|setsid|stdbuf|sudo|time|timeout|xargs)$/;
const ASSIGNMENT = /^\w+=/;

/** @param {string[]} words */
const unchanged = (words) => words.map((word) => [word]);

/** @param {Surroundings} around @param {string} assignment */
const after = (around, assignment) =>
  assignment.startsWith("PATH=") ? { ...around, path: assignment.slice(5).replace(/\$PATH\b|\$\{PATH\}/, () => around.path ?? "") } : around;

/**
 * What takes the place of each word of a command.
 * @param {string[]} words
 * @param {Surroundings} around
 * @returns {string[][]}
 */
function command([file, ...args], around) {
  if (file === undefined) return [];
  if (ASSIGNMENT.test(file)) return [[file], ...command(args, after(around, file))];
  const { found = file, program } = programOf(file, around) ?? {};
  if (isNode(file)) {
    const script = scriptAmong(args, around.cwd);
    if (program && (script?.isOurs || !pack.runtime.includes(program.path))) checkPath(program.path);
    if (!script?.isOurs || args.some(isFlag)) return unchanged([file, ...args]);
    return [[file, flagFor("heir")], ...unchanged(args.map((arg, index) => (index < script.index ? arg : hidden(arg))))];
  }
  if (!program) return [[file], ...handedOn(file, args, around)];
  require("./libraries.cjs").checkLibraries();
  const line = nodeLine(withFile(program, headOf));
  if (!line) return unchanged([file, ...args]);
  return [[...line.node, flagFor("heir"), ...line.flags, file.includes("/") ? file : found], ...unchanged(args.map(hidden))];
}

/**
 * What takes the place of each argument of a program that is not covered.
 * @param {string} file
 * @param {string[]} args
 * @param {Surroundings} around
 * @returns {string[][]}
 */
function handedOn(file, args, around) {
  const name = basename(file);
  if (STARTER.test(name)) {
    // These options name a user, a group or a variable.
    const mayStart = (/** @type {string} */ arg, /** @type {number} */ index) =>
      !arg.startsWith("-") && !/^-[agu]$/.test(args[index - 1]) && (/[=$~*]/.test(arg) || programOf(arg, around));
    const next = args.findIndex(mayStart);
    if (next >= 0) return [...unchanged(args.slice(0, next)), ...command(args.slice(next), around)];
  } else if (SHELL.test(name) || INTERPRETER.test(name)) {
    const first = args.findIndex((arg, index) => !/^[-+]/.test(arg) && !/^[-+]\w*o$/i.test(args[index - 1]));
    if (first < 0) return unchanged(args);
    const isText = SHELL.test(name) && args.slice(0, first).some((flag) => /^-\w*c/.test(flag));
    if (isText) return unchanged(args.with(first, shellCommand(args[first], around)));
    const script = locate(resolve(around.cwd, args[first]));
    if (script.kind === "added") stop(script);
    checkPath(script.path);
  }
  return unchanged(args);
}

/** @param {string} script @param {Surroundings} given */
function shellCommand(script, given) {
  let around = given;
  return rewrite(script, (words) => {
    const replacements = command(words, around);
    if (words[0] === "cd") around = { ...around, cwd: resolve(around.cwd, words[words.length - 1]) };
    else if (words.every((word) => word === "export" || ASSIGNMENT.test(word))) around = words.reduce(after, around);
    return replacements;
  });
}

exports.handedOn = handedOn;
exports.shellCommand = shellCommand;
