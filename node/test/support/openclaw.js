// A real OpenClaw with a home of its own, and plugins installed as a user would install them.

import { execFile, execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { here, provided, scratch, write } from "./install.js";

export const hostRoot = () => join(provided("TREESEAL_INPUTS"), "openclaw/lib/node_modules/openclaw");

/** A copy of the example plugin, outside the checkout, with the packed treeseal as its dependency. */
export function installExample(t) {
  const folder = join(scratch(t), "acme-cli");
  fs.cpSync(here("../../examples/acme-cli"), folder, { recursive: true });
  execFileSync("npm", ["install", "--offline", "--ignore-scripts", "--no-save", provided("TREESEAL_TARBALL")], { cwd: folder, stdio: "pipe" });
  return folder;
}

/** The example, with an entry that takes its backend's shape from the plugin's configuration. */
export function installVariant(t) {
  const folder = installExample(t);
  fs.cpSync(here("variant.js"), join(folder, "index.js"));
  const manifest = join(folder, "openclaw.plugin.json");
  write(manifest, { ...JSON.parse(fs.readFileSync(manifest, "utf8")), configSchema: { type: "object" } });
  return folder;
}

export function openclaw(t, acme, { env, ...plugins } = {}) {
  const [home, temporary] = [acme.env.HOME, scratch(t)];
  const file = join(home, ".openclaw/openclaw.json");

  const script = join(hostRoot(), "openclaw.mjs");
  const options = { cwd: home, env: { ...acme.env, ...env, TMPDIR: temporary } };
  const start = (program, args) =>
    new Promise((resolve) => {
      const child = execFile(program, args, options, (_, stdout, stderr) =>
        resolve({ status: child.exitCode, stdout, output: stdout + stderr }),
      );
      child.stdin.end();
    });
  const run = (...args) => start(process.execPath, [script, ...args]);

  /** Forgets every session, and enables these plugins. */
  function reset({ paths = [], entries = {} }) {
    fs.rmSync(join(home, ".openclaw"), { recursive: true, force: true });
    const enabled = Object.entries(entries).map(([id, entry]) => [id, { enabled: true, ...entry }]);
    write(file, {
      logging: { file: join(home, "openclaw.log") },
      plugins: { allow: Object.keys(entries), load: { paths }, entries: Object.fromEntries(enabled) },
    });
  }

  reset(plugins);
  return {
    script,
    options,
    run,
    typed: (line) => start("/bin/sh", ["-c", line]),
    reset,
    turn: (message, ...args) => run("agent", "--local", "--session-id", "t", "--model", "acme-cli/large", "--message", message, ...args),
    configure(edit) {
      const config = JSON.parse(fs.readFileSync(file, "utf8"));
      edit(config);
      write(file, config);
    },
  };
}
