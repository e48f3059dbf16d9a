// The limits on a client's messages, on arguments and on results.

import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";

import { assertCut, limitOf, nested, past, quickly, refused, times } from "../support/limits.mjs";
import { STYLES } from "../support/client.mjs";
import { run } from "../support/command.mjs";
import { NO_REPLICA } from "../support/evm-gate.mjs";
import { assertError, openGate, sharedReplica } from "../support/gate.mjs";
import { isQuery } from "../support/proxy.mjs";
import { scratchFile } from "../support/scratch.mjs";
import { NOTHING, stub, text } from "../support/stub.mjs";
import { stubLedger } from "../support/tokens.mjs";

const replica = sharedReplica();

/** A gate to `app`, with a query `get` and an update `put` that both take `type`. */
async function taking(t, type, { types = "", ...options } = {}) {
  const candid = `${types} service : { get : (${type}) -> () query; put : (${type}) -> () }`;
  return serving(t, { candid, queries: { get: NOTHING }, updates: { put: NOTHING } }, options);
}

async function serving(t, module, options) {
  return openGate(t, replica, { canisters: { app: await replica.manager.deploy(gzipSync(stub(module))) }, ...options });
}

/** In both styles, the message of a write is refused by its id. */
async function assertUnread(t, words, arg0) {
  for (const style of STYLES) {
    const gate = await taking(t, "text", { style });
    await assert.rejects(quickly(gate.call("app_put", { arg0 })), { code: -32600, message: words });
    assert.deepEqual([gate.forms, gate.updates()], [[], []]);
    assert.equal(await gate.result("app_get", { arg0: "" }), null);
  }
}

past("A message's size", async (t, most) => {
  await assertUnread(t, /is over 16 MiB/, "x".repeat(most));
  const gate = await taking(t, "text");
  await refused(gate, "INVALID_ARGUMENT", /unknown key/, "whoami", { padding: "x".repeat(most - 1_000) });
});

past("A message's values", async (t, most) => {
  await assertUnread(t, /over 500000 values/, Array(most).fill(0));
  const gate = await taking(t, "text");
  // Parsed, this would take more than the cap.
  const dense = Array(limitOf("A message's size") / 8).fill([0]);
  await assert.rejects(quickly(gate.call("app_put", { arg0: dense })), /over 500000 values/);
  await refused(gate, "INVALID_ARGUMENT", /expected a string/, "app_put", { arg0: Array(most - 100).fill([]) });
});

past("A message's depth", async (t, most) => {
  // The message, its parameters and the arguments are three levels.
  const reaching = (depth) => nested(depth - 3, (inner) => [inner], 0);
  await assertUnread(t, /over 127 levels/, reaching(most + 1));
  const gate = await taking(t, "text", { style: "legacy" });
  await refused(gate, "INVALID_ARGUMENT", /expected a string/, "app_put", { arg0: reaching(most) });

  const { answer } = await gate.ask("app_put", { arg0: "" });
  assertError(await quickly(answer({ action: "accept", content: { confirm: true }, _meta: { deep: reaching(most + 1) } })), "NOT_APPROVED");
  assert.deepEqual(gate.updates(), []);
});

past("The JSON given to `chaingate call`", async (t, most) => {
  const call = (given, input) => quickly(run(t, ["call", "whoami", given, ...NO_REPLICA], { input }));
  assert.equal((await call("-", "{}".padEnd(most))).status, 0);
  for (const [words, given, input] of [
    [/over 16 MiB/, "-", "{}".padEnd(most + 1)],
    [/larger than 16777216 bytes/, `@${scratchFile(t, "arguments.json", "{}".padEnd(most + 1))}`],
    [/over 500000 values/, "-", JSON.stringify({ a: Array(limitOf("A message's values") - 1).fill(0) })],
  ]) {
    const { status, stderr } = await call(given, input);
    assert.equal(status, 2);
    assert.match(stderr, words);
  }
});

