// `openclaw treeseal`

/** @import { Host } from "./plugin.js" */
/** @import { Protection } from "./protection.js" */

import { spawnSync } from "node:child_process";
import { commandPath } from "../binaries.js";
import { printable } from "../addon.js";
import { plainPath } from "./launchers.js";
import { commandRows, folderRows, shortfalls } from "./status.js";

/**
 * The parts of a Commander command that are used here.
 * @typedef {object} Program
 * @property {(name: string, options?: { isDefault?: boolean }) => Program} command
 * @property {(text: string) => Program} description
 * @property {(flags: string, text: string) => Program} option
 * @property {(name: string) => Program} argument
 * @property {() => Program} allowUnknownOption
 * @property {(enabled: boolean) => Program} helpOption
 * @property {(action: (...args: any[]) => unknown) => Program} action
 */

/** Subcommands of the native command, which asks its own questions. */
const PASSED_ON = { approve: "Review a command and approve it, or each one that is installed", revoke: "Withdraw an approval" };
const PROTECTION = { launcher: "every start", monitor: "monitored only", gate: "checked before turns", unchecked: "none", none: "none" };

/** @param {string[][]} rows */
function table(rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  return rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column])).join("  ").trimEnd()).join("\n");
}

/**
 * @param {Host} host
 * @param {Protection} protection
 * @param {{ json?: boolean }} flags
 */
async function showStatus(host, protection, { json }) {
  const [commands, plugins] = await Promise.all([commandRows(host, protection), folderRows(host)]);
  const findings = [...shortfalls(host, protection, commands, plugins)];
  const rows = [
    ...commands.map((row) => [printable(row.command), printable(row.version ?? "-"), row.state, PROTECTION[row.protection]]),
    ...plugins.map(({ seal, reason }) => [printable(seal), "-", reason ? "changed" : "sealed", "plugin folder"]),
  ];
  const parts = [
    ...(rows.length > 0 ? [table([["COMMAND", "VERSION", "STATE", "PROTECTION"], ...rows])] : []),
    ...findings.map(({ title, detail, remediation }) => `${title}.\n${detail}\n${remediation}`),
  ];
  process.stdout.write(`${json ? JSON.stringify({ commands, plugins, findings }, null, 2) : parts.join("\n\n")}\n`);
  if (findings.some(({ severity }) => severity === "critical")) process.exitCode = 1;
}

/**
 * @param {Program} root
 * @param {Host} host
 * @param {() => Protection} protection
 */
export function addCommands(root, host, protection) {
  root
    .command("status", { isDefault: true })
    .description("Show what is approved and protected")
    .option("--json", "Print JSON")
    .action((flags) => showStatus(host, protection(), flags));

  const trust = host.pluginConfig?.trust;
  for (const [name, description] of Object.entries(PASSED_ON)) {
    const passOn = (/** @type {string[]} */ args) => {
      const env = { ...process.env, PATH: plainPath(process.env.PATH) };
      const { error, status } = spawnSync(commandPath(), [name, ...(trust ? ["--trust", trust] : []), ...args], { env, stdio: "inherit" });
      if (error) throw error;
      process.exitCode = status ?? 1;
    };
    root.command(name).description(description).argument("[args...]").allowUnknownOption().helpOption(false).action(passOn);
  }
}
