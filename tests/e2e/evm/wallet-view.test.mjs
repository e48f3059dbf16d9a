// `holdings`, `transaction`, wider reads and the statement, on Uniswap's, Permit2's and Safe's own contracts.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { parseEther } from "viem/utils";

import { newAddress, sharedAnvil } from "../support/anvil.mjs";
import { compiled, uniswap } from "../support/contracts.mjs";
import { assertEvmRefused, openEvmGate } from "../support/evm-gate.mjs";
import { DEADLINE, deployMarket, dollars, spelled, throughSafe } from "../support/market.mjs";
import { calls, fails } from "../support/rpc-proxy.mjs";

let market;
const anvil = sharedAnvil(async (node) => (market = await deployMarket(node)));

/** A gate whose key holds 50 USDC and has given no allowance. `rowOf` gives one target's row of `holdings`. */
async function openSaver(t, options) {
  const { usdc, permit2, positions, v2 } = market;
  const [account, alice] = [await anvil.newAccount(), newAddress()];
  await usdc.write("mint", [account.address, dollars(50)]);
  const contracts = { usdc: { ...usdc, limits: { per_day: "40" } }, permit2, positions, v2 };
  const gate = await openEvmGate(t, anvil, { account, contracts, tables: { contacts: { alice } }, ...options });
  const rowOf = async (target, args) => (await gate.result("holdings", args)).assets.find((it) => it.target === target);
  return Object.assign(gate, { alice, rowOf, own: { from: account.address } });
}

describe("holdings", () => {
  test("finds every standing allowance, though chaingate gave none, and each can be revoked from its row", async (t) => {
    const { usdc, permit2, positions, v2 } = market;
    const [gate, stranger, lapsed] = [await openSaver(t), newAddress(), newAddress()];
    for (const [spender, amount] of [[stranger, dollars(7)], [permit2.address, 2n ** 256n - 1n], [v2.address, 1n], [v2.address, 0n]]) await usdc.write("approve", [spender, amount], gate.own);
    for (const [spender, expiry] of [[gate.alice, 4_102_444_800], [lapsed, 1]]) await permit2.write("approve", [usdc.address, spender, dollars(3), expiry], gate.own);
    await positions.write("setApprovalForAll", [stranger, true], gate.own);

    const { assets } = await gate.result("holdings");
    assert.deepEqual(assets.map(({ target, incomplete, error }) => [target, incomplete ?? error]), ["usdc", "positions", "dev"].map((it) => [it, undefined]));
    const [dollar, collection] = assets;
    assert.deepEqual([dollar.formatted, dollar.limits.left_today, collection.formatted], ["50 USDC", "40 USDC", "0 NFTs"]);
    assert.deepEqual(new Set(dollar.allowances.map(({ spender, name, formatted, expires, via }) => [name ?? spender, formatted, expires, via])), new Set([
      [stranger, "7 USDC", undefined, undefined],
      ["permit2", "unlimited USDC", undefined, undefined],
      ["alice", "3 USDC", "2100-01-01T00:00:00Z", permit2.address],
    ]));
    assert.deepEqual(collection.allowances, [{ spender: stranger, formatted: "every NFT of it" }]);

    for (const { spender } of dollar.allowances.filter(({ via }) => !via)) await gate.approve("call", { target: "usdc", method: "approve", args: { arg0: spender, arg1: "0" } });
    assert.deepEqual((await gate.rowOf("usdc")).allowances, []);
  });

  test("on a node that gives no logs tries the names, and says that there may be more", async (t) => {
    const gate = await openSaver(t);
    for (const spender of [gate.alice, newAddress()]) await market.usdc.write("approve", [spender, dollars(2)], gate.own);
    gate.proxy.intercept(calls("eth_getLogs"), fails(-32_005, "block range is too wide"));
    const { allowances, incomplete } = await gate.rowOf("usdc");
    assert.deepEqual(allowances.map(({ name }) => name), ["alice"]);
    assert.match(incomplete, /were not searched/);
  });

  test("is about any owner, with no limits of the signer's", async (t) => {
    const gate = await openSaver(t);
    await market.usdc.write("mint", [gate.alice, dollars(1.5)]);
    const { owner, formatted, limits } = await gate.rowOf("usdc", { owner: "alice" });
    assert.deepEqual([owner, formatted, limits], [gate.alice, "1.5 USDC", undefined]);
    await assertEvmRefused(gate, "INVALID_ARGUMENT", "holdings", { owner: "bob" });
  });
});

