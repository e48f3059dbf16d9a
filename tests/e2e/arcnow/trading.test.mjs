// Launches, and trades on a curve: every quote is held to its fill, and every fill to the chain's balances.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { decodeFunctionData, formatEther } from "viem/utils";

import { ETHER, newAddress } from "../support/anvil.mjs";
import { EXAMPLE, assertFields, buying, estimateOf, floorOf, launching, openTrader } from "../support/arcnow-fills.mjs";
import { quoteNamed, selling, shown, shownPrice, transact } from "../support/arcnow-fills.mjs";
import { NATIVE, TEMPLATES, sharedArcnow } from "../support/arcnow.mjs";

const arcnow = sharedArcnow();

const argumentsOf = ({ abi }, { data }) => decodeFunctionData({ abi, data }).args;

/** An exact allowance went first, and nothing is left of it. Native USDC needs none. */
async function assertPaidExactly(gate, { result, form, transactions }, symbol, spender, amount) {
  if (symbol === "USDC") return assert.deepEqual([transactions.map(({ value }) => value), result.approval], [[amount], undefined]);
  assert.deepEqual(transactions.map(({ value }) => value), [0n, 0n]);
  assert.deepEqual(argumentsOf(arcnow.eurc, transactions[0]), [spender, amount / 10n ** 12n]);
  assert.equal(await arcnow.rawAllowance(arcnow.eurc.address, gate.account.address, spender), 0n);
  assertFields(result.approval, { needed: true, transactionHash: transactions[0].hash, granted: shown(amount, symbol), left: "0 EURC" });
  assert.ok(form.fact("Grants").startsWith(`exactly ${shown(amount, symbol)} to ${spender}`));
}

/** The limit that was signed is the one reported, and an ERC-20's has room for the guard on each fee share. */
async function assertGas({ result, main }, symbol) {
  const estimate = await estimateOf(arcnow.anvil, main);
  const room = symbol === "USDC" ? estimate / 4n : BigInt(Math.max(Number(estimate / 5n), 150_000));
  assert.deepEqual([main.gas, BigInt(result.gasLimit)], [estimate + room, estimate + room]);
}

