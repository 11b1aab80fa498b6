// The load guard: a module outside the covered folders looks as if it were not installed.
//
// `isCovered` is the decision. The `guard*` functions put it in front of each way that Node loads
// a file, and the `follow*` functions carry it into new threads and processes.
//
// guard.rs drops indentation and whole-line comments, so no string may span lines.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

/** @typedef {true | { [slashAndName: string]: Trie | undefined }} Trie */

/**
 * @typedef {object} Settings
 * @property {Trie} covered The real paths of the covered folders. `true` covers all that is below.
 * @property {boolean} trace Whether to say what was kept out.
 * @property {string} source The text of this file.
 * @property {string} url The URL of preload.mjs.
 */

/** Node's untyped CommonJS loader, which tools have wrapped for so long that it stays put. */
const loader = /** @type {any} */ (Module);
const HOOKS_THREAD = "#hooks";
const FLAG_PREFIX = "--import=data:text/javascript,/*treeseal";
/** Node flags after which the code comes from the command line or standard input. */
const RUNS_NO_FILE = /^(-|-e|-p|-pe|--eval|--print)(=|$)/;
/** Node flags whose value may name a file, which is then not the script. */
const TAKES_A_VALUE = /^(-r|-C|--require|--import|--conditions|--redirect-warnings|--[\w-]*(config|dir|directory|exists|file|keylog|loader|name|path|title))$/;
/** Any other flag that could take the next word for its value. */
const MAY_TAKE_A_VALUE = /^--(?!no-)[\w-]+$/;
const SCRIPT_NAME = /\.[cm]?[jt]s$/;
const PACKAGE_NAME = /^(@[^/]+\/)?[^./#][^/]*/;
const flags = process.execArgv.filter((flag) => flag.startsWith(FLAG_PREFIX));
const realpath = fs.realpathSync.native;
/** @type {Settings} */
let settings;

/** @param {Settings} given */
exports.install = (given) => {
  settings = given;
  const onHooksThread = settings.url.endsWith(HOOKS_THREAD);
  guardRequire();
  guardCompileCache();
  if (onHooksThread || !Module.registerHooks) guardRequiredImports();
  if (!onHooksThread) {
    guardImport(settings.url + HOOKS_THREAD);
    followWorkers();
    followProcesses();
  }
  Module.syncBuiltinESMExports();
  return resolve;
};

/** @param {string} file */
function isCovered(file) {
  try {
    /** @type {Trie | undefined} */
    let node = settings.covered;
    for (const component of realpath(file).split(/(?=\/)/)) {
      if (typeof node === "object") node = node[component];
    }
    return node === true;
  } catch {
    return false;
  }
}

/**
 * Throws Node's own error for a missing module, unless the file is covered. The advice goes in the
 * stack alone: a person sees it when nothing catches the error, and code that matches the message
 * still matches.
 * @param {string} file
 * @param {string} message
 * @param {{ code: string } & Record<string, unknown>} fields
 */
function admit(file, message, fields) {
  if (isCovered(file)) return;
  trace(`kept out ${file}`);
  const error = Object.assign(new Error(message), fields);
  const advice = printable(`treeseal kept out ${file}, which is not verified. To admit its folder, pass --allow-load DIR.`);
  error.stack = String(error.stack).replace(/\n {4}at |$/, (frames) => `\n${advice}${frames}`);
  throw error;
}

/**
 * An outside package can fail a search in ways that a missing one cannot, through its `exports` or
 * a malformed manifest. This hands such a package to `judge`, and otherwise throws the error on.
 * @param {any} error
 * @param {string} specifier
 * @param {string | undefined} parent The path or URL of the module that asked.
 * @param {(folder: string) => void} judge
 * @returns {never}
 */
function failSearch(error, specifier, parent, judge) {
  const name = PACKAGE_NAME.exec(specifier)?.[0];
  if (name && parent && /^(file:)?\//.test(parent) && !/MODULE_NOT_FOUND$/.test(error?.code)) {
    const places = Module.createRequire(parent).resolve.paths(name) ?? [];
    const folder = places.map((place) => path.join(place, name)).find(fs.existsSync);
    if (folder) judge(folder);
  }
  throw error;
}

/** @param {string} text */
function printable(text) {
  const unseen = /[\p{C}\p{Default_Ignorable_Code_Point}\u2800]|[^\S ]|(?<= ) /gu;
  return text.replace(unseen, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** @param {string} event */
function trace(event) {
  try {
    if (settings.trace) fs.writeSync(2, `treeseal: ${printable(event)}\n`);
  } catch {
    // A closed or full standard error must not change what the program sees.
  }
}

/**
 * Replaces a method with one that is handed a call to the original, and then the arguments.
 * @param {any} owner
 * @param {string} name
 * @param {(original: (...args: any[]) => any, ...args: any[]) => any} replacement
 */
function wrap(owner, name, replacement) {
  const original = owner[name];
  owner[name] = function (/** @type {any[]} */ ...args) {
    return replacement(original.bind(this), ...args);
  };
}

/** `require` and `require.resolve`, and the calls beneath them that take a file without resolving it. */
function guardRequire() {
  wrap(loader, "_resolveFilename", (resolveFilename, request, parent, ...rest) => {
    const requireStack = parent?.filename ? [parent.filename] : [];
    const judge = (/** @type {string} */ file) => admit(file, `Cannot find module '${request}'`, { code: "MODULE_NOT_FOUND", requireStack });
    try {
      const file = resolveFilename(request, parent, ...rest);
      if (!Module.isBuiltin(file)) judge(file);
      return file;
    } catch (error) {
      return failSearch(error, request, parent?.filename, judge);
    }
  });
  wrap(loader.prototype, "load", (load, file) => {
    if (!Module.isBuiltin(file)) admit(file, `Cannot find module '${file}'`, { code: "MODULE_NOT_FOUND", requireStack: [] });
    // `--import` leaves off two marks by which a script may tell that it is the entrypoint.
    const main = process.mainModule;
    if (main?.id === file) Object.defineProperties(main, { id: { value: "." }, parent: { value: null, writable: true } });
    return load(file);
  });
  wrap(process, "dlopen", (dlopen, module, file, ...rest) => {
    admit(file, `${file}: cannot open shared object file: No such file or directory`, { code: "ERR_DLOPEN_FAILED" });
    return dlopen(module, file, ...rest);
  });
}

/** Cached bytecode runs in place of a verified source, and by default it is kept in the shared temporary folder. */
function guardCompileCache() {
  if (!loader.enableCompileCache) return;
  wrap(Module, "enableCompileCache", () => {
    trace("kept out the compile cache");
    return { status: Module.constants.compileCacheStatus.DISABLED };
  });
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
  const judge = (/** @type {string} */ file, url = "") => {
    // `import.meta.resolve` answers for a missing path, from the error's `url`, but not for a missing package.
    const byPath = /^(\.{0,2}\/|file:)/.test(specifier);
    const missing = byPath ? `module '${file}'` : `package '${specifier}'`;
    admit(file, `Cannot find ${missing} imported from ${parentURL}`, { code: "ERR_MODULE_NOT_FOUND", ...(byPath && { url }) });
  };
  const fail = (/** @type {unknown} */ error) => failSearch(error, specifier, parentURL, judge);
  const pass = (/** @type {Module.ResolveFnOutput} */ found) => {
    if (!found.url.startsWith("file:")) return found;
    judge(fileURLToPath(found.url), found.url);
    // `--import` sends the entrypoint to the ES loader, which rejects file names that plain Node runs as CommonJS.
    const isEntrypoint = !parentURL && ![...context.conditions].includes("require");
    return isEntrypoint && found.format === undefined ? { ...found, format: "commonjs" } : found;
  };
  try {
    const found = next(specifier, context);
    return found instanceof Promise ? found.then(pass, fail) : pass(found);
  } catch (error) {
    return fail(error);
  }
}

/**
 * Before Node 22.15 the hook must run on Node's hooks thread, which is slow to start. Later, that
 * thread needs the guard only if the program starts it, to run a loader of its own.
 * @param {string} url
 */
function guardImport(url) {
  if (!Module.registerHooks) return Module.register(url);
  Module.registerHooks({ resolve });
  let registered = false;
  wrap(Module, "register", (register, ...args) => {
    if (!registered) register(url);
    registered = true;
    return register(...args);
  });
}

/**
 * Node 20.19 to 22.14 can `require` an ES module, and then calls no hook for its static imports.
 * The one step that can be reached is the opening of each file, by URL, from the ES loader.
 */
function guardRequiredImports() {
  wrap(fs, "openSync", (open, target, ...rest) => {
    if (target instanceof URL && calledFrom("node:internal/modules/esm/load")) {
      const file = fileURLToPath(target);
      admit(file, `Cannot find module '${file}'`, { code: "ERR_MODULE_NOT_FOUND" });
    }
    return open(target, ...rest);
  });
}

/** @param {string} script */
function calledFrom(script) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (/** @type {Error} */ _, /** @type {unknown} */ sites) => sites, stackTraceLimit: 20 });
  const sites = /** @type {NodeJS.CallSite[]} */ (/** @type {unknown} */ (new Error().stack));
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return sites.some((site) => site.getFileName() === script);
}

