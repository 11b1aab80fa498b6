// What the host would start, whether it is approved, and whether a launcher stands before it.

/** @import { Report } from "../../types/index.js" */
/** @import { Entry, Host } from "./plugin.js" */
/** @import { Protection } from "./protection.js" */

import { audit, verify } from "../core.js";
import { printable } from "../addon.js";
import { RefusalError } from "../refusal.js";
import { GRANT, contextOf, isCalled, objection, requestOf, unreached } from "./gate.js";

/**
 * @typedef {object} Row
 * @property {string} command
 * @property {string | null} version
 * @property {"approved" | "sealed" | "unapproved" | "changed" | "refused"} state
 * @property {"launcher" | "monitor" | "gate" | "unchecked" | "none"} protection `unchecked` needs a gate that the host does not call.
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
  const { commands: entries = [], monitor } = host.pluginConfig ?? {};
  const past = unreached(host, protection);

  /** @param {Entry} entry @returns {Row["protection"]} */
  function protectionOf(entry) {
    if (past.includes(entry)) return isCalled(host) ? (monitor ? "monitor" : "gate") : "unchecked";
    if (protection.failure || !protection.placed.some((it) => it.command === entry.command)) return "none";
    return monitor ? "monitor" : "launcher";
  }

  const isHarness = (/** @type {Entry} */ { command }) => past.some((it) => it.harness && it.command === command);
  const configured = [...entries.filter((entry) => !isHarness(entry)), ...past.filter(({ harness }) => harness)];
  const ownRows = configured.map(async (entry) => {
    /** @type {Omit<Row, "command" | "protection">} */
    const verdict = await verify(requestOf(host, entry)).then(
      (report) => verdictOf(report, entry.seal),
      (error) => ({ version: null, state: "refused", reason: error.message }),
    );
    return { command: entry.command, ...verdict, protection: protectionOf(entry) };
  });
  const found = (await audit(contextOf(host))).commands.filter(({ name }) => configured.every(({ command }) => command !== name));
  const rows = found.map((report) => ({ command: report.name, ...verdictOf(report), protection: protectionOf({ command: report.name }) }));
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

/** @param {Row} row */
function* findingsOf({ command, state, protection, reason = "" }) {
  const name = printable(command);
  const approve = `Review and approve it: openclaw treeseal approve ${name}`;
  if (state === "changed") yield finding("changed", "critical", `${name} differs from what was approved`, reason, approve);
  if (state === "refused") yield finding("refused", "critical", `${name} does not verify`, reason, "Follow the help above.");
  if (state === "unapproved") yield finding("unapproved", "warn", `${name} is not approved`, "An edit of its files would go unnoticed.", approve);

  const unprotected = (/** @type {SecurityFinding["severity"]} */ severity, /** @type {string} */ detail, /** @type {string} */ remediation) =>
    finding("unprotected", severity, `${name} is not protected`, detail, remediation);
  const [cause, remedy] = command.includes("/")
    ? ["The host starts it by its path", "Have the backend name it without a folder."]
    : ["An earlier entry has its launcher", "List the command once."];
  if (protection === "monitor") yield unprotected("warn", "It starts even when it is refused.", "Remove plugins.entries.treeseal.config.monitor.");
  if (protection === "gate") yield unprotected("warn", `${cause}, so it is only checked before ordinary turns.`, remedy);
  if (protection === "unchecked") yield unprotected("critical", `${cause}, and the host does not call treeseal before a turn.`, `Run: ${GRANT}`);
}

/**
 * All that falls short, as `openclaw security audit` lists it.
 * @param {Host} host
 * @param {Protection} protection
 * @param {Row[]} commands
 * @param {Awaited<ReturnType<typeof folderRows>>} folders
 */
export function* shortfalls(host, { failure, placed }, commands, folders) {
  if (failure) yield finding("unprotected", "critical", "treeseal could not write its launchers", failure, "Mend the cause.");
  else if (placed.length === 0) {
    yield finding("unprotected", "warn", "treeseal protects no command", "None is approved, so each starts unchecked.", "Run: openclaw treeseal approve");
  }
  for (const row of commands) yield* findingsOf(row);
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
