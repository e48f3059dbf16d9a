// The whole soak, in lanes that run side by side. `tests/soak` runs this.
// The seed fixes the dice of each turn. Which request a fault then meets is up to the scheduler.

import assert from "node:assert/strict";
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { audit } from "./audit.mjs";
import { Lane } from "./lane.mjs";
import { openLedger } from "./ledger.mjs";
import { lastWord } from "./orders.mjs";
import { Tally } from "./tally.mjs";
import { openToken } from "./token.mjs";

const { CHAINGATE_SEED: SEED, CHAINGATE_FAULTS: FAULTS, CHAINGATE_LANE: ONLY } = process.env;
const FAULTS_PER_LANE = 250;
/** Most of a lane's time is the server's pauses before it asks again. */
const LANES_AT_ONCE = 10;
const CHAINS = [["anvil", openToken], ["the sandbox", openLedger]];

const totals = Object.fromEntries(["faults", "orders", "writes", "approved by", "errors heard"].map((name) => [name, new Tally()]));

async function runLane(t, open, seed, faults) {
  const lane = new Lane(t, await open(t), seed);
  try {
    await lane.soak(faults);
    const last = await lane.close();
    const evidence = await lane.evidence();
    count(lane.faults, evidence);
    assert.deepEqual(audit(evidence, last), []);
  } catch (error) {
    const path = join(mkdtempSync(join(tmpdir(), "chaingate-soak-")), "story.txt");
    writeFileSync(path, lane.story.log.join("\n"));
    t.diagnostic(`Its story is in ${path}`);
    throw error;
  }
}

function count(faults, { orders, records }) {
  for (const [kind, times] of faults) totals.faults.add(kind, times);
  for (const { kind, rows } of orders) {
    const words = new Set(rows.map(lastWord));
    totals.orders.add(`${kind} ${words.size > 1 ? "paid in part" : [...words]}`);
    for (const { told } of rows[0].attempts) if (told?.code) totals["errors heard"].add(told.code);
  }
  for (const { state, request_id: requestId, approved_by: approver } of records) {
    totals.writes.add(state);
    if (requestId) totals["approved by"].add(approver);
  }
}

test(`with seed ${SEED}, the chain, the journal and the answers agree`, { concurrency: LANES_AT_ONCE }, async (t) => {
  assert.ok(SEED && FAULTS > 0, "run this through tests/soak");
  const length = CHAINS.length * Math.ceil(FAULTS / FAULTS_PER_LANE / CHAINS.length);
  const numbers = Array.from({ length }, (_, at) => at + 1).filter((number) => !ONLY || number === Number(ONLY));
  assert.ok(numbers.length > 0, `the lanes of this run are 1 to ${length}`);

  await Promise.all(numbers.map((number) => {
    const [name, open] = CHAINS[number % CHAINS.length];
    return t.test(`lane ${number}, on ${name}`, (t) => runLane(t, open, `${SEED}/${number}`, FAULTS / length));
  }));
  for (const [name, tally] of Object.entries(totals)) t.diagnostic(`${name}: ${tally}`);
  t.diagnostic(`time: ${Math.round(performance.now() / 1_000)} s`);
});
