// Arguments as Candid text, and canisters that publish no interface.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { gunzipSync } from "node:zlib";

import { IDL } from "@icp-sdk/core/candid";
import { Principal } from "@icp-sdk/core/principal";

import { assertError, assertRefused, openGate, sharedReplica } from "../support/gate.mjs";
import { ledgerAt, ownPlay, units } from "../support/play.mjs";
import { fixture, management } from "../support/replica.mjs";
import { stub, text } from "../support/stub.mjs";
import { TRANSFER, assertSucceeded, openWallet } from "../support/wallet.mjs";

const replica = sharedReplica(["mirror"]);
const OWNER = "2vxsx-fae";
const paying = (rest) => `(record { to = record { owner = principal "${OWNER}" }; ${rest} })`;

describe("Candid text", () => {
  test("reaches a canister as the same values", async (t) => {
    const gate = await openGate(t, replica);
    const mirror = (method, candid) => gate.result("query", { target: "mirror", method, candid });
    const sample = `(record { natural = 340_282_366_920_938_463_463_374_607_431_768_211_456; integer = -5; wide = 0xff : nat64; narrow = -3; float = 1.5; // a comment
      words = "a\\"\\u{5d0}"; flag = true; who = principal "${OWNER}"; bytes = blob "\\00\\ffA"; maybe = opt null; pairs = vec { record { 1; "one" } }; choices = vec { variant { Plain }; variant { Count = 2 } } })`;
    assert.deepEqual(await mirror("sample", sample), {
      natural: String(2n ** 128n), integer: "-5", wide: "255", narrow: -3, float: 1.5, words: 'a"א', flag: true, who: OWNER, bytes: "00ff41",
      maybe: { some: null }, pairs: [[1, "one"]], choices: [{ tag: "Plain" }, { tag: "Count", value: "2" }],
    });
    assert.deepEqual(await mirror("swap", '(7, "x")'), ["x", "7"]);
    assert.equal(await mirror("total", `${"/**/".repeat(50_000)}()`), "0");
  });

  test("is refused, with nothing sent, where Candid's own rules would drop or guess a value", async (t) => {
    const gate = await openGate(t, replica);
    for (const [candid, cause] of [
      [paying('amount = 1; memmo = opt "x"'), /arg0: it has no "memmo"/],
      [paying('amount = 1; fee = opt "5"'), /arg0\.fee: expected "nat"/],
      [`(record { to = record { owner = principal "${OWNER}"; subaccount = opt blob "a" } : record { owner : principal }; amount = 1 })`, /cannot be an annotation/],
      [paying("amount = 1; fee = (opt 5 : reserved) : opt nat"), /cannot be an annotation/],
      [paying("amount = -1"), /amount/],
      [paying("amount = 0X1F"), /hex starts with 0x/],
      [paying('memo = opt "\\ff"; amount = 1'), /unicode/],
      [paying(""), /amount/],
      [`${paying("amount = 1").slice(0, -1)}, 2)`, /takes 1 arguments, not 2/],
      ["record { amount = 1 }", /in parentheses/],
      [`(${"opt ".repeat(50_000)}1)`, /nested over/],
    ]) assert.match((await assertRefused(gate, "INVALID_ARGUMENT", "call", { target: "mirror", method: "pay", candid })).message, cause);
    await assertRefused(gate, "INVALID_ARGUMENT", "call", { target: "mirror", method: "tip", candid: "(1)", args: { amount: "2" } });
  });

  test("makes the same payment as JSON does", async (t) => {
    const wallet = await openWallet(t, await ownPlay(t));
    const [server, idempotency_key] = [await wallet.serve(), "rent"];
    const candid = `(record { to = record { owner = principal "${wallet.payee}" }; amount = 150_000_000; memo = opt vec { 104; 105 } })`;
    assertSucceeded(await server.approve("call", { target: "ledger", method: "icrc1_transfer", candid, idempotency_key }));
    const again = await server.call(TRANSFER, { to: wallet.payee, amount: "1.5 PLAY", memo: { utf8: "hi" }, idempotency_key });
    assert.deepEqual([again.replayed, await wallet.play.ledger.balance(wallet.payee)], [true, units("1.5")]);
    const { memo } = (await server.tools()).find(({ name }) => name === TRANSFER).inputSchema.properties;
    assert.deepEqual(memo.anyOf.map(({ type, required }) => [type, required]), [["object", ["utf8"]], ["string", undefined]]);
  });
});

