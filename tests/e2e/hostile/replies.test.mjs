// A replica or an EVM node gives each kind of bad reply, at each stage of a call.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { BROKEN, CROWDED, MALFORMED, OVERSIZED } from "../support/bad-replies.mjs";
import { assertJournalled, bothChains, interceptOnce } from "../support/either-chain.mjs";
import { FREES_AT_ONCE, assertNoGrowth, startRaw } from "../support/raw-client.mjs";

const BAD = Object.entries({ ...OVERSIZED, ...MALFORMED });
const BAD_OR_BROKEN = [...BAD, ...Object.entries(BROKEN)];
const BOUNDED = { timeout: 240_000, concurrency: 2 };

/** Runs `attempt` while each request that matches gets `reply`, and expects a refusal with nothing sent. */
async function assertRefusal(chain, matches, [name, reply], attempt) {
  let wasMet = false;
  const restore = chain.proxy.intercept(matches, () => {
    wasMet = true;
    return (outgoing) => reply(outgoing, chain.format);
  });
  const answer = await attempt();
  restore();
  const [{ code, sent, message } = {}, said] = [answer.error, `${name}: ${JSON.stringify(answer).slice(0, 500)}`];
  assert.deepEqual([wasMet, sent], [true, "no"], said);
  assert.match(code, /^(LIMIT_EXCEEDED|UNREACHABLE|UNVERIFIED)$/, said);
  if (name in OVERSIZED) assert.equal(code, "LIMIT_EXCEEDED", said);
  assert.ok(message.length < 1_000 && !message.includes("\u001b"), said);
}

const reading = (stage) => (chain, server, bad) => assertRefusal(chain, chain.is[stage], bad, () => server.call(...chain.read));

const REFUSED = {
  "at the start": reading("start"),
  "to a read": reading("read"),
  "before the form": (chain, server, bad) => assertRefusal(chain, chain.is.check, bad, () => server.approve(...chain.write())),
  "after the yes": async (chain, server, bad) => {
    const { answer } = await server.ask(...chain.write());
    await assertRefusal(chain, chain.is.check, bad, answer);
  },
};
const REFUSED_OF_A_REPLICA = {
  "for the interface": reading("discovery"),
  "for the nodes' keys": reading("keys"),
};

/** Each resolves once the bad reply has been given. */
const SURVIVED = {
  "to the send": ({ proxy, is }, reply) => interceptOnce(proxy, is.send, (forward) => forward().then(() => reply)),
  "while settling": ({ proxy, is, accepted }, reply) => {
    interceptOnce(proxy, is.send, (forward) => forward().then(accepted));
    return interceptOnce(proxy, is.poll, () => reply);
  },
};

for (const [peer, wire] of bothChains()) {
  describe(peer, BOUNDED, () => {
    for (const [stage, meet] of Object.entries({ ...REFUSED, ...(peer === "a replica" && REFUSED_OF_A_REPLICA) })) {
      test(`whose reply ${stage} is bad gets nothing sent, and is used again once it is sound`, async (t) => {
        const chain = await wire(t);
        const server = await startRaw(t, chain);
        for (const bad of BAD) await meet(chain, server, bad);
        await server.result(...chain.read);
        await server.assertSound();
        assert.deepEqual(await assertJournalled(t, chain), []);
      });
    }

    for (const [stage, arrange] of Object.entries(SURVIVED)) {
      test(`whose reply ${stage} is bad gets one write, which the journal has`, async (t) => {
        const chain = await wire(t);
        const server = await startRaw(t, chain);
        for (const [name, reply] of BAD_OR_BROKEN) {
          const met = arrange(chain, (outgoing) => reply(outgoing, chain.format));
          const answer = await server.approve(...chain.write());
          assert.equal(answer.write?.state, "succeeded", `${name}: ${JSON.stringify(answer)}`);
          await met;
        }
        await server.assertSound();
        const records = await assertJournalled(t, chain);
        assert.deepEqual(records.map(({ state }) => state), BAD_OR_BROKEN.map(() => "succeeded"));
      });
    }

    test("leaves no memory or socket behind, however often its replies are bad", async (t) => {
      const chain = await wire(t);
      const server = await startRaw(t, chain, { variables: FREES_AT_ONCE });
      const round = async () => {
        for (const bad of BAD) await REFUSED["to a read"](chain, server, bad);
        // A broken reply is asked for again.
        for (const reply of Object.values(BROKEN)) {
          await Promise.all([interceptOnce(chain.proxy, chain.is.read, () => reply), server.result(...chain.read)]);
        }
      };
      await round();
      const earlier = server.usage();
      for (let count = 0; count < 4; count++) await round();
      assertNoGrowth(t, server, earlier);
    });

    test("cannot fill memory with many endless replies at once, or with millions of tiny values", async (t) => {
      const chain = await wire(t);
      const server = await startRaw(t, chain);
      await assertRefusal(chain, chain.is.start, ["crowded", CROWDED], () => server.call(...chain.read));
      await server.result(...chain.read);
      await assertRefusal(chain, chain.is.read, ["crowded", CROWDED], () => server.call(...chain.read));

      chain.proxy.intercept(chain.is.read, () => OVERSIZED["an endless body"]);
      const answers = await Promise.all(Array.from({ length: 64 }, () => server.call(...chain.read)));
      assert.ok(answers.every(({ error }) => ["LIMIT_EXCEEDED", "UNREACHABLE"].includes(error?.code)));
      const { peak } = server.usage();
      t.diagnostic(`at most ${peak} MiB`);
      assert.ok(peak < 384, `${peak} MiB`);
      await server.assertSound();
    });
  });
}
