// @ts-check
// From the spawn to a complete tools/list, straight against the sandbox and anvil.

import assert from "node:assert/strict";

import { median, repeat } from "../measure.mjs";
import { versus } from "../report.mjs";
import { Server } from "../server.mjs";

/**
 * @param {import("../contenders.mjs").Chain} chain
 * @param {import("../main.mjs").Counts} counts
 */
export async function start({ name, url, contenders }, { samples }) {
  // The contenders take turns, so that a busy moment falls on all of them.
  const rounds = await repeat(samples, async () => {
    const times = [];
    for (const { launch, tool } of contenders) {
      const { tools, startMs } = await Server.with(launch(url), (server) => server);
      assert.ok(tools.some(({ name }) => name === tool), `${tool} is not listed`);
      times.push(startMs);
    }
    return times;
  });
  const medians = contenders.map((_, at) => median(rounds.map((times) => times[at])));
  return [versus(`Start to a complete \`tools/list\`, ${name}`, contenders, medians, "ms", 20)];
}
