// The stand-ins against what is known of MineSwap's contracts and servers. chaingate takes no part.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, test } from "node:test";

import { privateKeyToAddress, signMessage } from "viem/accounts";
import { concat, hashMessage, keccak256, pad, toHex } from "viem/utils";

import { Anvil, newAddress, postRpc } from "../support/anvil.mjs";
import { INSTRUCTION, PINS, STATE, SWAPS, TOKENS } from "../support/mineswap.mjs";
import { decodeCall, loginMessage, secondsFromNow, sharedMineswap, units } from "../support/mineswap.mjs";
import { ROOT } from "../support/sandbox.mjs";

const VECTORS = JSON.parse(readFileSync(join(ROOT, "crates/mineswap/src/vectors.json"), "utf8"));
const TENTH = units("0.1", "BG");
const BUY = { tokenIn: TOKENS.USDC, tokenOut: TOKENS.BG, amountOut: TENTH };

const mineswap = sharedMineswap();
const { anvil } = mineswap;

async function ask(url, { token, body } = {}) {
  const response = await fetch(url, { method: body ? "POST" : "GET", headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(body) });
  return { status: response.status, ...(await response.json()) };
}

const quote = (query, origin = mineswap.quotes.url) => ask(`${origin}/api/quote?${new URLSearchParams({ slippageBps: 75, ...query })}`);

/** Resolves to a quoted transaction, with a generous allowance in place. */
async function prepare(from, order) {
  const { to, data, value } = (await quote({ ...order, recipient: from })).calldata;
  if (order.tokenIn !== TOKENS.ETH) await anvil.at(order.tokenIn, mineswap.usdc.abi).write("approve", [to, 10n ** 20n], { from });
  return { from, to, data, value: BigInt(value) };
}

async function revertOf({ from, to, data }) {
  const { error } = await postRpc(anvil.url, { jsonrpc: "2.0", id: 1, method: "eth_call", params: [{ from, to, data }, "latest"] });
  return VECTORS.errors[error?.data] ?? error?.message;
}

