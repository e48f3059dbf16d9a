// From a curve to its pool: the gas that opens it, the rescue of a stranded token, and trades in the pool.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { decodeFunctionData, formatEther } from "viem/utils";

import { ETHER, newAddress } from "../support/anvil.mjs";
import { EXAMPLE, assertFields, buying, estimateOf, launching, openTrader } from "../support/arcnow-fills.mjs";
import { quoteNamed, selling, shown, transact } from "../support/arcnow-fills.mjs";
import { assertArcnowRefused } from "../support/arcnow-gate.mjs";
import { GRADUATION_GAS, NATIVE, TEMPLATES, logsOf, sharedArcnow } from "../support/arcnow.mjs";
import { isBroadcast } from "../support/rpc-proxy.mjs";

const OPENED = { graduated: true, migratedInThisTransaction: true, instantMigrationFailed: false, status: "pool" };

const arcnow = sharedArcnow();

/** Runs `send` and puts the chain back, so that the same transaction can be made twice. */
async function tentatively(send) {
  const snapshot = await arcnow.anvil.rpc("evm_snapshot");
  await send();
  await arcnow.anvil.rpc("evm_revert", snapshot);
}

for (const symbol of ["USDC", "EURC"]) {
  describe(`the gas of a graduation in ${symbol}`, () => {
    test("opens the pool in a buy that the node's estimate would strand", async (t) => {
      const [market, gate] = [await arcnow.launch(quoteNamed(arcnow, symbol)), await openTrader(t, arcnow)];
      await tentatively(() => arcnow.strand(market, { from: gate.account.address }));
      const { result, form, main, gain } = await transact(gate, "arcnow_buy", buying(market, "100"));

      assert.deepEqual([await arcnow.stateOf(market), main.gas], ["pool", GRADUATION_GAS]);
      assertFields(result, { ...OPENED, gasLimit: 8_000_000, progressBps: 10_000, tokensOut: shown(await gain(market.token.address), "EXM") });
      assert.match(result.gasRule, /graduates/);
      assert.match(form.warnings, /closes the curve/);
    });

    test("opens the pool in a launch that the node's estimate would strand", async (t) => {
      const { quote } = quoteNamed(arcnow, symbol);
      const gate = await openTrader(t, arcnow);
      const from = gate.account.address;
      await tentatively(async () => {
        const params = arcnow.launchParams({ quote, initialBuy: 60n * ETHER });
        await arcnow.eurc.write("approve", [arcnow.launchpad.address, 60_000_000n], { from });
        const launch = { ...arcnow.launchpad.call("launch", [params]), from, value: quote === NATIVE ? 60n * ETHER : 0n };
        const receipt = await arcnow.anvil.transact({ ...launch, gas: await arcnow.estimate(launch) });
        assert.equal(await arcnow.stateOf(await arcnow.marketOf(logsOf(receipt, arcnow.launchpad, "Launched")[0].token)), "stranded");
      });
      const { result, form, main, gain } = await transact(gate, "arcnow_launch", launching({ ...EXAMPLE, initialBuy: "60", quote: symbol }));

      assert.deepEqual([await arcnow.stateOf(await arcnow.marketOf(result.token)), main.gas], ["pool", GRADUATION_GAS]);
      assertFields(result, { ...OPENED, gasLimit: 8_000_000 });
      assert.deepEqual([await gain(result.token), result.state.status], [TEMPLATES.testnet.curveSupplyWad, "pool"]);
      assert.match(form.warnings, /All of it is charged[^]*closes the curve/);
    });
  });

  test(`arcnow_migrate rescues a token stranded in ${symbol}, and then has nothing to send`, async (t) => {
    const [market, gate] = [await arcnow.launch(quoteNamed(arcnow, symbol)), await openTrader(t, arcnow)];
    const address = market.token.address;
    await arcnow.strand(market);
    for (const [tool, args] of [["arcnow_buy", buying(market, "1")], ["arcnow_sell", selling(market, "1")]]) {
      assert.match((await assertArcnowRefused(gate, "PoolNotMigrated", tool, args)).message, /arcnow_migrate/);
    }

    const { result, gain } = await transact(gate, "arcnow_migrate", { address });
    assert.deepEqual([await arcnow.stateOf(market), await gain(market.quote)], ["pool", 0n]);
    assertFields(result, {
      migrated: true,
      status: "pool",
      quoteMoved: shown(-(await gain(market.quote, market.curve.address)), symbol),
      tokensMoved: shown(-(await gain(address, market.curve.address)), "EXM"),
      poolManager: arcnow.poolManager.address,
      migrator: arcnow.v4Migrator.address,
    });

    assertFields(await gate.result("arcnow_migrate", { address }), { migrated: false, status: "pool" });
    assert.deepEqual([gate.forms.length, await arcnow.anvil.nonceOf(gate.account.address)], [1, 1]);
    assert.equal((await transact(gate, "arcnow_buy", buying(market, "1"))).result.market, "pool");
  });
}

