// Checks before a turn what no launcher can stand in front of: sealed plugin folders, programs
// that the host starts by an absolute path, and further terms for a command that has a launcher.

/** @import { Request } from "../../types/index.js" */
/** @import { Entry, Host, Turn } from "./plugin.js" */
/** @import { Protection } from "./protection.js" */

import { realpathSync } from "node:fs";
import { verify } from "../core.js";
import { RefusalError } from "../refusal.js";
import { plainPath } from "./launchers.js";
import { configuredCodex } from "./protection.js";

export const GRANT = "openclaw config set plugins.entries.treeseal.hooks.allowConversationAccess true";

/**
 * Whether the host calls the gate. It reads no conversation, but the host has no narrower permission.
 * @param {Host} host
 */
export const isCalled = (host) => host.config.plugins?.entries?.treeseal?.hooks?.allowConversationAccess === true;

/**
 * The entries that no launcher holds a start to.
 * @param {Host} host
 * @param {Protection} protection
 * @returns {(Entry & { harness?: string, requireApproval?: boolean })[]}
 */
export function unreached(host, { placed }) {
  const entries = host.pluginConfig?.commands ?? [];
  const linkOf = (/** @type {string} */ command) => placed.find((it) => it.command === command && it.route === "node")?.launcher;
  const passesBy = (/** @type {string} */ command) => command.includes("/") && !linkOf(command);
  // Only the first launcher for a name or a script is asked.
  const starts = entries.map(({ command }) => realPath(linkOf(command)) ?? command);
  const past = entries.filter(({ command }, at) => passesBy(command) || starts.indexOf(starts[at]) < at);

  const codex = configuredCodex(host);
  if (!codex || !passesBy(codex) || !placed.some(({ harness }) => harness === "codex")) return past;
  const terms = entries.find(({ command }) => command === codex || command === "codex") ?? { requireApproval: true };
  return [...past, { ...terms, command: codex, harness: "codex" }];
}

/** @param {string | undefined} link */
function realPath(link) {
  try {
    return link && realpathSync(link);
  } catch {
    return undefined;
  }
}

/**
 * What each of the plugin's requests has. PATH is without the launchers, as a read-only home has no receipts for them.
 * @param {Host} host
 */
export const contextOf = (host) => ({ trust: host.pluginConfig?.trust, env: { ...process.env, PATH: plainPath(process.env.PATH) } });

/**
 * @param {Host} host
 * @param {Request & { agents?: string[], harness?: string }} entry
 */
export const requestOf = (host, entry) => ({ ...entry, agents: undefined, harness: undefined, ...contextOf(host) });

/**
 * Why a command or folder may not be used, if it may not.
 * @param {Host} host
 * @param {Request & { agents?: string[], harness?: string }} entry
 * @param {Turn} [turn]
 * @returns {Promise<string | undefined>}
 */
export async function objection(host, entry, turn) {
  try {
    // The host starts the shebang's Node, even if a seal was made with another.
    const report = await verify({ ...requestOf(host, entry), interpreter: null, cwd: turn?.workspaceDir });
    return report.verdict === "verified" ? undefined : new RefusalError(report).message;
  } catch (error) {
    return `treeseal could not check ${entry.command ?? entry.seal}: ${error instanceof Error ? error.message : error}`;
  }
}

/**
 * Whether a turn must pass an entry. A scope counts only if the host's configuration has every agent
 * in it, and the turn's agent too, so that a typing error cannot turn a check off.
 * @param {Host} host
 * @param {Pick<Entry, "agents">} entry
 * @param {Turn} turn
 */
function binds({ config }, { agents }, { agentId = "" }) {
  const known = Object.keys(config.agents?.entries ?? { main: {} }).map((id) => id.toLowerCase());
  const scope = agents?.map((id) => id.toLowerCase());
  return !scope || scope.includes(agentId) || ![...scope, agentId].every((id) => known.includes(id));
}

/**
 * @param {Host} host
 * @param {Protection} protection
 */
export function registerGate(host, protection) {
  const folders = (host.pluginConfig?.pluginSeals ?? []).map((seal) => ({ seal }));
  if (!isCalled(host)) {
    let said = "";
    // An upgrade or an edit can take a script out of its launcher's reach.
    protection.onChange = () => {
      const unchecked = [...unreached(host, protection).map(({ command }) => command), ...folders.map(({ seal }) => seal)].join(", ");
      if (unchecked && unchecked !== said) host.logger.error(`treeseal is NOT holding turns to ${unchecked}. Run: ${GRANT}`);
      said = unchecked;
    };
    protection.onChange();
    return;
  }

  /** @param {Request[]} entries @param {Turn} turn */
  async function objections(entries, turn) {
    const text = (await Promise.all(entries.map((entry) => objection(host, entry, turn)))).filter(Boolean).join("\n");
    if (!text || !host.pluginConfig?.monitor) return text;
    host.logger.warn(`${text}\ntreeseal only monitors, so the turn goes on`);
  }
  const commandsOf = (/** @type {Turn} */ turn) => unreached(host, protection).filter((entry) => binds(host, entry, turn));

  host.on("before_agent_run", async (_, turn) => {
    protection.refresh();
    const isBare = protection.placed.length === 0 && !host.pluginConfig?.monitor;
    const message = (isBare && protection.failure) || (await objections([...commandsOf(turn), ...folders], turn));
    return message ? { outcome: "block", reason: "treeseal did not verify a command or plugin", message } : { outcome: "pass" };
  });

  // A harness's turn calls only this hook, which can answer a turn but not fail it.
  host.on("before_agent_reply", async (_, turn) => {
    const text = await objections(commandsOf(turn).filter(({ harness }) => harness), turn);
    return text ? { handled: true, reply: { text, isError: true } } : undefined;
  });
}
