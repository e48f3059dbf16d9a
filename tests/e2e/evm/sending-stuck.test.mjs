// A signed transaction never expires. What an unsettled one blocks, and how it ends.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { parseEther } from "viem/utils";

import { YES } from "../support/client.mjs";
import { assertError } from "../support/gate.mjs";
import { openPurse, sideBySide } from "../support/purse.mjs";
import { answers, calls, isBroadcast } from "../support/rpc-proxy.mjs";
import { assertSucceeded, leftToday, recordOf, settledAs } from "../support/wallet.mjs";

const PROMPT = /(rebroadcast|cancel|yes)[^\n]*: $/;

/** A purse whose payment of 2 TOK, out of 5 a day, was signed and is unsettled. It is `pooled`, or else lost. */
async function stuck(t, { pooled = false } = {}) {
  const purse = await openPurse(t, { tok: { limits: { per_day: "5" } } });
  const mine = pooled ? await purse.stopMining() : undefined;
  const broadcast = await purse.crashSending("tok_transfer", purse.payment("2"), { delivered: pooled });
  const server = await purse.serve();
  const reckon = async () => [(await recordOf(server, broadcast.id)).state, await purse.received(), await leftToday(server, "tok")];
  return { ...broadcast, purse, server, mine, reckon };
}

const UNSETTLED = ["unknown", 0n, "3 TOK"];
const PAID = ["succeeded", parseEther("2"), "3 TOK"];
const NEVER_RAN = ["never_ran", 0n, "5 TOK"];

describe("an unsettled transaction", sideBySide, () => {
  test("refuses the signer's other writes and its own repeat, however long ago it was signed", async (t) => {
    const { purse, server, id, reckon } = await stuck(t);
    await purse.advanceTime(3_600);
    const { message } = await purse.assertRefused(server, "SIGNER_BUSY", "dev_send", { to: purse.payee, value: "1" });
    assert.ok(message.includes(`chaingate resolve ${id}`), message);
    await purse.assertRefused(server, "SIGNER_BUSY", "tok_transfer", purse.payment("2"));
    assert.deepEqual(await reckon(), UNSETTLED);

    await purse.advanceTime(30 * 86_400);
    await purse.assertRefused(await purse.serve(), "SIGNER_BUSY", "tok_transfer", purse.payment("1"));
  });

  test("refuses a write whose form was already open", async (t) => {
    const purse = await openPurse(t);
    const server = await purse.serve();
    const earlier = await server.ask("tok_transfer", purse.payment("1"));
    await purse.crashSending("tok_transfer", purse.payment("2"), { delivered: false });
    assertError(await earlier.answer(YES), "SIGNER_BUSY");
    assert.deepEqual([purse.broadcasts().length, await purse.nonce()], [1, 0]);
  });

  test("frees the signer once it is mined, with nobody asking after it", async (t) => {
    const { purse, server, mine, reckon } = await stuck(t, { pooled: true });
    await purse.assertRefused(server, "SIGNER_BUSY", "tok_transfer", purse.payment("1"));
    await mine();
    assertSucceeded(await server.approve("dev_send", { to: purse.payee, value: "1" }));
    assert.deepEqual(await reckon(), PAID);
  });

  test("never ran once another is mined at its nonce", async (t) => {
    const { purse, server, id, reckon } = await stuck(t);
    await purse.anvil.transact({ from: purse.address, to: purse.payee });
    await settledAs(server, id, "never_ran");
    assert.deepEqual(await reckon(), NEVER_RAN);
    assertSucceeded(await server.approve("tok_transfer", purse.payment("5")));
  });

  test("is not called lost by a node that counts its nonce before it can show its receipt", async (t) => {
    const { purse, server, id, deliver, reckon } = await stuck(t);
    const restore = purse.proxy.intercept(calls("eth_getTransactionReceipt"), answers(null));
    await deliver();
    assert.match((await recordOf(await purse.serve(), id)).state, /^(unknown|succeeded)$/);
    restore();
    await settledAs(server, id, "succeeded");
    assert.deepEqual(await reckon(), PAID);
  });

  test("takes no word from another chain's node", async (t) => {
    const { purse, server, id } = await stuck(t);
    await server.close();
    purse.proxy.intercept(calls("eth_chainId"), answers("0x1"));
    await purse.anvil.transact({ from: purse.address, to: purse.payee });
    assert.equal((await recordOf(await purse.serve(), id)).state, "unknown");
  });
});

