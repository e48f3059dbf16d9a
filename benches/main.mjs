// @ts-check
// Measures every row in turn and prints the table. It fails if a row breaks, but not if a target is missed.

import { parseArgs } from "node:util";

import { comparisons } from "./compare.mjs";
import { chains } from "./contenders.mjs";
import { hardware, notMeasured, table } from "./report.mjs";
import { manyCanisters, manyReads } from "./rows/delay.mjs";
import { evmSetUps, evmTransfers } from "./rows/evm-writes.mjs";
import { governance } from "./rows/governance.mjs";
import { icForms, icTransfer } from "./rows/ic-writes.mjs";
import { reads, requests } from "./rows/reads.mjs";
import { largeInterface, largeReply } from "./rows/size.mjs";
import { start } from "./rows/start.mjs";
import { startWorld } from "./world.mjs";

/** @typedef {{ samples: number, batches: number, batch: number }} Counts Samples of a median; batches of reads, and their size. */

const { values } = parseArgs({ options: { venv: { type: "string" }, quick: { type: "boolean" }, against: { type: "string" } } });
if (!values.venv) throw new Error("start the benchmark with benches/run");
/** @type {Counts} */
const counts = values.quick ? { samples: 1, batches: 3, batch: 2 } : { samples: 7, batches: 10, batch: 100 };

/** @type {import("./report.mjs").Row[]} */
const rows = [];
/** @type {(() => unknown)[]} */
const undoings = [];

/**
 * @param {string} name
 * @param {() => Promise<import("./report.mjs").Row[]>} job
 */
async function measure(name, job) {
  console.error(`${process.uptime().toFixed(0).padStart(4)} s  ${name}`);
  try {
    rows.push(...(await job()));
  } catch (error) {
    console.error(error);
    rows.push(notMeasured(name, String(error)));
    process.exitCode = 1;
  }
}

/** @type {(world: import("./world.mjs").World, venv: string) => Promise<void>} */
async function measureBesidePeers(world, venv) {
  for (const chain of chains(world, venv)) {
    await measure(`Start, ${chain.name}`, () => start(chain, counts));
    await measure(`Warm reads, ${chain.name}`, () => reads(world, chain, counts));
    await measure(`Requests, ${chain.name}`, () => requests(world, chain));
  }
  await measure("Start with many canisters", () => manyCanisters(world, counts));
  await measure("Many reads at once", () => manyReads(world, counts));
  await measure("EVM transfers", () => evmTransfers(world, counts));
  await measure("EVM transfers in large set-ups", () => evmSetUps(world, counts));
  await measure("An IC transfer", () => icTransfer(world, counts));
  await measure("IC forms and first answers", () => icForms(world, counts));
  await measure("Compiling an interface", () => largeInterface(world, counts));
  await measure("Converting a reply", () => largeReply(world, counts));
  await measure("NNS governance", () => governance(world, counts));
}

try {
  const world = await startWorld({ after: (undo) => undoings.unshift(undo), diagnostic: console.error });
  if (values.against) for (const [name, job] of comparisons(world, values.against, counts)) await measure(name, job);
  else await measureBesidePeers(world, values.venv);
} finally {
  for (const undo of undoings) await undo();
}

console.log(`${table(rows)}\n\n${hardware()}.`);
if (values.quick) console.log("\nThis was a quick run: its figures are too few to rely on.");
