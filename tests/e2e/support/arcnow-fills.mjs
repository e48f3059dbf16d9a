// What an arcnow.io write did, by the chain's word, to hold against what chaingate quoted and reported.

import assert from "node:assert/strict";

import { formatEther, keccak256, parseEther, toHex } from "viem/utils";

import { openArcnowGate } from "./arcnow-gate.mjs";
import { NATIVE } from "./arcnow.mjs";
import { YES } from "./client.mjs";
import { readForm } from "./tokens.mjs";
import { assertSucceeded } from "./wallet.mjs";

/** The arguments of `arcnow_quote_launch` that give the token of `arcnow.launch()`. */
export const EXAMPLE = { name: "Example", symbol: "EXM", metadataUri: "ipfs://example" };

/** A wad as a result shows it. */
export const shown = (wad, symbol) => `${formatEther(wad)} ${symbol}`;
export const shownPrice = (wad, quote) => `${shown(wad, quote)} per EXM`;
export const floorOf = (wad, slippageBps) => (wad * BigInt(10_000 - slippageBps)) / 10_000n;

/** The wad in a result's amount, which must be in `symbol`. */
export function wadIn(amount, symbol) {
  const [number, ...unit] = amount.split(" ");
  assert.equal(unit.join(" "), symbol);
  return parseEther(number);
}

/** The address of "USDC" or "EURC", and the wads in one of its raw units. */
export function quoteNamed(arcnow, symbol) {
  return symbol === "USDC" ? { quote: NATIVE, scale: 1n } : { quote: arcnow.eurc.address, scale: 10n ** 12n };
}

/** Holds `actual` to the fields that `expected` has, and ignores its others. */
export function assertFields(actual, expected) {
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((key) => [key, actual[key]])), expected);
}

export const openReader = (t, arcnow, options) => openArcnowGate(t, arcnow, { account: null, ...options });
/** May spend 100 of either quote a call. */
export const openTrader = (t, arcnow, options) => openArcnowGate(t, arcnow, { venue: { max_spend: { EURC: "100" } }, ...options });

/** The arguments of `arcnow_buy`, for the exact quote unless `rest` differs. */
export function buying({ token }, quoteIn, rest) {
  return { address: token.address, quoteIn, maxTotalCost: quoteIn, slippageBps: 0, ...rest };
}

export function selling({ token }, tokensIn, rest) {
  return { address: token.address, tokensIn, slippageBps: 0, ...rest };
}

export function launching(wish, rest) {
  return { ...wish, maxTotalCost: wish.initialBuy, slippageBps: 0, acknowledgeIrreversible: true, ...rest };
}

/**
 * Makes a write that must succeed on one approval. Resolves to its `result`, its `warnings` as one text, its `form`,
 * the `transactions` that were mined with the last as `main`, and `gain(asset, holder = signer)`: the wads by which
 * a balance rose over those transactions, with the signer's gas left out.
 */
export async function transact(gate, tool, args) {
  const { anvil } = gate.arcnow;
  const signer = gate.account.address;
  const earlier = { forms: gate.forms.length, broadcasts: gate.proxy.broadcasts().length, nonce: await anvil.nonceOf(signer) };
  const asked = await gate.ask(tool, args);
  const answer = await asked.answer(YES);
  assertSucceeded(answer);
  assert.equal(gate.forms.length, earlier.forms + 1);

  const transactions = await Promise.all(gate.proxy.broadcasts().slice(earlier.broadcasts).map((raw) => mined(anvil, keccak256(raw))));
  const main = transactions.at(-1);
  assert.equal(await anvil.nonceOf(signer), earlier.nonce + transactions.length);
  assertFields(answer.result, { transactionHash: main.hash, block: String(main.block), gasCost: shown(main.cost, "USDC") });

  async function gain(asset, holder = signer) {
    const [before, after] = await Promise.all([transactions[0].block - 1n, main.block].map((block) => balanceAt(anvil, asset, holder, block)));
    if (asset !== NATIVE) return (after - before) * (asset === gate.arcnow.eurc.address ? 10n ** 12n : 1n);
    return transactions.reduce((sum, { cost }) => sum + (holder === signer ? cost : 0n), after - before);
  }
  return { result: answer.result, warnings: answer.warnings.join("\n"), form: readForm(asked.form), transactions, main, gain };
}

/** What the node would have estimated for one of those transactions, just before it was mined. */
export async function estimateOf(anvil, { from, to, data, value, block }) {
  return BigInt(await anvil.rpc("eth_estimateGas", { from, to, data, value: toHex(value) }, toHex(block - 1n)));
}

async function mined(anvil, hash) {
  const { from, to, input: data, value, gas, blockNumber } = await anvil.rpc("eth_getTransactionByHash", hash);
  const receipt = await anvil.rpc("eth_getTransactionReceipt", hash);
  const cost = BigInt(receipt.gasUsed) * BigInt(receipt.effectiveGasPrice);
  return { hash, from, to, data, value: BigInt(value), gas: BigInt(gas), block: BigInt(blockNumber), receipt, cost };
}

async function balanceAt(anvil, asset, holder, block) {
  if (asset === NATIVE) return BigInt(await anvil.rpc("eth_getBalance", holder, toHex(block)));
  const balanceOf = `0x70a08231${holder.slice(2).padStart(64, "0")}`;
  const word = await anvil.rpc("eth_call", { to: asset, data: balanceOf }, toHex(block));
  // A token has no code before its launch.
  return word === "0x" ? 0n : BigInt(word);
}
