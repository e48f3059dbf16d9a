// The limits on time. Each server has a clock that the test moves.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { keccak256 } from "viem/utils";

import { assertAnswers, fakeTime, newClock, outwaitCall, past, quickly, refused, times } from "../support/limits.mjs";
import { newAddress, sharedAnvil } from "../support/anvil.mjs";
import { TOO_MANY, lagging } from "../support/bad-networks.mjs";
import { browserCommand, decide, eventually, openPageGate, statusOnce } from "../support/browser.mjs";
import { YES, connect } from "../support/client.mjs";
import { run } from "../support/command.mjs";
import { asksConsent, consenting, saying } from "../support/consent.mjs";
import { openEvmGate } from "../support/evm-gate.mjs";
import { assertError, openGate, sharedReplica } from "../support/gate.mjs";
import { listen } from "../support/interception.mjs";
import { HANG_UP, UNAVAILABLE, isCall, isQuery, reads, stall } from "../support/proxy.mjs";
import { answers, calls, isBroadcast } from "../support/rpc-proxy.mjs";
import { scratchEnvironment, scratchFile } from "../support/scratch.mjs";
import { NOTHING, stub } from "../support/stub.mjs";
import { stubLedger } from "../support/tokens.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

const APP = stub({ candid: "service : { get : () -> () query; put : () -> () }", queries: { get: NOTHING }, updates: { put: NOTHING } });
const [replica, anvil] = [sharedReplica(), sharedAnvil()];
const everything = () => true;
/** A server that is told to pause has no request in flight, which a jump of its clock would time out. */
const pausing = (seconds) => () => ({ ...TOO_MANY, headers: { "retry-after": String(seconds) } });
const payment = (value = "1") => ["dev_send", { to: newAddress(), value }];

/** Gives the gate `clock`, and `stalling(matches, seconds, start)`, which stalls those requests while `start` runs out of time. */
function timed(gate, clock) {
  async function stalling(matches, seconds, start) {
    const restore = gate.proxy.intercept(matches, stall);
    return outwaitCall(gate, clock, seconds, matches, start).finally(restore);
  }
  return Object.assign(gate, { clock, stalling });
}

async function openCanister(t, wasm = APP, options = {}) {
  const [clock, app] = [newClock(t), await replica.manager.deploy(wasm)];
  const gate = await openGate(t, replica, { canisters: { app }, env: clock.env, ...options });
  await gate.result("list_methods", { target: "app" });
  return timed(gate, clock);
}

async function openChain(t, options) {
  const clock = newClock(t);
  return timed(await openEvmGate(t, anvil, { env: clock.env, ...options }), clock);
}

past("Connecting to any server", async (t, most) => {
  // It accepts, and never begins TLS.
  const silent = createServer((socket) => t.after(() => socket.destroy())).listen(0, "127.0.0.1");
  t.after(() => silent.close());
  await once(silent, "listening");
  const gate = await openChain(t, { chain: { rpc_url: `https://127.0.0.1:${silent.address().port}` } });
  const answer = await gate.clock.outwait(most, { start: () => gate.call("dev_balance"), begun: once(silent, "connection"), wake: () => gate.tools() });
  assert.match(assertError(answer, "UNREACHABLE").message, /timed out|deadline/);
  await assertAnswers(gate);
});

past("A certificate's age", async (t, seconds) => {
  const gate = await openCanister(t);
  const [fresh, stale] = [await replica.manager.deploy(APP), await replica.manager.deploy(APP)];
  gate.clock.advance(seconds * 0.9);
  await gate.result("list_methods", { target: fresh });
  gate.clock.advance(seconds * 0.15);
  await refused(gate, "UNVERIFIED", /three minutes old/, "list_methods", { target: stale });
});

past("A read", async (t, most) => {
  const gate = await openCanister(t);
  assert.match(assertError(await gate.stalling(isQuery, most, () => gate.call("app_get")), "UNREACHABLE").message, /60 s/);
  assert.equal(await gate.result("app_get"), null);
});

