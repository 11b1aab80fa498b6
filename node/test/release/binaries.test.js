// What the packed binaries of each platform need from a system. It runs on Linux x64.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { installAcme, provided, scratch } from "../support/install.js";
import { standalone } from "../support/newcomer.js";

const tools = (path) => join(provided("TREESEAL_INPUTS"), "cross", path);
const run = (program, args, options) => execFileSync(program, args, { encoding: "utf8", ...options });
const llvm = (name, ...args) => run(tools(`env/lib/rustlib/x86_64-unknown-linux-gnu/bin/llvm-${name}`), args);
const matches = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found);
const needs = (platform) => ({ skip: !fs.existsSync(standalone(platform)) && `${platform} was not packed` });

function unpack(t, platform) {
  const folder = scratch(t);
  run("tar", ["-xzf", standalone(platform), "-C", folder, "--strip-components", "3", `package/native/${platform}`]);
  return { folder, command: join(folder, "treeseal"), addon: join(folder, "treeseal.node") };
}

// The first processors of each architecture, so that no later instruction goes unnoticed.
for (const [arch, cpu, oldest, loader] of [
  ["x64", "x86_64", "qemu64", "ld-linux-x86-64.so.2"],
  ["arm64", "aarch64", "cortex-a53", "ld-linux-aarch64.so.1"],
]) {
  test(`the linux-${arch} command is static, and finds the same digest on an old processor`, needs(`linux-${arch}`), (t) => {
    const { command } = unpack(t, `linux-${arch}`);
    const headers = llvm("objdump", "--private-headers", command);
    assert.match(headers, /LOAD/);
    assert.doesNotMatch(headers, /INTERP|NEEDED|RPATH|RUNPATH/);

    const { bin, env, root } = installAcme(t);
    fs.writeFileSync(join(root, "large"), Buffer.alloc(3_000_001, "several chunks"));
    const verify = ["verify", "acme", "--package", "@acme/acme-cli", "--json"];
    const native = JSON.parse(run(unpack(t, "linux-x64").command, verify, { env }));
    // An interpreter has to be of the command's own architecture. It is only hashed.
    fs.copyFileSync(command, join(bin, "node"));
    const emulated = JSON.parse(run(`qemu-${cpu}`, ["-cpu", oldest, command, ...verify], { env }));
    assert.deepEqual([emulated.verdict, emulated.digest], ["verified", native.digest]);
  });

  test(`the linux-${arch} addon needs only glibc 2.17, and searches no folder of the builder's`, needs(`linux-${arch}`), (t) => {
    const { addon } = unpack(t, `linux-${arch}`);
    assert.doesNotMatch(llvm("objdump", "--private-headers", addon), /RPATH|RUNPATH/);
    const glibc = tools(`env/${cpu}-conda-linux-gnu/sysroot/lib64`);
    const libgcc = dirname(run(tools(`env/bin/${cpu}-conda-linux-gnu-gcc`), ["-print-file-name=libgcc_s.so.1"]));
    const { stdout, stderr } = spawnSync(`qemu-${cpu}`, [join(glibc, loader), "--library-path", `${glibc}:${libgcc}`, "--list", addon]);
    assert.equal(String(stderr), "");
    assert.match(fs.realpathSync(matches(String(stdout), /libc\.so\.6 => (.+) \(/g)[0]), /libc-2\.17\.so$/);
  });

  test(`the darwin-${arch} binaries need only libSystem`, needs(`darwin-${arch}`), (t) => {
    const { command, addon } = unpack(t, `darwin-${arch}`);
    for (const file of [command, addon]) {
      const headers = llvm("objdump", "--macho", "--private-headers", file);
      assert.match(headers, arch === "x64" ? /MH_MAGIC_64 +X86_64/ : /MH_MAGIC_64 +ARM64/);
      assert.deepEqual([...new Set(matches(headers, /LC_LOAD_DYLIB\n.*\n *name (\S+)/g))], ["/usr/lib/libSystem.B.dylib"]);
      // Apple's processors run no code without a signature.
      if (arch === "arm64") assert.match(headers, /LC_CODE_SIGNATURE/);
    }
    assert.match(llvm("nm", "--defined-only", addon), /_napi_register_module_v1/);
  });
}

test("the Linux command runs where there is no C library", (t) => {
  const { folder } = unpack(t, "linux-x64");
  assert.match(run("unshare", ["--map-root-user", "--root", folder, "/treeseal", "explain"]), /seal-mismatch/);
});

test("the binaries come with the licences of what they carry", (t) => {
  const notices = (platform) => fs.readFileSync(join(unpack(t, platform).folder, "THIRD-PARTY-NOTICES"), "utf8");
  assert.match(notices("linux-x64"), /==== blake3 .*==== ed25519-dalek .*==== The GNU C Library.*LESSER GENERAL PUBLIC LICENSE/s);
  assert.doesNotMatch(notices("linux-x64"), /==== (proptest|syn) /);
});
