// `holdings`, `transaction` and wider reads, on ledgers. CHAINGATE_ICRC_LEDGER and CHAINGATE_ICP_LEDGER add DFINITY's own.

import assert from "node:assert/strict";
import { test } from "node:test";

import { IDL } from "@icp-sdk/core/candid";
import { Principal } from "@icp-sdk/core/principal";

import { accountIdentifier } from "../support/accounts.mjs";
import { assertRefused, openGate, sharedReplica } from "../support/gate.mjs";
import { dfinityPlay, loggedPlay } from "../support/ledgers.mjs";
import { newPrincipal, ownPlay } from "../support/play.mjs";
import { stub, text } from "../support/stub.mjs";
import { APPROVE, TRANSFER, openWallet } from "../support/wallet.mjs";

const replica = sharedReplica();
const { Nat, Nat8, Nat64, Opt, Record, Text, Variant, Vec } = IDL;
const FACTS = { icrc1_symbol: text("STUB"), icrc1_decimals: IDL.encode([Nat8], [2]), icrc1_balance_of: IDL.encode([Nat], [150n]) };

test("holdings gives the balance, the limits, and the allowances of contacts that still stand", async (t) => {
  const wallet = await openWallet(t, await ownPlay(t));
  wallet.configure({ limits: { per_day: "20" } }, { contacts: { alice: wallet.payee, bob: newPrincipal() } });
  const server = await wallet.serve();
  await server.approve(APPROVE, wallet.allowance(3, { expires_at: "2h" }));
  const { assets: [{ formatted, limits, allowances, incomplete }] } = await server.result("holdings");
  assert.deepEqual([formatted, limits.left_today, allowances.map((it) => [it.name, it.formatted])], ["999.9999 PLAY", "16.9999 PLAY", [["alice", "3 PLAY"]]]);
  assert.ok(Date.parse(allowances[0].expires) > Date.now());
  assert.match(incomplete, /only contacts and listed canisters/);
  assert.equal((await server.result("holdings", { owner: "alice" })).assets[0].formatted, "0 PLAY");
});

test("holdings takes a ledger's own list of allowances, less those of other subaccounts and those that have lapsed", async (t) => {
  const [owner, spender] = [newPrincipal(), newPrincipal()];
  const Account = Record({ owner: IDL.Principal, subaccount: Opt(Vec(Nat8)) });
  const entry = (subaccount, expires_at) => ({ from_account: { owner: Principal.from(owner), subaccount }, to_spender: { owner: Principal.from(spender), subaccount: [] }, allowance: 25n, expires_at });
  const Listed = Variant({ Ok: Vec(Record({ from_account: Account, to_spender: Account, allowance: Nat, expires_at: Opt(Nat64) })) });
  const icrc103_get_allowances = IDL.encode([Listed], [{ Ok: [entry([], []), entry([], [1n]), entry([new Uint8Array(32).fill(1)], [])] }]);
  const candid = `service : { ${["balance_of", "decimals", "fee", "symbol", "transfer"].map((it) => `icrc1_${it} : () -> ()`).join(";")} }`;
  const gate = await openGate(t, replica, { canisters: { ledger: await replica.manager.deploy(stub({ candid, queries: { ...FACTS, icrc103_get_allowances } })) } });
  const { assets } = await gate.result("holdings", { owner });
  assert.deepEqual(assets, [{ target: "ledger", owner, amount: "150", formatted: "1.5 STUB", trust: "node-signed", allowances: [{ spender, amount: "25", formatted: "0.25 STUB" }] }]);
});

const real = Object.entries({ icrc: process.env.CHAINGATE_ICRC_LEDGER, icp: process.env.CHAINGATE_ICP_LEDGER }).filter(([, path]) => path);
for (const [kind, start] of [["archiving", loggedPlay], ...real.map(([name, path]) => [name, dfinityPlay(name, path)])]) {
  test(`transaction reads the blocks of an ${kind} ledger as payments`, async (t) => {
    const wallet = await openWallet(t, await start(t));
    const server = await wallet.serve();
    const { result: id } = await server.approve(TRANSFER, wallet.payment("1.5", { memo: Buffer.from("rent").toString("hex") }));
    await server.approve(TRANSFER, wallet.payment(2));
    const [from, to] = [wallet.key.principal, wallet.payee].map((it) => (kind === "icp" ? accountIdentifier(it) : it));

    const { result, trust } = await server.call("transaction", { target: "ledger", id });
    assert.deepEqual([trust, result.kind, result.moved], ["certified", "transfer", [{ asset: wallet.play.ledger.id, amount: "150000000", formatted: "1.5 PLAY", from, to }]]);
    assert.ok(Math.abs(Date.parse(result.time) - Date.now()) < 120_000, result.time);
    // Our own ledger logs neither.
    assert.deepEqual([result.fee, result.memo?.text], kind === "archiving" ? [null, undefined] : ["0.0001 PLAY", "rent"]);
    const unlisted = await openGate(t, wallet.play, { canisters: {} });
    assert.match((await unlisted.call("transaction", { target: wallet.play.ledger.id, id })).warnings.join(), /not listed/);
    const mint = await server.result("transaction", { target: "ledger", id: "0" });
    assert.deepEqual([mint.kind, mint.amount, mint.to], ["mint", "1000 PLAY", from]);
    for (const absent of ["99", "0x01"]) await wallet.assertRefused(server, "INVALID_ARGUMENT", "transaction", { target: "ledger", id: absent });

    const [, , row] = (await wallet.run(["history", "--csv", "--target", "ledger"])).stdout.split("\n");
    assert.match(row, new RegExp(`,1.5,PLAY,.*,1.5001 PLAY,0.0001 PLAY,${id},`));
  });
}

test("query reads a ledger that publishes no interface, and trusts it for nothing more", async (t) => {
  const [gate, target] = [await openGate(t, replica), await replica.manager.deploy(stub({ queries: FACTS }))];
  const read = { target, method: "icrc1_balance_of", args: { owner: newPrincipal() } };
  const { formatted, warnings } = await gate.call("query", read);
  assert.equal(formatted, "1.5 STUB");
  assert.match(warnings.join(), /not listed/);
  await assertRefused(gate, "INTERFACE_UNCERTIFIED", "query", { ...read, certified: true });
  await assertRefused(gate, "TARGET_NOT_LISTED", "call", { target, method: "icrc1_transfer", args: { to: newPrincipal(), amount: "1" } });
  await assertRefused(gate, "INVALID_ARGUMENT", "query", { ...read, block: "1" });
  assert.ok(!(await gate.toolNames()).includes("holdings"));
});

test("query keeps the fields that are named", async (t) => {
  const reply = IDL.encode([Vec(Record({ id: Nat8, text: Text }))], [[{ id: 1, text: "long" }, { id: 2, text: "longer" }]]);
  const target = await replica.manager.deploy(stub({ candid: "service : { all : () -> (vec record { id : nat8; \"text\" : text }) query }", queries: { all: reply } }));
  const gate = await openGate(t, replica);
  assert.deepEqual(await gate.result("query", { target, method: "all", fields: ["id"] }), [{ id: 1 }, { id: 2 }]);
  assert.match((await assertRefused(gate, "INVALID_ARGUMENT", "query", { target, method: "all", fields: ["txt"] })).message, /text/);
});