for (const symbol of ["USDC", "EURC"]) {
  describe(`in ${symbol}`, () => {
    test("a launch costs and gets what was quoted, at the addresses that were predicted", async (t) => {
      await arcnow.restoreAfter(t);
      const { quote } = quoteNamed(arcnow, symbol);
      await arcnow.quoteRegistry.write("setLaunchFee", [quote, 2n * ETHER]);
      const gate = await openTrader(t, arcnow);
      const [creator, wish] = [gate.account.address, { ...EXAMPLE, initialBuy: "1.5", quote: symbol }];
      const quoted = await gate.result("arcnow_quote_launch", { ...wish, creator });
      const launch = await transact(gate, "arcnow_launch", launching(wish, { maxTotalCost: "3.5", slippageBps: 100 }));
      const { result, form, main, gain } = launch;

      const { token, curve } = await arcnow.marketOf(quoted.predicted.token);
      const tokens = await gain(token.address);
      // The creator's 30% of the 1% fee comes straight back.
      assert.equal(await gain(quote), -3500000000000000000n + 4500000000000000n);
      const costs = { totalCost: `3.5 ${symbol}`, launchFee: `2 ${symbol}`, tradeFee: `0.015 ${symbol}`, tokensOut: shown(tokens, "EXM") };
      for (const figures of [quoted, result]) assertFields(figures, costs);
      const floor = shown(floorOf(tokens, 100), "EXM");
      assertFields(result, { token: token.address, curve: curve.address, creator, migrator: arcnow.v4Migrator.address, floor, graduated: false });
      assertFields(result.state, { status: "curve", raised: `1.485 ${symbol}` });
      assert.deepEqual(await Promise.all(["name", "symbol", "metadataURI"].map((field) => token.read(field))), Object.values(EXAMPLE));

      assertFields(argumentsOf(arcnow.launchpad, main)[0], { minTokensOutWad: floorOf(tokens, 100), maxLaunchFeeWad: 2n * ETHER });
      assert.deepEqual([form.fact("Pays"), form.fact("Gets")], [`at most 3.5 ${symbol}`, `at least ${floor}`]);
      assert.match(form.warnings, /cannot be changed or undone/);
      await assertPaidExactly(gate, launch, symbol, arcnow.launchpad.address, 3500000000000000000n);
      await assertGas(launch, symbol);
    });

    test("a free launch with no initial buy is one transaction that pays nothing", async (t) => {
      const gate = await openTrader(t, arcnow);
      const { result, transactions, gain } = await transact(gate, "arcnow_launch", launching({ ...EXAMPLE, initialBuy: "0", quote: symbol }));
      const { quote } = await arcnow.marketOf(result.token);
      assert.deepEqual([quote, transactions.length, await gain(quote), result.tokensOut], [quoteNamed(arcnow, symbol).quote, 1, 0n, "0 EXM"]);
    });

    test("a buy and a sell fill as they were quoted, to the wei", async (t) => {
      const { quote } = quoteNamed(arcnow, symbol);
      const market = await arcnow.launch({ quote, initialBuy: ETHER });
      const [gate, address] = [await openTrader(t, arcnow), market.token.address];
      const spot = async () => shownPrice(await market.curve.read("spotPriceWad"), symbol);

      const offer = await gate.result("arcnow_quote_buy", { address, quoteIn: "12.345678" });
      const buy = await transact(gate, "arcnow_buy", buying(market, "12.345678"));
      const [paid, tokens] = [-(await buy.gain(quote)), await buy.gain(address)];
      const tokensOut = shown(tokens, "EXM");
      assertFields(offer, { spent: shown(paid, symbol), tokensOut, priceAfter: await spot() });
      assertFields(buy.result, {
        market: "curve",
        paid: `12.345678 ${symbol}`,
        tokensOut,
        floor: tokensOut,
        fee: offer.fee.amount,
        refund: `0 ${symbol}`,
        averagePrice: shownPrice((paid * ETHER) / tokens, symbol),
        newPrice: await spot(),
        progressBps: Number(await market.curve.read("graduationProgressBps")),
        graduated: false,
        deferred: [],
      });
      assert.deepEqual([buy.form.fact("Pays"), buy.form.fact("Gets"), buy.warnings], [`at most 12.345678 ${symbol}`, `at least ${tokensOut}`, ""]);
      await assertPaidExactly(gate, buy, symbol, market.curve.address, paid);
      await assertGas(buy, symbol);

      const tokensIn = formatEther(tokens / 3n);
      const bid = await gate.result("arcnow_quote_sell", { address, tokensIn });
      const sell = await transact(gate, "arcnow_sell", { ...selling(market, tokensIn), address: market.curve.address });
      const received = shown(await sell.gain(quote), symbol);
      assert.deepEqual([bid.quoteOut, await sell.gain(address), sell.transactions.length], [received, -(tokens / 3n), 1]);
      assertFields(sell.result, { received, floor: received, tokensIn: `${tokensIn} EXM`, fee: bid.fee.amount, newPrice: await spot() });
      assert.deepEqual([sell.form.fact("Pays"), sell.form.fact("Gets")], [`at most ${tokensIn} EXM`, `at least ${received}`]);
      await assertGas(sell, symbol);
    });

    test("a referrer is shown, and is paid its share of a buy and of a sell", async (t) => {
      const { quote } = quoteNamed(arcnow, symbol);
      const [market, gate, referrer] = [await arcnow.launch({ quote }), await openTrader(t, arcnow), newAddress()];
      const buy = await transact(gate, "arcnow_buy", buying(market, "10", { referrer }));
      const sell = await transact(gate, "arcnow_sell", selling(market, "381967.854326406015319318", { referrer }));

      assert.deepEqual([await buy.gain(quote, referrer), await sell.gain(quote, referrer)], [10000000000000000n, 9900000000000000n]);
      assert.deepEqual([buy.form.fact("referrer"), sell.form.fact("referrer")], [referrer, referrer]);
    });

    test("a credit is withdrawn whole, and then there is nothing to send", async (t) => {
      const { quote } = quoteNamed(arcnow, symbol);
      const [market, gate] = [await arcnow.launch({ quote }), await openTrader(t, arcnow)];
      const [signer, args] = [gate.account.address, { address: market.token.address }];
      const owed = await arcnow.owe(market, signer);
      const { result, warnings, gain } = await transact(gate, "arcnow_withdraw_refund", args);
      assertFields(result, { withdrawn: true, amount: shown(owed, symbol), to: signer, recipientIsSigner: true });
      assert.deepEqual([await gain(quote), warnings], [owed, ""]);

      assertFields(await gate.result("arcnow_withdraw_refund", args), { withdrawn: false, amount: `0 ${symbol}` });
      assert.deepEqual([gate.forms.length, await arcnow.anvil.nonceOf(signer)], [1, 1]);
    });
  });
}

test("the floor and the deadline that were asked for are the ones signed", async (t) => {
  const [market, gate] = [await arcnow.launch(), await openTrader(t, arcnow)];
  for (const [slippageBps, deadlineMinutes, seconds] of [[300, undefined, 300n], [10_000, 60, 3_600n]]) {
    const { form, main, gain } = await transact(gate, "arcnow_buy", buying(market, "1", { slippageBps, deadlineMinutes }));
    const [floor, deadline, referrer] = argumentsOf(market.curve, main);
    assert.deepEqual([floor, referrer], [floorOf(await gain(market.token.address), slippageBps), NATIVE]);
    assert.equal(form.fact("Gets"), `at least ${shown(floor, "EXM")}`);
    assert.equal(/any price/.test(form.warnings), slippageBps === 10_000);

    const { timestamp } = await arcnow.anvil.rpc("eth_getBlockByHash", main.receipt.blockHash, false);
    assert.ok(Math.abs(Number(deadline - BigInt(timestamp) - seconds)) < 30);
  }
});