past("Values in one call", async (t, most) => {
  const wide = await taking(t, "vec Wide", { types: `type Wide = record { ${times(9_999, (n) => `f${n} : opt nat`).join(";")} };` });
  // Each `{}` is 10,000 values, and the list is one more.
  for (const records of [most / 10_000, 100_000]) {
    await refused(wide, "LIMIT_EXCEEDED", /500000 values/, "app_put", { arg0: Array(records).fill({}) });
  }
  assert.equal(await quickly(wide.result("app_get", { arg0: Array(most / 10_000 - 1).fill({}) })), null);
  const named = await taking(t, `vec record { ${"x".repeat(99_800)} : opt nat }`);
  await refused(named, "LIMIT_EXCEEDED", /500000 values/, "app_put", { arg0: Array(most / 1_000).fill({}) });
  const cases = await taking(t, "vec Case", { types: `type Case = variant { ${times(9_800, (n) => `c${n}`).join(";")} };` });
  await refused(cases, "LIMIT_EXCEEDED", /500000 values/, "app_put", { arg0: Array(most / 100).fill("c1") });
  assert.equal(await cases.result("app_get", { arg0: Array(most / 100 - 1).fill("c1") }), null);
});

past("An argument's depth", async (t, most) => {
  const gate = await taking(t, "Deep", { types: "type Deep = vec opt Deep;" });
  // A list is two levels, and the lower ones are a string, since no message may be so deep.
  const lists = (count, innermost) => nested(count, (inner) => [inner], innermost);
  const ending = (innermost) => ({ arg0: lists(100, JSON.stringify(lists(most / 2 - 100, innermost))) });
  await refused(gate, "LIMIT_EXCEEDED", /256 levels/, "app_put", ending([null]));
  assert.equal(await gate.result("app_get", ending([])), null);
});

past("JSON inside strings", async (t, most) => {
  const gate = await taking(t, "vec vec vec bool");
  const twice = JSON.stringify(["[]".padEnd(most / 2)]);
  await refused(gate, "LIMIT_EXCEEDED", /inside strings is over 16 MiB/, "app_put", { arg0: twice });
  const dense = JSON.stringify(Array(most / 8).fill([0]));
  await refused(gate, "LIMIT_EXCEEDED", /inside strings holds over 500000 values/, "app_put", { arg0: dense });
});

past("Arguments as Candid text", async (t, most) => {
  const gate = await taking(t, "nat");
  const padded = (method, length) => ({ target: "app", method, candid: "(1)".padEnd(length) });
  await refused(gate, "LIMIT_EXCEEDED", /256 KiB/, "call", padded("put", most + 1));
  assert.equal(await gate.result("query", padded("get", most)), null);
});

past("An integer", async (t, most) => {
  const gate = await taking(t, "nat");
  await refused(gate, "INVALID_ARGUMENT", /10000 digits/, "app_put", { arg0: "9".repeat(most + 1) });
  assert.equal(await gate.result("app_get", { arg0: "9".repeat(most) }), null);
});

past("An amount in whole tokens", async (t, most) => {
  const gate = await openGate(t, replica, { canisters: { ledger: await replica.manager.deploy(stubLedger()) } });
  const paying = (digits) => ["ledger_icrc1_transfer", { to: "aaaaa-aa", amount: `${"1".padStart(digits, "0")} STUB` }];
  await refused(gate, "INVALID_ARGUMENT", /amount/, ...paying(most + 1));
  assert.match((await gate.round(...paying(most))).form.message, /Send 1 STUB/);
});

past("An `idempotency_key`", async (t, most) => {
  const gate = await taking(t, "text");
  const keyed = (length) => ["app_put", { arg0: "", idempotency_key: "é".repeat(length) }];
  await refused(gate, "INVALID_ARGUMENT", /idempotency_key.*128/, ...keyed(most + 1));
  assert.equal((await gate.approve(...keyed(most))).write.state, "succeeded");
});

past("A canister's arguments, encoded", async (t, most) => {
  const gate = await taking(t, "text");
  const overhead = text("x".repeat(most - 100)).length - (most - 100);
  const words = new RegExp(`take ${most + 1} bytes.*2 MiB`);
  await refused(gate, "LIMIT_EXCEEDED", words, "app_put", { arg0: "x".repeat(most + 1 - overhead) });
  assert.equal(await gate.result("app_get", { arg0: "x".repeat(most - 1_000) }), null);
});

past("A result", async (t, most) => {
  const candid = "service : { long : () -> (text) query; short : () -> (text) query }";
  const room = most - JSON.stringify({ result: "", trust: "node-signed" }).length;
  const gate = await serving(t, { candid, queries: { long: text("x".repeat(room + 1)), short: text("x".repeat(room)) } });
  const long = await quickly(gate.call("app_long"));
  assert.deepEqual([JSON.stringify(long).length <= most, long.cut[0].size], [true, room + 1]);
  assert.equal((await gate.result("app_short")).length, room);
});

