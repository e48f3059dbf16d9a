// How limits count real swaps, allowances and wrapped coins, and what an approval warns of.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { encodePacked, getAddress, parseEther } from "viem/utils";

import { sharedAnvil } from "../support/anvil.mjs";
import { YES } from "../support/client.mjs";
import { compiled } from "../support/contracts.mjs";
import { assertEvmRefused, openEvmGate } from "../support/evm-gate.mjs";
import { DEADLINE, abiEncode, deployMarket, dollars, spelled, throughSafe } from "../support/market.mjs";
import { needs } from "../support/node-programs.mjs";
import { lacking } from "../support/purse.mjs";
import { preview, readForm } from "../support/tokens.mjs";
import { assertSucceeded, leftToday, limitsOf } from "../support/wallet.mjs";

let market;
let trader;
const anvil = sharedAnvil(async (node) => {
  market = await deployMarket(node);
  trader = await market.newTrader();
});
const open = (t, options) => market.open(t, trader, options);

function v2Swap(changes) {
  const path = [market.usdc.address, market.weth.address];
  return ["v2_swapExactTokensForTokens", spelled({ amountIn: dollars(100), amountOutMin: parseEther("0.039"), path, to: trader.me, deadline: DEADLINE, ...changes })];
}

function universalSwap(me, amount) {
  const path = encodePacked(["address", "uint24", "address"], [market.usdc.address, 3_000, market.weth.address]);
  const inputs = [abiEncode("address, uint256, uint256, bytes, bool", me, dollars(amount), 1n, path, true)];
  return ["call", { target: "universal", method: "execute(bytes,bytes[],uint256)", args: spelled({ commands: "0x00", inputs, deadline: DEADLINE }) }];
}

const permit = (spender, amount, expiration = "2h") => ["permit2_approve", spelled({ token: "usdc", spender, amount, expiration })];

describe("the day's limit", needs("eth_simulateV1"), () => {
  test("counts a swap through Permit2 once, whichever allowances came before it", async (t) => {
    // It uses up the standing approvals, so it has a trader of its own.
    const own = await market.newTrader();
    const gate = await market.open(t, own, { limits: {} });
    const steps = [
      [universalSwap(own.me, 30), "170 USDC"],
      [["usdc_approve", { spender: "permit2", value: "0" }], "170 USDC"],
      [permit("universal", 0n), "170 USDC"],
      [["usdc_approve", { spender: "permit2", value: "100 USDC" }], "70 USDC"],
      [permit("universal", dollars(100)), "70 USDC"],
      [universalSwap(own.me, 100), "70 USDC"],
    ];
    for (const [[tool, args], left] of steps) {
      assertSucceeded(await gate.approve(tool, args));
      assert.equal(await leftToday(gate, "usdc"), left, tool);
    }
  });

  test("counts Permit2's allowance when it is granted, and refuses one with no limit or no future", async (t) => {
    const gate = await open(t, { limits: {} });
    assertSucceeded(await gate.approve(...permit("v3", dollars(60))));
    assert.equal(await leftToday(gate, "usdc"), "140 USDC");
    await assertEvmRefused(gate, "TX_CAP_EXCEEDED", ...permit("v3", dollars(101)));
    await assertEvmRefused(gate, "UNLIMITED_APPROVAL", ...permit(trader.stranger, 2n ** 160n - 1n));
    assert.match((await assertEvmRefused(gate, "INVALID_ARGUMENT", ...permit("v2", dollars(1), "1000"))).message, /in the past/);
  });

  test("is not touched by lowering a Permit2 allowance, unless that outlasts the old one", async (t) => {
    const gate = await market.open(t, await market.newTrader(), { limits: {} });
    const { form, answer } = await gate.ask(...permit("universal", dollars(500)));
    assert.deepEqual([readForm(form).headline, readForm(form).fact("Spender")], ["Lower an allowance to 500 USDC", `${market.universal.address} (universal)`]);
    assertSucceeded(await answer(YES));
    assert.equal(await leftToday(gate, "usdc"), "200 USDC");
    await assertEvmRefused(gate, "TX_CAP_EXCEEDED", ...permit("universal", dollars(400), "9h"));
  });

  test("does not take a Safe's allowance for the wallet's", async (t) => {
    const own = await market.newTrader();
    const gate = await market.open(t, own, { limits: {} });
    assertSucceeded(await gate.approve("safe_execTransaction", spelled(throughSafe(own.me, market.usdc.call("approve", [market.v2.address, dollars(60)])))));
    assertSucceeded(await gate.approve(...v2Swap({ amountIn: dollars(50), amountOutMin: 1n, to: own.me })));
    assert.equal(await leftToday(gate, "usdc"), "90 USDC");
    const swap = market.v2.call("swapExactTokensForTokens", [dollars(60), 1n, [market.usdc.address, market.weth.address], own.safe.address, DEADLINE]);
    assertSucceeded(await gate.approve("safe_execTransaction", spelled(throughSafe(own.me, swap))));
    assert.equal(await leftToday(gate, "usdc"), "90 USDC");
  });

  test("of the coin binds what is wrapped and then sent", async (t) => {
    const gate = await open(t, { limits: {} });
    assertSucceeded(await gate.approve("weth_deposit", { value: "3 ETH" }));
    await assertEvmRefused(gate, "RECIPIENT_NOT_ALLOWED", "weth_transfer", { dst: trader.stranger, wad: "0.1 WETH" });
    await assertEvmRefused(gate, "TX_CAP_EXCEEDED", "weth_transfer", { dst: "alice", wad: "2 WETH" });
    assertSucceeded(await gate.approve("weth_transfer", { dst: "alice", wad: "0.75 WETH" }));
    assert.equal(await leftToday(gate, "dev"), "9.25 ETH");
  });

  test("counts what a token's own multicall sends", async (t) => {
    const gate = await open(t, { limits: {} });
    const data = [5, 7].map((amount) => market.usdc.call("transfer", [trader.alice, dollars(amount)]).data);
    assertSucceeded(await gate.approve("usdc_multicall", { data }));
    assert.equal(await leftToday(gate, "usdc"), "188 USDC");
  });
});

