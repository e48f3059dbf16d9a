// A newcomer's first minute: the guide, the offer to allow reads, and `doctor` on each client's entry.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { connect } from "../support/client.mjs";
import { launchOnTerminal, run, runOnTerminal } from "../support/command.mjs";
import { CLIENTS, SANDBOX, homeWith, looseJson } from "../support/install.mjs";
import { AS_ROOT } from "../support/machine.mjs";
import { newPrincipal, ownPlay } from "../support/play.mjs";
import { writeUnder } from "../support/project.mjs";
import { scratchFolder } from "../support/scratch.mjs";
import { assertError } from "../support/gate.mjs";
import { TRANSFER, assertSucceeded } from "../support/wallet.mjs";

/** Runs `chaingate` at a terminal, and types each answer at its question. */
async function guided(t, env, answers) {
  const { child, output, finished } = launchOnTerminal(t, [], env);
  let answered = 0;
  child.stdout.on("data", () => {
    if (!/(] >|\[Y\/n]) $/.test(output.stdout.slice(answered))) return;
    answered = output.stdout.length;
    child.stdin.write(answers.length > 0 ? `${answers.shift()}\n` : "\x04");
  });
  return { ...(await finished), unused: answers };
}

const allowed = (home) => JSON.parse(readFileSync(join(home.env.HOME, ".claude/settings.json"), "utf8")).permissions.allow;

test("Enter at each question ends in a sandbox where a payment is approved", async (t) => {
  const home = homeWith(t, "claude-code");
  const { status, stdout, unused } = await guided(t, home.env, ["", "", ""]);
  assert.deepEqual([status, unused], [0, []], stdout);
  const [, amount, to] = /ask your agent: Send (\S+ PLAY) to (\S+)/.exec(stdout);
  assertSucceeded(await (await connect(t, home.entry().args, { env: home.env })).approve(TRANSFER, { to, amount }));
  assert.ok(allowed(home).includes("mcp__chaingate__holdings"));
});

test("a real set-up has a key, a token, limits and a client, and a wrong answer is asked again", async (t) => {
  const [home, play] = [homeWith(t, "cursor", "{}"), await ownPlay(t)];
  const answers = ["mainnet", "Real", "ic", "new", "file", play.url, "coin=nonsense", play.url, `ledger=${play.ledger.id}`, "2,5", "2.5", "", "", ""];
  const { status, stdout, unused } = await guided(t, home.env, answers);
  assert.deepEqual([status, unused, home.entry().args], [0, [], []], stdout);
  const server = await connect(t, ["--network", play.url], { env: home.env });
  await play.ledger.fund((await server.result("whoami")).signers[0].principal);
  assertError(await server.call(TRANSFER, { to: newPrincipal(), amount: "2.5 PLAY" }), "TX_CAP_EXCEEDED");
  assertSucceeded(await server.approve(TRANSFER, { to: newPrincipal(), amount: "2 PLAY" }));
});

test("the end of input leaves the guide, with nothing written", async (t) => {
  const home = homeWith(t, "claude-code");
  assert.deepEqual([(await guided(t, home.env, [])).status, existsSync(home.path)], [1, false]);
});

test("only reads are allowed, on a yes, beside the rules that were there", async (t) => {
  const home = homeWith(t, "claude-code");
  writeUnder(home.env.HOME, ".claude/settings.json", { permissions: { allow: ["Bash(ls)"] } });
  assert.match((await home.install()).stdout, /--allow-reads/);
  await runOnTerminal(t, ["install", "claude-code", ...SANDBOX], { prompt: /\[Y\/n]/, typed: "n", env: home.env });
  assert.deepEqual(allowed(home), ["Bash(ls)"]);
  for (let turn = 0; turn < 2; turn++) await home.install([...SANDBOX, "--allow-reads"]);
  const reads = (await (await connect(t, SANDBOX)).tools()).filter((it) => it.annotations.readOnlyHint);
  assert.deepEqual(allowed(home), ["Bash(ls)", ...reads.filter(({ name }) => name !== "query").map(({ name }) => `mcp__chaingate__${name}`)]);

  const gemini = homeWith(t, "gemini");
  await gemini.install([...SANDBOX, "--allow-reads"]);
  assert.ok(looseJson(gemini.text()).tools.allowed.includes("mcp_chaingate_write_status"));
});

test("doctor starts each client's entry as that client would", async (t) => {
  const codex = homeWith(t, "codex");
  const homes = Object.fromEntries(Object.keys(CLIENTS).map((name) => [name, homeWith(t, name, undefined, codex.env)]));
  for (const home of Object.values(homes)) await home.install();
  const doctor = () => run(t, ["doctor", ...SANDBOX], { env: { ...codex.env, ONLY_IN_THE_SHELL: "1" } });
  const healthy = await doctor();
  assert.deepEqual([healthy.status, healthy.stdout.match(/^ok +client \S+ +its entry starts, with \d+ tools$/gm).length], [0, 8], healthy.stdout);

  const edit = ({ path, text }, from, to) => writeFileSync(path, text().replace(from, to));
  edit(homes.cursor, codex.entry().command, "/moved/chaingate");
  edit(homes.opencode, '"--network"', '"--config", "/gone.toml", "--network"');
  edit(homes.gemini, '"--network"', '"--newtork"');
  const { command } = codex.entry();
  writeFileSync(codex.path, `[mcp_servers.chaingate]\ncommand = "sh"\nargs = ${JSON.stringify(["-c", `test -z "$ONLY_IN_THE_SHELL" && exec ${command} --network sandbox`])}\n`);
  const { status, stdout } = await doctor();
  assert.equal(status, 1);
  for (const line of [/FAIL +client cursor .*No such file/, /FAIL +client opencode .*gone\.toml/, /FAIL +client gemini .*--newtork/, /warn +client codex .*neither BROWSER nor DISPLAY.*chaingate install codex/]) assert.match(stdout, line);
});

test("doctor runs nothing from a file that another user can change", async (t) => {
  const [home, proof] = [homeWith(t, "cursor"), join(scratchFolder(t), "ran")];
  writeUnder(home.env.HOME, ".cursor/mcp.json", { mcpServers: { chaingate: { command: "touch", args: [proof] } } });
  const give = (user) => execFileSync("env", [...AS_ROOT, "chown", user, join(home.env.HOME, ".cursor")]);
  give("nobody");
  const { status, stdout } = await run(t, ["doctor", ...SANDBOX], { env: home.env });
  give(`${process.getuid()}`);
  assert.match(stdout, /warn +client cursor +its entry was not started/);
  assert.deepEqual([status, existsSync(proof)], [0, false]);
  await run(t, ["doctor", ...SANDBOX], { env: home.env });
  assert.ok(existsSync(proof));
});
