// What a limit counts, what it refuses, and when it gives a spend back.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { IDL } from "@icp-sdk/core/candid";

import { NO, YES } from "../support/client.mjs";
import { assertError, sharedReplica } from "../support/gate.mjs";
import { newPrincipal, startPlay, units } from "../support/play.mjs";
import { isCall, isQuery, reads } from "../support/proxy.mjs";
import { scratchFile } from "../support/scratch.mjs";
import { APPROVE, TRANSFER, assertSucceeded, leftToday, openWallet, recordOf } from "../support/wallet.mjs";

const play = sharedReplica(["probe"], startPlay);
const sideBySide = { concurrency: 3 };

async function limitedTo(t, limits, rest) {
  const wallet = await openWallet(t, play, { limits, ...rest });
  return { wallet, server: await wallet.serve() };
}

describe("amounts", sideBySide, () => {
  test("a spend equal to per_call passes, fee included, and one unit more does not", async (t) => {
    const { wallet, server } = await limitedTo(t, { per_call: "5" });
    const error = await wallet.assertRefused(server, "TX_CAP_EXCEEDED", TRANSFER, wallet.payment("4.99990001"));
    assert.match(error.message, /5\.00000001 PLAY/);
    assert.match(error.message, /\b5 PLAY/);
    assertSucceeded(await server.approve(TRANSFER, wallet.payment("4.9999")));
    assert.equal(await wallet.received(), units("4.9999"));
    assert.equal((await wallet.history()).length, 1);
  });

  test("spends that add up to per_day pass, and one unit more does not", async (t) => {
    const { wallet, server } = await limitedTo(t, { per_day: "5" });
    assertSucceeded(await server.approve(TRANSFER, wallet.payment("2.9999")));
    assert.equal(await leftToday(server), "2 PLAY");
    const error = await wallet.assertRefused(server, "DAILY_CAP_EXCEEDED", TRANSFER, wallet.payment("1.99990001"));
    assert.match(error.message, /\b2 PLAY/);
    assertSucceeded(await server.approve(TRANSFER, wallet.payment("1.9999")));
    assert.equal(await leftToday(server), "0 PLAY");
    await wallet.assertRefused(server, "DAILY_CAP_EXCEEDED", TRANSFER, wallet.payment("0"));
  });

  test("an amount that would wrap a machine integer is over the limit", async (t) => {
    const { wallet, server } = await limitedTo(t, { per_call: "5" });
    for (const bits of [64n, 128n, 256n]) {
      const amount = String(2n ** bits - 1n);
      await wallet.assertRefused(server, "TX_CAP_EXCEEDED", TRANSFER, wallet.payment("0", { amount }));
    }
  });

  test("a fee that the caller names counts", async (t) => {
    const { wallet, server } = await limitedTo(t, { per_call: "5" });
    await wallet.assertRefused(server, "TX_CAP_EXCEEDED", TRANSFER, wallet.payment("1", { fee: String(units("5")) }));
  });

  test("`call` by id and icrc2_transfer_from are held to the same limit", async (t) => {
    const { wallet, server } = await limitedTo(t, { per_call: "5" });
    const byId = { target: play.ledger.id, method: "icrc1_transfer", args: wallet.payment("6") };
    await wallet.assertRefused(server, "TX_CAP_EXCEEDED", "call", byId);
    const fromOwn = wallet.payment("6", { from: { owner: wallet.key.principal } });
    await wallet.assertRefused(server, "TX_CAP_EXCEEDED", "ledger_icrc2_transfer_from", fromOwn);
  });

  test("an open form reserves nothing, and a yes cannot exceed what is left by then", async (t) => {
    const { wallet, server } = await limitedTo(t, { per_day: "5" });
    const first = await server.ask(TRANSFER, wallet.payment("3"));
    assert.equal(await leftToday(server), "5 PLAY");
    assertSucceeded(await server.approve(TRANSFER, wallet.payment("4")));

    const refusal = await first.answer(YES);
    assertError(refusal, "DAILY_CAP_EXCEEDED");
    assert.deepEqual([refusal.write.state, await wallet.received()], ["refused", units("4")]);
  });

  test("a write's decimals are certified", async (t) => {
    const wallet = await openWallet(t, play, { limits: { per_call: "5" } });
    const asksDecimals = ({ method }) => ["icrc1_decimals", "icrc1_metadata"].includes(method);
    const server = await wallet.serve();
    assertSucceeded(await server.approve(TRANSFER, wallet.payment("1")));
    const asked = wallet.proxy.requests.filter(asksDecimals);
    assert.deepEqual([asked.some(isCall), asked.some(isQuery)], [true, false]);
  });
});

