// The architecture page's code map, held against the source.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join, sep } from "node:path";
import { test } from "node:test";

import { ROOT } from "./support/sandbox.mjs";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const captures = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);

const [, MAP] = /^## Code map\n(.*?)^## /ms.exec(read("docs/architecture.md"));
/** The modules in each row of the map, from the top. */
const ROWS = captures(MAP, /^\| (`.*?) \|/gm).map((cell) => captures(cell, /`(\w+)`/g));

/** Each file inside a module, without its comments, tests and fuzz checks. */
const FILES = readdirSync(join(ROOT, "src"), { recursive: true })
  .map((path) => path.replaceAll(sep, "/"))
  .filter((path) => /\/.*\.rs$/.test(path) && !/(^|\/)(tests|fuzz)[./]/.test(path))
  .map((path) => ({
    path,
    module: path.split("/")[0],
    code: read(`src/${path}`).split(/^#\[cfg\(test\)\]\nmod \w+ \{/m)[0].replace(/^ *\/\/.*$/gm, ""),
  }));

test("the map has each module once", () => {
  assert.deepEqual(ROWS.flat().sort(), [...new Set(FILES.map((file) => file.module))].sort());
});

test("a module imports only from the rows below its own", () => {
  const row = (module) => ROWS.findIndex((modules) => modules.includes(module));
  const upward = FILES.flatMap(({ path, module, code }) => {
    const grouped = captures(code, /\bcrate::\{([^;]*)\};/g).flatMap((group) => captures(group, /(?:^|,)\s*(\w+)/g));
    return [...captures(code, /\bcrate::(\w+)/g), ...grouped]
      .filter((other) => other !== module && row(other) >= 0 && row(other) <= row(module))
      .map((other) => `${path} uses ${other}`);
  });
  assert.deepEqual(upward, []);
});

for (const [library, home] of [
  ["rmcp", "mcp/"],
  ["reqwest", "base/http.rs"],
  ["rusqlite", "guard/journal/"],
  ["ic_agent", "ic/"],
  ["wasmi", "sandbox/"],
]) {
  test(`${library} is used only in ${home}`, () => {
    const users = FILES.filter(({ code }) => code.includes(`${library}::`)).map((file) => file.path);
    assert.notDeepEqual(users, []);
    assert.deepEqual(users.filter((path) => !path.startsWith(home)), []);
  });
}
