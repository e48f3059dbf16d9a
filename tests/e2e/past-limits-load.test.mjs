// Past the limits on how much one client can have under way.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { past, times } from "./support/limits.mjs";
import { eventually } from "./support/browser.mjs";
import { canisterChain, contractChain } from "./support/either-chain.mjs";
import { stall } from "./support/proxy.mjs";
import { assertNoGrowth, startRaw } from "./support/raw-client.mjs";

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
  times(5, large);
  assert.equal((await server.request("ping")).error?.code, BUSY);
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
