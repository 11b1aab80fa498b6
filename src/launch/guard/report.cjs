// What the guard does about a file that may not run.
"use strict";

/** @import { Place } from "./table.cjs" */

const { writeSync } = require("node:fs");
const { pack } = require("./pack.cjs");
const { isMainThread } = require("./wrap.cjs");

/** The status of a refusal, as from `treeseal exec`. */
const REFUSED = 126;

/** @param {string} text */
const printable = (text) => require("./text.cjs").printable(text);

/** @param {string} event */
function say(event) {
  try {
    writeSync(2, `treeseal: ${printable(event)}\n`);
  } catch {
    // A closed or full standard error must not change what happens.
  }
}

/** @param {string} event */
function trace(event) {
  if (pack.trace) say(event);
}

/** Says that a file of a covered package is not what was hashed, and returns that as an error. @param {Place} file */
function changed({ kind, path }) {
  const message = `${path} ${kind === "hashed" ? "changed" : "was added"} after the command was verified, so it does not run`;
  say(`${message}. Start the command again.`);
  return Object.assign(new Error(printable(message)), { code: "ERR_TREESEAL_CHANGED" });
}

/** Ends the command. A worker can end only itself, so it leaves word for the thread that started it. */
function exit() {
  if (!isMainThread) require("./workers.cjs").leaveWord();
  process.exit(REFUSED);
}

/**
 * Ends the command over a file that was about to run. An error would let it carry on with half of one release.
 * @param {Place} file
 * @returns {never}
 */
exports.stop = (file) => {
  const error = changed(file);
  exit();
  throw error;
};

/**
 * Throws Node's own error for something missing. The advice goes in the stack alone: a person sees
 * it when nothing catches the error, and code that matches the message still matches.
 * @param {Place} file
 * @param {string} message
 * @param {{ code: string } & Record<string, unknown>} fields
 * @returns {never}
 */
exports.keepOut = ({ kind, path }, message, fields) => {
  trace(`kept out ${path}`);
  const error = Object.assign(new Error(message), fields);
  const why =
    kind === "added"
      ? "was added after the command was verified."
      : "is not verified. To hash its folder, pass --cover DIR; to admit it unhashed, --allow-load DIR.";
  const advice = printable(`treeseal kept out ${path}, which ${why}`);
  error.stack = String(error.stack).replace(/\n {4}at |$/, (frames) => `\n${advice}${frames}`);
  throw error;
};

exports.trace = trace;
exports.changed = changed;
exports.exit = exit;
