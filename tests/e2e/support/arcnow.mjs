// The arcnow.io stand-ins on anvil, which the tests set up and inspect without going through chaingate.
//
// A `quote` is an address. A `market` is what `launch` gives: `{ token, curve, quote }`.
// Amounts are wads, unless their name says that they are raw units.

import assert from "node:assert/strict";

import { decodeErrorResult, decodeFunctionResult, parseEventLogs, toHex } from "viem/utils";

import { NATIVE, deployArcnow } from "../../../fixtures/arcnow/deploy.mjs";
import { TEMPLATES } from "../../../fixtures/arcnow/templates.mjs";
import { ETHER, newAddress, postRpc, sharedAnvil } from "./anvil.mjs";
import { compiledFolder, uniswapV4 } from "./contracts.mjs";

export { PLATFORM_RECIPIENT, PROTOCOL_RECIPIENT } from "../../../fixtures/arcnow/deploy.mjs";
export { NATIVE, TEMPLATES };

export const UNLIMITED = 2n ** 256n - 1n;
/** Enough for a buy or a launch to migrate the curve that it graduates. */
export const GRADUATION_GAS = 8_000_000n;

const NOBODY = NATIVE;
const ARTIFACTS = compiledFolder("arcnow");
/** The PoolManager raises `WrappedError` from assembly, so only the ABI of `CustomRevert` has it. */
const ABIS = [...Object.values(ARTIFACTS), uniswapV4("PoolManager"), uniswapV4("CustomRevert")].flatMap(({ abi }) => abi);
/** In the order of `FeeHook.Fault`. */
const HOOK_FAULTS = ["none", "beforeSwap", "afterSwap", "transfer"];

/** One deployment for a whole file, ready by its first test. */
export function sharedArcnow(setUp) {
  const arcnow = new Arcnow();
  sharedAnvil(async (anvil) => {
    await arcnow.deploy(anvil);
    await setUp?.(arcnow);
  });
  return arcnow;
}

/** The arguments of each `eventName` that `contract` itself logged in a receipt. */
export function logsOf({ logs }, { address, abi }, eventName) {
  const own = logs.filter((log) => log.address === address.toLowerCase());
  return parseEventLogs({ abi, eventName, logs: own }).map(({ args }) => args);
}

/** Gives `{ name, args }` for revert data, with the reason inside a `WrappedError` decoded too. No data gives null. */
function decodeRevert(data) {
  if (data === "0x") return null;
  const { errorName: name, args = [] } = decodeErrorResult({ abi: ABIS, data });
  return { name, args: name === "WrappedError" ? args.with(2, decodeRevert(args[2])) : args };
}

/** Also has each contract of the network file by its name there, and `poolManager`, `eurc` and `multicall3`. */
class Arcnow {
  anvil;
  /** The contents of a network file. */
  network;

  async deploy(anvil) {
    const { contracts, network } = await deployArcnow(anvil);
    Object.assign(this, { anvil, network }, contracts);
  }

  /** Puts the whole chain back as it is now when the test ends, so that a test on a shared node may turn any knob. */
  async restoreAfter(t) {
    const snapshot = await this.anvil.rpc("evm_snapshot");
    t.after(() => this.anvil.rpc("evm_revert", snapshot));
  }

  /** Resolves to the `{ privateKey, address }` of an account with this much of both USDC and EURC. */
  async newTrader(amount = 1000n * ETHER) {
    const trader = await this.anvil.newAccount(amount);
    await this.eurc.write("mint", [trader.address, await this.toRaw(this.eurc.address, amount)]);
    return trader;
  }

  // Reading

  /** `asset` is a quote or a launched token. */
  rawBalanceOf(asset, holder) {
    return asset === NATIVE ? this.anvil.balanceOf(holder) : this.#erc20(asset).read("balanceOf", [holder]);
  }

  rawAllowance(asset, owner, spender) {
    return this.#erc20(asset).read("allowance", [owner, spender]);
  }

