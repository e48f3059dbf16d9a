// Sender delegations, as the interface specification has them, made by @icp-sdk/core.

import assert from "node:assert/strict";
import { createHash, createPublicKey } from "node:crypto";
import { describe, test } from "node:test";

import { Cbor, NodeType, reconstruct, requestIdOf } from "@icp-sdk/core/agent";
import { IDL } from "@icp-sdk/core/candid";
import { Delegation, DelegationChain, DelegationIdentity, ECDSAKeyIdentity, Ed25519KeyIdentity } from "@icp-sdk/core/identity";
import { Secp256k1KeyIdentity } from "@icp-sdk/core/identity/secp256k1";
import { Principal } from "@icp-sdk/core/principal";

import { SECOND, message, now, post, seal, through } from "../support/envelope.mjs";
import { openGate, sharedReplica } from "../support/gate.mjs";
import { newKey } from "../support/keys.mjs";
import { PROBE } from "../support/probe.mjs";
import { actorFor } from "../support/replica.mjs";
import { startSandbox } from "../support/sandbox.mjs";
import { scratchFile } from "../support/scratch.mjs";
import { toml } from "../support/toml.mjs";

const sandbox = sharedReplica(["probe"], startSandbox);
const key = () => Ed25519KeyIdentity.generate();
const sha256 = (bytes) => new Uint8Array(createHash("sha256").update(bytes).digest());

/** Resolves to the caller that the canister saw, or to the refusal. */
async function whoami(identity, alter = () => {}) {
  const envelope = await seal(message("query", sandbox.ids.probe, "whoami"), await identity);
  alter(envelope);
  const { status, body } = await post(sandbox, sandbox.ids.probe, envelope);
  return status === 200 ? IDL.decode([IDL.Principal], new Uint8Array(body.reply.arg))[0].toText() : `${status} ${body}`;
}

describe("a chain", () => {
  test("of any kinds of key acts as its first", async () => {
    const keys = [Secp256k1KeyIdentity.generate(), await ECDSAKeyIdentity.generate(), key()];
    assert.equal(await whoami(through(keys)), keys[0].getPrincipal().toText());
  });

  test("is refused if any link has expired, or leaves the canister out", async () => {
    const [{ probe }, { ledger }] = [sandbox.ids, sandbox.canisters];
    assert.match(await whoami(through([key(), key(), key()], [{ expires: -1 }])), /^400 .*expired/);
    assert.match(await whoami(through([key(), key(), key()], [{ targets: [ledger] }, { targets: [probe] }])), /^403 .*targets/);
    assert.match(await whoami(through([key(), key(), key()], [{ targets: [] }])), /^403 .*targets/);
    assert.match(await whoami(through([key(), key(), key()], [{ targets: [ledger, probe] }, { targets: [probe] }])), /^\w{5}-/);
  });

  test("is refused if a link is altered or left out, or another key signs the request", async () => {
    const identity = await through([key(), key(), key()]);
    assert.match(await whoami(DelegationIdentity.fromDelegation(key(), identity.getDelegation())), /^400 Invalid signature/);
    assert.match(await whoami(identity, (it) => (it.sender_delegation = it.sender_delegation.slice(1))), /^400 Invalid signature/);
    assert.match(await whoami(identity, (it) => (it.sender_delegation[0].delegation.expiration += 1n)), /^400 Invalid signature/);
  });

  test("is refused with a key twice", async () => {
    const first = key();
    assert.match(await whoami(through([first, key(), first])), /^400 .*twice/);
  });
});

/** A delegation to `session` that the probe canister signs, as Internet Identity does. `signed` is what it certifies. */
async function byCanister(session, signed = (delegation) => delegation) {
  const [seed, id] = [Buffer.from("an anchor"), Principal.from(sandbox.ids.probe).toUint8Array()];
  const delegation = new Delegation(new Uint8Array(session), now() + 600n * SECOND);
  const hash = requestIdOf(signed({ pubkey: delegation.pubkey, expiration: delegation.expiration }));
  const path = [new TextEncoder().encode("sig"), sha256(seed), sha256(Buffer.concat([Buffer.from("\x1aic-request-auth-delegation"), hash]))];
  const tree = path.reduceRight((inner, label) => [NodeType.Labeled, label, inner], [NodeType.Leaf, new Uint8Array()]);
  const probe = actorFor(sandbox, sandbox.ids.probe, PROBE);
  await probe.certify(await reconstruct(tree));
  const signature = Cbor.encode({ certificate: new Uint8Array((await probe.certificate())[0]), tree });

  const bits = Buffer.concat([Buffer.of(0, id.length), id, seed]);
  const body = Buffer.concat([Buffer.from("300c060a2b0601040183b8430102", "hex"), Buffer.of(3, bits.length), bits]);
  const root = new Uint8Array(Buffer.concat([Buffer.of(0x30, body.length), body]));
  return { chain: DelegationChain.fromDelegations([{ delegation, signature }], root), principal: Principal.selfAuthenticating(root).toText() };
}

describe("a canister's signature", () => {
  test("holds only for the delegation that it certified", async () => {
    const session = key();
    const signing = async (signed) => DelegationIdentity.fromDelegation(session, (await byCanister(session.getPublicKey().toDer(), signed)).chain);
    assert.match(await whoami(signing()), /^\w{5}-/);
    assert.match(await whoami(signing((it) => ({ ...it, expiration: 1n }))), /^400 Invalid signature/);
  });

  test("lets chaingate read and write as a linked Internet Identity does", async (t) => {
    const session = newKey(t);
    const { chain, principal } = await byCanister(createPublicKey(session.pem).export({ type: "spki", format: "der" }));
    const ic = { identity: session.path, delegation_file: scratchFile(t, "chain.json", JSON.stringify(chain)) };
    const gate = await openGate(t, sandbox, { key: null, extra: ["--config", scratchFile(t, "config.toml", toml({ ic }))] });
    assert.equal(await gate.result("probe_whoami"), principal);
    assert.equal((await gate.approve("probe_bump")).write.state, "succeeded");
    assert.equal(gate.proxy.callsBy(principal).length, 1);
  });
});