describe("recipients", sideBySide, () => {
  const OWNER = "k2t6j-2nvnp-4zjm3-25dtz-6xhaa-c7boj-5gayf-oj3xs-i43lp-teztq-6ae";
  const subaccount = (number) => String(number).padStart(64, "0");
  const to = (owner, number) => ({ to: { owner, subaccount: subaccount(number) }, amount: "1" });

  test("a principal is its default account, however that is spelt, and no other", async (t) => {
    const { wallet, server } = await limitedTo(t, { recipients: [OWNER] });
    assertSucceeded(await server.approve(TRANSFER, to(OWNER, 0)));
    await wallet.assertRefused(server, "RECIPIENT_NOT_ALLOWED", TRANSFER, to(OWNER, 1));
    await wallet.assertRefused(server, "RECIPIENT_NOT_ALLOWED", TRANSFER, wallet.payment("1"));
  });

  test("account text is that one subaccount", async (t) => {
    const { wallet, server } = await limitedTo(t, { recipients: [`${OWNER}-6cc627i.1`] });
    assertSucceeded(await server.approve(TRANSFER, to(OWNER, 1)));
    for (const other of [0, 2]) await wallet.assertRefused(server, "RECIPIENT_NOT_ALLOWED", TRANSFER, to(OWNER, other));
  });

  test("an account identifier is the account that it is made from", async (t) => {
    const ofAnonymous = "1c7a48ba6a562aa9eaa2481a9049cdf0433b9738c992d698c31d8abf89cadc79";
    const { wallet, server } = await limitedTo(t, { recipients: [ofAnonymous] });
    assertSucceeded(await server.approve(TRANSFER, to("2vxsx-fae", 0)));
    await wallet.assertRefused(server, "RECIPIENT_NOT_ALLOWED", TRANSFER, to("2vxsx-fae", 1));
  });

  test("bind spenders, and the payee of icrc2_transfer_from", async (t) => {
    const { wallet, server } = await limitedTo(t, { recipients: [OWNER] });
    await wallet.assertRefused(server, "RECIPIENT_NOT_ALLOWED", APPROVE, wallet.allowance("1"));
    const fromListed = wallet.payment("1", { from: { owner: OWNER } });
    await wallet.assertRefused(server, "RECIPIENT_NOT_ALLOWED", "ledger_icrc2_transfer_from", fromListed);
    assertSucceeded(await server.approve(APPROVE, wallet.allowance("1", { spender: { owner: OWNER } })));
  });

  test("an empty list allows nobody", async (t) => {
    const wallet = await openWallet(t, play, { limits: { recipients: [] } });
    await wallet.assertRefused(await wallet.serve(), "RECIPIENT_NOT_ALLOWED", TRANSFER, wallet.payment("1"));
  });
});

describe("allowances", sideBySide, () => {
  const UNLIMITED = { amount: String(2n ** 64n - 1n) };

  test("count when they are granted, with their fee", async (t) => {
    const { wallet, server } = await limitedTo(t, { per_call: "4", per_day: "5" });
    await wallet.assertRefused(server, "TX_CAP_EXCEEDED", APPROVE, wallet.allowance("4"));
    assertSucceeded(await server.approve(APPROVE, wallet.allowance("3.9999")));
    assert.equal(await leftToday(server), "1 PLAY");
    await wallet.assertRefused(server, "DAILY_CAP_EXCEEDED", TRANSFER, wallet.payment("1"));
  });

  test("can be lowered and revoked past every limit, and not raised", async (t) => {
    const wallet = await openWallet(t, play);
    assertSucceeded(await (await wallet.serve()).approve(APPROVE, wallet.allowance("10")));
    wallet.configure({ limits: { per_call: "1", per_day: "1", recipients: [newPrincipal()] } });
    const server = await wallet.serve();
    const parties = { account: { owner: wallet.key.principal }, spender: { owner: wallet.payee } };

    for (const tokens of ["8", "0"]) {
      assertSucceeded(await server.approve(APPROVE, wallet.allowance(tokens)));
      assert.equal((await server.result("ledger_icrc2_allowance", parties)).allowance, String(units(tokens)));
    }
    const { error } = await server.call(APPROVE, wallet.allowance("2"));
    assert.match(error.code, /CAP_EXCEEDED|RECIPIENT_NOT_ALLOWED/);
    assert.equal(wallet.updates().length, 3);
  });

  test("are lowered only from the amount that was seen, so a spender who draws first gains nothing", async (t) => {
    const { wallet, server } = await limitedTo(t, { per_day: "10.0001" });
    assertSucceeded(await server.approve(APPROVE, wallet.allowance("10")));
    assertSucceeded(await server.approve(APPROVE, wallet.allowance("8")));
    const Guarded = IDL.Record({ expected_allowance: IDL.Opt(IDL.Nat) });
    assert.deepEqual(IDL.decode([Guarded], wallet.updates()[1].arg), [{ expected_allowance: [units("10")] }]);
  });

  test("above the total supply are refused, even with no limits", async (t) => {
    const { wallet, server } = await limitedTo(t, undefined);
    const error = await wallet.assertRefused(server, "UNLIMITED_APPROVAL", APPROVE, wallet.allowance("0", UNLIMITED));
    assert.match(error.message, /allow_unlimited/);
  });

  test("above the total supply are granted with allow_unlimited, but never past a limit", async (t) => {
    const { wallet, server } = await limitedTo(t, undefined, { allow_unlimited: true });
    const { form, answer } = await server.ask(APPROVE, wallet.allowance("0", UNLIMITED));
    assert.match(form.message, /unlimited/i);
    assertSucceeded(await answer(YES));

    wallet.configure({ allow_unlimited: true, limits: { per_call: "5" } });
    const toAnother = { ...UNLIMITED, spender: { owner: newPrincipal() } };
    await wallet.assertRefused(await wallet.serve(), "TX_CAP_EXCEEDED", APPROVE, toAnother);
  });
});

