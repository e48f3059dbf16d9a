// MineSwap's settings: its tools, its stand-ins, its signer, and the agent kit's own config file.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { run } from "../support/command.mjs";
import { assertMineswapRefused as refused, connectMineswap, openMineswapGate, wireMineswap } from "../support/mineswap-gate.mjs";
import { TOKENS, sharedMineswap } from "../support/mineswap.mjs";
import { toml } from "../support/toml.mjs";

const mineswap = sharedMineswap();
const BUY = ["mineswap_buy_bg", {}];
const READS = ["quote", "state", "wallet_status"];
const status = (gate) => gate.result("mineswap_wallet_status");
/** Not a loopback address, though it still names a stand-in's own port on this machine. */
const offLoopback = (url, scheme = "https") => `${scheme}://0.0.0.0:${new URL(url).port}`;
const usdcOnBase = () => ({
  chains: { base: { rpc_url: mineswap.anvil.url, chain_id: 8453 } },
  contracts: { usdc: { chain: "base", address: TOKENS.USDC, abi: "erc20" } },
});

async function venueTools(gate) {
  const tools = (await gate.tools()).filter(({ name }) => name.startsWith("mineswap_"));
  return Object.fromEntries(tools.map(({ name, annotations }) => [name.replace("mineswap_", ""), annotations]));
}

async function assertNoStart(command, pattern) {
  const { status, stderr } = await command;
  assert.deepEqual([status, pattern.test(stderr)], [2, true], `${pattern} in ${stderr}`);
}

describe("the tools", () => {
  test("are eleven with writes, each with its hints", async (t) => {
    const tools = await venueTools(await openMineswapGate(t, mineswap));
    const hints = Object.entries(tools).map(([name, it]) => [name, [it.readOnlyHint, it.destructiveHint ?? !it.readOnlyHint, it.openWorldHint]]);
    assert.deepEqual(Object.fromEntries(hints), Object.fromEntries([
      ...READS.map((name) => [name, [true, false, true]]),
      ...["buy_bg", "swap", "activate_mine"].map((name) => [name, [false, true, true]]),
      ...["login", "mine", "upgrade", "expedition", "claim"].map((name) => [name, [false, false, true]]),
    ]));
  });

  const READ_ONLY = { "no key": { signer: null }, "no opt-in": { evm: { allow_writes: undefined } }, "--read-only": { extra: ["--read-only"] } };
  for (const [why, options] of Object.entries(READ_ONLY)) {
    test(`are the reads alone with ${why}`, async (t) => {
      const gate = await openMineswapGate(t, mineswap, options);
      if (gate.account) await mineswap.giveMine(gate.account.address);
      assert.deepEqual(Object.keys(await venueTools(gate)).toSorted(), READS);
      assert.equal((await status(gate)).pins.allPassed, true);
      for (const call of [BUY, ["mineswap_login", {}]]) await refused(gate, "WRITES_DISABLED", call);
      assert.deepEqual(mineswap.game.requests, []);
    });
  }
});

describe("a server does not start", () => {
  test("with stand-ins, unless the node and both origins are on loopback", async (t) => {
    const { chaingate, proxy, standInsFile } = await wireMineswap(t, mineswap);
    await assertNoStart(chaingate("tools", "--rpc-url", offLoopback(proxy.url)), /stand-ins .* loopback/);
    const standIns = JSON.parse(readFileSync(standInsFile, "utf8"));
    for (const key of ["quoteOrigin", "gameOrigin"]) {
      writeFileSync(standInsFile, JSON.stringify({ ...standIns, [key]: offLoopback(standIns[key]) }));
      for (const words of [["tools"], ["pin", "mineswap"]]) await assertNoStart(chaingate(...words), /stand-ins .* loopback/);
    }
    assert.deepEqual(proxy.requests, []);
  });

  test("with a signer that serves other writes on Base, unless it is shared on purpose", async (t) => {
    const tools = async (venue) => (await wireMineswap(t, mineswap, { venue, tables: usdcOnBase() })).chaingate("tools");
    await assertNoStart(tools(), /share_signer = true/);
    await assertNoStart(tools({ key_file: "evm.key" }), /share_signer = true/);
    assert.equal((await tools({ share_signer: true })).status, 0);

    const wiring = await wireMineswap(t, mineswap, { venue: { key_file: "own.key" }, tables: usdcOnBase() });
    const own = await mineswap.newPlayer();
    wiring.file("own.key", own.privateKey);
    assert.equal((await status(await connectMineswap(t, wiring))).address, own.address);
  });
});

