// @ts-check
// How cost grows with size. The cost at size one is taken off both sides, since fixed costs would hide the growth.

import assert from "node:assert/strict";

import { IDL } from "@icp-sdk/core/candid";

import { scratchFile } from "../../tests/e2e/support/scratch.mjs";
import { stub } from "../../tests/e2e/support/stub.mjs";
import { cpuMsDuring, median, peakOwnMiB, repeat } from "../measure.mjs";
import { atMost, notMeasured, show } from "../report.mjs";
import { Server } from "../server.mjs";

/** @typedef {{ time: number, memory: number }} Cost */

const [USUAL_METHODS, USUAL_RECORDS] = [90, 1_000];
/** The usual interface adds little to a start, so it takes many starts to see it. */
const STARTS_A_SAMPLE = 15;
const Entry = IDL.Record({ id: IDL.Nat, amount: IDL.Nat64, memo: IDL.Opt(IDL.Text) });

/** @type {import("./delay.mjs").Rows} */
export async function largeInterface({ scope, sandbox, manager, chaingate }, { samples }) {
  const id = await manager.deploy(stub({ candid: undefined }));
  const about = { job: "Compiling an interface", things: "methods", usual: USUAL_METHODS, time: "time to the list" };
  return growth(about, samples * STARTS_A_SAMPLE, async (length) => {
    const numbers = [...Array(length).keys()];
    const types = numbers.map((n) => `type T${n} = record { id${n} : nat; to : principal; memo : opt blob; kind : variant { a; b : text } };`);
    const methods = numbers.map((n) => `m${n} : (T${n}) -> (vec T${n}) query;`);
    const did = scratchFile(scope, "c.did", [...types, "service : {", ...methods, "}"].join("\n"));
    const launch = chaingate(sandbox.url, ["--canister", `c=${id}`, "--did", `c=${did}`]);
    return () =>
      Server.with(launch, ({ pid, tools, startMs }) => {
        assert.equal(tools.filter(({ name }) => name.startsWith("c_m")).length, length);
        return { time: startMs, memory: peakOwnMiB(pid) };
      });
  });
}

/** @type {import("./delay.mjs").Rows} */
export async function largeReply({ sandbox, manager, chaingate }, { samples }) {
  const candid = "service : { read : () -> (vec record { id : nat; amount : nat64; memo : opt text }) query }";
  const about = { job: "Converting a reply", things: "records", usual: USUAL_RECORDS, time: "CPU" };
  return growth(about, samples, async (length) => {
    const entries = Array.from({ length }, (_, id) => ({ id, amount: 100_000_000 + id, memo: [`payment ${id}`] }));
    const id = await manager.deploy(stub({ candid, queries: { read: IDL.encode([IDL.Vec(Entry)], [entries]) } }));
    return () =>
      Server.with(chaingate(sandbox.url, ["--canister", `c=${id}`]), async (server) => {
        const read = async () => assert.match(await server.call("c_read", {}), /"payment 0"/);
        const time = median(await repeat(5, () => cpuMsDuring(server.pid, read)));
        return { time, memory: peakOwnMiB(server.pid) };
      });
  });
}

/**
 * The three sizes take turns, so that a drift in the machine's speed falls on all alike.
 * @param {{ job: string, things: string, usual: number, time: string }} about
 * @param {number} rounds
 * @param {(size: number) => Promise<() => Promise<Cost>>} prepare
 */
async function growth({ job, things, usual, time }, rounds, prepare) {
  const [one, some, many] = [await prepare(1), await prepare(usual), await prepare(10 * usual)];
  const costs = await repeat(rounds, async () => [await one(), await some(), await many()]);

  /** @type {(key: keyof Cost, label: string, unit: string) => import("../report.mjs").Row} */
  const row = (key, label, unit) => {
    const figure = `${job} of ${show(10 * usual)} ${things}, added ${label}`;
    const [fixed, ...totals] = [0, 1, 2].map((size) => median(costs.map((round) => round[size][key])));
    const [small, large] = totals.map((total) => total - fixed);
    if (small <= 0) return notMeasured(figure, "the cost at the usual size is lost in noise");
    const others = `${show(usual)} ${things} ${show(small, unit)}; fixed ${show(fixed, unit)}`;
    return { figure, ours: show(large, unit), others, ...atMost(large / small, 12) };
  };
  return [row("time", time, "ms"), row("memory", "peak memory", "MiB")];
}
