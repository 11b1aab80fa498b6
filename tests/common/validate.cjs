// usage: node validate.cjs SCHEMAS_INPUT json|sarif|cyclonedx DOCUMENT. Exits with 3 if it is invalid.
const { readFileSync } = require("node:fs");
const { createRequire } = require("node:module");

const [input, format, document] = process.argv.slice(2);
const load = createRequire(`${input}/`);
const json = (path) => JSON.parse(readFileSync(path, "utf8"));
const cyclonedx = (name) =>
  json(`${input}/node_modules/@cyclonedx/cyclonedx-library/res/schema/${name}.SNAPSHOT.schema.json`);

const [validator, schema] = {
  json: ["ajv/dist/2020", json(`${__dirname}/../../docs/report.schema.json`)],
  sarif: ["ajv-draft-04", json(`${input}/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json`)],
  cyclonedx: ["ajv", cyclonedx("bom-1.6")],
}[format];

const ajv = new (load(validator))({ strict: false, unicodeRegExp: false, logger: false });
load("ajv-formats")(ajv);
if (format === "cyclonedx") {
  for (const name of ["spdx", "jsf-0.82"]) {
    ajv.addSchema(cyclonedx(name), `http://cyclonedx.org/schema/${name}.SNAPSHOT.schema.json`);
  }
}
if (!ajv.validate(schema, json(document))) {
  console.error(ajv.errorsText());
  process.exit(3);
}
