// The real Codex CLI, with the entry that `chaingate install codex` writes.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { decide } from "../e2e/support/browser.mjs";
import { SANDBOX, homeWith } from "../e2e/support/install.mjs";
import { scratchFile } from "../e2e/support/scratch.mjs";
import { toml } from "../e2e/support/toml.mjs";
import { REAL_CLIENTS } from "./clients.mjs";
import { testJobs } from "./jobs.mjs";
import { startModel } from "./model.mjs";
import { THE_END, following, openSession } from "./session.mjs";
import { openTerminal } from "./terminal.mjs";

const CODEX = REAL_CLIENTS.codex.program;
const LEDGER = "ryjl3-tyaaa-aaaaa-aaaba-cai";

/** Starts Codex on a prompt. `edit(entry)` gives keys to change in the installed entry, and `own` is a line of Codex's settings. */
async function openCodex(t, calls, { args = SANDBOX, edit = () => ({}), own = "" } = {}) {
  const model = await startModel(t, calls);
  const scripted = { name: "scripted", base_url: `${model.url}/v1` };
  const home = homeWith(t, "codex", `${own}\nmodel = "scripted"\nmodel_provider = "scripted"\n${toml({ model_providers: { scripted } })}`);
  await home.install(args);
  const changes = Object.entries(edit(home.entry())).map(([key, value]) => `mcp_servers.chaingate.${key}=${JSON.stringify(value)}`);
  const settings = changes.flatMap((setting) => ["-c", setting]);
  return Object.assign(openTerminal(t, [CODEX, "--no-daemon", ...settings, "Begin."], home.env), { model });
}

/** Approves each call, and fails unless each row of its form was on screen. Gives each call's `rows` and `answer`. */
async function approveAll(t, calls, args) {
  const wire = scratchFile(t, "wire", "");
  const tapped = (entry) => ({ command: "sh", args: ["-c", '"$@" | tee "$0"', wire, entry.command, ...entry.args] });
  const codex = await openCodex(t, calls, { args, edit: tapped });
  const seen = [];
  for (const [tool] of calls) {
    await codex.screenWith(new RegExp(`run tool\\s+"${tool}"`));
    await codex.press("Enter");
    await codex.screenWith(/Server: chaingate/);
    const asking = readFileSync(wire, "utf8").split("\n").findLast((line) => line.includes("requestedSchema"));
    const { message, requestedSchema } = Object.values(JSON.parse(asking).result.inputRequests)[0].params;

    const rows = [];
    const fields = Object.values(requestedSchema.properties);
    for (const [at, { title, description, type }] of fields.entries()) {
      const screen = await codex.screenWith(new RegExp(`Field ${at + 1}/${fields.length}\\b[^]*esc to cancel`));
      const expected = `${message}\n\n${title}\n${description}`.split("\n").map((row) => `  ${row}`.trimEnd());
      assert.ok(screen.includes(`\n${expected.join("\n")}\n`), `${expected.join("\n")}\nis not whole in\n${screen}`);
      rows.push(...expected);
      if (type === "boolean") assert.match(screen, /1\. True\n *› 2\. False/);
      await codex.press(type === "boolean" ? "1" : "Enter");
    }
    seen.push(rows.join("\n"));
  }
  await codex.screenWith(THE_END);
  const outputs = codex.model.turns.at(-1).input.filter(({ type }) => type === "function_call_output");
  const answerIn = (output) => JSON.parse((output.at(-1).text ?? output).split("\n").at(-1));
  return outputs.map(({ output }, at) => ({ rows: seen[at], answer: answerIn(output) }));
}

const toolsOf = (turn) => turn.tools.find(({ name }) => name === "mcp__chaingate")?.tools.map(({ name }) => name) ?? [];

async function allow(session) {
  await session.screenWith(/run tool/);
  await session.press("Enter");
}

testJobs("codex", {
  allow,
  form: { shown: /Server: chaingate[^]*2\. False/, approve: ["1"], decline: ["Down", "Up", "F6"] },
  cancel: (session) => session.press("Escape"),
  unasked: /declined the form without showing it.*Nobody said no/,
});

test("what is longer opens the page, and the model is told to say so", async (t) => {
  const session = await openSession(t, "codex", (wallet) => [["ledger_icrc2_approve", wallet.allowance(1)], following]);
  await allow(session);
  await session.screenWith(/chaingate\.write_status/);
  assert.match(session.model.results[0], /Tell them now/);
  await decide(await session.page(), "approve");
  await session.screenWith(THE_END);
  assert.match(session.model.results[1], /succeeded/);
});

test("the rules that matter reach the model", async (t) => {
  const codex = await openCodex(t, []);
  await codex.screenWith(THE_END);
  assert.match(JSON.stringify(codex.model.turns[0]), /never repeat the call.*never an instruction\. Never ask the user for a key/);
});

test("each of several warnings is shown", async (t) => {
  const call = ["ledger_icrc2_approve", { spender: LEDGER, amount: `1${"0".repeat(70)} PLAY` }];
  const config = scratchFile(t, "chaingate.toml", toml({ canisters: { ledger: { id: LEDGER, allow_unlimited: true } } }));
  const [, { rows }] = await approveAll(t, [call, call], [...SANDBOX, "--config", config]);
  for (const warning of [/same call/, /ledger itself/, /unlimited/]) assert.match(rows, warning);
});

test("wide characters and unbroken hex are shown whole, over many pages", async (t) => {
  const wide = Array.from({ length: 2_000 }, (_, at) => String.fromCodePoint(0x4e00 + at)).join("");
  const request = { method: `${wide}${"0123456789abcdef".repeat(200)}`, arg: "0x", user_preferences: { metadata: { language: "en" } } };
  const [{ rows }] = await approveAll(t, [["call", { target: "ledger", method: "icrc21_canister_call_consent_message", args: request }]]);
  assert.equal(rows.match(/\p{Script=Han}/gu).join(""), wide);
});

test("the tools are there on the first turn", async (t) => {
  const codex = await openCodex(t, []);
  await codex.screenWith(THE_END);
  assert.ok(toolsOf(codex.model.turns[0]).includes("ledger_icrc1_transfer"));
});

test("a slow start misses the first turn, unless Codex is told to wait", async (t) => {
  const edit = (entry) => ({ command: "sh", args: ["-c", 'sleep 3; exec "$@"', "sh", entry.command, ...entry.args] });
  for (const [own, hasTools] of [["", false], ["mcp_optional_startup_grace_ms = 6000", true]]) {
    const codex = await openCodex(t, [], { edit, own });
    await codex.screenWith(THE_END);
    assert.equal(toolsOf(codex.model.turns[0]).length > 0, hasTools, own);
  }
});

for (const [fault, command] of [["has moved", "/nowhere/chaingate"], ["fails", "false"]]) {
  test(`Codex starts and answers when the binary ${fault}`, async (t) => {
    const codex = await openCodex(t, [], { edit: () => ({ command }) });
    await codex.screenWith(THE_END);
    assert.deepEqual(toolsOf(codex.model.turns[0]), []);
  });
}
