// @ts-check
// Clocks, gauges and medians.

import { readFileSync, readdirSync } from "node:fs";

/** @param {number[]} values */
export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/**
 * Runs `job` so many times, one after another.
 * @template T
 * @param {number} count
 * @param {() => Promise<T>} job
 */
export async function repeat(count, job) {
  const results = [];
  while (results.length < count) results.push(await job());
  return results;
}

/** @param {() => Promise<unknown>} job */
export async function elapsedMs(job) {
  const began = performance.now();
  await job();
  return performance.now() - began;
}

/**
 * The CPU time of a process's living threads. `stat` counts in steps of 10 ms, and `schedstat` in nanoseconds.
 * @param {number} pid
 */
function cpuMs(pid) {
  let nanoseconds = 0;
  for (const thread of readdirSync(`/proc/${pid}/task`)) {
    try {
      nanoseconds += parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"));
    } catch (error) {
      if (!["ENOENT", "ESRCH"].includes(/** @type {any} */ (error).code)) throw error;
    }
  }
  return nanoseconds / 1e6;
}

/**
 * The CPU time that a process spends while `job` runs.
 * @param {number} pid
 * @param {() => Promise<unknown>} job
 */
export async function cpuMsDuring(pid, job) {
  const before = cpuMs(pid);
  await job();
  return cpuMs(pid) - before;
}

/**
 * @param {number} pid
 * @param {"VmRSS" | "VmHWM" | "RssFile"} field Resident memory now, at its peak, or mapped from files.
 */
export function memoryMiB(pid, field) {
  return parseInt(readFileSync(`/proc/${pid}/status`, "utf8").split(`${field}:`)[1]) / 1024;
}

/**
 * The peak, less the pages of the program's own code, which vary by more than a small job allocates.
 * @param {number} pid
 */
export function peakOwnMiB(pid) {
  return memoryMiB(pid, "VmHWM") - memoryMiB(pid, "RssFile");
}
