// The stand-ins against what is known of arcnow.io's contracts. chaingate takes no part.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { describe, test } from "node:test";

import { privateKeyToAddress } from "viem/accounts";
import { concat, keccak256, pad, parseEther, toFunctionSelector, toHex } from "viem/utils";

import { Anvil, CHAIN_ID, ETHER, newAddress } from "../support/anvil.mjs";
import { NATIVE, PLATFORM_RECIPIENT, PROTOCOL_RECIPIENT, TEMPLATES, UNLIMITED, logsOf, sharedArcnow } from "../support/arcnow.mjs";
import { ROOT } from "../support/sandbox.mjs";

const arcnow = sharedArcnow();

/** Each is a function, since nothing is deployed until the first test. */
const QUOTES = { USDC: () => NATIVE, EURC: () => arcnow.eurc.address };

const error = (name, ...args) => ({ name, args });
const refusalOf = (contract, name, args, options) => arcnow.revertOf({ ...contract.call(name, args), ...options });
const launchRefusal = (options) => refusalOf(arcnow.launchpad, "launch", [arcnow.launchParams(options)]);

async function openPool(options) {
  const market = await arcnow.launch(options);
  await arcnow.graduate(market);
  return market;
}

describe("the curve", () => {
  // A trade is: side, in, out, fee, refund, virtual reserve after, price after, whether it graduates.
  const VECTORS = [
    ["mainnet", "a buy of one wei is all fee", [
      ["buy", 1n, 0n, 1n, 0n, 17965399457930722779848n, 16710135998192n, false],
    ]],
    ["mainnet", "two buys", [
      ["buy", ETHER, 59242213722555478302067n, 10000000000000000n, 0n, 17966389457930722779848n, 16711977704021n, false],
      ["buy", 100n * ETHER, 5891431440082135185316023n, ETHER, 0n, 18065389457930722779848n, 16896660791750n, false],
    ]],
    ["mainnet", "a buy past the target", [
      ["buy", 200000n * ETHER, 790931776678561246309958790n, 505050505050505050506n, 149494949494949494949494n, 67965399457930722779848n, 239156382570519n, true],
    ]],
    ["testnet", "a buy, and a fifth of it sold", [
      ["buy", 20n * ETHER, 563673997556979334782608n, 200000000000000000n, 0n, 37765399457930722779n, 73840460034651n, false],
      ["sell", 112734799511395866956521n, 6752692114866708912n, 68209011261279888n, 0n, 30944498331802733979n, 49576186962752n, false],
    ]],
    ["testnet", "a buy, and all of it sold", [
      ["buy", 10n * ETHER, 381967854326406015319318n, 100000000000000000n, 0n, 27865399457930722779n, 40200992435276n, false],
      ["sell", 381967854326406015319318n, 9801000000000000000n, 99000000000000000n, 0n, 17965399457930722779n, 16710135998192n, false],
    ]],
    ["testnet", "a buy past the target", [
      ["buy", 60n * ETHER, 790931776678561246309959n, 505050505050505051n, 9494949494949494949n, 67965399457930722779n, 239156382570519n, true],
    ]],
    ["highPriced", "selling out 2 wei short of the target", [
      ["buy", 4000000n * ETHER, 790931776678562007511283n, 10101010101010101010101n, 2989898989898989898989901n, 1359307989158614455596968n, 4783127651410390058n, true],
    ]],
  ];

  for (const [template, name, trades] of VECTORS) {
    test(`${template} template: ${name}`, async (t) => {
      await arcnow.restoreAfter(t);
      await arcnow.setTemplate(NATIVE, TEMPLATES[template]);
      const market = await arcnow.launch();
      const { curve, token } = market;
      const { address: from } = await arcnow.newTrader();
      const holdings = async () => [await arcnow.anvil.balanceOf(from), await token.read("balanceOf", [from])];

      for (const [side, amount, out, fee, refund, reserve, price, graduates] of trades) {
        const isBuy = side === "buy";
        const quote = await curve.read(isBuy ? "quoteBuy" : "quoteSell", [amount]);
        assert.deepEqual(
          [quote.tokensOutWad ?? quote.quoteOutWad, quote.feeQuoteWad, quote.refundWad ?? 0n, quote.newReserveWad, quote.newPriceWad],
          [out, fee, refund, reserve, price],
        );
        assert.equal(quote.graduates ?? false, graduates);

        const [usdc, tokens] = await holdings();
        const receipt = await arcnow[side](market, amount, { from });
        const left = usdc - BigInt(receipt.gasUsed) * BigInt(receipt.effectiveGasPrice);
        assert.deepEqual(await holdings(), isBuy ? [left + refund, tokens + out] : [left + out, tokens - amount]);
        const [trade] = logsOf(receipt, curve, "Trade");
        assert.deepEqual([trade.quoteAmountWad, trade.tokenAmountWad, trade.feeQuoteWad], isBuy ? [amount - refund, out, fee] : [out, amount, fee]);
        assert.deepEqual([await curve.read("virtualReserveWad"), await curve.read("spotPriceWad")], [reserve, price]);
        assert.equal(await arcnow.stateOf(market), graduates ? "pool" : "curve");
      }
    });
  }

  test("gives the platform what rounding leaves of a fee, and the share of an absent referrer", async () => {
    const { curve } = await arcnow.launch();
    const ref = newAddress();
    const payees = { creator: arcnow.anvil.deployer, platform: PLATFORM_RECIPIENT, protocol: PROTOCOL_RECIPIENT };
    assert.deepEqual(await curve.read("previewFeeSplit", [10007n, ref]), {
      ...payees, ref, creatorWad: 3002n, platformWad: 3504n, refWad: 1000n, protocolWad: 2501n,
    });
    assert.deepEqual(await curve.read("previewFeeSplit", [1n, NATIVE]), {
      ...payees, ref: PLATFORM_RECIPIENT, creatorWad: 0n, platformWad: 1n, refWad: 0n, protocolWad: 0n,
    });
  });

  test("counts EURC in wads, and moves it in raw units", async () => {
    const market = await arcnow.launch({ quote: arcnow.eurc.address });
    const { address: from } = await arcnow.anvil.newAccount();
    assert.deepEqual(await refusalOf(market.curve, "quoteBuy", [1n]), error("QuoteAmountNotRepresentable", 1n, 10n ** 12n));
    assert.deepEqual(await refusalOf(market.curve, "buy", [0n, UNLIMITED], { value: ETHER }), error("WrongQuotePath"));

    await arcnow.buy(market, 20n * ETHER, { from });
    const sold = await arcnow.sell(market, 112734799511395866956521n, { from });
    assert.equal(logsOf(sold, market.curve, "Trade")[0].quoteAmountWad, 6752692114866708912n);
    assert.equal(await arcnow.rawBalanceOf(market.quote, from), 6752692n);
  });

  test("pulls only the EURC that a capped buy spends", async () => {
    const market = await arcnow.launch({ quote: arcnow.eurc.address });
    const { address: from } = await arcnow.anvil.newAccount();
    const receipt = await arcnow.buy(market, 60n * ETHER, { from });
    assert.deepEqual(logsOf(receipt, market.curve, "BuyRefunded"), []);
    assert.equal(await arcnow.rawAllowance(market.quote, from, market.curve.address), 9494949n);
  });

  test("reverts with no data when a EURC fee share is short of gas", async () => {
    const buy = await arcnow.prepareBuy(await arcnow.launch({ quote: arcnow.eurc.address }), ETHER);
    const enough = await arcnow.estimate(buy);
    // Still far more than the buy uses, so only the guard can fail it.
    const gas = enough - 10_000n;
    assert.equal(await arcnow.revertOf({ ...buy, gas }), null);
    assert.ok(BigInt((await arcnow.anvil.transact({ ...buy, gas: enough })).gasUsed) < gas - 30_000n);
  });

  for (const [symbol, quote] of Object.entries(QUOTES)) {
    test(`keeps a ${symbol} fee share that it cannot deliver, until the payee withdraws it`, async () => {
      const market = await arcnow.launch({ quote: quote() });
      const { address: from } = await arcnow.anvil.newAccount();
      const to = newAddress();
      assert.equal(await arcnow.owe(market, from), parseEther("0.001"));

      await market.curve.write("withdraw", [to], { from });
      assert.equal(await arcnow.rawBalanceOf(quote(), to), await arcnow.toRaw(quote(), parseEther("0.001")));
      assert.deepEqual(await refusalOf(market.curve, "withdraw", [to], { from }), error("NothingToWithdraw"));
    });
  }

  test("defers the proceeds of a seller that needs more than 30,000 gas", async () => {
    const market = await arcnow.launch();
    const [from, rejecting] = [await arcnow.addPayee("CostlyPayee"), await arcnow.addPayee("RejectingPayee")];
    await arcnow.anvil.rpc("anvil_setBalance", from, toHex(ETHER));
    await arcnow.buy(market, 10n * ETHER, { from });
    const receipt = await arcnow.sell(market, 381967854326406015319318n, { from });

    const amountWad = parseEther("9.801");
    assert.deepEqual(logsOf(receipt, market.curve, "PayoutDeferred"), [{ curve: market.curve.address, recipient: from, amountWad }]);
    assert.deepEqual(await refusalOf(market.curve, "withdraw", [rejecting], { from }), error("TransferFailed", rejecting, amountWad));
    const withdrawal = await market.curve.write("withdraw", [from], { from });
    assert.equal(logsOf(withdrawal, market.curve, "Withdrawn")[0].amountWad, amountWad);
  });
});

