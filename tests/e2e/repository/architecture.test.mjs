// The architecture page's code map, held against the source.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { importGraph, siblingGraph } from "../support/imports.mjs";
import { ROOT } from "../support/sandbox.mjs";
import { SOURCES } from "../support/source.mjs";

const captures = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);

const [, MAP] = /^## Code map\n(.*)/ms.exec(readFileSync(join(ROOT, "docs/architecture.md"), "utf8"));
/** The parts in each row of the map, from the top. A part is a crate, or a module of the binary. */
const ROWS = captures(MAP, /^\| (`.*?) \|/gm).map((cell) => captures(cell, /`([\w/]+)(?:\.rs)?`/g));
const FILES = SOURCES.map((file) => ({ ...file, part: /^\w+\/\w+/.exec(file.path)[0] })).filter(({ part }) => !/^src\/(lib|main)$/.test(part));

test("the map has each part once", () => {
  assert.deepEqual(ROWS.flat().sort(), [...new Set(FILES.map(({ part }) => part))].sort());
});

test("a part imports only from the rows below its own", () => {
  const row = (part) => ROWS.findIndex((parts) => parts.includes(part));
  const upward = FILES.flatMap(({ path, part, code }) => {
    const crates = captures(code, /\bchaingate_(\w+)/g).map((name) => `crates/${name}`);
    const modules = part.startsWith("src/") ? captures(code, /\bcrate::(\w+)/g).map((name) => `src/${name}`) : [];
    return [...crates, ...modules].filter((other) => other !== part && row(other) >= 0 && row(other) <= row(part)).map((other) => `${path} uses ${other}`);
  });
  assert.deepEqual(upward, []);
});

for (const [library, home] of [
  ["rmcp", "src/mcp/"],
  ["reqwest", "crates/http/"],
  ["rusqlite", "crates/guard/src/journal/"],
  ["ic_agent", "crates/ic/"],
  ["wasmi", "crates/sandbox/"],
]) {
  test(`${library} is used only in ${home}`, () => {
    const users = FILES.filter(({ code }) => code.includes(`${library}::`)).map((file) => file.path);
    assert.notDeepEqual(users, []);
    assert.deepEqual(users.filter((path) => !path.startsWith(home)), []);
  });
}

test("only the registry names a venue or a kind of signer", () => {
  const naming = FILES.filter(({ path, code }) => path.startsWith("src/") && /\b(chaingate_(arcnow|mineswap)|cdp)\b/.test(code));
  assert.deepEqual(naming.map(({ path }) => path), ["src/registry.rs"]);
});

test("no module is in an import circle", () => {
  const imports = importGraph(SOURCES);
  assert.ok(imports.get("crates/guard/src/executor.rs").has("crates/guard/src/driver.rs"));
  for (const graph of [imports, siblingGraph(imports)]) {
    const reaches = (from, goal, seen = new Set()) =>
      [...(graph.get(from) ?? [])].some((next) => next === goal || (!seen.has(next) && reaches(next, goal, seen.add(next))));
    assert.deepEqual([...graph.keys()].filter((module) => reaches(module, module)), []);
  }
});
