// One request on a connection that is kept open. `fetch` costs several times as much, and the proxies make many.

import { Agent, request } from "node:http";

// An idle one is closed before a server would close it, which could be just as it is used.
const agent = new Agent({ keepAlive: true, timeout: 2_000 });

/**
 * A POST if there is a `body`.
 * @param {string} url
 * @param {string} type
 * @param {string | Uint8Array} [body]
 * @returns {Promise<{ status: number, body: Buffer }>}
 */
export function exchange(url, type, body) {
  return new Promise((resolve, reject) => {
    const options = body ? { agent, method: "POST", headers: { "content-type": type } } : { agent };
    const outgoing = request(url, options, (response) => {
      /** @type {Buffer[]} */
      const chunks = [];
      response.on("data", (chunk) => chunks.push(chunk)).on("error", reject);
      response.on("end", () => resolve({ status: Number(response.statusCode), body: Buffer.concat(chunks) }));
    });
    outgoing.on("error", reject).end(body);
  });
}
