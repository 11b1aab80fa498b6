// Makes the host's own `spawn(command)` start a handoff.
//
// The command has to stay as it is, or the host's `runtimeArtifact` check would judge a launcher.
// That leaves the environment: PATH picks the files, and NODE_OPTIONS carries the load guard.

/** @import { Handoff } from "../../types/index.js" */
/** @import { Links } from "./links.js" */

import { readFile, realpath } from "node:fs/promises";
import { basename, delimiter } from "node:path";
import { printable } from "../refusal.js";
import { folderOf } from "./links.js";

/**
 * @typedef {object} Route
 * @property {Links} links What must come first in PATH.
 * @property {{ program: string, entrypoint: string, guard: string[] }} [script]
 */

/**
 * How the command can be led to the handoff's files.
 * @param {string} command
 * @param {Handoff} handoff
 * @returns {Promise<Route>}
 */
export async function route(command, { program, argv0, args, report }) {
  const entrypoint = report.kind === "native" ? undefined : args.at(-1);
  const file = entrypoint ?? program;
  const direct = !report.chain.some(({ role }) => role === "shim");
  const bare = !command.includes("/");
  if (!bare && !direct) {
    throw new Error(printable(`treeseal cannot keep the host from running the shim ${command}: set the command to ${basename(command)} or ${file}`));
  }

  // The host binds its authority to where PATH finds a native command, so that place must not move.
  if (!entrypoint) return { links: direct ? {} : { [command]: file } };
  // Without a shim, `argv0` is the Node that the shebang names, and no PATH leads away from an absolute one.
  if (direct && argv0.includes("/") && (await realpath(argv0).catch(() => undefined)) !== program) {
    throw new Error(printable(`treeseal cannot keep the host from running ${argv0}, which the shebang of ${file} names: make it lead to ${program}`));
  }
  const guard = args.filter((arg) => !report.invocation.args.includes(arg));
  const links = { node: program, [basename(argv0)]: program, ...(bare && { [command]: file }) };
  return { links, script: { program, entrypoint, guard } };
}

/**
 * The variables that make the host take a route, and the folder of links that they name.
 * @param {Route} route
 * @param {Handoff["env"]} env
 * @returns {Promise<{ folder?: string, env: Record<string, string> }>}
 */
export async function steer({ links, script }, { PATH, NODE_OPTIONS }) {
  // The host's own PATH may have changed by the time that it starts the command.
  if (Object.keys(links).length === 0) return { env: PATH === undefined ? {} : { PATH } };
  const folder = await folderOf(links);
  const path = PATH ? folder + delimiter + PATH : folder;
  if (!script) return { folder, env: { PATH: path } };

  const start = await readFile(new URL("start.mjs", import.meta.url), "base64");
  const flags = [`--import=data:text/javascript;base64,${start}`, ...script.guard];
  const quoted = flags.map((flag) => `"${flag.replace(/["\\]/g, "\\$&")}"`);
  return {
    folder,
    env: {
      PATH: path,
      NODE_OPTIONS: [...quoted, NODE_OPTIONS ?? ""].join(" "),
      TREESEAL_START: JSON.stringify({ ...script, env: { PATH: PATH ?? null, NODE_OPTIONS: NODE_OPTIONS ?? null } }),
    },
  };
}