describe("the other limits", needs("eth_simulateV1"), () => {
  test("per_month outlasts the day", async (t) => {
    const gate = await open(t, { limits: { per_month: "120" } });
    assertSucceeded(await gate.approve("usdc_transfer", { to: "alice", value: "100 USDC" }));
    await anvil.rpc("evm_increaseTime", 2 * 86_400);
    await anvil.rpc("evm_mine");
    const { left_today: today, left_this_month: month } = await limitsOf(gate, "usdc");
    assert.deepEqual([today, month], ["200 USDC", "20 USDC"]);
    await assertEvmRefused(gate, "MONTHLY_CAP_EXCEEDED", "usdc_transfer", { to: "alice", value: "21 USDC" });
  });

  test("per_month counts an allowance once, though it is used days later", async (t) => {
    const own = await market.newTrader();
    const gate = await market.open(t, own, { limits: { per_month: "120" } });
    assertSucceeded(await gate.approve("usdc_approve", { spender: "v2", value: "100 USDC" }));
    await anvil.rpc("evm_increaseTime", 5 * 86_400);
    await anvil.rpc("evm_mine");
    assertSucceeded(await gate.approve(...v2Swap({ amountOutMin: 1n, to: own.me })));
    assert.equal((await limitsOf(gate, "usdc")).left_this_month, "20 USDC");
  });

  test("`recipients` bind whoever is paid by the price of gas", async (t) => {
    const sponsor = await anvil.deploy(compiled("Finance").Sponsor);
    for (const holder of [sponsor.address, trader.alice, trader.stranger]) await market.usdc.write("mint", [holder, dollars(9_000)]);
    const usdc = { ...market.usdc, limits: { recipients: [trader.alice], spenders: ["sponsor"] } };
    const gate = await openEvmGate(t, anvil, { contracts: { usdc, sponsor } });
    const repay = (relayer) => ["sponsor_repay", { token: "usdc", relayer, gas: "1000000" }];
    await assertEvmRefused(gate, "RECIPIENT_NOT_ALLOWED", ...repay(trader.stranger));
    assert.match((await preview(gate, ...repay(trader.alice))).headline, /^Send [\d.]+ USDC to/);
  });

  test("a recipient is no spender, and a router that is not listed as one may not be called", async (t) => {
    const gate = await open(t, { limits: { spenders: ["v3"] } });
    await assertEvmRefused(gate, "RECIPIENT_NOT_ALLOWED", "usdc_approve", { spender: "alice", value: "1 USDC" });
    assert.match((await assertEvmRefused(gate, "RECIPIENT_NOT_ALLOWED", ...v2Swap())).message, new RegExp(`spender ${market.v2.address}`));
  });

  test("a swap always asks, and after `until` so does a payment", async (t) => {
    const usdc = { approval: "within-limits" };
    const [current, lapsed] = await Promise.all(["2200-01-01", "2020-01-01"].map((until) => open(t, { limits: { until }, usdc })));
    const payment = ["usdc_transfer", { to: "alice", value: "1 USDC" }];
    assertSucceeded(await current.call(...payment));
    assert.equal((await preview(current, ...v2Swap())).warnings, "");
    assert.match((await preview(lapsed, ...payment)).warnings, /Unattended writes ended at 2020-01-0/);
  });

  test("on a node with no eth_simulateV1, a swap that names a stranger is still refused", async (t) => {
    const gate = await open(t, { limits: {}, beforeStart: (proxy) => lacking({ proxy }, "eth_simulateV1") });
    await assertEvmRefused(gate, "RECIPIENT_NOT_ALLOWED", ...v2Swap({ to: trader.stranger }));
    assert.equal((await preview(gate, ...v2Swap())).fact("Pays"), "100 USDC");
  });
});

