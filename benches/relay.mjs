// @ts-check
// Stands before a replica or node: it counts requests, and can delay them and replay their replies.
// A request is replayed only if its bytes are the same, so every signature in the reply still verifies.

import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { listen } from "../tests/e2e/support/interception.mjs";
import { loopback } from "../tests/e2e/support/sandbox.mjs";

const ATTEMPTS = 6;

/**
 * @param {import("./world.mjs").Scope} scope
 * @param {string} upstream
 * @param {{ replay?: boolean, delayMs?: number }} options
 */
export async function startRelay(scope, upstream, { replay = false, delayMs = 0 } = {}) {
  /** @type {Map<string, { status: number, type: string, body: Buffer }>} */
  const replies = new Map();
  const counts = { requests: 0, forwarded: 0 };

  /**
   * @param {import("node:http").IncomingMessage} incoming
   * @param {Buffer} body
   */
  async function forward({ url, method, headers }, body) {
    counts.forwarded++;
    const post = { method, headers: { "content-type": String(headers["content-type"]) }, body: new Uint8Array(body) };
    const response = await fetch(loopback(upstream) + url, method === "POST" ? post : {});
    const type = String(response.headers.get("content-type"));
    return { status: response.status, type, body: Buffer.from(await response.arrayBuffer()) };
  }

  /** @type {(incoming: import("node:http").IncomingMessage, outgoing: import("node:http").ServerResponse) => Promise<void>} */
  const handle = async (incoming, outgoing) => {
    counts.requests++;
    const delay = delayMs && sleep(delayMs);
    const body = await buffer(incoming);
    const key = `${incoming.url} ${body.toString("latin1")}`;
    const reply = replies.get(key) ?? (await forward(incoming, body));
    if (replay) replies.set(key, reply);
    await delay;
    outgoing.writeHead(reply.status, { "content-type": reply.type, "content-length": reply.body.length }).end(reply.body);
  };

  return {
    url: await listen(scope, handle),
    counts,

    /**
     * The result of the first run of `job` that the replica had no part in. A request's expiry moves each minute.
     * @template T
     * @param {() => Promise<T>} job
     */
    async replayed(job) {
      for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
        const before = counts.forwarded;
        const result = await job();
        if (counts.forwarded === before) return result;
      }
      throw new Error("the requests never repeated, so their replies could not be precomputed");
    },
  };
}
