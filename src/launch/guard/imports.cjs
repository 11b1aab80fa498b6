// `import`, `import()` and `import.meta.resolve`.
//
// From Node 22.15 a hook judges each name as it is resolved. Before that a hook needs a thread, which
// doubles the time of a start, so reads.cjs judges each file as it is read, and the thread is started
// only for a program that could tell the difference.
"use strict";

const Module = require("node:module");
const { fileURLToPath } = require("node:url");
const { admit, failSearch } = require("./admit.cjs");
const { reached } = require("./builtins.cjs");
const { checkPath } = require("./check.cjs");
const entry = require("./entry.cjs");
const { spelt } = require("./table.cjs");
const { ticket, urlFor } = require("./ticket.cjs");
const { callers, wrap } = require("./wrap.cjs");

const { register, registerHooks } = Module;
let hooksThreadIsGuarded = ticket.role === "hooks";

/** In a deleted working folder, Node waits for ever for its hooks thread. */
function canStartHooksThread() {
  try {
    return Boolean(process.cwd());
  } catch {
    return false;
  }
}

/** Starts Node's hooks thread if it is not running, and puts the guard there. */
function guardHooksThread() {
  if (hooksThreadIsGuarded) return;
  if (!canStartHooksThread()) throw new Error("treeseal: Node cannot run module hooks in a working folder that was deleted");
  hooksThreadIsGuarded = true;
  register(urlFor("hooks"));
}

/**
 * The resolve hook, for both `module.registerHooks` and `module.register`.
 * @param {string} specifier
 * @param {Module.ResolveHookContext} context
 * @param {(specifier: string, context: Module.ResolveHookContext) => any} next
 * @returns {any} A promise if `next` gave one.
 */
function resolve(specifier, context, next) {
  const { parentURL } = context;
  // commonjs.cjs judges what is required.
  if ([...context.conditions].includes("require")) {
    reached(specifier);
    return next(specifier, context);
  }

  const judge = (/** @type {string} */ file, url = "") => {
    // `import.meta.resolve` answers for a missing path, from the error's `url`, but not for a missing package.
    const byPath = /^(\.{0,2}\/|file:)/.test(specifier);
    const missing = byPath ? `module '${file}'` : `package '${specifier}'`;
    return admit(file, `Cannot find ${missing} imported from ${parentURL}`, { code: "ERR_MODULE_NOT_FOUND", ...(byPath && { url }) });
  };
  const fail = (/** @type {unknown} */ error) => failSearch(error, specifier, parentURL, judge);
  const pass = (/** @type {Module.ResolveFnOutput} */ found) => {
    if (!found.url.startsWith("file:")) {
      reached(found.url);
      return found;
    }
    const path = fileURLToPath(found.url);
    const instead = parentURL ? undefined : entry.resolved(path, found);
    if (instead) return instead;
    const file = judge(path, found.url);
    // The read is what decides. This look remains if some later Node reads by a way that the guard does not know.
    checkPath(file.path);
    reached("fs/promises");
    return found;
  };
  try {
    const found = next(specifier, context);
    return found instanceof Promise ? found.then(pass, fail) : pass(found);
  } catch (error) {
    return fail(error);
  }
}

/** Whether the nearest caller besides the guard is the ES loader. */
const isLinking = () => callers().find((script) => !script.startsWith("node:treeseal/")) === "node:internal/modules/esm/translators";

/**
 * The ES loader reads a CommonJS file out of sight, and an error while that file runs cannot always
 * be caught. This one call comes earlier, while the modules are linked, and names the file's folder.
 */
function guardImportedCommonJs() {
  wrap(Module, "_nodeModulePaths", (list, [folder]) => {
    if (typeof folder === "string" && spelt(folder).kind === "outside" && isLinking()) {
      admit(folder, `Cannot find module '${folder}'`, { code: "ERR_MODULE_NOT_FOUND" });
    }
    return list(folder);
  });
}

exports.guardImports = () => {
  if (ticket.role === "hooks") return;
  if (registerHooks) registerHooks({ resolve });
  else guardImportedCommonJs();
  if (entry.hasFlag(/^--(experimental[-_])?loader\b/) || (!registerHooks && entry.needsHook())) guardHooksThread();
  wrap(Module, "register", (original, args) => {
    guardHooksThread();
    return original(...args);
  });
};

/**
 * Without a hook, `import.meta.resolve` would answer for a package that then cannot be imported.
 * @param {Buffer} source An ES module that is about to run.
 */
exports.prepareFor = (source) => {
  if (Module.registerHooks !== undefined || hooksThreadIsGuarded || !source.includes("import.meta.resolve")) return;
  if (process.permission?.has("worker") !== false && canStartHooksThread()) guardHooksThread();
};

exports.resolve = resolve;
