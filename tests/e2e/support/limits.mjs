// Tests that go past a row of docs/limits.md. Import this before the other support, so that the cap on memory applies.

import { CAPPED } from "./capped.mjs";

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { renameSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { assertError } from "./gate.mjs";
import { LIMIT_ROWS } from "./limit-rows.mjs";
import { BINARY } from "./sandbox.mjs";
import { scratchEnvironment, scratchFile } from "./scratch.mjs";

/** Generous, for a debug build on a busy machine. */
const QUICK_SECONDS = 20;

assert.equal(BINARY, CAPPED, "limits.mjs must be the first support that is imported");

/** Runs `body(t, most)` with the row's figure. */
export function past(name, body) {
  test(name, { timeout: 180_000 }, (t) => body(t, limitOf(name)));
}

export function limitOf(name) {
  const { most } = LIMIT_ROWS.find((row) => row.name === name) ?? {};
  assert.ok(most > 0, `docs/limits.md has no figure for "${name}"`);
  return most;
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
export const nested = (depth, wrap, innermost) => (depth > 0 ? wrap(nested(depth - 1, wrap, innermost)) : innermost);

export async function quickly(outcome) {
  const late = sleep(QUICK_SECONDS * 1_000, undefined, { ref: false }).then(() => assert.fail("no answer came in time"));
  return Promise.race([outcome, late]);
}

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

let preload;

/** The variables that give a process the clock which faketime's `rule` describes. */
export function fakeTime(rule) {
  preload ??= execFileSync("faketime", ["-f", "+0", "printenv", "LD_PRELOAD"], { encoding: "utf8" }).trim();
  return { LD_PRELOAD: preload, ...(rule && { FAKETIME: rule }) };
}

/** A clock that jumps, for a server started with `env`. One that ran fast would time out real work on a busy machine. */
export function newClock(t) {
  const file = scratchFile(t, "clock", "+0");
  const variables = { ...fakeTime(), FAKETIME_TIMESTAMP_FILE: file, FAKETIME_NO_CACHE: "1" };
  let ahead = 0;

  function advance(seconds) {
    writeFileSync(`${file}.next`, `+${(ahead += seconds)}`);
    renameSync(`${file}.next`, file);
  }

  /**
   * Calls `start`, and once `begun` resolves moves the clock to just past `seconds`. Resolves to the outcome, which
   * must come then and not before. A server sees the new time only when `wake` gives it something to do.
   */
  async function outwait(seconds, { start, begun, wake }) {
    const now = () => performance.now() / 1_000 + ahead;
    const started = now();
    let ended;
    const outcome = start().finally(() => (ended = now()));
    await Promise.race([begun, outcome]);
    for (const share of [0, 0.9, 0.15]) {
      if (ended) break;
      advance(seconds * share);
      await wake();
      await sleep(150);
    }
    const answer = await quickly(outcome);
    assert.ok(ended - started >= seconds * 0.99, `it ended after ${ended - started} s: ${JSON.stringify(answer)}`);
    return answer;
  }
  return { variables, env: { ...scratchEnvironment(t), ...variables }, advance, outwait };
}

/** Lets a call of a gate on `clock` run out of time, from the first request to its proxy that `matches`. */
export async function outwaitCall(gate, clock, seconds, matches, start) {
  const answer = await clock.outwait(seconds, { start, begun: gate.proxy.next(matches), wake: () => gate.call("whoami", { unknown: 1 }) });
  await assertAnswers(gate);
  return answer;
}
