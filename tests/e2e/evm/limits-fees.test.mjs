// What a write may cost: the fee that is shown, its caps, and the day's fees of an unattended agent.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { formatEther, parseEther, parseGwei, toHex } from "viem/utils";

import { YES } from "../support/client.mjs";
import { compiled } from "../support/contracts.mjs";
import { assertError } from "../support/gate.mjs";
import { QUIRK, lacking, openPurse, openShop, openUnattendedPurse, sideBySide, weiIn } from "../support/purse.mjs";
import { calls, isBroadcast } from "../support/rpc-proxy.mjs";
import { readForm } from "../support/tokens.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

const OP_STACK_ORACLE = "0x420000000000000000000000000000000000000F";
const mostGasCost = ({ gas, maxFeePerGas, gasPrice }) => gas * (maxFeePerGas ?? gasPrice);

async function setBaseFee({ anvil }, gwei) {
  await anvil.rpc("anvil_setNextBlockBaseFeePerGas", toHex(parseGwei(gwei)));
  await anvil.rpc("evm_mine");
}

async function chargeL1Fee({ anvil }, fee) {
  const { address, abi } = await anvil.deploy(compiled("PayFeeOracle").PayFeeOracle);
  await anvil.rpc("anvil_setCode", OP_STACK_ORACLE, await anvil.rpc("eth_getCode", address, "latest"));
  await anvil.at(OP_STACK_ORACLE, abi).write("setL1Fee", [fee]);
}

/** Pays 1 TOK. Resolves to the most that the form said the fee could be, the result, and the signed transaction. */
async function pay(purse) {
  const { form, answer } = await (await purse.serve()).ask("tok_transfer", purse.payment("1"));
  const answered = await answer(YES);
  assertSucceeded(answered);
  assert.match(readForm(form).fact("Fee"), /^at most /);
  return { shown: weiIn(readForm(form).fact("Fee")), result: answered.result, signed: purse.broadcasts().at(-1) };
}

describe("the fee that is shown", sideBySide, () => {
  test("leaves a rollup's payment on one screen of Claude Code", async (t) => {
    const purse = await openPurse(t);
    await chargeL1Fee(purse, 123_456_789_012_345n);
    const server = await purse.serve([], { name: "claude-code", env: { BROWSER: "true" } });
    const { form } = await server.ask("tok_transfer", purse.payment("1"));
    assert.equal(Object.keys(form.requestedSchema.properties)[0], "confirm");
    assert.match(JSON.stringify(form), /L1 fee/);
  });

  test("is the most that the signed EIP-1559 transaction can cost", async (t) => {
    const { shown, signed } = await pay(await openPurse(t));
    assert.deepEqual([signed.type, signed.chainId, mostGasCost(signed)], ["eip1559", 31337, shown]);
  });

  test("is that of a legacy transaction, bound to its chain, where blocks have no base fee", async (t) => {
    const purse = await openPurse(t);
    purse.proxy.intercept(({ method }) => method.startsWith("eth_getBlockBy"), async (forward) => {
      const { result } = await forward();
      return { result: { ...result, baseFeePerGas: undefined } };
    });
    lacking(purse, "eth_feeHistory", "eth_maxPriorityFeePerGas", "eth_simulateV1");
    const { shown, signed } = await pay(purse);
    assert.deepEqual([signed.type, signed.chainId, mostGasCost(signed)], ["legacy", 31337, shown]);
    assert.equal(await purse.received(), parseEther("1"));
  });

  test("includes an OP-stack L1 fee, and so does the cost", async (t) => {
    const purse = await openPurse(t);
    const l1Fee = parseEther("0.003");
    await chargeL1Fee(purse, l1Fee);
    purse.proxy.intercept(calls("eth_getTransactionReceipt"), async (forward) => {
      const { result } = await forward();
      return { result: result && { ...result, l1Fee: toHex(l1Fee) } };
    });

    const { shown, signed, result } = await pay(purse);
    assert.ok(shown >= mostGasCost(signed) + l1Fee, `${formatEther(shown)} ETH leaves the L1 fee out`);
    assert.equal(BigInt(result.cost), parseEther("10") - (await purse.anvil.balanceOf(purse.address)) + l1Fee);
  });

  const rises = {
    "the base fee": (purse) => setBaseFee(purse, "500"),
    "the L1 fee": (purse) => chargeL1Fee(purse, parseEther("0.5")),
  };
  for (const [fee, rise] of Object.entries(rises)) {
    test(`binds, so nothing is signed once ${fee} has risen past it`, async (t) => {
      const purse = await openPurse(t);
      await chargeL1Fee(purse, parseEther("0.001"));
      const { answer } = await (await purse.serve()).ask("tok_transfer", purse.payment("1"));
      await rise(purse);
      assertError(await answer(YES), "TERMS_CHANGED");
      assert.deepEqual([purse.broadcasts(), await purse.nonce()], [[], 0]);
    });
  }
});

