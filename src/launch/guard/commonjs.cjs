// `require`, `require.resolve`, and the calls beneath them that take a file without resolving it.
"use strict";

const Module = require("node:module");
const { admit, failSearch } = require("./admit.cjs");
const { startsLater } = require("./entry.cjs");
const { expect, isAwaited, sourceOf } = require("./reads.cjs");
const { locate } = require("./table.cjs");
const { wrap } = require("./wrap.cjs");

/** Node's untyped CommonJS loader, which tools have wrapped for so long that it stays put. */
const loader = /** @type {any} */ (Module);
/** Whether the program has hooks that may rewrite a source before the loader keeps it. */
let hasLoadHooks = false;

/**
 * The ES loader hands a CommonJS file to this one with the module made ready, and with no parent.
 * @param {string} file
 * @param {string} request
 * @param {NodeJS.Module | null} [parent]
 */
function judge(file, request, parent) {
  const code = !parent && loader._cache[file]?.filename ? "ERR_MODULE_NOT_FOUND" : "MODULE_NOT_FOUND";
  return admit(file, `Cannot find module '${request}'`, { code, requireStack: parent?.filename ? [parent.filename] : [] });
}

exports.guardRequire = () => {
  wrap(loader, "_resolveFilename", (resolveFilename, args) => {
    const [request, parent] = args;
    try {
      const file = resolveFilename(...args);
      if (!Module.isBuiltin(file)) judge(file, request, parent);
      return file;
    } catch (error) {
      return failSearch(error, request, parent?.filename, (folder) => judge(folder, request, parent));
    }
  });
  wrap(loader.prototype, "load", (load, [path], module) => {
    if (Module.isBuiltin(path)) return load(path);
    const file = judge(path, path);
    if (startsLater(module, path)) return undefined;
    if (file.kind === "hashed") expect(path, file);
    return load(path);
  });
  wrap(loader._extensions, ".js", (run, [module, path]) => {
    replaceUncheckedSource(module, path);
    return run(module, path);
  });
  wrap(Module, "registerHooks", (register, [hooks]) => {
    hasLoadHooks ||= Boolean(hooks?.load);
    return register(hooks);
  });
  wrap(process, "dlopen", (dlopen, args) => require("./libraries.cjs").openAddon(dlopen, args));
  // Cached bytecode runs in place of a verified source, and by default it is kept in the shared temporary folder.
  wrap(Module, "enableCompileCache", () => {
    require("./report.cjs").trace("kept out the compile cache");
    return { status: Module.constants.compileCacheStatus.DISABLED };
  });
};

/**
 * To find the names that a CommonJS file exports, the ES loader reads it where no guard can see, and
 * keeps that text to run later. So a file that was not read on the way to its compiling is read then.
 * @param {any} module
 * @param {string} path
 */
function replaceUncheckedSource(module, path) {
  if (!isAwaited(path)) return;
  const own = Object.getOwnPropertyDescriptor(module, "_compile");
  module._compile = (/** @type {string} */ source, /** @type {unknown[]} */ ...rest) => {
    if (own) Object.defineProperty(module, "_compile", own);
    else delete module._compile;
    const file = locate(path);
    const checked = file.kind === "hashed" && isAwaited(path) ? sourceOf(path, file) : undefined;
    return module._compile(checked && !hasLoadHooks ? checked.toString() : source, ...rest);
  };
}
