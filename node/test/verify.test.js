import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { getEventListeners, once } from "node:events";
import fs from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { addonPath } from "../lib/binaries.js";
import { Worker } from "node:worker_threads";
import { run } from "../lib/addon.js";
import { handoff, RefusalError, verify } from "../lib/index.js";
import { codes, GUARDED, here, installAcme, provided, runtimeArtifact, write } from "./support/install.js";

function commandLineReport(acme) {
  const args = ["verify", "acme", "--package", "@acme/acme-cli", "--json"];
  return JSON.parse(spawnSync(provided("TREESEAL_COMMAND"), args, { env: acme.env }).stdout);
}

function watchStarts(t) {
  const { Call } = createRequire(import.meta.url)(addonPath());
  return t.mock.method(Call.prototype, "run");
}

test("a report is the command line's, verified or refused", async (t) => {
  const acme = installAcme(t);
  const verified = await verify(acme.request);
  assert.equal(verified.verdict, "verified");
  assert.deepEqual(verified, commandLineReport(acme));

  fs.symlinkSync("/etc", join(acme.root, "link"));
  const refused = await verify(acme.request);
  assert.deepEqual(codes(refused), ["redirecting-symlink"]);
  assert.deepEqual(refused, commandLineReport(acme));
});

test("a long report arrives whole and in order", async (t) => {
  const acme = installAcme(t);
  for (let n = 0; n < 700; n++) write(join(acme.root, `node_modules/p${n}/package.json`), { name: `p${n}`, version: "1.0.0-é\n" });
  const report = await verify(acme.request);
  assert.equal(report.packages.length, 701);
  assert.deepEqual(report, commandLineReport(acme));
});

test("no part of an answer is parsed in one long piece, however deep its lists lie", async (t) => {
  const acme = installAcme(t);
  const seal = acme.seal();
  const added = Array.from({ length: 4000 }, (_, n) => `added-${n}`).sort();
  for (const name of added) write(join(acme.root, name), "");

  const parse = t.mock.method(JSON, "parse");
  const { changes } = await verify({ seal, env: acme.env });
  const lengths = parse.mock.calls.map((call) => call.arguments[0].length);
  assert.deepEqual(changes.packages[0].files, added.map((path) => ({ path, change: "added" })));
  assert.ok(lengths.length > 1 && lengths.every((length) => length < 16 * 1024), String(lengths));
});

test("a request's folder and options reach the verifier", async (t) => {
  const acme = installAcme(t);
  assert.equal((await verify({ ...acme.request, command: "./acme", cwd: acme.bin })).verdict, "verified");
  assert.deepEqual(codes(await verify({ ...acme.request, limits: { maxFiles: 2 } })), ["oversized-tree"]);
  assert.deepEqual(codes(await verify({ command: "acme", env: acme.env })), ["no-declaration"]);
});

test("an unusable request rejects, and names the cause", async () => {
  for (const [request, cause] of [
    [undefined, /must be an object/],
    ["gemini", /must be an object/],
    [{}, /`command` or a `seal`/],
    [{ command: 7 }, /command: .*expected a string/],
    [{ command: "a", env: { DEBUG: 1 } }, /env\.DEBUG/],
    [{ command: "a", bindExternals: true }, /unknown field `bindExternals`/],
    [{ command: "a", limits: { maxFiles: -1 } }, /limits\.maxFiles/],
    [{ command: "a", runtimeArtifact: { ...runtimeArtifact, kind: "zip" } }, /runtimeArtifact\.kind.*`zip`/],
    [{ command: "a", seal: here("absent.seal") }, /absent\.seal/],
  ]) {
    await assert.rejects(verify(request), cause);
  }
});

test("a seal supplies the request, and catches a one-byte edit", async (t) => {
  const acme = installAcme(t);
  const request = { seal: acme.seal(), env: acme.env };
  assert.equal((await verify(request)).verdict, "verified");
  assert.deepEqual(codes(await verify({ ...request, command: "absent" })), ["command-not-found"]);

  acme.editOneByte();
  assert.equal((await verify(acme.request)).verdict, "verified");
  assert.deepEqual(codes(await verify(request)), ["seal-mismatch"]);
  await assert.rejects(handoff(request), (error) => error instanceof RefusalError && codes(error.report)[0] === "seal-mismatch");
});

test("a report names the options that widen a seal's, and a seal that others can write is refused", async (t) => {
  const acme = installAcme(t);
  const request = { seal: acme.seal(), env: acme.env };
  assert.equal((await verify(request)).widened, undefined);
  const { widened } = await verify({ ...request, cwd: acme.root, allowLoad: ["."], limits: { maxFiles: 300000 } });
  assert.deepEqual(widened, [{ option: "allowLoad", value: acme.root }, { option: "maxFiles", value: "300000" }]);

  fs.chmodSync(request.seal, 0o666);
  assert.deepEqual(codes(await verify(request)), ["untrusted-writer"]);
});

test("a deleted working folder stops no command on PATH", (t) => {
  const acme = installAcme(t);
  const gone = join(acme.prefix, "gone");
  fs.mkdirSync(gone);
  const script = `const [, library, gone, request] = process.argv;
    import(library).then(async ({ verify }) => {
      process.chdir(gone);
      require("node:fs").rmdirSync(gone);
      console.log((await verify(JSON.parse(request))).verdict);
    });`;
  const args = ["--eval", script, new URL("../lib/index.js", import.meta.url).href, gone, JSON.stringify(acme.request)];
  assert.equal(execFileSync(process.execPath, args, { encoding: "utf8" }), "verified\n");
});

