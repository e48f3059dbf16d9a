// The config file's JSON Schema.

import { readFileSync } from "node:fs";

export const SCHEMA = JSON.parse(readFileSync(new URL("../../../docs/reference/config.schema.json", import.meta.url)));

/** As `[path, schema]`, tables too. `NAME` stands for a name of the operator's. */
export function keysOf(schema = SCHEMA, path = []) {
  const { properties, additionalProperties } = { ...schema, ...SCHEMA.definitions[schema.allOf?.[0].$ref.split("/").at(-1)] };
  const inner = properties ?? (additionalProperties && !schema.description ? { NAME: additionalProperties } : {});
  return Object.entries(inner).flatMap(([key, it]) => [[[...path, key].join("."), it], ...keysOf(it, [...path, key])]);
}
