// The part of the guard that travels on Node's command line, as a data: URL.
//
// The URL's fragment is a ticket (see ticket.cjs). This finds the pack that the ticket names, by its
// path or among this process's descriptors, makes sure of it, and runs the guard that is inside.
//
// guard.rs drops comment lines and joins the rest, so each statement ends in a semicolon.

const builtin = process.getBuiltinModule ?? (await import("node:module")).createRequire("/");
const fs = builtin("node:fs");
const { url } = import.meta;
const [identity, proof, length, , place] = url.split("#")[1].split(",");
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
    const found = proof.length < 64 ? stat.ctimeNs : builtin("node:crypto").createHash("sha256").update(bytes).digest("hex");
    if (`${found}` === proof) pack = { fd, bytes, url, ...JSON.parse(bytes.toString("utf8", 0, bytes.indexOf(10))) };
  } catch {
    continue;
  }
}
if (!pack) {
  fs.writeSync(2, "treeseal: the list of verified files is altered or out of reach\n");
  process.exit(126);
}

const link = { pack, exports: undefined };
builtin("node:vm").compileFunction(pack.sources["./link.cjs"], ["require", "module"])(builtin, link);

// Node looks for this export when it loads the guard on its hooks thread.
export const resolve = link.exports;
