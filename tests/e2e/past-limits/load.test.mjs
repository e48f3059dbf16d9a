// Past the limits on how much one client can have under way.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { limitOf, newClock, past, quickly, times } from "../support/limits.mjs";
import { eventually } from "../support/browser.mjs";
import { canisterChain, contractChain, interceptOnce } from "../support/either-chain.mjs";
import { stall } from "../support/proxy.mjs";
import { assertNoGrowth, startRaw } from "../support/raw-client.mjs";

const [wire, wireContract] = [canisterChain(), contractChain()];
const [INVALID_REQUEST, BUSY] = [-32600, -32000];

const callOf = (server, [name, args = {}]) => server.draft("tools/call", { name, arguments: args });

past("Open requests", async (t, most) => {
  const chain = await wire(t);
  const server = await startRaw(t, chain);
  await server.result(...chain.read);
  const restore = chain.proxy.intercept(chain.is.read, stall);
  const held = times(most, () => callOf(server, chain.read));
  await server.write(held.map(({ line }) => line).join(""));
  const refusals = await Promise.all(times(2_000, () => server.request("tools/list")));
  assert.ok(refusals.every(({ error }) => error?.code === BUSY));
  assert.equal((await server.send(held[0])).error.code, INVALID_REQUEST);
  assert.deepEqual(server.strays.filter(({ method }) => !method), []);

  restore();
  for (const { id } of held) server.notify("notifications/cancelled", { requestId: id });
  await server.result(...chain.read);
  await server.assertSound();
});

past("The size of all open requests", async (t, most) => {
  const chain = await wire(t);
  const server = await startRaw(t, chain);
  chain.proxy.intercept(() => true, stall);
  const large = () => server.send(callOf(server, ["mirror_total", { padding: "x".repeat(Math.ceil(most / 5)) }]));
  times(3, large);
  assert.equal((await server.request("ping")).error, undefined);
  server.send(callOf(server, ["mirror_total", { padding: Array(Math.ceil((most * 0.4) / 64)).fill(0) }]));
  assert.equal((await server.request("ping")).error?.code, BUSY);
});

/** Stops reading, and asks for lists until the server stops too. Resolves to the answers to come. */
async function fillOutbox(server, most) {
  const weight = JSON.stringify(await server.request("tools/list")).length + 1024;
  server.child.stdout.pause();
  const answers = [];
  for (let isRead = true; isRead; ) {
    assert.ok(answers.length * weight < 2 * most, `it read on, up to ${server.usage().memory} MiB`);
    // Padded, so that a pipe holds few of them.
    const drafts = times(50, () => server.draft("tools/list", { padding: "x".repeat(1_000) }));
    answers.push(...drafts.map(({ id }) => server.answerTo(id)));
    const patience = answers.length * weight > most ? 2_000 : 20_000;
    const written = server.write(drafts.map(({ line }) => line).join(""));
    isRead = await Promise.race([written.then(() => true), sleep(patience, false, { ref: false })]);
  }
  assert.ok(answers.length * weight > most, "it stopped reading too soon");
  return answers;
}

past("Messages that the client has not read", async (t, most) => {
  const server = await startRaw(t, await wire(t));
  await server.assertSound();
  const earlier = server.usage();
  const answers = await fillOutbox(server, most);
  assertNoGrowth(t, server, earlier, { memory: (4 * most) / 2 ** 20 });
  server.child.stdout.resume();
  assert.ok((await Promise.all(answers)).every(({ result }) => result.tools.length > 0));
  await server.assertSound();
});

past("A client that reads none of those", async (t, most) => {
  const [chain, clock] = [await wire(t), newClock(t)];
  const server = await startRaw(t, chain, { variables: clock.variables });
  await server.assertSound();
  await fillOutbox(server, limitOf("Messages that the client has not read"));
  assert.doesNotMatch(server.stderr, /stopped reading/);
  clock.advance(most);
  // A server sees the new time only when something wakes it, as an interrupted wait does.
  server.child.kill("SIGSTOP");
  await sleep(100);
  server.child.kill("SIGCONT");
  await eventually("its end", () => server.child.exitCode !== null);
  assert.deepEqual([server.child.exitCode, /stopped reading/.test(server.stderr)], [0, true]);
});

past("Finishing calls after input closes", async (t, most) => {
  const chain = await wire(t);
  const server = await startRaw(t, chain);
  chain.proxy.intercept(chain.is.read, stall);
  await Promise.race([chain.proxy.next(chain.is.read), server.call(...chain.read)]);
  const closed = performance.now();
  server.child.stdin.end();
  assert.deepEqual(await quickly(server.exited), [0, null]);
  assert.ok(performance.now() - closed >= most * 1_000);
});

past("Large calls at once", async (t, most) => {
  const chain = await wireContract(t);
  const server = await startRaw(t, chain);
  const balance = await server.result(...chain.read);

  /** Makes a read whose reply is large, and arrives but for its `finish`. */
  async function beginLarge() {
    let finish;
    const begun = interceptOnce(chain.proxy, chain.is.read, async (forward) => {
      const reply = JSON.stringify(await forward());
      return (outgoing) => {
        outgoing.write(" ".repeat(128 * 1024 + 1));
        finish = () => outgoing.end(reply);
      };
    });
    const result = server.result(...chain.read);
    await begun.then(() => sleep(300));
    return { result, finish };
  }
  const reads = [];
  while (reads.length <= most) reads.push(await beginLarge());
  const last = reads.pop();
  last.finish();
  assert.equal(await server.result(...chain.read), balance);
  assert.equal(await Promise.race([last.result, sleep(1_000, "waiting")]), "waiting");
  for (const { finish } of reads) finish();
  for (const { result } of [...reads, last]) assert.equal(await result, balance);
});

past("Requests to one server at once", async (t, most) => {
  const chain = await wireContract(t);
  const server = await startRaw(t, chain);
  await server.result(...chain.read);
  const earlier = server.usage();
  const release = chain.proxy.hold(chain.is.read);
  const answers = times(most + 144, () => server.call(...chain.read));
  await eventually("the reads", () => server.usage().files >= most);
  await server.result("write_status");
  await sleep(500);
  assertNoGrowth(t, server, earlier, { memory: 64, files: most + 4 });
  release();
  assert.ok((await Promise.all(answers)).every(({ result, error }) => result ?? error.code === "UNREACHABLE"));
});
