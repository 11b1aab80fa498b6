// For each package root in the arguments, asks Node which files its declared dependencies lead to,
// transitively, by `require` and by `import`. Nothing is loaded.
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

function resolutions(name, folder) {
  const from = join(folder, "caller.js");
  const loaders = [
    () => createRequire(from).resolve(name),
    () => fileURLToPath(import.meta.resolve(name, pathToFileURL(from).href)),
  ];
  return loaders.flatMap((resolve) => {
    try {
      return [resolve()].filter((file) => existsSync(file));
    } catch {
      return [];
    }
  });
}

function explore(root) {
  const truth = { files: [], lacksRequired: false, ownerNeedsOutside: false };
  const isInside = (path) => `${path}/`.startsWith(`${root}/`);
  const reached = new Set([root]);
  for (const folder of reached) {
    const manifest = join(folder, "package.json");
    if (!existsSync(manifest)) continue;
    const { dependencies, optionalDependencies } = JSON.parse(readFileSync(manifest, "utf8"));
    for (const name of Object.keys({ ...dependencies, ...optionalDependencies })) {
      const files = resolutions(name, folder);
      if (name in dependencies) {
        truth.lacksRequired ||= files.length === 0;
        truth.ownerNeedsOutside ||= isInside(folder) && !files.every(isInside);
      }
      for (const file of files) {
        truth.files.push(file);
        reached.add(file.match(/^.*\/node_modules\/(@[^/]+\/)?[^/]+/)[0]);
      }
    }
  }
  return truth;
}

console.log(JSON.stringify(process.argv.slice(2).map(explore)));