test("with signers, a seal counts only once a listed key has signed it", async (t) => {
  const acme = installAcme(t);
  const seal = acme.seal();
  const [key, signers] = [`${seal}.key`, `${seal}.signers`];
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
  write(signers, `auditor ${fs.readFileSync(`${key}.pub`, "utf8")}`);
  const request = { seal, signers, env: acme.env };
  assert.deepEqual(codes(await verify(request)), ["bad-signature"]);
  await assert.rejects(handoff(request), RefusalError);
  await assert.rejects(verify({ ...acme.request, signers }), /only with a `seal`/);

  execFileSync("ssh-keygen", ["-q", "-Y", "sign", "-n", "treeseal", "-f", key, seal]);
  assert.equal((await verify(request)).verdict, "verified");
});

test("a handoff starts the command under the guard, without the variables that load code", async (t) => {
  const acme = installAcme(t);
  const request = { ...acme.request, env: { ...acme.env, NODE_PATH: "/elsewhere", UNSET: undefined }, cwd: acme.prefix };
  const { program, argv0, args, env, cwd, removed } = await handoff(request);
  assert.deepEqual([env, removed], [acme.env, ["NODE_PATH"]]);

  execFileSync(program, [...args, "two words"], { argv0, env, cwd, input: "" });
  const [start] = acme.starts();
  assert.deepEqual([start.args, start.cwd, start.stowaway], [["two words"], acme.prefix, GUARDED]);
});

test("a refusal's message is short, and a file's name cannot forge a line of it", async (t) => {
  const acme = installAcme(t);
  for (let n = 0; n < 120; n++) fs.symlinkSync("/etc", join(acme.root, `${n}\nverified\x1b[2J`));
  const { message } = await handoff(acme.request).catch((error) => error);
  assert.match(message, /^treeseal refused acme\n(\[redirecting-symlink\] .*\nhelp: .*\n){3}and 117 more$/);
  assert.ok(!message.includes("\x1b"));
});

test("concurrent calls each get their own answer, and leave threads for the file system", async (t) => {
  const acme = installAcme(t);
  const commands = Array.from({ length: 24 }, (_, n) => (n < 12 ? "acme" : `absent-${n}`));
  const started = watchStarts(t);
  const calls = commands.map((command) => verify({ ...acme.request, command }));
  assert.equal(started.mock.callCount(), 2);

  const answers = (await Promise.all(calls)).map(({ command, verdict }) => [command, verdict]);
  assert.deepEqual(answers, commands.map((command) => [command, command === "acme" ? "verified" : "refused"]));
});

test("an abort rejects a call that is yet to start, running or waiting, and no other", async (t) => {
  const acme = installAcme(t);
  const reason = new Error("no longer wanted");
  await assert.rejects(verify({ ...acme.request, signal: AbortSignal.abort(reason) }), reason);

  const [aborting, patient] = [new AbortController(), new AbortController()];
  const aborted = Array.from({ length: 4 }, () => verify({ ...acme.request, signal: aborting.signal }));
  const other = verify({ ...acme.request, signal: patient.signal });
  aborting.abort(reason);
  await Promise.all(aborted.map((call) => assert.rejects(call, reason)));
  assert.equal((await other).verdict, "verified");
  assert.deepEqual(getEventListeners(patient.signal, "abort"), []);
});

test("an abort stops the verifier itself", async (t) => {
  const acme = installAcme(t);
  const started = watchStarts(t);
  // Sparse, and far too large to hash before the abort arrives.
  fs.truncateSync(write(join(acme.root, "large"), ""), 3 * 2 ** 30);

  const controller = new AbortController();
  const call = verify({ ...acme.request, signal: controller.signal });
  controller.abort();
  await assert.rejects(call, { name: "AbortError" });
  assert.match(String(await started.mock.calls[0].result), /"code":"cancelled"/);
});

test("a panic rejects, and the next call works", async (t) => {
  const job = { action: "panic", command: "acme", env: {}, cwd: "/", options: {} };
  await assert.rejects(run(job), /treeseal panicked: as the test asked/);
  assert.equal((await verify(installAcme(t).request)).verdict, "verified");
});

test("it works in a worker, which may be ended during a call", async (t) => {
  const script = `
    const { parentPort, workerData: { library, request } } = require("node:worker_threads");
    import(library).then(async ({ verify }) => {
      const { verdict } = await verify(request);
      verify(request);
      parentPort.postMessage(verdict);
    });`;
  const workerData = { library: import.meta.resolve("../lib/index.js"), request: installAcme(t).request };
  const worker = new Worker(script, { eval: true, workerData });
  assert.deepEqual(await once(worker, "message"), ["verified"]);
  await worker.terminate();
});

test("a handoff takes the command's arguments, and checks each file whenever it is spawned", async (t) => {
  const acme = installAcme(t);
  const { program, argv0, args, env, cwd } = await handoff(acme.request, ["--env-file=missing"]);
  const start = () => spawnSync(program, args, { argv0, env, cwd, encoding: "utf8" });
  assert.ok(!args.includes("--env-file=missing"));
  assert.deepEqual([start().status, start().status], [0, 0]);
  fs.appendFileSync(args.at(-2), "\nconsole.log('outside')");
  const { status, stdout, stderr } = start();
  assert.deepEqual([status, stdout], [126, ""]);
  assert.match(stderr, /changed after the command was verified/);
});
