// What the server stands on gives way in the middle of a write: its pipes close, or the journal's disk fills.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { eventually } from "../support/browser.mjs";
import { STYLES } from "../support/client.mjs";
import { assertJournalled, bothChains, interceptOnce, latestAs } from "../support/either-chain.mjs";
import { assertError } from "../support/gate.mjs";
import { stall } from "../support/proxy.mjs";
import { startRaw } from "../support/raw-client.mjs";

const BOUNDED = { timeout: 240_000, concurrency: 4 };
const statesOf = (records) => records.map(({ state }) => state);

/** Each gives the `wrapper` that starts a server on it, and `fill` and `free` for that server. */
const DISKS = {
  /** Needs no mount namespace. Every write to a file fails, with EFBIG. */
  "a file size limit": () => {
    const limit = (size) => ({ child }) => execFileSync("prlimit", [`--pid=${child.pid}`, `--fsize=${size}:`]);
    return { wrapper: ["sh", "-c", 'trap "" XFSZ; exec "$@"', "sh"], fill: limit(0), free: limit("unlimited") };
  },
  /** A real ENOSPC, on a small file system that only the server has. */
  "a full file system": ({ XDG_STATE_HOME: state }) => {
    mkdirSync(state, { recursive: true });
    const ballast = ({ child }) => join(`/proc/${child.pid}/root`, state, "ballast");
    return {
      wrapper: inTmpfs(state),
      fill: (server) => assert.throws(() => writeFileSync(ballast(server), Buffer.alloc(2 << 20)), { code: "ENOSPC" }),
      free: (server) => rmSync(ballast(server)),
    };
  },
};

function inTmpfs(folder) {
  return ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs -o size=1m,mode=700 none "$0" && exec "$@"', folder];
}

const [command, ...words] = inTmpfs("/mnt");
const NO_TMPFS = spawnSync(command, [...words, "true"]).status !== 0 && "this machine gives a user no mount namespace";

for (const [peer, wire] of bothChains()) {
  describe(`input that closes while a write to ${peer} is out`, BOUNDED, () => {
    /** Closes `pipes` as the write reaches the proxy, and resolves once the server has ended of itself. */
    async function closeMidSend(t, style, pipes, afterDelivery) {
      const chain = await wire(t);
      const server = await startRaw(t, chain, { style });
      chain.proxy.intercept(chain.is.send, (forward) => {
        for (const pipe of pipes) server.child[pipe].destroy();
        return forward().then(afterDelivery);
      });
      const outcome = server.approve(...chain.write());
      assert.deepEqual(await server.exited, [0, null], server.stderr);
      assert.doesNotMatch(server.stderr, /panicked/);
      return { chain, answer: await outcome };
    }

    for (const style of STYLES) {
      test(`lets it finish, and be answered (${style})`, async (t) => {
        const { chain, answer } = await closeMidSend(t, style, ["stdin"], (reply) => reply);
        assert.equal(answer.write?.state, "succeeded");
        assert.deepEqual(statesOf(await assertJournalled(t, chain)), ["succeeded"]);
      });

      test(`does not wait for a stalled reply, and the next server settles it (${style})`, async (t) => {
        const { chain } = await closeMidSend(t, style, ["stdin"], stall);
        assert.deepEqual(statesOf(await assertJournalled(t, chain)), ["unknown"]);
        await latestAs(await startRaw(t, chain), "succeeded");
        assert.equal(chain.sent().length, 1);
      });
    }

    test("with both outputs still leaves its outcome in the journal", async (t) => {
      const { chain } = await closeMidSend(t, "legacy", ["stdin", "stdout", "stderr"], (reply) => reply);
      assert.deepEqual(statesOf(await assertJournalled(t, chain)), ["succeeded"]);
    });
  });

  for (const [kind, makeDisk] of Object.entries(DISKS)) {
    describe(`${kind} under the journal of ${peer}`, { ...BOUNDED, skip: kind === "a full file system" && NO_TMPFS }, () => {
      async function open(t) {
        const chain = await wire(t);
        const disk = makeDisk(chain.env);
        const server = await startRaw(t, chain, disk);
        const fillAt = (matches) =>
          interceptOnce(chain.proxy, matches, (forward) => {
            disk.fill(server);
            return forward();
          });

        /** Reads work while it is full. With room again, a write passes and the journal has all that were sent. */
        async function assertRecovers() {
          await server.result(...chain.read);
          disk.free(server);
          assert.equal((await server.approve(...chain.write())).write?.state, "succeeded");
          await server.assertSound();
          const { writes } = await server.result("write_status");
          const signed = writes.filter((record) => record.request_id).reverse();
          assert.deepEqual(signed.map((record) => record.request_id), chain.sent());
          return statesOf(writes.reverse());
        }
        return { chain, server, fill: () => disk.fill(server), free: () => disk.free(server), fillAt, assertRecovers };
      }

      function assertUnsent(chain, answer) {
        assert.match(assertError(answer, "JOURNAL_UNAVAILABLE").message, /free space/);
        assert.deepEqual(chain.sent(), []);
      }

      test("refuses a write before anyone is asked, with a journal or without one yet", async (t) => {
        const { chain, server, fill, free, assertRecovers } = await open(t);
        fill();
        assertUnsent(chain, (await server.ask(...chain.write())).outcome);
        free();
        assertError(await (await server.ask(...chain.write())).answer('{"action":"decline"}'), "NOT_APPROVED");
        fill();
        assertUnsent(chain, (await server.ask(...chain.write())).outcome);
        assert.deepEqual(await assertRecovers(), ["declined", "succeeded"]);
      });

      test("sends nothing on a yes that it cannot reserve", async (t) => {
        const { chain, server, fill, assertRecovers } = await open(t);
        const { answer } = await server.ask(...chain.write());
        fill();
        assertUnsent(chain, await answer());
        assert.deepEqual(await assertRecovers(), ["expired", "succeeded"]);
      });

      test("sends no signed step that it cannot record", async (t) => {
        const { chain, server, fillAt, assertRecovers } = await open(t);
        const { answer } = await server.ask(...chain.write());
        fillAt(chain.is.check);
        assertUnsent(chain, await answer());
        assert.deepEqual(await assertRecovers(), ["refused", "succeeded"]);
      });

      test("gives the outcome that it cannot record, says so, and records it later", async (t) => {
        const { chain, server, fillAt, assertRecovers } = await open(t);
        fillAt(chain.is.send);
        const { write, warnings } = await server.approve(...chain.write());
        assert.equal(write.state, "succeeded");
        assert.match(warnings.join(), /not in the journal/);
        await assertRecovers();
        await eventually("recovery", async () => (await server.result("write_status", { id: write.id })).state === "succeeded");
      });
    });
  }
}
