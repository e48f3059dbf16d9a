// The server dies at each stage of a write, or its connection does. The journal must tell the truth.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { YES } from "../support/client.mjs";
import { sharedReplica } from "../support/gate.mjs";
import { newKey } from "../support/keys.mjs";
import { PAST_EXPIRY, ownPlay, startPlay, units } from "../support/play.mjs";
import { LOST_REPLIES, isCall, reads, stall, stick } from "../support/proxy.mjs";
import { TRANSFER, assertSucceeded, leftToday, openUnattended, openWallet, recordOf, settledAs } from "../support/wallet.mjs";

const play = sharedReplica([], startPlay);
const DAILY = { limits: { per_day: "5" } };
const isPoll = reads("request_status");
/** With its fee, this leaves 2 PLAY of the day's 5. */
const payment = (wallet) => wallet.payment("2.9999");
const PAID = { state: "succeeded", received: units("2.9999"), left: "2 PLAY", updates: 1 };
const UNSENT = { received: 0n, left: "5 PLAY", updates: 0 };

/** What a server says of the only write, beside what the ledger and the proxy saw. */
async function reckon(wallet, server) {
  const { writes } = await server.result("write_status");
  assert.ok(writes.length <= 1, JSON.stringify(writes));
  const [received, left] = [await wallet.received(), await leftToday(server)];
  return { state: writes[0]?.state, received, left, updates: wallet.updates().length };
}

/** The call's answer dies with the server. */
const abandon = (call) => void call.catch(() => {});

/** Each `reach` resolves with the server stopped at that stage. */
const STAGES = {
  "while it prepares": {
    reach(wallet, server) {
      abandon(server.call(TRANSFER, payment(wallet)));
      return stick(wallet.proxy, isCall);
    },
    expected: { ...UNSENT, state: undefined },
  },
  "while the form is open": {
    reach: async (wallet, server) => abandon((await server.ask(TRANSFER, payment(wallet))).outcome),
    expected: { ...UNSENT, state: "expired" },
  },
  "between reserving and signing": {
    async reach(wallet, server) {
      const { answer } = await server.ask(TRANSFER, payment(wallet));
      abandon(answer(YES));
      await stick(wallet.proxy, reads("module_hash"));
    },
    expected: { ...UNSENT, state: "refused" },
  },
  "before the call arrives": {
    reach(wallet, server) {
      abandon(server.approve(TRANSFER, payment(wallet)));
      return wallet.catchUpdate({ delivered: false });
    },
    expected: { state: "unknown", received: 0n, left: "2 PLAY", updates: 1 },
  },
  "before the reply arrives": {
    reach(wallet, server) {
      abandon(server.approve(TRANSFER, payment(wallet)));
      return wallet.catchUpdate({ delivered: true });
    },
    expected: PAID,
  },
  "while it polls": {
    reach(wallet, server) {
      wallet.proxy.intercept(wallet.isUpdate, (forward) => forward().then(() => ({ status: 202 })));
      abandon(server.approve(TRANSFER, payment(wallet)));
      return stick(wallet.proxy, (request) => isPoll(request) && request.sender === wallet.key.principal);
    },
    expected: PAID,
  },
  "just after it answers": {
    reach: async (wallet, server) => assertSucceeded(await server.approve(TRANSFER, payment(wallet))),
    expected: PAID,
  },
};

// The stalled call takes longest, so it starts first and the rest run beside it.
describe("one transfer and a true report", { concurrency: 4 }, () => {
  for (const [fault, answer] of Object.entries(LOST_REPLIES)) {
    test(`when ${fault}`, async (t) => {
      const wallet = await openWallet(t, play, DAILY);
      const server = await wallet.serve();
      wallet.proxy.intercept(wallet.isUpdate, (forward) => forward().then(answer));
      assertSucceeded(await server.approve(TRANSFER, payment(wallet)));
      assert.deepEqual(await reckon(wallet, server), PAID);
    });
  }

  for (const [stage, { reach, expected }] of Object.entries(STAGES)) {
    test(`after a kill ${stage}`, async (t) => {
      const wallet = await openWallet(t, play, DAILY);
      const server = await wallet.serve();
      await reach(wallet, server);
      await server.kill();

      const restarted = await wallet.serve();
      assert.deepEqual(await reckon(wallet, restarted), expected);
      // A crash must never be taken for a damaged journal.
      assertSucceeded(await restarted.approve(TRANSFER, wallet.payment("1")));
    });
  }
});

