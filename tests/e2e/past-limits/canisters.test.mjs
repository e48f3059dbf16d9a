// The limits on a canister's interface and on its replies.

import assert from "node:assert/strict";
import { dirname } from "node:path";
import { gzipSync } from "node:zlib";

import { IDL } from "@icp-sdk/core/candid";
import { Principal } from "@icp-sdk/core/principal";

import { fakeTime, past, refused, times } from "../support/limits.mjs";
import { openGate, sharedReplica } from "../support/gate.mjs";
import { writeUnder } from "../support/project.mjs";
import { isQuery, reads } from "../support/proxy.mjs";
import { scratchEnvironment, scratchFile } from "../support/scratch.mjs";
import { NOTHING, stub } from "../support/stub.mjs";
import { stubLedger } from "../support/tokens.mjs";

const SERVICE = "service : { get : () -> () query }";
const replica = sharedReplica();
const deploy = (module) => replica.manager.deploy(gzipSync(stub(module)));

/** `make(n)` gives an interface that reaches n of the limit. */
const interfaces = (words, make) => async (t, most) => {
  const gate = await openGate(t, replica, { canisters: {} });
  const listing = async (n) => ["list_methods", { target: await deploy({ candid: make(n) }) }];
  await refused(gate, "LIMIT_EXCEEDED", words, ...(await listing(most + 1)));
  assert.ok((await gate.result(...(await listing(most)))).methods.length > 0);
};

past("An interface's size", interfaces(/over 256 KiB/, (n) => SERVICE.padEnd(n)));
past("An interface's methods", interfaces(/over 1000 methods/, (n) => `service : { ${times(n, (m) => `m${m} : () -> ();`).join("")} }`));
past("A type's nesting, as written", interfaces(/over 100 deep/, (n) => `type T = ${"vec ".repeat(n)}nat; ${SERVICE}`));
past("A chain of aliases", interfaces(/over 100 aliases/, (n) => `${times(n, (m) => `type T${m} = T${m + 1};`).join("")} type T${n} = nat; ${SERVICE}`));

past("An interface's files", async (t, most) => {
  const spread = (files) => {
    const path = scratchFile(t, "main.did", `${times(files - 1, (n) => `import "${n}.did";`).join("")} ${SERVICE}`);
    times(files - 1, (n) => writeUnder(dirname(path), `${n}.did`, `type T${n} = nat;`));
    return path;
  };
  const canisters = { inside: await deploy({ queries: { get: NOTHING } }), past: await deploy({}) };
  const gate = await openGate(t, replica, { canisters, dids: { inside: spread(most), past: spread(most + 1) } });
  await refused(gate, "LIMIT_EXCEEDED", /more than 64 files/, "list_methods", { target: "past" });
  assert.equal(await gate.result("inside_get"), null);
});

past("Compiling an interface", async (t, most) => {
  // This clock moves only when it is read, which the parser does for each token. A declaration has five.
  const env = { ...scratchEnvironment(t), ...fakeTime("+0 i0.0001") };
  const lasting = (seconds) => deploy({ candid: `${times(seconds * 2_000, (n) => `type T${n} = nat;`).join("")} ${SERVICE}` });
  const [slow, quick] = [await lasting(most * 1.25), await lasting(most / 2)];
  const gate = await openGate(t, replica, { canisters: {}, env });
  await refused(gate, "LIMIT_EXCEEDED", /over 2 s to compile/, "list_methods", { target: slow });
  assert.equal((await gate.result("list_methods", { target: quick })).methods.length, 1);
});

past("Interfaces compiled at once", async (t, most) => {
  // These overlap, and the cap has no room for all of their stacks.
  const candid = `${times(3_000, (n) => `type T${n} = nat;`).join("")} ${SERVICE}`;
  const targets = await Promise.all(times(8 * most, () => deploy({ candid })));
  const gate = await openGate(t, replica, { canisters: {} });
  const listings = await Promise.all(targets.map((target) => gate.result("list_methods", { target })));
  assert.deepEqual(listings.map(({ methods }) => methods.length), targets.map(() => 1));
});

past("Unlisted canisters' interfaces kept", async (t, most) => {
  const first = await deploy({ candid: SERVICE });
  // Each takes a place whether or not it exists, and those that do not are far cheaper to ask about.
  const others = times(most, (n) => Principal.fromHex(`80000000001001${n.toString(16).padStart(2, "0")}0101`).toText());
  const gate = await openGate(t, replica, { canisters: {}, key: null });
  const list = (target) => gate.result("list_methods", { target });
  const fetches = () => gate.proxy.requests.filter(reads("candid:service")).filter(({ effectiveId }) => effectiveId === first).length;

  gate.proxy.intercept(({ effectiveId }) => others.includes(effectiveId), () => ({ status: 400, body: "" }));
  for (const target of [first, first]) await list(target);
  assert.equal(fetches(), 1);
  await Promise.all(others.map((target) => gate.call("list_methods", { target })));
  await list(first);
  assert.equal(fetches(), 2);
});

