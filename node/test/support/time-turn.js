// For the benchmark: prints the milliseconds of real OpenClaw turns, as [unprotected, protected] pairs.

import { installAcme, provided } from "./install.js";
import { openclaw } from "./openclaw.js";

const ROUNDS = 5;
const cleanups = [];
const t = { after: (cleanup) => cleanups.push(cleanup) };

async function succeed(running) {
  const { status, output } = await running;
  if (status !== 0) throw new Error(output);
}

async function home(isProtected) {
  const gemini = installAcme(t, { name: "@google/gemini-cli", command: "gemini" });
  const host = openclaw(t, gemini);
  host.configure((config) => delete config.plugins);
  if (isProtected) {
    gemini.approve();
    await succeed(host.run("plugins", "install", "--force", "--accept-capabilities", provided("TREESEAL_TARBALL")));
  }
  return async () => {
    const started = performance.now();
    await succeed(host.run("agent", "--local", "--session-id", "t", "--model", "google-gemini-cli/flash", "--message", "hello"));
    if (gemini.starts().at(-1).stowaway.main === isProtected) throw new Error("the turn was not protected as asked");
    return performance.now() - started;
  };
}

try {
  const [bare, held] = [await home(false), await home(true)];
  const rounds = [];
  for (let round = 0; round <= ROUNDS; round += 1) rounds.push([await bare(), await held()]);
  console.log(JSON.stringify(rounds.slice(1)));
} finally {
  for (const cleanup of cleanups) cleanup();
}
