// Lays out the npm packages around binaries that scripts/pack has built, and packs them.
//
// usage: node scripts/packages.mjs BUILT OUTPUT
//
// BUILT has a folder for each platform of the release.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const [built, output] = process.argv.slice(2);
const platforms = fs.readdirSync(built);
const checkout = fileURLToPath(new URL("..", import.meta.url));
const source = JSON.parse(fs.readFileSync(join(checkout, "node/package.json"), "utf8"));
const { name, version, license, repository } = source;

/** Paths in a package, and where each comes from. */
const licences = Object.fromEntries(["LICENSE-APACHE", "LICENSE-MIT"].map((file) => [file, join(checkout, file)]));
const portable = Object.fromEntries(
  [...source.files, "README.md"].filter((file) => !/^(native|LICENSE-\*)$/.test(file)).map((file) => [file, join(checkout, "node", file)]),
);

/**
 * @param {string} tarball
 * @param {object} manifest
 * @param {Record<string, string>} files
 */
function pack(tarball, manifest, files) {
  const folder = fs.mkdtempSync(join(tmpdir(), "treeseal-pack-"));
  try {
    for (const [path, from] of Object.entries({ ...files, ...licences })) fs.cpSync(from, join(folder, path), { recursive: true });
    fs.writeFileSync(join(folder, "package.json"), `${JSON.stringify({ ...manifest, scripts: undefined, files: undefined }, null, 2)}\n`);
    const packed = execFileSync("npm", ["pack", "--silent"], { cwd: folder, encoding: "utf8" }).trim();
    fs.cpSync(join(folder, packed), resolve(output, tarball));
    console.log(join(output, tarball));
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

// Only a release names the platform packages. A tarball for one machine asks no registry for anything.
const optionalDependencies = Object.fromEntries(platforms.map((platform) => [`@${name}/${platform}`, version]));
pack(`registry/${name}-${version}.tgz`, { ...source, optionalDependencies }, portable);

for (const platform of platforms) {
  const [os, cpu] = platform.split("-");
  // There is no `libc`, as the command runs on musl too. Yarn has to unzip a package that holds a program.
  const only = { os: [os], cpu: [cpu], preferUnplugged: true };
  const description = `The treeseal command and Node addon for ${platform}`;
  const binaries = join(built, platform);
  const manifest = { name: `@${name}/${platform}`, version, description, license, repository, ...only };
  pack(`registry/${name}-${platform}-${version}.tgz`, manifest, { ".": binaries });

  const bin = { treeseal: `native/${platform}/treeseal` };
  pack(`${name}-${version}-${platform}.tgz`, { ...source, ...only, bin }, { ...portable, [`native/${platform}`]: binaries });
}
