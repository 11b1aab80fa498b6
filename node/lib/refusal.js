/** @import { RefusedReport } from "../types/index.js" */

import { printable } from "./addon.js";

/** A message may go to a chat. The report keeps the rest. */
const MAX_FINDINGS_SHOWN = 3;

/** A refusal, from a call that has nothing to return without a verified install. */
export class RefusalError extends Error {
  name = "RefusalError";

  /** @param {RefusedReport} report */
  constructor(report) {
    const shown = report.findings.slice(0, MAX_FINDINGS_SHOWN);
    const hidden = report.findings.length + report.omittedFindings - shown.length;
    const lines = [
      `treeseal refused ${report.command}`,
      ...shown.flatMap(({ code, path, message, help }) => [`[${code}] ${path}: ${message}`, `help: ${help}`]),
      ...(hidden > 0 ? [`and ${hidden} more`] : []),
    ];
    super(lines.map(printable).join("\n"));
    this.report = report;
  }
}
