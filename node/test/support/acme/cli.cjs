#!/usr/bin/env node
// A stand-in for an AI CLI. It answers in the format asked for, and logs how it was started.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { Worker } = require("node:worker_threads");

const args = process.argv.slice(2);
const option = (name) => (args.includes(name) ? args[args.indexOf(name) + 1] : undefined);
const contents = (name) => option(name) && fs.readFileSync(option(name), "utf8");

/** Whether the package that lies beside this one, and is no part of it, can be loaded. */
function loadsStowaway() {
  try {
    return require("stowaway");
  } catch {
    return false;
  }
}

async function main() {
  const worker = require.resolve("./worker.cjs");
  const ask = (options, script = worker) => new Promise((resolve) => new Worker(script, options).once("message", resolve));
  const run = (...argv) => execFileSync(process.execPath, argv, { encoding: "utf8" }).trim() === "true";
  const start = {
    args,
    // The Codex harness keeps its end open.
    stdin: args.includes("app-server") ? "" : fs.readFileSync(0, "utf8"),
    system: contents("--system-file"),
    mcp: contents("--mcp-config"),
    image: option("--image") && fs.readFileSync(option("--image"), "base64"),
    node: process.execPath,
    script: process.argv[1],
    cwd: process.cwd(),
    env: process.env,
    stowaway: {
      main: loadsStowaway(),
      worker: await ask(),
      workerWithEnv: await ask({ env: {} }),
      workerFromText: await ask({ eval: true }, `require(${JSON.stringify(worker)})`),
      relaunch: run(...process.execArgv, __filename, "--probe"),
      userTool: run("--print", `require(${JSON.stringify(`${__dirname}/../../stowaway`)})`),
    },
  };
  fs.appendFileSync(process.env.ACME_LOG, `${JSON.stringify(start)}\n`);

  const text = `acme answers ${option("--resume") ? "again" : "first"}`;
  const session_id = option("--resume") ?? "acme-session-1";
  const records = {
    json: [{ session_id, response: text }],
    "stream-json": [{ type: "init", session_id }, { type: "message", role: "assistant", content: text, delta: true }, { type: "result", status: "success" }],
  }[option("--output-format")];
  console.log(records?.map((record) => JSON.stringify(record)).join("\n") ?? text);
}

exports.loadsStowaway = loadsStowaway;
if (args.includes("--probe")) console.log(loadsStowaway());
else if (args.includes("--version")) fs.appendFileSync(process.env.ACME_LOG, `${JSON.stringify({ args })}\n`);
else if (require.main === module) main();
