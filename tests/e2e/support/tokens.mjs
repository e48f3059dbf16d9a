// A funded signer at a ledger, and readers of what it was shown and what it sent.

import assert from "node:assert/strict";

import { IDL } from "@icp-sdk/core/candid";

import { account } from "./accounts.mjs";
import { NO } from "./client.mjs";
import { assertError, openGate } from "./gate.mjs";
import { actorFor, unverified } from "./replica.mjs";
import { stub, text } from "./stub.mjs";

/** Both ledger fixtures have 8 decimals, this fee, and a faucet that gives `FUNDS`. */
export const [TOKEN, FEE, FUNDS] = [100_000_000n, 10_000n, 100_000_000_000n];

const { Nat, Nat8, Nat64, Opt, Record, Text, Variant, Vec } = IDL;
const Account = Record({ owner: IDL.Principal, subaccount: Opt(Vec(Nat8)) });
const Tokens = Record({ e8s: Nat64 });
const icrc = (fields) => Record({ amount: Nat, fee: Opt(Nat), created_at_time: Opt(Nat64), ...fields });
const legacy = (to) =>
  Record({ to, amount: Tokens, fee: Tokens, memo: Nat64, created_at_time: Opt(Record({ timestamp_nanos: Nat64 })) });
const ARGUMENTS = {
  icrc1_transfer: icrc({ to: Account }),
  icrc2_approve: icrc({ spender: Account, expires_at: Opt(Nat64) }),
  icrc2_transfer_from: icrc({ from: Account, to: Account }),
  transfer: legacy(Vec(Nat8)),
  send_dfx: legacy(Text),
};

/** The ledger as an independent, anonymous agent sees it. Only fixtures/icp has `set_fee`. */
export function ledgerAt(replica, id) {
  return actorFor(unverified(replica), id, {
    faucet: IDL.Func([Account], [Nat]),
    set_fee: IDL.Func([Nat64], []),
    icrc1_balance_of: IDL.Func([Account], [Nat], ["query"]),
  });
}

/** Gives the gate's signer `FUNDS`, and the gate `balanceOf(owner, subaccountDigits)`. */
export async function fund(gate, replica, id) {
  const ledger = ledgerAt(replica, id);
  await ledger.faucet(account(gate.key.principal));
  return Object.assign(gate, { balanceOf: (...holder) => ledger.icrc1_balance_of(account(...holder)) });
}

/** A funded gate that lists one canister, as `ledger`. It is the sandbox's own unless `id` is given. */
export async function openWallet(t, replica, { id = replica.canisters.ledger, ...options } = {}) {
  return fund(await openGate(t, replica, { canisters: { ledger: id }, ...options }), replica, id);
}

/** The decoded argument of each update that was signed with the gate's key. */
export const argumentsSent = (gate) => gate.updates().map(({ method, arg }) => IDL.decode([ARGUMENTS[method]], arg)[0]);

/** A form's `message`, with its `headline`, its `warnings` as one text, and `fact(label)`. */
export function readForm({ message }) {
  const [headline, ...lines] = message.match(/^```\n([^]*)\n```$/m)[1].split("\n");
  const labelled = (label) => lines.flatMap((line) => (line.startsWith(`${label}: `) ? line.slice(label.length + 2) : []));
  return { message, headline, warnings: labelled("WARNING").join("\n"), fact: (label) => labelled(label).join("\n") };
}

/** Reads the form of a call, and declines it. */
export async function preview(gate, tool, args) {
  const { form, answer } = await gate.ask(tool, args);
  assertError(await answer(NO), "NOT_APPROVED");
  return readForm(form);
}

/** Makes a call that must be refused with nobody asked and nothing signed. Gives the error's message. */
export async function assertInvalid(gate, tool, args) {
  const activity = () => ({ forms: gate.forms.length, updates: gate.updates().length });
  const earlier = activity();
  const { message } = assertError(await gate.call(tool, args), "INVALID_ARGUMENT");
  assert.deepEqual(activity(), earlier);
  return message;
}

/** The least that counts as a ledger, with whatever facts it likes. Every transfer is block 7. */
export function stubLedger({ symbol = "STUB", decimals = 8, fee = FEE, feeReply = IDL.encode([Nat], [fee]), balance = 10n ** 30n } = {}) {
  const candid = `
    type Account = record { owner : principal; subaccount : opt blob };
    type Transfer = record {
      to : Account; amount : nat; fee : opt nat; memo : opt blob; from_subaccount : opt blob; created_at_time : opt nat64
    };
    service : {
      icrc1_symbol : () -> (text) query;
      icrc1_decimals : () -> (nat8) query;
      icrc1_fee : () -> (nat) query;
      icrc1_balance_of : (Account) -> (nat) query;
      icrc1_transfer : (Transfer) -> (variant { Ok : nat; Err : variant { TooOld } });
    }`;
  const queries = {
    icrc1_symbol: text(symbol),
    icrc1_decimals: IDL.encode([Nat8], [decimals]),
    icrc1_fee: feeReply,
    icrc1_balance_of: IDL.encode([Nat], [balance]),
  };
  return stub({ candid, queries, updates: { icrc1_transfer: IDL.encode([Variant({ Ok: Nat })], [{ Ok: 7n }]) } });
}
