// Nodes that throttle, drop requests, or go away for a while. That costs time, and never a yes or a second payment.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { parseEther, toHex } from "viem/utils";

import { startAnvil } from "../support/anvil.mjs";
import { BAD_DAYS, TOO_MANY, fault, oneInFlight, outage } from "../support/bad-networks.mjs";
import { YES } from "../support/client.mjs";
import { openZeppelin } from "../support/contracts.mjs";
import { assertError } from "../support/gate.mjs";
import { HANG_UP, UNAVAILABLE } from "../support/proxy.mjs";
import { fundedPurse, lacking, openPurse, openUnattendedPurse } from "../support/purse.mjs";
import { anyRequest, calls, isBroadcast, startRpcProxy } from "../support/rpc-proxy.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

const asError = (status, code, message) => ({ status, body: JSON.stringify({ jsonrpc: "2.0", id: 1, error: { code, message } }) });
const balanceOf = (server, purse) => server.call("tok_balanceOf", { arg0: purse.payee });

describe("a busy node", { concurrency: true }, () => {
  for (const [day, begin] of Object.entries(BAD_DAYS)) {
    test(`is pinned, read and paid through ${day}`, async (t) => {
      const purse = await fundedPurse(t);
      begin(purse.proxy);
      await purse.configure();
      const server = await purse.serve();
      assertSucceeded(await server.approve("tok_transfer", purse.payment("1")));
      assert.deepEqual([(await balanceOf(server, purse)).formatted, purse.broadcasts().length], ["1 TOK", 1]);
    });
  }

  test("that throttles any one request of a proxied token's transfer costs one form and one payment", async (t) => {
    const purse = await fundedPurse(t);
    const beacon = await purse.anvil.deploy(openZeppelin("UpgradeableBeacon"), [purse.tok.address, purse.anvil.deployer]);
    const proxy = await purse.anvil.deploy(openZeppelin("BeaconProxy"), [beacon.address, purse.tok.call("mint", [purse.address, parseEther("9000")]).data]);
    // The name and the decimals are in the first slots.
    for (const slot of [0, 1].map((at) => toHex(at, { size: 32 }))) {
      await purse.anvil.rpc("anvil_setStorageAt", proxy.address, slot, await purse.anvil.rpc("eth_getStorageAt", purse.tok.address, slot, "latest"));
    }
    purse.tok = purse.listed.tok = purse.anvil.at(proxy.address, purse.tok.abi);
    await purse.configure();
    let payments = 0;
    for (let isMet = true; isMet; ) {
      const server = await purse.serve();
      const target = purse.proxy.requests.length + ++payments;
      const end = purse.proxy.intercept(() => purse.proxy.requests.length === target, () => TOO_MANY);
      assertSucceeded(await server.approve("tok_transfer", purse.payment(payments)));
      isMet = purse.proxy.requests.length >= target;
      assert.deepEqual([server.forms.length, purse.broadcasts().length], [1, payments]);
      end();
      await server.close();
    }
    assert.ok(payments > 20);
    assert.equal(await purse.received(), parseEther(String((payments * (payments + 1)) / 2)));
  });

  test("is waited out however it spells its throttle", async (t) => {
    const purse = await openPurse(t);
    const server = await purse.serve();
    const throttles = [asError(429, -32011, "request limit reached"), asError(200, -32007, "15/second request limit reached")];
    for (const [at, throttle] of throttles.entries()) {
      const met = ["eth_call", "eth_estimateGas", "eth_simulateV1", "eth_sendRawTransaction"].map((method) => fault(purse.proxy, calls(method), throttle, 2));
      assertSucceeded(await server.approve("tok_transfer", purse.payment(at + 1)));
      await Promise.all(met);
    }
    assert.deepEqual([await purse.received(), purse.broadcasts().length], [parseEther("3"), 2]);
  });

  test("whose one backend gives nonsense after the yes does not cost the yes", async (t) => {
    const purse = await openPurse(t);
    const server = await purse.serve();
    const oddities = [
      ["eth_getCode", { status: 200, body: "<html>" }],
      ["eth_getCode", { status: 404, body: "" }],
      ["eth_getBlockByNumber", { result: null }],
      ["eth_simulateV1", asError(200, -32000, "oops")],
    ];
    for (const [at, [method, oddity]] of oddities.entries()) {
      const { answer } = await server.ask("tok_transfer", purse.payment(at + 1));
      const met = fault(purse.proxy, calls(method), oddity).then(() => true);
      assertSucceeded(await answer(YES));
      assert.ok(await Promise.race([met, sleep(0)]), method);
    }
    assert.equal(await purse.received(), parseEther("10"));
  });

  test("that takes one request at a time serves more large searches than have room in memory", async (t) => {
    const purse = await openPurse(t);
    const server = await purse.serve();
    await purse.anvil.rpc("anvil_mine", "0x10");
    const from_block = String((await purse.anvil.blockNumber()) - 12n);
    const large = { status: 200, body: `{"jsonrpc": "2.0", "id": 1, "result": []${" ".repeat(200_000)}}` };
    const tooWide = ({ params: [{ fromBlock, toBlock }] }) => toBlock - fromBlock > 4;
    purse.proxy.intercept(calls("eth_getLogs"), (_, request) => (tooWide(request) ? asError(200, -32005, "block range is too large") : large));
    oneInFlight(purse.proxy);
    const began = performance.now();
    const searches = await Promise.all(Array.from({ length: 6 }, () => server.result("events", { target: "tok", event: "Transfer", from_block })));
    assert.deepEqual(searches.map(({ events }) => events), Array(6).fill([]));
    assert.ok(performance.now() - began < 15_000);
  });

  test("gets no request before its Retry-After, and a long one is passed on at once", async (t) => {
    const purse = await openPurse(t);
    const server = await purse.serve();
    await balanceOf(server, purse);
    const refused = fault(purse.proxy, anyRequest, { ...TOO_MANY, headers: { "retry-after": "2" } }).then(() => performance.now());
    assert.equal((await balanceOf(server, purse)).result, "0");
    assert.ok(performance.now() - (await refused) >= 2_000);

    purse.proxy.intercept(anyRequest, () => ({ ...TOO_MANY, headers: { "retry-after": "120" } }));
    const earlier = purse.proxy.requests.length;
    for (let tries = 0; tries < 2; tries++) assert.match(assertError(await balanceOf(server, purse), "UNREACHABLE").message, /no more requests for 1[12]\d s/);
    assert.equal(purse.proxy.requests.length, earlier + 1);
  });

  test("that is gone for a while after the yes does not cost it", async (t) => {
    const purse = await openPurse(t);
    const server = await purse.serve();
    const { answer } = await server.ask("tok_transfer", purse.payment("1"));
    outage(purse.proxy, anyRequest, UNAVAILABLE, 8_000);
    assertSucceeded(await answer(YES));
    assert.deepEqual([server.forms.length, purse.broadcasts().length], [1, 1]);
  });

  test("that cannot take a broadcast for a while, and says so in JSON, does not cost the yes", async (t) => {
    const purse = await openPurse(t);
    outage(purse.proxy, isBroadcast, asError(503, -32603, "service temporarily unavailable"), 11_000);
    assertSucceeded(await (await purse.serve()).approve("tok_transfer", purse.payment("1")));
    assert.deepEqual([purse.broadcasts().length, await purse.received()], [1, parseEther("1")]);
  });

  test("that is gone for good leaves a write that can be cancelled", async (t) => {
    const purse = await openPurse(t);
    const [server, call] = [await purse.serve(), new AbortController()];
    const onprogress = ({ message }) => message.startsWith("Waiting for the network") && call.abort();
    const { answer } = await server.ask("tok_transfer", purse.payment("1"), { signal: call.signal, onprogress });
    purse.proxy.intercept(anyRequest, () => HANG_UP);
    await assert.rejects(answer(YES), /abort/i);
    while ((await server.result("write_status")).writes[0].state === "sending") await sleep(200);
    assert.deepEqual([(await server.result("write_status")).writes[0].state, purse.broadcasts()], ["refused", []]);
  });

  test("gives way to the next in the list, but not to one of another chain", async (t) => {
    const purse = await fundedPurse(t);
    const [stranger, last] = [await startRpcProxy(t, await startAnvil(t, ["--chain-id", "5"])), await startRpcProxy(t, purse.anvil)];
    await purse.configure({ chain: { rpc_url: ["http://127.0.0.1:1", purse.proxy.url, stranger.url, last.url] } });
    const server = await purse.serve();
    const { answer } = await server.ask("tok_transfer", purse.payment("1"));
    assert.deepEqual(last.requests, []);
    purse.proxy.intercept(anyRequest, () => UNAVAILABLE);
    assertSucceeded(await answer(YES));
    assert.deepEqual([last.broadcasts().length, await purse.received()], [1, parseEther("1")]);
    assert.deepEqual([...new Set(stranger.requests.map(({ method }) => method))], ["eth_chainId"]);

    const { stdout } = await purse.run("doctor");
    assert.match(stdout, /FAIL +network dev +127\.0\.0\.1:1 [^]*FAIL +network dev .* is a node of chain 5[^]*ok +network dev/);
  });

  test("does not shrink a search of logs for good by one error", async (t) => {
    const purse = await openPurse(t);
    const server = await purse.serve();
    const isHead = ({ method, params }) => method === "eth_getBlockByNumber" && params[0] === "latest";
    purse.proxy.intercept(isHead, (forward) => forward().then(({ result }) => ({ result: { ...result, number: toHex(1_000_000) } })));
    const head = toHex(await purse.anvil.blockNumber());
    const clamped = (forward, { params: [filter] }) => (BigInt(filter.fromBlock) > head ? { result: [] } : forward({ params: [{ ...filter, toBlock: head }] }));
    purse.proxy.intercept(calls("eth_getLogs"), clamped);
    for (const message of ["oops", "block range too large"]) {
      let until;
      const isEarly = (request) => calls("eth_getLogs")(request) && performance.now() < (until ??= performance.now() + 200);
      const end = purse.proxy.intercept(isEarly, () => ({ error: { code: -32000, message } }));
      const earlier = purse.proxy.requests.length;
      const { stopped, events } = await server.result("events", { target: "tok", event: "Transfer" });
      assert.deepEqual([stopped, events.length], ["complete", 1]);
      assert.ok(purse.proxy.requests.length - earlier < 150, `${purse.proxy.requests.length - earlier} requests, where 100 would do`);
      end();
    }
  });
});

