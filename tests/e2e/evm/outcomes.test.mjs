// What a mined transaction did, and whether it is still on the chain.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { pad, parseEther, toHex } from "viem/utils";

import { newAddress } from "../support/anvil.mjs";
import { eventually } from "../support/browser.mjs";
import { safe, uniswapPeriphery } from "../support/contracts.mjs";
import { assertError } from "../support/gate.mjs";
import { needs, notOn } from "../support/node-programs.mjs";
import { NOBODY_THERE } from "../support/payers.mjs";
import { QUIRK, fundedPurse, openPurse, openShop, openUnattendedPurse, sideBySide } from "../support/purse.mjs";
import { calls, fails, isBroadcast } from "../support/rpc-proxy.mjs";
import { assertSucceeded, leftToday, recordOf, settledAs } from "../support/wallet.mjs";

const NOBODY = "0x0000000000000000000000000000000000000000";
const brief = ({ moved }) => moved.map(({ formatted, from, to }) => [formatted, from, to]);

/** Awaits `change()` after every check, just before the node gets the next transaction. */
function beforeNextBroadcast({ proxy }, change) {
  const restore = proxy.intercept(isBroadcast, async (forward) => {
    restore();
    await change();
    return forward();
  });
}

/** Has `transaction`, from the deployer, mined behind the next broadcast and in its block. */
function besideNextBroadcast({ proxy, anvil }, transaction) {
  const restore = proxy.intercept(isBroadcast, async (forward) => {
    restore();
    await anvil.rpc("evm_setAutomine", false);
    const answer = await forward();
    await anvil.rpc("eth_sendTransaction", { from: anvil.deployer, gas: toHex(200_000), maxPriorityFeePerGas: "0x0", ...transaction });
    await anvil.rpc("evm_mine");
    await anvil.rpc("evm_setAutomine", true);
    return answer;
  });
}

/** A purse that owns `vault`, a Safe with 10 TOK and 10 ETH. `through(call)` gives the arguments that have it make a call. */
async function openVault(t) {
  const purse = await fundedPurse(t);
  const { anvil, tok } = purse;
  const logic = await anvil.deploy(safe("Safe"));
  const vault = (purse.listed.vault = anvil.at((await anvil.deploy(safe("proxies/SafeProxy"), [logic.address])).address, logic.abi));
  await vault.write("setup", [[purse.address], 1n, NOBODY, "0x", NOBODY, NOBODY, 0n, NOBODY]);
  await tok.write("mint", [vault.address, parseEther("10")]);
  await anvil.rpc("anvil_setBalance", vault.address, toHex(parseEther("10")));
  await purse.configure();
  // An owner who sends the transaction needs no signature, and with safeTxGas a failure does not revert.
  const through = ({ to, value = 0n, data = "0x" }) => ({
    to, arg1: `${value}`, data, operation: 0, safeTxGas: "100000",
    baseGas: "0", gasPrice: "0", gasToken: NOBODY, refundReceiver: NOBODY, signatures: `${pad(purse.address)}${"00".repeat(32)}01`,
  });
  const pay = (tokens) => through({ to: tok.address, data: tok.call("transfer", [purse.payee, parseEther(tokens)]).data });
  return { purse, vault, through, pay, server: await purse.serve() };
}

describe("`moved`", sideBySide, () => {
  test("has no coin that someone else sent in the same block", async (t) => {
    const purse = await openShop(t);
    besideNextBroadcast(purse, { to: purse.address, value: toHex(parseEther("3")) });
    assert.deepEqual((await (await purse.serve()).approve("shop_buy")).moved.map(({ formatted }) => formatted), ["1.5 TOK", "2 GEM"]);
  });

  test("has the coin that a Safe pays", async (t) => {
    const { purse, vault, through, server } = await openVault(t);
    const answer = await server.approve("vault_execTransaction", through({ to: purse.payee, value: parseEther("1") }));
    assert.deepEqual(brief(answer), [["1 ETH", vault.address, purse.payee]]);
  });

  test("has both sides of a purchase, and nothing for an allowance", async (t) => {
    const purse = await openShop(t);
    const server = await purse.serve();
    const bought = await server.approve("shop_buy");
    assert.deepEqual(brief(bought), [["1.5 TOK", purse.address, purse.shop.address], ["2 GEM", NOBODY, purse.address]]);
    assert.deepEqual((await recordOf(server, bought.write.id)).moved, bought.moved);
    assert.deepEqual((await server.approve("tok_approve", purse.allowance("1"))).moved, []);
  });

  test("has a token that logs nothing", async (t) => {
    const purse = await openPurse(t);
    await purse.tok.write("setQuirk", [QUIRK.logsNothing]);
    assert.deepEqual(brief(await (await purse.serve()).approve("tok_transfer", purse.payment("1"))), [["1 TOK", purse.address, purse.payee]]);
  });

  test("has the coin that goes into WETH and comes out", async (t) => {
    const purse = await fundedPurse(t);
    const weth = (purse.listed.weth = await purse.anvil.deploy(uniswapPeriphery("WETH9")));
    await purse.configure();
    const [server, me] = [await purse.serve(), purse.address];
    assert.deepEqual(brief(await server.approve("weth_deposit", { value: "2 ETH" })), [["2 ETH", me, weth.address], ["2 WETH", NOBODY, me]]);
    assert.deepEqual(brief(await server.approve("weth_withdraw", { wad: `${parseEther("1")}` })), [["1 WETH", me, NOBODY], ["1 ETH", weth.address, me]]);
  });
});

