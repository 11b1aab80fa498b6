// The operator's OpenClaw plugin: puts launchers before the approved commands, and reports on them.

/** @import { Options, RuntimeArtifact } from "../../types/index.js" */
/** @import { Program } from "./cli.js" */
/** @import { SecurityFinding } from "./status.js" */

import { addCommands } from "./cli.js";
import { registerGate } from "./gate.js";
import { Protection } from "./protection.js";
import { securityFindings } from "./status.js";

/**
 * The host validates the settings against openclaw.plugin.json.
 * @typedef {Options & { command: string, runtimeArtifact?: RuntimeArtifact, seal?: string, signers?: string, agents?: string[] }} Entry
 * @typedef {{ commands?: Entry[], pluginSeals?: string[], trust?: string, monitor?: boolean }} Settings
 * @typedef {{ hooks?: Record<string, unknown>, config?: { appServer?: { command?: string } } }} PluginEntry
 * @typedef {{ agentId?: string, workspaceDir?: string }} Turn
 *
 * The parts of the host's API that the plugin uses.
 * @typedef {object} Host
 * @property {string} [registrationMode]
 * @property {Settings} [pluginConfig]
 * @property {{ agents?: { entries?: object }, plugins?: { entries?: Record<string, PluginEntry> } }} config
 * @property {Record<"warn" | "error", (message: string) => void>} logger
 * @property {{ onDispose?(dispose: () => void): void }} [lifecycle]
 * @property {(hook: string, handler: (event: unknown, turn: Turn) => Promise<object | void>) => void} on
 * @property {(registrar: (context: { program: Program }) => void, options: object) => void} registerCli
 * @property {(collector: () => Promise<SecurityFinding[]>) => void} registerSecurityAuditCollector
 */

const COMMAND = { name: "treeseal", description: "Show and approve the AI CLIs that OpenClaw starts", hasSubcommands: true };

/** The host's commands that load plugins to learn their subcommands. None of them starts an AI CLI. */
const LISTING_COMMANDS = [COMMAND.name, "completion", "nodes", "pairing", "plugins"];
const OPTIONS_WITH_A_VALUE = ["--profile", "--log-level", "--container"];

/**
 * The host aborts such a loading if PATH changes during it, and does not tell it from other discovery.
 * @param {Host} host
 */
function isLoadedForItsCommand({ registrationMode }) {
  const args = process.argv.slice(2);
  const command = args.find((arg, at) => !arg.startsWith("-") && !OPTIONS_WITH_A_VALUE.includes(args[at - 1]));
  return registrationMode === "cli-metadata" || (registrationMode === "discovery" && LISTING_COMMANDS.includes(command ?? ""));
}

export default {
  id: "treeseal",
  name: "treeseal",
  description: "Starts the approved bytes of each AI CLI, or nothing",
  /** @param {Host} host */
  register(host) {
    /** @type {Protection | undefined} */
    let started;
    const protection = () => (started ??= new Protection(host));
    host.registerCli(({ program }) => addCommands(program.command(COMMAND.name).description(COMMAND.description), host, protection), {
      descriptors: [COMMAND],
    });
    if (isLoadedForItsCommand(host)) return;

    registerGate(host, protection());
    host.lifecycle?.onDispose?.(() => protection().stop());
    host.registerSecurityAuditCollector(() => securityFindings(host, protection()));
    host.on("gateway_start", async () => {
      for (const { severity, title, detail, remediation } of await securityFindings(host, protection())) {
        host.logger[severity === "critical" ? "error" : "warn"](`${title}. ${detail} ${remediation}`);
      }
    });
  },
};