for (const [symbol, quote] of Object.entries(QUOTES)) {
  describe(`graduation in ${symbol}`, () => {
    const flags = (receipt, { curve }) =>
      ["Graduated", "Migrated", "InstantMigrationFailed"].filter((event) => logsOf(receipt, curve, event).length > 0);

    test("the node's estimate strands the token, and anyone can then migrate it", async () => {
      const market = await arcnow.launch({ quote: quote() });
      assert.deepEqual(await refusalOf(market.curve, "migrate"), error("NotGraduated"));
      assert.deepEqual(flags(await arcnow.strand(market), market), ["Graduated", "InstantMigrationFailed"]);
      assert.deepEqual(await refusalOf(market.curve, "quoteBuy", [ETHER]), error("CurveGraduated"));

      const { address: from } = await arcnow.anvil.newAccount();
      const [migrated] = logsOf(await market.curve.write("migrate", [], { from }), market.curve, "Migrated");
      assert.deepEqual([migrated.quoteWad, migrated.pool], [50n * ETHER, arcnow.poolManager.address]);
      assert.equal(await arcnow.stateOf(market), "pool");
      assert.deepEqual(await refusalOf(market.curve, "migrate"), error("AlreadyMigrated"));
    });

    test("a buy with 8,000,000 gas migrates", async () => {
      const market = await arcnow.launch({ quote: quote() });
      assert.deepEqual(flags(await arcnow.buy(market, 60n * ETHER, { gas: 8_000_000n }), market), ["Graduated", "Migrated"]);
    });

    test("a launch with 8,000,000 gas migrates at the predicted address, and returns what the curve cannot use", async (t) => {
      await arcnow.restoreAfter(t);
      await arcnow.quoteRegistry.write("setLaunchFee", [quote(), 2n * ETHER]);
      const { address: from } = await arcnow.anvil.newAccount();
      // The longest that a client sends, and so the costliest to store.
      const options = { name: "n".repeat(64), symbol: "s".repeat(16), metadataURI: "u".repeat(512), quote: quote(), initialBuy: 60n * ETHER };
      const params = arcnow.launchParams(options);
      const predicted = await arcnow.launchpad.read("predictAddresses", [from, params]);
      const value = quote() === NATIVE ? 62n * ETHER : 0n;
      assert.deepEqual(await arcnow.launchpad.read("quoteLaunch", [params]), [2n * ETHER, value, TEMPLATES.testnet.curveSupplyWad, 505050505050505051n]);

      const market = await arcnow.launch({ ...options, from, gas: 8_000_000n });
      assert.deepEqual([market.token.address, market.curve.address], predicted);
      assert.deepEqual(flags(market.receipt, market), ["Graduated", "Migrated"]);
      const [{ buyer, refundWad }] = logsOf(market.receipt, market.curve, "BuyRefunded");
      assert.deepEqual([buyer, refundWad], [from, quote() === NATIVE ? 9494949494949494949n : parseEther("9.494949")]);
    });
  });
}

