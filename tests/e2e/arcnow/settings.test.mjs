// The ARCNOW_* variables, beside the flags and the config file. Every node that is named here is on loopback.

import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { describe, test } from "node:test";

import { ETHER, newAddress } from "../support/anvil.mjs";
import { buy, quoteBuy } from "../support/arcnow-calls.mjs";
import { assertArcnowRefused, connectArcnow, wireArcnow } from "../support/arcnow-gate.mjs";
import { sharedArcnow } from "../support/arcnow.mjs";
import { run } from "../support/command.mjs";
import { CHAIN, NO_REPLICA, connectEvm, wireEvm } from "../support/evm-gate.mjs";
import { assertError } from "../support/gate.mjs";
import { HANG_UP } from "../support/proxy.mjs";
import { anyRequest, calls, startRpcProxy } from "../support/rpc-proxy.mjs";
import { MARKER, keyed } from "../support/secrets.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

let market;
const arcnow = sharedArcnow(async () => (market = await arcnow.launch()));

/** A server with `--venue arcnow` and no config file. `variables(wiring)` are all its settings but the node. */
async function wireVariables(t, variables = () => ({}), extra = []) {
  const wiring = await wireArcnow(t, arcnow);
  const env = { ...wiring.env, ARCNOW_RPC_URL: keyed(wiring.proxy.url), ...variables(wiring) };
  return { ...wiring, env, args: ["--venue", "arcnow", ...NO_REPLICA, ...extra] };
}

const writing = ({ account }) => ({ ARCNOW_PRIVATE_KEY: account.privateKey, ARCNOW_MCP_ALLOW_WRITES: "1" });
const onStandIns = (wiring) => ({ ...writing(wiring), ARCNOW_MCP_NETWORK_FILE: wiring.networkFile });
const showNetwork = (t, { args, env }) => run(t, ["call", "arcnow_network", ...args], { env });

/** Resolves to the result of `arcnow_network`, with the `stderr` of the start. */
async function networkOf(t, wiring) {
  const { status, stdout, stderr } = await showNetwork(t, wiring);
  assert.equal(status, 0, stdout + stderr);
  assert.deepEqual(wiring.proxy.requests, []);
  return { ...JSON.parse(stdout).result, stderr };
}

describe("the variables alone", () => {
  const KEYS = {
    ARCNOW_PRIVATE_KEY: ({ account }) => account.privateKey,
    ARCNOW_PRIVATE_KEY_FILE: ({ account, file }) => file("arcnow.key", `${account.privateKey}\n`),
  };

  for (const [name, value] of Object.entries(KEYS)) {
    test(`are enough to trade under a cap, with ${name}`, async (t) => {
      const variables = (wiring) => ({ [name]: value(wiring), ARCNOW_MCP_ALLOW_WRITES: "true", ARCNOW_MCP_NETWORK_FILE: wiring.networkFile, ARCNOW_MCP_MAX_SPEND_USDC: "2" });
      const gate = await connectArcnow(t, await wireVariables(t, variables));
      await assertArcnowRefused(gate, "TX_CAP_EXCEEDED", ...buy(market, "2.1"));
      assertSucceeded(await gate.approve(...buy(market, "2")));
      assert.equal(await arcnow.anvil.nonceOf(gate.account.address), 1);
    });
  }

  test("name a cap by its symbol in capitals, with _ for anything else", async (t) => {
    const [usdc, eurc] = arcnow.network.quoteTokens;
    const wiring = await wireArcnow(t, arcnow, { network: { quoteTokens: [usdc, { ...eurc, symbol: "eur.e" }] }, env: { ARCNOW_MCP_MAX_SPEND_EUR_E: "7.5" } });
    assert.deepEqual((await networkOf(t, wiring)).quotes.map(({ maxSpend }) => maxSpend), ["100 USDC", "7.5 eur.e"]);
  });

  test("set the size and number of the ranges that are searched, over the file", async (t) => {
    const env = { ARCNOW_MCP_LOG_CHUNK_BLOCKS: "3", ARCNOW_MCP_LOG_MAX_CHUNKS: "2" };
    const gate = await connectArcnow(t, await wireArcnow(t, arcnow, { env, venue: { log_chunk_blocks: 5, log_max_chunks: 4 } }));
    await gate.result("arcnow_list_tokens");
    const tip = await arcnow.anvil.blockNumber();
    const ranges = gate.proxy.requests.filter(calls("eth_getLogs")).map(({ params: [{ fromBlock, toBlock }] }) => [BigInt(fromBlock), BigInt(toBlock)]);
    assert.deepEqual(ranges, [[tip - 2n, tip], [tip - 5n, tip - 3n]]);
  });
});