describe("the agent kit's config", () => {
  const LOCAL = { type: "local-test", keyFile: "~/kit.key", acknowledgeTestOnly: true };

  /** The TOML file's node and stand-ins stay in place, so that no public default is left. */
  async function wireKit(t, options) {
    const wiring = await wireMineswap(t, mineswap, { signer: null, ...options });
    const account = await mineswap.newPlayer();
    wiring.file("kit.key", `${account.privateKey}\n`);
    const write = (kit) => wiring.file("kit.json", typeof kit === "string" ? kit : JSON.stringify({ signer: LOCAL, ...kit }));
    const argsFor = (kit, ...extra) => [...wiring.args, "--mineswap-config", write(kit), ...extra];
    const open = (kit, ...extra) => connectMineswap(t, { ...wiring, account, args: argsFor(kit, ...extra) });
    return { ...wiring, account, write, open, tools: (kit) => run(t, ["tools", ...argsFor(kit)], { env: wiring.env }) };
  }

  test("gives the key, the node and the limits, and writes still need the opt-in", async (t) => {
    const { open, account, file, proxy } = await wireKit(t);
    const limits = { maxSlippageBps: 200, maxTxUsd: 2.499, maxDailyUsd: 7 };
    const kit = { rpcUrlFile: file("rpc.txt", `${proxy.url}/kit\n`), limits, ledgerPath: "~/a/ledger", ledgerSentinelPath: "~/b/sentinel" };
    assert.deepEqual(Object.keys(await venueTools(await open(kit))).toSorted(), READS);
    const gate = await open(kit, "--allow-writes");
    const shown = await status(gate);
    assert.deepEqual([shown.address, shown.limits], [account.address, { maxSlippageBps: 200, maxTxUsd: "$2.50", maxDailyUsd: "$7.00", spentLast24hUsd: "$0.00" }]);
    assert.ok((await gate.approve(...BUY)).result.swapHash);
    assert.deepEqual([...new Set(proxy.requests.map(({ path }) => path))], ["/kit"]);
  });

  test("is found by its variable, and may name a CDP account", async (t) => {
    const wiring = await wireKit(t);
    const signer = { type: "cdp", accountName: "kit-agent", credentialsFile: wiring.file("cdp.json", JSON.stringify(mineswap.cdp.credentials)) };
    const env = { ...wiring.env, MINESWAP_AGENT_KIT_CONFIG: wiring.write({ signer }) };
    const gate = await connectMineswap(t, { ...wiring, env, args: [...wiring.args, "--allow-writes"] });
    const address = mineswap.cdp.addressOf("kit-agent");
    const tokenId = await mineswap.giveMine(address);
    assert.deepEqual([(await gate.result("mineswap_login")).tokenId, (await status(gate)).address], [tokenId, address]);
  });

  test("caps gas and fees", async (t) => {
    const { open } = await wireKit(t);
    await refused(await open({ limits: { maxGasPerTx: 100_000 } }, "--allow-writes"), "GAS_CAP_EXCEEDED", BUY);
    await refused(await open({ limits: { maxFeePerGasGwei: 0.5 } }, "--allow-writes"), "FEE_CAP_EXCEEDED", BUY);
  });

  test("lends its key to no other tool", async (t) => {
    const { open, chaingate } = await wireKit(t, { tables: usdcOnBase() });
    assert.equal((await chaingate("pin", "usdc")).status, 0);
    const names = await (await open({}, "--allow-writes")).toolNames();
    assert.deepEqual(["mineswap_swap", "usdc_balanceOf", "usdc_transfer"].map((name) => names.includes(name)), [true, true, false]);
  });

  test("is held to each of the kit's rules", async (t) => {
    const { tools } = await wireKit(t);
    // crates/mineswap/src/config/tests.rs has each rule.
    await assertNoStart(tools({ routerV1: TOKENS.USDC }), /kit\.json.*routerV1/);
    await assertNoStart(tools({ limits: { maxTxUsd: 6, maxDailyUsd: 5.99 } }), /cap for a day/);
  });

  test("is read as Windows saves it, and with whole numbers in any of JSON's spellings", async (t) => {
    const { tools } = await wireKit(t);
    const text = JSON.stringify({ signer: LOCAL, limits: { maxSlippageBps: 50, maxGasPerTx: 2_500_000 } }, null, "\t");
    for (const variant of [`\uFEFF${text.replaceAll("\n", "\r\n")}`, text.replace("2500000", "2.5e6").replace(": 50", ": 50.0")]) {
      const { status, stderr } = await tools(variant);
      assert.equal(status, 0, stderr);
    }
  });

  test("is only tightened by the user's own file", async (t) => {
    const { open, env } = await wireKit(t);
    const folder = join(env.XDG_CONFIG_HOME, "chaingate");
    mkdirSync(folder, { recursive: true });
    const own = { max_slippage_bps: 400, max_tx_usd: "2", max_daily_usd: "500", max_fee_gwei: "0.1", approval: "within-limits" };
    writeFileSync(join(folder, "config.toml"), toml({ venues: { mineswap: own } }), { mode: 0o600 });
    const gate = await open({ limits: { maxTxUsd: 10, maxFeePerGasGwei: 5 } }, "--allow-writes");
    assert.deepEqual((await status(gate)).limits, { maxSlippageBps: 100, maxTxUsd: "$2.00", maxDailyUsd: "$20.00", spentLast24hUsd: "$0.00" });
    await refused(gate, "TX_CAP_EXCEEDED", ["mineswap_buy_bg", { bgAmount: "0.2" }]);
    await refused(gate, "FEE_CAP_EXCEEDED", BUY);
  });
});
