// @ts-check
// The table, and the machine that it was measured on.

import { availableParallelism, cpus, machine, release, totalmem, type } from "node:os";

/** @typedef {{ figure: string, ours: string, others?: string, ratio?: string, target?: string, met?: boolean }} Row */

/** @type {(value: number, unit?: string) => string} */
export const show = (value, unit = "") =>
  `${value.toLocaleString("en-US", value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 })} ${unit}`.trim();

/** @type {(figure: string, why: string) => Row} */
export const notMeasured = (figure, why) => ({ figure, ours: `not measured: ${why.replace(/[\s|]+/g, " ").slice(0, 300)}` });

/**
 * The cells for a ratio that has an upper bound.
 * @type {(ratio: number, bound: number) => Partial<Row>}
 */
export const atMost = (ratio, bound) => ({ ratio: `${show(ratio)}×`, target: `at most ${bound}×`, met: ratio <= bound });

/**
 * A row that sets chaingate against its peers. The target is for the first of them, the Node baseline.
 * @param {string} figure
 * @param {{ name: string }[]} contenders
 * @param {number[]} values One for each contender.
 * @param {string} unit
 * @param {number} [times] How many times less chaingate must take.
 * @returns {Row}
 */
export function versus(figure, [, ...peers], [ours, ...theirs], unit, times) {
  return {
    figure,
    ours: show(ours, unit),
    others: peers.map(({ name }, at) => `${name} ${show(theirs[at], unit)}`).join("; "),
    ratio: theirs.map((value) => `1/${show(value / ours)}`).join("; "),
    ...(times && { target: `at most 1/${times} of Node`, met: theirs[0] / ours >= times }),
  };
}

/** @param {Row[]} rows */
export function table(rows) {
  const verdict = (/** @type {Row} */ { met }) => (met === undefined ? "" : met ? "yes" : "**no**");
  const lines = [
    ["Figure", "chaingate", "Compared with", "Ratio", "Target", "Met"],
    Array(6).fill("---"),
    ...rows.map((row) => [row.figure, row.ours, row.others, row.ratio, row.target, verdict(row)]),
  ];
  return lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

export function hardware() {
  const memory = show(totalmem() / 2 ** 30, "GiB");
  return `${cpus()[0].model}, ${availableParallelism()} cores, ${memory}, ${type()} ${release()} ${machine()}, Node ${process.version}`;
}