describe("transaction", () => {
  test("decodes someone else's swap and a Safe's payment, with what moved", async (t) => {
    const [gate, trader, { usdc, weth, v2 }] = [await openSaver(t), await market.newTrader(), market];
    const swap = await v2.write("swapExactTokensForTokens", [dollars(100), 0, [usdc.address, weth.address], gate.alice, DEADLINE], { from: trader.me });
    const { state, from, call, moved, time, cost_formatted } = await gate.result("transaction", { target: "dev", id: swap.transactionHash });
    assert.deepEqual([state, from, call.function.split("(")[0], moved[0].formatted, moved[1].to], ["succeeded", trader.me, "swapExactTokensForTokens", "100 USDC", gate.alice]);
    assert.ok(call.arguments.includes(`to: ${gate.alice} (alice)`) && Date.parse(time) > 0 && cost_formatted.endsWith(" ETH"), call.arguments.join());

    const paid = await trader.safe.write("execTransaction", Object.values(throughSafe(trader.me, { to: gate.alice, value: parseEther("2") })), { from: trader.me });
    const movedBy = async (it) => (await it.result("transaction", { target: "dev", id: paid.transactionHash })).moved.map((it) => [it.formatted, it.from, it.to]);
    assert.deepEqual(await movedBy(await openSaver(t, { contracts: { safe: trader.safe } })), [["2 ETH", trader.safe.address, gate.alice]]);
    assert.deepEqual(await movedBy(gate), []);
  });

  test("warns of a token that only borrows a listed symbol", async (t) => {
    const gate = await openSaver(t);
    for (const [token, isSuspect] of [[market.usdc, false], [market.fake, true]]) {
      const { transactionHash: id } = await token.write("mint", [gate.account.address, dollars(5)]);
      const { result, warnings } = await gate.call("transaction", { target: "usdc", id });
      assert.deepEqual([result.moved[0].formatted, /not listed/.test(warnings.join())], ["5 USDC", isSuspect]);
    }
  });

  test("says of one that reverted that nothing moved, and refuses a hash that the node lacks", async (t) => {
    const gate = await openSaver(t);
    const id = await anvil.rpc("eth_sendTransaction", { from: anvil.deployer, to: market.usdc.address, data: "0x12345678", value: "0x1", gas: "0x20000" });
    await anvil.transact({ to: gate.alice });
    const { state, moved, call } = await gate.result("transaction", { target: "dev", id });
    assert.deepEqual([state, moved, call], ["reverted", [], { function: null, arguments: ["data: could not be decoded: 0x12345678"] }]);
    for (const unknown of [`0x${"11".repeat(32)}`, "7"]) await assertEvmRefused(gate, "INVALID_ARGUMENT", "transaction", { target: "dev", id: unknown });
  });
});