describe("a transaction that is mined and does nothing is an error", sideBySide, () => {
  test("for a transfer that answers false once the balance has gone", async (t) => {
    const purse = await openUnattendedPurse(t);
    await purse.tok.write("setQuirk", [QUIRK.falseWhenShort]);
    const server = await purse.serve();
    const other = newAddress();
    await purse.tok.write("setAllowance", [purse.address, purse.anvil.deployer, parseEther("1000")]);
    beforeNextBroadcast(purse, () => purse.tok.write("transferFrom", [purse.address, other, parseEther("999")]));
    const answer = await server.call("tok_transfer", purse.payment("5"));
    assert.match(assertError(answer, "NO_EFFECT", "yes").message, /nothing moved/);
    assert.deepEqual([answer.write.state, answer.moved, await leftToday(server, "tok")], ["failed", [], "20 TOK"]);

    await purse.tok.write("mint", [purse.address, parseEther("5")]);
    assertSucceeded(await server.call("tok_transfer", purse.payment("5")));
  });

  test("for a transfer that answers false, whatever else moves the balances in its block", async (t) => {
    const purse = await openUnattendedPurse(t);
    await purse.tok.write("setQuirk", [QUIRK.falseWhenShort]);
    await purse.tok.write("setAllowance", [purse.address, purse.anvil.deployer, parseEther("1000")]);
    const { data } = purse.tok.call("transferFrom", [purse.address, purse.payee, parseEther("999")]);
    besideNextBroadcast(purse, { to: purse.tok.address, data, maxPriorityFeePerGas: toHex(10 ** 11), maxFeePerGas: toHex(10 ** 12) });
    assertError(await (await purse.serve()).call("tok_transfer", purse.payment("5")), "NO_EFFECT", "yes");
    assert.equal(await purse.received(), parseEther("999"));
  });

  test("but not for a token that logs nothing, when others move the same balances", async (t) => {
    const purse = await openUnattendedPurse(t);
    await purse.tok.write("setQuirk", [QUIRK.logsNothing]);
    const server = await purse.serve(NOBODY_THERE);
    besideNextBroadcast(purse, { to: purse.tok.address, data: purse.tok.call("mint", [purse.address, parseEther("50")]).data });
    assertError(await server.call("tok_transfer", purse.payment("5")), "OUTCOME_UNKNOWN", "yes");
    await purse.assertRefused(server, "NOT_APPROVED", "tok_transfer", purse.payment("5"));
    assert.deepEqual([await purse.received(), await leftToday(server, "tok")], [parseEther("5"), "15 TOK"]);
  });

  test("for a Safe whose token answers false", async (t) => {
    const { purse, pay, server } = await openVault(t);
    await purse.tok.write("setQuirk", [QUIRK.falseWhenShort]);
    assert.match(assertError(await server.approve("vault_execTransaction", pay("50")), "NO_EFFECT", "yes").message, /nothing moved/);
  });

  test("when recovery finds it", async (t) => {
    const purse = await openPurse(t);
    const { id, deliver } = await purse.crashSending("tok_transfer", purse.payment("1"), { delivered: false });
    await purse.tok.write("setQuirk", [QUIRK.returnsFalse]);
    await deliver();
    assert.equal((await settledAs(await purse.serve(), id, "failed")).outcome.error.code, "NO_EFFECT");
  });

  test("for an allowance that answers false", async (t) => {
    const purse = await openShop(t);
    beforeNextBroadcast(purse, () => purse.tok.write("setQuirk", [QUIRK.returnsFalse]));
    assertError(await (await purse.serve()).approve("tok_approve", purse.allowance("0")), "NO_EFFECT", "yes");
  });

  test("for a Safe whose inner call fails, and is refused if that is known beforehand", needs("eth_simulateV1"), async (t) => {
    const { purse, vault, pay, server } = await openVault(t);
    assert.deepEqual(brief(await server.approve("vault_execTransaction", pay("1"))), [["1 TOK", vault.address, purse.payee]]);
    await purse.assertRefused(server, "SIMULATION_FAILED", "vault_execTransaction", pay("50"));
    beforeNextBroadcast(purse, () => purse.tok.write("setQuirk", [QUIRK.paused]));
    const answer = await server.approve("vault_execTransaction", pay("2"));
    assert.match(assertError(answer, "NO_EFFECT", "yes").message, /inner call failed/);
    assert.deepEqual([answer.moved, await purse.received()], [[], parseEther("1")]);
  });
});

