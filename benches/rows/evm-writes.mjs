// @ts-check
// An unattended ERC-20 transfer behind a delay: its requests, and its time beside viem's and in large set-ups.

import assert from "node:assert/strict";

import { createPublicClient, createWalletClient, erc20Abi, http } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { foundry } from "viem/chains";

import { newAddress } from "../../tests/e2e/support/anvil.mjs";
import { compiled, openZeppelin } from "../../tests/e2e/support/contracts.mjs";
import { wireEvm } from "../../tests/e2e/support/evm-gate.mjs";
import { lengthenJournal } from "../../tests/e2e/support/long-journal.mjs";
import { BINARY } from "../../tests/e2e/support/sandbox.mjs";
import { elapsedMs, median, repeat } from "../measure.mjs";
import { startRelay } from "../relay.mjs";
import { atMost, show } from "../report.mjs";
import { Server } from "../server.mjs";

/**
 * @typedef {import("./delay.mjs").Rows} Rows
 * @typedef {import("../world.mjs").World} World
 */

const [DELAY_MS, JOURNAL, CONTRACTS] = [100, 50_000, 200];
const FUNDS = 10n ** 12n;

/**
 * The medians of a warm transfer.
 * @param {World} world
 * @param {World["token"]} token
 * @param {number} samples
 * @param {{ others?: Record<string, object>, journal?: number }} setUp
 */
async function transfer({ scope, anvil }, token, samples, { others = {}, journal = 0 } = {}) {
  const [account, to, relay] = [await anvil.newAccount(), newAddress(), await startRelay(scope, anvil.url, DELAY_MS)];
  await token.write("mint", [account.address, FUNDS]);
  const limits = { per_call: "10", per_day: "1000", recipients: [to] };
  const contracts = { ...others, tok: { address: token.address, abi: "erc20", approval: "within-limits", limits } };
  const { args, env, chaingate } = await wireEvm(scope, anvil, { account, proxy: relay, chain: { rpc_url: relay.url }, contracts });
  assert.equal((await chaingate("pin", "--rpc-url", anvil.url)).status, 0);

  return Server.with({ command: BINARY, args, env }, async (server) => {
    let paid = 0;
    const pay = async () => {
      const before = relay.counts.requests;
      const ms = await elapsedMs(() => server.call("tok_transfer", { to, amount: `0.${100 + ++paid} BENCH` }));
      return { ms, requests: relay.counts.requests - before };
    };
    await pay();
    if (journal) lengthenJournal(env, journal);
    await pay();
    const all = await repeat(samples, pay);
    assert.equal(await token.read("balanceOf", [to]), BigInt(100 * paid + (paid * (paid + 1)) / 2) * 10n ** 5n);
    return { ms: median(all.map(({ ms }) => ms)), requests: median(all.map(({ requests }) => requests)) };
  });
}

/** @type {(world: World, samples: number) => Promise<number>} */
async function viemMs({ scope, anvil, token }, samples) {
  const [{ privateKey, address }, to] = [await anvil.newAccount(), newAddress()];
  await token.write("mint", [address, FUNDS]);
  const options = { chain: foundry, transport: http((await startRelay(scope, anvil.url, DELAY_MS)).url) };
  const [wallet, reader] = [createWalletClient({ ...options, account: privateKeyToAccount(privateKey) }), createPublicClient(options)];
  const pay = async () => {
    const hash = await wallet.writeContract({ address: token.address, abi: erc20Abi, functionName: "transfer", args: [to, 1n] });
    assert.equal((await reader.waitForTransactionReceipt({ hash })).status, "success");
  };
  await pay();
  return median(await repeat(samples, () => elapsedMs(pay)));
}

/** @type {Rows} */
export async function evmTransfers(world, { samples }) {
  const { anvil, token } = world;
  const beacon = await anvil.deploy(openZeppelin("UpgradeableBeacon"), [token.address, anvil.deployer]);
  const proxy = anvil.at((await anvil.deploy(openZeppelin("BeaconProxy"), [beacon.address, "0x"])).address, token.abi);
  // The symbol is in the token's storage, which a constructor fills for the logic alone.
  await anvil.rpc("anvil_setStorageAt", proxy.address, "0x4", await anvil.rpc("eth_getStorageAt", token.address, "0x4", "latest"));

  const [plain, proxied, viem] = [await transfer(world, token, samples), await transfer(world, proxy, samples), await viemMs(world, samples)];
  /** @type {(kind: string, ours: typeof plain, most: number) => import("../report.mjs").Row[]} */
  const rows = (kind, { requests, ms }, most) => [
    { figure: `Warm unattended ERC-20 transfer, ${kind}: requests`, ours: show(requests), target: `at most ${most}`, met: requests <= most },
    { figure: `The same, time behind ${DELAY_MS} ms`, ours: show(ms, "ms"), others: `viem ${show(viem, "ms")}`, ...atMost(ms / viem, 1.25) },
  ];
  return [...rows("plain", plain, 14), ...rows("behind a beacon proxy", proxied, 20)];
}

/** @type {Rows} */
export async function evmSetUps(world, { samples }) {
  const { anvil, token } = world;
  const tokens = await repeat(CONTRACTS - 1, () => anvil.deploy(compiled("Token").Token, ["OTHER", 18]));
  const others = Object.fromEntries(tokens.map(({ address }, at) => [`t${at}`, { address, abi: "erc20" }]));
  const empty = await transfer(world, token, samples);
  /** @type {(what: string, setUp: object) => Promise<import("../report.mjs").Row>} */
  const row = async (what, setUp) => {
    const { ms } = await transfer(world, token, samples, setUp);
    return { figure: `That transfer with ${what}`, ours: show(ms, "ms"), others: `an empty set-up ${show(empty.ms, "ms")}`, ...atMost(ms / empty.ms, 1.2) };
  };
  return [await row(`${show(JOURNAL)} writes in the journal`, { journal: JOURNAL }), await row(`${CONTRACTS} tokens listed`, { others })];
}
