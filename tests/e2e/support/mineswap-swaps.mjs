// What the tests of MineSwap's swap guard share.

import assert from "node:assert/strict";

import { assertMineswapRefused, openMineswapGate } from "./mineswap-gate.mjs";
import { units } from "./mineswap.mjs";
import { isBroadcast } from "./rpc-proxy.mjs";

export const BUY = ["mineswap_buy_bg", {}];
export const ACTIVATE = ["mineswap_activate_mine", {}];
export const swap = (tokenIn, tokenOut, amountIn, more) => ["mineswap_swap", { tokenIn, tokenOut, amountIn, ...more }];
/** Each is worth about a dollar. */
export const AMOUNTS = { USDC: "1", BG: "0.1", WETH: "0.0004", ETH: "0.0004" };
export const trade = (tokenIn, tokenOut, more) => swap(tokenIn, tokenOut, AMOUNTS[tokenIn], more);

/** A gate whose wallet holds every token. The chain is put back when the test ends. */
export async function openTrader(t, mineswap, options) {
  await mineswap.restoreAfter(t);
  return openMineswapGate(t, mineswap, { funds: { BG: units("10", "BG"), WETH: units("1", "WETH") }, ...options });
}

export const stepsOf = async ({ mineswap, account }) => (await mineswap.sentBy(account.address)).map(({ step }) => step);
export const spentToday = async (gate) => (await gate.result("mineswap_wallet_status")).limits.spentLast24hUsd;

/** Awaits `change()` once the node has the next transaction, and before chaingate hears so. */
export function afterNextBroadcast({ proxy }, change) {
  const end = proxy.intercept(isBroadcast, async (forward) => {
    end();
    const reply = await forward();
    await change();
    return reply;
  });
}

/** Approves a call that must succeed, having sent `steps` and left no allowance. Gives its result. */
export async function assertTraded(gate, call, steps) {
  const earlier = await stepsOf(gate);
  const answer = await gate.approve(...call);
  assert.equal(answer.write?.state, "succeeded", JSON.stringify(answer));
  assert.deepEqual((await stepsOf(gate)).slice(earlier.length), steps);
  assert.deepEqual(await gate.mineswap.allowancesOf(gate.account.address), {});
  return answer.result;
}

/** Approves a call that must fail after sending something, and say so. By default that is an allowance, and its revocation. */
export async function assertFailedLate(gate, code, call, expected) {
  const error = await assertMineswapRefused(gate, code, call, { approve: true, sent: ["approve", "revoke"], state: "failed", ...expected });
  assert.equal(error.sent, "yes");
  assert.doesNotMatch(error.message, /nothing was (sent|signed)/i);
  return error;
}