const POOLS = [
  { name: "USDC", quote: QUOTES.USDC, quoteIsCurrency0: true, sqrtPriceX96: 5123167979727377069062260034632n },
  { name: "EURC as currency0", quote: QUOTES.EURC, quoteIsCurrency0: true, sqrtPriceX96: 5123167979727377069062260034632341947n },
  { name: "EURC as currency1", quote: QUOTES.EURC, quoteIsCurrency0: false, sqrtPriceX96: 1225238321332713518813n },
];

for (const { name, quote, quoteIsCurrency0, sqrtPriceX96 } of POOLS) {
  describe(`a pool of ${name}`, () => {
    const open = () => openPool({ quote: quote(), quoteIsCurrency0 });
    const quoteLeg = (receipt) => logsOf(receipt, arcnow.poolManager, "Swap")[0][quoteIsCurrency0 ? "amount0" : "amount1"];
    const hookFees = (receipt) => logsOf(receipt, arcnow.feeHook, "HookFeeTaken").map(({ feeAmount }) => feeAmount);

    test("opens at the curve's closing price", async () => {
      const pool = await arcnow.poolOf(await open());
      assert.deepEqual([pool.quoteIsCurrency0, pool.key.fee, pool.key.tickSpacing], [quoteIsCurrency0, 2000, 60]);
      const slot0 = await arcnow.poolManager.read("extsload", [keccak256(concat([pool.id, pad("0x06")]))]);
      assert.equal(BigInt.asUintN(160, BigInt(slot0)), sqrtPriceX96);
    });

    test("takes 0.8% of the quote on a buy and on a sell, and pays it out in the next swap", async () => {
      const market = await open();
      const { address: from } = await arcnow.anvil.newAccount();
      const raw = (amount) => arcnow.toRaw(quote(), parseEther(amount));

      const bought = await arcnow.swap(market, "buy", 10n * ETHER, { from });
      assert.deepEqual([bought.rawQuote, quoteLeg(bought.receipt), hookFees(bought.receipt)], [await raw("-10"), await raw("-9.92"), [await raw("0.08")]]);
      assert.equal(await market.token.read("balanceOf", [from]), bought.tokens);
      assert.deepEqual(logsOf(bought.receipt, arcnow.feeHook, "FeesDistributed"), []);

      const receiver = newAddress();
      const platformHad = await arcnow.rawBalanceOf(quote(), PLATFORM_RECIPIENT);
      const sold = await arcnow.swap(market, "sell", bought.tokens, { from, receiver });
      const gross = quoteLeg(sold.receipt);
      const fee = (gross * 80n) / 10000n;
      assert.deepEqual([sold.tokens, sold.rawQuote, hookFees(sold.receipt)], [-bought.tokens, gross - fee, [fee]]);
      assert.equal(await arcnow.rawBalanceOf(quote(), receiver), sold.rawQuote);

      assert.equal(logsOf(sold.receipt, arcnow.feeHook, "FeesDistributed")[0].amount, await raw("0.08"));
      assert.equal((await arcnow.rawBalanceOf(quote(), PLATFORM_RECIPIENT)) - platformHad, await raw("0.015"));
      const { id } = await arcnow.poolOf(market);
      assert.equal(await arcnow.feeHook.read("accruedFee", [id]), fee);
      await arcnow.feeHook.write("distributeFees", [id]);
      assert.equal(await arcnow.feeHook.read("accruedFee", [id]), 0n);
    });
  });
}

