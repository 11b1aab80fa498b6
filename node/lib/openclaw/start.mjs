// Runs in a wrapped backend's Node, before the load guard and the CLI. steer.js put it there.
//
// It stops a process that is not the verified one, then leaves the process as a direct handoff
// would have: the guard in `execArgv`, and no trace in the environment that the CLI's tools inherit.

import { realpathSync } from "node:fs";
import threads from "node:worker_threads";

const KEY = "TREESEAL_START";

if (threads.isMainThread) {
  /** @type {{ program: string, entrypoint: string, guard: string[], env: Record<string, string | null> }} */
  const { program, entrypoint, guard, env } = JSON.parse(String(process.env[KEY]));
  const started = [process.execPath, process.argv[1]].map((file) => realpathSync(file));
  if (started[0] !== program || started[1] !== entrypoint) {
    console.error(`treeseal: verified ${JSON.stringify([program, entrypoint])}, but the host started ${JSON.stringify(started)}`);
    process.exit(126);
  }

  process.argv[1] = entrypoint;
  delete process.env[KEY];
  for (const [name, value] of Object.entries(env)) {
    if (value === null) delete process.env[name];
    else process.env[name] = value;
  }

  process.execArgv.unshift(...guard);
  // Node hands a worker the real command line, which lacks the guard.
  threads.Worker = class Worker extends threads.Worker {
    /** @param {string | URL} script @param {threads.WorkerOptions} [options] */
    constructor(script, options) {
      super(script, { ...options, execArgv: options?.execArgv ?? guard });
    }
  };
}
