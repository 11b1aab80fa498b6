// The check at load: are these the bytes that were hashed?
//
// The answer is always about an open descriptor, never a path. A stamp that still agrees after the
// read spares a second hash. Otherwise the digest decides, so new times or links change nothing.
"use strict";

/** @import { Hashed } from "./table.cjs" */

const { closeSync, constants, existsSync, fstatSync, openSync, readSync } = require("node:fs");
const { dirname } = require("node:path");
const { lookUp } = require("./table.cjs");

/** Longer than any file system's clock takes to tick. */
const SETTLED_MS = 2500;
/** The later stamps under which a file was hashed again, and found the same. @type {Map<string, string>} */
const restamped = new Map();
/** @type {Set<string>} */
const checkedFolders = new Set();

/** A FIFO in the file's place must not block. @param {Hashed} file */
const openFile = (file) => openSync(file.path, constants.O_RDONLY | constants.O_NONBLOCK);
/** @param {Hashed} file */
const sizeOf = (file) => Number(file.record.readBigUInt64LE(16));

/** @param {number} fd @param {Buffer} bytes @param {number} position */
function fill(fd, bytes, position) {
  for (let at = 0; at < bytes.length; ) {
    const count = readSync(fd, bytes, at, bytes.length - at, position + at);
    if (count === 0) return false;
    at += count;
  }
  return true;
}

/**
 * @param {Hashed} file
 * @param {number} fd
 * @param {Buffer} [bytes] What was read from `fd` and is about to run. Without it, the file itself is.
 */
function agrees(file, fd, bytes) {
  const { record } = file;
  const stat = fstatSync(fd, { bigint: true });
  if (!stat.isFile() || stat.size !== record.readBigUInt64LE(16)) return false;
  const isSameFile = stat.dev === record.readBigUInt64LE(0) && stat.ino === record.readBigUInt64LE(8);
  if (isSameFile && stat.ctimeNs === record.readBigInt64LE(24)) return true;
  const stamp = `${stat.dev} ${stat.ino} ${stat.ctimeNs}`;
  if (restamped.get(file.path) === stamp) return true;

  const isSettled = Date.now() - Number(stat.ctimeMs) > SETTLED_MS;
  const digest = require("./blake3.cjs").blake3(sizeOf(file), (piece, position) => {
    if (bytes) bytes.copy(piece, 0, position);
    else if (!fill(fd, piece, position)) piece.fill(0);
  });
  if (!digest.equals(record.subarray(32))) return false;
  if (bytes) return true;
  if (isSettled) restamped.set(file.path, stamp);
  return fstatSync(fd, { bigint: true }).ctimeNs === stat.ctimeNs;
}

/**
 * The bytes of a hashed file, or nothing if they are others now.
 * @param {Hashed} file
 */
exports.readIfSame = (file) => {
  const fd = openFile(file);
  try {
    const bytes = Buffer.allocUnsafeSlow(sizeOf(file));
    return fill(fd, bytes, 0) && agrees(file, fd, bytes) ? bytes : undefined;
  } catch {
    return undefined;
  } finally {
    closeSync(fd);
  }
};

/**
 * Opens a hashed file for the system to start or load, and ends the command if it changed.
 * @template T
 * @param {Hashed} file
 * @param {(fd: number) => T} use
 */
function withFile(file, use) {
  const fd = openFile(file);
  try {
    return agrees(file, fd) ? use(fd) : require("./report.cjs").stop(file);
  } finally {
    closeSync(fd);
  }
}

/**
 * Checks a file that something else will open by its path. One that is gone cannot run.
 * @param {string} path
 */
function checkPath(path) {
  const file = lookUp(path);
  if (file?.kind === "hashed" && existsSync(path)) withFile(file, () => {});
}

/**
 * Checks the manifests that led Node to a module, which Node reads where no guard can see.
 * @param {Hashed} file
 */
exports.checkManifests = (file) => {
  for (let folder = dirname(file.path); !checkedFolders.has(folder); folder = dirname(folder)) {
    const manifest = `${folder}/package.json`;
    if (process.permission?.has("fs.read", manifest) !== false) checkPath(manifest);
    checkedFolders.add(folder);
    if (lookUp(folder)?.kind === "added") break;
  }
};

exports.withFile = withFile;
exports.checkPath = checkPath;
