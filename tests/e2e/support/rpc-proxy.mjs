// Stands between chaingate and an EVM node. It records every request, and misbehaves when told to.

import { EventEmitter, on, once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { postRpc } from "./anvil.mjs";
import { HANG_UP } from "./proxy.mjs";
import { loopback } from "./sandbox.mjs";

export const calls = (name) => ({ method }) => method === name;
export const isBroadcast = calls("eth_sendRawTransaction");
export const anyRequest = () => true;

/** Interceptors that answer in the node's place. */
export const answers = (result) => () => ({ result });
export const fails = (code, message, data) => () => ({ error: { code, message, data } });

/** Each request is recorded as `{ method, params, path }`, those of a batch one by one. */
export async function startRpcProxy(t, node) {
  const requests = [];
  const arrivals = new EventEmitter();
  let rules = [];

  async function answer({ id, method, params = [] }, path) {
    const request = { method, params, path };
    requests.push(request);
    arrivals.emit("request", request);

    const forward = (changes) => postRpc(loopback(node.url), { jsonrpc: "2.0", id, method, params, ...changes });
    const rule = rules.find(({ matches }) => matches(request));
    const reply = await (rule ? rule.intercept(forward, request) : forward());
    return reply === HANG_UP || reply.status ? reply : { jsonrpc: "2.0", id, ...reply };
  }

  const server = createServer(async (incoming, outgoing) => {
    try {
      const body = await json(incoming);
      const replies = await Promise.all([body].flat().map((request) => answer(request, incoming.url)));
      if (replies.includes(HANG_UP)) return outgoing.destroy();

      const usual = { status: 200, body: JSON.stringify(Array.isArray(body) ? replies : replies[0]) };
      const reply = replies.find(({ status }) => status) ?? usual;
      outgoing.writeHead(reply.status, { "content-type": "application/json", ...reply.headers }).end(reply.body);
    } catch (error) {
      t.diagnostic(`the proxy hung up: ${error.message}`);
      outgoing.destroy();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,

    /** The distinct signed transactions, in hex. The same bytes sent again are the same transaction. */
    broadcasts: () => [...new Set(requests.filter(isBroadcast).map(({ params }) => params[0]))],

    /** Resolves to the next request that matches. */
    async next(matches) {
      for await (const [request] of on(arrivals, "request")) if (matches(request)) return request;
    },

    /**
     * Answers matching requests with `intercept(forward, request)`, until the returned function is called.
     * It gives `{ result }`, `{ error }`, a raw `{ status, body, headers }` or `HANG_UP`.
     */
    intercept(matches, intercept) {
      const rule = { matches, intercept };
      rules = [rule, ...rules];
      return () => (rules = rules.filter((other) => other !== rule));
    },

    /** Keeps matching requests waiting, until the returned function is called. */
    hold(matches) {
      let release;
      const released = new Promise((resolve) => (release = resolve));
      this.intercept(matches, (forward) => released.then(() => forward()));
      return release;
    },
  };
}
