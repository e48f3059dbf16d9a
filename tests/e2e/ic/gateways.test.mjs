// Gateways that are busy or old, nodes that refuse, and calls that take their time.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { Cbor } from "@icp-sdk/core/agent";

import { BAD_DAYS, TOO_MANY, fault, outage } from "../support/bad-networks.mjs";
import { YES } from "../support/client.mjs";
import { assertError, openGate, sharedReplica } from "../support/gate.mjs";
import { ANONYMOUS } from "../support/keys.mjs";
import { PAST_EXPIRY, PAST_MEMORY, ownPlay, startPlay, units } from "../support/play.mjs";
import { HANG_UP, UNAVAILABLE, isCall, isQuery, reads } from "../support/proxy.mjs";
import { fixture, management } from "../support/replica.mjs";
import { NOTHING, stub } from "../support/stub.mjs";
import { readForm } from "../support/tokens.mjs";
import { TRANSFER, assertSucceeded, openUnattended, openWallet, settledAs } from "../support/wallet.mjs";

const play = sharedReplica([], startPlay);
const any = () => true;
const isPoll = reads("request_status");
const balance = (server, wallet) => server.call("ledger_icrc1_balance_of", { owner: wallet.payee });
const REFUSING = stub({ candid: "service : { go : () -> () }", updates: { go: NOTHING }, acceptsUpdates: false });

async function assertPaysOnce(wallet, server, beforeYes = () => {}) {
  const { answer } = await server.ask(TRANSFER, wallet.payment("1"));
  beforeYes();
  assertSucceeded(await answer(YES));
  assert.deepEqual([(await balance(server, wallet)).formatted, wallet.updates().length], ["1 PLAY", 1]);
}

describe("a gateway", { concurrency: true }, () => {
  for (const [day, begin] of Object.entries(BAD_DAYS)) {
    test(`is pinned, read and paid through ${day}`, async (t) => {
      const wallet = await openWallet(t, play);
      begin(wallet.proxy);
      assert.match((await wallet.run(["pin"])).stdout, /ledger: pinned/);
      await assertPaysOnce(wallet, await wallet.serve());
    });
  }

  const faults = {
    "429 for two seconds": (proxy) => outage(proxy, any, TOO_MANY, 2_000),
    "503 for two seconds": (proxy) => outage(proxy, any, UNAVAILABLE, 2_000),
    "one 502": (proxy) => fault(proxy, any, { status: 502, body: "bad gateway" }),
    "one closed connection": (proxy) => fault(proxy, any, HANG_UP),
  };
  for (const [name, begin] of Object.entries(faults)) {
    test(`may give ${name}, before the yes and after it`, async (t) => {
      const wallet = await openWallet(t, play);
      begin(wallet.proxy);
      await assertPaysOnce(wallet, await wallet.serve(), () => begin(wallet.proxy));
    });
  }

  const unknownPaths = { "v4": { status: 404, body: "" }, "v[34]": { status: 400, body: "Could not find a canister id to forward to." } };
  for (const [versions, refusal] of Object.entries(unknownPaths)) {
    test(`may lack the endpoints of ${versions}, which are then not asked for again`, async (t) => {
      const wallet = await openWallet(t, play);
      wallet.configure({}, { canisters: { ledger: { id: play.ledger.id }, app: { id: await play.manager.deploy(REFUSING) } } });
      const isNew = ({ url }) => new RegExp(`^/api/${versions}/`).test(url);
      wallet.proxy.intercept(isNew, () => refusal);
      const server = await wallet.serve();
      await assertPaysOnce(wallet, server);
      const asked = wallet.proxy.requests.filter(isNew).length;
      assertError(await server.approve("app_go"), "REJECTED", "unknown");
      assert.equal(wallet.proxy.requests.filter(isNew).length, asked);
    });
  }

  test("that takes no calls is found out by doctor", async (t) => {
    const wallet = await openWallet(t, play);
    assert.match((await wallet.run(["doctor"])).stdout, /ok +methods ic/);
    wallet.proxy.intercept(isCall, () => ({ status: 403, body: "no" }));
    assert.match((await wallet.run(["doctor"])).stdout, /warn +methods ic +Without calls, there are no updates/);
  });
});

