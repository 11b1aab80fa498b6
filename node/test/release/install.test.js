// Installs what scripts/pack has packed, as a user would. It needs only Node, and runs on every platform.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { installAcme, write } from "../support/install.js";
import { newcomer, PACKED, PLATFORM, standalone, version } from "../support/newcomer.js";
import { manifestOf } from "../support/registry.js";

const ACME = ["acme", "--package", "@acme/acme-cli"];
const VERIFY = `import { verify } from "treeseal"; console.log((await verify(JSON.parse(process.argv[1]))).digest);`;
const withAddon = (acme) => ["--input-type=module", "--eval", VERIFY, JSON.stringify(acme.request)];

/** A CLI is approved and protected, starts through its launcher, and is refused after an edit. */
async function protects(t, user) {
  const acme = installAcme(t);
  const env = { ...acme.env, HOME: user.home, PATH: `${user.home}/.local/share/treeseal/bin:${acme.bin}:${user.env.PATH}` };
  const published = join(user.home, "acme.tgz");
  execFileSync("tar", ["-czf", published, "-C", dirname(acme.root), basename(acme.root)], { env: { ...process.env, COPYFILE_DISABLE: "1" } });
  await user.ok("treeseal", ["approve", ...ACME, "--tarball", published], env);
  await user.ok("treeseal", ["protect"], env);

  await user.ok("acme", [], env);
  assert.equal(acme.starts().length, 1);
  acme.editOneByte();
  assert.deepEqual([(await user.run("acme", [], env)).status, acme.starts().length], [126, 1]);
}

for (const [kind, wanted] of [["the release", "treeseal"], ["the tarball for this machine", standalone(PLATFORM)]]) {
  test(`${kind} installs globally, and its command runs without Node`, async (t) => {
    const user = await newcomer(t);
    await user.ok("npm", ["install", "--global", wanted]);
    assert.equal(await user.ok("treeseal", ["--version"], { PATH: join(user.prefix, "bin") }), `treeseal ${version}`);
    await protects(t, user);

    const tarballs = user.registry.requests.filter((path) => path.endsWith(".tgz")).map((path) => path.split("/-/")[0]);
    if (wanted === "treeseal") assert.deepEqual(tarballs.sort(), [`/@treeseal/${PLATFORM}`, "/treeseal"]);
    else assert.deepEqual(user.registry.requests, []);
  });

  test(`${kind} installs in a project, where the addon and the command agree`, async (t) => {
    const [user, acme] = [await newcomer(t), installAcme(t)];
    await user.ok("npm", ["install", wanted]);
    const { digest } = JSON.parse(await user.ok("node_modules/.bin/treeseal", ["verify", ...ACME, "--json"], acme.env));
    assert.match(digest, /^blake3:/);
    assert.equal(await user.ok("node", withAddon(acme)), digest);
  });
}

test("no package has a script to run", () => {
  const tarballs = fs.readdirSync(PACKED, { recursive: true }).filter((name) => name.endsWith(".tgz"));
  assert.ok(tarballs.length >= 3);
  for (const name of tarballs) assert.equal(manifestOf(join(PACKED, name)).scripts, undefined, name);
});

test("the way to the command keeps the caller's variables, and runs nothing from PATH", async (t) => {
  const [user, acme] = [await newcomer(t), installAcme(t)];
  await user.ok("npm", ["install", "--global", "treeseal"]);
  for (const name of ["readlink", "uname"]) write(join(acme.bin, name), "#!/bin/sh\nexit 1", 0o755);
  write(acme.entrypoint, "#!/usr/bin/env node\nconsole.log(process.env.package, process.env.platform, process.argv.slice(2));");
  const env = { PATH: `${acme.bin}:${user.env.PATH}`, package: "mine", platform: "too" };
  assert.equal(await user.ok("treeseal", ["exec", ...ACME, "--", "", "a *"], env), "mine too [ '', 'a *' ]");
});

test("a platform package that is missing, or of another version, is named with the remedy", async (t) => {
  const [user, acme] = [await newcomer(t), installAcme(t)];
  await user.ok("npm", ["install", "treeseal"]);
  const manifest = join(user.project, "node_modules/@treeseal", PLATFORM, "package.json");
  write(manifest, { version: "0.0.1" });
  assert.match((await user.run("node", withAddon(acme))).stderr, /is 0\.0\.1, not .*install treeseal again/);

  fs.rmSync(dirname(manifest), { recursive: true });
  assert.match((await user.run("node", withAddon(acme))).stderr, /is not installed: .*optional dependencies/);
  const { status, stderr } = await user.run("node_modules/.bin/treeseal", ["--version"]);
  assert.equal(status, 125);
  assert.match(stderr, /is not installed: .*optional dependencies/);
});