describe("the hook's fee in EURC", () => {
  test("is nothing under 125 raw units", async () => {
    const market = await openPool({ quote: arcnow.eurc.address });
    const feesOn = async (raw) => logsOf((await arcnow.swap(market, "buy", raw * 10n ** 12n)).receipt, arcnow.feeHook, "HookFeeTaken");
    assert.deepEqual(await feesOn(124n), []);
    assert.equal((await feesOn(125n))[0].feeAmount, 1n);
  });

  test("is 0.04 or one raw unit less on a sell that returns 4.96", async () => {
    const market = await openPool({ quote: arcnow.eurc.address });
    const sell = async (tokens) => {
      const snapshot = await arcnow.anvil.rpc("evm_snapshot");
      const { rawQuote, receipt } = await arcnow.swap(market, "sell", tokens);
      await arcnow.anvil.rpc("evm_revert", snapshot);
      return { net: rawQuote, fee: logsOf(receipt, arcnow.feeHook, "HookFeeTaken")[0].feeAmount };
    };
    // Finds the least that grosses 5, to within a fraction of a raw unit.
    let [tooFew, enough] = [0n, 100_000n * ETHER];
    while (enough - tooFew > ETHER / 1000n) {
      const tokens = (tooFew + enough) / 2n;
      const { net, fee } = await sell(tokens);
      [tooFew, enough] = net + fee < 5_000_000n ? [tokens, enough] : [tooFew, tokens];
    }
    assert.deepEqual(await sell(enough), { net: 4_960_000n, fee: 40_000n });
    assert.deepEqual(await sell(tooFew), { net: 4_960_000n, fee: 39_999n });
  });
});

