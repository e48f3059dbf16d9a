// MineSwap's pins: what stops its signing, and how a person renews the owner's state.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { getAddress } from "viem/utils";

import { newAddress } from "../support/anvil.mjs";
import { runOnTerminal } from "../support/command.mjs";
import { assertMineswapRefused as refused, connectMineswap, openMineswapGate, wireMineswap } from "../support/mineswap-gate.mjs";
import { PINS, STATE, sharedMineswap, units } from "../support/mineswap.mjs";
import { afterNextBroadcast } from "../support/mineswap-swaps.mjs";
import { answers, calls, fails } from "../support/rpc-proxy.mjs";

const mineswap = sharedMineswap();
const OPTIONS = { venue: { approval: "within-limits" }, funds: { BG: units("1", "BG") } };
const [BUY, ACTIVATE, LOGIN] = ["buy_bg", "activate_mine", "login"].map((name) => [`mineswap_${name}`, {}]);
const POOLS = STATE["v1.pools"].split(" ");
const STRANGER = getAddress(newAddress());
const GET_POOLS = "673a2a1f";
const readsOwnerState = ({ method, params }) => method === "eth_call" && JSON.stringify(params[0]).includes(GET_POOLS);

async function open(t, options) {
  await mineswap.restoreAfter(t);
  return openMineswapGate(t, mineswap, { ...OPTIONS, ...options });
}

function another(value) {
  if (value.startsWith("0x")) return STRANGER;
  if (["true", "false"].includes(value)) return `${value === "false"}`;
  return /^\d+$/.test(value) ? `${BigInt(value) + 1n}` : "Another feed";
}

/** Each is a key of `STATE` and a wrong value for it. The first and last pools stand for all. */
const CHANGES = Object.entries(STATE).flatMap(([key, value]) => {
  if (POOLS.slice(1, -1).some((pool) => key.endsWith(pool))) return [];
  const words = value.split(" ");
  if (key.startsWith("v1.pool.")) return words.map((word) => [key, value.replace(word, word.replace(/(?<==).*/, another))]);
  if (!["v1.pools", "v2.adapters"].includes(key)) return [[key, another(value)]];
  return [[...words, STRANGER], words.toReversed(), words.slice(1)].map((list) => [key, list.join(" ")]);
});

