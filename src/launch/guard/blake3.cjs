// BLAKE3, which Node lacks. It runs only on a file whose stamp has moved since the verdict.
"use strict";

const IV = Int32Array.of(0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19);
const PERMUTATION = [2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8];
const [CHUNK_START, CHUNK_END, PARENT, ROOT] = [1, 2, 4, 8];
const BLOCK = 64;
const CHUNK = 1024;
/** How much is asked for at once: a whole number of chunks. */
const PIECE = 256 * CHUNK;

/** The order of the message's words in each of the seven rounds. */
const SCHEDULE = Uint8Array.from({ length: 7 * 16 }, (_, at) => at % 16);
for (let at = 16; at < SCHEDULE.length; at++) SCHEDULE[at] = SCHEDULE[at - 16 - (at % 16) + PERMUTATION[at % 16]];
const state = new Int32Array(16);
const message = new Int32Array(16);

/** @param {number} word @param {number} bits */
const rotate = (word, bits) => (word >>> bits) | (word << (32 - bits));

/** The quarter round, on four words of the state. @type {(a: number, b: number, c: number, d: number, step: number) => void} */
const mix = (a, b, c, d, step) => {
  let p = (state[a] + state[b] + message[SCHEDULE[step]]) | 0;
  let s = rotate(state[d] ^ p, 16);
  let r = (state[c] + s) | 0;
  const q = rotate(state[b] ^ r, 12);
  state[a] = p = (p + q + message[SCHEDULE[step + 1]]) | 0;
  state[d] = s = rotate(s ^ p, 8);
  state[c] = r = (r + s) | 0;
  state[b] = rotate(q ^ r, 7);
};

/** Folds `message` into a chaining value. @type {(value: Int32Array, counter: number, length: number, flags: number) => void} */
const compress = (value, counter, length, flags) => {
  for (let at = 0; at < 8; at++) state[at] = value[at];
  for (let at = 0; at < 4; at++) state[8 + at] = IV[at];
  state[12] = counter;
  state[13] = counter / 2 ** 32;
  state[14] = length;
  state[15] = flags;
  for (let step = 0; step < SCHEDULE.length; step += 16) {
    for (let at = 0; at < 4; at++) mix(at, 4 + at, 8 + at, 12 + at, step + 2 * at);
    for (let at = 0; at < 4; at++) mix(at, 4 + ((at + 1) & 3), 8 + ((at + 2) & 3), 12 + ((at + 3) & 3), step + 8 + 2 * at);
  }
  for (let at = 0; at < 8; at++) value[at] = state[at] ^ state[at + 8];
};

/**
 * The digest of `size` bytes.
 * @param {number} size
 * @param {(piece: Buffer, position: number) => void} read Fills a buffer. It is asked in order.
 */
exports.blake3 = (size, read) => {
  const piece = Buffer.alloc(PIECE);
  const words = new DataView(piece.buffer, piece.byteOffset);

  /** @param {number} start @param {number} length @param {number} root */
  function chunk(start, length, root) {
    if (start % PIECE === 0) read(piece.fill(0).subarray(0, Math.min(PIECE, size - start)), start);
    const value = IV.slice();
    for (let at = 0; at === 0 || at < length; at += BLOCK) {
      for (let word = 0; word < 16; word++) message[word] = words.getInt32((start % PIECE) + at + 4 * word, true);
      const flags = (at === 0 ? CHUNK_START : 0) | (at + BLOCK >= length ? CHUNK_END | root : 0);
      compress(value, start / CHUNK, Math.min(BLOCK, length - at), flags);
    }
    return value;
  }

  /** @param {number} start @param {number} length @param {number} root @returns {Int32Array} */
  function tree(start, length, root) {
    if (length <= CHUNK) return chunk(start, length, root);
    let split = CHUNK;
    while (2 * split < length) split *= 2;
    const left = tree(start, split, 0);
    message.set(tree(start + split, length - split, 0), 8);
    message.set(left);
    left.set(IV);
    compress(left, 0, BLOCK, PARENT | root);
    return left;
  }

  const digest = Buffer.alloc(32);
  tree(0, size, ROOT).forEach((word, at) => digest.writeInt32LE(word, 4 * at));
  return digest;
};
