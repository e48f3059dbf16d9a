// A mistake in a config file stops the start, and the message gives the line and the fix.
// Each mistake's own words are in src/config/tests.rs.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { run } from "../support/command.mjs";
import { newKey } from "../support/keys.mjs";
import { ownPlay } from "../support/play.mjs";
import { scratchEnvironment, scratchFile } from "../support/scratch.mjs";

const ID = "ryjl3-tyaaa-aaaaa-aaaba-cai";
const LEDGER = ["[canisters.ledger]", `id = "${ID}"`];
/** The embedded network, so that a file that is wrongly accepted contacts nothing. */
const TOOLS = ["tools", "--network", "sandbox"];

const limits = (pairs) => [...LEDGER, `limits = { ${pairs} }`];

test("a mistake ends in exit status 2, with the line and the fix", async (t) => {
  const path = scratchFile(t, "mine.toml", `${limits('per_dya = "1"').join("\n")}\n\n# The end\n`);
  const { status, stdout, stderr } = await run(t, [...TOOLS, "--config", path]);
  assert.match(stderr, /mine\.toml, line 3: .*per_day/);
  assert.deepEqual([status, stdout], [2, ""]);
});

test("within-limits with no pin stops the start", async (t) => {
  const lines = [...limits(`per_call = "1", per_day = "2", recipients = ["${ID}"]`), 'approval = "within-limits"'];
  const { status, stderr } = await run(t, [...TOOLS, "--config", scratchFile(t, "mine.toml", lines.join("\n"))]);
  assert.match(stderr, /mine\.toml, line 4: .*module_hash/);
  assert.equal(status, 2);
});

test("a broken file of the user's own stops a start by flags with a key, since it may hold limits", async (t) => {
  const env = scratchEnvironment(t);
  const folder = join(env.XDG_CONFIG_HOME, "chaingate");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "config.toml"), limits('per_dya = "1"').join("\n"));
  const { url } = await ownPlay(t);
  const flags = ["--network", url, "--canister", `coin=${ID}`, "--identity", newKey(t).path];
  const { status, stderr } = await run(t, ["tools", ...flags], { env });
  assert.match(stderr, /config\.toml, line 3: /);
  assert.equal(status, 2);
});

test("a key that is pasted into the file is not repeated", async (t) => {
  const secret = "5f".repeat(32);
  for (const line of [`private_key = "${secret}"`, `identity = ${secret}`]) {
    const path = scratchFile(t, "mine.toml", `[ic]\n${line}\n`);
    const { status, stderr } = await run(t, [...TOOLS, "--config", path]);
    assert.match(stderr, /line 2: /);
    assert.deepEqual([status, stderr.includes(secret)], [2, false]);
  }
});
