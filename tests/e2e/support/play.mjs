// The play ledger, seen without chaingate: the truth that its reports are held against.

import { randomBytes } from "node:crypto";

import { HttpAgent } from "@icp-sdk/core/agent";
import { IDL } from "@icp-sdk/core/candid";
import { Principal } from "@icp-sdk/core/principal";

import { management, unverified } from "./replica.mjs";
import { loopback, startSandbox } from "./sandbox.mjs";

export const FEE = 10_000n;
export const HOUR = 3_600;
/** Seconds after which a call can no longer arrive, while its status would still be known. */
export const PAST_EXPIRY = 130;
/** Seconds after which the network has forgotten a call. */
export const PAST_MEMORY = 310;

const Account = IDL.Record({ owner: IDL.Principal });

/** Base units, from whole tokens such as "1.5". */
export function units(tokens) {
  const [whole, fraction = ""] = tokens.split(".");
  return BigInt(whole + fraction.padEnd(8, "0"));
}

export const newPrincipal = () => Principal.selfAuthenticating(new Uint8Array(randomBytes(44))).toText();

/** A sandbox, with `ledger`: its `id`, its `moduleHash`, and ways to fund and read an account. */
export async function startPlay() {
  const sandbox = await startSandbox();
  const id = sandbox.canisters.ledger;
  const { module_hash: [hash] } = await management(unverified(sandbox)).status(id);
  return { ...sandbox, ledger: { ...ledgerAt(sandbox, id), moduleHash: Buffer.from(hash).toString("hex") } };
}

/** A sandbox for one test, which may then move its clock. */
export async function ownPlay(t) {
  const play = await startPlay();
  t.after(() => play.stop());
  return play;
}

export function ledgerAt(sandbox, id) {
  // Nothing is verified, since the agent would refuse a sandbox whose clock has been moved.
  const agent = HttpAgent.createSync({
    host: loopback(sandbox.url),
    rootKey: new Uint8Array(Buffer.from(sandbox.rootKey, "hex")),
    verifyQuerySignatures: false,
  });
  const about = (methodName, owner) => ({ methodName, arg: IDL.encode([Account], [{ owner: Principal.from(owner) }]) });

  return {
    id,
    /** Mints 1,000 PLAY. */
    fund: (owner) => agent.call(id, { ...about("faucet", owner), effectiveCanisterId: id }),
    async balance(owner) {
      const { reply } = await agent.query(id, about("icrc1_balance_of", owner));
      return IDL.decode([IDL.Nat], reply.arg)[0];
    },
  };
}
