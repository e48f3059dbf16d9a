// A wallet with a DAO to stake in: our stand-in for the NNS or an SNS, or DFINITY's SNS governance.

import { createHash } from "node:crypto";

import { IDL } from "@icp-sdk/core/candid";
import { Principal } from "@icp-sdk/core/principal";

import { units } from "./play.mjs";
import { actorFor, fixture, management, unverified } from "./replica.mjs";
import { deployGovernance } from "./sns.mjs";
import { openWallet } from "./wallet.mjs";

const METHODS = { expect: IDL.Func([IDL.Nat64, IDL.Vec(IDL.Nat8)], []), propose: IDL.Func([IDL.Text, IDL.Nat32], []) };

/** `kind` is "nns", "sns", or the path of DFINITY's module. `options` can give its `id`. */
export async function openDao(t, play, kind, options) {
  const wallet = await openWallet(t, play);
  const [me, ledger, isOurs] = [wallet.key.principal, play.ledger.id, kind === "nns" || kind === "sns"];
  const arg = IDL.encode([IDL.Principal], [Principal.from(ledger)]);
  const id = await (isOurs ? management(unverified(play)).deploy(fixture(kind), { arg, ...options }) : deployGovernance(play, me, ledger, kind, options));
  const actor = actorFor(unverified(play), id, METHODS);
  return Object.assign(wallet, {
    id,
    propose: actor.propose,
    serveWith({ limits, gov, ...options } = {}) {
      wallet.configure({}, { canisters: { ledger: { id: ledger, limits }, gov: { id, token: "ledger", ...gov } } });
      return wallet.serve([], options);
    },
    /** Resolves to the subaccount of such a stake, which a stand-in can claim from then on. */
    async expect(tokens, seconds, nonce = 0) {
      const memo = createHash("sha256").update(`chaingate stake ${units(tokens)} ${Math.floor(seconds / 86_400)} ${nonce}`).digest().subarray(0, 8);
      const subaccount = createHash("sha256").update("\x0cneuron-stake").update(Principal.from(me).toUint8Array()).update(memo).digest();
      if (isOurs) await actor.expect(memo.readBigUInt64BE(), subaccount);
      return subaccount.toString("hex");
    },
    held: () => play.ledger.balance(me),
  });
}
