// Uniswap v2, deployed from its published artifacts. chaingate knows nothing of it but the ABIs.

import assert from "node:assert/strict";
import { test } from "node:test";

import { formatEther, parseEther } from "viem/utils";

import { YES } from "../support/client.mjs";
import { uniswapCore, uniswapPeriphery } from "../support/contracts.mjs";
import { assertError } from "../support/gate.mjs";
import { needs, notOn } from "../support/node-programs.mjs";
import { openPurse } from "../support/purse.mjs";
import { readForm } from "../support/tokens.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

const BLOCK_SECONDS = 12;
const DEADLINE = String(2n ** 40n);

/**
 * A purse that lists `weth`, `router` and `pair`, a pool of 100 WETH and 5,000 of Uniswap's test token, `uni`.
 * The pool was filled in the latest block if it is `justTraded`.
 */
async function openExchange(t, { justTraded = false } = {}) {
  const purse = await openPurse(t);
  const { anvil } = purse;
  const weth = await anvil.deploy(uniswapPeriphery("WETH9"));
  const uni = await anvil.deploy(uniswapCore("ERC20"), [parseEther("10000")]);
  const factory = await anvil.deploy(uniswapCore("UniswapV2Factory"), [anvil.deployer]);
  const router = await anvil.deploy(uniswapPeriphery("UniswapV2Router02"), [factory.address, weth.address]);
  await uni.write("approve", [router.address, parseEther("5000")]);
  await router.write("addLiquidityETH", [uni.address, parseEther("5000"), 0, 0, anvil.deployer, DEADLINE], { value: parseEther("100") });
  if (!justTraded) await purse.advanceTime(BLOCK_SECONDS);
  const pair = anvil.at(await factory.read("getPair", [weth.address, uni.address]), uniswapCore("UniswapV2Pair").abi);
  await purse.configure({ weth, router, pair });

  const holdings = async () => ({
    ETH: await anvil.balanceOf(purse.address),
    WETH: await weth.read("balanceOf", [purse.address]),
    "UNI-V2": await uni.read("balanceOf", [purse.address]),
  });
  return Object.assign(purse, { weth, uni, router, pair, holdings, server: await purse.serve() });
}

/** The signed change of each asset that a form promises, by symbol. */
function promisedBy(form) {
  const changes = (label, sign) =>
    [...form.fact(label).matchAll(/^(?:.*\(estimate |at least |at most )?([\d.]+) ([\w-]+)/gm)].map(([, amount, symbol]) => [symbol, sign * parseEther(amount)]);
  return Object.fromEntries([...changes("Pays", -1n), ...changes("Gets", 1n)]);
}

/** Approves a call, and holds its form to the real changes of every balance. Resolves to those, and the result. */
async function approveAndCompare({ server, holdings }, tool, args) {
  const opening = await holdings();
  const { form, answer } = await server.ask(tool, args);
  const answered = await answer(YES);
  assertSucceeded(answered);

  const closing = await holdings();
  closing.ETH += BigInt(answered.result.cost);
  const moved = Object.keys(closing).filter((symbol) => closing[symbol] !== opening[symbol]);
  const changes = Object.fromEntries(moved.map((symbol) => [symbol, closing[symbol] - opening[symbol]]));
  assert.deepEqual(promisedBy(readForm(form)), changes, form.message);
  return { changes, result: answered.result };
}

test("wrap, approve, swap and read the Swap back", needs("eth_simulateV1"), async (t) => {
  const exchange = await openExchange(t);
  const { server, address, weth, uni, router } = exchange;

  const wrapped = await approveAndCompare(exchange, "weth_deposit", { value: "2 ETH" });
  assert.deepEqual(wrapped.changes, { ETH: parseEther("-2"), WETH: parseEther("2") });
  await approveAndCompare(exchange, "weth_approve", { guy: router.address, wad: "1.5 WETH" });

  const order = { amountIn: String(parseEther("1.5")), path: [weth.address, uni.address] };
  const [, quoted] = await server.result("router_getAmountsOut", order);
  const swap = { ...order, amountOutMin: quoted, to: address, deadline: DEADLINE };
  const { changes, result } = await approveAndCompare(exchange, "router_swapExactTokensForTokens", swap);
  assert.deepEqual(changes, { WETH: parseEther("-1.5"), "UNI-V2": BigInt(quoted) });

  const { events } = await server.result("events", { target: "pair", event: "Swap", filter: { to: address } });
  assert.deepEqual(events.map(({ event, args }) => [event, args.sender, args.to]), [["Swap", router.address, address]]);
  assert.equal(BigInt(events[0].args.amount0Out) + BigInt(events[0].args.amount1Out), BigInt(quoted));
  assert.deepEqual(result.events.find(({ event }) => event === "Swap")?.args, events[0].args);

  const unwrapped = await approveAndCompare(exchange, "weth_withdraw", { wad: String(parseEther("0.5")) });
  assert.deepEqual(unwrapped.changes, { ETH: parseEther("0.5"), WETH: parseEther("-0.5") });
});

test("a swap of the native coin shows what is left after its refund", needs("eth_simulateV1"), async (t) => {
  const exchange = await openExchange(t);
  const { address, weth, uni } = exchange;
  const swap = { amountOut: String(parseEther("50")), path: [weth.address, uni.address], to: address, deadline: DEADLINE, value: "3 ETH" };
  const { changes } = await approveAndCompare(exchange, "router_swapETHForExactTokens", swap);
  assert.match(formatEther(changes.ETH), /^-1\.01/);
});

test("a swap has gas enough for the block that it will be mined in", notOn(["ganache"], "estimates gas only for its latest block"), async (t) => {
  // A pair stores its running prices once a block, so the latest block makes a swap look cheaper than it will be.
  const { server, anvil, address, weth, uni } = await openExchange(t, { justTraded: true });
  await anvil.rpc("evm_increaseTime", BLOCK_SECONDS);
  const swap = { amountOutMin: "0", path: [weth.address, uni.address], to: address, deadline: DEADLINE, value: "1 ETH" };
  assertSucceeded(await server.approve("router_swapExactETHForTokens", swap));
});

test("a swap with no minimum of its own is not signed once the price has moved", needs("eth_simulateV1"), async (t) => {
  const exchange = await openExchange(t);
  const { server, anvil, address, weth, uni, router } = exchange;
  const path = [weth.address, uni.address];
  const swap = { amountOutMin: "0", path, to: address, deadline: DEADLINE, value: "1 ETH" };
  const { answer } = await server.ask("router_swapExactETHForTokens", swap);
  await router.write("swapExactETHForTokens", [0, path, anvil.deployer, DEADLINE], { value: parseEther("5") });
  assertError(await answer(YES), "TERMS_CHANGED");
  assert.deepEqual([exchange.broadcasts(), await exchange.nonce()], [[], 0]);
});
