// Uniswap v2, v3 and v4, the Universal Router, Permit2, a Safe and two vaults, with a USDC that is worth 1/2,500 of a WETH.

import { concat, encodeAbiParameters, encodePacked, keccak256, pad, parseAbiParameters, parseEther, size } from "viem/utils";

import { newAddress } from "./anvil.mjs";
import { compiled, permit2Code, safe, uniswap, uniswapCore, uniswapPeriphery, uniswapV4, uniswapV4Periphery } from "./contracts.mjs";
import { openEvmGate } from "./evm-gate.mjs";

export const ZERO = `0x${"00".repeat(20)}`;
export const DEADLINE = 2n ** 40n;
export const MAX_128 = 2n ** 128n - 1n;
const FULL_RANGE = { tickLower: -887_220, tickUpper: 887_220 };
const PERMIT2 = "0x000000000022D473030F116dDEE9F6B43aC78BA3";
const MULTI_SEND = "0x218543288004CD07832472D464648173c77D7eB7";
const PLENTY = 2n ** 150n;

export const dollars = (whole) => BigInt(Math.round(whole * 100)) * 10_000n;
export const abiEncode = (types, ...values) => encodeAbiParameters(parseAbiParameters(types), values);
const POOL_KEY = "(address currency0, address currency1, uint24 fee, int24 tickSpacing, address hooks)";

/** Deploys what every trader shares. */
export async function deployMarket(anvil) {
  const { Dollar, Vault, CuratedVault, Treasury } = compiled("Finance");
  const [usdc, fake, weth] = [await anvil.deploy(Dollar), await anvil.deploy(Dollar), await anvil.deploy(uniswapPeriphery("WETH9"))];
  await anvil.rpc("anvil_setCode", PERMIT2, permit2Code());
  const permit2 = anvil.at(PERMIT2, uniswapV4Periphery("IAllowanceTransfer", ".posm").abi);
  const factories = [await anvil.deploy(uniswapCore("UniswapV2Factory"), [ZERO]), await anvil.deploy(uniswap("v3-core", "UniswapV3Factory"))];
  const [v2Factory, v3Factory] = factories.map(({ address }) => address);
  const v2 = await anvil.deploy(uniswapPeriphery("UniswapV2Router02"), [v2Factory, weth.address]);
  const v3 = await anvil.deploy(uniswap("v3-periphery", "SwapRouter"), [v3Factory, weth.address]);
  const positions = await anvil.deploy(uniswap("v3-periphery", "NonfungiblePositionManager"), [v3Factory, weth.address, ZERO]);
  const poolManager = await anvil.deploy(uniswapV4("PoolManager"), [ZERO]);
  const v4 = await anvil.deploy(uniswapV4Periphery("PositionManager"), [poolManager.address, PERMIT2, 100_000, ZERO, weth.address]);
  const hashes = [uniswapCore("UniswapV2Pair"), uniswap("v3-core", "UniswapV3Pool")].map(({ bytecode }) => keccak256(bytecode));
  const parameters = [PERMIT2, weth.address, v2Factory, v3Factory, ...hashes, poolManager.address, positions.address, v4.address, ZERO];
  const universal = await anvil.deploy(uniswap("universal-router", "UniversalRouter"), [parameters]);
  const vault = await anvil.deploy(Vault, [usdc.address]);
  const curated = await anvil.deploy(CuratedVault, [usdc.address, newAddress(), (await anvil.deploy(Treasury, [newAddress()])).address]);
  const market = new Market(anvil, { usdc, weth, permit2, v2, v3, positions, v4, universal, vault, curated });
  Object.assign(market, { fake, safeLogic: await anvil.deploy(safe("Safe")), multiSend: await anvil.place(MULTI_SEND, safe("libraries/MultiSend")) });

  const { address: from } = await market.fundedAccount(dollars(9_000_000), parseEther("2000"));
  const [many, ethers] = [dollars(1_000_000), parseEther("400")];
  await fake.write("mint", [from, many]);
  await fake.write("approve", [v2.address, many], { from });
  await v2.write("addLiquidity", [usdc.address, fake.address, many, many, 0, 0, from, DEADLINE], { from });
  await v2.write("addLiquidity", [usdc.address, weth.address, many, ethers, 0, 0, from, DEADLINE], { from });
  market.pair = anvil.at(await factories[0].read("getPair", [usdc.address, weth.address]), uniswapCore("UniswapV2Pair").abi);
  const [amount0, amount1] = market.inOrder(many, ethers);
  const sqrtPrice = BigInt(Math.round(Math.sqrt(Number(amount1) / Number(amount0)) * 2 ** 96));
  await positions.write("createAndInitializePoolIfNecessary", [...market.inOrder(usdc.address, weth.address), 3_000, sqrtPrice]);
  market.othersPosition = await market.newPosition(from, many, ethers);
  await poolManager.write("initialize", [market.poolKey, sqrtPrice]);
  await v4.write("modifyLiquidities", [market.v4Mint(from, 2n * 10n ** 16n), DEADLINE], { from });
  return market;
}

class Market {
  constructor(anvil, listed) {
    Object.assign(this, { anvil, listed }, listed);
    const [currency0, currency1] = this.inOrder(this.usdc.address, this.weth.address);
    this.poolKey = { currency0, currency1, fee: 3_000, tickSpacing: 60, hooks: ZERO };
  }

  /** USDC's and WETH's, as a pool has them. */
  inOrder(ofUsdc, ofWeth) {
    return BigInt(this.usdc.address) < BigInt(this.weth.address) ? [ofUsdc, ofWeth] : [ofWeth, ofUsdc];
  }

