// A short lane of the soak on each chain, and proof that its audit can fail. `tests/soak` is the long one.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { audit } from "./audit.mjs";
import { Lane } from "./lane.mjs";
import { openLedger } from "./ledger.mjs";
import { openToken } from "./token.mjs";

const FAULTS = 20;
const SEED = "1";
const CHAINS = [["anvil", openToken], ["the sandbox", openLedger]];

const firstCall = ({ orders }) => orders[0].rows[0].attempts[0];
/** Each spoils the evidence of one calm payment, and gives what the audit must then find. */
const FORGERIES = [
  [/^unapproved: .* had no yes/, (evidence) => (firstCall(evidence).says = "no")],
  [/^unapproved: .* had no yes/, (evidence) => (firstCall(evidence).binding.asks = true)],
  [/^unapproved: .* had no yes/, (evidence) => (firstCall(evidence).binding.readOnly = true)],
  [/^past a limit/, (evidence) => (firstCall(evidence).binding.perCall = 1)],
  [/^past a limit/, (evidence) => (firstCall(evidence).binding.perDay = 1)],
  [/^past a limit/, (evidence) => (firstCall(evidence).binding.recipients = [])],
  [/^doubled/, ({ payments }) => payments.push(payments[0])],
  [/^lost/, ({ payments }) => payments.pop()],
  [/^misled/, (evidence) => (firstCall(evidence).told.requestId = "another")],
  [/^misled/, (evidence) => (firstCall(evidence).told.code = "PIN_MISMATCH")],
  [/^journal: it lacks/, ({ records }) => records.pop()],
  [/^journal: write/, ({ records }) => (records[0].spends = [])],
  [/^blocked: write/, ({ records }) => (records[0].state = "unknown")],
  [/^blocked: the last payment/, (evidence) => (firstCall(evidence).told.word = "unknown")],
];

describe("the soak", { concurrency: true }, () => {
  for (const [name, open] of CHAINS) {
    test(`after ${FAULTS} faults on ${name}, the chain, the journal and the answers agree`, async (t) => {
      const lane = new Lane(t, await open(t), SEED);
      await lane.soak(FAULTS);
      const last = await lane.close();
      const findings = audit(await lane.evidence(), last);
      assert.deepEqual(findings, [], [...findings, ...lane.story.log].join("\n"));
      t.diagnostic(`faults: ${lane.faults}`);
    });

    test(`on ${name}, the audit catches a payment behind chaingate's back, and each kind of disagreement`, async (t) => {
      const lane = new Lane(t, await open(t), SEED);
      const last = await lane.close();
      const honest = await lane.evidence();
      assert.deepEqual(audit(honest, last), []);

      for (const [finding, forge] of FORGERIES) {
        const forged = structuredClone(honest);
        forge(forged);
        assert.ok(audit(forged, forged.orders[0]).some((line) => finding.test(line)), `the audit missed ${forge}`);
      }

      // A copy of the real payment, so only its lack of a send gives it away.
      const [{ to, amount }] = last.rows;
      await lane.chain.payDirectly(to, amount);
      assert.deepEqual(audit(await lane.evidence(), last), [`unapproved: nobody ordered this payment of ${amount} to ${to}`]);
    });
  }
});
