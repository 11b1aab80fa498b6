// Finds the simple commands in a shell's text, and writes changed words back into it.
//
// Nothing is expanded. Reading ends where words may stop being commands, so that data is never rewritten.
"use strict";

/** A comment, a redirection, a word or an operator. */
const TOKEN = /(?:[ \t]|\\\n)*(?:#.*|((?:&|\d*)[<>]+[&|]?)|((?:[^\s"'\\;&|<>()`]|\\[^]|"(?:[^"\\]|\\[^])*"|'[^']*')+)|([\n;&|()]))/gy;
/** The start of a here-document, an array, a pattern, arithmetic or a function's body. */
const OPENS_DATA = /^(\d*<<|[^\s"';&|()]*[=@*+?!]\(|\(\(|\(\s*\))/;
/** Inside these, quotes and spaces follow other rules. */
const NESTS = /\$[(']|`|\$\{(?!\w+\})/;
const DATA_KEYWORD = /^(case|function|\[\[)$/;
const KEYWORD = /^([!{]|if|then|elif|else|while|until|do)$/;
/** After one of these, a bare name may mean another program. */
const MOVES_NAMES = /PATH|\b(source|eval|alias)\b|(^|[\s;&|(])\.\s/;

/** @typedef {{ text: string, raw: string, at: number }} Word */

/** @param {string} raw */
const unquoted = (raw) =>
  raw.replace(/\\([^])|'([^']*)'|"((?:[^"\\]|\\[^])*)"/g, (_, escaped, single, double) => escaped ?? single ?? double.replace(/\\([$`"\\])/g, "$1"));
/** @param {string} text */
const quoted = (text) => text && `'${text.replaceAll("'", "'\\''")}'`;

/** @param {string} script */
function commandsOf(script) {
  /** @type {Word[][]} */
  const commands = [[]];
  let [isTarget, isAfterBracket] = [false, false];
  for (const match of script.matchAll(TOKEN)) {
    const [whole, redirection, raw, operator] = match;
    const at = match.index + whole.length - (redirection ?? raw ?? operator ?? "").length;
    const words = commands[commands.length - 1];
    if (OPENS_DATA.test(script.slice(at, at + 200)) || NESTS.test(raw) || (!words.length && DATA_KEYWORD.test(raw))) {
      // What comes before a `(` is a function's name.
      if (operator) commands.pop();
      break;
    }
    // The words after `$(…)` belong to the command before it.
    if (operator) isAfterBracket = operator === ")";
    if (operator) commands.push([]);
    else if (raw && !isTarget && !isAfterBracket && (words.length || !KEYWORD.test(raw))) words.push({ text: unquoted(raw), raw, at });
    isTarget = Boolean(redirection);
  }
  return commands.filter((words) => words.length);
}

/**
 * The text that stands for a word's replacement. What was there stays as it was written.
 * @param {Word} word
 * @param {string[]} replacement
 */
const spelling = ({ text, raw }, replacement) =>
  replacement.map((it) => (it.endsWith(text) ? quoted(it.slice(0, it.length - text.length)) + raw : quoted(it))).join(" ");

/**
 * @param {string} script
 * @param {(words: string[]) => string[][]} replace Says what takes the place of each word of a command.
 */
exports.rewrite = (script, replace) => {
  const namesMayMove = MOVES_NAMES.test(script);
  /** @param {Word} word @param {string[]} replacement */
  const keepsMeaning = ({ text, raw }, replacement) =>
    replacement.includes(text) || !(replacement.some((it) => it.endsWith(`/${text}`)) ? namesMayMove : /[$`]/.test(raw));
  let [result, done] = ["", 0];
  for (const words of commandsOf(script)) {
    const replacements = replace(words.map((word) => word.text));
    if (!words.every((word, index) => keepsMeaning(word, replacements[index]))) continue;
    for (const [index, word] of words.entries()) {
      result += script.slice(done, word.at) + spelling(word, replacements[index]);
      done = word.at + word.raw.length;
    }
  }
  return result + script.slice(done);
};
