// @ts-check
// Stands before a replica or node, where it counts requests and can delay them.
//
// The replica answers while the delay runs, which keeps its own time out of the figures.

import { once } from "node:events";
import { Agent, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { listen } from "../tests/e2e/support/interception.mjs";
import { loopback } from "../tests/e2e/support/sandbox.mjs";

/** @typedef {import("node:http").IncomingMessage} Incoming */

const ATTEMPTS = 3;

/**
 * @param {import("./world.mjs").Scope} scope
 * @param {string} upstream
 * @param {number} usualMs
 * @param {number} updateMs The delay of a canister's update.
 */
export async function startRelay(scope, upstream, usualMs = 0, updateMs = usualMs) {
  /** `late` counts replies that outlasted the delay, and `spoilt` the samples that were kept with one in them. */
  const counts = { requests: 0, updates: 0, late: 0, spoilt: 0 };
  const agent = new Agent({ keepAlive: true });
  scope.after(() => agent.destroy());

  /**
   * @param {Incoming} incoming
   * @param {Buffer} body
   */
  async function forward({ url, method, headers }, body) {
    const options = { method, agent, headers: { "content-type": headers["content-type"] ?? "" } };
    const [response] = await once(request(loopback(upstream) + url, options).end(body), "response");
    return { status: response.statusCode, type: response.headers["content-type"] ?? "", body: await buffer(response) };
  }

  /** @type {(incoming: Incoming, outgoing: import("node:http").ServerResponse) => Promise<void>} */
  const handle = async (incoming, outgoing) => {
    const isUpdate = Boolean(incoming.url?.endsWith("/call"));
    const delayMs = isUpdate ? updateMs : usualMs;
    counts.requests++;
    counts.updates += Number(isUpdate);
    const due = performance.now() + delayMs;
    const reply = await forward(incoming, await buffer(incoming));
    if (delayMs) {
      if (performance.now() > due) counts.late++;
      else await sleep(due - performance.now());
    }
    outgoing.writeHead(reply.status, { "content-type": reply.type, "content-length": reply.body.length }).end(reply.body);
  };

  return {
    url: await listen(scope, handle),
    counts,

    /**
     * The result of `job`, which is run again if a reply was late.
     * @template T
     * @param {() => Promise<T>} job
     */
    async sample(job) {
      for (let attempt = 1; ; attempt++) {
        const before = counts.late;
        const result = await job();
        if (counts.late === before) return result;
        if (attempt < ATTEMPTS) continue;
        counts.spoilt++;
        return result;
      }
    },

    /** What a figure must own up to. */
    caveat: () => (counts.spoilt ? ` (the replica outlasted the delay in ${counts.spoilt} of the samples)` : ""),
  };
}
