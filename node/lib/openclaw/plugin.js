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
    if (host.registrationMode === "cli-metadata") return;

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