describe("recovery", { concurrency: 3 }, () => {
  async function crashed(t, { delivered, on = play, settings = DAILY, rest }) {
    const wallet = await openWallet(t, on, settings);
    const update = await wallet.crashSending(TRANSFER, wallet.payment("2.9999", rest), { delivered });
    // Another key cannot read the call's status, so this look settles nothing.
    const { stdout } = await wallet.run(["history", "--json", "--identity", newKey(t).path]);
    const [{ id, request_id: requestId }] = JSON.parse(stdout).writes;
    assert.equal(requestId, update.request.id);
    return { wallet, update, id };
  }

  test("records the reply, and sends nothing", async (t) => {
    const { wallet, id } = await crashed(t, { delivered: true });
    const record = await recordOf(await wallet.serve(), id);
    assert.deepEqual([record.state, record.settled_by, record.approved_by], ["succeeded", "recovery", "form"]);
    assert.match(record.outcome.result, /^\d+$/);
    assert.equal(wallet.proxy.requests.filter(wallet.isUpdate).length, 1);
  });

  test("records the ledger's error, and releases the spend", async (t) => {
    const { wallet, id } = await crashed(t, { delivered: true, settings: { limits: { per_day: 1500 } }, rest: { created_at_time: "1" } });
    const server = await wallet.serve();
    const { state, outcome } = await recordOf(server, id);
    assert.deepEqual([state, outcome.error.detail.tag], ["failed", "TooOld"]);
    assert.equal(await leftToday(server), "1500 PLAY");
  });

  test("follows a call that arrives only after the restart", async (t) => {
    const { wallet, update, id } = await crashed(t, { delivered: false });
    const server = await wallet.serve();
    assert.equal((await recordOf(server, id)).state, "unknown");
    await update.deliver();
    await settledAs(server, id, "succeeded");
    assert.deepEqual(await reckon(wallet, server), PAID);
  });

  test("releases a lost call once it has expired, and never sends it", async (t) => {
    const { wallet, id } = await crashed(t, { delivered: false, on: await ownPlay(t) });
    await wallet.play.advanceTime(PAST_EXPIRY);
    const server = await wallet.serve();
    await settledAs(server, id, "never_ran");
    assert.deepEqual(await reckon(wallet, server), { ...UNSENT, state: "never_ran", updates: 1 });
    assert.equal(wallet.proxy.requests.filter(wallet.isUpdate).length, 1);
  });

  test("takes no word from another network, where the call is absent", async (t) => {
    const { wallet, id } = await crashed(t, { delivered: true });
    const other = await ownPlay(t);
    await other.advanceTime(PAST_EXPIRY);
    assert.equal((await recordOf(await wallet.serve(["--network", other.url]), id)).state, "unknown");
    assert.equal((await recordOf(await wallet.serve(), id)).state, "succeeded");
  });

  test("does not delay the opening request, and survives a kill of its own", async (t) => {
    const { wallet, id } = await crashed(t, { delivered: true });
    const restore = wallet.proxy.intercept(isPoll, stall);
    const polling = wallet.proxy.next(isPoll);
    const started = performance.now();
    const server = await wallet.serve([], { style: "legacy" });
    assert.ok(performance.now() - started < 2_500, "the opening request waited");
    await polling;
    assert.equal(await server.result("ledger_icrc1_symbol"), "PLAY");

    await server.kill();
    restore();
    assert.deepEqual(await reckon(wallet, await wallet.serve()), PAID);
    assert.equal((await wallet.history())[0].id, id);
  });
});

describe("a second process", { concurrency: 3 }, () => {
  test("leaves an open form alone", async (t) => {
    const wallet = await openWallet(t, play, DAILY);
    const { answer } = await (await wallet.serve()).ask(TRANSFER, payment(wallet));
    const second = await wallet.serve();
    assert.deepEqual(await reckon(wallet, second), { ...UNSENT, state: "awaiting_approval" });
    assertSucceeded(await answer(YES));
    assert.deepEqual(await reckon(wallet, second), PAID);
  });

  test("never recovers a live write, and joins it when asked the same", async (t) => {
    const wallet = await openUnattended(t, play, { per_day: "5" });
    const release = wallet.proxy.hold(wallet.isUpdate);
    const sending = wallet.proxy.next(wallet.isUpdate);
    const first = (await wallet.serve()).call(TRANSFER, payment(wallet));
    await sending;

    const second = await wallet.serve();
    assert.deepEqual(await reckon(wallet, second), { state: "sending", received: 0n, left: "2 PLAY", updates: 1 });
    assert.equal((await wallet.history())[0].state, "sending");

    const joined = await second.call(TRANSFER, payment(wallet), { onprogress: release });
    const id = assertSucceeded(await first);
    assert.deepEqual([assertSucceeded(joined), joined.result], [id, (await first).result]);
    assert.equal((await recordOf(second, id)).settled_by, "chain");
    assert.deepEqual(await reckon(wallet, second), PAID);
  });

  test("that was already running settles the write of one that dies", async (t) => {
    const wallet = await openWallet(t, play, DAILY);
    const survivor = await wallet.serve();
    assert.deepEqual(await reckon(wallet, survivor), { ...UNSENT, state: undefined });
    await wallet.crashSending(TRANSFER, payment(wallet), { delivered: true });
    assert.deepEqual(await reckon(wallet, survivor), PAID);
  });
});
