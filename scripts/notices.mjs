// Writes the licences of the code that a platform's binaries carry, into the folder that holds them.
//
// usage: node scripts/notices.mjs FOLDER...    (each folder is named after its platform)

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { basename, dirname, join } from "node:path";

/**
 * @typedef {{ id: string, name: string, version: string, license: string, manifest_path: string, source: string | null, targets: { kind: string[] }[] }} Crate
 * @typedef {{ id: string, deps: { pkg: string, dep_kinds: { kind: string | null }[] }[] }} Resolved
 */

const folders = process.argv.slice(2);
const read = (/** @type {string[]} */ ...path) => fs.readFileSync(join(...path), "utf8").trim();

/**
 * The crates of others that are linked in. Those that only run in a build or a test are not.
 * @param {string} target
 */
function crates(target) {
  const args = ["metadata", "--locked", "--format-version", "1", "--filter-platform", target];
  /** @type {{ packages: Crate[], workspace_members: string[], resolve: { nodes: Resolved[] } }} */
  const { packages, workspace_members, resolve } = JSON.parse(execFileSync("cargo", args, { encoding: "utf8", maxBuffer: Infinity }));
  const macros = new Set(packages.filter(({ targets }) => targets.some(({ kind }) => kind.includes("proc-macro"))).map(({ id }) => id));
  const edges = new Map(resolve.nodes.map(({ id, deps }) => [id, deps]));
  const linked = new Set(workspace_members);
  for (const id of linked) {
    for (const { pkg, dep_kinds } of edges.get(id) ?? []) {
      if (dep_kinds.some(({ kind }) => kind === null) && !macros.has(pkg)) linked.add(pkg);
    }
  }
  return packages.filter(({ id, source }) => source && linked.has(id));
}

/** @param {Crate} crate */
function notice({ name, version, license, manifest_path }) {
  const folder = dirname(manifest_path);
  const files = fs.readdirSync(folder, { withFileTypes: true }).filter((file) => file.isFile() && /^(licen[sc]e|copy|notice)/i.test(file.name));
  return [`${name} ${version} (${license})`, ...files.map((file) => read(folder, file.name))];
}

/** @param {string} cpu */
function glibc(cpu) {
  const name = cpu === "x86_64" ? "libc6-dev" : "libc6-dev-arm64-cross";
  const release = execFileSync("dpkg-query", ["--show", "--showformat", "${Version}", `${name}:${cpu === "x86_64" ? "amd64" : "all"}`]);
  const system = /^PRETTY_NAME="(.*)"/m.exec(read("/etc/os-release"))?.[1];
  return [
    "The GNU C Library (LGPL-2.1-or-later)",
    `The command carries the library from the package ${name} ${release} of ${system}.\n` +
      "To link it with another, run scripts/pack in treeseal's source on a system that has that one.",
    read("/usr/share/doc", name, "copyright"),
    read("/usr/share/common-licenses/LGPL-2.1"),
  ];
}

for (const folder of folders) {
  const [os, arch] = basename(folder).split("-");
  const cpu = arch === "x64" ? "x86_64" : "aarch64";
  const notices = [
    ["The Rust standard library (MIT OR Apache-2.0)", "Copyright (c) The Rust Project Contributors"],
    ...crates(os === "linux" ? `${cpu}-unknown-linux-gnu` : `${cpu}-apple-darwin`).map(notice),
    ...(os === "linux" ? [glibc(cpu)] : []),
  ];
  fs.writeFileSync(join(folder, "THIRD-PARTY-NOTICES"), notices.map((parts) => `==== ${parts.join("\n\n")}\n`).join("\n"));
}
