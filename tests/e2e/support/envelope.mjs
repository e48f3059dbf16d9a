// Requests built by hand, for what an agent will not send: a repeat, a forgery, a wrong expiry.

import { randomBytes } from "node:crypto";

import { AnonymousIdentity, Cbor, Certificate, NodeType, requestIdOf } from "@icp-sdk/core/agent";
import { IDL } from "@icp-sdk/core/candid";
import { DelegationChain, DelegationIdentity } from "@icp-sdk/core/identity";
import { Principal } from "@icp-sdk/core/principal";

export const SECOND = 1_000_000_000n;
export const now = () => BigInt(Date.now()) * 1_000_000n;

/** The content of a "call" or a "query" that takes no arguments. */
export function message(type, canisterId, method) {
  return {
    request_type: type,
    canister_id: Principal.from(canisterId).toUint8Array(),
    method_name: method,
    arg: IDL.encode([], []),
    nonce: new Uint8Array(randomBytes(16)),
  };
}

/** The content of a state read. A label is text or bytes. */
export function stateRead(...paths) {
  const bytes = (label) => (typeof label === "string" ? new TextEncoder().encode(label) : label);
  return { request_type: "read_state", paths: paths.map((path) => path.map(bytes)) };
}

/** Adds a sender and an expiry unless `content` has them, and signs. */
export async function seal(content, identity = new AnonymousIdentity()) {
  const sender = identity.getPrincipal().toUint8Array();
  const body = { sender, ingress_expiry: now() + 120n * SECOND, ...content };
  return (await identity.transformRequest({ body })).body;
}

/** Each of `keys` delegates to the next. `links` has the `{ expires, targets }` of each, where it is unusual. */
export async function through(keys, links = []) {
  let previous;
  for (const [at, to] of keys.slice(1).entries()) {
    const { expires = 600, targets } = links[at] ?? {};
    previous = await DelegationChain.create(keys[at], to.getPublicKey(), new Date(Date.now() + 1_000 * expires), { previous, targets: targets?.map((it) => Principal.from(it)) });
  }
  return DelegationIdentity.fromDelegation(keys.at(-1), previous);
}

export const idOf = (envelope) => requestIdOf(envelope.content);

/** Resolves to `{ status, body }`, where the body is decoded CBOR or the text of an error. */
export async function post(replica, effectiveId, envelope, endpoint = envelope.content.request_type) {
  const version = endpoint === "call" ? "v4" : "v3";
  const response = await fetch(`${replica.url}/api/${version}/canister/${effectiveId}/${endpoint}`, {
    method: "POST",
    headers: { "content-type": "application/cbor" },
    body: envelope instanceof Uint8Array ? envelope : Cbor.encode(envelope),
  });
  const { status } = response;
  return { status, body: status === 200 ? Cbor.decode(await response.bytes()) : await response.text() };
}

/** Checks the signature and the delegation, but not the time, which a test may have advanced. */
export async function verify(replica, canisterId, certificate) {
  const { cert } = await Certificate.create({
    certificate: new Uint8Array(certificate),
    rootKey: new Uint8Array(Buffer.from(replica.rootKey, "hex")),
    principal: { canisterId: Principal.from(canisterId) },
    disableTimeVerification: true,
  });
  return { delegation: cert.delegation, lookUp: (path) => lookUp(cert.tree, path) };
}

/**
 * The interface specification's lookup. The agent's own does not compare labels lexicographically,
 * so it confuses Absent with Unknown.
 */
function lookUp(tree, [label, ...rest]) {
  if (tree[0] === NodeType.Pruned) return { status: "Unknown" };
  if (label === undefined) return { status: "Found", value: tree[1] };

  let gapIsPruned = false;
  for (const [type, name, child] of siblings(tree)) {
    const order = type === NodeType.Labeled ? Buffer.compare(name, Buffer.from(label)) : -1;
    if (order === 0) return lookUp(child, rest);
    if (order > 0) break;
    gapIsPruned = type === NodeType.Pruned;
  }
  return { status: gapIsPruned ? "Unknown" : "Absent" };
}

function siblings(tree) {
  if (tree[0] === NodeType.Fork) return [...siblings(tree[1]), ...siblings(tree[2])];
  return tree[0] === NodeType.Empty ? [] : [tree];
}
