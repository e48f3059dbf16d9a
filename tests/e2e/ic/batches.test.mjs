// Batches of updates, and an account's payments.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { IDL } from "@icp-sdk/core/candid";
import { Principal } from "@icp-sdk/core/principal";

import { NO, YES } from "../support/client.mjs";
import { assertError } from "../support/gate.mjs";
import { dfinityPlay, loggedPlay } from "../support/ledgers.mjs";
import { newPrincipal, ownPlay, units } from "../support/play.mjs";
import { isCall } from "../support/proxy.mjs";
import { management, unverified } from "../support/replica.mjs";
import { stub } from "../support/stub.mjs";
import { readForm } from "../support/tokens.mjs";
import { TRANSFER, assertSucceeded, openUnattended, openWallet } from "../support/wallet.mjs";

const transfer = (args) => ({ target: "ledger", method: "icrc1_transfer", args });
const deploy = (play, canister) => management(unverified(play)).deploy(stub(canister));

test("a payroll of 20 leads with its total, and lists every payee", async (t) => {
  const [wallet, payees] = [await openWallet(t, await ownPlay(t)), Array.from({ length: 20 }, newPrincipal)];
  const server = await wallet.serve();
  const payroll = (amount) => ["batch", { calls: payees.map((to) => transfer({ to, amount })) }];
  assert.match((await wallet.assertRefused(server, "SIMULATION_FAILED", ...payroll("50 PLAY"))).message, /may take 1000\.002 PLAY/);
  const { form, answer } = await server.ask(...payroll("2 PLAY"));
  const { headline, fact } = readForm(form);
  assert.deepEqual([headline, fact("Pays")], ["Pay 40.002 PLAY in 20 calls", "40.002 PLAY in all, with the fees"]);
  assert.deepEqual(fact("To").split("\n"), payees.map((it, at) => `${it} (not listed), 2 PLAY + 0.0001 fee (call ${at + 1})`));
  assertSucceeded(await answer(YES));
  for (const payee of payees) assert.equal(await wallet.play.ledger.balance(payee), units("2"));
});

test("fifty transfers behind mainnet's latency take under a quarter of the time of fifty in turn", async (t) => {
  const wallet = await openUnattended(t, await ownPlay(t));
  const server = await wallet.serve();
  assertSucceeded(await server.call(TRANSFER, wallet.payment("1")));
  wallet.proxy.intercept(() => true, (forward, request) => sleep(isCall(request) ? 1_500 : 100).then(() => forward()));
  const seconds = async (...call) => {
    const began = performance.now();
    assertSucceeded(await server.call(...call));
    return (performance.now() - began) / 1_000;
  };
  const one = await seconds(TRANSFER, wallet.payment("2"));
  const fifty = await seconds("batch", { calls: Array.from({ length: 50 }, (_, at) => transfer(wallet.payment((at + 1) / 100))) });
  t.diagnostic(`one ${one.toFixed(1)} s, fifty ${fifty.toFixed(1)} s`);
  assert.ok(fifty < (50 * one) / 4, `${fifty} s against ${one} s for one`);
});

test("an allowance is revoked if the deposit after it fails, and the key then sends only what never ran", async (t) => {
  const wallet = await openWallet(t, await ownPlay(t));
  const refusal = IDL.encode([IDL.Variant({ Err: IDL.Text })], [{ Err: "closed" }]);
  const id = await deploy(wallet.play, { candid: "service : { deposit : () -> (variant { Ok; Err : text }) }", updates: { deposit: refusal } });
  wallet.configure({}, { canisters: { ledger: { id: wallet.play.ledger.id }, dex: { id } } });
  const server = await wallet.serve();
  const calls = [{ target: "ledger", method: "icrc2_approve", args: { spender: "dex", amount: "5 PLAY" } }, { target: "dex", method: "deposit" }, transfer(wallet.payment("1"))];
  const { form, answer } = await server.ask("batch", { calls, idempotency_key: "k" });
  assert.match(readForm(form).fact("Pays"), /unknown: .*\(call 2\)/);
  const { detail } = assertError(await answer(YES), "METHOD_ERROR", "yes");
  assert.deepEqual([detail.calls.map(({ sent }) => sent), detail.cause, detail.clean_ups[0].state], [["yes", "yes", "no"], "closed", "succeeded"]);
  assert.deepEqual((await server.result("holdings")).assets[0].allowances, []);

  const again = await server.ask("batch", { calls, idempotency_key: "k" });
  assert.match(readForm(again.form).fact("Skipped"), /^2 of its 3 calls/);
  assert.match(readForm(again.form).warnings, /Call 2 was sent before and is not sent again, though its state is failed/);
  assert.match(assertError(await again.answer(NO), "NOT_APPROVED").message, /sent 2 of its calls before/);
  await server.approve("batch", { calls, idempotency_key: "k" });
  assert.deepEqual(wallet.updates().map(({ method }) => method), ["icrc2_approve", "deposit", "icrc2_approve", "icrc1_transfer"]);
});

const real = Object.entries({ icrc: process.env.CHAINGATE_ICRC_LEDGER, icp: process.env.CHAINGATE_ICP_LEDGER }).filter(([, path]) => path);
for (const [kind, start] of [["archiving", loggedPlay], ...real.map(([name, path]) => [name, dfinityPlay(name, path)])]) {
  test(`an account's history on the ${kind} ledger reads as payments, with an index or without`, async (t) => {
    const wallet = await openWallet(t, await start(t));
    const server = await wallet.serve();
    const calls = Array.from({ length: 22 }, (_, at) => transfer(wallet.payment((at + 1) / 100, { memo: { utf8: `invoice ${at + 1}` } })));
    const blocks = (await server.approve("batch", { calls })).result.calls.map(({ result }) => BigInt(result));
    const first = await server.result("payments", { target: "ledger", owner: wallet.payee });
    const rest = await server.result("payments", { target: "ledger", owner: wallet.payee, before: first.before });
    const all = [...first.payments, ...rest.payments];
    assert.deepEqual([first.payments.length, rest.before, new Set(all.map(({ index }) => index)).size], [20, null, 22]);
    for (const { amount, memo, time } of all) {
      // Only DFINITY's ledgers keep the memo.
      const invoice = `invoice ${Math.round(parseFloat(amount) * 100)}`;
      assert.deepEqual([memo?.text, Date.parse(time) > 0], [kind === "archiving" ? undefined : invoice, true]);
    }

    // The first block is someone else's, and an index can neither make it the payee's nor repeat one.
    const Id = kind === "icp" ? IDL.Nat64 : IDL.Nat;
    const listed = IDL.encode([IDL.Variant({ Ok: IDL.Record({ transactions: IDL.Vec(IDL.Record({ id: Id })) }) })], [{ Ok: { transactions: [{ id: blocks[4] }, { id: blocks[4] }, { id: 0n }] } }]);
    const queries = { ledger_id: IDL.encode([IDL.Principal], [Principal.from(wallet.play.ledger.id)]), get_account_transactions: listed };
    const id = await deploy(wallet.play, { candid: "service : {}", queries });
    wallet.configure({}, { canisters: { ledger: { id: wallet.play.ledger.id }, index: { id } } });
    const indexed = await (await wallet.serve()).result("payments", { target: "ledger", owner: wallet.payee });
    assert.deepEqual([indexed.payments.map(({ amount }) => parseFloat(amount)), indexed.found_by.includes(id)], [[0.05], true]);
  });
}
