// The subset of JSON Schema that every client passes on to its model.

import assert from "node:assert/strict";

const KEYWORDS = ["type", "properties", "required", "items", "enum", "description", "anyOf"];
const HINTS = ["additionalProperties", "pattern", "minimum", "maximum", "minItems", "maxItems"];

export function assertPortableTool({ name, inputSchema, outputSchema }) {
  assert.match(name, /^[A-Za-z][A-Za-z0-9_]{0,47}$/);
  assert.deepEqual([inputSchema.type, typeof inputSchema.properties], ["object", "object"], name);
  assert.deepEqual([inputSchema.anyOf, outputSchema], [undefined, undefined], name);
  assert.ok(Buffer.byteLength(JSON.stringify(inputSchema)) <= 4_500, name);
  assertPortable(inputSchema, name);
}

function assertPortable(schema, path) {
  assert.deepEqual(Object.keys(schema).filter((key) => ![...KEYWORDS, ...HINTS].includes(key)), [], path);
  assert.ok(!Array.isArray(schema.type), path);
  assert.equal(schema.type === "array", "items" in schema, path);
  const parts = { ...schema.properties, ...schema.anyOf, ...(schema.items && { items: schema.items }) };
  for (const [key, part] of Object.entries(parts)) assertPortable(part, `${path}/${key}`);
}
