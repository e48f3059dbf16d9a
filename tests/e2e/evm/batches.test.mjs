// Whole jobs on EVM, each with one approval, and what only an EVM batch does.

import assert from "node:assert/strict";
import { test } from "node:test";

import { parseEther } from "viem/utils";

import { newAddress, sharedAnvil } from "../support/anvil.mjs";
import { YES } from "../support/client.mjs";
import { assertEvmRefused } from "../support/evm-gate.mjs";
import { assertError } from "../support/gate.mjs";
import { DEADLINE, deployMarket, dollars, spelled, throughSafe } from "../support/market.mjs";
import { needs } from "../support/node-programs.mjs";
import { lacking, openPurse } from "../support/purse.mjs";
import { fails, isBroadcast } from "../support/rpc-proxy.mjs";
import { readForm } from "../support/tokens.mjs";
import { assertSucceeded, leftToday } from "../support/wallet.mjs";

let market;
sharedAnvil(async (node) => (market = await deployMarket(node)));
const simulating = needs("eth_simulateV1");
const batch = (calls, rest) => ["batch", { calls: calls.map(([target, method, args]) => ({ target, method, args: spelled(args) })), ...rest }];
const states = ({ result, error }) => (result ?? error.detail).calls.map(({ state, sent }) => `${state} ${sent}`);
const salaries = (payees) => payees.map((to) => ["tok", "transfer", { to, value: "1.5 TOK" }]);
const strangers = (count) => Array.from({ length: count }, newAddress);

/** A trader with no allowance for the v2 router, and the batch that swaps 100 USDC there. */
async function openSwap(t, least, options) {
  const trader = await market.newTrader();
  await market.usdc.write("approve", [market.v2.address, 0n], { from: trader.me });
  const [, fair] = await market.v2.read("getAmountsOut", [dollars(100), [market.usdc.address, market.weth.address]]);
  const swap = { amountIn: dollars(100), amountOutMin: (fair * least) / 1_000n, path: ["usdc", "weth"], to: trader.me, deadline: "1h" };
  const calls = [["usdc", "approve", { spender: "v2", value: "100 USDC" }], ["v2", "swapExactTokensForTokens", swap]];
  const allowance = () => market.usdc.read("allowance", [trader.me, market.v2.address]);
  return { trader, calls, allowance, gate: await market.open(t, trader, { limits: {}, ...options }) };
}

test("a payroll of 20 leads with its total, and lists every payee", async (t) => {
  const [purse, payees] = [await openPurse(t), strangers(20)];
  const server = await purse.serve();
  const { form, answer } = await server.ask(...batch(salaries(payees)));
  const { headline, fact } = readForm(form);
  assert.deepEqual([headline, fact("Pays")], ["Pay 30 TOK in 20 calls", "30 TOK in all"]);
  assert.deepEqual(fact("To").split("\n"), payees.map((it, at) => `${it} (not listed), 1.5 TOK (call ${at + 1})`));
  assertSucceeded(await answer(YES));
  for (const payee of payees) assert.equal(await purse.tok.read("balanceOf", [payee]), parseEther("1.5"));
});

test("balances are checked for the whole", async (t) => {
  const purse = await openPurse(t);
  const server = await purse.serve();
  const held = [await purse.tok.read("balanceOf", [purse.address]), await purse.anvil.balanceOf(purse.address)];
  for (const [at, [target, method]] of [["tok", "transfer"], ["dev", "send"]].entries()) {
    const calls = strangers(2).map((to) => [target, method, { to, value: (held[at] * 2n) / 3n }]);
    assert.match((await purse.assertRefused(server, "SIMULATION_FAILED", ...batch(calls))).message, /these calls may take/);
  }
  await purse.assertRefused(server, "INVALID_ARGUMENT", ...batch([["tok", "totalSupply", {}]]));
  await purse.assertRefused(server, "INVALID_ARGUMENT", ...batch([]));
});

test("fifty transfers take four blocks", async (t) => {
  const purse = await openPurse(t);
  const server = await purse.serve();
  await purse.stopMining();
  const outcome = server.approve(...batch(salaries(strangers(50))));
  for (const count of [16, 32, 48, 50]) {
    await purse.untilNodeHas(count);
    assert.equal(purse.broadcasts().length, count);
    await purse.anvil.rpc("evm_mine");
  }
  assert.deepEqual(states(await outcome), Array(50).fill("succeeded yes"));
});

test("a transfer that no node takes stops those behind it", async (t) => {
  const purse = await openPurse(t);
  const server = await purse.serve();
  purse.proxy.intercept((request) => isBroadcast(request) && purse.broadcasts().length > 2, fails(-32000, "txpool is full"));
  const answer = await server.approve(...batch(salaries(strangers(5))));
  assert.match(assertError(answer, "OUTCOME_UNKNOWN", "unknown").message, /^Of 5 calls, 2 reached the chain, and 1 more may have/);
  assert.deepEqual([states(answer), await purse.nonce()], [["succeeded yes", "succeeded yes", "unknown unknown", "refused no", "refused no"], 2]);
});

