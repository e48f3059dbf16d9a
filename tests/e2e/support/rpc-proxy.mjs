// Stands between chaingate and an EVM node. It records every request, and misbehaves when told to.

import { json } from "node:stream/consumers";

import { interception, listen } from "./interception.mjs";
import { postRpc } from "./anvil.mjs";
import { HANG_UP } from "./proxy.mjs";
import { loopback } from "./sandbox.mjs";

export const calls = (name) => ({ method }) => method === name;
/** What `doctor` broadcasts to learn whether a node takes transactions. It is none. */
const DOCTORS_PROBE = "0x";
export const isBroadcast = calls("eth_sendRawTransaction");
export const anyRequest = () => true;

/** Interceptors that answer in the node's place. */
export const answers = (result) => () => ({ result });
export const fails = (code, message, data) => () => ({ error: { code, message, data } });

/**
 * Each request is recorded as `{ method, params, path, authorization }`, those of a batch one by one.
 * An interceptor gives `{ result }`, `{ error }`, a raw `{ status, body, headers }`, `HANG_UP`, or a function
 * that writes the response itself.
 */
export async function startRpcProxy(t, node) {
  const { pass, controls } = interception();

  async function answer({ id, method, params = [] }, { url: path, headers: { authorization } }) {
    const request = { method, params, path, authorization };
    const forward = (changes) => postRpc(loopback(node.url), { jsonrpc: "2.0", id, method, params, ...changes });
    const reply = await pass(request, forward);
    return reply === HANG_UP || typeof reply === "function" || reply.status ? reply : { jsonrpc: "2.0", id, ...reply };
  }

  const url = await listen(t, async (incoming, outgoing) => {
    const body = await json(incoming);
    const replies = await Promise.all([body].flat().map((request) => answer(request, incoming)));
    if (replies.includes(HANG_UP)) return outgoing.destroy();
    if (typeof replies[0] === "function") return replies[0](outgoing);

    const usual = { status: 200, body: JSON.stringify(Array.isArray(body) ? replies : replies[0]) };
    const reply = replies.find(({ status }) => status) ?? usual;
    outgoing.writeHead(reply.status, { "content-type": "application/json", ...reply.headers }).end(reply.body);
  });

  return {
    url,
    ...controls,

    /** The distinct signed transactions, in hex. The same bytes sent again are the same transaction. */
    broadcasts: () => [...new Set(controls.requests.filter(isBroadcast).map(({ params }) => params[0]))].filter((raw) => raw !== DOCTORS_PROBE),
  };
}
