// @ts-check
// The least that a Node server can do to read a ledger: `ic.mjs URL ROOT_KEY_HEX CANISTER`.
// It verifies certificates and query signatures. The SDK has no Candid parser, so the list takes only
// the names from the interface, and the one method that is measured has its types written out.

import { Actor, CanisterStatus, HttpAgent } from "@icp-sdk/core/agent";
import { IDL } from "@icp-sdk/core/candid";
import { Principal } from "@icp-sdk/core/principal";

import { serve } from "./serve.mjs";

const [host, rootKey, id] = process.argv.slice(2);
const canisterId = Principal.fromText(id);
const agent = HttpAgent.createSync({ host, rootKey: new Uint8Array(Buffer.from(rootKey, "hex")), verifyQuerySignatures: true });
const Account = IDL.Record({ owner: IDL.Principal, subaccount: IDL.Opt(IDL.Vec(IDL.Nat8)) });
const service = () => IDL.Service({ icrc1_balance_of: IDL.Func([Account], [IDL.Nat], ["query"]) });
const ledger = Actor.createActor(service, { agent, canisterId });

await serve(
  async () => {
    const candid = String((await CanisterStatus.request({ canisterId, agent, paths: ["candid"] })).get("candid"));
    return [...candid.matchAll(/(\w+)\s*:\s*\([^;]*\)\s*query/g)].map(([, name]) => name);
  },
  (name, { owner }) => ledger[name]({ owner: Principal.fromText(owner), subaccount: [] }),
);
