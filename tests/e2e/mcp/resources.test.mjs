// A server with few files to open, a log that nobody reads, or a long journal.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { connect } from "../support/client.mjs";
import { wireEvm } from "../support/evm-gate.mjs";
import { spawnWatched } from "../support/leaks.mjs";
import { lengthenJournal } from "../support/long-journal.mjs";
import { fundedPurse } from "../support/purse.mjs";
import { calls } from "../support/rpc-proxy.mjs";
import { BINARY } from "../support/sandbox.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

async function open(t) {
  const purse = await fundedPurse(t);
  const wiring = await wireEvm(t, purse.anvil, { account: purse.account, contracts: { tok: purse.tok } });
  await wiring.pin();
  return { ...wiring, purse };
}

test("300 slow reads all answer under a limit of 256 open files", async (t) => {
  const { purse, proxy, args, env } = await open(t);
  const server = await connect(t, ["--nofile=256", BINARY, ...args], { command: "prlimit", env });
  proxy.intercept(calls("eth_call"), (forward) => sleep(1_000).then(() => forward()));
  const read = () => server.result("tok_balanceOf", { arg0: purse.payee });
  assert.deepEqual(await Promise.all(Array.from({ length: 300 }, read)), Array(300).fill("0"));
});

test("a log that nobody reads does not stop the server", async (t) => {
  const { args, env } = await open(t);
  const child = spawnWatched(BINARY, args, { env });
  t.after(() => child.kill());
  child.stderr.pause();
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const send = (id, method, params) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
  send(0, "initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "e2e", version: "1" } });
  await answers.next();
  // Each logs its tool's name, and together they are more than a pipe and its reader's buffer hold.
  for (let id = 1; id <= 6_000; id++) send(id, "tools/call", { name: "x".repeat(60), arguments: {} });
  for (let count = 0; count < 6_000; count++) await answers.next();
  let logged = 0;
  child.stderr.on("data", (chunk) => (logged += chunk.length)).resume();
  child.stdin.end();
  await once(child, "close");
  assert.ok(logged > 0 && logged < 6_000 * 60, `${logged} bytes show that the pipe was never full`);
});

test("history gives a long journal whole, in little memory", async (t) => {
  const { purse, args, env } = await open(t);
  assertSucceeded(await (await connect(t, args, { env })).approve("tok_transfer", purse.payment("1")));
  lengthenJournal(env, 3_000);
  const limited = ["--data=100000000", BINARY, "history", "--json", ...args];
  const child = spawnWatched("prlimit", limited, { env });
  const chunks = [];
  child.stdout.on("data", (chunk) => chunks.push(chunk));
  assert.equal((await once(child, "close"))[0], 0);
  const { writes } = JSON.parse(Buffer.concat(chunks));
  assert.deepEqual([writes.length, new Set(writes.map(({ id }) => id)).size, writes.at(-1).id], [3_001, 3_001, "copy1"]);
});