describe("a failed swap", () => {
  const [BEFORE_SWAP, AFTER_SWAP, TRANSFER] = ["0x575e24b4", "0xb47b2fb1", "0xa9059cbb"];
  const wrapped = (target, selector, reason, details) => error("WrappedError", target, selector, reason, toFunctionSelector(details));
  const inHook = (callback, reason) => wrapped(arcnow.feeHook.address, callback, reason, "HookCallFailed()");
  const unpaid = (payee) => wrapped(payee, "0x00000000", null, "NativeTransferFailed()");
  const unpaidEurc = (reason) => wrapped(arcnow.eurc.address, TRANSFER, error("Error", reason), "ERC20TransferFailed()");
  const failureOf = async (market, side, options) => arcnow.revertOf(await arcnow.prepareSwap(market, side, ETHER, options));

  test("is not wrapped when the router refuses it", async () => {
    assert.deepEqual(await failureOf(await openPool(), "buy", { rawMinOut: UNLIMITED }), error("SlippageExceeded"));
  });

  test("is wrapped once when the hook reverts", async (t) => {
    await arcnow.restoreAfter(t);
    const market = await openPool();
    const { id } = await arcnow.poolOf(market);
    await arcnow.setHookFault("beforeSwap");
    assert.deepEqual(await failureOf(market, "buy"), inHook(BEFORE_SWAP, error("PoolNotRegistered", id)));
    await arcnow.setHookFault("afterSwap");
    assert.deepEqual(await failureOf(market, "sell"), inHook(AFTER_SWAP, error("InvalidPoolKey", id)));
  });

  test("is wrapped once when the receiver cannot be paid", async () => {
    const receiver = await arcnow.addPayee();
    await arcnow.eurc.write("setBlocklisted", [receiver, true]);
    assert.deepEqual(await failureOf(await openPool(), "sell", { receiver }), unpaid(receiver));
    const inEurc = await openPool({ quote: arcnow.eurc.address });
    assert.deepEqual(await failureOf(inEurc, "sell", { receiver }), unpaidEurc("FiatToken: account is blocklisted"));
  });

  test("is wrapped twice when the hook cannot be paid", async (t) => {
    await arcnow.restoreAfter(t);
    await arcnow.setHookFault("transfer");
    assert.deepEqual(await failureOf(await openPool(), "buy"), inHook(BEFORE_SWAP, unpaid(arcnow.feeHook.address)));
    const inEurc = await openPool({ quote: arcnow.eurc.address });
    assert.deepEqual(await failureOf(inEurc, "buy"), inHook(BEFORE_SWAP, unpaidEurc("ERC20: transfer amount exceeds balance")));
  });
});

