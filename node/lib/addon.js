// Calls the Rust addon: loading, queueing, cancellation and the reading of answers.

import { createRequire } from "node:module";
import { setImmediate } from "node:timers/promises";
import { addonPath } from "./binaries.js";

/**
 * @typedef {object} Call
 * @property {(job: string) => Promise<Buffer>} run
 * @property {() => void} cancel
 */

/** A job already uses every core, and holds one of the four threads that `fs` and `dns` share. */
const MAX_RUNNING = 2;
/** How much JSON is parsed before the event loop gets a turn. */
const BYTES_PER_TURN = 64 * 1024;

const addon = load();
/** @type {Set<() => Promise<void>>} */
const waiting = new Set();
let running = 0;

/**
 * A missing addon fails each call and not the import: OpenClaw skips a plugin that it cannot
 * import, and would then run every turn unchecked.
 * @returns {{ Call: new () => Call, printable(text: string): string } | Error}
 */
function load() {
  try {
    return createRequire(import.meta.url)(addonPath());
  } catch (cause) {
    const [reason] = /** @type {Error} */ (cause).message.split("\n");
    return new Error(`treeseal has no working addon: ${reason}`, { cause });
  }
}

function startWaiting() {
  for (const start of waiting) {
    if (running === MAX_RUNNING) return;
    waiting.delete(start);
    running += 1;
    start().finally(() => {
      running -= 1;
      startWaiting();
    });
  }
}

/**
 * An abort rejects at once. The job keeps its place among the running until it has stopped.
 * @param {Call} call
 * @param {string} job
 * @param {AbortSignal} [signal]
 * @returns {Promise<Buffer>}
 */
function enqueue(call, job, signal) {
  return new Promise((resolve, reject) => {
    const start = async () => {
      await call.run(job).then(resolve, reject);
      signal?.removeEventListener("abort", abort);
    };
    const abort = () => {
      waiting.delete(start);
      call.cancel();
      reject(signal?.reason);
    };
    signal?.addEventListener("abort", abort, { once: true });
    waiting.add(start);
    startWaiting();
  });
}

/**
 * Joins the lines that src/lines.rs cut.
 * @param {Buffer} bytes
 */
async function decode(bytes) {
  let at = 0;
  const nextLine = () => JSON.parse(bytes.toString("utf8", at, (at = bytes.indexOf("\n", at) + 1)));
  const answer = nextLine();
  for (let pausedAt = 0; at < bytes.length; ) {
    /** @type {[(string | number)[], unknown[]]} */
    const [path, items] = nextLine();
    path.reduce((value, key) => value[key], answer).push(...items);
    if (at - pausedAt > BYTES_PER_TURN) pausedAt = await setImmediate(at);
  }
  return answer;
}

/**
 * Makes untrusted text safe to show, as the `treeseal` command does.
 * @param {string} text
 */
export function printable(text) {
  if (addon instanceof Error) throw addon;
  return addon.printable(text);
}

/**
 * Runs a job of src/job.rs off the event loop.
 * @param {object} job
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function run(job, signal) {
  signal?.throwIfAborted();
  if (addon instanceof Error) throw addon;
  const answer = await decode(await enqueue(new addon.Call(), JSON.stringify(job), signal));
  signal?.throwIfAborted();
  return answer;
}