past("The tool list", async (t, most) => {
  const names = times(500, (n) => `m${n}`);
  const candid = `type Wide = record { ${times(40, (n) => `a_rather_long_field_name_${n} : opt text`).join("; ")} };
    service : { ${names.map((name) => `${name} : (Wide) -> (text) query`).join("; ")} }`;
  const gate = await serving(t, { candid, queries: Object.fromEntries(names.map((name) => [name, text(name)])) });
  await gate.result("list_methods", { target: "app" });

  const tools = await gate.tools();
  const size = JSON.stringify(tools).length;
  assert.ok(size > most * 0.9 && size <= most, `${size} characters`);
  const method = names.find((name) => !tools.some((tool) => tool.name === `app_${name}`));
  assert.equal(await gate.result("query", { target: "app", method }), method);
});

past("A listed schema", async (t, most) => {
  const gate = await taking(t, `record { inner : record { ${times(most / 30, (n) => `a_long_field_name_${n} : bool`).join(";")} } }`);
  await gate.result("list_methods", { target: "app" });
  const schema = JSON.stringify((await gate.tools()).find(({ name }) => name === "app_get").inputSchema);
  assert.ok(schema.length <= most && schema.includes("describe_method"), schema);
});

past("A listed schema's depth", async (t, most) => {
  for (const depth of [most, most + 1]) {
    const gate = await taking(t, `${"vec ".repeat(depth)}bool`);
    await gate.result("list_methods", { target: "app" });
    const schema = JSON.stringify((await gate.tools()).find(({ name }) => name === "app_get").inputSchema);
    assert.equal(schema.includes("describe_method"), depth > most, schema);
  }
});

past("A tool's name", async (t, most) => {
  const names = [most, most + 1].map((length) => "m".repeat(length - "app_".length));
  const candid = `service : { ${names.map((name) => `${name} : () -> () query`).join(";")} }`;
  const gate = await serving(t, { candid, queries: { [names[1]]: NOTHING } });
  const [fits, hashed] = (await gate.result("list_methods", { target: "app" })).methods.map(({ tool }) => tool);
  assert.deepEqual([fits, hashed.length, await gate.result(hashed)], [`app_${names[0]}`, most, null]);
});

past("A signature in `list_methods`", async (t, most) => {
  const gate = await taking(t, `record { ${"x".repeat(most)} : nat }`);
  const [{ signature }] = (await gate.result("list_methods", { target: "app" })).methods;
  assert.deepEqual([signature.length, signature.at(-1)], [most + 1, "…"]);
});

past("A doc comment", async (t, most) => {
  const gate = await serving(t, { candid: `service : {\n// ${"x".repeat(most + 1)}\nget : () -> () query }` });
  assertCut((await gate.result("describe_method", { target: "app", method: "get" })).doc.text, "x", most);
});

past("A reject's message in `detail`", async (t, most) => {
  const method = "x".repeat(most);
  const gate = await serving(t, { candid: `service : { ${method} : () -> () query }` });
  const { detail } = await refused(gate, "REJECTED", /reject/, "query", { target: "app", method });
  assert.deepEqual([detail.reject_message.length, detail.reject_message.at(-1)], [most + 1, "…"]);
});

past("An untrusted name in a message", async (t, most) => {
  const { message } = await refused(await taking(t, "text"), "INVALID_ARGUMENT", /unknown key/, "app_put", { ["x".repeat(most + 1)]: 1 });
  assertCut(message, "x", most);
});

past("An untrusted sentence in a message", async (t, most) => {
  const gate = await taking(t, "");
  gate.proxy.intercept(isQuery, () => ({ status: 500, body: "x".repeat(most + 1) }));
  assertCut((await refused(gate, "UNREACHABLE", /HTTP 500/, "app_get")).message, "x", most);
});

past("Known keys that a message names", async (t, most) => {
  const gate = await taking(t, `record { ${times(most + 1, (n) => `f${n} : nat`).join(";")} }`);
  const { message } = await refused(gate, "INVALID_ARGUMENT", /and more: see describe_method/, "app_put", { other: 1 });
  assert.equal(message.match(/"f\d+"/g).length, most);
});
