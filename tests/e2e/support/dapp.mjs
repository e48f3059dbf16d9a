// The canister in fixtures/dapp, as an independent agent sees it.

import { IDL } from "@icp-sdk/core/candid";
import { Principal } from "@icp-sdk/core/principal";

import { actorFor, fixture, management, unverified } from "./replica.mjs";

const { Bool, Func, Nat, Record, Text } = IDL;
const METHODS = {
  state: Func([], [Record({ deposits: Nat, notes: Text, cycles: Nat })], ["query"]),
  note: Func([Text], []),
  crash: Func([], []),
  pay: Func([IDL.Principal, Nat, Nat], [Nat, Nat]),
  ask: Func([IDL.Principal, Bool], [Text, Text]),
  trap_after_calling: Func([IDL.Principal], []),
  call_many: Func([IDL.Principal, Nat], []),
  remind: Func([Nat], []),
  spawn: Func([Nat], [IDL.Principal, Bool]),
};

/** Resolves to a new one's actor, with its `id`. */
export async function deployDapp(replica) {
  const id = await management(unverified(replica)).deploy(fixture("dapp"));
  return Object.assign(actorFor(unverified(replica), id, METHODS), { id: Principal.from(id) });
}
