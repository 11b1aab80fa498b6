// The operator's OpenClaw plugin: verifies the configured commands before each turn.

/** @import { Request } from "../../types/index.js" */

import { verify } from "../core.js";
import { printable, RefusalError } from "../refusal.js";

/**
 * The host validates an entry against openclaw.plugin.json.
 * @typedef {Request & { command: string, agents?: string[] }} Entry
 * @typedef {{ agentId?: string, workspaceDir?: string }} Turn
 * @typedef {{ outcome: "pass" } | { outcome: "block", reason: string, message: string }} Decision
 * @typedef {object} Host
 * @property {{ commands?: Entry[] }} [pluginConfig]
 * @property {{ agents?: { entries?: object }, plugins?: { entries?: Record<string, { hooks?: Record<string, unknown> }> } }} config
 * @property {{ error(message: string): void }} logger
 * @property {(hook: "before_agent_run", handler: (event: unknown, turn: Turn) => Promise<Decision>) => void} on
 */

const ID = "treeseal";

/**
 * The configured entries, with agent ids in lower case as the host has them. An entry that names an
 * unknown agent loses its scope, so that a typing error cannot turn a check off.
 * @param {Host} host
 * @returns {Entry[]}
 */
function entriesOf({ config, pluginConfig, logger }) {
  const known = Object.keys(config.agents?.entries ?? { main: {} }).map((id) => id.toLowerCase());
  return (pluginConfig?.commands ?? []).map((entry) => {
    const agents = entry.agents?.map((id) => id.toLowerCase());
    const unknown = agents?.find((id) => !known.includes(id));
    if (unknown === undefined) return { ...entry, agents };
    logger.error(printable(`treeseal checks ${entry.command} for every agent, because no agent is named ${unknown}`));
    return { ...entry, agents: undefined };
  });
}

/**
 * A turn that names no agent gets every check.
 * @param {Entry} entry
 * @param {Turn} turn
 */
function applies({ agents }, { agentId }) {
  return !agents || !agentId || agents.includes(agentId);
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
 * @param {Entry[]} entries
 * @param {Turn} turn
 * @returns {Promise<Decision>}
 */
async function decide(entries, turn) {
  const objections = await Promise.all(entries.filter((entry) => applies(entry, turn)).map((entry) => objection(entry, turn)));
  if (entries.length === 0) objections.push(`treeseal has no command to verify: list them in plugins.entries.${ID}.config.commands`);
  const message = objections.filter(Boolean).join("\n");
  return message ? { outcome: "block", reason: "treeseal did not verify a command", message } : { outcome: "pass" };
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
    const entries = entriesOf(host);
    host.on("before_agent_run", (_, turn) => decide(entries, turn));
  },
};