past("A replica's answer", async (t, most) => {
  const gate = await openGate(t, replica, { canisters: { app: await deploy({ candid: SERVICE, queries: { get: NOTHING } }) } });
  let size = most + 1;
  const restore = gate.proxy.intercept(isQuery, () => ({ status: 200, body: Buffer.alloc(size) }));
  await refused(gate, "LIMIT_EXCEEDED", /more than any replica may/, "app_get");
  size = most;
  await refused(gate, "UNVERIFIED", /malformed/, "app_get");
  restore();
  assert.equal(await gate.result("app_get"), null);
});

const leb = (value) => (value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...leb(value >> 7)]);
const bytes = (...parts) => Buffer.concat(parts.map((part) => (typeof part === "string" ? Buffer.from(part, "hex") : Buffer.from(part))));
/** A `vec null` of `count`, which takes no room, and a text of `padding` bytes. */
const nulls = (count, padding = 0) => bytes("4449444c016d7f020071", leb(count), leb(padding), Buffer.alloc(padding));

/** `make(most)` gives the result's `type`, any `types`, a reply `past` the limit and one `inside` it. */
const replies = (words, make) => async (t, most) => {
  const { types = "", type, ...queries } = make(most);
  const candid = `${types} service : { past : () -> (${type}) query; inside : () -> (${type}) query }`;
  const gate = await openGate(t, replica, { canisters: { app: await deploy({ candid, queries }) } });
  await refused(gate, "LIMIT_EXCEEDED", words, "app_past");
  assert.equal((await gate.call("app_inside")).trust, "node-signed");
};

past("Work to decode a short reply", replies(/more values/, (most) => ({ type: "vec null", past: nulls(most / 2), inside: nulls(most / 10) })));

past("Work to decode any reply", replies(/more values/, (most) => {
  // These bytes would earn twice the most.
  const padding = (2 * most) / 48;
  return { type: "vec null", past: nulls(most / 3, padding), inside: nulls(most / 100, padding) };
}));

past("A reply's labels, spelled out", replies(/32 MiB/, (most) => {
  const label = "x".repeat(2 ** 16);
  const records = (count) => IDL.encode([IDL.Vec(IDL.Record({ [label]: IDL.Null }))], [Array(count).fill({ [label]: null })]);
  return { type: `vec record { ${label} : null }`, past: records(most / label.length + 1), inside: records(2) };
}));

past("A reply's depth", replies(/256 levels/, (most) => {
  const lists = (depth) => bytes("4449444c016d000100", Buffer.alloc(depth, 1), [0]);
  return { types: "type Deep = vec Deep;", type: "Deep", past: lists(most + 1), inside: lists(most) };
}));

past("An integer in a reply", replies(/10000 digits/, (most) => {
  const ofBits = (bits) => bytes("4449444c00017d", Buffer.alloc(Math.floor((bits - 1) / 7), 0x80), [1 << ((bits - 1) % 7)]);
  return { type: "nat", past: ofBits(most + 1), inside: ofBits(most) };
}));

const TRANSFER = ["ledger_icrc1_transfer", { to: "aaaaa-aa", amount: "1" }];
const ledgerWith = async (t, facts) => openGate(t, replica, { canisters: { ledger: await replica.manager.deploy(stubLedger(facts)) } });

past("An amount that a ledger states", async (t, most) => {
  const charging = (fee) => ledgerWith(t, { fee });
  await refused(await charging(2n ** BigInt(most)), "INTERFACE_UNAVAILABLE", /too large/, ...TRANSFER);
  await refused(await charging(2n ** BigInt(most) - 1n), "SIMULATION_FAILED", /Fund it/, ...TRANSFER);
});

past("Work to skip extra values in a ledger's facts", async (t, most) => {
  const feeWith = (extras) => bytes("4449444c016d7f027d00", [1], leb(extras));
  await refused(await ledgerWith(t, { feeReply: feeWith(most + 1) }), "INTERFACE_UNAVAILABLE", /icrc1_fee/, ...TRANSFER);
  assert.ok((await (await ledgerWith(t, { feeReply: feeWith(most / 100) })).round(...TRANSFER)).form);
});

past("A token's symbol", async (t, most) => {
  const feeIn = async (length) => (await (await ledgerWith(t, { symbol: "X".repeat(length) })).call("ledger_icrc1_fee")).formatted;
  assert.deepEqual([await feeIn(most + 1), await feeIn(most)], ["0.0001 tokens", `0.0001 ${"X".repeat(most)}`]);
});
