// The limits on neurons, proposals and upgrades.

import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";

import { IDL } from "@icp-sdk/core/candid";
import { Principal } from "@icp-sdk/core/principal";

import { past, quickly, times } from "../support/limits.mjs";
import { openDao } from "../support/dao.mjs";
import { SECOND, UPGRADE, openDeveloper, padded } from "../support/developer.mjs";
import { assertError } from "../support/gate.mjs";
import { ownPlay } from "../support/play.mjs";
import { actorFor, unverified } from "../support/replica.mjs";
import { YEAR } from "../support/sns.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

const { Func, Nat8, Nat64, Opt, Record, Variant, Vec } = IDL;

past("An upgrade's file", async (t, most) => {
  const dev = await openDeveloper(t);
  const server = await dev.serveWith();
  for (const [bytes, words] of [[padded(SECOND, most), /up to 32 MiB/], [gzipSync(padded(SECOND, 100 << 20), { level: 1 }), /up to 100 MiB/]]) {
    dev.build(bytes);
    assert.match((await quickly(dev.assertRefused(server, "INVALID_ARGUMENT", "canister_upgrade", UPGRADE))).message, words);
  }
});

past("A signer's neurons that are read", async (t, most) => {
  const dao = await openDao(t, await ownPlay(t), "nns");
  const Claim = Record({ by: Opt(Variant({ MemoAndController: Record({ controller: Opt(IDL.Principal), memo: Nat64 }) })) });
  const nns = actorFor(unverified(dao.play), dao.id, { expect: Func([Nat64, Vec(Nat8)], []), manage_neuron: Func([Record({ command: Opt(Variant({ ClaimOrRefresh: Claim })) })], []) });
  await nns.expect(0n, new Uint8Array(32));
  const by = [{ MemoAndController: { controller: [Principal.from(dao.key.principal)], memo: 0n } }];
  await Promise.all(times(most + 1, () => nns.manage_neuron({ command: [{ ClaimOrRefresh: { by } }] })));
  const { result, warnings } = await (await dao.serveWith()).call("neuron_list");
  assert.deepEqual([result.neurons.length, warnings], [most, [`Only the signer's first ${most} neurons were read.`]]);
});

past("Open proposals that are read", async (t, most) => {
  const dao = await openDao(t, await ownPlay(t), "nns");
  const server = await dao.serveWith();
  await dao.expect("1", YEAR);
  assertSucceeded(await server.approve("neuron_stake", { amount: "1 PLAY", delay: "1 year" }));
  await dao.propose("A", most + 1);
  const { result, warnings } = await server.call("neuron_proposals");
  assert.deepEqual([result.proposals.length, warnings], [most, [`Only the newest ${most} proposals were read.`]]);
});

past("A canister's snapshots", async (t, most) => {
  const dev = await openDeveloper(t);
  const server = await dev.serveWith({ ic: { id: "aaaaa-aa" } });
  for (let taken = 0; taken < most; taken++) await server.approve("ic_take_canister_snapshot", { canister_id: "backend" });
  const { result: [oldest] } = await server.approve("ic_list_canister_snapshots", { canister_id: "backend" });
  assert.match(assertError(await server.approve("canister_upgrade", UPGRADE), "REJECTED", "yes").message, /Nothing was installed.*give replace_snapshot/);
  assert.equal((await server.result("canister_status", { target: "backend" })).status, "running");
  assertSucceeded(await server.approve("canister_upgrade", { ...UPGRADE, replace_snapshot: oldest.id }));
});

past("A canister's chunks", async (t, most) => {
  const dev = await openDeveloper(t);
  const upload = Func([Record({ canister_id: IDL.Principal, chunk: Vec(Nat8) })], []);
  const canister_id = Principal.from(dev.id);
  const store = (chunk) => actorFor(unverified(dev.play), "aaaaa-aa", { upload_chunk: upload }).upload_chunk.withOptions({ effectiveCanisterId: canister_id })({ canister_id, chunk });
  await assert.rejects(store(new Uint8Array(2 ** 20 + 1)), /at most 1 MiB/);
  await Promise.all(times(most, (at) => store([at])));
  await assert.rejects(store([most]), /100 chunks/);
});
