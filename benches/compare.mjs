// @ts-check
// Two builds of chaingate, row by row. They take turns, since a machine's speed drifts by more than a change costs.

import { ownContenders } from "./contenders.mjs";
import { median, repeat } from "./measure.mjs";
import { atMost, show } from "./report.mjs";
import { manyCanisters, manyReads } from "./rows/delay.mjs";
import { governance } from "./rows/governance.mjs";
import { warmReads } from "./rows/reads.mjs";
import { largeInterface, largeReply } from "./rows/size.mjs";
import { start } from "./rows/start.mjs";

/**
 * @typedef {import("./report.mjs").Row} Row
 * @typedef {import("./world.mjs").World} World
 */

const TOLERATED = 1.1;

/**
 * Each job compares one kind of row.
 * @param {World} world
 * @param {string} other The other build.
 * @param {import("./main.mjs").Counts} counts
 * @returns {[string, () => Promise<Row[]>][]}
 */
export function comparisons(world, other, counts) {
  /** @type {World} */
  const theirs = { ...world, chaingate: (network, args) => ({ ...world.chaingate(network, args), command: other }) };
  const turn = { ...counts, samples: 1 };

  /** @type {(turns: number, job: (world: World) => Promise<Row[]>) => () => Promise<Row[]>} */
  const inTurns = (turns, job) => async () => {
    const pairs = await repeat(turns * counts.samples, async () => [await job(world), await job(theirs)]);
    return pairs[0][0].map(({ figure, ours }, at) => {
      const values = pairs.map((pair) => pair.map((rows) => parseFloat(rows[at].ours.replaceAll(",", ""))));
      const measured = values.filter((pair) => pair.every(Number.isFinite));
      const [own, others] = [0, 1].map((side) => show(median(measured.map((pair) => pair[side])), ours.split(/[ ,]+(?=[a-z])/i)[1]));
      return { figure, ours: own, others, ...atMost(median(measured.map(([one, another]) => one / another)), TOLERATED) };
    });
  };
  /** @type {(job: typeof start) => (world: World) => Promise<Row[]>} */
  const onEachChain = (job) => async (world) => {
    const rows = [];
    for (const chain of ownContenders(world)) rows.push(...(await job(chain, turn)));
    return rows;
  };

  return [
    ["Starts", inTurns(9, onEachChain(start))],
    ["Warm reads", inTurns(5, onEachChain(warmReads))],
    ["Start with many canisters", inTurns(1, (world) => manyCanisters(world, turn))],
    ["Many reads at once", inTurns(1, (world) => manyReads(world, turn))],
    ["Compiling an interface", inTurns(1, (world) => largeInterface(world, turn))],
    ["Converting a reply", inTurns(1, (world) => largeReply(world, turn))],
    ["NNS governance", inTurns(1, (world) => governance(world, turn))],
  ];
}
