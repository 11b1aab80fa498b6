// Lays out the acme CLI as `npm install --global` would, in a folder that goes when the test ends.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const runtimeArtifact = { kind: "bundled-package-tree", packageName: "@acme/acme-cli", entrypoint: "command" };
export const GUARDED = { main: false, worker: false, workerWithEnv: false, workerFromText: false, relaunch: false, userTool: true };
export const codes = (report) => report.findings.map(({ code }) => code);

/** A variable that scripts/test sets. */
export function provided(name) {
  if (!process.env[name]) throw new Error(`${name} is not set: run the tests with scripts/test`);
  return process.env[name];
}

export function scratch(t) {
  assert.ok(!fs.existsSync("/etc/treeseal/format"), "the tests would use this machine's /etc/treeseal: run them in a container");
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "treeseal test ")));
  t.after(() => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function write(file, content, mode) {
  fs.mkdirSync(dirname(file), { recursive: true });
  fs.writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content), { mode });
  return file;
}

/** Compiles the native stand-in. */
function compileClaude(file) {
  const { status, stderr } = spawnSync("cc", ["-o", file, here("claude.c")], { encoding: "utf8" });
  assert.equal(status, 0, stderr);
}

/** It can take the name and command of another CLI, to stand in for that one. A native one is claude.c. */
export function installAcme(t, { name = "@acme/acme-cli", command = "acme", native = false, home = scratch(t) } = {}) {
  const prefix = scratch(t);
  const root = join(prefix, "lib/node_modules", name);
  const [bin, log, entrypoint] = [join(prefix, "bin"), join(prefix, "starts.jsonl"), join(root, native ? command : "cli.cjs")];
  fs.cpSync(here("acme"), root, { recursive: true });
  if (native) compileClaude(entrypoint);
  write(join(root, "package.json"), { name, version: "1.2.3", bin: { [command]: basename(entrypoint) } });
  write(join(root, "notes.txt"), "a");
  write(join(prefix, "lib/node_modules/stowaway/index.js"), "module.exports = true;");
  write(log, "");
  fs.mkdirSync(bin);
  fs.symlinkSync(`../lib/node_modules/${name}/${basename(entrypoint)}`, join(bin, command));
  const env = { PATH: [bin, dirname(process.execPath), "/usr/bin", "/bin"].join(":"), HOME: home, ACME_LOG: log };
  function treeseal(...args) {
    const { status, stdout, stderr } = spawnSync(provided("TREESEAL_COMMAND"), args, { env, encoding: "utf8" });
    assert.equal(status, 0, stdout + stderr);
  }
  /** The install as it stands, as its publisher would release it. */
  function publish() {
    const tarball = join(scratch(t), "published.tgz");
    assert.equal(spawnSync("tar", ["czf", tarball, "-C", root, "--transform", "s,^[.],package,", "."]).status, 0);
    return tarball;
  }
  const declared = ["--package", name, ...(native ? ["--native", command] : [])];

  return {
    prefix,
    root,
    bin,
    entrypoint,
    env,
    request: { command: "acme", runtimeArtifact, env },
    /** What the CLI logged, each time it started. */
    starts: () => fs.readFileSync(log, "utf8").split("\n").filter(Boolean).map((line) => JSON.parse(line)),
    editOneByte: () => (native ? fs.appendFileSync(entrypoint, "b") : write(join(root, "notes.txt"), "b")),
    treeseal,
    publish,
    approve: (...flags) => treeseal("approve", command, ...declared, "--tarball", publish(), ...flags),
    seal() {
      const file = join(prefix, "acme.seal");
      treeseal("seal", command, ...declared, "-o", file);
      return file;
    },
  };
}