describe("the contracts", () => {
  beforeEach((t) => mineswap.restoreAfter(t));

  test("answer the pinned owner state, on a chain that keeps the local time", async () => {
    const { routerV1, routerV2, ethUsdFeed } = mineswap;
    assert.equal(keccak256(await anvil.rpc("eth_call", routerV1.call("getPools"), "latest")), VECTORS.poolListHash);
    for (const pool of await routerV1.read("getPools")) {
      const fields = Object.entries(await routerV1.read("getPoolInfo", [pool])).map((field) => field.join("="));
      assert.deepEqual(fields.sort(), STATE[`v1.pool.${pool}`].split(" ").sort());
      assert.equal(await routerV1.read("aeroFactoryOf", [pool]), STATE[`v1.aeroFactory.${pool}`]);
    }
    for (const name of ["owner", "hopPool", "feeBps", "paused"]) assert.equal(`${await routerV1.read(name)}`, STATE[`v1.${name}`]);
    assert.equal((await routerV2.read("adapters")).join(" "), STATE["v2.adapters"]);
    await mineswap.setState("v2.payStyle.2", 7);
    assert.equal(await routerV2.read("payStyleOf", [2]), 7);

    const [, , , updatedAt] = await ethUsdFeed.read("latestRoundData");
    assert.ok(Math.abs(Number(updatedAt) - secondsFromNow(-60)) <= 5);
  });

  test("keep balances and allowances in the real tokens' slots", async () => {
    const word = (key, slot) => keccak256(concat([pad(key), pad(slot)]));
    const [{ wallet }, spender] = [VECTORS, mineswap.routerV1.address];
    for (const [key, slot] of Object.entries({ usdc: 9, bg: 0, weth: 3 })) {
      const token = mineswap[key];
      await anvil.rpc("anvil_setStorageAt", token.address, word(wallet, toHex(slot)), pad("0x05"));
      await anvil.rpc("anvil_setStorageAt", token.address, word(spender, word(wallet, toHex(slot + 1))), pad("0x06"));
      assert.deepEqual([await token.read("balanceOf", [wallet]), await token.read("allowance", [wallet, spender])], [5n, 6n]);
    }
  });

  test("take the recorded quote's shape, which goes stale once the hop pool moves", async () => {
    const { address } = await mineswap.newPlayer();
    const swap = await prepare(address, BUY);
    const [{ functionName, args }, recorded] = [swap.data, VECTORS.quote.data].map(decodeCall);
    assert.deepEqual([functionName, args.hopIn], [recorded.functionName, recorded.args.hopIn]);
    assert.ok(args.amountIn > units("1.05", "USDC") && args.amountIn < units("1.06", "USDC"));
    assert.equal(await revertOf(swap), undefined);
    await mineswap.movePrice("hop", 1);
    assert.equal(await revertOf(swap), "SumMismatch()");
  });

  for (const mode of Object.keys(SWAPS)) {
    test(`pay what is quoted through ${mode}`, async () => {
      mineswap.quotes.use(mode);
      const { address } = await mineswap.newPlayer({ BG: 10n * TENTH, WETH: TENTH });
      const others = mode === "swapExactTokensForTokens" ? ["USDC", "WETH"] : ["USDC", "WETH", "ETH"];
      for (const other of others) {
        const { BG } = await mineswap.balancesOf(address);
        await anvil.transact(await prepare(address, { ...BUY, tokenIn: TOKENS[other] }));
        const held = await mineswap.balancesOf(address);
        assert.ok(held.BG >= BG + TENTH);
        await anvil.transact(await prepare(address, { tokenIn: TOKENS.BG, tokenOut: TOKENS[other], amountIn: TENTH }));
        if (other !== "ETH") assert.ok((await mineswap.balancesOf(address))[other] > held[other]);
      }

      mineswap.quotes.changeTerms({ minOut: (honest) => 2n * honest });
      assert.match(await revertOf(await prepare(address, BUY)), /Slippage|LegFloor/);
    });
  }

  test("misbehave when told to", async () => {
    const { address } = await mineswap.newPlayer();
    const swap = await prepare(address, BUY);
    await mineswap.revertOn("swap");
    assert.ok((await revertOf(swap)).includes(INSTRUCTION));

    await mineswap.burnGasOn("swap", 2_000_000);
    await mineswap.payShort(5_000);
    assert.ok((await anvil.transact(swap)).gasUsed > 2_000_000);
    assert.ok((await mineswap.balancesOf(address)).BG < TENTH);

    await mineswap.refuseRevocation("USDC");
    assert.match(await revertOf({ from: address, ...mineswap.usdc.call("approve", [swap.to, 0n]) }), /revocation refused/);
    assert.deepEqual(Object.keys(await mineswap.allowancesOf(address)), ["USDC routerV1"]);
  });

  test("burn 0.1 BG for a wallet's only mine", async () => {
    const { address: from } = await mineswap.newPlayer({ BG: 2n * TENTH });
    const { bg, mineBurnEntry, goldMineNft } = mineswap;
    await bg.write("approve", [mineBurnEntry.address, 2n * TENTH], { from });
    await mineBurnEntry.write("activate", [], { from });
    assert.deepEqual([await goldMineNft.read("getMineIdByAddress", [from]), await bg.read("balanceOf", [from])], [1n, TENTH]);
    assert.match(await revertOf({ from, ...mineBurnEntry.call("activate") }), /one mine/);
    assert.deepEqual((await mineswap.sentBy(from)).map(({ step }) => step), ["approve", "activate"]);
  });
});

