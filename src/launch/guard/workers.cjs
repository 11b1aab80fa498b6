// Carries the guard into worker threads.
//
// A worker inherits `--import`, except when it has its own `execArgv` or runs a string of CommonJS.
// Such a string gets a first statement that installs the guard.
"use strict";

const threads = require("node:worker_threads");
const { pack } = require("./pack.cjs");
const { flagFor, isFlag, urlFor } = require("./ticket.cjs");
const { wrapClass } = require("./wrap.cjs");

const PACK = "treeseal.pack";
const REFUSAL = "treeseal.refusal";
const INSTALL = `globalThis.require&&((r,pack=r("node:worker_threads").getEnvironmentData("${PACK}"))=>r("node:vm").compileFunction(pack.sources["./link.cjs"],["require","module"])(r,{pack}))(globalThis.require);`;
/** What may stand before a script's first real statement: space, a comment or a directive. */
const PROLOGUE_PART = /[\s;]+|\/\/.*|\/\*[^]*?\*\/|"(?:[^"\\\n]|\\[^])*"|'(?:[^'\\\n]|\\[^])*'/gy;
/** Early Node 20 and 22 also drop the flags of a worker with its own `env`. This feature came after the fix. */
const ENV_DROPS_FLAGS = !("require_module" in process.features);

/** Set by a worker that met a changed file, and shared by all threads. */
const refusal = /** @type {Int32Array | undefined} */ (threads.getEnvironmentData(REFUSAL)) ?? new Int32Array(new SharedArrayBuffer(4));

/** The script keeps its line numbers and its strictness. @param {string} script */
function withGuard(script) {
  const body = script.replace(/^#!/, "//");
  const isStrict = body.match(PROLOGUE_PART)?.some((part) => /^["']use strict["']$/.test(part));
  return `${isStrict ? '"use strict";' : ""}${INSTALL}${body}`;
}

/** @param {typeof threads} builtin */
exports.followWorkers = (builtin) => {
  threads.setEnvironmentData(PACK, { ...pack, url: urlFor("command") });
  threads.setEnvironmentData(REFUSAL, refusal);
  wrapClass(builtin, "Worker", (start, [script, given]) => {
    let options = given;
    const execArgv = given?.execArgv ?? (ENV_DROPS_FLAGS && typeof given?.env === "object" ? [] : undefined);
    if (Array.isArray(execArgv)) {
      // The guard goes first, since Node runs each `--import` in turn.
      options = Object.create(given, { execArgv: { value: [flagFor("command"), ...execArgv.filter((arg) => !isFlag(arg))] } });
    }
    const worker = start(given?.eval && typeof script === "string" ? withGuard(script) : script, options);
    return worker.once("exit", () => Atomics.load(refusal, 0) && require("./report.cjs").exit());
  });
};

exports.leaveWord = () => void Atomics.store(refusal, 0, 1);
