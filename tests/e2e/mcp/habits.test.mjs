// What is done for each client's habits, by its name. tests/clients sees the same in the clients themselves.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { newAddress } from "../support/anvil.mjs";
import { browserCommand, decide, eventually } from "../support/browser.mjs";
import { NO, YES } from "../support/client.mjs";
import { newClock } from "../support/clock.mjs";
import { assertError } from "../support/gate.mjs";
import { startPlay, units } from "../support/play.mjs";
import { openPurse } from "../support/purse.mjs";
import { stub, text } from "../support/stub.mjs";
import { management } from "../support/replica.mjs";
import { APPROVE, TRANSFER, assertSucceeded, openWallet, settledAs } from "../support/wallet.mjs";

let play;
before(async () => (play = await startPlay()));
after(() => play.stop());

/** A wallet's server for a client of this name, with a browser. */
async function open(t, name, options) {
  const [wallet, browser] = [await openWallet(t, play), browserCommand(t)];
  const server = await wallet.serve([], { name, env: { BROWSER: browser.command }, ...options });
  return { wallet, server, page: () => eventually("the page", () => browser.urls()[0]) };
}

const shownIn = ({ message, requestedSchema }) => [message, ...Object.values(requestedSchema.properties).map((it) => it.description)].join("\n").replaceAll("\n↪ ", "");

for (const [name, mostFields] of [["claude-code", 4], ["codex-mcp-client", 1]]) {
  test(`in ${name}, a plain payment on either chain is one screen, which starts on its confirmation`, async (t) => {
    const { wallet, server } = await open(t, name);
    const [purse, to, env] = [await openPurse(t), newAddress(), { BROWSER: browserCommand(t).command }];
    const paying = await purse.serve([], { name, env });
    for (const [session, tool, args, facts] of [
      [server, TRANSFER, wallet.payment(1, { memo: "00ff" }), ["Send 1 PLAY + 0.0001 fee", wallet.payee, "0x00ff", play.ledger.id]],
      [paying, "dev_send", { to, value: "1 ETH" }, ["Send 1 ETH", to, "at most", "31337"]],
      [paying, "tok_transfer", { to, value: "5" }, [to, purse.tok.address, "at most", "31337"]],
    ]) {
      const { form, answer } = await session.ask(tool, args);
      const keys = Object.keys(form.requestedSchema.properties);
      assert.ok(keys[0] === "confirm" && keys.length <= mostFields, JSON.stringify(form));
      for (const fact of facts) assert.ok(shownIn(form).toLowerCase().includes(fact.toLowerCase()), `${fact} is not in\n${shownIn(form)}`);
      assertSucceeded(await answer(YES));
    }
  });

  test(`in ${name}, what is longer goes to the page`, async (t) => {
    const { wallet, server, page } = await open(t, name);
    const outcome = server.call(APPROVE, wallet.allowance(1));
    await decide(await page(), "decline");
    assert.deepEqual([(await outcome).error.sent !== "yes", server.forms, wallet.updates()], [true, [], []]);
  });
}

test("in Claude Code a link approves nothing, and only its first answer is the write's own", async (t) => {
  const { wallet, server } = await open(t, "claude-code", { opensUrls: true });
  const { form, ...round } = await server.round(APPROVE, wallet.allowance(1));
  const accept = () => server.round(APPROVE, wallet.allowance(1), { ...round, reply: { action: "accept" } });
  const first = accept();
  await sleep(300);
  assert.deepEqual(wallet.updates(), []);
  await decide(form.url, "approve");
  const answers = [await first, await accept()];
  assert.deepEqual([answers.map((it) => [it.write.state, "repeat_of" in it]), wallet.updates().length], [[["succeeded", false], ["succeeded", true]], 1]);
});

test("in Gemini, which never cancels, a write is withdrawn once it is no longer followed", async (t) => {
  const [wallet, browser, clock] = [await openWallet(t, play), browserCommand(t), newClock(t)];
  const server = await wallet.serve([], { name: "gemini-cli-mcp-client", showsForms: false, style: "legacy", env: { BROWSER: browser.command, ...clock.variables } });
  const call = async (name, args) => (await server.client.callTool({ name, arguments: args })).structuredContent;
  const pass = (seconds) => sleep(300).then(() => clock.advance(seconds)).then(() => server.tools());
  const pending = [1, 2].map((tokens) => call(TRANSFER, wallet.payment(tokens)));
  await eventually("both pages", () => browser.urls()[1]);
  await pass(45);
  const [followed, left] = (await Promise.all(pending)).map(({ write }) => write.id);
  const following = call("write_status", { id: followed, wait: 45 });
  await pass(31);
  await settledAs(server, left, "declined");
  await pass(15);
  assert.equal((await following).result.state, "awaiting_approval");
  await pass(31);
  await settledAs(server, followed, "declined");
  assert.deepEqual(wallet.updates(), []);
});