past("One request to an EVM node", async (t, most) => {
  const gate = await openChain(t);
  const answer = await gate.stalling(calls("eth_getBalance"), most, () => gate.call("dev_balance"));
  assert.match(assertError(answer, "UNREACHABLE").message, /15 s/);
  await gate.result("dev_balance");
});

past("The checks before a write", async (t, most) => {
  const gate = await openCanister(t);
  assert.match(assertError(await gate.stalling(reads("module_hash"), most, () => gate.call("app_put")), "UNREACHABLE").message, /40 s/);
  assert.deepEqual([gate.forms, gate.updates()], [[], []]);
});

past("Waiting out a throttle", async (t, most) => {
  const gate = await openChain(t);
  gate.proxy.intercept(calls("eth_getBalance"), pausing(most - 1));
  const answer = await outwaitCall(gate, gate.clock, most, calls("eth_getBalance"), () => gate.call("dev_balance"));
  assert.match(assertError(answer, "UNREACHABLE").message, /HTTP 429/);
});

past("Sending a lost request again", async (t, most) => {
  const gate = await openChain(t);
  gate.proxy.intercept(calls("eth_getBalance"), () => HANG_UP);
  assertError(await outwaitCall(gate, gate.clock, most, calls("eth_getBalance"), () => gate.call("dev_balance")), "UNREACHABLE");
});

past("Waiting for a node to have our last write", async (t, most) => {
  const gate = await openChain(t);
  await gate.approve(...payment());
  lagging(gate.proxy, anvil, ({ method }) => Number(method !== "eth_getTransactionReceipt"));
  const answer = await outwaitCall(gate, gate.clock, most, calls("eth_getBlockByNumber"), () => gate.call("dev_balance"));
  assert.match(assertError(answer, "UNREACHABLE").message, /is behind/);
});

past("Waiting out those after a yes", async (t, most) => {
  const gate = await openChain(t);
  const { answer } = await gate.ask(...payment());
  gate.proxy.intercept(everything, () => UNAVAILABLE);
  assertError(await outwaitCall(gate, gate.clock, most, everything, () => answer(YES)), "UNREACHABLE");
  assert.deepEqual(gate.proxy.broadcasts(), []);
});

past("The check of a canister's code after a yes", async (t, most) => {
  const gate = await openCanister(t);
  const restore = new AbortController();
  const { answer } = await gate.ask("app_put", {}, { onprogress: ({ message }) => /Waiting for the network/.test(message) && restore.abort() });
  gate.proxy.intercept((request) => reads("module_hash")(request) && !restore.signal.aborted, stall);
  const { write } = await outwaitCall(gate, gate.clock, most, reads("module_hash"), () => answer(YES));
  assert.deepEqual([write.state, gate.updates().length], ["succeeded", 1]);
});

past("One request about an update", async (t, most) => {
  const gate = await openCanister(t);
  const beforeAPoll = (request) => isCall(request) && !gate.proxy.requests.some(reads("request_status"));
  assert.equal((await gate.stalling(beforeAPoll, most, () => gate.approve("app_put"))).write.state, "succeeded");
  assert.equal(gate.updates().length, 1);
});

past("An update", async (t, most) => {
  const gate = await openCanister(t);
  gate.proxy.intercept(reads("request_status"), stall);
  assertError(await gate.stalling(isCall, most, () => gate.approve("app_put")), "OUTCOME_UNKNOWN", "unknown");
  assert.equal(gate.updates().length, 1);
});

/** The node takes each transaction, and mines none. */
async function openUnmined(t, options) {
  const gate = await openChain(t, options);
  gate.proxy.intercept(isBroadcast, (_, { params }) => answers(keccak256(params[0]))());
  return gate;
}

past("A broadcast that is throttled or unanswered", async (t, most) => {
  const gate = await openChain(t);
  const lift = gate.proxy.intercept(isBroadcast, pausing(200));
  const answer = await outwaitCall(gate, gate.clock, most, isBroadcast, () => gate.approve(...payment()));
  assert.equal(assertError(answer, "OUTCOME_UNKNOWN", "unknown").detail.reason, "refused");
  lift();
  gate.clock.advance(201);
  assertSucceeded(await gate.approve(...payment()));
});

