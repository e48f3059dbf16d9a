// Nodes that are behind, forget, refuse a broadcast or make blocks slowly.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { parseEther, toHex } from "viem/utils";

import { fault, lagging } from "../support/bad-networks.mjs";
import { assertError } from "../support/gate.mjs";
import { fundedPurse, lacking, openPurse, openUnattendedPurse } from "../support/purse.mjs";
import { fails, isBroadcast } from "../support/rpc-proxy.mjs";
import { assertSucceeded, leftToday, recordOf, settledAs } from "../support/wallet.mjs";

const noncesSent = (purse) => purse.broadcasts().map(({ nonce }) => nonce);
const held = async (server, purse) => BigInt(await server.result("tok_balanceOf", { arg0: purse.payee }));
const mine = (purse, blocks) => purse.anvil.rpc("anvil_mine", toHex(blocks));

/** A purse whose payment of 2 TOK, out of 9 a day, was refused by a node that is well again. */
async function afterRefusal(t, extra = {}) {
  const purse = await openPurse(t, { tok: { limits: { per_day: "9" } } });
  const server = await purse.serve();
  const restore = purse.proxy.intercept(isBroadcast, fails(-32000, "txpool is full"));
  const answer = await server.approve("tok_transfer", { ...purse.payment("2"), ...extra });
  assert.match(assertError(answer, "OUTCOME_UNKNOWN", "unknown").message, /txpool is full/);
  restore();
  return { purse, server, id: answer.write.id };
}