describe("the start", () => {
  test("is read-only on arc-testnet unless told otherwise", async (t) => {
    const { network, chainId, mode, signer, stderr } = await networkOf(t, await wireVariables(t));
    assert.deepEqual([network, chainId, mode, signer], ["arc-testnet", 5042002, "read-only", null]);
    assert.match(stderr, /read-only on arc-testnet/);
  });

  test("is read-only with a warning for a key without the opt-in", async (t) => {
    const { mode, stderr } = await networkOf(t, await wireVariables(t, ({ account }) => ({ ARCNOW_PRIVATE_KEY: account.privateKey })));
    assert.equal(mode, "read-only");
    assert.match(stderr, /ARCNOW_MCP_ALLOW_WRITES/);
  });

  test("gives the mode and each cap, and warns of a cap of 0", async (t) => {
    const usual = await networkOf(t, await wireVariables(t, writing));
    assert.match(usual.stderr, /read-write on arc-testnet[^]*100 USDC[^]*EURC has no cap/);
    assert.doesNotMatch(usual.stderr, /real money/);
    const zero = await networkOf(t, await wireVariables(t, (wiring) => ({ ...writing(wiring), ARCNOW_MCP_MAX_SPEND_EURC: "0" })));
    assert.match(zero.stderr, /cap on EURC is 0/);
  });

  test("warns of real money when writing on arc-mainnet, whatever a file calls it", async (t) => {
    const preset = await wireVariables(t, (wiring) => ({ ...writing(wiring), ARCNOW_MCP_NETWORK: "arc-mainnet" }));
    for (const wiring of [preset, await wireArcnow(t, arcnow, { network: { name: "arc-testnet", chainId: 5042 } })]) {
      const { chainId, realMoney, stderr } = await networkOf(t, wiring);
      assert.deepEqual([chainId, realMoney], [5042, true]);
      assert.match(stderr, /real money/);
    }
  });

  test("does not make another chain's node pass for the network's", async (t) => {
    const gate = await connectArcnow(t, await wireArcnow(t, arcnow, { network: { chainId: 5042002 } }));
    for (const call of [quoteBuy, buy]) assert.match((await assertArcnowRefused(gate, "UNVERIFIED", ...call(market))).message, /5042002/);
  });
});

