// Arguments for fixtures/mirror, and a reader of what was sent to it.

import { IDL } from "@icp-sdk/core/candid";

const Account = IDL.Record({ owner: IDL.Principal, subaccount: IDL.Opt(IDL.Vec(IDL.Nat8)) });
const Payment = IDL.Record({ to: Account, amount: IDL.Nat, fee: IDL.Opt(IDL.Nat), memo: IDL.Opt(IDL.Text) });

export const payment = (amount, rest) => ({ to: { owner: "aaaaa-aa" }, amount: String(amount), ...rest });

/** The payment in a request that the proxy recorded. */
export const paymentIn = (request) => IDL.decode([Payment], request.arg)[0];

/** The amount of each update that was signed with the gate's key. */
export const amountsPaid = (gate) => gate.updates().map((call) => Number(paymentIn(call).amount));
