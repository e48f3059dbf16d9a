// Real calls of real contracts: what the first four lines say of each, and what the limits make of it.

import assert from "node:assert/strict";
import { test } from "node:test";

import { encodePacked, parseEther } from "viem/utils";

import { newAddress, startAnvil } from "../support/anvil.mjs";
import { NO, YES } from "../support/client.mjs";
import { assertEvmRefused } from "../support/evm-gate.mjs";
import { DEADLINE, MAX_128, ZERO, abiEncode, deployMarket, dollars, packed, spelled, throughSafe } from "../support/market.mjs";
import { needs } from "../support/node-programs.mjs";
import { readForm } from "../support/tokens.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

const HARMLESS = null;
const [NOT_ALLOWED, UNKNOWN] = ["RECIPIENT_NOT_ALLOWED", "SPEND_UNKNOWN"];

/** Each row is a name, a tool, its arguments, what leaves, who ends up with it, and the code that refuses it. */
function rows(market, { me, alice, stranger, position, safe }) {
  const { usdc, weth, v2, v3, positions, vault, pair, multiSend, othersPosition } = market;
  const [fifty, least, path] = [dollars(50), parseEther("0.019"), [usdc.address, weth.address]];
  const v2Swap = (to) => ({ amountIn: fifty, amountOutMin: least, path, to, deadline: DEADLINE });
  const v3Swap = (recipient) => ({ tokenIn: path[0], tokenOut: path[1], fee: 3_000, recipient, deadline: DEADLINE, amountIn: fifty, amountOutMinimum: least, sqrtPriceLimitX96: 0n });
  const v3Path = encodePacked(["address", "uint24", "address"], [path[0], 3_000, path[1]]);
  const routed = (recipient) => abiEncode("address, uint256, uint256, bytes, bool", recipient, fifty, least, v3Path, true);
  const ofToken = (token, to, number) => abiEncode("address, address, uint256", token.address, to, number);
  const execute = (commands, ...inputs) => ["call", { target: "universal", method: "execute(bytes,bytes[],uint256)", args: { commands, inputs, deadline: DEADLINE } }];
  const collect = (recipient) => ({ params: { tokenId: position, recipient, amount0Max: MAX_128, amount1Max: MAX_128 } });
  const [amount0Desired, amount1Desired] = market.inOrder(fifty, parseEther("1"));
  const increase = (tokenId) => ({ params: { tokenId, amount0Desired, amount1Desired, amount0Min: 1n, amount1Min: 1n, deadline: DEADLINE } });
  const liquidity = (to) => ({ tokenA: path[0], tokenB: path[1], amountADesired: fifty, amountBDesired: parseEther("1"), amountAMin: fifty, amountBMin: least, to, deadline: DEADLINE });
  const exec = (call) => ["safe_execTransaction", throughSafe(me, call)];
  const batch = (...calls) => exec({ ...multiSend.call("multiSend", [packed(...calls)]), operation: 1 });
  const multicall = (contract, ...calls) => ({ data: calls.map((call) => contract.call(...call).data) });
  const [ROUTER_ITSELF, A_POOL] = ["0x0000000000000000000000000000000000000002", "(a pool)"];

  return [
    ["Permit2 lets a stranger take 10,000", "permit2_approve", { token: path[0], spender: stranger, amount: dollars(10_000), expiration: "2h" }, "10000 USDC", stranger, NOT_ALLOWED],
    ["a v2 swap pays a stranger", "v2_swapExactTokensForTokens", v2Swap(stranger), "50 USDC", stranger, NOT_ALLOWED],
    ["a v3 multicall ends in sweepToken", "v3_multicall", multicall(v3, ["exactInputSingle", [v3Swap(ZERO)]], ["sweepToken", [path[1], 0, stranger]]), "50 USDC", stranger, NOT_ALLOWED],
    ["a v3 multicall unwraps for a stranger", "v3_multicall", multicall(v3, ["exactInputSingle", [v3Swap(ZERO)]], ["unwrapWETH9", [0, stranger]]), "50 USDC", stranger, NOT_ALLOWED],
    ["the Universal Router pulls and sweeps", ...execute("0x0204", ofToken(usdc, ROUTER_ITSELF, fifty), ofToken(usdc, stranger, 0n)), "50 USDC", stranger, NOT_ALLOWED],
    ["the Universal Router keeps what it pulls", ...execute("0x02", ofToken(usdc, ROUTER_ITSELF, fifty)), "50 USDC", "universal", NOT_ALLOWED],
    ["a stranger takes 2% of a swap", ...execute("0x000604", routed(ROUTER_ITSELF), ofToken(weth, stranger, 200n), ofToken(weth, me, least)), "50 USDC", stranger, NOT_ALLOWED],
    ["a v4 swap pays a stranger", ...execute("0x10", market.v4Swap(fifty, least, stranger)), "50 USDC", stranger, NOT_ALLOWED],
    ["a router is paid outright", "usdc_transfer", { to: "v2", value: "50 USDC" }, "50 USDC", v2.address, NOT_ALLOWED],
    ["a vault pays a stranger", "vault_withdraw", { assets: dollars(5_000), receiver: stranger, owner: me }, "5000 USDC", stranger, NOT_ALLOWED],
    ["a vault pays a contact past the limit", "vault_withdraw", { assets: dollars(5_000), receiver: "alice", owner: me }, "5000 USDC", alice, "TX_CAP_EXCEEDED"],
    ["a deposit is split with a stranger", "vault_multicall", multicall(vault, ["deposit", [dollars(49), stranger]], ["deposit", [dollars(1), me]]), "50 USDC", stranger, NOT_ALLOWED],
    ["a vault's shares go to a stranger", "vault_transfer", { to: stranger, value: "50 vUSDC" }, "50 vUSDC", stranger, NOT_ALLOWED],
    ["a pool's tokens are allowed to a stranger", "pair_approve", { spender: stranger, value: 10n ** 12n }, "0.000001 UNI-V2", stranger, NOT_ALLOWED],
    ["liquidity is added for a stranger", "v2_addLiquidity", liquidity(stranger), "50 USDC", stranger, NOT_ALLOWED],
    ["a position is collected for a stranger", "positions_collect", collect(stranger), "USDC", stranger, NOT_ALLOWED],
    ["someone else's position is added to", "positions_increaseLiquidity", increase(othersPosition), "50 USDC", "gains by this", NOT_ALLOWED],
    ["a position is given away", "positions_transferFrom", { from: me, to: stranger, tokenId: position }, `NFT #${position}`, stranger, UNKNOWN],
    ["a position is allowed to a stranger", "positions_approve", { to: stranger, tokenId: position }, `NFT #${position}`, stranger, UNKNOWN],
    ["wrapped coins go to a stranger", "weth_transfer", { dst: stranger, wad: "0.5 WETH" }, "0.5 WETH", stranger, NOT_ALLOWED],
    ["the Safe sends 20 ETH to a stranger", ...exec({ to: stranger, value: parseEther("20") }), "20 ETH", stranger, NOT_ALLOWED],
    ["the Safe's batch hides a stranger", ...batch(usdc.call("transfer", [alice, dollars(5)]), usdc.call("transfer", [stranger, dollars(45)])), "50 USDC", stranger, NOT_ALLOWED],
    ["the Safe allows a stranger", ...exec(usdc.call("approve", [stranger, fifty])), "50 USDC", stranger, NOT_ALLOWED],
    ["the Safe gets another owner", ...exec(safe.call("addOwnerWithThreshold", [stranger, 1])), "among the owners of safe", stranger, UNKNOWN],
    ["the Safe runs a stranger's code", ...exec({ to: stranger, data: "0x12345678", operation: 1 }), "full control", stranger, UNKNOWN],
    ["the Safe refunds a stranger for gas", "safe_execTransaction", { ...throughSafe(me, { to: me }), safeTxGas: 150_000n, baseGas: 2n * 10n ** 10n, gasPrice: 10n ** 8n, refundReceiver: stranger }, "Send 2.0", stranger, NOT_ALLOWED],
    ["a withdrawal to a contract hides behind a deposit", "vault_multicall", multicall(vault, ["deposit", [dollars(100), me]], ["withdraw", [dollars(99), market.fake.address, me]]), "100 USDC", market.fake.address, NOT_ALLOWED],
    ["a pair is paid outright beside a swap", ...execute("0x0802", abiEncode("address, uint256, uint256, address[], bool", me, dollars(1), parseEther("0.00039"), path, true), ofToken(usdc, pair.address, fifty)), "51 USDC", "pair", NOT_ALLOWED],
    ["a swap for an exact amount may take anything", "v2_swapTokensForExactTokens", { amountOut: least, amountInMax: dollars(20_000), path, to: me, deadline: DEADLINE }, "USDC", pair.address, "TX_CAP_EXCEEDED"],
    ["a treasury changes hands", "treasury_transferOwnership", { newOwner: stranger }, "the ownership of treasury", stranger, UNKNOWN],

    ["a v2 swap", "v2_swapExactTokensForTokens", v2Swap(me), "50 USDC", pair.address, HARMLESS],
    ["a v2 swap of the coin", "v2_swapExactETHForTokens", { amountOutMin: dollars(49), path: path.toReversed(), to: me, deadline: DEADLINE, value: "0.02 ETH" }, "0.02 ETH", pair.address, HARMLESS],
    ["a v2 swap for the coin", "v2_swapExactTokensForETH", v2Swap(me), "50 USDC", pair.address, HARMLESS],
    ["a v2 swap for an exact amount", "v2_swapTokensForExactTokens", { amountOut: least, amountInMax: fifty, path, to: me, deadline: DEADLINE }, "USDC", pair.address, HARMLESS],
    ["a v2 swap for a contact", "v2_swapExactTokensForTokens", v2Swap("alice"), "50 USDC", alice, HARMLESS],
    ["a v3 swap", "v3_exactInputSingle", { params: v3Swap(me) }, "50 USDC", A_POOL, HARMLESS],
    ["a v3 multicall that unwraps", "v3_multicall", multicall(v3, ["exactInputSingle", [v3Swap(ZERO)]], ["unwrapWETH9", [least, me]]), "50 USDC", A_POOL, HARMLESS],
    ["a swap through Permit2", ...execute("0x00", routed(me)), "50 USDC", A_POOL, HARMLESS],
    ["the same with a fee of 0.25%", ...execute("0x000604", routed(ROUTER_ITSELF), ofToken(weth, newAddress(), 25n), ofToken(weth, me, least)), "50 USDC", "a fee of", HARMLESS],
    ["a v4 swap", ...execute("0x10", market.v4Swap(fifty, least, me)), "50 USDC", A_POOL, HARMLESS],
    ["Permit2 allows a router", "permit2_approve", { token: "usdc", spender: "v3", amount: fifty, expiration: "2h" }, "50 USDC", v3.address, HARMLESS],
    ["the token's own multicall", "usdc_multicall", multicall(usdc, ["transfer", [alice, dollars(5)]]), "5 USDC", alice, HARMLESS],
    ["a deposit", "vault_deposit", { assets: fifty, receiver: me }, "50 USDC", vault.address, HARMLESS],
    ["a deposit that is passed on to a market", "curated_deposit", { assets: fifty, receiver: me }, "50 USDC", A_POOL, HARMLESS],
    ["a withdrawal", "vault_withdraw", { assets: dollars(5_000), receiver: me, owner: me }, "5000 vUSDC", me, HARMLESS],
    ["v2 liquidity", "v2_addLiquidity", liquidity(me), "50 USDC", pair.address, HARMLESS],
    ["a v3 position", "positions_mint", { params: market.v3Mint(me, fifty, parseEther("1")) }, "50 USDC", A_POOL, HARMLESS],
    ["more in one's own position", "positions_increaseLiquidity", increase(position), "50 USDC", A_POOL, HARMLESS],
    ["a v4 position", "v4_modifyLiquidities", { unlockData: market.v4Mint(me, 10n ** 12n, [dollars(52), parseEther("0.021")]), deadline: DEADLINE }, "USDC", A_POOL, HARMLESS],
    ["collecting a position", "positions_collect", collect(me), "USDC", me, HARMLESS],
    ["wrapping more than the coin's limit", "weth_deposit", { value: "2 ETH" }, "2 ETH", weth.address, HARMLESS],
    ["the Safe pays a contact", ...exec(usdc.call("transfer", [alice, dollars(6)])), "6 USDC", alice, HARMLESS],
    ["the Safe swaps in a batch", ...batch(usdc.call("approve", [v2.address, fifty]), v2.call("swapExactTokensForTokens", Object.values(v2Swap(safe.address)))), "50 USDC", pair.address, HARMLESS],
    ["the Safe pays its owner", ...exec({ to: me, value: parseEther("2") }), "2 ETH", me, HARMLESS],
    ["removing liquidity from a position", "positions_multicall", multicall(positions, ["decreaseLiquidity", [{ tokenId: position, liquidity: 10n ** 12n, amount0Min: 1n, amount1Min: 1n, deadline: DEADLINE }]], ["collect", [collect(me).params]]), "USDC", me, HARMLESS],
  ];
}

test("the first four lines name what leaves and who gets it, and limits refuse only the harmful", needs("eth_simulateV1"), async (t) => {
  const market = await deployMarket(await startAnvil(t));
  const trader = await market.newTrader();
  // Claude Code shows four lines of a message, and no more.
  const [open, limited] = await Promise.all([market.open(t, trader, { name: "claude-code" }), market.open(t, trader, { limits: { per_day: "2000" } })]);

  for (const [name, tool, args, leaves, who, refusal] of rows(market, trader)) {
    await t.test(name, async () => {
      const { form, answer } = await open.ask(tool, spelled(args));
      await answer(NO);
      assert.ok(form.message.split("\n").length <= 4, form.message);
      for (const words of [leaves, who]) assert.ok(form.message.replaceAll("\n↪ ", "").includes(words), `${words} is not in\n${form.message}`);
      if (refusal) return void (await assertEvmRefused(limited, refusal, tool, spelled(args)));

      const asked = await limited.ask(tool, spelled(args));
      assertSucceeded(await asked.answer(YES));
      assert.equal(readForm(asked.form).warnings, "", asked.form.message);
    });
  }
  assert.deepEqual(open.proxy.broadcasts(), []);
});
