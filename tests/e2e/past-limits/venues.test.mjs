// The limits on what the venues' servers and contracts send.

import assert from "node:assert/strict";
import { Readable } from "node:stream";

import { concat, encodeErrorResult, isAddress, pad, parseAbi, toFunctionSelector, toHex } from "viem/utils";

import { assertCut, limitOf, nested, newClock, past, quickly, refused, times } from "../support/limits.mjs";
import { newAddress } from "../support/anvil.mjs";
import { openArcnowGate } from "../support/arcnow-gate.mjs";
import { sharedArcnow } from "../support/arcnow.mjs";
import { eventually } from "../support/browser.mjs";
import { MULTICALL3 } from "../support/contracts.mjs";
import { assertError } from "../support/gate.mjs";
import { openMineswapGate, wireMineswap } from "../support/mineswap-gate.mjs";
import { BUY, afterNextBroadcast, openTrader, trade } from "../support/mineswap-swaps.mjs";
import { STATE, endpoint, sharedMineswap } from "../support/mineswap.mjs";
import { answers, anyRequest, calls, fails } from "../support/rpc-proxy.mjs";

const [mineswap, arcnow] = [sharedMineswap(), sharedArcnow()];
const quote = (amountIn = "1") => ["mineswap_quote", { tokenIn: "USDC", tokenOut: "BG", amountIn }];
const notNow = (delay) => ({ status: 429, headers: { "retry-after": String(delay) }, body: {} });

async function open(t, options) {
  await mineswap.restoreAfter(t);
  return openMineswapGate(t, mineswap, options);
}

past("An amount for a venue", async (t, most) => {
  const gate = await open(t);
  await refused(gate, "INVALID_ARGUMENT", /up to 30 digits/, ...quote("1".padStart(most + 1, "0")));
  await gate.result(...quote("1".padStart(most, "0")));
});

past("An answer from a MineSwap server", async (t, most) => {
  const gate = await open(t);
  const padTo = (size) => mineswap.quotes.tamper((body) => (body.padding = "x".repeat(size - JSON.stringify({ ...body, padding: "" }).length)));
  padTo(most + 1);
  await refused(gate, "LIMIT_EXCEEDED", /1,000,000 bytes/, ...BUY);
  padTo(most);
  await gate.result(...quote());
});

past("A request to a MineSwap server", async (t, most) => {
  const clock = newClock(t);
  const gate = await open(t, { env: clock.variables });
  const body = new Readable({ read() {} });
  body.push('{"ok":');
  mineswap.quotes.replace({ body });
  const begun = eventually("the request", () => mineswap.quotes.requests.length);
  assertError(await clock.outwait(most, { start: () => gate.call(...BUY), begun, wake: () => gate.tools() }), "UNREACHABLE");
  assert.deepEqual([mineswap.quotes.requests.length, gate.proxy.broadcasts()], [1, []]);
  await gate.result(...quote());
});

past("Requests to a MineSwap server in a minute", async (t, most) => {
  const gate = await open(t);
  mineswap.quotes.intercept(anyRequest, () => notNow(0));
  while (mineswap.quotes.requests.length < most) assertError(await gate.call(...quote()), "RATE_LIMITED");
  await refused(gate, "RATE_LIMITED", /Try again in \d\d s/, ...BUY);
  assert.equal(mineswap.quotes.requests.length, most);
});

past(`Retries after a MineSwap server's "not now"`, async (t, most) => {
  const gate = await open(t);
  times(most + 1, () => mineswap.quotes.replace(notNow(0)));
  await refused(gate, "RATE_LIMITED", /no more requests/, ...BUY);
  times(most, () => mineswap.quotes.replace(notNow(0)));
  await gate.result(...quote());
});

past("The delay that a MineSwap server may name", async (t, most) => {
  const gate = await open(t);
  mineswap.quotes.replace(notNow(most + 1));
  const { detail } = await refused(gate, "RATE_LIMITED", /Try again in 21 s/, ...BUY);
  assert.deepEqual([detail, mineswap.quotes.requests.length], [{ retryAfterSeconds: most + 1 }, 1]);
});

async function claimsOf(t, count, args) {
  const gate = await open(t);
  await mineswap.giveMine(gate.account.address);
  await gate.result("mineswap_login");
  const items = Array(count).fill({});
  mineswap.game.intercept(endpoint("claim"), () => ({ body: { success: true, claimable: items, smelting: items, claims: items } }));
  return gate.result("mineswap_claim", args);
}

past("Items in a list from the MineSwap game", async (t, most) => {
  const { claimable, smelting } = await claimsOf(t, most + 1);
  assert.deepEqual([claimable.length, smelting.length], [most, most]);
});

past("MineSwap claims in one call", async (t, most) => {
  assert.equal((await claimsOf(t, most + 1, { action: "history" })).claims.length, most);
});

