// Two rules that the Rust side has too. A test in tests.rs holds each pair to the same answers.
"use strict";

const UNSEEN = /[\\\p{C}\p{Zl}\p{Zp}\u115f\u1160\u2800\u3164\uffa0]|(?! )\p{Zs}|(?<=^|["' ])\p{Grapheme_Extend}/gu;
/** @type {Record<string, string | undefined>} */
const NAMED = { "\0": "\\0", "\t": "\\t", "\n": "\\n", "\r": "\\r", "\\": "\\\\" };

/** Escapes what could forge a line, drive a terminal or reverse the direction of text. @param {string} text */
exports.printable = (text) =>
  text.replace(UNSEEN, (unseen) => NAMED[unseen] ?? `\\u{${unseen.codePointAt(0)?.toString(16)}}`).replaceAll("  ", " \\u{20}");

/** `node` or `nodejs`, with the version that some distributions add. @param {string} name */
exports.isNodeName = (name) => /^node(js)?(-?[\d.]+)?$/.test(name);
