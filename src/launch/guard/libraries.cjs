// Native code that is loaded into the process: addons, SQLite extensions and node:ffi.
"use strict";

/** @import { Place } from "./table.cjs" */

const { existsSync, fstatSync, readFileSync } = require("node:fs");
const { resolve } = require("node:path");
const { admit } = require("./admit.cjs");
const { checkPath, withFile } = require("./check.cjs");
const { pack } = require("./pack.cjs");
const { locate } = require("./table.cjs");
const { wrap, wrapClass } = require("./wrap.cjs");

/** The marks of a library that asks where it lies, and so has to be opened by its path. */
const KNOWS_ITS_PLACE = ["$ORIGIN", "${ORIGIN}", "dladdr", "node_api_get_module_file_name"];
const SYSTEM_FOLDER = /^(\/usr)?\/lib(64)?\/(?!(.*\/)?node_modules\/)|^\/System\/Library\//;

/** @param {string} path */
const judge = (path) => admit(path, `${path}: cannot open shared object file: No such file or directory`, { code: "ERR_DLOPEN_FAILED" });

/** The system's loader finds what native code depends on by itself, so all that it could find is checked. */
function checkLibraries() {
  pack.libraries.forEach(checkPath);
}

/**
 * A path to an open file. The loader takes a name that it has seen for the library that it has, and
 * numbers of descriptors come round again, so the file's inode is spelt out in `/` and `/.`.
 * @param {number} fd
 */
function nameOf(fd) {
  const inode = fstatSync(fd, { bigint: true }).ino.toString(2);
  return `/proc/self/fd${inode.replaceAll("0", "/").replaceAll("1", "/.")}/${fd}`;
}

/**
 * Loads a library from the descriptor that was checked, where the system and the library allow it.
 * @param {Place} file
 * @param {string} path
 * @param {(path: string) => unknown} load
 */
function open(file, path, load) {
  if (file.kind !== "hashed") return load(path);
  checkLibraries();
  return withFile(file, (fd) => {
    const name = nameOf(fd);
    const bytes = !("permission" in process) && existsSync(name) ? readFileSync(fd) : undefined;
    if (!bytes || KNOWS_ITS_PLACE.some((mark) => bytes.includes(mark))) return load(path);
    try {
      return load(name);
    } catch (error) {
      if (error instanceof Error) Object.assign(error, { message: error.message.replace(name, () => path), stack: error.stack?.replace(name, () => path) });
      throw error;
    }
  });
}

/** A library that the loader finds by its name, or that lies with the system's, is left to the system. @param {unknown} path */
function isSystems(path) {
  if (typeof path !== "string" || !path.includes("/")) return true;
  const file = locate(resolve(path));
  return file.kind === "outside" && SYSTEM_FOLDER.test(file.path);
}

/** @param {(...args: any[]) => unknown} dlopen @param {any[]} args */
exports.openAddon = (dlopen, [module, path, ...rest]) => open(judge(String(path)), path, (name) => dlopen(module, name, ...rest));

/** @param {any} ffi */
exports.guardFfi = (ffi) => {
  /** @type {Parameters<typeof wrapClass>[2]} */
  const guarded = (load, [path, ...rest]) => {
    if (isSystems(path)) return load(path, ...rest);
    return open(judge(path), path, (name) => load(name, ...rest));
  };
  wrap(ffi, "dlopen", guarded);
  wrapClass(ffi, "DynamicLibrary", guarded);
};

/** SQLite tries the name with the system's suffix too, and takes the entry point from the name. @param {any} sqlite */
exports.guardSqlite = (sqlite) => {
  wrap(sqlite.DatabaseSync.prototype, "loadExtension", (load, args) => {
    const names = ["", ".so", ".dylib"].map((suffix) => args[0] + suffix);
    const found = names.filter((name) => existsSync(name));
    for (const name of found.filter((it) => !isSystems(it))) {
      checkPath(judge(name).path);
      checkLibraries();
    }
    return load(...args);
  });
};

exports.checkLibraries = checkLibraries;