  /** An account with both tokens, and standing approvals of them. */
  async fundedAccount(many, ethers) {
    const { usdc, weth, permit2, v2, v3, positions, v4, universal, vault, curated } = this;
    const account = await this.anvil.newAccount(ethers + parseEther("100"));
    const from = account.address;
    await usdc.write("mint", [from, many]);
    await weth.write("deposit", [], { from, value: ethers });
    for (const token of [usdc, weth]) {
      for (const { address } of [permit2, v2, v3, positions, vault, curated]) await token.write("approve", [address, PLENTY], { from });
      for (const { address } of [v4, universal]) await permit2.write("approve", [token.address, address, PLENTY, DEADLINE], { from });
    }
    return account;
  }

  v3Mint(recipient, many, ethers, least = [1n, 1n]) {
    const [[amount0Desired, amount1Desired], [amount0Min, amount1Min]] = [this.inOrder(many, ethers), least];
    const { currency0: token0, currency1: token1, fee } = this.poolKey;
    return { token0, token1, fee, ...FULL_RANGE, amount0Desired, amount1Desired, amount0Min, amount1Min, recipient, deadline: DEADLINE };
  }

  /** Resolves to its id. */
  async newPosition(from, many, ethers) {
    await this.positions.write("mint", [this.v3Mint(from, many, ethers)], { from });
    return this.positions.read("totalSupply");
  }

  v4Mint(owner, liquidity, most = [MAX_128, MAX_128]) {
    const { currency0, currency1 } = this.poolKey;
    const mint = abiEncode(`${POOL_KEY}, int24, int24, uint256, uint128, uint128, address, bytes`, this.poolKey, ...Object.values(FULL_RANGE), liquidity, ...this.inOrder(...most), owner, "0x");
    return abiEncode("bytes, bytes[]", "0x020d", [mint, abiEncode("address, address", currency0, currency1)]);
  }

  /** The input of a V4_SWAP of USDC. */
  v4Swap(amount, least, to) {
    const [zeroForOne] = this.inOrder(true, false);
    const swap = abiEncode(`(${POOL_KEY}, bool, uint128, uint128, bytes)`, [this.poolKey, zeroForOne, amount, least, "0x"]);
    const rest = [abiEncode("address, uint256", this.usdc.address, amount), abiEncode("address, address, uint256", this.weth.address, to, 0n)];
    return abiEncode("bytes, bytes[]", "0x060c0e", [swap, ...rest]);
  }

  /** A trader with 20,000 USDC, 5 WETH, 6,000 in the vault, a v3 position that is owed money, a Safe and a treasury. */
  async newTrader() {
    const { anvil, usdc, weth, positions, vault, v2 } = this;
    const account = await this.fundedAccount(dollars(20_000), parseEther("5"));
    const me = account.address;
    await vault.write("deposit", [dollars(6_000), me], { from: me });
    await v2.write("addLiquidity", [usdc.address, weth.address, dollars(500), parseEther("1"), 0, 0, me, DEADLINE], { from: me });
    const position = await this.newPosition(me, dollars(1_000), parseEther("0.4"));
    const liquidity = (await positions.read("positions", [position]))[7] / 2n;
    await positions.write("decreaseLiquidity", [{ tokenId: position, liquidity, amount0Min: 0, amount1Min: 0, deadline: DEADLINE }], { from: me });

    const own = anvil.at((await anvil.deploy(safe("proxies/SafeProxy"), [this.safeLogic.address])).address, this.safeLogic.abi);
    await own.write("setup", [[me], 1, ZERO, "0x", ZERO, ZERO, 0, ZERO]);
    await anvil.transact({ to: own.address, value: parseEther("25") });
    const treasury = await anvil.deploy(compiled("Finance").Treasury, [me]);
    for (const { address } of [own, treasury]) await usdc.write("mint", [address, dollars(5_000)]);
    return { account, me, position, alice: newAddress(), stranger: newAddress(), safe: own, treasury };
  }

  /** A gate for the trader. With `limits`, USDC and the coin have limits, and these are laid over USDC's. */
  open(t, trader, { limits, ...options } = {}) {
    const spenders = ["permit2", "v2", "v3", "positions", "v4", "universal", "vault", "curated"];
    const bound = (caps) => limits && { limits: { recipients: ["alice"], spenders, ...caps } };
    const usdc = { ...this.usdc, ...bound({ per_call: "100", per_day: "200", ...limits }), ...options.usdc };
    const contracts = { ...this.listed, usdc, pair: this.pair, safe: trader.safe, treasury: trader.treasury };
    const [chain, tables] = [bound({ per_call: "1", per_day: "10" }), { contacts: { alice: trader.alice } }];
    return openEvmGate(t, this.anvil, { account: trader.account, contracts, chain, tables, ...options });
  }
}

/** Numbers as the strings that a tool takes. */
export const spelled = (args) => JSON.parse(JSON.stringify(args, (_, value) => (typeof value === "bigint" ? String(value) : value)));

/** The arguments with which the Safe's one owner has it make a call. */
export function throughSafe(me, { to, value = 0n, data = "0x", operation = 0 }) {
  const signatures = concat([pad(me), pad("0x"), "0x01"]);
  return { to, arg1: value, data, operation, safeTxGas: 0n, baseGas: 0n, gasPrice: 0n, gasToken: ZERO, refundReceiver: ZERO, signatures };
}

/** MultiSend's packing. */
export function packed(...calls) {
  return concat(calls.map(({ to, value = 0n, data = "0x" }) => encodePacked(["uint8", "address", "uint256", "uint256", "bytes"], [0, to, value, size(data), data])));
}
