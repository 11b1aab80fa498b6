// Finds the pack that the ticket names, makes sure of it, and runs the guard that is inside.
//
// It tries the ticket's path, and then each of this process's descriptors. Like preload.mjs, this
// travels on the command line, and each statement ends in a semicolon.
"use strict";

const fs = require("node:fs");
const url = Reflect.get(module, "url");
const [identity, proof, length, , place] = url.split("#")[2].split(",");
/** @param {import("node:fs").BigIntStats} stat */
const isPack = (stat) => `${stat.dev}.${stat.ino}` === identity;
let pack;

for (let n = 2; !pack && n < 1024; n++) {
  try {
    const path = decodeURIComponent(place);
    const fd = n < 3 && isPack(fs.statSync(path, { bigint: true })) ? fs.openSync(path, "r") : n;
    const stat = fs.fstatSync(fd, { bigint: true });
    if (!isPack(stat)) continue;
    const bytes = Buffer.alloc(+length);
    fs.readSync(fd, bytes, 0, +length, 0);
    const found = proof.length < 64 ? stat.ctimeNs : require("node:crypto").createHash("sha256").update(bytes).digest("hex");
    if (`${found}` === proof) pack = { fd, bytes, url, ...JSON.parse(bytes.toString("utf8", 0, bytes.indexOf(10))) };
  } catch {
    continue;
  }
}
if (!pack) {
  fs.writeSync(2, "treeseal: the list of verified files is altered or out of reach\n");
  process.exit(126);
}
require("node:vm").compileFunction(pack.sources["./link.cjs"], ["require", "module"])(require, Object.assign(module, { pack }));
