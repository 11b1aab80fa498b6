// What the host would start, whether it is approved, and whether a launcher stands before it.

/** @import { Report } from "../../types/index.js" */
/** @import { Host } from "./plugin.js" */
/** @import { Protection } from "./protection.js" */

import { audit, verify } from "../core.js";
import { printable } from "../addon.js";
import { RefusalError } from "../refusal.js";
import { GRANT, isCalled, objection, unreached } from "./gate.js";
import { plainPath } from "./launchers.js";

/**
 * @typedef {object} Row
 * @property {string} command
 * @property {string | null} version
 * @property {"approved" | "sealed" | "unapproved" | "changed" | "refused"} state
 * @property {"launcher" | "monitor" | "gate" | "none"} protection
 * @property {string} [reason] Safe to show.
 *
 * @typedef {{ checkId: string, severity: "warn" | "critical", title: string, detail: string, remediation: string }} SecurityFinding
 */

/**
 * @param {Report} report
 * @param {string} [seal]
 * @returns {Omit<Row, "command" | "protection">}
 */
function verdictOf(report, seal) {
  const version = report.packages[0]?.version ?? null;
  if (report.verdict === "verified") return { version, state: report.approval === "approved" ? "approved" : seal ? "sealed" : "unapproved" };
  const changed = report.findings.some(({ code }) => code === "seal-mismatch");
  return { version, state: changed ? "changed" : "refused", reason: new RefusalError(report).message };
}

/**
 * One row for each configured command, and for each approved or well-known one that is installed.
 * @param {Host} host
 * @param {Protection} protection
 * @returns {Promise<Row[]>}
 */
export async function commandRows(host, protection) {
  protection.refresh();
  const { commands: entries = [], trust, monitor } = host.pluginConfig ?? {};
  const env = { ...process.env, PATH: plainPath(process.env.PATH) };
  const past = unreached(host, protection);

  /** @param {string} command @returns {Row["protection"]} */
  function protectionOf(command) {
    if (past.some((entry) => entry.command === command)) return isCalled(host) ? (monitor ? "monitor" : "gate") : "none";
    if (protection.failure || !protection.placed.some((it) => it.command === command)) return "none";
    return monitor ? "monitor" : "launcher";
  }

  const configured = new Map([...entries, ...past].map((entry) => [entry.command, entry]));
  const ownRows = [...configured].map(async ([command, entry]) => {
    const request = { ...entry, agents: undefined, harness: undefined, trust, env };
    /** @type {Omit<Row, "command" | "protection">} */
    const verdict = await verify(request).then(
      (report) => verdictOf(report, entry.seal),
      (error) => ({ version: null, state: "refused", reason: error.message }),
    );
    return { command, ...verdict, protection: protectionOf(command) };
  });
  const found = (await audit({ trust, env })).commands.filter(({ name }) => !configured.has(name));
  const rows = found.map((report) => ({ command: report.name, ...verdictOf(report), protection: protectionOf(report.name) }));
  return [...rows, ...(await Promise.all(ownRows))];
}

/**
 * Each sealed plugin folder, and what is wrong with it.
 * @param {Host} host
 */
export function folderRows(host) {
  return Promise.all((host.pluginConfig?.pluginSeals ?? []).map(async (seal) => ({ seal, reason: await objection(host, { seal }) })));
}

/**
 * @param {string} check
 * @param {SecurityFinding["severity"]} severity
 * @param {string} title
 * @param {string} detail
 * @param {string} remediation
 * @returns {SecurityFinding}
 */
const finding = (check, severity, title, detail, remediation) => ({ checkId: `treeseal.${check}`, severity, title, detail, remediation });

/**
 * @param {Row} row
 * @param {Host} host
 */
function* findingsOf({ command, state, protection, reason = "" }, host) {
  const name = printable(command);
  const approve = `Review and approve it: openclaw treeseal approve ${name}`;
  if (state === "changed") yield finding("changed", "critical", `${name} differs from what was approved`, reason, approve);
  if (state === "refused") yield finding("refused", "critical", `${name} does not verify`, reason, "Follow the help above.");
  if (state === "unapproved") yield finding("unapproved", "warn", `${name} is not approved`, "An edit of its files would go unnoticed.", approve);

  const unprotected = (/** @type {SecurityFinding["severity"]} */ severity, /** @type {string} */ detail, /** @type {string} */ remediation) =>
    finding("unprotected", severity, `${name} is not protected`, detail, remediation);
  if (protection === "monitor") yield unprotected("warn", "It starts even when it is refused.", "Remove plugins.entries.treeseal.config.monitor.");
  else if (protection === "gate") {
    yield unprotected("warn", "The host starts it by its path, so it is only checked before ordinary turns.", "Have the backend name it without a folder.");
  } else if (protection === "none" && command.includes("/") && !isCalled(host)) {
    yield unprotected("critical", "The host starts it by its path, and does not let treeseal check it first.", `Run: ${GRANT}`);
  }
}

/**
 * All that falls short, as `openclaw security audit` lists it.
 * @param {Host} host
 * @param {Protection} protection
 * @param {Row[]} commands
 * @param {Awaited<ReturnType<typeof folderRows>>} folders
 */
export function* shortfalls(host, { failure, placed }, commands, folders) {
  if (failure) yield finding("unprotected", "critical", "treeseal has no launchers, and refuses every CLI", failure, "Mend the cause.");
  else if (placed.length === 0) {
    yield finding("unprotected", "warn", "treeseal protects no command", "None is approved, so each starts unchecked.", "Run: openclaw treeseal approve");
  }
  for (const row of commands) yield* findingsOf(row, host);
  for (const { seal, reason } of folders) {
    const title = `The plugin folder of ${printable(seal)} is not the sealed one`;
    if (reason) yield finding("plugin", "critical", title, reason, "Restore the folder, or review it and seal it again.");
  }
  if (folders.length > 0 && !isCalled(host)) {
    yield finding("unprotected", "critical", "A changed plugin folder would not stop turns", "The host does not call treeseal before a turn.", `Run: ${GRANT}`);
  }
}

/**
 * @param {Host} host
 * @param {Protection} protection
 * @returns {Promise<SecurityFinding[]>}
 */
export async function securityFindings(host, protection) {
  try {
    return [...shortfalls(host, protection, await commandRows(host, protection), await folderRows(host))];
  } catch (error) {
    return [finding("refused", "critical", "treeseal could not audit the commands", String(error), "Mend the cause, and restart OpenClaw.")];
  }
}