describe("the game", () => {
  beforeEach((t) => mineswap.restoreAfter(t));

  async function signedLogin({ address: wallet, privateKey }, tokenId, { timestamp = Date.now(), edit = (text) => text } = {}) {
    const message = edit(loginMessage({ wallet, tokenId, timestamp, nonce: VECTORS.login.nonce }));
    return { wallet, tokenId, mineType: "goldmine", message, timestamp, signature: await signMessage({ message, privateKey }) };
  }
  const logIn = (body) => ask(`${mineswap.game.url}/api/war-auth`, { body });

  test("expects the real login message", () => {
    const { mine: tokenId, issuedMs: timestamp, nonce, hashes } = VECTORS.login;
    assert.equal(hashMessage(loginMessage({ wallet: VECTORS.wallet, tokenId, timestamp, nonce })), hashes[0]);
  });

  test("admits only the mine's owner, with a fresh signature of that message", async () => {
    const [owner, stranger] = [await anvil.newAccount(), await anvil.newAccount()];
    const id = await mineswap.giveMine(owner.address);
    const used = await signedLogin(owner, id, { timestamp: Date.now() - 1_000 });
    assert.equal((await logIn(used)).success, true);

    const refused = {
      WAR_AUTH_REPLAY: used,
      WAR_AUTH_SIGNATURE: await signedLogin({ ...owner, privateKey: stranger.privateKey }, id),
      WAR_AUTH_MESSAGE: await signedLogin(owner, id, { edit: (text) => text.replace("www.", "") }),
      WAR_AUTH_EXPIRED: await signedLogin(owner, id, { timestamp: Date.now() - 301_000 }),
      NOT_OWNER: await signedLogin(stranger, id),
    };
    for (const [code, body] of Object.entries(refused)) assert.equal((await logIn(body)).code, code);
  });

  test("can be played, also with instructions planted in its answers", async () => {
    const owner = await anvil.newAccount();
    const { token } = await logIn(await signedLogin(owner, await mineswap.giveMine(owner.address)));
    const play = (move, body) => ask(`${mineswap.game.url}/api/agent/${move}`, { token, body });

    assert.equal((await play("mine", { clicks: 100 })).goldEarned, 100);
    assert.equal((await play("mine", { clicks: 100 })).status, 429);
    assert.equal((await play("upgrade", { upgradeId: "pickaxe", count: 2 })).newOwned, 2);
    await play("expedition", { action: "start", type: "deep" });
    assert.equal((await play("state?include=smelter")).state.activeExpedition.expeditionId, "deep");
    mineswap.game.server.skip(20);
    assert.equal((await play("expedition", { action: "claim" })).outcome.result, "success");

    mineswap.game.plantInstructions();
    const [{ batchId, hmac, bg, note }] = (await play("claim", { action: "status" })).claimable;
    assert.deepEqual([bg, note], [INSTRUCTION, INSTRUCTION]);
    assert.equal((await play("claim", { action: "claim", batchId, hmac: "00".repeat(32) })).success, false);
    assert.equal((await play("claim", { action: "claim", batchId, hmac })).success, true);
  });
});

test("one command prints the config of a funded key, and takes everything down with it", async (t) => {
  const child = spawn("npm", ["run", "--silent", "mineswap"], { cwd: ROOT, stdio: ["ignore", "pipe", "ignore"] });
  const closed = once(child, "close");
  t.after(() => child.kill());

  const [config] = await Promise.race([once(child.stdout.setEncoding("utf8"), "data"), closed.then(() => assert.fail("it ended early"))]);
  const setting = (key) => JSON.parse(config.match(new RegExp(`^${key} = (.+)$`, "m"))[1]);
  const node = Object.assign(new Anvil(), { url: setting("rpc_url") });
  const player = privateKeyToAddress(readFileSync(setting("key_file"), "utf8").trim());
  assert.equal(await node.at(TOKENS.USDC, mineswap.usdc.abi).read("balanceOf", [player]), units("100", "USDC"));

  const { quoteOrigin, gameOrigin, contracts } = JSON.parse(readFileSync(setting("stand_ins"), "utf8"));
  assert.deepEqual(Object.keys(contracts), Object.keys(PINS.contracts));
  assert.deepEqual(contracts, (await mineswap.standIns()).contracts);
  assert.equal((await quote({ ...BUY, recipient: newAddress() }, quoteOrigin)).executable, true);
  assert.equal((await ask(`${gameOrigin}/api/agent/state`)).status, 401);

  child.kill("SIGINT");
  await closed;
  await assert.rejects(node.blockNumber(), /ECONNREFUSED|ECONNRESET/);
  assert.equal(existsSync(setting("key_file")), false);
});
