// The ticket tells find.cjs where the pack is and how to know it. guard.rs writes the first one.
"use strict";

const { pack } = require("./pack.cjs");

/**
 * Who gets a ticket.
 * - `command`: the verified command, or one of its workers.
 * - `heir`: a Node that the command starts. It stands down if its script is someone else's.
 * - `successor`: what `process.execve` starts. It removes the copy of the pack that was left for it.
 * - `hooks`: Node's hooks thread.
 * @typedef {"command" | "heir" | "successor" | "hooks"} Role
 */

/**
 * @typedef {object} Ticket
 * @property {string} identity The pack's device and inode.
 * @property {string} proof The change time of a sealed pack, or the SHA-256 of any other.
 * @property {string} length How many bytes to read at once.
 * @property {Role} role
 * @property {string} place A path to try before the process's own descriptors.
 */

const [preload, find, fragment] = pack.url.split("#");
const code = `${preload}#${find}`;
const [identity, proof, length, role, place, ...rest] = fragment.split(",");

/** @type {Ticket} */
const ticket = { identity, proof, length, role: /** @type {Role} */ (role), place: decodeURIComponent(place) };
const OWN_PLACE = `/proc/${process.pid}/fd/${pack.fd}`;

/**
 * Like the first, the URL holds nothing that a shell or NODE_OPTIONS would misread.
 * @param {Role} given
 * @param {Partial<Ticket>} [copy] Another copy of the pack than this process's.
 */
function urlFor(given, copy) {
  const next = { ...ticket, place: OWN_PLACE, ...copy };
  const escaped = encodeURIComponent(next.place).replace(/[!'()*~]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  return `${code}#${[next.identity, next.proof, next.length, given, escaped.replaceAll("%2F", "/"), ...rest]}`;
}

exports.ticket = ticket;
exports.OWN_PLACE = OWN_PLACE;
exports.urlFor = urlFor;
/** @type {typeof urlFor} */
exports.flagFor = (given, copy) => `--import=${urlFor(given, copy)}`;
/** @param {unknown} arg */
exports.isFlag = (arg) => typeof arg === "string" && arg.startsWith(`--import=${code}#`) && !arg.includes(" ");
/** @param {unknown} text */
exports.holdsFlag = (text) => typeof text === "string" && text.includes(code);