/** @param {string[]} args */
function withoutFlags(args) {
  return args.filter((arg) => !flags.includes(arg));
}

/**
 * The guard goes first, since Node runs each `--import` in turn.
 * @param {string[]} args
 */
function withFlags(args) {
  return [...flags, ...withoutFlags(args)];
}

/**
 * A worker inherits `--import`, except when it has its own `execArgv` or runs a string of
 * CommonJS. Such a string gets a first statement that installs the guard.
 */
function followWorkers() {
  const threads = require("node:worker_threads");
  const run = `((r,s=r("node:worker_threads").getEnvironmentData("treeseal"),e={})=>(r("node:vm").compileFunction(s.source,["require","exports"],{filename:"treeseal-guard"})(r,e),e.install(s)))`;
  const prologue = /^(?:\s|#!.*|\/\/.*|\/\*[^]*?\*\/)*(?:"use strict"|'use strict')?/;
  // Early Node 20 and 22 also drop the flags of a worker with its own `env`. This feature came after the fix.
  const envDropsFlags = !("require_module" in process.features);
  threads.setEnvironmentData("treeseal", settings);
  threads.Worker = class Worker extends threads.Worker {
    /** @param {string | URL} script @param {import("node:worker_threads").WorkerOptions} [given] */
    constructor(script, given) {
      const options = { ...given };
      if (envDropsFlags && typeof options.env === "object") options.execArgv ??= [];
      if (Array.isArray(options.execArgv)) options.execArgv = withFlags(options.execArgv);
      if (options.eval && typeof script === "string") script = script.replace(prologue, `$&;globalThis.require&&${run}(globalThis.require);`);
      super(script, options);
    }
  };
}

/** Every asynchronous spawn ends in `ChildProcess.prototype.spawn`; the synchronous ones share no such door. */
function followProcesses() {
  const processes = require("node:child_process");
  wrap(processes.ChildProcess.prototype, "spawn", (spawn, options) => {
    if (!isNode(options?.file) || !Array.isArray(options.args)) return spawn(options);
    const [argv0, ...args] = options.args;
    return spawn({ ...options, args: [argv0, ...childArguments(args, options.cwd)] });
  });
  for (const name of ["spawnSync", "execFileSync"]) {
    wrap(processes, name, (spawn, program, args, options) => {
      const follow = isNode(program) && Array.isArray(args) && !options?.shell;
      return spawn(program, follow ? childArguments(args.map(String), options?.cwd) : args, options);
    });
  }
  if (!process.execve) return;
  wrap(process, "execve", (execve, program, args, ...rest) => {
    const follow = isNode(program) && args?.length > 1;
    return execve(program, follow ? [args[0], ...childArguments(args.slice(1))] : args, ...rest);
  });
}

/** @param {unknown} program */
function isNode(program) {
  return program === process.execPath || (typeof program === "string" && /^node(js)?$/.test(path.basename(program)));
}

/**
 * A child Node gets the guard if its script is covered, and loses it if the script is someone
 * else's. The parent decides this, so the guard itself has no way to stand down.
 *
 * A word that may be a flag's value does not end the search, or a file of that name in the working
 * folder would take the guard off a relaunch.
 * @param {string[]} args
 * @param {string | URL} [cwd]
 */
function childArguments(args, cwd) {
  const from = cwd instanceof URL ? fileURLToPath(cwd) : cwd || ".";
  let outside;
  for (const [index, arg] of args.entries()) {
    if (RUNS_NO_FILE.test(arg)) return args;
    if (arg.startsWith("-") || TAKES_A_VALUE.test(args[index - 1])) continue;
    const script = [arg, `${arg}.js`].map((name) => path.resolve(from, name)).find((file) => fs.existsSync(file));
    if (!script) continue;
    if (isCovered(script)) return withFlags(args);
    outside = script;
    if (SCRIPT_NAME.test(arg) || !MAY_TAKE_A_VALUE.test(args[index - 1])) break;
  }
  if (!outside) return args;
  trace(`left unguarded: a child Node that runs ${outside}`);
  return withoutFlags(args);
}
