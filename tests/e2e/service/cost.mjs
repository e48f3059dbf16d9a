// What the relay adds to a read, and what it holds. Run it on the build that is shipped, on an idle machine:
//
//   CHAINGATE_BIN=target/dist/chaingate node tests/e2e/service/cost.mjs

import assert from "node:assert/strict";
import { test } from "node:test";

import { installKeeping, newAgent } from "../support/service.mjs";

const ROUNDS = 500;
const median = (all) => all.toSorted((a, b) => a - b)[all.length >> 1];

test("a read through the relay costs at most 1 ms more, and the relay holds under 8 MiB", async (t) => {
  const agent = await newAgent(t);
  await installKeeping(agent);
  const clients = [await agent.ownClient(), await agent.client()];

  for (const [tool, args] of [["ledger_icrc1_symbol"], ["dev_balance", { address: agent.account.address }]]) {
    const times = clients.map(() => []);
    for (let round = 0; round < ROUNDS; round++) {
      for (const at of round % 2 ? [0, 1] : [1, 0]) {
        const began = performance.now();
        await clients[at].result(tool, args);
        times[at].push(performance.now() - began);
      }
    }
    const [direct, relayed] = times.map(median);
    t.diagnostic(`${tool}: ${direct.toFixed(2)} ms direct, ${relayed.toFixed(2)} ms relayed`);
    assert.ok(relayed - direct <= 1);
  }

  const peak = Number(agent.machine.must("root", "awk '/VmHWM/ { print $2 }' /proc/$(pgrep -u agent -f -- --connect)/status")) / 1_024;
  t.diagnostic(`the relay's peak: ${peak.toFixed(1)} MiB`);
  assert.ok(peak > 0 && peak < 8);
});
