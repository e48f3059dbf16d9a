// From a yes to a receipt: nonces, what a node may answer, and what is reported.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { parseEther } from "viem/utils";

import { STYLES, YES } from "../support/client.mjs";
import { assertError } from "../support/gate.mjs";
import { needs, notOn } from "../support/node-programs.mjs";
import { QUIRK, openPurse, openShop, openUnattendedPurse, sideBySide } from "../support/purse.mjs";
import { answers, calls, fails, isBroadcast } from "../support/rpc-proxy.mjs";
import { preview } from "../support/tokens.mjs";
import { assertSucceeded, leftToday, recordOf, settledAs } from "../support/wallet.mjs";

const DAILY = { tok: { limits: { per_day: "5" } } };
const noncesSent = (purse) => purse.broadcasts().map(({ nonce }) => nonce);

describe("a success", sideBySide, () => {
  for (const style of STYLES) {
    test(`is reported with its receipt, its real cost and its events (${style})`, async (t) => {
      const purse = await openPurse(t);
      const answer = await (await purse.serve([], { style })).approve("tok_transfer", purse.payment("1.5"));
      assertSucceeded(answer);
      const [{ hash }] = purse.broadcasts();
      const receipt = await purse.anvil.rpc("eth_getTransactionReceipt", hash);
      const { result, write, trust } = answer;

      assert.deepEqual([result.transaction_hash, write.request_id, trust], [hash, hash, "rpc"]);
      assert.deepEqual([result.block_number, result.gas_used].map(BigInt), [receipt.blockNumber, receipt.gasUsed].map(BigInt));
      assert.equal(BigInt(result.cost), parseEther("10") - (await purse.anvil.balanceOf(purse.address)));
      const transfer = { from: purse.address, to: purse.payee, value: String(parseEther("1.5")) };
      assert.deepEqual(result.events.map(({ event, args }) => [event, args]), [["Transfer", transfer]]);
    });
  }

  test("names the events of the contract called and of the tokens that it moved", async (t) => {
    const purse = await openShop(t);
    const { result } = await (await purse.serve()).approve("shop_buy");
    assert.deepEqual(result.events.map(({ event }) => event), ["Transfer", "Transfer", "Bought"]);
  });

  test("waits for a receipt, with the hash in the journal before the broadcast", notOn(["ganache"], "counts no waiting transaction in a nonce"), async (t) => {
    const purse = await openPurse(t);
    const mine = await purse.stopMining();
    const release = purse.proxy.hold(isBroadcast);
    const broadcast = purse.proxy.next(isBroadcast);
    const outcome = (await purse.serve()).approve("tok_transfer", purse.payment("1"));
    await Promise.race([broadcast, outcome]);
    const journalled = async () => (await purse.history()).map((record) => [record.state, record.request_id]);
    const sending = [["sending", purse.broadcasts()[0].hash]];
    assert.deepEqual(await journalled(), sending);

    release();
    await purse.untilNodeHas(1);
    assert.deepEqual(await journalled(), sending);
    await mine();
    assertSucceeded(await outcome);
  });
});

test("a transaction that is accepted and then reverts is never a success, and releases its spend", async (t) => {
  const purse = await openPurse(t, DAILY);
  const server = await purse.serve();
  const restore = purse.proxy.intercept(isBroadcast, (forward) => purse.tok.write("setQuirk", [QUIRK.paused]).then(() => forward()));
  const answer = await server.approve("tok_transfer", purse.payment("2"));

  assertError(answer, "TX_REVERTED", "yes");
  assert.deepEqual([answer.write.state, answer.write.request_id], ["failed", purse.broadcasts()[0].hash]);
  assert.deepEqual([await purse.received(), await leftToday(server, "tok")], [0n, "5 TOK"]);

  restore();
  await purse.tok.write("setQuirk", [QUIRK.none]);
  assertSucceeded(await server.approve("tok_transfer", purse.payment("1")));
  assert.deepEqual(noncesSent(purse), [0, 1]);
});