  async toRaw(asset, amount) {
    return asset === NATIVE ? amount : amount / 10n ** BigInt(18 - (await this.#erc20(asset).read("decimals")));
  }

  /** The market of a token that someone else launched. */
  async marketOf(address) {
    const token = this.anvil.at(address, ARTIFACTS.ArcToken.abi);
    const curve = this.anvil.at(await token.read("curve"), ARTIFACTS.BondingCurve.abi);
    return { token, curve, quote: await curve.read("quoteToken") };
  }

  /** Resolves to "curve", "stranded" or "pool". */
  async stateOf({ token, curve }) {
    if ((await token.read("migratedPool")) !== NOBODY) return "pool";
    return (await curve.read("graduated")) ? "stranded" : "curve";
  }

  async poolOf({ token, quote }) {
    const key = await this.v4Migrator.read("poolKey", [token.address]);
    return { key, id: await this.v4Migrator.read("poolIdOf", [token.address]), quoteIsCurrency0: key.currency0 === quote };
  }

  /** Simulates a transaction that must revert, and resolves as `decodeRevert` does. */
  async revertOf(transaction) {
    const request = { jsonrpc: "2.0", id: 1, method: "eth_call", params: [this.#forRpc(transaction), "latest"] };
    const { error } = await postRpc(this.anvil.url, request);
    assert.match(error?.message ?? "the call succeeded", /revert/);
    return decodeRevert(error.data ?? "0x");
  }

  async estimate(transaction) {
    return BigInt(await this.anvil.rpc("eth_estimateGas", this.#forRpc(transaction)));
  }

  // Launching

  /** The launchpad's `LaunchParams`. */
  launchParams({ name = "Example", symbol = "EXM", metadataURI = "ipfs://example", ...market } = {}) {
    const { initialBuy = 0n, quote = NATIVE, platform = this.arcnowPlatform.address, migrator = NOBODY } = market;
    const bounds = { minTokensOutWad: 0n, maxLaunchFeeWad: UNLIMITED };
    return { name, symbol, metadataURI, initialBuyWad: initialBuy, platform, migrator, quoteToken: quote, ...bounds };
  }

  /** Takes `from`, `gas`, `quoteIsCurrency0` and the options of `launchParams`. Resolves to a market with its `receipt`. */
  async launch({ from = this.anvil.deployer, gas = GRADUATION_GAS, quoteIsCurrency0, ...options } = {}) {
    if (quoteIsCurrency0 !== undefined) options.name = await this.nameThatSorts({ from, quoteIsCurrency0, ...options });
    const params = this.launchParams(options);
    const [fee] = await this.launchpad.read("quoteLaunch", [params]);
    const value = await this.#fund(params.quoteToken, from, this.launchpad, fee + params.initialBuyWad);
    const receipt = await this.launchpad.write("launch", [params], { from, value, gas });
    const [{ token }] = logsOf(receipt, this.launchpad, "Launched");
    return { ...(await this.marketOf(token)), receipt };
  }

  /** A name that puts an ERC-20 quote on the given side of the pool key, if `from` next launches with these options. */
  async nameThatSorts({ from, quoteIsCurrency0, name = "Example", ...options }) {
    for (let attempt = 1; attempt <= 1000; attempt++) {
      const params = this.launchParams({ ...options, name: `${name} ${attempt}` });
      const [token] = await this.launchpad.read("predictAddresses", [from, params]);
      if (BigInt(params.quoteToken) < BigInt(token) === quoteIsCurrency0) return params.name;
    }
    assert.fail("no name puts the quote on that side of the key");
  }

  // Trading. These and `launch` first give `from` the quote that it is about to spend, and make any approval.

  /** A buy on the curve, ready to `transact`, `estimate` or pass to `revertOf`. */
  async prepareBuy({ curve, quote }, amount, { from = this.anvil.deployer, ref = NOBODY } = {}) {
    const value = await this.#fund(quote, from, curve, amount);
    const call = quote === NATIVE ? curve.call("buy", [0n, UNLIMITED, ref]) : curve.call("buyWithQuote", [amount, 0n, UNLIMITED, ref]);
    return { ...call, from, value };
  }

  async buy(market, amount, { gas = GRADUATION_GAS, ...options } = {}) {
    return this.anvil.transact({ ...(await this.prepareBuy(market, amount, options)), gas });
  }

  sell({ curve }, tokens, { from, ref = NOBODY } = {}) {
    return curve.write("sell", [tokens, 0n, UNLIMITED, ref], { from });
  }

  /** Buys the rest of the curve, with gas enough to open the pool. */
  async graduate(market, options) {
    const receipt = await this.buy(market, 2n * (await market.curve.read("targetQuoteWad")), options);
    assert.equal(await this.stateOf(market), "pool");
    return receipt;
  }

  /** Buys the rest of the curve with the node's own estimate, which starves the migration. */
  async strand(market, options) {
    const buy = await this.prepareBuy(market, 2n * (await market.curve.read("targetQuoteWad")), options);
    const receipt = await this.anvil.transact({ ...buy, gas: await this.estimate(buy) });
    assert.equal(await this.stateOf(market), "stranded");
    return receipt;
  }

  /** A "buy" or a "sell" in the pool, ready as that of `prepareBuy` is. */
  async prepareSwap(market, side, amount, { from = this.anvil.deployer, receiver = from, rawMinOut = 0n } = {}) {
    const { key, quoteIsCurrency0 } = await this.poolOf(market);
    const isBuy = side === "buy";
    if (!isBuy) await market.token.write("approve", [this.v4Router.address, amount], { from });
    const value = isBuy ? await this.#fund(market.quote, from, this.v4Router, amount) : 0n;
    const rawIn = isBuy ? await this.toRaw(market.quote, amount) : amount;
    const args = [rawIn, rawMinOut, isBuy === quoteIsCurrency0, key, "0x", receiver, UNLIMITED];
    return { ...this.v4Router.call("swapExactTokensForTokens", args), from, value };
  }

  /** Resolves to the `receipt`, and the signed `rawQuote` and `tokens` that the router returned in simulation. */
  async swap(market, side, amount, options) {
    const swap = await this.prepareSwap(market, side, amount, options);
    const data = await this.anvil.rpc("eth_call", this.#forRpc(swap), "latest");
    const delta = decodeFunctionResult({ abi: this.v4Router.abi, functionName: "swapExactTokensForTokens", data });
    const legs = [delta >> 128n, BigInt.asIntN(128, delta)];
    const [rawQuote, tokens] = (await this.poolOf(market)).quoteIsCurrency0 ? legs : legs.reverse();
    return { rawQuote, tokens, receipt: await this.anvil.transact(swap) };
  }

  // Knobs. The rest are one `write` each, such as `setVersion` on any of arcnow's contracts.

  /** `template` is one of `TEMPLATES`. It applies to later launches. */
  setTemplate(quote, template) {
    return this.arcnowPlatform.write("setCurveParameters", [quote, template]);
  }

  /** Makes every swap fail inside the hook, at one of `HOOK_FAULTS`. */
  setHookFault(fault) {
    return this.feeHook.write("setFault", [HOOK_FAULTS.indexOf(fault)]);
  }

  /** Resolves to a new platform, which takes native USDC only. */
  async addPlatform({ feeRecipient = newAddress(), creatorShareBps = 3000, refShareBps = 1000, template = TEMPLATES.testnet } = {}) {
    const args = [this.anvil.deployer, feeRecipient, creatorShareBps, refShareBps, this.v4Migrator.address, template];
    const receipt = await this.platformRegistry.write("registerPlatform", args);
    const [{ platform }] = logsOf(receipt, this.platformRegistry, "PlatformRegistered");
    return this.anvil.at(platform, ARTIFACTS.PlatformConfig.abi);
  }

  /** Resolves to a new ERC-20 that launches may use, and that the network file does not name. */
  async addUnlistedQuote(symbol = "GBPX", decimals = 6) {
    const quote = await this.anvil.deploy(ARTIFACTS.FiatToken, [symbol, decimals]);
    await this.quoteRegistry.write("register", [quote.address]);
    await this.setTemplate(quote.address, TEMPLATES.testnet);
    return quote;
  }

  /** Resolves to a market that trades and answers as a real one does, but that the curve factory did not deploy. */
  async addImposter({ quote = NATIVE } = {}) {
    const { deployer } = this.anvil;
    const token = await this.anvil.deploy(ARTIFACTS.ArcToken);
    const curve = await this.anvil.deploy(ARTIFACTS.BondingCurve);
    const [quoteDecimals] = await this.quoteRegistry.read("quoteInfo", [quote]);
    const fees = await this.platformRegistry.read("feeConfigFor", [this.arcnowPlatform.address]);
    const terms = { migrator: this.v4Migrator.address, quoteToken: quote, quoteDecimals, parameters: TEMPLATES.testnet, fees };
    await token.write("initialize", [this.launchParams(), deployer, curve.address, terms.migrator, terms.parameters.totalSupplyWad]);
    await curve.write("initialize", [deployer, token.address, terms]);
    return { token, curve, quote };
  }

  /** Resolves to a router for some other PoolManager, which cannot reach the pools. */
  addStrayRouter() {
    return this.anvil.deploy(ARTIFACTS.V4Router, [newAddress()]);
  }

  /** Resolves to the address of a new "RejectingPayee" or "CostlyPayee". */
  async addPayee(kind = "RejectingPayee") {
    return (await this.anvil.deploy(ARTIFACTS[kind])).address;
  }

  /** Leaves `account` with a credit on the curve, by naming it as a referrer while it cannot be paid. Resolves to all it is owed. */
  async owe(market, account) {
    const setUnpayable = (unpayable) => {
      if (market.quote !== NATIVE) return this.#erc20(market.quote).write("setBlocklisted", [account, unpayable]);
      return unpayable ? this.anvil.place(account, ARTIFACTS.RejectingPayee) : this.anvil.rpc("anvil_setCode", account, "0x");
    };
    await setUnpayable(true);
    await this.buy(market, ETHER, { ref: account });
    await setUnpayable(false);
    return market.curve.read("pendingWithdrawalWad", [account]);
  }

  /** Gives `owner` an amount for `spender` to take, and resolves to the value that the spending call must carry. */
  async #fund(quote, owner, spender, amount) {
    if (quote === NATIVE) {
      await this.anvil.rpc("anvil_setBalance", owner, toHex((await this.anvil.balanceOf(owner)) + amount));
      return amount;
    }
    const raw = await this.toRaw(quote, amount);
    await this.#erc20(quote).write("mint", [owner, raw]);
    await this.#erc20(quote).write("approve", [spender.address, raw], { from: owner });
    return 0n;
  }

  #erc20(address) {
    return this.anvil.at(address, ARTIFACTS.FiatToken.abi);
  }

  #forRpc({ from = this.anvil.deployer, to, data, value = 0n, gas }) {
    return { from, to, data, value: toHex(value), gas: gas && toHex(gas) };
  }
}