describe("it does not start", () => {
  function openToAll({ account, file }) {
    const path = file("open.key", account.privateKey);
    chmodSync(path, 0o644);
    return path;
  }
  const MISTAKES = {
    "with the opt-in and no key": [() => ({ ARCNOW_MCP_ALLOW_WRITES: "1" }), /no key/],
    "with an opt-in that is not a yes or a no": [(it) => ({ ...writing(it), ARCNOW_MCP_ALLOW_WRITES: "maybe" }), /ARCNOW_MCP_ALLOW_WRITES/],
    "with a key and a key file": [(it) => ({ ...writing(it), ARCNOW_PRIVATE_KEY_FILE: it.file("other.key", it.account.privateKey) }), /ARCNOW_PRIVATE_KEY and ARCNOW_PRIVATE_KEY_FILE/],
    "with a key that is cut short": [({ account }) => ({ ARCNOW_PRIVATE_KEY: account.privateKey.slice(0, -1) }), /ARCNOW_PRIVATE_KEY/],
    "with a key in place of its file's path": [({ account }) => ({ ARCNOW_PRIVATE_KEY_FILE: account.privateKey }), /key/i],
    "with a key file that others can read": [(it) => ({ ARCNOW_PRIVATE_KEY_FILE: openToAll(it) }), /open\.key/],
    "with a preset and a network file": [(it) => ({ ARCNOW_MCP_NETWORK: "arc-testnet", ARCNOW_MCP_NETWORK_FILE: it.networkFile }), /ARCNOW_MCP_NETWORK and ARCNOW_MCP_NETWORK_FILE/],
    "with an unknown preset": [() => ({ ARCNOW_MCP_NETWORK: "mainnet" }), /ARCNOW_MCP_NETWORK.*arc-mainnet/],
    "with a network file that is not there": [() => ({ ARCNOW_MCP_NETWORK_FILE: "absent.json" }), /absent\.json/],
    "with a cap on no configured quote": [() => ({ ARCNOW_MCP_MAX_SPEND_DOGE: "1" }), /ARCNOW_MCP_MAX_SPEND_DOGE.*USDC, EURC/],
    "with a cap that is finer than its quote": [() => ({ ARCNOW_MCP_MAX_SPEND_EURC: "1.0000001" }), /ARCNOW_MCP_MAX_SPEND_EURC.*\b6\b/],
    "with a cap that is negative": [() => ({ ARCNOW_MCP_MAX_SPEND_USDC: "-1" }), /ARCNOW_MCP_MAX_SPEND_USDC/],
    "with a cap that has a comma": [() => ({ ARCNOW_MCP_MAX_SPEND_USDC: "1,000" }), /ARCNOW_MCP_MAX_SPEND_USDC/],
    "with ranges of no blocks": [() => ({ ARCNOW_MCP_LOG_CHUNK_BLOCKS: "0" }), /ARCNOW_MCP_LOG_CHUNK_BLOCKS/],
    "with a number of ranges that is no number": [() => ({ ARCNOW_MCP_LOG_MAX_CHUNKS: "many" }), /ARCNOW_MCP_LOG_MAX_CHUNKS/],
  };

  for (const [name, [variables, pattern]] of Object.entries(MISTAKES)) {
    test(name, async (t) => {
      const wiring = await wireVariables(t, variables);
      const { status, stdout, stderr } = await showNetwork(t, wiring);
      assert.deepEqual([status, stdout], [2, ""]);
      assert.match(stderr, pattern);
      assert.ok(!stderr.includes(wiring.account.privateKey.slice(2, 34)), stderr);
    });
  }

  test("with a cap on no configured quote in the config file", async (t) => {
    const { status, stderr } = await showNetwork(t, await wireArcnow(t, arcnow, { venue: { max_spend_per_day: { DOGE: "1" } } }));
    assert.deepEqual([status, /DOGE/.test(stderr)], [2, true]);
  });
});

describe("flags win over variables, which win over the file", () => {
  test("for the network and its node", async (t) => {
    const [variable, flag] = [await startRpcProxy(t, arcnow.anvil), await startRpcProxy(t, arcnow.anvil)];
    const options = { venue: { rpc_url: arcnow.anvil.url }, env: { ARCNOW_MCP_NETWORK: "arc-mainnet", ARCNOW_RPC_URL: variable.url } };
    const chosen = async (more) => {
      const { network, endpoint } = await networkOf(t, await wireArcnow(t, arcnow, { ...options, ...more }));
      return [network, `http://${endpoint}`];
    };
    assert.deepEqual(await chosen({ env: {} }), [arcnow.network.name, arcnow.anvil.url]);
    assert.deepEqual(await chosen(), ["arc-mainnet", variable.url]);
    assert.deepEqual(await chosen({ extra: ["--arcnow-network", "arc-testnet", "--rpc-url", flag.url] }), ["arc-testnet", flag.url]);
  });

  test("for each cap apart", async (t) => {
    const wiring = await wireArcnow(t, arcnow, { venue: { max_spend: { USDC: "5", EURC: "6" } }, env: { ARCNOW_MCP_MAX_SPEND_USDC: "7" } });
    assert.deepEqual((await networkOf(t, wiring)).quotes.map(({ maxSpend }) => maxSpend), ["7 USDC", "6 EURC"]);
  });

  test("for the key", async (t) => {
    const [variable, flag] = [await arcnow.newTrader(), await arcnow.newTrader()];
    const wiring = await wireArcnow(t, arcnow, { env: { ARCNOW_PRIVATE_KEY: variable.privateKey } });
    assert.equal((await networkOf(t, wiring)).signer, variable.address);
    const args = [...wiring.args, "--evm-key-file", wiring.file("flag.key", flag.privateKey)];
    assert.equal((await networkOf(t, { ...wiring, args })).signer, flag.address);
  });

  test("for the opt-in", async (t) => {
    const mode = async (value, extra) => (await networkOf(t, await wireArcnow(t, arcnow, { env: { ARCNOW_MCP_ALLOW_WRITES: value }, extra }))).mode;
    assert.deepEqual([await mode("1", ["--read-only"]), await mode("0", ["--allow-writes"]), await mode("0")], ["read-only", "read-write", "read-only"]);
  });
});

