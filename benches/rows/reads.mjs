// @ts-check
// What a warm read costs: memory, CPU, time and requests. Every read goes to the sandbox or anvil.

import { bareAgentCpuMs, bareCallMs } from "../floors.mjs";
import { cpuMsDuring, elapsedMs, median, memoryMiB, repeat } from "../measure.mjs";
import { startRelay } from "../relay.mjs";
import { atMost, notMeasured, show, versus } from "../report.mjs";
import { Server } from "../server.mjs";

/**
 * @typedef {import("../contenders.mjs").Chain} Chain
 * @typedef {import("../main.mjs").Counts} Counts
 * @typedef {import("../report.mjs").Row} Row
 * @typedef {import("../world.mjs").World} World
 */

/** Memory counts as flat if ten times the reads leave it within this factor. */
const FLAT = 1.05;
const COUNTED_READS = 20;

/**
 * @param {World} world
 * @param {Chain} chain
 * @param {Counts} counts
 * @returns {Promise<Row[]>}
 */
export async function reads(world, { name, url, contenders }, counts) {
  const total = counts.batches * counts.batch;
  const [chaingate, ...peers] = contenders;

  const ours = await Server.with(chaingate.launch(url), async (server) => {
    const costs = await warmCosts(server, chaingate, counts);
    await repeat(9 * total, () => chaingate.read(server));
    return { ...costs, laterMemory: memoryMiB(server.pid, "VmRSS") };
  });
  const theirs = [];
  for (const peer of peers) theirs.push(await Server.with(peer.launch(url), (server) => warmCosts(server, peer, counts)));
  const all = [ours, ...theirs];

  return [
    versus(`Resident memory after ${show(total)} reads, ${name}`, contenders, all.map(({ memory }) => memory), "MiB", 6),
    {
      figure: `Resident memory after ${show(10 * total)} reads, ${name}`,
      ours: show(ours.laterMemory, "MiB"),
      others: `after ${show(total)}: ${show(ours.memory, "MiB")}`,
      ...atMost(ours.laterMemory / ours.memory, FLAT),
    },
    versus(`Server CPU for a warm read, ${name}`, contenders, all.map(({ cpu }) => cpu), "ms", 8),
    versus(`Round trip of a warm read, ${name}`, contenders, all.map(({ time }) => time), "ms"),
    ...(name === "IC" ? await overBareAgent(world, url, counts, ours.cpu) : [await overBareCall(world, counts, ours.time)]),
  ];
}

/**
 * chaingate's own costs.
 * @param {Chain} chain
 * @param {Counts} counts
 * @returns {Promise<Row[]>}
 */
export async function warmReads({ name, url, contenders: [chaingate] }, counts) {
  const { cpu, time, memory } = await Server.with(chaingate.launch(url), (server) => warmCosts(server, chaingate, counts));
  return [
    { figure: `Resident memory after ${show(counts.batches * counts.batch)} reads, ${name}`, ours: show(memory, "MiB") },
    { figure: `Server CPU for a warm read, ${name}`, ours: show(cpu, "ms") },
    { figure: `Round trip of a warm read, ${name}`, ours: show(time, "ms") },
  ];
}

/**
 * Medians, which leave out the first reads of a server that warms up.
 * @param {Server} server
 * @param {import("../contenders.mjs").Contender} contender
 * @param {Counts} counts
 */
async function warmCosts(server, { read }, { batches, batch }) {
  /** @type {number[]} */
  const times = [];
  const timedRead = async () => times.push(await elapsedMs(() => read(server)));
  const cpu = await repeat(batches, () => cpuMsDuring(server.pid, () => repeat(batch, timedRead)));
  return { cpu: median(cpu) / batch, time: median(times), memory: memoryMiB(server.pid, "VmRSS") };
}

/** @type {(world: World, url: string, counts: Counts, cpu: number) => Promise<Row[]>} */
async function overBareAgent(world, url, counts, cpu) {
  const [figure, binary] = ["Server CPU over the floor, IC", process.env.CHAINGATE_FLOOR];
  if (!binary) return [notMeasured(figure, "CHAINGATE_FLOOR is not set")];
  const looping = await bareAgentCpuMs(binary, world, url, counts, false);
  const asked = await bareAgentCpuMs(binary, world, url, counts, true);
  return [
    { figure, ours: show(cpu, "ms"), others: `bare \`ic-agent\` ${show(looping, "ms")}`, ...atMost(cpu / looping, 1.5) },
    { figure: "The same, where it too is asked for each read", ours: show(cpu, "ms"), others: show(asked, "ms"), ratio: `${show(cpu / asked)}×` },
  ];
}

/** @type {(world: World, counts: Counts, time: number) => Promise<Row>} */
async function overBareCall(world, counts, time) {
  const floor = await bareCallMs(world, counts);
  const others = `bare \`eth_call\` ${show(floor, "ms")}`;
  return { figure: "Round trip over the floor, EVM", ours: show(time, "ms"), others, ratio: `${show(time / floor)}×` };
}

/**
 * Counts HTTP requests just after a server's first read, when no refresh is due.
 * @param {World} world
 * @param {Chain} chain
 * @returns {Promise<Row[]>}
 */
export async function requests(world, { name, url, contenders }) {
  const relay = await startRelay(world.scope, url);
  const each = [];
  for (const { launch, read } of contenders) {
    const made = await Server.with(launch(relay.url), async (server) => {
      await read(server);
      const before = relay.counts.requests;
      await repeat(COUNTED_READS, () => read(server));
      return relay.counts.requests - before;
    });
    each.push(made / COUNTED_READS);
  }
  return [{ ...versus(`Requests for a warm read, ${name}`, contenders, each, ""), ratio: "", target: "exactly 1", met: each[0] === 1 }];
}
