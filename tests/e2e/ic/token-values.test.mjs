// Amounts and accounts as people write them, in both directions.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { account, accountText, stranger, subaccount } from "../support/accounts.mjs";
import { openGate, sharedReplica } from "../support/gate.mjs";
import { payment } from "../support/mirror.mjs";
import { startSandbox } from "../support/sandbox.mjs";
import { argumentsSent, assertInvalid, fund, ledgerAt, openWallet, preview, stubLedger } from "../support/tokens.mjs";

const replica = sharedReplica(["mirror"], startSandbox);

const TRANSFER = "ledger_icrc1_transfer";
/** The owner and the checksums are from the examples of ICRC-1's textual encoding. */
const OWNER = "k2t6j-2nvnp-4zjm3-25dtz-6xhaa-c7boj-5gayf-oj3xs-i43lp-teztq-6ae";

async function gateToStub(t, facts) {
  return openGate(t, replica, { canisters: { ledger: await replica.manager.deploy(stubLedger(facts)) } });
}

describe("an amount", () => {
  const tokens = [
    {
      facts: { symbol: "ICP", decimals: 8, fee: 10_000n },
      amounts: [
        ["1.5 ICP", 150_000_000n, "1.5 ICP + 0.0001"],
        ["2 ICP", 200_000_000n, "2 ICP + 0.0001"],
        ["0.00000001 ICP", 1n, "0.00000001 ICP + 0.0001"],
        // As a float, this one comes to 28,999,999.999999996 units.
        ["0.29 ICP", 29_000_000n, "0.29 ICP + 0.0001"],
        ["15", 15n, "0.00000015 ICP + 0.0001"],
        [16, 16n, "0.00000016 ICP + 0.0001"],
      ],
    },
    {
      facts: { symbol: "ckETH", decimals: 18, fee: 2_000_000_000_000n },
      amounts: [["123.000000000000000001 ckETH", 123_000_000_000_000_000_001n, "123.000000000000000001 ckETH + 0.000002"]],
    },
    { facts: { symbol: "SEAT", decimals: 0, fee: 1n }, amounts: [["100 SEAT", 100n, "100 SEAT + 1"]] },
  ];
  for (const { facts, amounts } of tokens) {
    test(`is shown and sent exactly, with ${facts.decimals} decimals`, async (t) => {
      const gate = await gateToStub(t, facts);
      for (const [amount, units, shown] of amounts) {
        await gate.approve(TRANSFER, { to: OWNER, amount });
        assert.equal(argumentsSent(gate).at(-1).amount, units);
        assert.ok(gate.forms.at(-1).message.includes(`\nSend ${shown} fee\n`), gate.forms.at(-1).message);
      }
    });
  }

  test("that is a bare decimal is refused with both spellings", async (t) => {
    const wallet = await openWallet(t, replica);
    for (const amount of ["1.5", 1.5]) {
      const message = await assertInvalid(wallet, TRANSFER, { to: OWNER, amount });
      for (const part of ["amount", "1.5 PLAY", "150000000"]) assert.ok(message.includes(part), message);
    }
    assert.match(await assertInvalid(wallet, TRANSFER, { to: OWNER, amount: "2.0" }), /200000000/);
    assert.match(await assertInvalid(wallet, TRANSFER, { to: OWNER, amount: "1", fee: "0.0001" }), /0\.0001 PLAY/);
  });

  test("is never rounded, converted or guessed at", async (t) => {
    const wallet = await openWallet(t, replica);
    assert.match(await assertInvalid(wallet, TRANSFER, { to: OWNER, amount: "0.000000015 PLAY" }), /\b8\b/);
    assert.match(await assertInvalid(wallet, TRANSFER, { to: OWNER, amount: "1.5 ICP" }), /PLAY/);
    const doubtful = ["-1 PLAY", "1,5 PLAY", "1,500 PLAY", "1e3 PLAY", "1.5.0 PLAY", "1 PLAY PLAY", "１ PLAY", ". PLAY", "PLAY", ""];
    for (const amount of doubtful) await assertInvalid(wallet, TRANSFER, { to: OWNER, amount });
  });

  test("is the same call in either spelling", async (t) => {
    const wallet = await openWallet(t, replica);
    await wallet.approve(TRANSFER, { to: OWNER, amount: "1.5 PLAY" });
    const call = { target: "ledger", method: "icrc1_transfer", args: { to: { owner: OWNER }, amount: "150000000" } };
    assert.match((await preview(wallet, "call", call)).warnings, /same call/);
  });
});