test("a swap from a wallet with no allowance is one approval, and counts once", simulating, async (t) => {
  const { gate, calls, allowance, trader } = await openSwap(t, 990n);
  await assertEvmRefused(gate, "SIMULATION_FAILED", ...batch(calls.toReversed()));
  await assertEvmRefused(gate, "RECIPIENT_NOT_ALLOWED", ...batch([calls[0], ["v2", calls[1][1], { ...calls[1][2], to: trader.stranger }]]));
  const { form, answer } = await gate.ask(...batch(calls));
  const { headline, fact, warnings } = readForm(form);
  assert.deepEqual([headline, fact("Pays"), warnings], ["Pay 100 USDC in 2 calls, with 1 grant", "100 USDC in all", ""]);
  assert.match(fact("Gets") + fact("Grants") + fact("Clean-up"), /^at least 0\.03\d+ WETH.*100 USDC to \w+ \(v2\).*unless call 2 succeeds/);
  const swapped = await answer(YES);
  assertSucceeded(swapped);
  assert.deepEqual([swapped.moved.length, await allowance(), await leftToday(gate, "usdc")], [2, 0n, "100 USDC"]);
});

test("the totals hold what a call may take at most, and what leaves a Safe", simulating, async (t) => {
  const trader = await market.newTrader();
  const gate = await market.open(t, trader);
  const fromSafe = (value) => ["safe", "execTransaction", throughSafe(trader.me, { to: trader.alice, value })];
  const swap = { amountOut: parseEther("0.01"), amountInMax: dollars(27), path: ["usdc", "weth"], to: trader.me, deadline: "1h" };
  const calls = [["usdc", "transfer", { to: "alice", value: "10 USDC" }], ["v2", "swapTokensForExactTokens", swap], fromSafe(parseEther("1")), fromSafe(parseEther("2"))];
  const { facts } = await gate.result(...batch(calls, { dry_run: true }));
  assert.deepEqual(facts.flatMap(({ label, value }) => (label === "Pays" ? value : [])), ["at most 37 USDC in all", "3 ETH in all, from safe"]);
});

test("its allowance is revoked if the swap fails, and the calls after it are not sent", simulating, async (t) => {
  const { gate, calls, allowance } = await openSwap(t, 999n);
  const { answer } = await gate.ask(...batch([...calls, ["usdc", "transfer", { to: "alice", value: "1 USDC" }]]));
  const { address: from } = await market.fundedAccount(dollars(20_000), 1n);
  await market.v2.write("swapExactTokensForTokens", [dollars(5_000), 1n, [market.usdc.address, market.weth.address], from, DEADLINE], { from });
  const failed = await answer(YES);
  const { message, detail } = assertError(failed, "TERMS_CHANGED", "yes");
  assert.deepEqual([states(failed), detail.clean_ups.map(({ state }) => state), await allowance()], [["succeeded yes", "refused no", "refused no"], ["succeeded"], 0n]);
  assert.match(message, /About call 2 alone.*is revoked/);
});

test("calls that rest on each other are refused on a node with no eth_simulateV1", async (t) => {
  const { gate, calls } = await openSwap(t, 990n, { beforeStart: (proxy) => lacking({ proxy }, "eth_simulateV1") });
  assert.match((await assertEvmRefused(gate, "SIMULATION_FAILED", ...batch(calls))).message, /^Call 2: .*no eth_simulateV1/);
});

test("every standing allowance is found and revoked", simulating, async (t) => {
  const gate = await market.open(t, await market.newTrader(), { limits: {} });
  const standing = async () => (await gate.result("holdings")).assets.flatMap(({ target, allowances }) => allowances.map((it) => ({ target, ...it })));
  const revocation = ({ target, spender, via }) => (via ? ["permit2", "approve", { token: target, spender, amount: "0", expiration: "0" }] : [target, "approve", { arg0: spender, arg1: "0" }]);
  const found = await standing();
  assertSucceeded(await gate.approve(...batch(found.map(revocation))));
  assert.deepEqual([found.length, await standing(), await leftToday(gate, "usdc")], [16, [], "200 USDC"]);
});

test("a Safe's only owner pays from it, and a multicall is made, with no outside tool", simulating, async (t) => {
  const trader = await market.newTrader();
  const gate = await market.open(t, trader, { limits: {} });
  const paying = (to, value) => ({ call: { target: "usdc", method: "transfer", args: { to, value } } });
  const execution = (data) => ["safe_execTransaction", { ...spelled(throughSafe(trader.me, { to: "usdc", data })), signatures: "sender" }];
  const { form, answer } = await gate.ask(...execution(paying("alice", "40 USDC")));
  assert.deepEqual([readForm(form).headline, readForm(form).fact("Pays")], ["Send 40 USDC to alice", "40 USDC, from safe"]);
  assertSucceeded(await answer(YES));
  const both = { call: { target: "usdc", method: "multicall", args: { data: [paying("alice", "1 USDC"), paying("alice", "2 USDC")] } } };
  assertSucceeded(await gate.approve(...execution(both)));
  assert.equal(await market.usdc.read("balanceOf", [trader.alice]), dollars(43));

  await assertEvmRefused(gate, "RECIPIENT_NOT_ALLOWED", ...execution(paying(trader.stranger, "1 USDC")));
  for (const [call, words] of [
    [paying("alise", "1 USDC").call, /^A nested call: .*"alice"/],
    [{ target: "weth", method: "deposit", args: { value: "1" } }, /carry no coins/],
    [{ target: "permit2", method: "approve", args: { token: "usdc", spender: "v2", amount: "1", expiration: "2h" } }, /Give a time/],
  ]) {
    assert.match((await assertEvmRefused(gate, "INVALID_ARGUMENT", ...execution({ call }))).message, words);
  }
});