describe("what a client relies on", () => {
  test("allowances are at slot 11 in a token, and at slot 10 in EURC", async () => {
    const [owner, spender] = [`0x${"11".repeat(20)}`, `0x${"22".repeat(20)}`];
    const words = [
      [(await arcnow.launch()).token, "0x1fea054c7d0690543ba713a5c01750aeaa4f1a8a691692b98c3791549f750066"],
      [arcnow.eurc, "0xd3cdd44d7d7ece8c5edc9108997693ec601b7c3096f834862b79eeb60139b9f7"],
    ];
    for (const [token, word] of words) {
      const overrides = { [token.address]: { stateDiff: { [word]: pad("0x2a") } } };
      assert.equal(await arcnow.anvil.rpc("eth_call", token.call("allowance", [owner, spender]), "latest", overrides), pad("0x2a"));
    }
  });

  test("each component gives its version, or the one that a test sets", async (t) => {
    await arcnow.restoreAfter(t);
    const { token, curve } = await arcnow.launch();
    const components = {
      "arc-now-fee-hook@4.0.0": arcnow.feeHook,
      "arc-token@2.0.0": token,
      "bonding-curve@4.0.0": curve,
      "curve-factory@4.0.0": arcnow.curveFactory,
      "launchpad@3.0.0": arcnow.launchpad,
      "migrator-registry@1.1.0": arcnow.migratorRegistry,
      "platform-config@4.0.0": arcnow.arcnowPlatform,
      "platform-registry@4.0.0": arcnow.platformRegistry,
      "quote-registry@1.0.0": arcnow.quoteRegistry,
      "token-factory@2.0.0": arcnow.tokenFactory,
      "uniswap-v4-migrator@2.0.0": arcnow.v4Migrator,
    };
    for (const [version, contract] of Object.entries(components)) {
      assert.equal(await contract.read("VERSION"), `arcnow/${version}`);
      await contract.write("setVersion", ["another"]);
      assert.equal(await contract.read("VERSION"), "another");
    }
  });

  test("only the curve factory tells an imposter from a real curve", async () => {
    const answers = ({ curve }) => Promise.all([curve.read("VERSION"), curve.read("feeConfig"), curve.read("quoteBuy", [ETHER])]);
    const isDeployed = ({ curve }) => arcnow.curveFactory.read("isDeployed", [curve.address]);
    const [real, imposter] = [await arcnow.launch(), await arcnow.addImposter()];
    assert.deepEqual(await answers(imposter), await answers(real));
    assert.deepEqual([await isDeployed(real), await isDeployed(imposter)], [true, false]);
  });

  test("Multicall3 reports a failure that it is told to allow, and reverts on any other", async () => {
    const { multicall3, quoteRegistry } = arcnow;
    const batch = (allowFailure) =>
      [multicall3.call("getBlockNumber"), quoteRegistry.call("quoteTokenAt", [99])].map(({ to, data }) => ({ target: to, allowFailure, callData: data }));
    const [block, missing] = await multicall3.read("aggregate3", [batch(true)]);
    assert.deepEqual([BigInt(block.returnData), missing.success], [await arcnow.anvil.blockNumber(), false]);
    assert.deepEqual(await refusalOf(multicall3, "aggregate3", [batch(false)]), error("Error", "Multicall3: call failed"));
  });
});

