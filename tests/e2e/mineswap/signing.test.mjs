// What can go wrong once something is signed, and what is left behind.

import assert from "node:assert/strict";
import { test } from "node:test";

import { parseGwei, parseTransaction, toHex } from "viem/utils";

import { FAULTS } from "../../../fixtures/mineswap/cdp.mjs";
import { assertMineswapRefused, connectMineswap } from "../support/mineswap-gate.mjs";
import { ACTIVATE, BUY, afterNextBroadcast, assertFailedLate, assertTraded, openTrader, spentToday, stepsOf, trade } from "../support/mineswap-swaps.mjs";
import { TOKENS, decodeCall, sharedMineswap } from "../support/mineswap.mjs";
import { answers, calls, fails, isBroadcast } from "../support/rpc-proxy.mjs";
import { settledAs } from "../support/wallet.mjs";

const mineswap = sharedMineswap();
const PURCHASE = trade("USDC", "BG");
const SWAP = "swapExactTokensForTokens";
const STANDING = { "USDC routerV1": 1_000_000n };
const COUNTED = ["1 USD", "1 USDC"];

/** Matches the broadcast of a call to this function, or of a "revoke". */
const broadcastOf = (step) => (request) => {
  if (!isBroadcast(request)) return false;
  const { functionName, args } = decodeCall(parseTransaction(request.params[0]).data);
  return step === (functionName === "approve" && args.value === 0n ? "revoke" : functionName);
};

test("a swap that reverts is revoked, and still counts against the day", async (t) => {
  const gate = await openTrader(t, mineswap);
  gate.proxy.intercept(broadcastOf(SWAP), (forward) => mineswap.movePrice("hop", -200).then(() => forward()));
  const error = await assertFailedLate(gate, "TX_REVERTED", PURCHASE, { sent: ["approve", SWAP, "revoke"], spends: COUNTED });
  assert.equal(error.detail.step, "swap");
  assert.ok(JSON.stringify(error).includes((await mineswap.sentBy(gate.account.address))[1].hash));
});

test("a router that pays less than it says is RECEIVED_BELOW_FLOOR", async (t) => {
  const gate = await openTrader(t, mineswap);
  await mineswap.payShort(200);
  const { detail } = await assertFailedLate(gate, "RECEIVED_BELOW_FLOOR", PURCHASE, { sent: ["approve", SWAP], spends: COUNTED });
  assert.equal(detail.received, `${(await mineswap.balancesOf(gate.account.address)).BG - 10n ** 19n}`);
  assert.ok(BigInt(detail.received) < BigInt(detail.floor));
});

test("a swap that the signer's policy rejects is SEND_FAILED, and is revoked", async (t) => {
  const gate = await openTrader(t, mineswap, { signer: "cdp" });
  mineswap.cdp.misbehave("send", (proceed) => proceed());
  mineswap.cdp.misbehave("send", FAULTS.policyViolation);
  const { detail } = await assertFailedLate(gate, "SEND_FAILED", PURCHASE, { spends: COUNTED });
  assert.equal(detail.step, "swap");
});

test("a failed revocation replaces a failed swap's error", async (t) => {
  const gate = await openTrader(t, mineswap);
  await mineswap.refuseRevocation("USDC");
  afterNextBroadcast(gate, () => mineswap.revertOn("swap"));
  const { detail } = await assertFailedLate(gate, "APPROVAL_NOT_REVOKED", PURCHASE, { sent: ["approve"], allowances: STANDING, spends: COUNTED });
  assert.deepEqual([detail.token, detail.spender, detail.firstFailure], [TOKENS.USDC, mineswap.routerV1.address, "SIMULATION_FAILED"]);
});

test("a failed revocation is a warning on a completed swap", async (t) => {
  const gate = await openTrader(t, mineswap);
  await mineswap.refuseRevocation("USDC");
  mineswap.quotes.use("swapExactOut");
  const { result, write } = await gate.approve(...PURCHASE);
  assert.deepEqual([write.state, result.warning.code, result.revokeHash], ["succeeded", "APPROVAL_NOT_REVOKED", null]);
  assert.deepEqual(await stepsOf(gate), ["approve", "swapExactOut"]);
  assert.deepEqual(await mineswap.allowancesOf(gate.account.address), { "USDC routerV2": 7_500n });
});

for (const [code, cap] of [["FEE_CAP_EXCEEDED", "2"], ["TERMS_CHANGED", "10"]]) {
  test(`a fee that rises after the allowance is ${code} under a cap of ${cap} gwei, and the revocation pays it`, async (t) => {
    const gate = await openTrader(t, mineswap, { venue: { max_fee_gwei: cap } });
    afterNextBroadcast(gate, () => gate.proxy.intercept(calls("eth_maxPriorityFeePerGas"), answers(toHex(parseGwei("5")))));
    await assertFailedLate(gate, code, PURCHASE);
    assert.ok((await mineswap.sentBy(gate.account.address))[1].maxFeePerGas >= parseGwei("5"));
    assert.equal(await spentToday(gate), "$0.00");
  });
}

test("an allowance is revoked though a lagging node shows neither it nor a swap that works", async (t) => {
  const gate = await openTrader(t, mineswap);
  const stale = toHex(await mineswap.anvil.blockNumber());
  const lag = (forward, { params }) => forward({ params: params.with(1, stale) });
  afterNextBroadcast(gate, () => gate.proxy.intercept(calls("eth_call"), lag));
  await assertFailedLate(gate, "SIMULATION_FAILED", PURCHASE);
});