test("an allowance that covers a buy is used as it is, and a short one is replaced", async (t) => {
  const [market, gate] = [await arcnow.launch({ quote: arcnow.eurc.address }), await openTrader(t, arcnow)];
  await arcnow.eurc.write("approve", [market.curve.address, 5_000_000n], { from: gate.account.address });

  const covered = await transact(gate, "arcnow_buy", buying(market, "3"));
  assert.deepEqual([covered.transactions.length, covered.form.fact("Grants")], [1, ""]);
  assertFields(covered.result.approval, { needed: false, transactionHash: null, left: "2 EURC" });

  const short = await transact(gate, "arcnow_buy", buying(market, "4"));
  await assertPaidExactly(gate, short, "EURC", market.curve.address, 4n * ETHER);
  assert.equal(short.result.approval.replaced, "2 EURC");
});

test("a EURC buy goes through where the allowance's slot is not known", async (t) => {
  const market = await arcnow.launch({ quote: arcnow.eurc.address });
  const gate = await openTrader(t, arcnow, { network: { quoteAllowanceSlots: {} } });
  const buy = await transact(gate, "arcnow_buy", buying(market, "10"));
  assert.equal(await buy.gain(market.token.address), 381967854326406015319318n);
  await assertPaidExactly(gate, buy, "EURC", market.curve.address, 10n * ETHER);
});

test("a payout that the curve cannot deliver is reported, and can be withdrawn to another address", async (t) => {
  const gate = await openTrader(t, arcnow);
  const [signer, quote, to] = [gate.account.address, arcnow.eurc.address, newAddress()];
  const market = await arcnow.launch({ quote });
  await arcnow.buy(market, 10n * ETHER, { from: signer });
  await arcnow.eurc.write("setBlocklisted", [signer, true]);

  const sell = await transact(gate, "arcnow_sell", selling(market, "381967.854326406015319318"));
  assert.deepEqual([await sell.gain(quote), sell.result.deferred], [0n, [{ kind: "payout", payee: signer, amount: "9.801 EURC" }]]);
  assert.match(sell.warnings, /could not deliver 9\.801 EURC.*arcnow_withdraw_refund/);

  const { result, warnings, form, gain } = await transact(gate, "arcnow_withdraw_refund", { address: market.token.address, to });
  assertFields(result, { amount: "9.801 EURC", to, recipientIsSigner: false });
  assert.deepEqual([await gain(quote, to), form.fact("To")], [9801000000000000000n, `${to} (not listed)`]);
  assert.match(form.warnings, /not to the signer/);
  assert.match(warnings, /not the signer/);
});

test("someone else's deferred fee is listed, with no warning to the signer", async (t) => {
  const [market, gate, referrer] = [await arcnow.launch(), await openTrader(t, arcnow), await arcnow.addPayee()];
  const { result, warnings } = await transact(gate, "arcnow_buy", buying(market, "10", { referrer }));
  assert.deepEqual([result.deferred, warnings], [[{ kind: "fee", payee: referrer, amount: "0.01 USDC" }], ""]);
});

test("the protocol's admin registers a platform, whose own share is read from the chain", async (t) => {
  await arcnow.restoreAfter(t);
  const gate = await openTrader(t, arcnow);
  await arcnow.platformRegistry.write("setProtocolShareBps", [1000n]);
  await arcnow.platformRegistry.write("setProtocolAdmin", [gate.account.address]);
  const parties = { admin: newAddress(), feeRecipient: newAddress(), defaultMigrator: arcnow.v4Migrator.address };
  const { result, form } = await transact(gate, "arcnow_register_platform", { ...parties, creatorShareBps: 4000 });

  const platform = arcnow.anvil.at(await arcnow.platformRegistry.read("platformAt", [1n]), arcnow.arcnowPlatform.abi);
  assertFields(result, { address: platform.address, ...parties });
  for (const [field, address] of Object.entries(parties)) assert.deepEqual([await platform.read(field), form.fact(field)], [address, address]);
  assert.deepEqual(Object.values(result.split).map(({ bpsOfFee }) => bpsOfFee), [4000, 4000, 1000, 1000]);
  assert.deepEqual([await platform.read("curveParametersFor", [NATIVE]), result.template.target], [TEMPLATES.testnet, "50 USDC"]);

  const launch = await transact(gate, "arcnow_launch", launching({ ...EXAMPLE, initialBuy: "1", platform: platform.address }));
  assert.equal(await launch.gain(NATIVE, parties.feeRecipient), 5000000000000000n);
});