describe("the registries", () => {
  test("a deactivated quote stays listed and keeps trading, but takes no launch", async (t) => {
    await arcnow.restoreAfter(t);
    const { address: quote } = await arcnow.addUnlistedQuote("GBPX", 8);
    const market = await arcnow.launch({ quote });
    await arcnow.quoteRegistry.write("setActive", [quote, false]);

    assert.equal(await arcnow.quoteRegistry.read("quoteTokenAt", [2]), quote);
    assert.deepEqual(await arcnow.quoteRegistry.read("quoteInfo", [quote]), [8, 0n, false]);
    assert.deepEqual(await launchRefusal({ quote }), error("QuoteTokenNotSupported", quote));
    await arcnow.graduate(market);
  });

  test("a deregistered platform stays listed, but takes no launch", async (t) => {
    await arcnow.restoreAfter(t);
    const { address: platform } = await arcnow.addPlatform();
    const quote = arcnow.eurc.address;
    assert.deepEqual(await launchRefusal({ platform, quote }), error("QuoteNotEnabledOnPlatform", platform, quote));

    await arcnow.platformRegistry.write("deregisterPlatform", [platform]);
    assert.equal(await arcnow.platformRegistry.read("platformAt", [1]), platform);
    assert.deepEqual(await launchRefusal({ platform }), error("PlatformNotRegistered", platform));
  });

  test("a platform needs the protocol's admin, shares within 7500 and a sound template", async () => {
    const { anvil, platformRegistry, v4Migrator } = arcnow;
    const refusal = async ({ from, creatorShareBps = 3000, migrator = v4Migrator.address, ...changes }) => {
      const args = [anvil.deployer, PLATFORM_RECIPIENT, creatorShareBps, 1000, migrator, { ...TEMPLATES.testnet, ...changes }];
      return (await refusalOf(platformRegistry, "registerPlatform", args, { from })).name;
    };
    const cases = {
      NotProtocolAdmin: { from: newAddress() },
      MigratorNotRegistered: { migrator: newAddress() },
      FeeSharesExceedAllowance: { creatorShareBps: 6501 },
      InvalidSupplies: { curveSupplyWad: 0n },
      CurveNotPriceable: { y0Wad: 2n ** 128n },
      InitialPriceMismatch: { initialPriceWad: TEMPLATES.testnet.initialPriceWad + 2n },
      GraduationTargetMismatch: { targetQuoteWad: parseEther("50.000000001") },
      PoolReserveMismatch: { totalSupplyWad: TEMPLATES.testnet.totalSupplyWad + ETHER },
    };
    for (const [name, changes] of Object.entries(cases)) assert.equal(await refusal(changes), name);
  });
});

test("one command prints the network file of a funded chain, and takes the chain down with it", async (t) => {
  const child = spawn("npm", ["run", "--silent", "arcnow"], { cwd: ROOT, stdio: ["ignore", "pipe", "pipe"] });
  const closed = once(child, "close");
  t.after(() => child.kill());

  const [printed, hints] = await Promise.all([readUntil(child.stdout, /^}$/), readUntil(child.stderr, /^Play key: /)]);
  const network = JSON.parse(printed);
  assert.match(network.rpcUrl, /^http:\/\/127\.0\.0\.1:\d+$/);
  assert.equal(network.chainId, CHAIN_ID);
  assert.deepEqual(network, { ...arcnow.network, rpcUrl: network.rpcUrl });

  const node = Object.assign(new Anvil(), { url: network.rpcUrl });
  const [, keyFile] = hints.match(/^Play key: (.+)$/m);
  const player = privateKeyToAddress(readFileSync(keyFile, "utf8").trim());
  const eurc = node.at(network.quoteTokens[1].address, arcnow.eurc.abi);
  for (const account of [player, (await node.rpc("eth_accounts"))[1]]) {
    assert.deepEqual([await node.balanceOf(account), await eurc.read("balanceOf", [account])], [10_000n * ETHER, 10_000_000_000n]);
  }

  child.kill("SIGINT");
  await closed;
  await assert.rejects(node.blockNumber(), /ECONNREFUSED|ECONNRESET/);
  assert.equal(existsSync(keyFile), false);
});

/** Resolves to what a stream gave up to its first line that matches. */
async function readUntil(input, lastLine) {
  let text = "";
  for await (const line of createInterface({ input })) {
    text += `${line}\n`;
    if (lastLine.test(line)) return text;
  }
  assert.fail(`the output ended early:\n${text}`);
}
