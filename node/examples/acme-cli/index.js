import { withVerification } from "treeseal";
import { acmeBackend } from "./backend.js";

export default {
  id: "acme-cli",
  name: "Acme CLI",
  description: "Runs a verified install of the acme command",
  /** @param {{ pluginConfig?: { command?: string, seal?: string }, registerCliBackend(backend: object): void }} api */
  register(api) {
    const { command, seal } = api.pluginConfig ?? {};
    api.registerCliBackend(withVerification(acmeBackend(command), { seal }));
  },
};