describe("with no interface published", () => {
  test("a listed ledger pays and approves, inside its limits", async (t) => {
    const play = await ownPlay(t);
    const wasm = gunzipSync(readFileSync(new URL("../../../crates/sandbox/ledger/ledger.wasm.gz", import.meta.url)));
    wasm.write("unread", wasm.indexOf("icp:public candid:service") + "icp:public ".length);
    const ledger = ledgerAt(play, await management(play).deploy(wasm));
    const wallet = await openWallet(t, { ...play, ledger });
    wallet.configure({ limits: { per_call: "2" } });
    const server = await wallet.serve();
    assert.match(JSON.stringify(await server.result("list_methods", { target: "ledger" })), /"built-in"/);
    assertSucceeded(await server.approve(TRANSFER, { to: wallet.payee, amount: "1.5 PLAY" }));
    assertSucceeded(await server.approve("ledger_icrc2_approve", { spender: wallet.payee, amount: "1 PLAY" }));
    assert.equal((await server.call(TRANSFER, { to: wallet.payee, amount: "3 PLAY" })).error.code, "TX_CAP_EXCEEDED");
    assert.equal(await ledger.balance(wallet.payee), units("1.5"));
  });

  test("a collection has ICRC-7 and 37, and no ICRC-1", async (t) => {
    const { Nat, Nat8, Null, Opt, Record, Variant, Vec } = IDL;
    const owners = IDL.encode([Vec(Opt(Record({ owner: IDL.Principal, subaccount: Opt(Vec(Nat8)) })))], [[[{ owner: Principal.from(OWNER), subaccount: [] }], []]]);
    const results = (each) => IDL.encode([Vec(Opt(Variant({ Ok: Nat, Err: Variant({ Unauthorized: Null }) })))], [[[each]]]);
    const updates = { icrc7_transfer: results({ Ok: 9n }), icrc37_transfer_from: results({ Err: { Unauthorized: null } }) };
    const nft = await replica.manager.deploy(stub({ queries: { icrc7_symbol: text("ART"), icrc7_owner_of: owners }, updates }));
    const gate = await openGate(t, replica, { canisters: { nft } });
    const names = await gate.toolNames();
    assert.deepEqual(["icrc37_approve_tokens", "icrc3_get_blocks", "icrc1_transfer"].map((it) => names.includes(`nft_${it}`)), [true, true, false]);
    assert.deepEqual(await gate.result("nft_icrc7_owner_of", { token_ids: ["1", "2"] }), [{ owner: OWNER, subaccount: null }, null]);
    const { result } = await gate.approve("nft_icrc7_transfer", { transfers: [{ to: { owner: gate.key.principal }, token_id: "1" }] });
    assert.deepEqual(result, [{ tag: "Ok", value: "9" }]);
    const transfers = [{ from: { owner: OWNER }, to: { owner: gate.key.principal }, token_id: "1" }];
    assertError(await gate.approve("nft_icrc37_transfer_from", { transfers }), "METHOD_ERROR", "yes");
  });
});

test("approve, deposit and swap on a small exchange is one batch, whose calls may be Candid text", async (t) => {
  const wallet = await openWallet(t, await ownPlay(t));
  const manager = management(wallet.play);
  const [dex, other] = [await manager.deploy(fixture("exchange")), ledgerAt(wallet.play, await manager.deploy(fixture("ledger")))];
  await other.fund(dex);
  wallet.configure({}, { canisters: { ledger: { id: wallet.play.ledger.id }, other: { id: other.id }, dex: { id: dex } } });
  const server = await wallet.serve();
  const calls = [
    { target: "ledger", method: "icrc2_approve", args: { spender: "dex", amount: "5.0001 PLAY" } },
    { target: "dex", method: "deposit", candid: `(record { token = principal "${wallet.play.ledger.id}"; amount = 500_000_000 })` },
    { target: "dex", method: "swap", args: { sell: "ledger", buy: "other", amount: "500000000", min_out: "990000000" } },
  ];
  assertSucceeded(await server.approve("batch", { calls }));
  assert.deepEqual([await other.balance(wallet.key.principal), server.forms.length], [units("10"), 1]);
});

test("a tool is found under the name that another server for canisters gives it", async (t) => {
  const [long, twin] = ["get_the_number_of_transactions_in_a_day", "list_everything_that_there_is_to_list_by_"];
  const names = ["get", "a.b", long, `${twin}age`, `${twin}size`];
  const module = stub({ candid: `service : { ${names.map((name) => `"${name}" : () -> (text) query;`).join(" ")} }`, queries: Object.fromEntries(names.map((name) => [name, text(name)])) });
  const gate = await openGate(t, replica, { canisters: { "my-app": await replica.manager.deploy(module) } });
  const hashed = (name) => `${`my-app_${name}`.slice(0, 31)}_0badf00d`;
  assert.deepEqual([await gate.result("my-app_get"), await gate.result(hashed("a_b")), await gate.result(hashed(long))], ["get", "a.b", long]);
  for (const name of [hashed(twin), hashed("get"), hashed("get_the")]) await assert.rejects(gate.call(name), /There is no tool/);
});