describe("the variables are the venue's alone", () => {
  test("and are not even read while it is off", async (t) => {
    const wiring = await wireEvm(t, arcnow.anvil, { account: null });
    const unread = ["MCP_NETWORK", "MCP_NETWORK_FILE", "RPC_URL", "MCP_ALLOW_WRITES", "PRIVATE_KEY", "PRIVATE_KEY_FILE", "MCP_MAX_SPEND_USDC", "MCP_LOG_CHUNK_BLOCKS", "MCP_LOG_MAX_CHUNKS"];
    for (const name of unread) wiring.env[`ARCNOW_${name}`] = "nonsense";
    const { status, stdout, stderr } = await wiring.chaingate("tools");
    assert.equal(status, 0, stderr);
    assert.doesNotMatch(stdout + stderr, /arcnow/i);
  });

  for (const [name, hasKey] of [["no key", false], ["a key of its own", true]]) {
    test(`and give no opt-in and no node to a chain with ${name}`, async (t) => {
      const venue = await wireArcnow(t, arcnow);
      const wiring = await wireEvm(t, arcnow.anvil, { account: hasKey ? undefined : null, evm: { allow_writes: undefined }, extra: ["--venue", "arcnow"] });
      Object.assign(wiring.env, onStandIns(venue), { ARCNOW_RPC_URL: venue.proxy.url });
      const gate = await connectEvm(t, wiring);
      assertError(await gate.call(`${CHAIN}_send`, { to: newAddress(), amount: "1" }), "WRITES_DISABLED");
      await gate.result(`${CHAIN}_balance`, { address: newAddress() });
      assert.deepEqual(venue.proxy.requests, []);
      assertSucceeded(await gate.approve(...buy(market)));
      assert.ok((await market.token.read("balanceOf", [venue.account.address])) > ETHER);
    });
  }
});

test("neither the key nor a keyed URL is in any output", async (t) => {
  const gate = await connectArcnow(t, await wireVariables(t, (wiring) => ({ ...onStandIns(wiring), ARCNOW_RPC_URL: keyed(wiring.proxy.url) })));
  const answers = [await gate.call("arcnow_network"), await gate.call("whoami"), await gate.approve(...buy(market)), await gate.call("write_status")];
  assertSucceeded(answers[2]);
  assert.equal(gate.proxy.requests[0].path, `/v2/${MARKER}?key=${MARKER}`);
  gate.proxy.intercept(anyRequest, () => HANG_UP);
  answers.push(assertError(await gate.call(...quoteBuy(market)), "UNREACHABLE"));
  const history = await run(t, ["history", "--json", ...gate.args], { env: gate.env });

  const output = JSON.stringify([answers, gate.forms.map(({ message }) => message), gate.stderr, history, await gate.tools()]);
  assert.doesNotMatch(output, new RegExp(`${MARKER}|${gate.account.privateKey.slice(2)}`, "i"));
});
