// The decision on a module's place, which each of Node's loaders asks for.
"use strict";

const { existsSync } = require("node:fs");
const Module = require("node:module");
const { join, resolve } = require("node:path");
const { checkManifests } = require("./check.cjs");
const { locate } = require("./table.cjs");

const PACKAGE_NAME = /^(@[^/]+\/)?[^./#][^/]*/;

/**
 * Throws Node's own error for a missing module, unless the file is hashed or in an admitted folder.
 * @param {string} path
 * @param {string} message
 * @param {{ code: string } & Record<string, unknown>} fields
 */
exports.admit = (path, message, fields) => {
  const file = locate(resolve(path));
  if (file.kind === "hashed") checkManifests(file);
  else if (file.kind !== "admitted") require("./report.cjs").keepOut(file, message, fields);
  return file;
};

/**
 * An outside package can fail a search in ways that a missing one cannot, through its `exports` or
 * a malformed manifest. This hands such a package to `judge`, and otherwise throws the error on.
 * @param {any} error
 * @param {string} specifier
 * @param {string | undefined} parent The path or URL of the module that asked.
 * @param {(folder: string) => void} judge
 * @returns {never}
 */
exports.failSearch = (error, specifier, parent, judge) => {
  const name = PACKAGE_NAME.exec(specifier)?.[0];
  if (name && parent && /^(file:)?\//.test(parent) && !/MODULE_NOT_FOUND$/.test(error?.code)) {
    const places = Module.createRequire(parent).resolve.paths(name) ?? [];
    const folder = places.map((place) => join(place, name)).find((it) => existsSync(it));
    if (folder && locate(folder).kind === "outside") judge(folder);
  }
  throw error;
};
