// Stands between chaingate and a replica. It records every request, and misbehaves when told to.

import { buffer } from "node:stream/consumers";

import { Cbor, requestIdOf } from "@icp-sdk/core/agent";
import { Principal } from "@icp-sdk/core/principal";

import { exchange } from "./http.mjs";
import { interception, listen } from "./interception.mjs";
import { loopback } from "./sandbox.mjs";

/** What an interceptor can answer, besides `{ status, body }` and a function that writes the response itself. */
export const HANG_UP = Symbol("hang up");
export const UNAVAILABLE = { status: 503, body: Buffer.from("try later") };
export const stall = () => new Promise(() => {});

/** The ways to lose the reply to a request that was delivered. */
export const LOST_REPLIES = {
  "the reply stalls": stall,
  "the reply is dropped": () => HANG_UP,
  "503 is answered after forwarding": () => UNAVAILABLE,
};

/** Resolves once a request that matches is stuck at the proxy. Later ones pass. */
export function stick(proxy, matches) {
  const restore = proxy.intercept(matches, stall);
  return proxy.next(matches).then(restore);
}

export const isCall = ({ endpoint }) => endpoint === "call";
export const isQuery = ({ endpoint }) => endpoint === "query";
/** Matches a state read that has `label` in one of its paths. */
export const reads = (label) => (request) => request.labels.includes(label);

/** An interceptor that lets `edit` change the decoded answer. */
export const tamper = (edit) => async (forward) => {
  const { status, body } = await forward();
  const answer = Cbor.decode(new Uint8Array(body));
  edit(answer);
  return { status, body: Cbor.encode(answer) };
};

/** The proxy is itself a replica, `{ url, rootKey }`, to the rest of the test support. */
export async function startProxy(t, replica) {
  const { pass, controls } = interception();

  const url = await listen(t, async (incoming, outgoing) => {
    const request = describe(incoming, await buffer(incoming));
    const forward = (other = request) => send(replica, other);
    const answer = await pass(request, forward);
    if (answer === HANG_UP) outgoing.destroy();
    else if (typeof answer === "function") answer(outgoing);
    else outgoing.writeHead(answer.status, { "content-type": "application/cbor" }).end(answer.body);
  });

  return {
    url,
    rootKey: replica.rootKey,
    ...controls,

    /** The distinct calls that `principal` signed. The same bytes sent again are the same call. */
    callsBy(principal) {
      const calls = controls.requests.filter((request) => isCall(request) && request.sender === principal);
      return [...new Map(calls.map((call) => [call.id, call])).values()];
    },
  };
}

function describe({ method, url }, body) {
  const endpoint = url.split("/").at(-1);
  if (method === "GET") return { url, endpoint, labels: [] };

  const { content } = Cbor.decode(new Uint8Array(body));
  const principal = (bytes) => bytes && Principal.fromUint8Array(bytes).toText();
  return {
    url,
    body,
    endpoint,
    effectiveId: url.split("/").at(-2),
    id: Buffer.from(requestIdOf(content)).toString("hex"),
    sender: principal(content.sender),
    canister: principal(content.canister_id),
    method: content.method_name,
    arg: content.arg && new Uint8Array(content.arg),
    labels: (content.paths ?? []).flat().map((label) => Buffer.from(label).toString()),
  };
}

const send = (replica, { url, body }) => exchange(loopback(replica.url) + url, "application/cbor", body);