describe("an update", { concurrency: true }, () => {
  async function open(t, wasm = fixture("probe")) {
    const sandbox = await ownPlay(t);
    const app = await management(sandbox).deploy(wasm);
    return Object.assign(await openGate(t, sandbox, { canisters: { app } }), { sandbox, app });
  }

  /** Resolves once chaingate has reported that the network has the call. */
  async function held(gate, status) {
    await gate.sandbox.holdCalls(status);
    let outcome;
    await new Promise((seen) => (outcome = gate.approve("app_bump", {}, { onprogress: ({ message }) => /has the call/.test(message) && seen() })));
    return { outcome };
  }

  const refusals = {
    "inspect_message refuses": [REFUSING, "app_go", /did not accept|rejected the message/i],
    "goes to a stopped canister": [undefined, "app_bump", /stopped/],
  };
  for (const [name, [wasm, tool, reason]] of Object.entries(refusals)) {
    test(`that ${name} is reported at once, and proved never to have run when it expires`, async (t) => {
      const gate = await open(t, wasm);
      if (!wasm) await management(gate.sandbox).stop(gate.app);
      const { answer } = await gate.ask(tool);
      const began = performance.now();
      const refused = await answer(YES);
      assert.match(assertError(refused, "REJECTED", "unknown").message, reason);
      assert.ok(performance.now() - began < 10_000);

      await gate.sandbox.advanceTime(PAST_EXPIRY);
      assert.match((await settledAs(gate, refused.write.id, "never_ran")).outcome.error.message, reason);
      assert.equal(gate.updates().length, 1);
    });
  }

  test("that is processing is followed past its expiry", async (t) => {
    const gate = await open(t);
    const { outcome } = await held(gate, "processing");
    await gate.sandbox.advanceTime(PAST_MEMORY);
    for (let polls = 0; polls < 2; polls++) await gate.proxy.next(isPoll);
    await gate.sandbox.holdCalls();
    assert.deepEqual([(await outcome).result?.main, gate.proxy.requests.filter(isCall).length], ["1", 1]);
  });

  test("that expires while it is only received did not run", async (t) => {
    const gate = await open(t);
    const { outcome } = await held(gate, "received");
    await gate.sandbox.advanceTime(PAST_EXPIRY);
    await gate.sandbox.holdCalls();
    assert.deepEqual([assertError(await outcome, "REJECTED", "yes").detail.ran, (await gate.result("app_counts")).main], ["no", "0"]);
  });

  test("that is done, with its result dropped, is unknown", async (t) => {
    const gate = await open(t);
    await gate.sandbox.holdCalls("done");
    assertError(await gate.approve("app_bump"), "OUTCOME_UNKNOWN", "unknown");
    assert.equal((await gate.result("app_counts")).main, "1");
  });
});

describe("a ledger", { concurrency: true }, () => {
  test("costs no update for whoami or a balance, and one for a warm transfer", async (t) => {
    const wallet = await openUnattended(t, play);
    const server = await wallet.serve();
    const calls = () => wallet.proxy.requests.filter(isCall).length;
    assert.equal((await server.result("whoami")).targets[0].limits.left_today, "20 PLAY");
    assert.deepEqual([(await balance(server, wallet)).formatted, calls()], ["0 PLAY", 0]);
    assertSucceeded(await server.call(TRANSFER, wallet.payment("1")));
    const earlier = calls();
    assertSucceeded(await server.call(TRANSFER, wallet.payment("2")));
    assert.equal(calls(), earlier + 1);
  });

  test("that refuses anonymous calls is paid after a yes, and never unattended", async (t) => {
    const wallet = await openUnattended(t, play);
    const refusal = { status: "non_replicated_rejection", reject_code: 4, reject_message: "Canister rejected the message", error_code: "IC0406" };
    wallet.proxy.intercept((request) => isCall(request) && request.sender === ANONYMOUS, () => ({ status: 200, body: Cbor.encode(refusal) }));
    const server = await wallet.serve();
    await assertPaysOnce(wallet, server);
    assert.match(readForm(server.forms[0]).warnings, /one node's word: this is 100.000.000 units/);
    assert.equal(await wallet.received(), units("1"));

    // One node could say that an allowance never ends, so a smaller one counts as new.
    for (const tokens of ["2", "1"]) assertSucceeded(await server.approve("ledger_icrc2_approve", wallet.allowance(tokens)));
    assert.match(server.forms[2].message, /Allow spending of 1 PLAY/);
  });

  test("whose decimals are slow to come still gives a formatted amount, or says that it does not", async (t) => {
    const wallet = await openWallet(t, play);
    const isUnit = (request) => isQuery(request) && request.method === "icrc1_decimals";
    const end = wallet.proxy.intercept(isUnit, () => HANG_UP);
    const server = await wallet.serve();
    assert.match((await balance(server, wallet)).warnings[0], /decimals could not be read/);
    end();
    setTimeout(wallet.proxy.hold(isUnit), 5_000);
    assert.equal((await balance(server, wallet)).formatted, "0 PLAY");
  });
});
