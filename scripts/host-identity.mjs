// Asks OpenClaw's own verifier about commands, many from one process. Needs Node 24.
//
// usage: node scripts/host-identity.mjs OPENCLAW_PACKAGE_DIR
//
// Each line of input is a request:  {"command", "env", "cwd", "runtimeArtifact"}
// Each line of output is an answer: {"identity", "ms"}, where a null identity is a refusal and `ms`
// is the time inside the verifier alone.
//
// The host remembers a PATH search for a minute, by command, PATH and working folder.
import { readFile, readdir } from "node:fs/promises";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const VERIFIER = "resolveCliExecutableIdentity";

/**
 * OpenClaw exports its verifier only from a bundle chunk, under a minified name.
 *
 * @param {string} dist
 * @returns {Promise<(request: unknown) => Promise<unknown>>}
 */
async function loadVerifier(dist) {
  for (const name of await readdir(dist)) {
    if (!name.startsWith("cli-auth-epoch-") || !name.endsWith(".mjs")) continue;
    const chunk = pathToFileURL(resolve(dist, name));
    const alias = new RegExp(`\\b${VERIFIER} as (\\w+)`).exec(await readFile(chunk, "utf8"));
    if (alias) return (await import(chunk.href))[alias[1]];
  }
  throw new Error(`no chunk in ${dist} exports ${VERIFIER}`);
}

if (process.argv.length !== 3) {
  console.error("usage: node scripts/host-identity.mjs OPENCLAW_PACKAGE_DIR");
  process.exit(2);
}

const verify = await loadVerifier(resolve(process.argv[2], "dist"));
for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  const started = performance.now();
  const identity = (await verify(request)) ?? null;
  console.log(JSON.stringify({ identity, ms: performance.now() - started }));
}
