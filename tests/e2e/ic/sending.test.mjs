// After the yes: one signature, and a true report of what became of it.

import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";

import { STYLES } from "../support/client.mjs";
import { assertError, assertRefused, openGate, sharedReplica } from "../support/gate.mjs";
import { ANONYMOUS, newKey } from "../support/keys.mjs";
import { payment } from "../support/mirror.mjs";
import { HANG_UP, UNAVAILABLE, isCall, reads } from "../support/proxy.mjs";
import { fixture, management } from "../support/replica.mjs";
import { ROOT, startSandbox } from "../support/sandbox.mjs";
import { scratchFile } from "../support/scratch.mjs";
import { stub, text } from "../support/stub.mjs";

const replica = sharedReplica(["mirror", "probe"]);
const isPoll = reads("request_status");
const bumps = async (gate) => Number((await gate.result("probe_counts")).main);

function assertFailed(gate, answer, code) {
  assert.deepEqual([answer.write.state, gate.updates().length], ["failed", 1]);
  return assertError(answer, code, "yes");
}

describe("the canister's answer", () => {
  test("to a oneway method is null", async (t) => {
    const gate = await openGate(t, replica);
    const total = Number(await gate.result("mirror_total"));
    const { result, write } = await gate.approve("mirror_tip", { amount: "3" });
    assert.deepEqual([result, write.state], [null, "succeeded"]);
    assert.equal(await gate.result("mirror_total"), String(total + 3));
  });

  test("is an error when it is Err", async (t) => {
    const gate = await openGate(t, replica);
    const error = assertFailed(gate, await gate.approve("mirror_pay", payment(0)), "METHOD_ERROR");
    assert.deepEqual(error.detail, { tag: "TooSmall", value: { least: "1" } });
  });

  test("is an error when it holds one as a failed vote does", async (t) => {
    const gate = await openGate(t, replica);
    const error = assertFailed(gate, await gate.approve("mirror_vote"), "METHOD_ERROR");
    assert.match(JSON.stringify(error.detail), /too late/);
  });

  const rejects = [
    { method: "bump_then_reject", ran: "yes", kept: 1 },
    { method: "bump_then_trap", ran: "maybe", kept: 0 },
  ];
  for (const { method, ran, kept } of rejects) {
    test(`to ${method} is a reject that says whether it ran: ${ran}`, async (t) => {
      const gate = await openGate(t, replica);
      const earlier = await bumps(gate);
      const error = assertFailed(gate, await gate.approve(`probe_${method}`), "REJECTED");
      assert.equal(error.detail.ran, ran);
      assert.match(error.message, /on purpose/);
      assert.equal(await bumps(gate), earlier + kept);
    });
  }

  test("to a method that it lacks is a reject that did not run", async (t) => {
    const dids = { probe: scratchFile(t, "stale.did", "service : { gone : () -> () }") };
    const gate = await openGate(t, replica, { dids });
    assert.equal(assertFailed(gate, await gate.approve("probe_gone"), "REJECTED").detail.ran, "no");
  });

  test("that is too large is cut, and the way to the rest is not to send again", async (t) => {
    const wordy = stub({ candid: "service : { go : () -> (text) }", updates: { go: text("a".repeat(50_000)) } });
    const gate = await openGate(t, replica, { canisters: { wordy: await replica.manager.deploy(wordy) } });
    const { cut, write } = await gate.approve("wordy_go");
    assert.deepEqual([cut[0].size, write.state], [50_000, "succeeded"]);
    assert.match(cut[0].fetch, /do not repeat/i);
  });

  test("that cannot be decoded is still reported as sent", async (t) => {
    const liar = stub({ candid: "service : { go : () -> (nat) }", updates: { go: text("no number") } });
    const gate = await openGate(t, replica, { canisters: { liar: await replica.manager.deploy(liar) } });
    const { error } = await gate.approve("liar_go");
    assert.deepEqual([error.sent, gate.updates().length], ["yes", 1]);
    assert.match(error.message, /do not call again/i);
  });
});

describe("on a bad connection, an update runs once and is reported as a success", () => {
  const afterForwarding = (answer) => (forward) => forward().then(() => answer);
  const faults = {
    "the reply is dropped": afterForwarding(HANG_UP),
    "503 is answered after forwarding": afterForwarding(UNAVAILABLE),
    "400 is answered after forwarding": afterForwarding({ status: 400, body: "refused" }),
    "the call is only accepted": afterForwarding({ status: 202 }),
    "the call is lost on its way": () => HANG_UP,
  };
  for (const [fault, intercept] of Object.entries(faults)) {
    test(`when ${fault} and the first poll fails`, async (t) => {
      const gate = await openGate(t, replica);
      const earlier = await bumps(gate);
      const restoreCalls = gate.proxy.intercept(isCall, intercept);
      const restorePolls = gate.proxy.intercept(isPoll, () => {
        restoreCalls();
        restorePolls();
        return HANG_UP;
      });

      const { result, write } = await gate.approve("probe_bump");
      assert.deepEqual([result?.main, write.state], [String(earlier + 1), "succeeded"]);
      assert.deepEqual([gate.updates().length, await bumps(gate)], [1, earlier + 1]);
    });
  }
});

