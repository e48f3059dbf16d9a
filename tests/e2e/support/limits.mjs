// Tests that go past a row of docs/reference/size-limits.md. Import this before the other support, so that the cap on memory applies.

import { CAPPED } from "./capped.mjs";

import assert from "node:assert/strict";
import { test } from "node:test";

import { quickly } from "./clock.mjs";
import { assertError } from "./gate.mjs";
import { LIMIT_ROWS } from "./limit-rows.mjs";
import { BINARY } from "./sandbox.mjs";

export { fakeTime, newClock, quickly } from "./clock.mjs";

assert.equal(BINARY, CAPPED, "limits.mjs must be the first support that is imported");

/** Runs `body(t, most)` with the row's figure. */
export function past(name, body) {
  test(name, { timeout: 180_000 }, (t) => body(t, limitOf(name)));
}

export function limitOf(name) {
  const { most } = LIMIT_ROWS.find((row) => row.name === name) ?? {};
  assert.ok(most > 0, `docs/reference/size-limits.md has no figure for "${name}"`);
  return most;
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
export const nested = (depth, wrap, innermost) => (depth > 0 ? wrap(nested(depth - 1, wrap, innermost)) : innermost);

export async function assertAnswers(gate) {
  assert.ok((await quickly(gate.toolNames())).includes("whoami"));
  assertError(await quickly(gate.call("whoami", { unknown: 1 })), "INVALID_ARGUMENT");
}

/** A call is refused quickly and in these `words`, nobody is asked, no write leaves, and the server goes on. */
export async function refused(gate, code, words, tool, args) {
  const activity = () => [gate.forms.length, gate.updates?.().length, gate.proxy?.broadcasts?.().length];
  const earlier = activity();
  const error = assertError(await quickly(gate.call(tool, args)), code);
  assert.match(error.message, words);
  assert.deepEqual(activity(), earlier);
  await assertAnswers(gate);
  return error;
}

/** `text` has `most` of `letter` in a row and then an ellipsis. */
export function assertCut(text, letter, most) {
  assert.equal(new RegExp(`(${letter}+)…`).exec(text)?.[1].length, most, text.slice(0, 200));
}

/** Lets a call of a gate on `clock` run out of time, from the first request to its proxy that `matches`. */
export async function outwaitCall(gate, clock, seconds, matches, start) {
  const answer = await clock.outwait(seconds, { start, begun: gate.proxy.next(matches), wake: () => gate.call("whoami", { unknown: 1 }) });
  await assertAnswers(gate);
  return answer;
}