test("doctor says what is lost without each method", async (t) => {
  const purse = await openPurse(t);
  assert.match((await purse.run("doctor")).stdout, /ok +methods dev .* answers all 16/);
  lacking(purse, "eth_simulateV1", "eth_getLogs", "eth_sendRawTransaction");
  const lines = (await purse.run("doctor")).stdout.split("\n").filter((line) => line.includes("methods dev"));
  assert.deepEqual(lines.map((line) => line.match(/^warn .*Without (\w+), (\S+ \S+ \S+)/).slice(1)), [
    ["eth_getLogs", "`events` finds nothing."],
    ["eth_sendRawTransaction", "nothing can be"],
    ["eth_simulateV1", "an approval shows"],
  ]);
  assert.equal(await purse.nonce(), 0);
});

test("a warm unattended transfer asks each question once, and still sees an upgrade", async (t) => {
  const purse = await openUnattendedPurse(t);
  const server = await purse.serve();
  assertSucceeded(await server.call("tok_transfer", purse.payment("1")));
  // A receipt that is not there yet would be asked for again.
  purse.proxy.intercept(isBroadcast, (forward) => forward().finally(() => sleep(200)));
  const earlier = purse.proxy.requests.length;
  assertSucceeded(await server.call("tok_transfer", purse.payment("2")));
  const methods = purse.proxy.requests.slice(earlier).map(({ method }) => method);
  assert.ok(methods.length <= 14, methods.join());

  await purse.anvil.rpc("anvil_setCode", purse.tok.address, `${await purse.anvil.rpc("eth_getCode", purse.tok.address, "latest")}00`);
  await purse.assertRefused(server, "PIN_MISMATCH", "tok_transfer", purse.payment("3"));
});