test("an approval", needs("eth_simulateV1"), async (t) => {
  const gate = await open(t, { usdc: { allow_unlimited: true } });
  const { me, alice, stranger } = trader;

  await t.test("says `at least` only of the call's own minimum, and warns when it has none", async () => {
    const [bound, loose, unbound] = [parseEther("0.039"), parseEther("0.02"), 0n].map((amountOutMin) => v2Swap({ amountOutMin }));
    const form = await preview(gate, ...bound);
    assert.deepEqual([form.headline, form.fact("Pays"), form.warnings], ["Pay 100 USDC through v2", "100 USDC", ""]);
    assert.match(form.fact("Gets"), /^at least 0\.039 WETH \(estimate 0\.039\d+ WETH\)$/);
    assert.match((await preview(gate, ...loose)).warnings, /over a tenth worse/);
    const { fact, warnings } = await preview(gate, ...unbound);
    assert.match(fact("Gets"), /^0\.039\d+ WETH \(an estimate\)$/);
    assert.match(warnings, /no limit on its price/);
  });

  await t.test("warns of a swap for a contact with no minimum, and of a split that is mostly unprotected", async () => {
    const { fact, warnings } = await preview(gate, ...v2Swap({ to: "alice", amountOutMin: 0n }));
    assert.match(fact("To"), /\(alice\), 0\.03\d+ WETH \(an estimate\)/);
    assert.match(warnings, /no limit on its price/);

    const part = ([amount, least]) => abiEncode("address, uint256, uint256, address[], bool", me, dollars(amount), parseEther(least), [market.usdc.address, market.weth.address], true);
    const split = (...parts) => preview(gate, "call", { target: "universal", method: "execute(bytes,bytes[])", args: { commands: "0x0808", inputs: parts.map(part) } });
    assert.match((await split([99, "0"], [1, "0.00039"])).warnings, /over a tenth worse/);
    assert.equal((await split([50, "0.0195"], [50, "0.0195"])).warnings, "");
  });

  await t.test("marks a token that borrows a listed symbol", async () => {
    const { fact, warnings } = await preview(gate, ...v2Swap({ path: [market.usdc.address, market.fake.address], amountOutMin: dollars(99) }));
    assert.ok(fact("Gets").endsWith(`not the listed USDC: token ${market.fake.address}`), fact("Gets"));
    assert.match(warnings, /It is not your USDC/);
  });

  await t.test("keeps a Safe's value apart from the transaction's", async () => {
    const { headline, fact } = await preview(gate, "safe_execTransaction", spelled(throughSafe(me, { to: stranger, value: parseEther("20") })));
    assert.deepEqual([headline, fact("Pays"), fact("Value")], [`Send 20 ETH to ${stranger}`, "20 ETH, from safe", "0 ETH from the signer"]);
  });

  await t.test("spells out nested calls, and says of other bytes that they could not be decoded", async () => {
    const nested = await preview(gate, "safe_execTransaction", spelled(throughSafe(me, market.usdc.call("transfer", [alice, 5n]))));
    assert.match(nested.message, new RegExp(`a call of transfer[^]*${alice} \\(alice\\)`));
    const opaque = await preview(gate, "safe_execTransaction", spelled(throughSafe(me, { to: alice, data: "0xdeadbeef" })));
    assert.match(opaque.message, /could not be decoded: 0xdeadbeef/);
    assert.match(opaque.warnings, /could not be decoded/);
  });

  await t.test("names a contact, and marks an address that imitates one", async () => {
    const paying = (to) => preview(gate, "usdc_transfer", { to, value: "3 USDC" });
    const known = await paying("alice");
    assert.deepEqual([known.fact("To"), known.warnings], [`${alice} (alice)`, ""]);
    const imitation = getAddress(`${alice.slice(0, 6)}${stranger.slice(6, -4)}${alice.slice(-4)}`.toLowerCase());
    assert.equal((await paying(imitation)).warnings, `${imitation} only resembles ${alice} (alice).`);
    assert.match((await assertEvmRefused(gate, "INVALID_ARGUMENT", "usdc_transfer", { to: "alise", value: "1" })).message, /Did you mean "alice"/);
  });

  await t.test("calls an unlimited allowance so, without its 78 digits", async () => {
    const { headline, message } = await preview(gate, "usdc_approve", { spender: "v2", value: String(2n ** 256n - 1n) });
    assert.equal(headline, "Allow spending of unlimited USDC");
    assert.doesNotMatch(message, /115_?792/);
  });
});

test("an absurd fee raises a warning", async (t) => {
  const gate = await open(t, { chain: { max_fee_gwei: 100_000 } });
  await anvil.rpc("anvil_setNextBlockBaseFeePerGas", `0x${(5_000n * 10n ** 9n).toString(16)}`);
  await anvil.rpc("evm_mine");
  assert.match((await preview(gate, "usdc_transfer", { to: "alice", value: "9 USDC" })).warnings, /^The fee may be as much as 0\.\d+ ETH\.$/);
});
