// An npm registry on the loopback interface that serves a folder of tarballs.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";

export const manifestOf = (tarball) => JSON.parse(execFileSync("tar", ["-xzOf", tarball, "package/package.json"], { encoding: "utf8" }));

/** Its URL, and the paths that it has been asked for. */
export async function serve(t, folder) {
  const [documents, requests] = [new Map(), []];
  const server = createServer((request, response) => {
    const path = decodeURIComponent(request.url);
    requests.push(path);
    response.writeHead(documents.has(path) ? 200 : 404, { "content-type": path.endsWith(".tgz") ? "application/gzip" : "application/json" });
    response.end(documents.get(path) ?? "{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;

  for (const file of fs.readdirSync(folder)) {
    const [bytes, manifest] = [fs.readFileSync(join(folder, file)), manifestOf(join(folder, file))];
    const { name, version } = manifest;
    const dist = { tarball: `${url}/${name}/-/${file}`, integrity: `sha512-${createHash("sha512").update(bytes).digest("base64")}` };
    const versions = { [version]: { ...manifest, dist } };
    documents.set(`/${name}/-/${file}`, bytes);
    documents.set(`/${name}`, JSON.stringify({ name, "dist-tags": { latest: version }, versions, time: { [version]: new Date(0) } }));
  }
  return { url, requests };
}