describe("the checks before the first signature", () => {
  test("are 43, and wait until they are needed", async (t) => {
    const gate = await open(t);
    assert.deepEqual(gate.proxy.requests.filter(readsOwnerState), []);
    const { pins } = await gate.result("mineswap_wallet_status");
    assert.deepEqual([pins.checks, pins.allPassed], [43, true]);
  });

  test("catch each value changed singly, as does the later read", async (t) => {
    const [fresh, verified] = [await open(t), await openMineswapGate(t, mineswap, OPTIONS)];
    await verified.result("mineswap_wallet_status");
    for (const [key, value] of CHANGES) {
      await mineswap.setState(key, value);
      const [first, later] = await Promise.all([fresh.call(...LOGIN), verified.call(...ACTIVATE)]);
      assert.deepEqual([key, first.error?.code, later.error?.code], [key, "PIN_MISMATCH", "ROUTER_STATE_CHANGED"]);
      assert.equal(first.error.detail.failed.length, 1, first.error.message);
      assert.ok(later.error.message.includes(first.error.detail.failed[0]), later.error.message);
      await mineswap.setState(key, STATE[key]);
    }
    for (const gate of [fresh, verified]) assert.deepEqual([gate.proxy.broadcasts(), (await gate.result("write_status")).writes], [[], []]);
  });

  test("catch each changed code hash", async (t) => {
    const gate = await open(t);
    const changed = [];
    for (const key of Object.keys(PINS.contracts)) {
      await mineswap.changeCode(key);
      changed.push(`${key}.codeHash`);
      assert.deepEqual((await refused(gate, "PIN_MISMATCH", BUY)).detail.failed.toSorted(), changed.toSorted());
    }
  });

  for (const token of ["USDC", "BG", "WETH"]) {
    test(`catch moved slots of ${token}`, async (t) => {
      await mineswap.restoreAfter(t);
      await mineswap.moveSlots(token);
      const gate = await openMineswapGate(t, mineswap, { funds: { USDC: 0n } });
      assert.deepEqual((await refused(gate, "PIN_MISMATCH", BUY)).detail.failed, [`${token}.slots`]);
    });
  }

  const NODES = {
    "another chain": ["PIN_MISMATCH", calls("eth_chainId"), answers("0x1")],
    "a failing multicall": ["PIN_MISMATCH", readsOwnerState, fails(3, "execution reverted")],
    "an empty multicall": ["PIN_MISMATCH", readsOwnerState, answers("0x")],
    "a node that does not answer": ["UNREACHABLE", readsOwnerState, () => ({ status: 502, body: "" })],
  };
  for (const [what, [code, ...interceptor]] of Object.entries(NODES)) {
    test(`refuse ${what}`, async (t) => {
      const gate = await open(t);
      gate.proxy.intercept(...interceptor);
      await refused(gate, code, BUY);
    });
  }

  test("stop all of the venue's signing when they fail, and not the server", async (t) => {
    const gate = await open(t);
    await mineswap.giveMine(gate.account.address);
    await mineswap.setState("v1.feeBps", 16);
    const swap = { tokenIn: "BG", tokenOut: "USDC", amountIn: "0.1" };
    for (const call of [BUY, ACTIVATE, LOGIN, ["mineswap_swap", swap]]) await refused(gate, "PIN_MISMATCH", call);
    assert.deepEqual(mineswap.game.requests, []);

    const { result, warnings } = await gate.call("mineswap_wallet_status");
    assert.deepEqual([result.pins.allPassed, result.pins.failed, result.balances.USDC], [false, ["v1.feeBps"], "100"]);
    assert.match(`${warnings}`, /chaingate pin mineswap/);
    assert.ok((await gate.result("mineswap_quote", swap)).decoded);
  });
});

describe("a swap is refused when the owner's state changes before", () => {
  const READS = { first: {}, second: { state: "refused" }, third: { state: "failed", sent: ["approve", "revoke"], spends: [/ ETH$/] } };
  for (const [read, expected] of Object.entries(READS)) {
    test(`its ${read} read`, async (t) => {
      const gate = await open(t);
      await gate.result("mineswap_wallet_status");
      const change = () => mineswap.setState("v1.feeCollector", STRANGER);
      if (read === "first") await change();
      if (read === "third") afterNextBroadcast(gate, change);
      if (read === "second") {
        // A plan that took under two seconds is signed on its own reads, so this one is slowed.
        let slowed, isPlanned;
        gate.proxy.intercept(readsOwnerState, async (forward) => {
          await (isPlanned ? change() : (slowed ??= sleep(2_100).then(() => (isPlanned = true))));
          return forward();
        });
      }
      const { message, sent } = await refused(gate, "ROUTER_STATE_CHANGED", BUY, expected);
      assert.match(message, /v1\.feeCollector/);
      assert.deepEqual([sent, message.includes("Nothing was sent")], expected.sent ? ["yes", false] : ["no", true], message);
    });
  }
});

