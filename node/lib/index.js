export { handoff, mintAuthority, revalidateAuthority, verify } from "./core.js";
export { registrationData } from "./openclaw/registration.js";
export { withVerification } from "./openclaw/wrap.js";
export { RefusalError } from "./refusal.js";
