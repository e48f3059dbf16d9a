// The official MCP conformance scenarios that fit any server. The others call tools, prompts or resources
// that only the suite's own example server has.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, test } from "node:test";

import { startHttp } from "../support/http-gate.mjs";
import { ROOT } from "../support/sandbox.mjs";
import { scratchEnvironment } from "../support/scratch.mjs";

const SHIM = new URL("../support/conformance-shim.mjs", import.meta.url).href;
const TOOL = join(ROOT, "node_modules/@modelcontextprotocol/conformance/dist/index.js");

/** Each scenario, with the checks of it that do not apply. */
const SCENARIOS = {
  "server-initialize": [],
  ping: [],
  "tools-list": [],
  "dns-rebinding-protection": [],
  "http-header-validation": [],
  "input-required-result-unsupported-methods": [],
  "server-stateless": [
    // These call the example server's `test_*` tools.
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-server-no-log-without-loglevel",
    // The suite skips these, since a copy that keeps no session offers no subscriptions.
    "sep-2575-server-sends-subscription-ack",
    "sep-2575-server-tags-subscription-id",
    "sep-2575-server-honors-notification-filter",
    "sep-2575-server-sends-prompts-list-changed-on-subscription",
    "sep-2575-server-sends-tools-list-changed-on-subscription",
  ],
  // There are no resources.
  caching: [
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
    "sep-2549-resources-read-caching-hints",
  ],
};

async function checksOf(t, scenario) {
  const { url } = await startHttp(t, ["--network", "sandbox"]);
  const env = scratchEnvironment(t);
  const args = ["--import", SHIM, TOOL, "server", "--url", url, "--scenario", scenario, "--output-dir", env.HOME];
  const child = spawn(process.execPath, args, { env, cwd: env.HOME, timeout: 60_000 });
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);

  const report = readdirSync(env.HOME, { recursive: true }).find((name) => name.endsWith("checks.json"));
  assert.ok(report, stdout + stderr);
  return JSON.parse(readFileSync(join(env.HOME, report), "utf8"));
}

describe("conformance", { concurrency: 3 }, () => {
  for (const [scenario, inapplicable] of Object.entries(SCENARIOS)) {
    test(scenario, async (t) => {
      const checks = (await checksOf(t, scenario)).filter(({ status }) => status !== "INFO");
      const unmet = checks.filter(({ status }) => status !== "SUCCESS");
      const reasons = unmet.map(({ id, status, errorMessage }) => `${id}: ${status}: ${errorMessage}`).join("\n");
      assert.deepEqual(unmet.map(({ id }) => id).sort(), inapplicable.toSorted(), reasons);
      assert.ok(checks.length > unmet.length);
      t.diagnostic(`${checks.length - unmet.length} of ${checks.length} checks pass`);
    });
  }
});
