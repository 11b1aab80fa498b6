// Keeps a script's own arguments from Node. arguments.rs says why, and a test holds both to one rule.
"use strict";

const PREFIX = "treeseal-literal:";
const READ_ANYWHERE = /^--(env-file|experimental-(default-)?config-file)/;

/** @param {string} arg */
exports.hidden = (arg) => (READ_ANYWHERE.test(arg) ? PREFIX + arg : arg);
/** @param {string} arg */
exports.revealed = (arg) => (arg.startsWith(PREFIX) && READ_ANYWHERE.test(arg.slice(PREFIX.length)) ? arg.slice(PREFIX.length) : arg);
