// Times the npm package's `verify` from inside Node.
//
// usage: node node-api.mjs PACKAGE_ENTRY
//
// Each line of input is a request. Each line of output is {"ms", "stall"}: the call's time, and the
// longest gap meanwhile between the ticks of a 1 ms timer, which overstates a stall by that period.
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";

/** @type {{ verify(request: unknown): Promise<{ verdict: string }> }} */
const { verify } = await import(pathToFileURL(process.argv[2]).href);

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  const started = performance.now();
  let [tick, stall] = [started, 0];
  const timer = setInterval(() => {
    const now = performance.now();
    [tick, stall] = [now, Math.max(stall, now - tick)];
  }, 1);
  const { verdict } = await verify(request);
  const ms = performance.now() - started;
  await setTimeout(2);
  clearInterval(timer);
  if (verdict !== "verified") throw new Error(`${request.command} was ${verdict}`);
  console.log(JSON.stringify({ ms, stall }));
}
