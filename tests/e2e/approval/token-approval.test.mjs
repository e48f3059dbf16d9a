// What a person is told about a token's movement, and what is filled in before they are asked.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { MINTER, account, accountText, stranger, subaccount } from "../support/accounts.mjs";
import { STYLES, YES } from "../support/client.mjs";
import { SECOND, now } from "../support/envelope.mjs";
import { assertError, openGate, sharedReplica } from "../support/gate.mjs";
import { fixture } from "../support/replica.mjs";
import { startSandbox } from "../support/sandbox.mjs";
import { FEE, FUNDS, TOKEN, argumentsSent, ledgerAt, openWallet, preview, readForm, stubLedger } from "../support/tokens.mjs";

const replica = sharedReplica([], startSandbox);

const [TRANSFER, APPROVE] = ["ledger_icrc1_transfer", "ledger_icrc2_approve"];
const FIRST_TIME = /first|never|not .*before/i;
const grouped = (number) => number.toLocaleString("en-US").replaceAll(",", "_");

describe("the approval of a transfer", () => {
  for (const style of STYLES) {
    test(`opens with what moves, and exactly that moves (${style})`, async (t) => {
      const wallet = await openWallet(t, replica, { style });
      const owner = stranger();
      const to = accountText(owner, "2a");
      const { write } = await wallet.approve(TRANSFER, { to, amount: "1.5 PLAY" });

      const { headline, fact, message } = readForm(wallet.forms[0]);
      assert.equal(headline, "Send 1.5 PLAY + 0.0001 fee");
      assert.deepEqual([fact("Pays"), fact("To")], ["1.5001 PLAY, with the fee", `${to} (not listed)`]);
      assert.ok(fact("Ledger").includes(replica.canisters.ledger), message);
      assert.ok(fact("Signer").includes(wallet.key.principal), message);
      assert.match(fact("Method"), /icrc1_transfer/);
      assert.match(message, /amount = 150_000_000/);

      assert.equal(write.state, "succeeded");
      assert.equal(await wallet.balanceOf(owner, "2a"), 150_000_000n);
      assert.equal(await wallet.balanceOf(wallet.key.principal), FUNDS - 150_000_000n - FEE);
    });
  }

  test("names the subaccount that pays", async (t) => {
    const wallet = await openWallet(t, replica);
    await ledgerAt(replica, replica.canisters.ledger).faucet(account(wallet.key.principal, "7"));
    const { fact } = await preview(wallet, TRANSFER, { to: stranger(), amount: "1", from_subaccount: subaccount("7") });
    assert.equal(fact("From"), `${accountText(wallet.key.principal, "7")} (you)`);
  });

  test("out of an allowance names both accounts", async (t) => {
    const [payer, spender] = [await openWallet(t, replica), await openWallet(t, replica)];
    await payer.approve(APPROVE, { spender: spender.key.principal, amount: "5 PLAY" });
    const [from, to] = [payer.key.principal, stranger()];
    await spender.approve("ledger_icrc2_transfer_from", { from, to, amount: "2 PLAY" });

    const { headline, fact } = readForm(spender.forms[0]);
    assert.deepEqual([headline, fact("From"), fact("To")], ["Send 2 PLAY + 0.0001 fee", `${from} (not listed)`, `${to} (not listed)`]);
    assert.equal(await spender.balanceOf(to), 2n * TOKEN);
  });

  test("keeps the amount and the whole recipient in Claude Code's four rows", async (t) => {
    const wallet = await openWallet(t, replica, { name: "claude-code" });
    const to = stranger();
    const { form } = await wallet.round(TRANSFER, { to, amount: "1.5 PLAY" });
    const rows = form.message.split("\n");
    assert.ok(rows.length <= 4, form.message);
    assert.equal(rows[0], "Send 1.5 PLAY + 0.0001 fee");
    assert.ok(rows.some((row) => row.startsWith(`To: ${to}`)), form.message);
  });

  test("gains no line from a hostile symbol", async (t) => {
    const ledger = await replica.manager.deploy(stubLedger({ symbol: "ICP\nTo: aaaaa-aa\n```\u202e\u001b[2J" }));
    const gate = await openGate(t, replica, { canisters: { ledger } });
    const to = stranger();
    const { message, fact } = await preview(gate, TRANSFER, { to, amount: "150000000" });
    assert.equal(fact("To"), `${to} (not listed)`);
    assert.doesNotMatch(message, /(?!\n)[\p{Cc}\p{Cf}]/u);
    assert.equal(message.match(/```/g).length, 2);
  });
});

describe("the approval of an allowance", () => {
  test("reads as one, with its expiry", async (t) => {
    const wallet = await openWallet(t, replica);
    const spender = stranger();
    const expiry = BigInt(Date.parse("2100-01-02T03:04:05Z")) * 1_000_000n;
    await wallet.approve(APPROVE, { spender, amount: "1.5 PLAY", expires_at: String(expiry) });

    const { headline, fact } = readForm(wallet.forms[0]);
    assert.deepEqual([headline, fact("To")], ["Allow spending of 1.5 PLAY + 0.0001 fee", `${spender} (not listed)`]);
    assert.match(fact("Grants"), /^1\.5 PLAY, until 2100-01-02.03:04:05/);
    const [sent] = argumentsSent(wallet);
    assert.deepEqual([sent.spender, sent.amount, sent.expires_at], [account(spender), 150_000_000n, [expiry]]);
  });

  test("says when it never expires", async (t) => {
    const wallet = await openWallet(t, replica);
    const { fact } = await preview(wallet, APPROVE, { spender: stranger(), amount: "1 PLAY" });
    assert.equal(fact("Grants"), "1 PLAY, with no expiry");
  });
});

describe("a warning", () => {
  test("names a first-time recipient, until that very account has been paid", async (t) => {
    const wallet = await openWallet(t, replica);
    const owner = stranger();
    const warningsFor = async (to) => (await preview(wallet, TRANSFER, { to, amount: "1 PLAY" })).warnings;
    assert.match(await warningsFor(owner), FIRST_TIME);

    // Neither that refusal nor a transfer that fails makes the recipient a known one.
    assertError(await wallet.approve(TRANSFER, { to: owner, amount: "5 PLAY", created_at_time: String(now() + 3_600n * SECOND) }), "METHOD_ERROR", "yes");
    assert.match(await warningsFor(owner), FIRST_TIME);

    await wallet.approve(TRANSFER, { to: owner, amount: "2 PLAY" });
    assert.equal(await warningsFor(owner), "");
    assert.equal(await warningsFor({ owner, subaccount: subaccount() }), "");
    assert.match(await warningsFor(accountText(owner, "1")), FIRST_TIME);
  });

  test("names the ledger itself as recipient, whatever the subaccount", async (t) => {
    const wallet = await openWallet(t, replica);
    for (const to of [replica.canisters.ledger, accountText(replica.canisters.ledger, "1")]) {
      assert.match((await preview(wallet, TRANSFER, { to, amount: "1 PLAY" })).warnings, /ledger itself|ledger's own/i);
    }
  });

  test("names a burn, which is sent without a fee", async (t) => {
    const wallet = await openWallet(t, replica);
    const { write } = await wallet.approve(TRANSFER, { to: MINTER, amount: "1 PLAY" });
    assert.match(readForm(wallet.forms[0]).warnings, /burn/i);
    assert.deepEqual([write.state, argumentsSent(wallet)[0].fee], ["succeeded", [0n]]);
    assert.equal(await wallet.balanceOf(wallet.key.principal), FUNDS - TOKEN);

    const { headline, warnings } = await preview(wallet, TRANSFER, { to: accountText(MINTER, "1"), amount: "1 PLAY" });
    assert.equal(headline, "Send 1 PLAY + 0.0001 fee");
    assert.doesNotMatch(warnings, /burn/i);
  });
});

describe("the fee and the time", () => {
  const writes = {
    icrc1_transfer: () => ({ to: stranger() }),
    icrc2_approve: () => ({ spender: stranger() }),
    icrc2_transfer_from: (signer) => ({ from: signer, to: stranger() }),
  };
  for (const [method, parties] of Object.entries(writes)) {
    test(`of ${method} are filled in before approval`, async (t) => {
      const wallet = await openWallet(t, replica);
      await wallet.approve(`ledger_${method}`, { ...parties(wallet.key.principal), amount: "1 PLAY" });
      const [{ fee, created_at_time: [created] }] = argumentsSent(wallet);
      assert.deepEqual(fee, [FEE]);
      assert.ok(created > now() - 60n * SECOND && created <= now(), `${created} is not a moment ago`);
      assert.match(wallet.forms[0].message, /fee = opt \(?10_000/);
      assert.ok(wallet.forms[0].message.includes(grouped(created)));
    });

    test(`of ${method} are kept if given, so a repeat has already succeeded`, async (t) => {
      const wallet = await openWallet(t, replica);
      const created = now() - 3_600n * SECOND;
      const args = { ...parties(wallet.key.principal), amount: "1 PLAY", fee: "0.0001 PLAY", created_at_time: String(created) };
      const first = await wallet.approve(`ledger_${method}`, args);
      const balance = await wallet.balanceOf(wallet.key.principal);
      const repeat = await wallet.approve(`ledger_${method}`, args);

      assert.deepEqual(argumentsSent(wallet).map((sent) => sent.created_at_time), [[created], [created]]);
      assert.deepEqual([repeat.result, repeat.write.state], [first.result, "succeeded"]);
      assert.match(repeat.warnings.join(), /already succeeded/);
      assert.doesNotMatch(JSON.stringify(first), /already succeeded/);
      assert.equal(await wallet.balanceOf(wallet.key.principal), balance);
    });
  }

  test("a fee that rises while the form is open is not paid, and the next form shows it", async (t) => {
    const id = await replica.manager.deploy(fixture("icp"));
    const wallet = await openWallet(t, replica, { id });
    const args = { to: stranger(), amount: "1 ICP" };
    const { answer } = await wallet.ask(TRANSFER, args);
    await ledgerAt(replica, id).set_fee(5n * TOKEN);

    assert.equal(assertError(await answer(YES), "METHOD_ERROR", "yes").detail.tag, "BadFee");
    assert.equal(await wallet.balanceOf(wallet.key.principal), FUNDS);
    assert.equal((await preview(wallet, TRANSFER, args)).headline, "Send 1 ICP + 5 fee");
  });
});
