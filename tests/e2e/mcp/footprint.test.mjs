// How much of a model's context the tool list takes, and how a method that is not in it is reached.

import assert from "node:assert/strict";
import { test } from "node:test";

import { connect } from "../support/client.mjs";
import { run } from "../support/command.mjs";
import { assertError, sharedReplica } from "../support/gate.mjs";
import { newKey } from "../support/keys.mjs";
import { openPurse } from "../support/purse.mjs";
import { scratchFile } from "../support/scratch.mjs";
import { NOTHING, stub, text } from "../support/stub.mjs";
import { toml } from "../support/toml.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

const replica = sharedReplica();
const range = (count) => [...Array(count).keys()];
const bytes = (tools) => JSON.stringify(tools).length;

/** Resolves to the flags that list a canister with each count of reads, and one update. */
async function listing(counts) {
  const flags = ["--network", replica.url];
  for (const [name, count] of Object.entries(counts)) {
    const reads = range(count).map((at) => `read_${at}`);
    const candid = `type Order = record { size : nat8 }; service : { ${reads.map((it) => `${it} : () -> (text) query;`).join(" ")} place_order : (Order) -> () }`;
    flags.push("--canister", `${name}=${await replica.manager.deploy(stub({ candid, queries: Object.fromEntries(reads.map((it) => [it, text(it)])), updates: { place_order: NOTHING } }))}`);
  }
  return flags;
}

const owners = (tools) => [...new Set(tools.flatMap(({ name }) => /^(\w+)_read_/.exec(name)?.[1] ?? []))];

test("one target is listed whole, however large", async (t) => {
  assert.ok((await (await connect(t, await listing({ only: 150 }))).tools()).length > 150);
});

test("past 100 tools the largest targets are folded first, and the list says so", async (t) => {
  const flags = await listing({ small: 10, large: 70, middle: 40 });
  const tools = await (await connect(t, flags)).tools();
  assert.deepEqual(owners(tools), ["small", "middle"]);
  assert.match(tools.find(({ name }) => name === "find_methods").description, /no tools of their own: large\./);
  assert.match((await run(t, ["tools", ...flags])).stderr, /The tools of large are folded/);
  assert.deepEqual(owners(await (await connect(t, [...flags, "--tools", "all"])).tools()), ["small", "large", "middle"]);
});

test("a folded method is two calls away, and its own name still works", async (t) => {
  const server = await connect(t, [...(await listing({ shop: 3, other: 3 })), "--tools", "compact", "--identity", newKey(t).path]);
  assert.deepEqual(owners(await server.tools()), []);
  const { methods: [{ target, method, use, args }], matches } = await server.result("find_methods", { text: "Shop ORDER" });
  assert.deepEqual([target, method, use, Object.keys(args.properties), matches], ["shop", "place_order", "call", ["size"], 1]);
  assertSucceeded(await server.approve(use, { target, method, args: { size: 1 } }));
  assert.equal(await server.result("shop_read_2"), "read_2");
  assertError(await server.call("find_methods", { text: " " }), "INVALID_ARGUMENT");
});

test("200 contracts take at most 48 KB, or 10 KB when compact, and an exact name is found first", async (t) => {
  const purse = await openPurse(t);
  const contracts = Object.fromEntries(range(200).map((at) => [`token_number_${at}`, { chain: "dev", address: `0x${String(at + 1_000).padStart(40, "0")}`, abi: "erc20" }]));
  const evm = { key_file: scratchFile(t, "agent.key", "11".repeat(32)), allow_writes: true };
  const ic = { network: "sandbox" };
  for (const [tools, most] of [["auto", 48_000], ["compact", 10_000]]) {
    const config = scratchFile(t, "config.toml", toml({ tools, ic, evm, chains: { dev: { rpc_url: purse.proxy.url, chain_id: 31337 } }, contracts }));
    const server = await connect(t, ["--config", config, "--network", "sandbox"]);
    const listed = await server.tools();
    t.diagnostic(`${tools}: ${listed.length} tools, ${bytes(listed)} bytes`);
    assert.ok(bytes(listed) <= most && listed.length <= 100 && ["batch", "events", "payments"].every((name) => listed.some((it) => it.name === name)));
    const { methods: [first] } = await server.result("find_methods", { text: "token_number_1 transfer" });
    assert.deepEqual([first.target, first.method, first.args.type], ["token_number_1", "transfer", "object"]);
  }
});

test("a target that does not answer still counts as a second", async (t) => {
  const server = await connect(t, [...(await listing({ large: 150 })), "--canister", "gone=2ibo7-dia"]);
  assert.deepEqual(owners(await server.tools()), []);
});