test("a broadcast that was throttled for minutes still has all its time to be mined", async (t) => {
  const [gate, isPoll] = [await openChain(t), calls("eth_getTransactionReceipt")];
  const [lift, mine] = [gate.proxy.intercept(isBroadcast, pausing(120)), gate.proxy.intercept(isPoll, answers(null))];
  const told = [];
  const outcome = gate.approve(...payment(), { onprogress: ({ message }) => told.push(message) });
  const tells = (words) => eventually(words, () => told.some((message) => message.includes(words)));
  await tells("Offering the transaction again");
  lift();
  gate.clock.advance(500);
  await tells("to be mined");
  gate.clock.advance(150);
  await gate.proxy.next(isPoll).then(() => gate.proxy.next(isPoll));
  mine();
  assertSucceeded(await quickly(outcome));
});

past("A transaction being mined", async (t, most) => {
  const gate = await openUnmined(t);
  const answer = await outwaitCall(gate, gate.clock, most, calls("eth_getTransactionReceipt"), () => gate.approve(...payment()));
  assert.match(assertError(answer, "OUTCOME_UNKNOWN", "unknown").message, /three minutes/);
});

past("A signer's writes in the queue", async (t, most) => {
  const to = newAddress();
  const gate = await openUnmined(t, { chain: { approval: "within-limits", limits: { per_call: "1", per_day: "99", recipients: [to] } } });
  const calling = new AbortController();
  const pay = (at) => gate.call("dev_send", { to, value: `0.${at + 100} ETH` }, { signal: calling.signal });
  const writes = times(most + 1, pay);
  assert.match(assertError(await Promise.race(writes), "SIGNER_BUSY").message, /queued already/);
  await eventually("the first write", () => gate.proxy.broadcasts().length);
  calling.abort();
  assert.deepEqual([(await Promise.allSettled(writes)).filter(({ value }) => value).length, gate.proxy.broadcasts().length], [1, 1]);
  await gate.kill();
});

past("A call that is approved on the page", async (t, most) => {
  const [clock, browser] = [newClock(t), browserCommand(t)];
  const variables = { ...clock.variables, BROWSER: browser.command };
  const gate = await openPageGate(t, replica, { canisters: { app: await replica.manager.deploy(APP) }, browser, variables });
  const begun = eventually("the page", () => browser.urls()[0]);
  const answer = await clock.outwait(most, { start: () => gate.call("app_put"), begun, wake: () => gate.tools() });
  assertError(answer, "APPROVAL_PENDING", "unknown");
  await decide(await begun, "approve");
  await statusOnce(gate, answer.write.id, "succeeded");
});

past("Asking a local replica whether it was restarted", async (t, most) => {
  const gate = await openCanister(t);
  gate.proxy.intercept(isQuery, () => HANG_UP);
  assertError(await gate.stalling(({ endpoint }) => endpoint === "status", most, () => gate.call("app_get")), "UNREACHABLE");
});

past("The journal's lock", async (t, most) => {
  const gate = await openCanister(t);
  await gate.approve("app_put");
  const hold = "import fcntl, sys; file = open(sys.argv[1]); fcntl.flock(file, fcntl.LOCK_EX); print(flush=True); sys.stdin.read()";
  const holder = spawn("python3", ["-c", hold, join(gate.clock.env.XDG_STATE_HOME, "chaingate/journal.lock")]);
  t.after(() => holder.stdin.end());
  await once(holder.stdout, "data");

  const answer = await gate.clock.outwait(most, { start: () => gate.call("app_put"), begun: sleep(1_000), wake: () => gate.tools() });
  assert.match(assertError(answer, "JOURNAL_UNAVAILABLE").message, /held it for too long/);
  assert.equal(gate.updates().length, 1);
  holder.stdin.end();
  assert.equal((await gate.result("write_status")).writes.length, 1);
});

