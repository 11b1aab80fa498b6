// A user with a new home, who has Node and npm and no Rust, and the tarballs of scripts/pack.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { here, scratch, write } from "./install.js";
import { serve } from "./registry.js";

export const PACKED = here("../../../target/npm");
export const PLATFORM = `${process.platform}-${process.arch}`;
export const { version } = JSON.parse(fs.readFileSync(here("../../package.json"), "utf8"));
export const standalone = (platform) => join(PACKED, `treeseal-${version}-${platform}.tgz`);

export async function newcomer(t) {
  const [home, registry] = [scratch(t), await serve(t, join(PACKED, "registry"))];
  const [prefix, project, tools] = ["prefix", "project", "tools"].map((name) => join(home, name));
  write(join(project, "package.json"), { private: true });
  write(join(home, ".npmrc"), `registry=${registry.url}\nprefix=${prefix}\naudit=false\nfund=false\nupdate-notifier=false\n`);

  // Whole folders of the system would bring a Rust that it has installed.
  fs.mkdirSync(tools);
  for (const name of ["node", "npm", "npx"]) fs.symlinkSync(join(dirname(process.execPath), name), join(tools, name));
  for (const name of ["sh", "sed", "dirname", "uname"]) fs.symlinkSync([`/usr/bin/${name}`, `/bin/${name}`].find(fs.existsSync), join(tools, name));
  // As root, yarn keeps its cache outside the home.
  const env = { HOME: home, TMPDIR: scratch(t), PATH: `${prefix}/bin:${tools}`, YARN_CACHE_FOLDER: join(home, "yarn") };

  const run = (program, args, more) =>
    new Promise((resolve) => {
      const child = execFile(program, args, { cwd: project, env: { ...env, ...more } }, (error, stdout, stderr) =>
        resolve({ status: error?.code ?? error?.signal ?? 0, stdout, stderr }),
      );
      child.stdin?.end();
    });
  /** The output of a program that has to succeed. */
  async function ok(...call) {
    const { status, stdout, stderr } = await run(...call);
    assert.equal(status, 0, stdout + stderr);
    return stdout.trim();
  }
  assert.equal((await run("cargo", ["--version"])).status, "ENOENT");
  return { home, prefix, project, registry, env, run, ok };
}
