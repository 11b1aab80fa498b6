// Answers each read of covered code with bytes that were checked.
//
// Node's loaders read through node:fs, and so does a program that loads WebAssembly or has a module
// loader of its own. The bytes that were checked are the ones that they get: there is no second read.
"use strict";

/** @import { Hashed } from "./table.cjs" */

const fs = require("node:fs");
const { resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const { admit } = require("./admit.cjs");
const { readIfSame } = require("./check.cjs");
const { locate, spelt } = require("./table.cjs");
const { callers, wrap } = require("./wrap.cjs");

const CODE = /\.([cm]?[jt]s|[jt]sx|node|wasm)$/;
/** The files that the CommonJS loader is about to read. @type {Map<string, Hashed>} */
const awaited = new Map();
/** Set while a read that was judged already is passed on to Node. */
let isJudged = false;

/** The bytes of a module. If they changed, the command ends. @param {string} path @param {Hashed} file */
function sourceOf(path, file) {
  awaited.delete(path);
  return readIfSame(file) ?? require("./report.cjs").stop(file);
}

/** Whether the ES loader is what reads. If the stack cannot be seen, it may be. */
function isEsLoader() {
  const scripts = callers();
  return scripts.includes("node:internal/modules/esm/load") || scripts.every((script) => script.startsWith("node:treeseal/"));
}

/** What the ES loader gets for a URL, or nothing for a file in an admitted folder. @param {URL} url */
function imported(url) {
  const path = fileURLToPath(url);
  const file = admit(path, `Cannot find module '${path}'`, { code: "ERR_MODULE_NOT_FOUND" });
  const source = file.kind === "hashed" ? sourceOf(path, file) : undefined;
  if (source) require("./imports.cjs").prepareFor(source);
  return source;
}

/** @param {unknown} target @returns {target is URL} */
const isFileURL = (target) => target instanceof URL && target.protocol === "file:";

/**
 * What a read of a whole file gets, or nothing if the file is not the guard's business.
 * @param {unknown} target
 * @param {any} options
 */
function answer(target, options) {
  const bytes = isFileURL(target) && isEsLoader() ? imported(target) : checked(target);
  const encoding = typeof options === "string" ? options : options?.encoding;
  return bytes && encoding && encoding !== "buffer" ? bytes.toString(encoding) : bytes;
}

/** @param {unknown} target */
function checked(target) {
  const path = isFileURL(target) ? fileURLToPath(target) : Buffer.isBuffer(target) ? target.toString() : target;
  if (typeof path !== "string") return undefined;
  const module = awaited.get(path);
  if (module) return sourceOf(path, module);
  if (!CODE.test(path)) return undefined;

  // The program may only want to look at the file, so this is an error that it can catch.
  const named = spelt(resolve(path));
  // A link may lead into a package, as pnpm's do, or have been added to one.
  const file = named.kind === "hashed" ? named : locate(named.path);
  const added = [file, named].find((it) => it.kind === "added");
  if (added && file.kind !== "hashed" && fs.existsSync(path)) throw require("./report.cjs").changed(added);
  if (file.kind !== "hashed") return undefined;
  const bytes = readIfSame(file);
  if (!bytes) throw require("./report.cjs").changed(file);
  return bytes;
}

/**
 * Before Node 24, the ES loader keeps a `readFileSync` of its own, which opens, reads and closes
 * through node:fs. Until it closes, its reads are answered from `source`.
 * @param {Buffer} source
 * @param {string} path
 */
function answerReads(source, path) {
  const { readSync, closeSync } = fs;
  let position = 0;
  Object.assign(fs, {
    /** @type {(fd: number, into: Buffer, offset: number, length: number) => number} */
    readSync(_, into, offset, length) {
      const count = source.copy(into, offset, position, position + length);
      position += count;
      return count;
    },
    /** @param {number} fd */
    closeSync(fd) {
      Object.assign(fs, { readSync, closeSync }).closeSync(fd);
      if (position < source.length) require("./report.cjs").stop(spelt(path));
    },
  });
}

exports.guardReads = () => {
  wrap(fs, "readFileSync", (read, args) => {
    const answered = answer(args[0], args[1]);
    if (answered !== undefined) return answered;
    try {
      isJudged = true;
      return read(...args);
    } finally {
      isJudged = false;
    }
  });
  wrap(fs, "readFile", (read, args) => {
    const done = args.at(-1);
    if (typeof done !== "function") return read(...args);
    try {
      const answered = answer(args[0], args[1]);
      if (answered !== undefined) return void setImmediate(done, null, answered);
    } catch (error) {
      return void setImmediate(done, error);
    }
    return read(...args);
  });
  wrap(fs, "openSync", (open, args) => {
    const [target] = args;
    const source = !isJudged && isFileURL(target) && isEsLoader() ? imported(target) : undefined;
    const fd = open(...args);
    if (source) answerReads(source, fileURLToPath(target));
    return fd;
  });
};

/** @param {typeof import("node:fs/promises")} promises */
exports.guardPromisedReads = (promises) => {
  wrap(promises, "readFile", async (read, args) => answer(args[0], args[1]) ?? read(...args));
};

/** Says that the next read of a path is the CommonJS loader's. @param {string} path @param {Hashed} file */
exports.expect = (path, file) => void awaited.set(path, file);
/** @param {string} path */
exports.isAwaited = (path) => awaited.has(path);
exports.sourceOf = sourceOf;
