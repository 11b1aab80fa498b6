// A real OpenClaw gateway on the loopback interface, for what `agent --local` cannot ask for.

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { EventEmitter, on, once } from "node:events";
import { createServer } from "node:net";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Runs `use` with a client of the host's gateway, then stops the gateway. */
export async function withGateway(host, use) {
  const [port, token] = [await freePort(), randomUUID()];
  host.configure((config) => {
    config.gateway = { mode: "local", bind: "loopback", port, auth: { mode: "token", token }, controlUi: { enabled: false } };
  });
  const child = spawn(process.execPath, [host.script, "gateway", "run"], { ...host.options, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const closed = once(child, "close");
  let log = "";
  try {
    await new Promise((resolve, reject) => {
      closed.then(() => reject(new Error("the gateway stopped")));
      for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => /\[gateway\] ready/.test((log += text)) && resolve());
    });
    await use(await connect(port, token));
  } catch (error) {
    console.error(log);
    throw error;
  } finally {
    if (child.exitCode === null) process.kill(-child.pid, "SIGKILL");
    await closed;
  }
}

/** Sends an agent a message, and waits for the event that `ends` picks: by default, the end of the turn. */
export function chat({ finish }, agent, message, { ends = isEndOfTurn, ...more } = {}) {
  const idempotencyKey = randomUUID();
  const request = { sessionKey: `agent:${agent}:main`, message, idempotencyKey, ...more };
  return finish("chat.send", request, (frame) => frame.payload?.runId === idempotencyKey && ends(frame));
}

const isEndOfTurn = ({ event, payload }) => event === "chat" && ["final", "error"].includes(payload.state);

async function connect(port, token) {
  const socket = new WebSocket(`ws://127.0.0.1:${port}`);
  const frames = new EventEmitter();
  socket.onmessage = ({ data }) => frames.emit("frame", JSON.parse(data));
  socket.onclose = () => frames.emit("close");

  async function next(matches) {
    for await (const [frame] of on(frames, "frame", { close: ["close"] })) if (matches(frame)) return frame;
    throw new Error("the gateway closed the connection");
  }

  /** The answer to a request: `{ ok, payload, error }`. */
  function call(method, params) {
    const id = randomUUID();
    socket.send(JSON.stringify({ type: "req", id, method, params }));
    return next((frame) => frame.id === id);
  }

  /** Sends a request that must be accepted, and waits for the payload of the event that ends its work. */
  async function finish(method, params, ends) {
    const accepted = call(method, params).then(({ ok, error }) => ok || Promise.reject(new Error(`${method}: ${error.message}`)));
    const [{ payload }] = await Promise.all([next((frame) => frame.type === "event" && ends(frame)), accepted]);
    return payload;
  }

  const client = { id: "gateway-client", mode: "backend", version: "1", platform: process.platform };
  await next(({ event }) => event === "connect.challenge");
  const hello = await call("connect", { minProtocol: 1, maxProtocol: 99, client, role: "operator", scopes: ["operator.admin"], auth: { token } });
  if (!hello.ok) throw new Error(hello.error.message);
  return { call, finish };
}