describe("a gasLimit", () => {
  const cases = [
    ["USDC", "60", 6_200_000, 6_200_000n, "pool"],
    ["USDC", "1", 400_000, 400_000n, "curve"],
    ["EURC", "60", 100_000, GRADUATION_GAS, "pool"],
    ["EURC", "60", 9_000_000, 9_000_000n, "pool"],
    ["EURC", "1", 2_000_000, 2_000_000n, "curve"],
  ];
  for (const [symbol, quoteIn, gasLimit, signed, state] of cases) {
    test(`of ${gasLimit} on a buy of ${quoteIn} ${symbol} is signed as ${signed}`, async (t) => {
      const [market, gate] = [await arcnow.launch(quoteNamed(arcnow, symbol)), await openTrader(t, arcnow)];
      const { result, main } = await transact(gate, "arcnow_buy", buying(market, quoteIn, { gasLimit }));
      assert.deepEqual([main.gas, BigInt(result.gasLimit), await arcnow.stateOf(market)], [signed, signed, state]);
    });
  }
});

describe("a buy of more than the curve can take", () => {
  test("gets the rest of its USDC back, as quoted", async (t) => {
    const [market, gate] = [await arcnow.launch(), await openTrader(t, arcnow)];
    const { spent, refund } = await gate.result("arcnow_quote_buy", { address: market.token.address, quoteIn: "60" });
    const { result, gain } = await transact(gate, "arcnow_buy", buying(market, "60"));
    const paid = -(await gain(NATIVE));
    assert.deepEqual([spent, refund], [shown(paid, "USDC"), shown(60n * ETHER - paid, "USDC")]);
    assertFields(result, { paid: spent, refund });
  });

  test("reports the EURC allowance that it leaves unused", async (t) => {
    const [market, gate] = [await arcnow.launch({ quote: arcnow.eurc.address }), await openTrader(t, arcnow)];
    const { result, warnings } = await transact(gate, "arcnow_buy", buying(market, "60"));
    assert.equal(await arcnow.rawAllowance(market.quote, gate.account.address, market.curve.address), 9_494_949n);
    assertFields(result.approval, { granted: "60 EURC", left: "9.494949 EURC" });
    assert.ok(warnings.includes(`9.494949 EURC to ${market.curve.address} still stands`), warnings);
  });
});

test("a buy that graduates only because another landed first says that it stranded the token", async (t) => {
  const [market, gate] = [await arcnow.launch(), await openTrader(t, arcnow)];
  const restore = gate.proxy.intercept(isBroadcast, async (forward) => {
    restore();
    await arcnow.buy(market, 45n * ETHER);
    return forward();
  });
  const { result, warnings } = await transact(gate, "arcnow_buy", buying(market, "10", { slippageBps: 10_000, gasLimit: 500_000 }));

  assert.equal(await arcnow.stateOf(market), "stranded");
  assertFields(result, { graduated: true, migratedInThisTransaction: false, instantMigrationFailed: true, status: "stranded" });
  assert.match(warnings, /stranded.*arcnow_migrate/);
});

