// Runs the guard's files out of the pack, each when it is first required.
//
// This is the body of a function. Its `require` knows only Node's own modules, and `module.pack` is
// what find.cjs found.
"use strict";

const { compileFunction } = require("node:vm");

/** @type {import("./pack.cjs").Pack} */
const pack = Reflect.get(module, "pack");
/** @type {Map<string, object>} */
const linked = new Map([["./pack.cjs", { pack }]]);

/** @param {string} name @returns {any} */
function link(name) {
  if (name.startsWith("node:")) return require(name);
  if (!linked.has(name)) {
    const exports = {};
    linked.set(name, exports);
    // Code that looks up the stack for its caller passes over a `node:` name. Node does, to keep some warnings from users.
    compileFunction(pack.sources[name], ["require", "exports"], { filename: `node:treeseal/${name.slice(2)}` })(link, exports);
  }
  return linked.get(name);
}

module.exports = link("./install.cjs").install();