past("A MineSwap router's pools or adapters", async (t, most) => {
  await mineswap.restoreAfter(t);
  await mineswap.setState("v1.pools", times(most + 1, (n) => pad(toHex(n + 1), { size: 20 })).join(" "));
  const { status, stdout, stderr } = await quickly((await wireMineswap(t, mineswap)).chaingate("pin", "mineswap"));
  assert.equal(status, 1);
  assert.match(stdout + stderr, /over 500 pools/);
});

const isBatch = (request) => calls("eth_call")(request) && request.params[0].to.toLowerCase() === MULTICALL3.toLowerCase();
const word = (value) => pad(toHex(value));

past("A MineSwap quote's calldata, decoded", async (t, most) => {
  const gate = await open(t);
  const plan = "(address,address,uint256,((uint16,address,address,address,uint256,uint16,uint256,bytes)[])[])";
  const selector = toFunctionSelector(`swapExactIn(${plan},uint256,address,uint256)`);
  const size = 2 ** 16;
  // Every hop of the plan is the same one, and so is every leg of that.
  const allOne = (count) => [count, ...Array(count).fill(32 * count)];
  const wordsOf = (hops, legs) => [128, 0, 0, 0, 0, 0, 0, 128, ...allOne(hops), 32, ...allOne(legs), ...Array(7).fill(0), 256, size];
  mineswap.quotes.use("swapExactIn");
  for (const [hops, legs] of [[1, most / size + 1], [2_000, 2_000]]) {
    mineswap.quotes.tamper(({ calldata }) => (calldata.data = concat([selector, ...wordsOf(hops, legs).map(word), `0x${"00".repeat(size)}`])));
    await refused(gate, "MALFORMED_CALLDATA", /malformed/, ...trade("USDC", "BG"));
  }
});

past("Changed MineSwap settings that a message names", async (t, most) => {
  const gate = await open(t);
  await gate.result("mineswap_wallet_status");
  const addresses = Object.entries(STATE).filter(([, value]) => isAddress(value));
  for (const [key] of addresses.slice(0, most + 1)) await mineswap.setState(key, newAddress());
  await refused(gate, "ROUTER_STATE_CHANGED", new RegExp(`\\(([^,]+, ){${most}}and more\\)`), ...BUY);
});

past("Quote tokens that arcnow lists", async (t, most) => {
  await arcnow.restoreAfter(t);
  const code = await arcnow.anvil.rpc("eth_getCode", (await arcnow.addUnlistedQuote()).address, "latest");
  for (let count = await arcnow.quoteRegistry.read("quoteTokenCount"); count <= most; count++) {
    const token = newAddress();
    await arcnow.anvil.rpc("anvil_setCode", token, code);
    await arcnow.quoteRegistry.write("register", [token], { gas: 500_000n });
  }
  assert.equal((await quickly((await openArcnowGate(t, arcnow)).result("arcnow_quote_tokens"))).quotes.length, most);
});

past("Layers of an arcnow revert", async (t, most) => {
  const [gate, abi] = [await openArcnowGate(t, arcnow), parseAbi(["error WrappedError(address, bytes4, bytes, bytes)"])];
  const data = nested(most + 1, (reason) => encodeErrorResult({ abi, args: [MULTICALL3, "0x00000000", reason, "0x"] }), "0x");
  gate.proxy.intercept(isBatch, fails(3, "execution reverted", data));
  assert.equal((await refused(gate, "REJECTED", /reverted/, "arcnow_token", { address: newAddress() })).detail.wrappedBy.length, most);
});

past("Text in a venue's result", async (t, most) => {
  const { token } = await arcnow.launch({ metadataURI: "x".repeat(most + 1) });
  assertCut((await (await openArcnowGate(t, arcnow)).result("arcnow_token", { address: token.address })).metadataUri, "x", most);
});

past("A contract's reply to a venue, decoded", async (t, most) => {
  const gate = await openArcnowGate(t, arcnow);
  // Every answer in the batch points at the same bytes.
  const size = 2 ** 16;
  const repeating = (count) =>
    concat([word(32), word(count), ...Array(count).fill(word(32 * count)), word(1), word(64), word(size), `0x${"00".repeat(size)}`]);
  for (const count of [most / size + 1, limitOf("A node's answer") / 200]) {
    gate.proxy.intercept(isBatch, answers(repeating(Math.floor(count))));
    await refused(gate, "REJECTED", new RegExp(`${MULTICALL3} gave a malformed answer`), "arcnow_token", { address: newAddress() });
  }
});

past("Trying to revoke a venue's allowance", async (t, most) => {
  const gate = await openTrader(t, mineswap);
  afterNextBroadcast(gate, () => gate.proxy.intercept(calls("eth_call"), fails(-32000, "no")));
  const began = performance.now();
  const { error } = await gate.approve(...BUY);
  const seconds = (performance.now() - began) / 1_000;
  assert.match(error.message, /may still stand/);
  assert.ok(seconds >= most - 1 && seconds < most + 10, `${seconds} s`);
});