describe("nonces", sideBySide, () => {
  test("are not used by a reverting write or a declined one", async (t) => {
    const purse = await openPurse(t);
    const server = await purse.serve();
    await purse.assertRefused(server, "SIMULATION_FAILED", "tok_transfer", purse.payment("1001"));
    await preview(server, "tok_transfer", purse.payment("2"));
    assertSucceeded(await server.approve("tok_transfer", purse.payment("3")));
    assert.deepEqual([noncesSent(purse), await purse.received()], [[0], parseEther("3")]);
  });

  test("are not held by an open form, and follow the key's use elsewhere", async (t) => {
    const purse = await openPurse(t);
    const server = await purse.serve();
    const earlier = await server.ask("tok_transfer", purse.payment("1"));
    assertSucceeded(await server.approve("tok_transfer", purse.payment("2")));
    await purse.anvil.transact({ from: purse.address, to: purse.payee });
    assertSucceeded(await earlier.answer(YES));
    assert.deepEqual(noncesSent(purse), [0, 2]);
  });

  test("stay in order when three servers each send two writes at once", async (t) => {
    const purse = await openUnattendedPurse(t);
    const servers = await Promise.all([purse.serve(), purse.serve(), purse.serve()]);
    const sends = servers.flatMap((server, index) => [
      server.call("tok_transfer", purse.payment(index + 1)),
      server.call("dev_send", { to: purse.payee, value: `${index + 1} ETH` }),
    ]);
    (await Promise.all(sends)).forEach(assertSucceeded);
    assert.deepEqual(noncesSent(purse), [0, 1, 2, 3, 4, 5]);
    assert.deepEqual([await purse.received(), await purse.anvil.balanceOf(purse.payee)], [parseEther("6"), parseEther("6")]);
  });

  test("are not reused when the node's count lags behind the journal", async (t) => {
    const purse = await openPurse(t);
    const server = await purse.serve();
    assertSucceeded(await server.approve("tok_transfer", purse.payment("1")));
    purse.proxy.intercept(calls("eth_getTransactionCount"), answers("0x0"));
    server.nextForm().then((form) => form.reply(YES));
    const { error } = await server.call("tok_transfer", purse.payment("2"));
    assert.deepEqual(noncesSent(purse), error ? [0] : [0, 1]);
  });
});

test("nothing is signed for a node that turns out to be another chain's", async (t) => {
  const purse = await openPurse(t);
  const { answer } = await (await purse.serve()).ask("dev_send", { to: purse.payee, value: "1 ETH" });
  purse.proxy.intercept(calls("eth_chainId"), answers("0x1"));
  const { error } = await answer(YES);
  assert.deepEqual([error?.sent, purse.broadcasts()], ["no", []]);
  assert.match(error.message, /31337/);

  await purse.assertRefused(await purse.serve(), error.code, "tok_transfer", purse.payment("1"));
});

describe("a broadcast's answer is settled by looking the hash up", sideBySide, () => {
  const misleading = {
    "already known": fails(-32000, "already known"),
    "nonce too low": fails(-32003, "nonce too low"),
    "another transaction's hash": answers(`0x${"ab".repeat(32)}`),
  };
  for (const [said, answer] of Object.entries(misleading)) {
    test(`when the node takes it and answers ${said}`, async (t) => {
      const purse = await openPurse(t);
      purse.proxy.intercept(isBroadcast, (forward) => forward().then(answer));
      const answered = await (await purse.serve()).approve("tok_transfer", purse.payment("1"));
      assertSucceeded(answered);
      assert.deepEqual(purse.broadcasts().map(({ hash }) => hash), [answered.result.transaction_hash]);
      assert.equal(await purse.received(), parseEther("1"));
    });
  }

  test("when it is already known, and mined only later", async (t) => {
    const purse = await openPurse(t);
    const mine = await purse.stopMining();
    purse.proxy.intercept(isBroadcast, (forward) => forward().then(misleading["already known"]));
    const polled = purse.proxy.next(calls("eth_getTransactionReceipt"));
    const outcome = (await purse.serve()).approve("tok_transfer", purse.payment("1"));
    await Promise.race([polled.then(() => purse.proxy.next(calls("eth_getTransactionReceipt"))), outcome]);
    await mine();
    assertSucceeded(await outcome);
  });

  test("when another transaction took the nonce first, so that it never ran once that is final", needs("blocks that are not final"), async (t) => {
    const purse = await openPurse(t, DAILY);
    const restore = purse.proxy.intercept(isBroadcast, async (forward) => {
      restore();
      await purse.anvil.transact({ from: purse.address, to: purse.payee });
      return forward();
    });
    const server = await purse.serve();
    const { write, error } = await server.approve("tok_transfer", purse.payment("1"));
    assert.match(error.message, /another transaction has taken its nonce/);
    assert.deepEqual([(await recordOf(server, write.id)).state, await leftToday(server, "tok")], ["unknown", "4 TOK"]);
    await purse.assertRefused(server, "SIGNER_BUSY", "tok_transfer", purse.payment("1"));

    await purse.anvil.rpc("anvil_mine", "0x46");
    await settledAs(server, write.id, "never_ran");
    assert.deepEqual([await purse.received(), await leftToday(server, "tok")], [0n, "5 TOK"]);
  });

  test("when the node refuses it, which proves nothing", async (t) => {
    const purse = await openPurse(t, DAILY);
    const restore = purse.proxy.intercept(isBroadcast, fails(-32000, "txpool is full"));
    const server = await purse.serve();
    const answer = await server.approve("tok_transfer", purse.payment("1"));
    const { message } = assertError(answer, "OUTCOME_UNKNOWN", "unknown");
    assert.ok(message.includes("txpool is full") && message.includes("chaingate resolve"), message);
    assert.equal(await leftToday(server, "tok"), "4 TOK");

    restore();
    const [{ raw, hash }] = purse.broadcasts();
    assert.equal((await recordOf(server, answer.write.id)).request_id, hash);
    await purse.anvil.rpc("eth_sendRawTransaction", raw);
    await settledAs(server, answer.write.id, "succeeded");
  });
});
