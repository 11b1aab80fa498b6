// Keeps outside code from reaching a guarded child through its environment.
//
// environment.rs does that for the command. But a command may read a project's `.env` into its
// variables and then relaunch itself, and what they name would run before the guard.
"use strict";

const { createRequire } = require("node:module");
const { resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const { checkPath } = require("./check.cjs");
const { pack } = require("./pack.cjs");
const { trace } = require("./report.cjs");
const { locate, spelt } = require("./table.cjs");
const { isFlag } = require("./ticket.cjs");
const { givenLibraryPath } = require("./wrap.cjs");

const OPTION = /(?:[^ "]|"(?:[^"\\]|\\[^])*")+/g;
const NAMES_CODE = /^(-r|--(require|import|(experimental[-_])?loader|openssl[-_]config|snapshot[-_]blob))(=|$)/;
/** The guard judges whatever these lead to. */
const ONLY_STEERS = /^NODE_(PATH|PRESERVE_SYMLINKS)/;

/** Whether a module may load, and is unchanged. @param {string} name @param {string} cwd */
function mayPreload(name, cwd) {
  try {
    checkPath(createRequire(resolve(cwd, "[preload]")).resolve(name.startsWith("file:") ? fileURLToPath(name) : name));
    return true;
  } catch (error) {
    // A package that is only for `import` says this, unless it is outside.
    return Object(error).code === "ERR_PACKAGE_PATH_NOT_EXPORTED";
  }
}

/** @param {string} text @param {string} cwd */
function nodeOptions(text, cwd) {
  const words = text.match(OPTION) ?? [];
  const read = (/** @type {string} */ word) => word.replace(/"((?:[^"\\]|\\[^])*)"/g, (_, inner) => inner.replace(/\\([^])/g, "$1"));
  const kept = [];
  for (let at = 0; at < words.length; at++) {
    const flag = read(words[at]);
    const match = isFlag(flag) ? null : NAMES_CODE.exec(flag);
    const whole = match && !match[0].endsWith("=") ? [words[at], words[++at] ?? ""] : [words[at]];
    if (!match || mayPreload(whole.length > 1 ? read(whole[1]) : flag.slice(match[0].length), cwd)) kept.push(...whole);
  }
  return kept.length < words.length ? kept.join(" ") : text;
}

/** What is left of a variable. @param {string} name @param {string} value @param {string} cwd */
function narrow(name, value, cwd) {
  if (pack.keepEnv.includes(name) || ONLY_STEERS.test(name)) return value;
  if (name === "NODE_OPTIONS") return nodeOptions(value, cwd);
  if (name === "LD_LIBRARY_PATH") {
    const stays = (/** @type {string} */ folder) => givenLibraryPath.includes(folder) || spelt(resolve(cwd, folder)).kind !== "outside";
    return value.split(/[:;]/).filter(stays).join(":");
  }
  if (!pack.loadsCode.some((it) => (it.endsWith("*") ? name.startsWith(it.slice(0, -1)) : name === it))) return value;
  const file = locate(resolve(cwd, value));
  checkPath(file.path);
  return file.kind === "hashed" || file.kind === "admitted" ? value : "";
}

/**
 * @param {Record<string, unknown>} env
 * @param {string} cwd
 * @returns {Record<string, unknown>} `env` itself, if it loses nothing.
 */
exports.narrowed = (env, cwd) => {
  /** @type {Record<string, unknown>} */
  const left = {};
  let isWhole = true;
  // Node passes on inherited properties too.
  for (const name in env) {
    const value = env[name] ? narrow(name, String(env[name]), cwd) : "";
    if (!env[name] || value === String(env[name])) {
      left[name] = env[name];
      continue;
    }
    trace(`kept out what ${name} would load into a child`);
    isWhole = false;
    if (value) left[name] = value;
  }
  return isWhole ? env : left;
};