for (const [step, arrives, sent] of [["approve", true, ["approve", "revoke"]], ["approve", false, ["revoke"]], [SWAP, false, ["approve", "revoke"]]]) {
  test(`${step} that the node refuses and ${arrives ? "passes on" : "drops"} is followed by a revocation`, async (t) => {
    const gate = await openTrader(t, mineswap);
    const refuse = fails(-32000, "internal error");
    gate.proxy.intercept(broadcastOf(step), async (forward) => {
      if (arrives) await mineswap.anvil.rpc("evm_setAutomine", false).then(() => forward());
      return refuse();
    });
    t.after(() => mineswap.anvil.rpc("evm_setAutomine", true));
    gate.proxy.intercept(calls("eth_getTransactionByHash"), answers(null));
    gate.proxy.intercept(broadcastOf("revoke"), (forward) => forward().finally(() => mineswap.anvil.rpc("evm_mine")));

    const { error, write } = await gate.approve(...PURCHASE);
    assert.equal(error.code, "OUTCOME_UNKNOWN");
    assert.doesNotMatch(error.message, /nothing was (sent|signed)/i);
    assert.deepEqual(await stepsOf(gate), sent);
    assert.deepEqual(await mineswap.allowancesOf(gate.account.address), {});
    if (!sent.includes("approve")) assert.doesNotMatch(error.message, /was granted/);
    // What the node dropped could still surface, until the revocation that took its nonce is final.
    if (!arrives) await mineswap.anvil.rpc("anvil_mine", toHex(70), "0x0");
    await settledAs(gate, write.id, "failed");
  });
}

test("a swap whose output cannot be read afterwards says so", async (t) => {
  const gate = await openTrader(t, mineswap);
  gate.proxy.intercept(broadcastOf(SWAP), (forward) => {
    const isOnBg = ({ method, params }) => method === "eth_call" && JSON.stringify(params[0]).toLowerCase().includes(TOKENS.BG.slice(2).toLowerCase());
    gate.proxy.intercept(isOnBg, fails(-32000, "internal error"));
    return forward();
  });
  const { result, warnings = [] } = await gate.approve(...PURCHASE);
  assert.equal(result.receivedOut, null);
  assert.equal(warnings.length, 1);
});

test("an allowance that stands is used if it is exact, and replaced if it is one unit over", async (t) => {
  const gate = await openTrader(t, mineswap);
  for (const [amount, steps] of [[1_000_000n, [SWAP]], [1_000_001n, ["approve", SWAP]]]) {
    await mineswap.usdc.write("approve", [mineswap.routerV1.address, amount], { from: gate.account.address });
    await assertTraded(gate, PURCHASE, steps);
  }
});

test("an activation that cannot work is refused before anyone is asked", async (t) => {
  const gate = await openTrader(t, mineswap, { funds: { BG: 10n ** 17n - 1n } });
  await assertMineswapRefused(gate, "INSUFFICIENT_BALANCE", ACTIVATE);
  await mineswap.fund(gate.account.address, { BG: 1n });
  await mineswap.revertOn("activate");
  await assertMineswapRefused(gate, "SIMULATION_FAILED", ACTIVATE);
  await mineswap.giveMine(gate.account.address);
  await assertMineswapRefused(gate, "ALREADY_HAS_MINE", ACTIVATE);
});

test("an activation that fails after its allowance is revoked", async (t) => {
  const gate = await openTrader(t, mineswap);
  afterNextBroadcast(gate, () => mineswap.revertOn("activate"));
  await assertFailedLate(gate, "SIMULATION_FAILED", ACTIVATE);
});

test("an activation that mints nothing is MINE_NOT_VISIBLE", async (t) => {
  const gate = await openTrader(t, mineswap);
  await mineswap.hideMines();
  const { detail } = await assertFailedLate(gate, "MINE_NOT_VISIBLE", ACTIVATE, { sent: ["approve", "activate"], spends: ["0.1 BG"] });
  assert.equal(detail.activateHash, (await mineswap.sentBy(gate.account.address))[1].hash);
});

const KILLS = {
  "while the allowance is out": [broadcastOf("approve"), "failed", ["approve"]],
  "between the allowance and the swap": [(request, proxy) => calls("eth_estimateGas")(request) && proxy.broadcasts().length > 0, "failed", ["approve"]],
  "between the swap and its revocation": [broadcastOf("swapExactOut"), "succeeded", ["approve", "swapExactOut"]],
};
for (const [stage, [matches, state, sent]] of Object.entries(KILLS)) {
  test(`after a kill ${stage}, a restart settles, resumes nothing and reports the allowance`, async (t) => {
    const gate = await openTrader(t, mineswap);
    const { proxy, account } = gate;
    mineswap.quotes.use("swapExactOut");
    let resolve;
    const caught = new Promise((settle) => (resolve = settle));
    const restore = proxy.intercept((request) => matches(request, proxy), (forward) => forward().then(resolve).then(() => new Promise(() => {})));
    await Promise.race([caught, gate.approve(...BUY).then((answer) => assert.fail(JSON.stringify(answer)))]);
    await gate.kill();
    restore();

    const server = await connectMineswap(t, { mineswap, proxy, account, args: gate.args, env: gate.env });
    const [{ id }] = (await server.result("write_status")).writes;
    assert.match(JSON.stringify(await settledAs(server, id, state)), new RegExp(`allowance of .* to ${mineswap.routerV2.address} still stands`));
    assert.deepEqual([await stepsOf(server), proxy.broadcasts().length], [sent, sent.length]);
    assert.deepEqual(Object.keys(await mineswap.allowancesOf(account.address)), ["USDC routerV2"]);
  });
}
