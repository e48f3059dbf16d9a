// The binary's commands, as its help lists them.

import assert from "node:assert/strict";

import { run } from "./command.mjs";
import { scratchEnvironment } from "./scratch.mjs";

/** Each command that can be run. Serving has the name "". An option is `[usage, text]`, and so is an argument. */
export async function commands(t, words = []) {
  const { status, stdout, stderr } = await run(t, [...words, "-h"], { env: { ...scratchEnvironment(t), COLUMNS: "1000" } });
  assert.equal(status, 0, stderr);
  const rows = (pattern) => [...stdout.matchAll(pattern)].map(([, usage, text]) => [usage, text]);
  const listed = /^Commands:\n(.*?)\n\n/ms.exec(stdout)?.[1] ?? "";
  const inner = [...listed.matchAll(/^ {2}(?!help )(\S+)/gm)].map(([, name]) => commands(t, [...words, name]));
  const own = {
    name: words.join(" "),
    about: stdout.split("\n")[0],
    example: /^Examples?:\n(.*)/ms.exec(stdout)?.[1].replace(/^ +/gm, ""),
    parameters: rows(/^ {2}([<[]\S+) +(.*)/gm),
    options: rows(/^ {2}(?:-\w, | {4})(--(?!help|version)\S+(?: <\S+)?) +(.*)/gm),
  };
  return [...(words.length > 0 && inner.length > 0 ? [] : [own]), ...(await Promise.all(inner)).flat()];
}