describe("a node", { concurrency: true }, () => {
  test("with three backends up to two blocks apart takes 30 payments, and each read shows the last", async (t) => {
    const purse = await openUnattendedPurse(t);
    await mine(purse, 3);
    let turn = 0;
    lagging(purse.proxy, purse.anvil, () => turn++ % 3);
    const server = await purse.serve();
    for (let count = 1n; count <= 30n; count++) {
      assertSucceeded(await server.call("tok_transfer", { ...purse.payment("0.1"), idempotency_key: `row ${count}` }));
      assert.equal(await held(server, purse), count * parseEther("0.1"));
    }
    for (let look = 0; look < 3; look++) {
      assert.equal((await server.result("events", { target: "tok", event: "Transfer", limit: 50 })).events.length, 31);
    }
    assert.equal(purse.broadcasts().length, 30);
  });

  test("that gives a receipt ahead of its block is waited for, by the next process too", async (t) => {
    const purse = await openUnattendedPurse(t);
    const [server, other] = [await purse.serve(), await purse.serve()];
    const sent = purse.proxy.next(isBroadcast);
    const paid = server.call("tok_transfer", purse.payment("1"));
    await sent;
    const end = lagging(purse.proxy, purse.anvil, ({ method }) => Number(method !== "eth_getTransactionReceipt"));
    assertSucceeded(await paid);
    sleep(2_000).then(end);
    assert.deepEqual(await Promise.all([held(server, purse), held(other, purse)]), [parseEther("1"), parseEther("1")]);
  });

  test("that was put back to before our write is read as it is", async (t) => {
    const purse = await openUnattendedPurse(t);
    const [server, before] = [await purse.serve(), await purse.anvil.rpc("evm_snapshot")];
    assertSucceeded(await server.call("tok_transfer", purse.payment("1")));
    await purse.anvil.rpc("evm_revert", before);
    assert.equal(await held(server, purse), 0n);
  });

  test("that has dropped old state still shows that ours was replaced", async (t) => {
    const purse = await fundedPurse(t, ["--prune-history", "128"]);
    await purse.configure();
    const { id } = await purse.crashSending("tok_transfer", purse.payment("1"), { delivered: false });
    await purse.anvil.transact({ from: purse.address, to: purse.payee });
    await mine(purse, 300);
    const server = await purse.serve();
    await settledAs(server, id, "never_ran");
    assertSucceeded(await server.approve("tok_transfer", purse.payment("2")));
  });

  test("with a block every 12 s takes five writes at once, in turn", async (t) => {
    const purse = await openUnattendedPurse(t);
    const server = await purse.serve();
    await purse.anvil.rpc("evm_setIntervalMining", 12);
    const pay = (tokens) => server.call("tok_transfer", purse.payment(tokens), { onprogress() {}, resetTimeoutOnProgress: true });
    (await Promise.all([1, 2, 3, 4, 5].map(pay))).forEach(assertSucceeded);
    assert.deepEqual([noncesSent(purse), await purse.received()], [[0, 1, 2, 3, 4], parseEther("15")]);
  });

  test("that refuses a broadcast once is given it again", async (t) => {
    const purse = await openPurse(t);
    const server = await purse.serve();
    const reasons = ["txpool is full", "max fee per gas less than block base fee", "tx fee (1.10 ether) exceeds the configured cap (1.00 ether)"];
    for (const [at, reason] of reasons.entries()) {
      const met = fault(purse.proxy, isBroadcast, fails(-32000, reason));
      assertSucceeded(await server.approve("tok_transfer", purse.payment(at + 1)));
      await met;
    }
    assert.deepEqual(noncesSent(purse), [0, 1, 2]);
  });

  test("that refuses a broadcast, and cannot look up a hash, frees the signer as soon", async (t) => {
    const purse = await openPurse(t);
    const server = await purse.serve();
    lacking(purse, "eth_getTransactionByHash");
    purse.proxy.intercept(isBroadcast, fails(-32000, "txpool is full"));
    assert.match(assertError(await server.approve("tok_transfer", purse.payment("1")), "OUTCOME_UNKNOWN", "unknown").message, /the next takes its nonce/);
  });

  test("that keeps refusing holds up no other write, and the first counts until that one is final", async (t) => {
    const { purse, server, id } = await afterRefusal(t);
    assertSucceeded(await server.approve("tok_transfer", purse.payment("1")));
    assert.deepEqual([noncesSent(purse), (await recordOf(server, id)).state, await leftToday(server, "tok")], [[0, 0], "unknown", "6 TOK"]);
    assert.match((await purse.assertRefused(server, "SIGNER_BUSY", "tok_transfer", purse.payment("2"))).message, /not final/);

    await mine(purse, 70);
    await settledAs(server, id, "never_ran");
    assert.equal(await leftToday(server, "tok"), "8 TOK");
    assertSucceeded(await server.approve("tok_transfer", purse.payment("2")));
    assert.deepEqual([noncesSent(purse), await purse.received()], [[0, 0, 1], parseEther("3")]);
  });

  for (const [fees, blocks] of [["the same", 0], ["other", 1]]) {
    test(`that refused a call gets its repeat at the same nonce, with ${fees} fees, and the first's key names that`, async (t) => {
      const key = { idempotency_key: "rent" };
      const { purse, server, id } = await afterRefusal(t, key);
      await mine(purse, blocks);
      const repeat = await server.approve("tok_transfer", purse.payment("2"));
      await mine(purse, 70);
      await settledAs(server, id, "never_ran");
      const replay = await server.call("tok_transfer", { ...purse.payment("2"), ...key });
      assert.deepEqual([replay.replayed, replay.write.id, replay.write.state], [true, repeat.write.id, "succeeded"]);
      assert.deepEqual([new Set(noncesSent(purse)), await purse.received()], [new Set([0]), parseEther("2")]);
    });
  }

  test("that refused a call which then surfaces gets no repeat, though the form was open", async (t) => {
    const { purse, server, id } = await afterRefusal(t);
    const { answer } = await server.ask("tok_transfer", purse.payment("2"));
    await purse.anvil.rpc("eth_sendRawTransaction", purse.broadcasts()[0].raw);
    await settledAs(server, id, "succeeded");
    assert.equal((await answer({ action: "accept", content: { confirm: true } })).error?.sent, "no");
    assert.deepEqual([purse.broadcasts().length, await purse.received()], [1, parseEther("2")]);
  });
});
