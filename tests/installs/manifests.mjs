// Says how this Node or its npm reads the manifests under each package root in the arguments.
// Nothing is loaded from them.
//
// usage: manifests.mjs node ROOT...       where `dep` leads, by `require` and by `import`
//        manifests.mjs NPM_CLI ROOT...    what npm takes the package for
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const [reader, ...roots] = process.argv.slice(2);

// A string reaches the system as UTF-8.
const text = (value) => (typeof value === "string" && value ? Buffer.from(value).toString() : null);

function byNode(root) {
  const from = join(root, "caller.js");
  const truth = { files: [], rejects: false };
  for (const resolve of [
    () => createRequire(from).resolve("dep"),
    () => createRequire(from).resolve("./node_modules/dep"),
    () => fileURLToPath(import.meta.resolve("dep", pathToFileURL(from).href)),
  ]) {
    try {
      truth.files.push(...[text(resolve())].filter((file) => existsSync(file)));
    } catch (error) {
      truth.rejects ||= error.code === "ERR_INVALID_PACKAGE_CONFIG";
    }
  }
  return truth;
}

async function byNpm(root) {
  const Arborist = createRequire(reader)("@npmcli/arborist");
  const tree = await new Arborist({ path: root }).loadActual();
  const { name, version, bin, scripts } = tree.package;
  return {
    name: text(name),
    version: text(version),
    target: text(bin?.acme),
    postinstall: text(scripts?.postinstall),
    lacksRequired: [...tree.edgesOut.values()].some((edge) => edge.missing),
  };
}

const truths = [];
for (const root of roots) truths.push(await (reader === "node" ? byNode : byNpm)(root));
console.log(JSON.stringify(truths));
