// Replaces the example's entry in tests, to register its backend in other shapes, wrapped or not.

import { execFileSync } from "node:child_process";
import { withVerification } from "treeseal";
import { acmeBackend } from "./backend.js";

/** A transport that starts the CLI by itself, with what the host hands it. */
async function* execute({ command, args, argv0, env, cwd }) {
  const lines = execFileSync(command, [...args, "--transport"], { argv0, env, cwd, input: "", encoding: "utf8" }).trim().split("\n");
  yield* lines.map((line) => JSON.parse(line));
}

export default {
  id: "acme-cli",
  register(api) {
    const { wrapped, seal, transport, config, fields } = api.pluginConfig;
    const plain = acmeBackend();
    const backend = { ...plain, ownsNativeCompaction: true, ...fields, config: { ...plain.config, ...config } };
    backend.config.command = "replaced-by-normalize-config";
    backend.normalizeConfig = (given) => ({ ...given, command: "acme" });
    backend.resolveExecutionArgs = ({ baseArgs, useResume, executionMode, toolAvailability }) => [
      ...baseArgs,
      `--resumed=${useResume}`,
      `--mode=${executionMode}`,
      `--tools=${toolAvailability?.openClaw ?? "any"}`,
    ];
    backend.manualCompaction = { input: "arg", buildPrompt: () => "/squeeze", validateOutput: (output) => ({ ok: output.includes("again") }) };
    backend.prepareExecution = ({ modelId }) => ({ env: { ACME_MODEL: modelId }, clearEnv: ["ACME_SECRET"], ...(transport && { execute }) });
    api.registerCliBackend(wrapped ? withVerification(backend, { seal }) : backend);
  },
};
