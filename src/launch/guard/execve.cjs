// Carries the guard through `process.execve`.
//
// Node closes every descriptor on the way, so the pack crosses as a file, which the new program
// removes before anything else runs. Its ticket holds the file's digest.
"use strict";

const fs = require("node:fs");
const { createHash, randomUUID } = require("node:crypto");
const { tmpdir } = require("node:os");
const { resolve } = require("node:path");
const { environmentFor, prepare } = require("./children.cjs");
const { pack } = require("./pack.cjs");
const { absolute } = require("./programs.cjs");
const { flagFor, holdsFlag, isFlag, ticket } = require("./ticket.cjs");

/** All of the pack. One that is not sealed was read whole, and may have been altered since. */
function packBytes() {
  if (ticket.proof.length === 64) return pack.bytes;
  const bytes = Buffer.alloc(fs.fstatSync(pack.fd).size);
  return bytes.subarray(0, fs.readSync(pack.fd, bytes, 0, bytes.length, 0));
}

function copyPack() {
  const bytes = packBytes();
  let failure;
  for (const folder of ["/dev/shm", tmpdir(), "/tmp"]) {
    const place = resolve(folder, `treeseal-${randomUUID()}`);
    try {
      fs.writeFileSync(place, bytes, { flag: "wx", mode: 0o400 });
      const { dev, ino } = fs.statSync(place, { bigint: true });
      return { place, identity: `${dev}.${ino}`, proof: createHash("sha256").update(bytes).digest("hex"), length: `${bytes.length}` };
    } catch (error) {
      failure = error;
      if (fs.existsSync(place)) fs.unlinkSync(place);
    }
  }
  throw new Error("treeseal needs a temporary folder to carry the load guard through process.execve", { cause: failure });
}

/** @param {(...args: any[]) => unknown} execve @param {any[]} given */
exports.followExecve = (execve, given) => {
  const [file, argv = [], ...rest] = given;
  if (typeof file !== "string" || !Array.isArray(argv)) return execve(...given);
  const [argv0 = file, ...args] = argv;
  // With no PATH to search, a bare name is a file in the working folder.
  const around = { cwd: absolute("."), path: file.includes("/") ? (rest[0] ?? process.env).PATH : "." };
  return prepare({ file, argv0, args }, around, (start) => {
    const whole = rest[0] ?? process.env;
    const env = environmentFor(start.args, whole, around);
    if (env !== whole) rest[0] = env;
    // A shell's text may start Node any number of times, and the pack can cross for only one.
    if (!start.args.some(isFlag) && start.args.some(holdsFlag) && !args.some(holdsFlag)) return execve(...given);
    const copy = start.args.some(isFlag) ? copyPack() : undefined;
    try {
      return execve(start.file, [start.argv0, ...start.args.map((arg) => (isFlag(arg) ? flagFor("successor", copy) : arg))], ...rest);
    } finally {
      if (copy) fs.unlinkSync(copy.place);
    }
  });
};