past("Settling a crashed write before an answer", async (t, most) => {
  const crashed = await openCanister(t);
  crashed.proxy.intercept(isCall, stall);
  const sent = crashed.proxy.next(isCall);
  const lost = assert.rejects(crashed.approve("app_put"));
  await sent;
  await crashed.kill();
  await lost;

  crashed.proxy.intercept(everything, stall);
  const gate = await connect(t, crashed.args, { env: crashed.clock.env });
  const wake = () => gate.call("whoami", { unknown: 1 });
  const { writes } = await crashed.clock.outwait(most, { start: () => gate.result("write_status"), begun: sleep(500), wake });
  assert.deepEqual(writes.map(({ state }) => state), ["unknown"]);
});

past("The first tool list", async (t, most) => {
  const clock = newClock(t);
  let release;
  const beforeStart = (proxy) => (release = proxy.hold(everything));
  const gate = await openGate(t, replica, { canisters: { app: await replica.manager.deploy(APP) }, env: clock.env, beforeStart });
  assert.ok(!(await outwaitCall(gate, clock, most, everything, () => gate.toolNames())).includes("app_get"));
  const changed = gate.toolsChanged();
  release();
  await changed;
  assert.ok((await gate.toolNames()).includes("app_get"));
});

past("A background check of a target", async (t, most) => {
  const clock = newClock(t);
  let restore;
  const beforeStart = (proxy) => (restore = proxy.intercept(everything, stall));
  const gate = await openGate(t, replica, { canisters: { app: await replica.manager.deploy(APP) }, env: clock.env, beforeStart });
  const start = () => (gate.tools(), gate.toolsChanged());
  // Until the limit has passed, the request's copies are stalled too.
  let wakes = 0;
  const wake = () => (++wakes === 3 && restore(), gate.call("whoami", { unknown: 1 }));
  await clock.outwait(most, { start, begun: gate.proxy.next(everything), wake });
  assert.ok((await gate.toolNames()).includes("app_get"));
});

past("A consent message", async (t, most) => {
  const gate = await openCanister(t, consenting(saying("Hello")));
  assert.match((await gate.stalling(asksConsent, most, () => gate.round("app_post", { note: "" }))).form.message, /did not arrive/);
});

past("A ledger's symbol for a read", async (t, most) => {
  const gate = await openCanister(t, stubLedger());
  const answer = await gate.stalling(({ method }) => method === "icrc1_symbol", most, () => gate.call("app_icrc1_fee"));
  assert.deepEqual([answer.result, answer.formatted, answer.warnings.length], ["10000", undefined, 1]);
});

past("A signer's balance in `whoami`", async (t, most) => {
  const gate = await openChain(t);
  assert.match(JSON.stringify(await gate.stalling(calls("eth_getBalance"), most, () => gate.result("whoami"))), /did not answer in time/);
});

past("A target's limits in `whoami`", async (t, most) => {
  const [clock, id] = [newClock(t), await replica.manager.deploy(stubLedger())];
  const config = scratchFile(t, "config.toml", `[canisters.ledger]\nid = "${id}"\nlimits = { per_day = "1" }`);
  const gate = timed(await openGate(t, replica, { canisters: {}, extra: ["--config", config], env: clock.env }), clock);
  const { targets } = await gate.stalling(isQuery, most, () => gate.result("whoami"));
  assert.match(targets[0].limits.error.message, /did not answer in time/);
});

past("Each check of `doctor`", async (t, most) => {
  // Nothing can wake a command, so its clock runs fast.
  const [speed, started] = [10, performance.now()];
  const env = { ...scratchEnvironment(t), ...fakeTime(`+0 x${speed}`) };
  const { status, stdout } = await quickly(run(t, ["doctor", "--network", await listen(t, stall), "--canister", "app=aaaaa-aa"], { env }));
  assert.deepEqual([status, performance.now() - started > (most * 1_000) / speed], [1, true]);
  assert.match(stdout, /No answer came in 20 s/);
});