describe("query", () => {
  test("reads an unlisted token of each built-in shape, which still takes no write", async (t) => {
    const gate = await openSaver(t, { contracts: undefined, extra: ["--skip-local-approval"] });
    const { usdc, vault, positions, v2 } = market;
    const { formatted, warnings } = await gate.call("query", { target: usdc.address, method: "balanceOf", args: { arg0: gate.account.address } });
    assert.equal(formatted, "50 USDC");
    assert.match(warnings.join(), /not listed/);
    assert.equal(await gate.result("query", { target: `dev:${vault.address}`, method: "asset" }), usdc.address);
    assert.equal(await gate.result("query", { target: positions.address, method: "ownerOf", args: { arg0: "1" } }), await positions.read("ownerOf", [1]));
    for (const { address } of [v2, { address: newAddress() }]) await assertEvmRefused(gate, "UNKNOWN_TARGET", "query", { target: address, method: "symbol" });
    await assertEvmRefused(gate, "UNKNOWN_TARGET", "call", { target: usdc.address, method: "transfer", args: { arg0: gate.alice, arg1: "1" } });
    assert.equal((await gate.result("list_methods", { target: usdc.address })).writes.allowed, false);
  });

  test("reads at a past block, and as another caller", async (t) => {
    const [gate, block] = [await openSaver(t), String(await anvil.blockNumber())];
    await market.usdc.write("mint", [gate.alice, dollars(900)]);
    const balance = { target: "usdc", method: "balanceOf", args: { arg0: "alice" } };
    assert.deepEqual([await gate.result("query", { ...balance, block }), await gate.result("query", balance)], ["0", "900000000"]);
    assert.match((await assertEvmRefused(gate, "REJECTED", "query", { ...balance, block: "0" })).message, /deployed by then/);

    const transfer = { target: "usdc", method: "transfer", args: { arg0: newAddress(), arg1: "900 USDC" } };
    await assertEvmRefused(gate, "REJECTED", "query", transfer);
    assert.equal(await gate.result("query", { ...transfer, from: "alice" }), true);
    await assertEvmRefused(gate, "INVALID_ARGUMENT", "query", { ...transfer, from: "nobody" });
  });
});

test("Uniswap's quoter, and a function named in reads, are only ever simulated", async (t) => {
  const { usdc, weth, v3 } = market;
  const quoter = await anvil.deploy(uniswap("v3-periphery", "lens/QuoterV2"), [await v3.read("factory"), weth.address]);
  const gate = await openSaver(t, { contracts: { quoter, usdc: { ...usdc, reads: ["min*"] } } });
  const params = spelled({ tokenIn: usdc.address, tokenOut: weth.address, amountIn: dollars(10), fee: 3_000, sqrtPriceLimitX96: 0n });
  assert.ok(BigInt((await gate.result("quoter_quoteExactInputSingle", { params })).amountOut) > 0n);
  await gate.result("call", { target: "usdc", method: "mint", args: { arg0: gate.alice, arg1: "1" } });
  assert.deepEqual([gate.forms, gate.proxy.broadcasts(), await usdc.read("balanceOf", [gate.alice])], [[], [], 0n]);
});

test("history filters, and prints a statement in which a token's symbol is no formula", async (t) => {
  const token = await anvil.deploy(compiled("PayToken").PayToken, ["-TOK", 18]);
  const gate = await openSaver(t, { contracts: { usdc: market.usdc, token } });
  await token.write("mint", [gate.account.address, parseEther("9")]);
  const paid = await gate.approve("call", { target: "usdc", method: "transfer", args: { arg0: "alice", arg1: "1.25 USDC" } });
  await gate.approve("token_transfer", { to: "alice", value: String(parseEther("2")) });
  await gate.approve("dev_send", { to: "alice", value: "1 ETH" });
  const history = async (...options) => (await gate.chaingate("history", ...options)).stdout;
  const count = async (...options) => JSON.parse(await history("--json", ...options)).writes.length;
  const filters = [["--target", "dev"], ["--target", "usdc"], ["--limit", "2"], ["--since", "1h"], ["--since", "2020-01-01"], ["--since", "2200-01-01"]];
  assert.deepEqual(await Promise.all(filters.map((it) => count(...it))), [3, 1, 2, 3, 3, 0]);
  for (const options of [["--target", "nothing"], ["--since", "01/02/2027"]]) assert.equal((await gate.chaingate("history", ...options)).status, 2);

  const [header, ...rows] = (await history("--csv")).trimEnd().split("\n").map((line) => line.split(","));
  const [, odd, dollar] = rows.map((row) => Object.fromEntries(header.map((name, at) => [name, row[at]])));
  const { block_number, transaction_hash, cost_formatted } = paid.result;
  assert.deepEqual([dollar.amount, dollar.symbol, dollar.to, dollar.fee, dollar.block, dollar.request_id], ["1.25", "USDC", gate.alice, cost_formatted, block_number, transaction_hash]);
  assert.deepEqual([header[0], odd.amount, rows.flat().filter((cell) => /^[-=+@]/.test(cell))], ["\ufefftime", "2", []]);
});
