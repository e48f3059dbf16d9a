// The soak's Internet Computer: a user of a ledger that keeps blocks, and pays a copy again if it is sent one.

import { createPrivateKey } from "node:crypto";
import { join } from "node:path";

import { HttpAgent } from "@icp-sdk/core/agent";
import { IDL } from "@icp-sdk/core/candid";
import { Ed25519KeyIdentity } from "@icp-sdk/core/identity";
import { Principal } from "@icp-sdk/core/principal";

import { loggedPlay } from "../support/ledgers.mjs";
import { FEE, PAST_EXPIRY, newPrincipal } from "../support/play.mjs";
import { loopback } from "../support/sandbox.mjs";
import { openUnattended } from "../support/wallet.mjs";

const { Nat, Nat8, Nat64, Opt, Record, Text, Tuple, Variant, Vec } = IDL;
const Value = IDL.Rec();
Value.fill(Variant({ Blob: Vec(Nat8), Text, Nat, Int: IDL.Int, Array: Vec(Value), Map: Vec(Tuple(Text, Value)) }));
const Blocks = Record({ blocks: Vec(Record({ block: Value })) });
const Transfer = Record({ amount: Nat, created_at_time: Opt(Nat64) });
const Payment = Record({ to: Record({ owner: IDL.Principal }), amount: Nat });

export async function openLedger(t) {
  const play = await loggedPlay(t);
  const wallet = await openUnattended(t, play);
  const earlier = new Map();
  const agentOf = (identity) => HttpAgent.createSync({ host: loopback(play.url), rootKey: new Uint8Array(Buffer.from(play.rootKey, "hex")), verifyQuerySignatures: false, identity });
  let ahead = 0;

  async function advance(seconds) {
    await play.advanceTime(seconds);
    ahead += seconds;
    earlier.clear();
  }

  return {
    user: wallet,
    config: join(wallet.configFolder, "config.toml"),
    token: { target: "ledger", method: "icrc1_transfer", symbol: "PLAY", decimals: 8, fee: FEE },
    payees: [newPrincipal(), newPrincipal()],
    stranger: newPrincipal(),
    transfer: (to, amount) => ({ to, amount }),
    advance,
    ahead: () => ahead,
    now: async () => Date.now() / 1_000 + ahead,

    /** A block has no request id, so a payment is known by its amount and its own time. */
    sendIn(request) {
      if (!wallet.isUpdate(request)) return undefined;
      const [{ amount, created_at_time: [created] }] = IDL.decode([Transfer], request.arg);
      return { id: `${amount}@${created}`, requestId: request.id };
    },

    /** A replica that is behind gives an older certificate, and takes an update without its outcome. */
    async behind(forward, request) {
      const reply = await forward();
      if (wallet.isUpdate(request)) return { reply: { status: 202 }, differs: reply.status === 200 };
      if (request.endpoint !== "read_state" || reply.status !== 200) return { reply };
      const about = `${request.url} ${request.labels}`;
      const older = earlier.get(about);
      earlier.set(about, reply);
      return { reply: older ?? reply, differs: older && !older.body.equals(reply.body) };
    },

    /** Time alone settles an update. */
    unstick: () => advance(PAST_EXPIRY),

    /** Pays with the user's key, and without chaingate. The chain's clock must not have jumped. */
    payDirectly(to, amount) {
      const secret = Buffer.from(createPrivateKey(wallet.key.pem).export({ format: "jwk" }).d, "base64url");
      const arg = IDL.encode([Payment], [{ to: { owner: Principal.from(to) }, amount }]);
      return agentOf(Ed25519KeyIdentity.fromSecretKey(new Uint8Array(secret))).call(play.ledger.id, { methodName: "icrc1_transfer", arg, effectiveCanisterId: play.ledger.id });
    },

    async payments() {
      const arg = IDL.encode([Vec(Record({ start: Nat, length: Nat }))], [[{ start: 0n, length: 1_000_000n }]]);
      const { reply } = await agentOf().query(play.ledger.id, { methodName: "archived", arg });
      const fields = (value) => Object.fromEntries(value.Map);
      const owner = (party) => Principal.fromUint8Array(new Uint8Array(party.Array[0].Blob)).toText();
      return IDL.decode([Blocks], reply.arg)[0]
        .blocks.map(({ block }) => fields(fields(block).tx))
        .filter(({ from }) => from && owner(from) === wallet.key.principal)
        .map(({ to, amt, ts }) => ({ id: `${amt.Nat}@${ts.Nat}`, to: owner(to), amount: amt.Nat }));
    },
  };
}