describe("a chain's caps", sideBySide, () => {
  test("refuse a call that needs more gas than max_gas", async (t) => {
    const purse = await openShop(t, { chain: { max_gas: 200_000 } });
    const server = await purse.serve();
    assert.match((await purse.assertRefused(server, "GAS_CAP_EXCEEDED", "shop_store", { count: "10" })).message, /max_gas/);
    assertSucceeded(await server.approve("shop_store", { count: "6" }));
    assert.ok(purse.broadcasts()[0].gas <= 200_000n);
  });

  test("refuse while gas costs more than max_fee_gwei, and never sign above it", async (t) => {
    const purse = await openPurse(t, { chain: { max_fee_gwei: "30" } });
    await setBaseFee(purse, "50");
    const { message } = await purse.assertRefused(await purse.serve(), "FEE_CAP_EXCEEDED", "tok_transfer", purse.payment("1"));
    assert.match(message, /max_fee_gwei/);

    // The usual bid of twice the base fee is over the cap, and the base fee itself is not.
    await setBaseFee(purse, "20");
    assert.ok((await pay(purse)).signed.maxFeePerGas <= parseGwei("30"));
  });
});

describe("the day's fees", sideBySide, () => {
  test("stop an unattended loop at max_fees_per_day, until a day has passed", async (t) => {
    const purse = await openUnattendedPurse(t, { chain: { max_fees_per_day: "0.0005" } });
    const server = await purse.serve();
    let answer;
    for (let wei = 1; wei <= 40 && !answer?.error; wei++) answer = await server.call("dev_send", { to: purse.payee, value: String(1_000 + wei) });

    assert.match(assertError(answer, "DAILY_CAP_EXCEEDED").message, /max_fees_per_day/);
    const counted = purse.broadcasts().reduce((sum, signed) => sum + mostGasCost(signed), 0n);
    assert.ok(counted > parseEther("0.0004") && counted <= parseEther("0.0005"), `${formatEther(counted)} ETH was counted`);
    await purse.assertRefused(server, "DAILY_CAP_EXCEEDED", "tok_transfer", purse.payment("1"));

    await purse.advanceTime(87_000);
    assertSucceeded(await server.call("tok_transfer", purse.payment("1")));
  });

  test("have a small default, which counts an L1 fee and does not bind a person's yes", async (t) => {
    const purse = await openUnattendedPurse(t);
    await chargeL1Fee(purse, parseEther("0.01"));
    const server = await purse.serve();
    await purse.assertRefused(server, "DAILY_CAP_EXCEEDED", "tok_transfer", purse.payment("1"));
    assertSucceeded(await server.approve("tok_approve", purse.allowance("1", purse.payee)));
  });

  test("are not released by a revert, so a failing loop ends", async (t) => {
    const purse = await openUnattendedPurse(t, { chain: { max_fees_per_day: "0.0005" } });
    purse.proxy.intercept(isBroadcast, (forward) => purse.tok.write("setQuirk", [QUIRK.paused]).then(() => forward()));
    const server = await purse.serve();
    const codes = [];
    while (codes.length < 20 && codes.at(-1) !== "DAILY_CAP_EXCEEDED") {
      await purse.tok.write("setQuirk", [QUIRK.none]);
      codes.push((await server.call("tok_transfer", { to: purse.payee, value: String(1_000 + codes.length) })).error?.code);
    }
    assert.deepEqual([...new Set(codes)], ["TX_REVERTED", "DAILY_CAP_EXCEEDED"]);
  });
});