for (const [symbol, quoteIsCurrency0] of [["USDC", true], ["EURC", true], ["EURC", false]]) {
  describe(`a pool with ${symbol} as currency${Number(!quoteIsCurrency0)}`, () => {
    async function assertGas({ result, main }) {
      const estimate = await estimateOf(arcnow.anvil, main);
      const room = symbol === "USDC" ? estimate / 4n : 400_000n;
      assert.deepEqual([main.gas, BigInt(result.gasLimit)], [estimate + room, estimate + room]);
    }

    test("is reached from a launch, and fills a buy and a sell as they were quoted, to the wei", async (t) => {
      const { quote, scale } = quoteNamed(arcnow, symbol);
      const gate = await openTrader(t, arcnow);
      const [signer, router] = [gate.account.address, arcnow.v4Router.address];
      const name = await arcnow.nameThatSorts({ from: signer, quote, quoteIsCurrency0, initialBuy: ETHER });
      const launch = await transact(gate, "arcnow_launch", launching({ ...EXAMPLE, name, initialBuy: "1", quote: symbol }));
      const [address, market] = [launch.result.token, await arcnow.marketOf(launch.result.token)];
      await transact(gate, "arcnow_buy", buying(market, "60"));
      assert.equal((await arcnow.poolOf(market)).quoteIsCurrency0, quoteIsCurrency0);

      const offer = await gate.result("arcnow_quote_buy", { address, quoteIn: "10" });
      const buy = await transact(gate, "arcnow_buy", buying(market, "10"));
      const tokens = await buy.gain(address);
      const tokensOut = shown(tokens, "EXM");
      assert.deepEqual([await buy.gain(quote), offer.tokensOut], [-10n * ETHER, tokensOut]);
      assertFields(buy.result, {
        market: "pool",
        paid: `10 ${symbol}`,
        tokensOut,
        floor: tokensOut,
        averagePrice: offer.averagePrice,
        fee: `0.08 ${symbol}`,
        lpFee: `0.01984 ${symbol}`,
        earlierFeesPaidOut: `0 ${symbol}`,
        recipientIsSigner: true,
      });
      assert.deepEqual([buy.form.fact("Pays"), buy.form.fact("Gets")], [`at most 10 ${symbol}`, `at least ${tokensOut}`]);
      assert.deepEqual([buy.result.approval?.granted, await arcnow.rawAllowance(arcnow.eurc.address, signer, router)], [symbol === "EURC" ? "10 EURC" : undefined, 0n]);
      await assertGas(buy);

      const tokensIn = formatEther(tokens);
      const bid = await gate.result("arcnow_quote_sell", { address, tokensIn });
      const sell = await transact(gate, "arcnow_sell", selling(market, tokensIn, { approveRouter: true }));
      // As the creator, the signer also gets half of the buy's fee, which is no part of the fill.
      const received = shown((await sell.gain(quote)) - 40000000000000000n, symbol);
      const [{ feeAmount }] = logsOf(sell.main.receipt, arcnow.feeHook, "HookFeeTaken");
      assert.deepEqual([bid.quoteOut, await sell.gain(address)], [received, -tokens]);
      assertFields(sell.result, { received, floor: received, tokensIn: tokensOut, fee: shown(feeAmount * scale, symbol), earlierFeesPaidOut: `0.08 ${symbol}` });

      assert.deepEqual(decodeFunctionData({ abi: market.token.abi, data: sell.transactions[0].data }).args, [router, tokens]);
      assert.equal(await arcnow.rawAllowance(address, signer, router), 0n);
      assertFields(sell.result.approval, { needed: true, transactionHash: sell.transactions[0].hash, granted: tokensOut, left: "0 EXM" });
      assert.deepEqual([sell.form.fact("Pays"), sell.form.fact("Gets")], [`at most ${tokensOut}`, `at least ${received}`]);
      assert.ok(sell.form.fact("Grants").startsWith(`exactly ${tokensOut} to ${router}`));
      await assertGas(sell);
    });

    test("pays a recipient in place of the signer, and flags that before and after", async (t) => {
      const { quote } = quoteNamed(arcnow, symbol);
      const [market, gate, recipient] = [await arcnow.launch({ quote, quoteIsCurrency0 }), await openTrader(t, arcnow), newAddress()];
      await arcnow.graduate(market, { from: gate.account.address });
      const buy = await transact(gate, "arcnow_buy", buying(market, "2", { recipient }));
      const sell = await transact(gate, "arcnow_sell", selling(market, "5000", { recipient, approveRouter: true }));

      assert.deepEqual([buy.result.tokensOut, await buy.gain(market.token.address)], [shown(await buy.gain(market.token.address, recipient), "EXM"), 0n]);
      assert.deepEqual([sell.result.received, await sell.gain(quote)], [shown(await sell.gain(quote, recipient), symbol), 0n]);
      for (const { result, warnings, form } of [buy, sell]) {
        assert.deepEqual([result.recipient, result.recipientIsSigner, form.fact("To")], [recipient, false, `${recipient} (not listed)`]);
        assert.match(form.warnings, /not to the signer/);
        assert.match(warnings, /not the signer/);
      }
    });
  });
}

test("the router is approved for a sell only when its allowance is short", async (t) => {
  const [market, gate] = [await arcnow.launch(), await openTrader(t, arcnow)];
  const from = gate.account.address;
  await arcnow.graduate(market, { from });
  await market.token.write("approve", [arcnow.v4Router.address, 350n * ETHER], { from });

  for (const [tokensIn, approveRouter, left] of [["100", undefined, "250 EXM"], ["200", true, "50 EXM"]]) {
    const { result, transactions } = await transact(gate, "arcnow_sell", selling(market, tokensIn, { approveRouter }));
    assert.deepEqual([transactions.length, result.approval.needed, result.approval.left], [1, false, left]);
  }
  const { result } = await transact(gate, "arcnow_sell", selling(market, "300", { approveRouter: true }));
  assertFields(result.approval, { needed: true, granted: "300 EXM", replaced: "50 EXM", left: "0 EXM" });
});
