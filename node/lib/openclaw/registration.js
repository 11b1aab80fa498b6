/** @type {typeof import("../../types/index.js").registrationData} */
export function registrationData(backend) {
  return JSON.parse(JSON.stringify(backend, (_, value) => asData(value)));
}

/** @param {unknown} value */
function asData(value) {
  if (typeof value === "function") return "[function]";
  return value instanceof RegExp ? String(value) : value;
}
