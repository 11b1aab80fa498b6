// How the guard stands in front of Node's functions.
"use strict";

// Taken now, as the program may replace them. To ask node:worker_threads would load it.
const { apply, construct, set } = Reflect;
exports.givenLibraryPath = process.env.LD_LIBRARY_PATH?.split(":") ?? [];
exports.isMainThread = !("disabled" in process.abort);

/**
 * Replaces a method with one that is handed a call to the original, the arguments and `this`.
 * Its name, length and other properties stay as they were.
 * @param {any} owner
 * @param {string} name
 * @param {(original: (...args: any[]) => any, args: any[], self: any) => any} replacement
 */
exports.wrap = (owner, name, replacement) => {
  if (typeof owner[name] !== "function") return;
  owner[name] = new Proxy(owner[name], {
    apply: (original, self, args) => replacement((...given) => apply(original, self, given), args, self),
  });
};

/**
 * The same for a class.
 * @param {any} owner
 * @param {string} name
 * @param {(original: (...args: any[]) => any, args: any[]) => any} replacement
 */
exports.wrapClass = (owner, name, replacement) => {
  owner[name] = new Proxy(owner[name], {
    construct: (original, args, target) => replacement((...given) => construct(original, given, target), args),
  });
  set(owner[name].prototype, "constructor", owner[name]);
};

/** The scripts on the stack, nearest first. Under `--frozen-intrinsics` they come from the stack's text, and may be few. */
exports.callers = () => {
  const { prepareStackTrace, stackTraceLimit } = Error;
  /** @type {typeof prepareStackTrace} */
  const list = (_, sites) => sites.map((site) => site.getFileName() ?? "");
  set(Error, "prepareStackTrace", list);
  set(Error, "stackTraceLimit", 30);
  const stack = /** @type {string[] | string | undefined} */ (new Error().stack);
  set(Error, "prepareStackTrace", prepareStackTrace);
  set(Error, "stackTraceLimit", stackTraceLimit);
  return Array.isArray(stack) ? stack : (stack?.match(/[^\s(]+(?=:\d+:\d+\)?$)/gm) ?? []);
};
