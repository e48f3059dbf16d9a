// The limits on ABIs, on an EVM node's answers, and on what Sourcify and Coinbase send.

import assert from "node:assert/strict";

import { concat, encodeFunctionData, pad, parseAbi, toEventSelector, toHex } from "viem/utils";

import { FAULTS } from "../../../fixtures/mineswap/cdp.mjs";
import { fakeTime, limitOf, nested, newClock, outwaitCall, past, quickly, refused, times } from "../support/limits.mjs";
import { openHome } from "../support/add.mjs";
import { newAddress, sharedAnvil } from "../support/anvil.mjs";
import { openCdpPurse, wireCdp } from "../support/cdp.mjs";
import { connectEvm, openEvmGate, wireEvm } from "../support/evm-gate.mjs";
import { assertError } from "../support/gate.mjs";
import { listen } from "../support/interception.mjs";
import { stall } from "../support/proxy.mjs";
import { answers, calls, fails } from "../support/rpc-proxy.mjs";
import { scratchFile } from "../support/scratch.mjs";

const address = newAddress();
const anvil = sharedAnvil((node) => node.rpc("anvil_setCode", address, "0x00"));
const word = (value) => pad(toHex(value));

/** A gate to `app`, which does nothing, under the ABI in `lines`. */
function open(t, lines, options) {
  return openEvmGate(t, anvil, { contracts: { app: { address, abi: scratchFile(t, "app.abi", lines) } }, pinned: false, ...options });
}
const listing = (gate) => gate.result("list_methods", { target: "app" });

past("A contract's arguments, encoded", async (t, most) => {
  const gate = await open(t, "function put(string note)\nfunction get(string note) view", { pinned: true });
  // The offset and the length take a word each.
  await refused(gate, "LIMIT_EXCEEDED", /2 MiB/, "app_put", { note: "x".repeat(most - 63) });
  gate.proxy.intercept(calls("eth_call"), answers("0x"));
  assert.equal(await gate.result("app_get", { note: "x".repeat(most - 64) }), null);
});

past("An ABI file", async (t, most) => {
  await refused(await open(t, "function f()".padEnd(most + 1)), "INTERFACE_UNAVAILABLE", /larger than 16777216 bytes/, "list_methods", { target: "app" });
});

past("An ABI's entries", async (t, most) => {
  const errors = (count) => times(count, (n) => `error E${n}()`).join("\n");
  await refused(await open(t, errors(most + 1)), "LIMIT_EXCEEDED", /over 5000 entries/, "list_methods", { target: "app" });
  assert.deepEqual((await listing(await open(t, errors(most)))).methods, []);
});

/** `make(n)` gives the rest of a function that reaches n of the limit. */
const entries = (words, make) => async (t, most) => {
  const gate = await open(t, `function i${make(most)} view\nfunction p${make(most + 1)} view`);
  const { methods, interface: { skipped } } = await quickly(listing(gate));
  assert.deepEqual([methods.map(({ name }) => name[0]), skipped.length], [["i"], 1]);
  assert.match(skipped[0], words);
};

past("An ABI type's depth", entries(/too deep/, (n) => `(${nested(n, (inner) => `(${inner})`, "bool")})`));
past("The parts of an entry's types", entries(/too large/, (n) => `(${Array(n).fill("bool")})`));
past("A fixed array's length", entries(/not supported/, (n) => `(bool[${n}])`));
past("An entry's name", entries(/name/, (n) => `${"x".repeat(n - 1)}()`));

past("Parameters in a human-readable ABI", async (t, most) => {
  const thousands = times(most / 1_000 - 1, (n) => `error E${n}(Wide)`);
  const lines = [`struct Wide { ${"bool;".repeat(999)} }`, ...thousands, "function inside(Wide) view", "function past(bool) view"];
  const { methods, interface: { skipped } } = await quickly(listing(await open(t, lines.join("\n"))));
  assert.deepEqual([methods.map(({ name }) => name), skipped.length], [["inside"], 1]);
  assert.match(skipped[0], /past.*too large/);
});

/** `make(n)` gives an answer of zero that reaches n of the limit. `far` is a size that must be refused too. */
const balances = (words, make, far) => async (t, most) => {
  const gate = await openEvmGate(t, anvil);
  const answer = (n) => gate.proxy.intercept(calls("eth_getBalance"), () => ({ status: 200, body: make(n) }));
  for (const n of [most + 1, far]) {
    answer(n);
    await refused(gate, "LIMIT_EXCEEDED", words, "dev_send", { to: address, value: "1" });
  }
  answer(most);
  assert.equal(await gate.result("dev_balance"), "0");
};

