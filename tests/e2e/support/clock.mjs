// Moving a process's clock, and waiting by the real one.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { scratchEnvironment, scratchFile } from "./scratch.mjs";

/** Generous, for a debug build on a busy machine. */
const QUICK_SECONDS = 20;

export async function quickly(outcome) {
  const late = sleep(QUICK_SECONDS * 1_000, undefined, { ref: false }).then(() => assert.fail("no answer came in time"));
  return Promise.race([outcome, late]);
}

let preload;

/** A killed process leaves faketime's semaphore behind, and a later one with the same id then gets no ticking clock. */
function removeLeftovers() {
  for (const name of readdirSync("/dev/shm")) {
    const [, pid] = /faketime_(?:sem|shm)_(\d+)$/.exec(name) ?? [];
    if (pid && !existsSync(`/proc/${pid}`)) rmSync(`/dev/shm/${name}`, { force: true });
  }
}

/** The wrapper fails on one that was left just now, and the next try has another id. */
function findLibrary(tries = 20) {
  try {
    return execFileSync("faketime", ["-f", "+0", "printenv", "LD_PRELOAD"], { encoding: "utf8", stdio: "pipe" }).trim();
  } catch (error) {
    if (tries === 1) throw error;
    return findLibrary(tries - 1);
  }
}

/** The variables that give a process the clock which faketime's `rule` describes. */
export function fakeTime(rule) {
  removeLeftovers();
  preload ??= findLibrary();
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
