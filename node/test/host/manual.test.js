// The commands of docs/openclaw.md, as they are written.

import assert from "node:assert/strict";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { GUARDED, here, installAcme, provided, write } from "../support/install.js";
import { openclaw } from "../support/openclaw.js";
import { serve } from "../support/registry.js";

/** The lines of the first shell block under a heading. */
function commandsUnder(heading) {
  const page = fs.readFileSync(here("../../../docs/openclaw.md"), "utf8");
  return page.split(`# ${heading}\n`)[1].match(/```sh\n(.*?)\n```/s)[1].replaceAll("\\\n", "").split("\n");
}

test("the manual leads from a new home to a protected turn", { timeout: 900_000 }, async (t) => {
  const gemini = installAcme(t, { name: "@google/gemini-cli", command: "gemini" });
  const { HOME: home } = gemini.env;
  const registry = await serve(t, dirname(gemini.publish()));
  const PATH = [gemini.env.PATH, join(provided("TREESEAL_INPUTS"), "openclaw/bin"), dirname(provided("TREESEAL_COMMAND"))].join(":");
  const host = openclaw(t, gemini, { env: { PATH, npm_config_registry: registry.url } });
  fs.rmSync(join(home, ".openclaw"), { recursive: true });
  const commands = commandsUnder("The plugin");
  fs.copyFileSync(provided("TREESEAL_TARBALL"), join(home, commands[0].split(" ").at(-1)));

  async function follow(lines) {
    let last;
    for (const line of lines) {
      last = await host.typed(line);
      assert.equal(last.status, 0, `${line}\n${last.output}`);
    }
    return last;
  }
  assert.ok(commands.length <= 4);
  assert.match((await follow(commands)).stdout, /acme answers first/);
  assert.deepEqual(gemini.starts().map(({ stowaway }) => stowaway), [GUARDED]);

  await t.test("OpenClaw runs under treeseal, until a plugin changes", async () => {
    const recipe = commandsUnder("OpenClaw itself");
    assert.match((await follow(recipe)).stdout, /acme answers/);
    assert.deepEqual(gemini.starts()[1].stowaway, GUARDED);

    const planted = write(join(home, ".openclaw/extensions/treeseal/lib/planted.js"), "");
    const refused = await host.typed(recipe.at(-1));
    assert.deepEqual([refused.status, /planted\.js/.test(refused.output)], [126, true], refused.output);
    fs.rmSync(planted);
  });

  await t.test("an edit fails the turn, and shows in the status", async () => {
    const before = gemini.starts().length;
    gemini.editOneByte();
    const turn = await host.typed(commands.at(-1));
    assert.deepEqual([turn.status, gemini.starts().length], [1, before]);
    assert.match(turn.output, /seal-mismatch.*notes\.txt.*help: /s);

    const status = await host.run("treeseal");
    assert.match(status.stdout, /^gemini +1\.2\.3 +changed +every start$/m, status.output);
    assert.equal(status.status, 1);
  });
});