past("A node's answer", balances(/over 16 MiB/, (n) => '{"result":"0x0"}'.padEnd(n), 40_000_000));
past("Values in a node's answer", balances(/over 500000 values/, (n) => `{"result":"0x0","more":[${"[0],".repeat((n - 4) >> 1)}${n % 2 ? "[0]" : "0"}]}`, 8_000_000));

past("Values in a contract's reply", async (t, most) => {
  // Each word is 25 values.
  const gate = await open(t, `function get() view returns (bool${"[1]".repeat(24)}[])`);
  const reply = (count) => answers(concat([word(32), word(count), `0x${"00".repeat(32 * count)}`]));
  gate.proxy.intercept(calls("eth_call"), reply(most / 25));
  await refused(gate, "INTERFACE_UNAVAILABLE", /over 500,000 values/, "app_get");
  gate.proxy.intercept(calls("eth_call"), reply(1));
  assert.equal((await gate.result("app_get")).length, 1);
});

past("A revert's data in `detail`", async (t, most) => {
  const gate = await open(t, "function get() view");
  gate.proxy.intercept(calls("eth_call"), fails(3, "execution reverted", `0x${"ab".repeat(most + 1)}`));
  assert.equal((await refused(gate, "REJECTED", /reverted/, "app_get")).detail.data, `0x${"ab".repeat(most)}`);
});

past("Proxies behind one contract", async (t, most) => {
  const chain = [address, ...times(most + 1, newAddress)];
  const clone = (logic) => concat(["0x363d3d373d3d3d363d73", logic, "0x5af43d82803e903d91602b57fd5bf3"]);
  await Promise.all(chain.slice(1).map((proxy, at) => anvil.rpc("anvil_setCode", proxy, clone(chain[at]))));
  const pin = async (n) => (await wireEvm(t, anvil, { contracts: { app: { address: chain[n], abi: "erc20" } } })).chaingate("pin", "--yes");
  const { status, stdout, stderr } = await quickly(pin(most + 1));
  assert.equal(status, 1);
  assert.match(stdout + stderr, /over 16 proxies/);
  assert.equal((await pin(most)).status, 0);
});

past("Calls inside a call", async (t, most) => {
  const abi = parseAbi(["function multicall(bytes[] data)"]);
  const gate = await open(t, "function multicall(bytes[] data)", { pinned: true });
  const shown = async (depth) => (await gate.round("app_multicall", { data: nested(depth, (data) => [encodeFunctionData({ abi, args: [data] })], []) })).form.message;
  assert.match(await shown(most + 1), /WARNING: Part of this call could not be decoded/);
  assert.doesNotMatch(await shown(most), /could not be decoded/);
});

past("Assets that one transaction touches", async (t, most) => {
  const gate = await open(t, "function put()", { pinned: true });
  const topics = [toEventSelector("Transfer(address,address,uint256)"), pad(address), pad(gate.account.address)];
  const claim = (count) =>
    gate.proxy.intercept(calls("eth_simulateV1"), async (forward) => {
      const { result } = await forward();
      result[0].calls[result[0].calls.length >> 1].logs = times(count, (n) => ({ address, topics: [...topics, word(n)], data: "0x" }));
      return { result };
    });
  claim(most + 1);
  await refused(gate, "LIMIT_EXCEEDED", /over 100 assets/, "app_put");
  claim(most);
  assert.ok((await gate.round("app_put")).form);
});

const SEARCH = { target: "app", event: "Ping" };
const isSearch = calls("eth_getLogs");

past("Events in one answer", async (t, most) => {
  const gate = await open(t, "event Ping()");
  await refused(gate, "INVALID_ARGUMENT", /1 to 1000/, "events", { ...SEARCH, limit: most + 1 });
  assert.deepEqual((await gate.result("events", { ...SEARCH, limit: most })).events, []);
});

/** A long chain, whose node searches only one block at a time. */
async function openNarrow(t, options) {
  const gate = await open(t, "event Ping()", options);
  gate.proxy.intercept(calls("eth_getBlockByNumber"), async (forward) => ({ result: { ...(await forward()).result, number: "0x10000" } }));
  gate.proxy.intercept(isSearch, (_, { params: [range] }) => (range.fromBlock === range.toBlock ? answers([]) : fails(-32602, "too wide"))());
  return gate;
}

past("Requests in a search for events", async (t, most) => {
  const gate = await openNarrow(t);
  const { stopped, note } = await quickly(gate.result("events", SEARCH));
  assert.deepEqual([stopped, gate.proxy.requests.filter(isSearch).length], ["time", most]);
  assert.match(note, /call again with to_block/);
});