describe("account text", () => {
  test("is read as the standard defines it", async (t) => {
    const wallet = await openWallet(t, replica);
    const long = "102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f20";
    const accounts = [
      [OWNER, account(OWNER)],
      [`${OWNER}-6cc627i.1`, account(OWNER, "1")],
      [`${OWNER}-dfxgiyy.${long}`, account(OWNER, long)],
    ];
    for (const [to, meant] of accounts) {
      await wallet.approve(TRANSFER, { to, amount: "1" });
      assert.deepEqual(argumentsSent(wallet).at(-1).to, meant);
    }
  });

  test("is how an account given as a record is shown", async (t) => {
    const wallet = await openWallet(t, replica);
    const shown = async (digits) =>
      (await preview(wallet, TRANSFER, { to: { owner: OWNER, subaccount: subaccount(digits) }, amount: "1" })).fact("To");
    assert.equal(await shown("1"), `${OWNER}-6cc627i.1 (not listed)`);
    assert.equal(await shown("0"), `${OWNER} (not listed)`);
  });

  test("is refused if its checksum is wrong or its form is not canonical", async (t) => {
    const wallet = await openWallet(t, replica);
    assert.match(await assertInvalid(wallet, TRANSFER, { to: `${OWNER}-6cc627i.2`, amount: "1" }), /checksum/i);
    const malformed = [
      OWNER.replace("k2t6j", "k2t6k"),
      `${OWNER}.1`,
      `${OWNER}-6cc627i`,
      `${OWNER}-6cc627i.01`,
      `${OWNER}-q6bn32y.`,
      accountText(OWNER, "0"),
      `${OWNER}-6cc627i.1${subaccount("1")}`,
      { owner: OWNER, subaccount: "01" },
    ];
    for (const to of malformed) await assertInvalid(wallet, TRANSFER, { to, amount: "1" });
    await assertInvalid(wallet, "ledger_icrc2_approve", { spender: `${OWNER}-6cc627i.2`, amount: "1" });
    await assertInvalid(wallet, "ledger_icrc1_balance_of", { owner: `${OWNER}-6cc627i.2` });
  });
});

describe("a read", () => {
  const both = ({ result, formatted }) => [result, formatted];

  test("of a balance, fee, supply or allowance also comes back formatted", async (t) => {
    const id = replica.canisters.ledger;
    const wallet = await openWallet(t, replica);
    const [owner, spender] = [wallet.key.principal, accountText(stranger(), "5")];
    await wallet.approve("ledger_icrc2_approve", { spender, amount: "1.5 PLAY" });

    const balance = ["99999990000", "999.9999 PLAY"];
    assert.deepEqual(both(await wallet.call("ledger_icrc1_balance_of", { owner })), balance);
    assert.deepEqual(both(await wallet.call("query", { target: id, method: "icrc1_balance_of", args: { owner } })), balance);
    assert.deepEqual(both(await wallet.call("ledger_icrc1_fee")), ["10000", "0.0001 PLAY"]);
    assert.match((await wallet.call("ledger_icrc1_total_supply")).formatted, /^[\d,.]+ PLAY$/);
    assert.equal((await wallet.call("ledger_icrc2_allowance", { account: owner, spender })).formatted, "1.5 PLAY");
    assert.deepEqual(both(await wallet.call("ledger_icrc1_decimals")), [8, undefined]);
  });

  test("of a balance takes account text, needs no key, and gives what can be sent back as an amount", async (t) => {
    const owner = stranger();
    await ledgerAt(replica, replica.canisters.ledger).faucet(account(owner, "ff"));
    const reader = await openGate(t, replica, { canisters: replica.canisters, key: null });
    assert.deepEqual(both(await reader.call("ledger_icrc1_balance_of", { owner })), ["0", "0 PLAY"]);
    const { result, formatted } = await reader.call("ledger_icrc1_balance_of", { owner: accountText(owner, "ff") });
    assert.equal(result, "100000000000");

    const wallet = await openWallet(t, replica);
    await fund(wallet, replica, replica.canisters.ledger);
    assert.match((await preview(wallet, TRANSFER, { to: owner, amount: formatted })).message, /amount = 100_000_000_000/);
  });

  test("of a balance past 64 bits loses no digit", async (t) => {
    const gate = await gateToStub(t, { decimals: 18, balance: 123_456_789_012_345_678_901n });
    assert.equal((await gate.call("ledger_icrc1_balance_of", { owner: OWNER })).formatted, "123.456789012345678901 STUB");
  });
});

test("the tools say how amounts and accounts can be written", async (t) => {
  const tools = await (await openWallet(t, replica)).tools();
  const described = (method) => JSON.stringify(tools.find(({ name }) => name === `ledger_${method}`));
  for (const method of ["icrc1_transfer", "icrc2_approve", "icrc2_transfer_from"]) {
    for (const hint of [/\d \S*(PLAY|SYMBOL)/, /base units/i, /account text/i]) assert.match(described(method), hint);
  }
  assert.match(described("icrc1_balance_of"), /account text/i);
});

test("a canister that is not a ledger takes neither spelling, and has nothing filled in", async (t) => {
  const gate = await openGate(t, replica);
  await assertInvalid(gate, "mirror_pay", payment("1.5 PLAY"));
  await assertInvalid(gate, "mirror_pay", payment(1, { to: OWNER }));
  const { headline, message } = await preview(gate, "mirror_pay", payment(1));
  assert.doesNotMatch(headline, /^Send \d/);
  assert.doesNotMatch(message, /fee = opt/);
});