for (const style of STYLES) {
  describe(`in the ${style} style`, () => {
    test("a slow update reports rising progress", async (t) => {
      const gate = await openGate(t, replica, { style });
      // Each report mends one fault, so there is news for the next.
      const faults = [isPoll, isCall].map((matches) => gate.proxy.intercept(matches, () => HANG_UP));
      const reports = [];
      const onprogress = (report) => {
        if (!gate.proxy.requests.some(isPoll)) return;
        reports.push(report);
        faults.shift()?.();
      };
      assert.equal((await gate.approve("probe_bump", {}, { onprogress })).write.state, "succeeded");
      assert.ok(reports[0].progress < reports[1].progress);
      assert.ok(reports.every(({ message }) => message));
    });

    test("cancelling does not stop an update that is signed, and calling again joins it", async (t) => {
      const gate = await openGate(t, replica, { style });
      const call = new AbortController();
      const restore = gate.proxy.intercept(isCall, () => HANG_UP);
      const lost = gate.proxy.next(isCall);
      const cancelled = assert.rejects(gate.approve("probe_bump", {}, { signal: call.signal }), /abort/i);
      await lost;
      call.abort();
      await cancelled;

      assert.equal((await gate.call("probe_bump", {}, { onprogress: restore })).write.state, "succeeded");
      assert.deepEqual([gate.forms.length, gate.updates().length], [1, 1]);
    });
  });
}

describe("an update that the network does not know", () => {
  /** Approves a `faucet`, and moves the clock on while the first call and every poll are kept waiting. */
  async function sendAcross(t, seconds, intercept) {
    const sandbox = await startSandbox();
    t.after(() => sandbox.stop());
    const gate = await openGate(t, sandbox, { canisters: sandbox.canisters });
    const account = { owner: gate.key.principal };
    gate.proxy.intercept(isCall, intercept);
    const release = gate.proxy.hold(isPoll);
    const polling = gate.proxy.next(isPoll);

    const outcome = gate.approve("ledger_faucet", account);
    await polling;
    await sandbox.advanceTime(seconds);
    release();
    const answer = await outcome;
    assert.equal(gate.updates().length, 1);
    return { gate, account, answer, balance: await gate.result("ledger_icrc1_balance_of", account) };
  }

  test("never ran, if it is absent just after its expiry", async (t) => {
    const { answer, balance } = await sendAcross(t, 130, () => HANG_UP);
    assert.deepEqual([answer.write.state, answer.error.sent, balance], ["never_ran", "no", "0"]);
  });

  test("is not said to have never run on the word of a subnet that does not hold the canister", async (t) => {
    const sandbox = await startSandbox();
    t.after(() => sandbox.stop());
    const probe = await management(sandbox).deploy(fixture("probe"));
    const gate = await openGate(t, sandbox, { canisters: { probe } });
    gate.proxy.intercept(isCall, () => HANG_UP);
    const askRootSubnet = (forward, poll) => forward({ ...poll, url: poll.url.replace(probe, sandbox.canisters.ledger) });
    gate.proxy.intercept(isPoll, askRootSubnet);

    const polling = gate.proxy.next(isPoll);
    const outcome = gate.approve("probe_bump");
    await polling;
    await sandbox.advanceTime(130);
    for (let polls = 0; polls < 3; polls++) await Promise.race([gate.proxy.next(isPoll), outcome]);
    await sandbox.advanceTime(180);
    assertError(await outcome, "OUTCOME_UNKNOWN", "unknown");
  });

  test("is unknown once its status may have been pruned, and a repeat warns the person", async (t) => {
    const dropReply = (forward) => forward().then(() => HANG_UP);
    const { gate, account, answer, balance } = await sendAcross(t, 310, dropReply);
    assertError(answer, "OUTCOME_UNKNOWN", "unknown");
    assert.deepEqual([answer.write.state, balance], ["unknown", "100000000000"]);
    assert.match((await gate.round("ledger_faucet", account)).form.message, /may have run/);
  });
});

describe("the management canister", () => {
  const options = { canisters: { ic: "aaaaa-aa" }, dids: { ic: join(ROOT, "fixtures/interfaces/management.did") } };

  test("is in the body, and the canister that the call is about is in the URL", async (t) => {
    const key = newKey(t);
    const id = await replica.manager.create({ controllers: [ANONYMOUS, key.principal] });
    const gate = await openGate(t, replica, { ...options, key });
    assert.equal((await gate.approve("ic_stop_canister", { canister_id: id })).write.state, "succeeded");
    assert.deepEqual(gate.updates().map((call) => [call.effectiveId, call.canister]), [[id, "aaaaa-aa"]]);
    assert.deepEqual((await replica.manager.status(id)).status, { stopped: null });
  });

  test("routes a chunked installation by its target", async (t) => {
    const gate = await openGate(t, replica, options);
    gate.proxy.intercept(isCall, () => HANG_UP);
    const sending = gate.proxy.next(isCall);
    const call = new AbortController();
    const args = { target_canister: replica.ids.probe, store_canister: replica.ids.mirror };
    const cancelled = assert.rejects(gate.approve("ic_install_chunked_code", args, { signal: call.signal }), /abort/i);
    assert.equal((await sending).effectiveId, replica.ids.probe);
    call.abort();
    await cancelled;
  });

  test("refuses a method that cannot be routed, and needs no --did", async (t) => {
    await assertRefused(await openGate(t, replica, options), "INVALID_ARGUMENT", "ic_raw_rand");
    const gate = await openGate(t, replica, { ...options, dids: {} });
    assert.equal((await gate.result("list_methods", { target: "ic" })).interface.source, "built-in");
  });
});