past("A search for events", async (t, most) => {
  const clock = newClock(t);
  const gate = await openNarrow(t, { env: clock.env });
  gate.proxy.intercept(isSearch, stall);
  assert.equal((await outwaitCall(gate, clock, most, isSearch, () => gate.result("events", SEARCH))).stopped, "time");
});

const ABI = [{ type: "function", name: "f", inputs: [], outputs: [] }];
const ADD = [`app=${address}`, "--chain", "dev"];
const openDev = (t) => openHome(t, `[chains.dev]\nrpc_url = "${anvil.url}"\nchain_id = ${anvil.chainId}\n`);

past("An answer from Sourcify", async (t, most) => {
  const home = await openDev(t);
  home.sourcify.answer(address, { status: 200, body: JSON.stringify({ abi: ABI }).padEnd(most + 1) });
  assert.match(await quickly(home.refusal(...ADD)), /over 16 MiB.*--abi/);
  home.sourcify.answer(address, { status: 200, body: JSON.stringify({ abi: Array(limitOf("A message's values") - 1).fill(0) }) });
  assert.match(await quickly(home.refusal(...ADD)), /over 500000 values.*--abi/);
});

past("A request to Sourcify", async (t, most) => {
  // Nothing can wake a command, so its clock runs fast.
  const [home, speed] = [await openDev(t), 10];
  Object.assign(home.env, fakeTime(`+0 x${speed}`), { CHAINGATE_SOURCIFY_URL: await listen(t, stall) });
  const started = performance.now();
  assert.match(await quickly(home.refusal(...ADD)), /Sourcify .* gave no usable answer/);
  assert.ok(performance.now() - started > (most * 1_000) / speed);
});

past("Implementations that Sourcify names", async (t, most) => {
  const [home, facet] = [await openDev(t), newAddress()];
  home.sourcify.verify({ address: facet, abi: ABI });
  home.sourcify.verify({ address, abi: ABI }, Array(most + 1).fill(facet));
  assert.match(await quickly(home.refusal(...ADD)), /over 64 implementations.*--abi/);
  home.sourcify.verify({ address, abi: ABI }, Array(most).fill(facet));
  await home.add(...ADD);
});

past("An answer from Coinbase", async (t, most) => {
  const wiring = await wireCdp(t, anvil);
  const gate = await connectEvm(t, wiring);
  let size = most + 1;
  wiring.cdp.misbehave("find", () => ({ status: 200, body: JSON.stringify({ address }).padEnd(size) }), Infinity);
  await refused(gate, "UNREACHABLE", /Coinbase/, "dev_balance");
  size = most;
  assert.equal(await gate.result("dev_balance"), "0");
});

past("A request to Coinbase", async (t, most) => {
  const [wiring, clock] = [await wireCdp(t, anvil), newClock(t)];
  const gate = await connectEvm(t, { ...wiring, env: { ...wiring.env, ...clock.variables } });
  const begun = new Promise((resolve) => wiring.cdp.misbehave("find", () => stall(resolve())));
  const { error } = await clock.outwait(most, { start: () => gate.call("dev_balance"), begun, wake: () => gate.tools() });
  assert.match(`${error.code}: ${error.message}`, /^UNREACHABLE: .*Coinbase/);
  await gate.result("dev_balance", { address });
});

past("Attempts to send through Coinbase", async (t, most) => {
  const purse = await openCdpPurse(t);
  const server = await purse.serve();
  purse.cdp.misbehave("send", FAULTS.rateLimited, most);
  assertError(await quickly(server.approve(...purse.payment())), "SEND_FAILED");
  assert.deepEqual([purse.sends().length, purse.cdp.broadcasts], [most, []]);
  assert.equal((await server.approve(...purse.payment())).write.state, "succeeded");
});

past("Transfers in `moved`", async (t, most) => {
  const gate = await open(t, "function put()", { pinned: true });
  const transfer = (to) => ({ address, topics: [toEventSelector("Transfer(address,address,uint256)"), word(1), pad(to)], data: word(1) });
  const logs = [...times(most, () => transfer(address)), transfer(gate.account.address)];
  gate.proxy.intercept(calls("eth_getTransactionReceipt"), async (forward) => {
    const { result } = await forward();
    return { result: result && { ...result, logs } };
  });
  const { moved } = await gate.approve("app_put");
  assert.deepEqual([moved.length, moved[0].to], [most, gate.account.address]);
});
