// @ts-check
// How cost grows with size. The cost at size one is taken off both sides, since fixed costs would hide the growth.

import assert from "node:assert/strict";

import { IDL } from "@icp-sdk/core/candid";

import { scratchFile } from "../../tests/e2e/support/scratch.mjs";
import { stub } from "../../tests/e2e/support/stub.mjs";
import { cpuMs, cpuMsDuring, median, memoryMiB, repeat } from "../measure.mjs";
import { atMost, notMeasured, show } from "../report.mjs";
import { Server } from "../server.mjs";

/** @typedef {{ cpu: number, memory: number }} Cost */

const [USUAL_METHODS, USUAL_RECORDS] = [90, 1_000];
const Entry = IDL.Record({ id: IDL.Nat, amount: IDL.Nat64, memo: IDL.Opt(IDL.Text) });

/** @type {import("./delay.mjs").Rows} */
export async function largeInterface({ scope, sandbox, manager, chaingate }, { samples }) {
  const id = await manager.deploy(stub({ candid: undefined }));
  return growth("Compiling an interface", "methods", USUAL_METHODS, async (length) => {
    const numbers = [...Array(length).keys()];
    const types = numbers.map((n) => `type T${n} = record { id${n} : nat; to : principal; memo : opt blob; kind : variant { a; b : text } };`);
    const methods = numbers.map((n) => `m${n} : (T${n}) -> (vec T${n}) query;`);
    const did = scratchFile(scope, "c.did", [...types, "service : {", ...methods, "}"].join("\n"));
    return repeat(samples, () =>
      Server.with(chaingate(sandbox.url, ["--canister", `c=${id}`, "--did", `c=${did}`]), ({ pid, tools }) => {
        assert.equal(tools.filter(({ name }) => name.startsWith("c_m")).length, length);
        return { cpu: cpuMs(pid), memory: memoryMiB(pid, "VmHWM") };
      }),
    );
  });
}

/** @type {import("./delay.mjs").Rows} */
export async function largeReply({ sandbox, manager, chaingate }, { samples }) {
  const candid = "service : { read : () -> (vec record { id : nat; amount : nat64; memo : opt text }) query }";
  return growth("Converting a reply", "records", USUAL_RECORDS, async (length) => {
    const entries = Array.from({ length }, (_, id) => ({ id, amount: 100_000_000 + id, memo: [`payment ${id}`] }));
    const id = await manager.deploy(stub({ candid, queries: { read: IDL.encode([IDL.Vec(Entry)], [entries]) } }));
    return repeat(samples, () =>
      Server.with(chaingate(sandbox.url, ["--canister", `c=${id}`]), async (server) => {
        const read = async () => assert.match(await server.call("c_read", {}), /"payment 0"/);
        const cpu = median(await repeat(5, () => cpuMsDuring(server.pid, read)));
        return { cpu, memory: memoryMiB(server.pid, "VmHWM") };
      }),
    );
  });
}

/**
 * @param {string} job
 * @param {string} things
 * @param {number} usual
 * @param {(size: number) => Promise<Cost[]>} sample
 */
async function growth(job, things, usual, sample) {
  const costs = [await sample(1), await sample(usual), await sample(10 * usual)];

  /** @type {(key: keyof Cost, label: string, unit: string) => import("../report.mjs").Row} */
  const row = (key, label, unit) => {
    const figure = `${job} of ${show(10 * usual)} ${things}, added ${label}`;
    const [fixed, ...totals] = costs.map((samples) => median(samples.map((cost) => cost[key])));
    const [small, large] = totals.map((total) => total - fixed);
    if (small <= 0) return notMeasured(figure, "the cost at the usual size is lost in noise");
    const others = `${show(usual)} ${things} ${show(small, unit)}; fixed ${show(fixed, unit)}`;
    return { figure, ours: show(large, unit), others, ...atMost(large / small, 12) };
  };
  return [row("cpu", "CPU", "ms"), row("memory", "peak memory", "MiB")];
}
