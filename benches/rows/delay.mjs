// @ts-check
// Whether waits overlap, behind a delay that hides the replica's own time.

import assert from "node:assert/strict";

import { newKey } from "../../tests/e2e/support/keys.mjs";
import { NOTHING, stub, text } from "../../tests/e2e/support/stub.mjs";
import { elapsedMs, median, repeat } from "../measure.mjs";
import { startRelay } from "../relay.mjs";
import { atMost, show } from "../report.mjs";
import { Server } from "../server.mjs";

/** @typedef {(world: import("../world.mjs").World, counts: import("../main.mjs").Counts) => Promise<import("../report.mjs").Row[]>} Rows */

const [DELAY_MS, CANISTERS, AT_ONCE] = [100, 20, 64];
const MODULE = stub({
  candid: "service : { read : (nat) -> (text) query; write : () -> () }",
  queries: { read: text("read") },
  updates: { write: NOTHING },
});

/** @type {Rows} */
export async function manyCanisters({ scope, sandbox, manager, chaingate }, { samples }) {
  const relay = await startRelay(scope, sandbox.url, DELAY_MS);
  const ids = await repeat(CANISTERS, () => manager.deploy(MODULE));

  /** @param {number} count */
  async function startMs(count) {
    const args = ids.slice(0, count).flatMap((id, at) => ["--canister", `c${at}=${id}`]);
    const start = () => Server.with(chaingate(relay.url, args), (server) => server);
    const servers = await repeat(samples, () => relay.sample(start));
    for (const { tools } of servers) assert.equal(tools.filter(({ name }) => /^c\d+_read$/.test(name)).length, count);
    return median(servers.map((server) => server.startMs));
  }

  const [one, many] = [await startMs(1), await startMs(CANISTERS)];
  const figure = `Start with ${CANISTERS} canisters behind ${DELAY_MS} ms`;
  return [{ figure, ours: show(many, "ms") + relay.caveat(), others: `one canister ${show(one, "ms")}`, ...atMost(many / one, 1.5) }];
}

/** @type {Rows} */
export async function manyReads({ scope, sandbox, manager, chaingate }, { samples }) {
  const relay = await startRelay(scope, sandbox.url, DELAY_MS);
  const args = ["--canister", `c=${await manager.deploy(MODULE)}`, "--identity", newKey(scope).path, "--approve", "form"];

  return Server.with(chaingate(relay.url, args), async (server) => {
    // Each read has its own argument, so that none can share another's request.
    /** @type {(_: unknown, at: number) => Promise<void>} */
    const read = async (_, at) => assert.equal(JSON.parse(await server.call("c_read", { arg0: String(at) })).result, "read");
    /** @param {number} length */
    async function readsMs(length) {
      const timed = () => elapsedMs(() => Promise.all(Array.from({ length }, read)));
      return median(await repeat(samples, () => relay.sample(timed)));
    }

    const approval = await server.openApproval("c_write");
    const [one, many] = [await readsMs(1), await readsMs(AT_ONCE)];
    assert.ok(approval.isOpen(), "the approval ended before the reads did");
    const figure = `${AT_ONCE} reads at once behind ${DELAY_MS} ms, one approval open`;
    return [{ figure, ours: show(many, "ms") + relay.caveat(), others: `one read ${show(one, "ms")}`, ...atMost(many / one, 2) }];
  });
}
