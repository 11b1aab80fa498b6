/** An ordinary OpenClaw backend. Its `runtimeArtifact` is all that treeseal needs from it. */
export function acmeBackend(command = "acme") {
  const chat = ["chat", "--output-format", "stream-json", "--prompt", "{prompt}"];
  return {
    id: "acme-cli",
    runtimeArtifact: /** @type {const} */ ({ kind: "bundled-package-tree", packageName: "@acme/acme-cli", entrypoint: "command" }),
    config: {
      command,
      args: chat,
      resumeArgs: [...chat, "--resume", "{sessionId}"],
      input: "arg",
      output: "jsonl",
      jsonlDialect: "gemini-stream-json",
      modelArg: "--model",
      modelAliases: { large: "acme-large-2026", fast: "acme-fast-2026" },
      sessionMode: "existing",
      sessionIdFields: ["session_id"],
      systemPromptFileArg: "--system-file",
      systemPromptWhen: "first",
      imageArg: "--image",
      imageMode: "repeat",
      serialize: true,
    },
  };
}
