export { approve, approvedCommands, audit, check, handoff, mintAuthority, revalidateAuthority, revoke, verify } from "./core.js";
export { registrationData } from "./openclaw/registration.js";
export { withVerification } from "./openclaw/wrap.js";
export { RefusalError } from "./refusal.js";