describe("a payment that was mined", { ...sideBySide, ...needs("reorganisations, and blocks that are not final") }, () => {
  async function paid(t) {
    const purse = await openUnattendedPurse(t);
    const server = await purse.serve();
    const snapshot = await purse.anvil.rpc("evm_snapshot");
    const answer = await server.call("tok_transfer", purse.payment("5"));
    return { purse, server, snapshot, answer, id: assertSucceeded(answer) };
  }

  test("is included, then safe, then finalized, and is then left alone", async (t) => {
    const { purse, server, answer, id } = await paid(t);
    assert.equal(answer.write.finality, "included");
    for (const [blocks, finality] of [[1, "included"], [32, "safe"], [32, "finalized"]]) {
      await purse.anvil.rpc("anvil_mine", toHex(blocks));
      const { write, result } = await server.call("write_status", { id });
      assert.deepEqual([write.finality, result.finality], [finality, finality]);
    }
    const requests = purse.proxy.requests.length;
    await recordOf(server, id);
    assert.equal(purse.proxy.requests.length, requests);
  });

  const views = {
    write_status: async ({ server, id }) => (await recordOf(server, id)).outcome.error.message,
    history: async ({ purse }) => (await purse.run("history")).stdout,
    doctor: async ({ purse }) => (await purse.run("doctor")).stdout,
  };
  for (const [name, look] of Object.entries(views)) {
    test(`and is removed by a reorganisation is said to be by ${name}, and keeps its spend`, async (t) => {
      const world = await paid(t);
      await world.purse.anvil.rpc("anvil_reorg", 1, []);
      assert.match(await look(world), /reorganis/);
      const { state, moved } = await recordOf(world.server, world.id);
      assert.deepEqual([state, moved, await leftToday(world.server, "tok")], ["unknown", [], "15 TOK"]);
    });
  }

  test("and is removed succeeds again once it is mined again", async (t) => {
    const { purse, server, id } = await paid(t);
    await purse.anvil.rpc("anvil_reorg", 1, []);
    await settledAs(server, id, "unknown");
    await purse.anvil.rpc("eth_sendRawTransaction", purse.broadcasts()[0].raw);
    assert.equal((await settledAs(server, id, "succeeded")).moved.length, 1);
  });

  test("and is removed never ran once the next payment has its nonce", async (t) => {
    const { purse, server, id } = await paid(t);
    await purse.anvil.rpc("anvil_reorg", 1, []);
    assertSucceeded(await server.call("tok_transfer", purse.payment("1")));
    await settledAs(server, id, "never_ran");
    assert.equal(await leftToday(server, "tok"), "19 TOK");
  });

  test("and is removed leaves a gap, behind which a later one holds up nothing and is not doubled", async (t) => {
    const { purse, server } = await paid(t);
    let isSending = false;
    const restore = purse.proxy.intercept(isBroadcast, () => new Promise(() => (isSending = true)));
    const lost = assert.rejects(server.call("tok_transfer", purse.payment("2")));
    await eventually("its broadcast", () => isSending);
    await Promise.all([server.kill(), lost]);
    restore();
    await purse.anvil.rpc("anvil_reorg", 1, []);

    const next = await purse.serve();
    assertError(await next.approve("tok_transfer", purse.payment("2")), "SIGNER_BUSY");
    assertSucceeded(await next.call("tok_transfer", purse.payment("1")));
    assertSucceeded(await next.call("tok_transfer", purse.payment("2")));
    assert.equal(await purse.received(), parseEther("3"));
  });

  test("and is removed is sent again as it was by a retry, and not by a new key", async (t) => {
    const { purse, id } = await paid(t);
    await purse.anvil.rpc("anvil_reorg", 1, []);
    const server = await purse.serve(NOBODY_THERE);
    await purse.assertRefused(server, "NOT_APPROVED", "tok_transfer", { ...purse.payment("5"), idempotency_key: "new" });
    assert.equal(assertSucceeded(await server.call("tok_transfer", purse.payment("5"))), id);
    assert.deepEqual([purse.broadcasts().length, await purse.received()], [1, parseEther("5")]);
  });

  test("and reverts in another block of the same number has failed", async (t) => {
    const { purse, server, snapshot, id } = await paid(t);
    const { anvil, tok } = purse;
    await anvil.rpc("evm_revert", snapshot);
    const mine = await purse.stopMining();
    const first = { maxPriorityFeePerGas: toHex(10 ** 11), maxFeePerGas: toHex(10 ** 12) };
    await anvil.rpc("eth_sendTransaction", { from: anvil.deployer, to: tok.address, data: tok.call("setQuirk", [QUIRK.paused]).data, ...first });
    await anvil.rpc("eth_sendRawTransaction", purse.broadcasts()[0].raw);
    await mine();
    const { state, moved } = await recordOf(server, id);
    assert.deepEqual([state, moved, await leftToday(server, "tok")], ["failed", [], "20 TOK"]);
  });

  for (const [where, blocks] of [["the same", 1], ["another", 2]]) {
    for (const [next, tokens, code] of [["its retry", "5", "NOT_APPROVED"], ["another payment", "4", "DAILY_CAP_EXCEEDED"]]) {
      test(`and reverted, and then succeeds at ${where} height, stops ${next}`, async (t) => {
        const purse = await openUnattendedPurse(t, { limits: { per_day: code === "NOT_APPROVED" ? "20" : "8" } });
        const server = await purse.serve(NOBODY_THERE);
        const snapshot = await purse.anvil.rpc("evm_snapshot");
        beforeNextBroadcast(purse, () => purse.tok.write("setQuirk", [QUIRK.paused]));
        assertError(await server.call("tok_transfer", purse.payment("5")), "TX_REVERTED", "yes");
        await purse.anvil.rpc("evm_revert", snapshot);
        await purse.anvil.rpc("anvil_mine", toHex(blocks));
        await purse.anvil.rpc("eth_sendRawTransactionSync", purse.broadcasts()[0].raw);
        await purse.assertRefused(server, code, "tok_transfer", purse.payment(tokens));
      });
    }
  }

  test("stays a success while the node fails", async (t) => {
    const { purse, server, id } = await paid(t);
    purse.proxy.intercept(calls("eth_getBlockByNumber"), fails(-32603, "internal error"));
    assert.equal((await recordOf(server, id)).state, "succeeded");
  });
});