describe("chaingate pin mineswap", () => {
  const configOf = ({ config }) => readFileSync(config, "utf8");
  const renew = (t, { args, env }, typed = "yes") => runOnTerminal(t, ["pin", "mineswap", ...args], { prompt: /type .?yes/i, typed, env });

  async function wire(t) {
    await mineswap.restoreAfter(t);
    return wireMineswap(t, mineswap, OPTIONS);
  }

  test("shows the change, and a yes records it for a running server, with comments kept", async (t) => {
    const wiring = await wire(t);
    const before = `# Mine.\n${configOf(wiring).replace("[venues", "# The game.\n[venues")}`;
    writeFileSync(wiring.config, before);
    const gate = await connectMineswap(t, wiring);
    await mineswap.setState("v1.feeCollector", STRANGER);
    await refused(gate, "PIN_MISMATCH", BUY);

    const { status, stdout } = await renew(t, wiring);
    assert.equal(status, 0, stdout);
    assert.match(stdout, new RegExp(`v1.feeCollector\\s+was +${STATE["v1.feeCollector"]}\\s+now +${STRANGER}`));
    assert.equal(configOf(wiring).replace(before, "").trim(), `[pins.mineswap]\n"v1.feeCollector" = "${STRANGER}"`);
    assert.ok((await gate.result(...BUY)).swapHash);
    assert.match((await wiring.chaingate("pin", "mineswap")).stdout, /unchanged/);

    await mineswap.setState("v1.feeCollector", STATE["v1.feeCollector"]);
    await refused(gate, "ROUTER_STATE_CHANGED", BUY);
    assert.equal((await renew(t, wiring)).status, 0);
    assert.doesNotMatch(configOf(wiring), /feeCollector/);
  });

  test("pins a new pool with its own values", async (t) => {
    const wiring = await wire(t);
    const info = STATE[`v1.pool.${POOLS[0]}`].replace("active=true", "active=false");
    await mineswap.setState("v1.pools", [...POOLS, STRANGER].join(" "));
    await mineswap.setState(`v1.pool.${STRANGER}`, info);
    const { status, stdout } = await renew(t, wiring);
    assert.equal(status, 0, stdout);
    for (const shown of [`v1.pool.${STRANGER}`, "active=false", `v1.aeroFactory.${STRANGER}`]) assert.ok(stdout.includes(shown), stdout);

    const gate = await connectMineswap(t, wiring);
    assert.equal((await gate.result("mineswap_wallet_status")).pins.allPassed, true);
    await mineswap.setState(`v1.pool.${STRANGER}`, STATE[`v1.pool.${POOLS[0]}`]);
    await refused(gate, "ROUTER_STATE_CHANGED", BUY);
  });

  test("shows a new order that comes with a new adapter", async (t) => {
    const wiring = await wire(t);
    const adapters = [...STATE["v2.adapters"].split(" ").toReversed(), STRANGER];
    await mineswap.setState("v2.adapters", adapters.join(" "));
    const { stdout } = await renew(t, wiring, "no");
    assert.match(stdout, new RegExp(adapters.join("\\s+now ")));
  });

  test("overrides an older renewal in the user's own file", async (t) => {
    const wiring = await wire(t);
    const folder = join(wiring.env.XDG_CONFIG_HOME, "chaingate");
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "config.toml"), '[pins.mineswap]\n"v1.feeBps" = "16"\n', { mode: 0o600 });
    assert.match((await renew(t, wiring)).stdout, /was +16\s+now +15[^]*pinned anew/);
    assert.match((await wiring.chaingate("pin", "mineswap")).stdout, /unchanged/);
  });

  test("records nothing without a yes at a terminal, or when more than the owner's state has changed", async (t) => {
    const wiring = await wire(t);
    const before = configOf(wiring);
    async function assertKept(command, status, pattern) {
      const outcome = await command;
      assert.match(outcome.stdout + outcome.stderr, pattern);
      assert.deepEqual([outcome.status, configOf(wiring)], [status, before]);
    }
    await mineswap.setState("v1.feeBps", 16);
    await assertKept(wiring.chaingate("pin", "mineswap", "--yes"), 2, /--yes/);
    await assertKept(wiring.chaingate("pin", "mineswap"), 1, /no terminal/);
    await assertKept(renew(t, wiring, "y"), 1, /as they were/);
    await mineswap.setState("v2.BG", STRANGER);
    await assertKept(renew(t, wiring), 1, /cannot be renewed: routerV2\.BG/);
    await mineswap.changeCode("routerV1");
    await assertKept(renew(t, wiring), 1, /cannot be renewed: routerV1\.codeHash/);
  });

  test("a file that renews anything else is refused", async (t) => {
    const wiring = await wire(t);
    const before = configOf(wiring);
    for (const key of ["routerV1.codeHash", "entry.bg", "quoteOrigin"]) {
      writeFileSync(wiring.config, `${before}[pins.mineswap]\n"${key}" = "${STRANGER}"\n`);
      const { status, stderr } = await wiring.chaingate("tools");
      assert.deepEqual([status, stderr.includes("only the owner's state")], [2, true], stderr);
    }
  });
});
