// `--http`: reads for a team, from copies that share nothing.

import assert from "node:assert/strict";
import { setMaxListeners } from "node:events";
import { existsSync } from "node:fs";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { sharedAnvil } from "../support/anvil.mjs";
import { STYLES } from "../support/client.mjs";
import { compiled } from "../support/contracts.mjs";
import { assertError, sharedReplica, wire } from "../support/gate.mjs";
import { connectHttp, post, postCall, send, startBalancer, startHttp } from "../support/http-gate.mjs";
import { ANONYMOUS } from "../support/keys.mjs";
import { isCall, isQuery } from "../support/proxy.mjs";
import { startSandbox } from "../support/sandbox.mjs";
import { scratchEnvironment } from "../support/scratch.mjs";

const MAX_CALLS = 64;
const SYMBOL = "ledger_icrc1_symbol";

const { Token } = compiled("Token");
const replica = sharedReplica([], startSandbox);
let token;
const anvil = sharedAnvil(async (node) => (token = await node.deploy(Token, ["GLD", 6])));

async function serveLedger(t, env) {
  const { proxy, args } = await wire(t, replica, { canisters: replica.canisters, key: null });
  const server = await startHttp(t, args, env);
  assert.equal((await postCall(server.url, SYMBOL)).result, "PLAY");
  return { ...server, proxy };
}

async function until(what, holds) {
  for (const deadline = performance.now() + 10_000; !(await holds()); await sleep(20)) {
    assert.ok(performance.now() < deadline, `waited in vain until ${what}`);
  }
}

/** Resolves to `{ answers, release }` once `count` calls are waiting for the replica. */
async function occupy({ url, proxy }, count, signal) {
  const queries = () => proxy.requests.filter(isQuery).length;
  const [earlier, release] = [queries(), proxy.hold(isQuery)];
  const answers = Promise.allSettled(Array.from({ length: count }, () => postCall(url, SYMBOL, {}, signal)));
  await until(`${count} calls were under way`, () => queries() >= earlier + count);
  return { release, answers: answers.then((all) => all.map(({ value, reason }) => value?.result ?? value ?? reason)) };
}

for (const style of STYLES) {
  describe(`a ${style} client`, () => {
    test("reads a canister and a contract through two copies that take turns", async (t) => {
      const contract = ["--contract", `gold=${token.address}`, "--abi", "gold=erc20", "--rpc-url", anvil.url];
      const { args } = await wire(t, replica, { canisters: replica.canisters, key: null, extra: contract });
      const balancer = await startBalancer(t, await Promise.all([startHttp(t, args), startHttp(t, args)]));
      const { client, call } = await connectHttp(t, balancer.url, { style });

      const list = async () => (await client.listTools(undefined, { cacheMode: "bypass" })).tools;
      const tools = await list();
      assert.deepEqual(await list(), tools);
      assert.ok([SYMBOL, "gold_symbol"].every((wanted) => tools.some(({ name }) => name === wanted)));
      for (const [tool, symbol] of [[SYMBOL, "PLAY"], [SYMBOL, "PLAY"], ["gold_symbol", "GLD"], ["gold_symbol", "GLD"]]) {
        assert.equal((await call(tool)).result, symbol);
      }
      assert.ok(balancer.served.every((count) => count >= 3), String(balancer.served));
    });

    test("is offered no write, and is refused one", async (t) => {
      const { url, proxy } = await serveLedger(t);
      const { client, call } = await connectHttp(t, url, { style });
      const { tools } = await client.listTools();
      assert.deepEqual(tools.filter(({ annotations }) => !annotations.readOnlyHint).map(({ name }) => name), []);
      assertError(await call("call", { target: "ledger", method: "faucet", args: { owner: ANONYMOUS } }), "WRITES_DISABLED");
      assert.deepEqual(proxy.requests.filter(isCall), []);
    });
  });
}

test("with the embedded sandbox it reads the ledger, and has no key there either", async (t) => {
  const { url } = await startHttp(t, ["--network", "sandbox"]);
  const { mode, signers } = (await postCall(url, "whoami")).result;
  assert.deepEqual([mode, signers.map(({ principal }) => principal)], ["read-only", [ANONYMOUS]]);
  assert.equal((await postCall(url, SYMBOL)).result, "PLAY");
});

test("it keeps no session and no state, and prints nothing on standard output", async (t) => {
  const env = scratchEnvironment(t);
  const { url, output } = await serveLedger(t, env);
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "e2e", version: "1" } };
  const { status, headers } = await post(url, { method: "initialize", params });
  assert.deepEqual([status, headers["mcp-session-id"]], [200, undefined]);
  assert.equal((await send(url, { headers: { accept: "text/event-stream" } })).status, 405);
  assert.deepEqual([existsSync(env.XDG_STATE_HOME), output.stdout], [false, ""]);
});

test("the health route answers while the network is down, and other paths are not found", async (t) => {
  const { health } = await startHttp(t, ["--network", "http://127.0.0.1:1", "--canister", replica.canisters.ledger]);
  assert.equal((await send(health)).status, 200);
  assert.equal((await send(health.replace("health", "other"))).status, 404);
});

describe(`with ${MAX_CALLS} calls under way`, () => {
  test("callers that hang up give their places back", async (t) => {
    const [server, callers] = [await serveLedger(t), new AbortController()];
    setMaxListeners(0, callers.signal);
    const { answers, release } = await occupy(server, MAX_CALLS, callers.signal);
    callers.abort();
    await answers;
    release();
    await until("a call was served", async () => (await postCall(server.url, SYMBOL)).result === "PLAY");
  });
});

describe("on SIGTERM", () => {
  test("it takes nothing new, answers the calls under way, and exits with 0", async (t) => {
    const server = await serveLedger(t);
    const { answers, release } = await occupy(server, 3);
    server.child.kill("SIGTERM");
    await until("it stopped looking healthy", () => send(server.health).then(({ status }) => status !== 200, () => true));
    release();
    assert.deepEqual(await answers, ["PLAY", "PLAY", "PLAY"]);
    assert.equal(await server.exited, 0);
  });

  test("idle clients do not hold it up", async (t) => {
    const server = await serveLedger(t);
    for (const style of STYLES) await (await connectHttp(t, server.url, { style })).call(SYMBOL);
    server.child.kill("SIGTERM");
    assert.equal(await Promise.race([server.exited, sleep(3_000, "still running", { ref: false })]), 0);
  });
});