describe("SPEND_UNKNOWN refuses", sideBySide, () => {
  test("a write of a limited ledger that is no transfer or allowance", async (t) => {
    const { wallet, server } = await limitedTo(t, { per_day: "5" });
    await wallet.assertRefused(server, "SPEND_UNKNOWN", "ledger_faucet", { owner: wallet.payee });
  });

  test("every write when a limit is finer than the token, and reads go on", async (t) => {
    const { wallet, server } = await limitedTo(t, { per_call: "5.000000001" });
    const error = await wallet.assertRefused(server, "SPEND_UNKNOWN", TRANSFER, wallet.payment("1"));
    assert.match(error.message, /per_call|5\.000000001/);
    assert.equal(await server.result("ledger_icrc1_symbol"), "PLAY");
  });

  test("every write when the canister is no token", async (t) => {
    const { wallet, server } = await limitedTo(t, { per_day: "5" }, { id: play.ids.probe });
    await wallet.assertRefused(server, "SPEND_UNKNOWN", "ledger_bump");
  });

  test("a transfer whose .did file disguises the amount", async (t) => {
    // Candid knows a field by its hash, and 3573748184 is that of `amount`.
    const disguised = "record { to : record { owner : principal }; 3573748184 : nat }";
    const did = scratchFile(t, "disguised.did", `service : { icrc1_transfer : (${disguised}) -> (reserved) }`);
    const { wallet, server } = await limitedTo(t, { per_call: "5" }, { did });
    const { error } = await server.call(TRANSFER, { to: { owner: wallet.payee }, _3573748184_: String(units("6")) });
    assert.match(error.code, /^(SPEND_UNKNOWN|TX_CAP_EXCEEDED)$/);
    assert.deepEqual([server.forms, wallet.updates()], [[], []]);
  });
});

describe("a spend", sideBySide, () => {
  const released = async (server, { write }) => (await recordOf(server, write.id)).spends.map((spend) => spend.released);

  test("is never made for a call that is declined", async (t) => {
    const { wallet, server } = await limitedTo(t, { per_day: "5" });
    assertError(await (await server.ask(TRANSFER, wallet.payment("3"))).answer(NO), "NOT_APPROVED");
    assert.equal(await leftToday(server), "5 PLAY");
  });

  test("is released when the ledger answers with an error", async (t) => {
    const { wallet, server } = await limitedTo(t, { per_day: "1500" });
    const answer = await server.approve(TRANSFER, wallet.payment("900", { created_at_time: "1" }));
    assert.equal(assertError(answer, "METHOD_ERROR", "yes").detail.tag, "TooOld");
    assert.deepEqual([await released(server, answer), await leftToday(server)], [[true], "1500 PLAY"]);
  });

  test("is released when the recheck fails", async (t) => {
    const { wallet, server } = await limitedTo(t, { per_day: "5" });
    const { answer } = await server.ask(TRANSFER, wallet.payment("3"));
    const restore = wallet.proxy.intercept(reads("module_hash"), () => ({ status: 403, body: "no" }));
    assertError(await answer(YES), "UNREACHABLE");
    restore();
    assert.deepEqual([await leftToday(server), wallet.updates()], ["5 PLAY", []]);
  });
});