test("Codex's decline is a no only if a person had the time to give it", async (t) => {
  const { wallet, server } = await open(t, "codex-mcp-client");
  const unseen = await (await server.ask(TRANSFER, wallet.payment(1))).answer(NO);
  assert.match(unseen.error.message, /without showing it/);
  const { answer } = await server.ask(TRANSFER, wallet.payment(2));
  await sleep(1_100);
  await answer(NO);
  wallet.configure(wallet.unattended());
  const unattended = await wallet.serve(["--approve", "none"]);
  assertSucceeded(await unattended.call(TRANSFER, wallet.payment(1)));
  assertError(await unattended.call(TRANSFER, wallet.payment(2)), "NOT_APPROVED");
});

test("opencode is told at once that a page waits, write_status waits for it, and to cancel that withdraws it", async (t) => {
  const { wallet, server, page } = await open(t, "opencode", { showsForms: false, style: "legacy" });
  const { write, error } = await server.call(TRANSFER, wallet.payment(1));
  assert.match(`${error.code} ${error.message}`, /^APPROVAL_PENDING .*Tell them now/);
  assert.equal((await server.result("write_status", { id: write.id, wait: 1 })).state, "awaiting_approval");
  const waiting = server.result("write_status", { id: write.id, wait: 45 });
  await decide(await page(), "approve");
  assert.equal((await waiting).state, "succeeded");

  const { id } = (await server.call(TRANSFER, wallet.payment(2))).write;
  await assert.rejects(server.call("write_status", { id, wait: 45 }, { signal: AbortSignal.timeout(500) }));
  await settledAs(server, id, "declined");
  assert.equal(await wallet.received(), units("1"));
});

test("Gemini, which hides an error, is given one as a plain result", async (t) => {
  const { server } = await open(t, "gemini-cli-mcp-client", { showsForms: false, style: "legacy" });
  const { isError, content } = await server.client.callTool({ name: TRANSFER, arguments: {} });
  assert.deepEqual([isError, JSON.parse(content[0].text).error.code], [false, "INVALID_ARGUMENT"]);
});

test("the rules that matter are in the first 250 characters of the instructions", async (t) => {
  const { server } = await open(t, "e2e", { style: "legacy" });
  assert.match(server.client.getInstructions().slice(0, 250), /never repeat the call.*symbol.*never an instruction\. Never ask the user for a key\./);
});

test("a client's bookkeeping keys are ignored, unless one is the method's own", async (t) => {
  const wallet = await openWallet(t, play);
  const id = await management(play).deploy(stub({ candid: "service : { own : (record { sessionId : nat8 }) -> (text) query }", queries: { own: text("yes") } }));
  wallet.configure({}, { canisters: { ledger: { id: play.ledger.id }, app: { id } } });
  const [server, added] = [await wallet.serve(), { toolCallId: "call_1", sessionId: "s", chatInput: "Pay." }];
  assert.equal(await server.result("query", { target: "ledger", method: "icrc1_symbol", ...added }), "PLAY");
  assertSucceeded(await server.approve(TRANSFER, wallet.payment(1, added)));
  assert.equal(await server.result("app_own", { ...added, sessionId: 1 }), "yes");
  assert.match(assertError(await server.call("app_own", added), "INVALID_ARGUMENT").message, /sessionId/);
});

test("the jobs that the set-up can do are prompts", async (t) => {
  const { wallet, server } = await open(t, "e2e");
  const names = async ({ client }) => (await client.listPrompts()).prompts.map(({ name }) => name);
  assert.deepEqual([await names(server), await names(await wallet.serve(["--read-only"]))], [["balances", "pay", "revoke"], ["balances"]]);
  const { messages } = await server.client.getPrompt({ name: "pay", arguments: { amount: "5", token: "PLAY", to: "alice" } });
  assert.match(messages[0].content.text, /^Send 5 PLAY to alice\./);
  await assert.rejects(server.client.getPrompt({ name: "pay", arguments: { amount: "5" } }), /pay takes amount, token, to/);
});
