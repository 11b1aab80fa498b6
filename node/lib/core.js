// The verifier's calls. Every rule is in Rust; this file only fills in the process's defaults.

/** @import * as api from "../types/index.js" */

import { resolve } from "node:path";
import { run } from "./addon.js";
import { RefusalError } from "./refusal.js";

/**
 * An absolute folder, or "" if the process's own was deleted, which stops only relative paths.
 * @param {string} cwd
 */
function workingFolder(cwd) {
  try {
    return resolve(cwd);
  } catch (error) {
    if (cwd === ".") return "";
    throw error;
  }
}

/**
 * @param {string | object} action
 * @param {api.Request} request
 */
function submit(action, request) {
  if (typeof request !== "object" || request === null) throw new TypeError("the request must be an object, such as { command }");
  const { command, runtimeArtifact, seal, signers, trust, requireApproval, env = process.env, cwd = ".", signal, ...options } = request;
  return run({ action, command, runtimeArtifact, seal, signers, trust: trust && resolve(trust), requireApproval, env, cwd: workingFolder(cwd), options }, signal);
}

/**
 * A backend's declaration stands, whatever else the caller overrides.
 * @param {api.Backend} backend
 * @param {api.Overrides} overrides
 */
function backendRequest(backend, overrides) {
  for (const key of ["runtimeArtifact", "seal"]) {
    if (key in overrides) throw new TypeError(`${key} cannot be overridden: authority rests on the backend's own declaration`);
  }
  return { ...overrides, command: overrides.command ?? backend.config.command, runtimeArtifact: backend.runtimeArtifact };
}

/** @type {typeof api.verify} */
export async function verify(request) {
  const { report } = await submit("verify", request);
  return report;
}

/** @type {typeof api.handoff} */
export async function handoff(request, args = []) {
  const { report, handoff: ready } = await submit({ handoff: { args } }, request);
  if (!ready) throw new RefusalError(report);
  return { ...ready, report };
}

/** @type {typeof api.mintAuthority} */
export async function mintAuthority(backend, overrides = {}) {
  const { report, authority } = await submit({ mint: { backendId: backend.id } }, backendRequest(backend, overrides));
  if (!authority) throw new RefusalError(report);
  return authority;
}

/** @type {typeof api.revalidateAuthority} */
export async function revalidateAuthority(authority, backend, overrides = {}) {
  return submit({ revalidate: { backendId: backend.id, authority } }, backendRequest(backend, overrides));
}

/** The fields of `approve` that say how to approve, rather than what to verify. */
const APPROVAL_FIELDS = [
  "tarballs", "fetch", "fetchTimeout", "overrides", "release", "acceptUnpublished",
  "follow", "minAge", "sign", "name", "fresh", "diff", "dryRun", "expect",
];

/** @type {typeof api.approve} */
export async function approve(request) {
  const fields = Object.entries(request);
  const how = Object.fromEntries(fields.filter(([key]) => APPROVAL_FIELDS.includes(key)));
  const what = Object.fromEntries(fields.filter(([key]) => !APPROVAL_FIELDS.includes(key)));
  return submit({ approve: how }, /** @type {api.Request} */ (what));
}

/** @type {typeof api.revoke} */
export async function revoke({ version, ...request }) {
  return submit({ revoke: { version } }, request);
}

/** @type {typeof api.audit} */
export async function audit({ commands = [], ...request } = {}) {
  return submit({ audit: { commands } }, { ...request, command: "" });
}

/** @type {typeof api.check} */
export async function check(request = {}) {
  return submit("check", { ...request, command: "" });
}

/** @type {typeof api.approvedCommands} */
export async function approvedCommands(request = {}) {
  const { commands } = await submit("approvedCommands", { ...request, command: "" });
  return commands;
}