describe("resolve", sideBySide, () => {
  test("shows the write, and rebroadcasts the same bytes", async (t) => {
    const { purse, id, hash, reckon } = await stuck(t);
    const { status, stdout } = await purse.type(["resolve", id], PROMPT, "rebroadcast");
    assert.equal(status, 0, stdout);
    assert.ok(stdout.includes("2 TOK") && stdout.includes(purse.payee), stdout);
    assert.deepEqual([purse.broadcasts().map((signed) => signed.hash), await reckon()], [[hash], PAID]);
  });

  test("cancels a lost transaction by using its nonce for nothing", async (t) => {
    const { purse, server, id, deliver, reckon } = await stuck(t);
    const { status, stdout } = await purse.type(["resolve", id], PROMPT, "cancel", "yes");
    assert.equal(status, 0, stdout);
    const [, { nonce, to, value = 0n, data }] = purse.broadcasts();
    assert.deepEqual([nonce, to, value, data], [0, purse.address.toLowerCase(), 0n, undefined]);

    assert.match((await deliver()).error.message, /nonce too low/);
    assert.deepEqual(await reckon(), NEVER_RAN);
    assertSucceeded(await server.approve("tok_transfer", purse.payment("5")));
  });

  test("outbids a pooled transaction by the tenth that nodes demand", async (t) => {
    const { purse, id, mine, reckon } = await stuck(t, { pooled: true });
    purse.proxy.intercept(isBroadcast, (forward) => forward().finally(mine));
    const { status, stdout } = await purse.type(["resolve", id], PROMPT, "cancel", "yes");
    assert.equal(status, 0, stdout);
    const [original, replacement] = purse.broadcasts();
    for (const fee of ["maxFeePerGas", "maxPriorityFeePerGas"]) assert.ok(replacement[fee] * 10n >= original[fee] * 11n, fee);
    assert.deepEqual(await reckon(), NEVER_RAN);
  });

  test("reports a payment that was mined just ahead of its cancellation", async (t) => {
    const { purse, server, id, deliver, reckon } = await stuck(t);
    purse.proxy.intercept(isBroadcast, (forward) => deliver().then(() => forward()));
    const { stdout } = await purse.type(["resolve", id], PROMPT, "cancel", "yes");
    assert.deepEqual([purse.broadcasts().length, await reckon()], [2, PAID], stdout);
    const [cancellation] = await purse.history();
    await purse.anvil.rpc("anvil_mine", "0x46");
    await settledAs(server, cancellation.id, "never_ran");
  });

  test("sends nothing without a person's word, and takes no verdict in place of the chain's", async (t) => {
    const { purse, id, reckon } = await stuck(t);
    for (const lines of [["yes"], ["failed"], ["cancel", "no"]]) {
      assert.notEqual((await purse.type(["resolve", id], PROMPT, ...lines)).status, 0, lines.join());
    }
    assert.match((await purse.run("resolve", id)).stderr, /terminal/);
    assert.deepEqual([purse.proxy.requests.filter(isBroadcast).length, await reckon()], [1, UNSETTLED]);
  });

  test("sends nothing from a read-only start", async (t) => {
    const { purse, id, reckon } = await stuck(t);
    assert.notEqual((await purse.type(["resolve", id, "--read-only"], PROMPT, "rebroadcast")).status, 0);
    assert.deepEqual([purse.proxy.requests.filter(isBroadcast).length, await reckon()], [1, UNSETTLED]);
  });
});
