// The operator's OpenClaw plugin: verifies the configured commands before each turn.

/** @import { Request } from "../../types/index.js" */

import { basename } from "node:path";
import { verify } from "../core.js";
import { printable, RefusalError } from "../refusal.js";

/**
 * The host validates an entry against openclaw.plugin.json.
 * @typedef {Request & { command: string, agents?: string[] }} Entry
 * @typedef {{ agentId?: string, workspaceDir?: string }} Turn
 * @typedef {object} Host
 * @property {{ commands?: Entry[] }} [pluginConfig]
 * @property {{ agents?: { entries?: object }, plugins?: { entries?: Record<string, { hooks?: Record<string, unknown> }> } }} config
 * @property {{ error(message: string): void }} logger
 * @property {(hook: string, handler: (event: unknown, turn: Turn) => Promise<object | undefined>) => void} on
 */

const ID = "treeseal";
/** The bundled claude-cli backend runs this with `--version` before the host calls `before_agent_run`. */
const PROBED_COMMAND = "claude";

/**
 * Picks the entries that a turn must pass. A scope counts only if the host's configuration has every
 * agent in it, and the turn's agent too, so that a typing error cannot turn a check off.
 * @param {Host} host
 * @returns {(turn: Turn) => Entry[]}
 */
function scopesOf({ config, pluginConfig, logger }) {
  const known = Object.keys(config.agents?.entries ?? { main: {} }).map((id) => id.toLowerCase());
  const entries = (pluginConfig?.commands ?? []).map((entry) => {
    const agents = entry.agents?.map((id) => id.toLowerCase());
    const unknown = agents?.find((id) => !known.includes(id));
    if (unknown === undefined) return { ...entry, agents };
    logger.error(printable(`treeseal checks ${entry.command} for every agent, because no agent is named ${unknown}`));
    return { ...entry, agents: undefined };
  });
  return ({ agentId = "" }) => entries.filter(({ agents }) => !agents || !known.includes(agentId) || agents.includes(agentId));
}

/**
 * Why a command may not run, if it may not.
 * @param {Entry} entry
 * @param {Turn} turn
 * @returns {Promise<string | undefined>}
 */
async function objection(entry, turn) {
  try {
    // The host starts the shebang's Node, even if a seal was made with another.
    const request = { ...entry, agents: undefined, interpreter: null, cwd: turn.workspaceDir };
    const report = await verify(request);
    return report.verdict === "verified" ? undefined : new RefusalError(report).message;
  } catch (error) {
    return printable(`treeseal could not check ${entry.command}: ${error instanceof Error ? error.message : error}`);
  }
}

/**
 * Why a turn may not run. Empty if it may.
 * @param {Entry[]} entries
 * @param {Turn} turn
 */
async function objections(entries, turn) {
  return (await Promise.all(entries.map((entry) => objection(entry, turn)))).filter(Boolean).join("\n");
}

export default {
  id: ID,
  name: "treeseal",
  description: "Verifies the installed AI CLIs before each turn",
  /** @param {Host} host */
  register(host) {
    if (host.config.plugins?.entries?.[ID]?.hooks?.allowConversationAccess !== true) {
      host.logger.error(`treeseal is NOT checking turns: set plugins.entries.${ID}.hooks.allowConversationAccess to true`);
    }
    const entriesFor = scopesOf(host);
    const unconfigured = `treeseal has no command to verify: list them in plugins.entries.${ID}.config.commands`;
    host.on("before_agent_run", async (_, turn) => {
      const message = host.pluginConfig?.commands?.length ? await objections(entriesFor(turn), turn) : unconfigured;
      return message ? { outcome: "block", reason: "treeseal did not verify a command", message } : { outcome: "pass" };
    });

    // This hook comes earlier, but is no gate: it skips some turns, and can answer a turn but not fail it.
    host.on("before_agent_reply", async (_, turn) => {
      const text = await objections(entriesFor(turn).filter(({ command }) => basename(command) === PROBED_COMMAND), turn);
      return text ? { handled: true, reply: { text, isError: true } } : undefined;
    });
  },
};