describe("a development chain that was reset takes the same transaction again", { ...sideBySide, ...notOn(["ganache"], "cannot be reset") }, () => {
  for (const blocks of [0, 70]) {
    test(`after ${blocks} more blocks`, async (t) => {
      const purse = await fundedPurse(t);
      async function reset() {
        await purse.anvil.rpc("anvil_reset");
        await purse.anvil.rpc("anvil_setBalance", purse.address, toHex(parseEther("10")));
        // As a restart would. A reset keeps the base fee, and with it the transaction would differ.
        await purse.anvil.rpc("anvil_setNextBlockBaseFeePerGas", toHex(10 ** 9));
        await purse.anvil.rpc("evm_mine");
      }
      purse.listed = {};
      await reset();
      await purse.configure();
      const [server, payment] = [await purse.serve(), { to: purse.payee, value: "1 ETH" }];
      const first = await server.approve("dev_send", payment);
      if (blocks > 0) await purse.anvil.rpc("anvil_mine", toHex(blocks));
      await recordOf(server, first.write.id);

      await reset();
      const second = await server.approve("dev_send", payment);
      assertSucceeded(second);
      assert.deepEqual([second.write.request_id, await purse.anvil.balanceOf(purse.payee)], [first.write.request_id, parseEther("1")]);
      await settledAs(server, first.write.id, "never_ran");
    });
  }
});
