// The release under the other package managers, and as a plugin of the real OpenClaw.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { installAcme, provided, runtimeArtifact } from "../support/install.js";
import { newcomer, version } from "../support/newcomer.js";
import { installVariant, openclaw } from "../support/openclaw.js";

const VERIFY = `import { verify } from "treeseal"; console.log((await verify(JSON.parse(process.argv[1]))).verdict);`;

for (const manager of ["pnpm10", "pnpm12", "yarn", "bun"]) {
  test(`${manager} installs a command and an addon that run`, async (t) => {
    const user = await newcomer(t);
    await user.ok(join(provided("TREESEAL_INPUTS"), "managers/bin", manager), ["add", "treeseal", "--registry", user.registry.url]);
    assert.equal(await user.ok("node_modules/.bin/treeseal", ["--version"]), `treeseal ${version}`);
    assert.equal(await user.ok("node", ["--input-type=module", "--eval", VERIFY, JSON.stringify(installAcme(t).request)]), "verified");
  });
}

test("OpenClaw installs the plugin from a registry, and its gate finds the addon", async (t) => {
  const [user, acme] = [await newcomer(t), installAcme(t)];
  const host = openclaw(t, acme, { env: { npm_config_registry: user.registry.url } });
  host.reset({ paths: [installVariant(t)], entries: { "acme-cli": { config: { wrapped: false } } } });
  const installed = await host.run("plugins", "install", "--force", "--accept-capabilities", "npm:treeseal");
  assert.equal(installed.status, 0, installed.output);

  const commands = [{ command: "acme", runtimeArtifact, seal: acme.seal() }];
  host.configure((config) => {
    config.plugins.entries.treeseal = { enabled: true, hooks: { allowConversationAccess: true }, config: { commands } };
  });
  acme.editOneByte();
  assert.match((await host.turn("hello")).output, /seal-mismatch/);
  assert.deepEqual(acme.starts(), []);
});
