// Looks a path up in the table of what was hashed. table.rs writes it, and describes the layout.
"use strict";

const { readSync, realpathSync } = require("node:fs");
const { dirname } = require("node:path");
const { pack } = require("./pack.cjs");

/**
 * @typedef {object} Hashed
 * @property {"hashed"} kind
 * @property {string} path Its real path when it was hashed.
 * @property {Buffer} record Its stamp and digest.
 */
/**
 * A path is `added` if it is in a covered folder and was not hashed, and `admitted` if it is in a
 * folder that may supply modules unhashed.
 * @typedef {Hashed | { kind: "added" | "admitted" | "outside", path: string }} Place
 */

/** What a record says of its path, by its first byte. For a folder, that is the kind of what is found in it. */
const KINDS = /** @type {const} */ (["hashed", "added", "admitted"]);
const HEAD_BYTES = 5;
const RECORD_BYTES = 64;
const START = pack.bytes.indexOf(10) + 1;
const realpath = realpathSync.native;
/** @type {Map<string, Place | undefined>} */
const known = new Map();

/** @param {number} offset @param {number} length */
function bytesAt(offset, length) {
  const { buffer, byteOffset } = pack.bytes;
  if (pack.bytes.length > START) return Buffer.from(buffer, byteOffset + START + offset, length);
  const bytes = Buffer.allocUnsafe(length);
  if (readSync(pack.fd, bytes, 0, length, START + offset) !== length) throw new Error("treeseal: the list of verified files was closed");
  return bytes;
}

/** @param {string} path @returns {Place | undefined} */
function search(path) {
  const key = Buffer.from(path);
  let hash = 0x811c9dc5;
  for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key[at], 0x01000193);
  const bounds = bytesAt(((hash >>> 0) % pack.buckets) * 8, 16);
  const from = bounds.readUIntLE(0, 6);
  const bucket = bytesAt(from, bounds.readUIntLE(8, 6) - from);
  for (let at = 0; at < bucket.length; ) {
    const name = at + HEAD_BYTES + RECORD_BYTES;
    const end = name + bucket.readUInt32LE(at + 1);
    if (key.compare(bucket, name, end) === 0) return { kind: KINDS[bucket[at]], path, record: bucket.subarray(at + HEAD_BYTES, name) };
    at = end;
  }
  return undefined;
}

/** @param {string} path */
function lookUp(path) {
  if (known.has(path)) return known.get(path);
  // An agent may read any number of the user's files.
  if (known.size > 20_000) known.clear();
  const place = search(path);
  known.set(path, place);
  return place;
}

/**
 * Where an absolute path lies as it is spelt. The nearest folder with a record decides.
 * @param {string} path
 * @returns {Place}
 */
function spelt(path) {
  const exact = lookUp(path);
  if (exact) return exact;
  for (let folder = path; folder !== dirname(folder); ) {
    folder = dirname(folder);
    const kind = lookUp(folder)?.kind;
    if (kind && kind !== "hashed") return { kind, path };
  }
  return { kind: "outside", path };
}

/**
 * Where an absolute path leads. The path of a hashed file stands for that file wherever it now
 * leads, since the bytes that are found there get checked.
 * @param {string} path
 * @returns {Place}
 */
function locate(path) {
  const exact = lookUp(path);
  if (exact?.kind === "hashed") return exact;
  try {
    return spelt(realpath(path));
  } catch {
    return { kind: "outside", path };
  }
}

exports.lookUp = lookUp;
exports.spelt = spelt;
exports.locate = locate;
