// Writes config files. JSON's strings, numbers and arrays are TOML's too.

/** Every object becomes a table, and keys that are undefined are left out. */
export function toml(table, path = []) {
  const entries = Object.entries(table).filter(([, value]) => value !== undefined);
  const isTable = ([, value]) => typeof value === "object" && !Array.isArray(value);
  const pairs = entries.filter((entry) => !isTable(entry)).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`);
  const header = path.length > 0 && pairs.length > 0 ? [`[${path.join(".")}]\n`] : [];
  const tables = entries.filter(isTable).map(([key, value]) => toml(value, [...path, key]));
  return [...header, ...pairs, ...tables].join("");
}
