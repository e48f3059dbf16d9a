// Queries, certified reads, and results too large to return whole.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { IDL } from "@icp-sdk/core/candid";

import { STYLES } from "../support/client.mjs";
import { assertError, assertRefused, openGate, sharedReplica } from "../support/gate.mjs";
import { ANONYMOUS } from "../support/keys.mjs";
import { payment } from "../support/mirror.mjs";
import { isCall, isQuery } from "../support/proxy.mjs";
import { scratchFile } from "../support/scratch.mjs";
import { stub, text } from "../support/stub.mjs";

const replica = sharedReplica(["mirror"]);
const WHOAMI = { target: "mirror", method: "whoami" };

/** A gate to a canister `app`, whose one query `get` is declared to return `type` and sends `reply`. */
async function gateToReply(t, type, reply) {
  const app = await replica.manager.deploy(returning(type, reply));
  return openGate(t, replica, { canisters: { app, ...replica.ids } });
}

const returning = (type, reply) =>
  stub({ candid: `service : { get : () -> (${type}) query }`, queries: { get: reply } });

describe("a query", () => {
  for (const style of STYLES) {
    test(`runs at once as the signer, through its own tool, \`query\` or \`call\` (${style})`, async (t) => {
      const gate = await openGate(t, replica, { style });
      const expected = { result: gate.key.principal, trust: "node-signed" };
      assert.deepEqual(await gate.call("mirror_whoami"), expected);
      assert.deepEqual(await gate.call("query", WHOAMI), expected);
      assert.deepEqual(await gate.call("query", { ...WHOAMI, target: replica.ids.mirror }), expected);
      assert.deepEqual(await gate.call("call", WHOAMI), expected);
      assert.deepEqual([gate.forms, gate.proxy.requests.filter(isCall)], [[], []]);
    });
  }

  test("reaches an unlisted canister, anonymously when there is no key", async (t) => {
    const gate = await openGate(t, replica, { canisters: {}, key: null });
    assert.equal(await gate.result("query", { ...WHOAMI, target: replica.ids.mirror }), ANONYMOUS);
    assert.ok(!(await gate.toolNames()).some((name) => name.endsWith("_whoami")));
  });

  test("cannot send an update, even a certified one", async (t) => {
    const gate = await openGate(t, replica);
    const pay = { target: "mirror", method: "pay", args: payment(1) };
    assert.match((await assertRefused(gate, "INVALID_ARGUMENT", "query", pay)).message, /call/);
    await assertRefused(gate, "INVALID_ARGUMENT", "query", { ...pay, certified: true });
    assert.deepEqual(gate.proxy.requests.filter(isQuery), []);
  });

  test("of an update that `call` would refuse gives that refusal, and does not say to use `call`", async (t) => {
    const pay = { target: replica.ids.mirror, method: "pay", args: payment(1) };
    for (const [settings, code] of [[{ canisters: {} }, "TARGET_NOT_LISTED"], [{ extra: ["--read-only"] }, "WRITES_DISABLED"]]) {
      const gate = await openGate(t, replica, settings);
      assert.doesNotMatch((await assertRefused(gate, code, "query", pay)).message, /Use `call`/);
    }
  });

  test("that is really an update is rejected, and never sent as one", async (t) => {
    const dids = { mirror: scratchFile(t, "untrue.did", "service : { vote : () -> () query }") };
    const gate = await openGate(t, replica, { dids });
    assert.equal((await assertRefused(gate, "REJECTED", "mirror_vote")).detail.error_code, "IC0536");
    await assertRefused(gate, "REJECTED", "call", { target: "mirror", method: "vote" });
  });
});

describe("a certified read", () => {
  test("is a replicated call by the anonymous principal, even with a key", async (t) => {
    const gate = await openGate(t, replica);
    const { result, trust } = await gate.call("query", { ...WHOAMI, certified: true });
    assert.deepEqual([result, trust], [ANONYMOUS, "certified"]);
    assert.deepEqual(gate.proxy.requests.filter(isCall).map(({ sender }) => sender), [ANONYMOUS]);
    assert.deepEqual(gate.forms, []);
  });

  test("is read with the interface of the module installed now", async (t) => {
    const gate = await gateToReply(t, "text", text("before"));
    const { id } = await gate.result("list_methods", { target: "app" });
    await replica.manager.reinstall(id, returning("bool", IDL.encode([IDL.Bool], [true])));
    assert.equal(await gate.result("query", { target: "app", method: "get", certified: true }), true);
  });

  test("is refused for a composite query, which runs uncertified", async (t) => {
    const gate = await openGate(t, replica);
    const read = { target: "mirror", method: "composite_total" };
    const error = await assertRefused(gate, "INVALID_ARGUMENT", "query", { ...read, certified: true });
    assert.match(error.message, /composite/);
    assert.equal(await gate.result("query", read), "0");
  });
});

describe("a large result", () => {
  const SIZE = 8_000;
  const entries = Array.from({ length: SIZE }, (_, index) => String(1_000_000_000 + index));
  const history = { target: "mirror", method: "history", args: { size: SIZE } };
  const assertFits = (answer) => assert.ok(JSON.stringify(answer).length <= 40_000);

  test("is cut, and the rest is fetched by path and offset", async (t) => {
    const gate = await openGate(t, replica);
    const first = await gate.call("mirror_history", history.args);
    assertFits(first);
    assert.equal(first.result.size, String(SIZE));
    assert.equal(first.cut.length, 1);
    const [{ path, size, shown, fetch }] = first.cut;
    assert.deepEqual([path, size, shown], ["/entries", SIZE, first.result.entries.length]);
    assert.match(JSON.stringify(fetch), /offset/);

    const fetched = [...first.result.entries];
    while (fetched.length < size) {
      const page = await gate.call("query", { ...history, path, offset: fetched.length });
      assertFits(page);
      assert.ok(page.result.length > 0);
      fetched.push(...page.result);
    }
    assert.deepEqual(fetched, entries);
  });

  test("that is one text is cut between characters", async (t) => {
    const whole = 'é"😀\n'.repeat(15_000);
    const gate = await gateToReply(t, "text", text(whole));
    let page = await gate.call("app_get");
    let fetched = page.result;
    assert.ok(fetched.length < whole.length);
    while (page.cut) {
      page = await gate.call("query", { target: "app", method: "get", offset: [...fetched].length });
      assert.ok(page.result.length > 0);
      fetched += page.result;
    }
    assert.equal(fetched, whole);
  });

  test("gives one value by its path, and refuses a path that is not there", async (t) => {
    const gate = await openGate(t, replica);
    const short = { ...history, args: { size: 3 } };
    assert.equal(await gate.result("query", { ...short, path: "/entries/2" }), entries[2]);
    await assertRefused(gate, "INVALID_ARGUMENT", "query", { ...short, path: "/entries/3" });
  });
});

describe("a reply", () => {
  test("of a few bytes that declares millions of values is refused, and the server goes on", async (t) => {
    const gate = await gateToReply(t, "vec null", Buffer.from("4449444c016d7f010080dac409", "hex"));
    assertError(await gate.call("app_get"), "LIMIT_EXCEEDED");
    assert.equal(await gate.result("mirror_total"), "0");
  });

  test("with a value that the interface cannot read says so", async (t) => {
    const gate = await gateToReply(t, "opt nat", IDL.encode([IDL.Opt(IDL.Text)], [["not a number"]]));
    const { result, warnings } = await gate.call("app_get");
    assert.deepEqual([result, warnings.length], [null, 1]);
  });
});
