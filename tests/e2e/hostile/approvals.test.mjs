// Approvals that nobody answers, each of a different call.
// CHAINGATE_ABANDONED sets how many. The full 10,000 take minutes for each way in a debug build.

import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { eventually } from "../support/browser.mjs";
import { run } from "../support/command.mjs";
import { canisterChain } from "../support/either-chain.mjs";
import { NO_REPLICA } from "../support/evm-gate.mjs";
import { assertError } from "../support/gate.mjs";
import { assertNoGrowth, startRaw } from "../support/raw-client.mjs";

const wire = canisterChain();
const COUNT = Number(process.env.CHAINGATE_ABANDONED ?? 150);
const [MAX_OPEN, MAX_KEPT] = [16, 1_000];

/** A call that stays open is answered when a newer one expires it, which is the moment to make the next. */
function leftOpen(chain, server) {
  const open = new Set();
  return async () => {
    const outcome = server.call(...chain.write()).finally(() => open.delete(outcome));
    if (open.add(outcome).size <= MAX_OPEN) return;
    const answer = await Promise.race(open);
    assertError(answer, "NOT_APPROVED");
    assert.equal(answer.write.state, "expired");
  };
}

/** `abandoner` gives a function that abandons one more. */
const WAYS = {
  "modern forms": {
    style: "modern",
    abandoner: (chain, server) => async () => assert.ok((await server.ask(...chain.write())).answer),
  },
  "legacy forms": { abandoner: leftOpen },
  "pages": { abandoner: leftOpen, extra: ["--approve", "page"], variables: { BROWSER: "true" } },
};

describe("abandoned", { timeout: 240_000 + COUNT * 1_000 }, () => {
  for (const [way, { abandoner, extra = [], ...options }] of Object.entries(WAYS)) {
    test(`${way} send nothing, and hold bounded memory, files and journal (${COUNT})`, async (t) => {
      const chain = await wire(t);
      const server = await startRaw(t, { ...chain, args: [...chain.args, ...extra] }, options);
      const state = join(chain.env.XDG_STATE_HOME, "chaingate");
      const kibibytes = () => statSync(join(state, "journal.sqlite")).size >> 10;
      const abandon = abandoner(chain, server);

      const first = Math.ceil(COUNT / 5);
      for (let count = 0; count < first; count++) await abandon();
      const [earlier, earlierSize] = [server.usage(), kibibytes()];
      for (let count = first; count < COUNT; count++) await abandon();
      assertNoGrowth(t, server, earlier, { files: 12 });

      const { writes } = JSON.parse((await run(t, ["history", "--json", ...NO_REPLICA], { env: chain.env })).stdout);
      t.diagnostic(`the journal went from ${earlierSize} to ${kibibytes()} KiB, and has ${writes.length} writes`);
      assert.ok(writes.length >= Math.min(COUNT, MAX_KEPT) && writes.length <= MAX_KEPT + 2 * MAX_OPEN);
      assert.ok(kibibytes() < 2_048);
      await eventually("the claims of ended writes to go", () => readdirSync(join(state, "claims")).length === MAX_OPEN);
      await server.assertSound();
      assert.deepEqual(chain.sent(), []);
    });
  }
});

describe("behind a legacy form that stays open, nothing is left of cancelled calls", { timeout: 240_000 }, () => {
  const memo = "x".repeat(15_000);
  const CALLS = {
    "that waited for their turn": (chain) => chain.write({ memo }),
    "that joined it": (chain, first) => first,
  };
  for (const [which, next] of Object.entries(CALLS)) {
    test(which, async (t) => {
      const chain = await wire(t);
      const server = await startRaw(t, chain);
      const first = chain.write({ memo });
      const { answer } = await server.ask(...first);

      /** Each is large, so that a few would show. Its progress tells that it has begun to wait. */
      async function cancelOne() {
        const [name, args] = next(chain, first);
        const progressToken = crypto.randomUUID();
        const { id, line } = server.draft("tools/call", { name, arguments: args, _meta: { progressToken, padding: memo.repeat(32) } });
        server.write(line);
        await eventually("progress", () => server.strays.some(({ params }) => params?.progressToken === progressToken));
        await server.notify("notifications/cancelled", { requestId: id });
      }
      const cancelEight = () => Promise.all(Array.from({ length: 8 }, cancelOne));
      await cancelEight();
      const earlier = server.usage();
      for (let count = 0; count < 8; count++) await cancelEight();
      assertNoGrowth(t, server, earlier, { memory: 16, files: 16 });
      assert.equal((await answer()).write.state, "succeeded");
      assert.equal(chain.sent().length, 1);
    });
  }
});
