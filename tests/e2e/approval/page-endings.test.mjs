// An open tab follows its write to the end, and says what happened and by whose action.

import assert from "node:assert/strict";
import { test } from "node:test";

import { stranger } from "../support/accounts.mjs";
import { newAddress, startAnvil } from "../support/anvil.mjs";
import { browserCommand, eventually, openPageGate, sharedBrowser } from "../support/browser.mjs";
import { openEvmGate } from "../support/evm-gate.mjs";
import { assertError, sharedReplica } from "../support/gate.mjs";
import { amountsPaid, payment } from "../support/mirror.mjs";
import { isCall, stall } from "../support/proxy.mjs";
import { startSandbox } from "../support/sandbox.mjs";
import { scratchEnvironment } from "../support/scratch.mjs";
import { fund } from "../support/tokens.mjs";

const replica = sharedReplica(["mirror"], startSandbox);
const visit = sharedBrowser();

const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** Resolves to the banner's text once it opens with `state`, as the tab's title must too. */
async function statusOnce(page, state) {
  const banner = page.getByRole("status");
  await banner.locator("b", { hasText: state }).waitFor();
  assert.ok((await page.title()).startsWith(`${state}: `), await page.title());
  return (await banner.innerText()).replace(/\n+/g, "\n");
}

async function waiting(t, callOptions) {
  const gate = await openPageGate(t, replica);
  const asked = await gate.askOnPage("mirror_pay", payment(1), callOptions);
  return { gate, ...asked, ...(await visit(t, asked.url)) };
}

async function transferring(t, rest) {
  const gate = await fund(await openPageGate(t, replica, { canisters: replica.canisters }), replica, replica.canisters.ledger);
  const { url, outcome } = await gate.askOnPage("ledger_icrc1_transfer", { to: stranger(), amount: "1 PLAY", ...rest });
  const { page } = await visit(t, url);
  await press(page, "Approve");
  return { page, answer: await outcome };
}

test("the time left runs down by itself", async (t) => {
  const { page, outcome } = await waiting(t);
  await statusOnce(page, "Waiting for you");
  const left = () => page.getByRole("timer").innerText();
  const first = await left();
  assert.match(first, /^\d+:\d\d left$/);
  await eventually("the time to change", async () => (await left()) !== first);
  await press(page, "Decline");
  await outcome;
  assert.equal(await statusOnce(page, "Declined"), "Declined\nYou declined it.\nNothing was sent.");
  assert.equal(await left(), "");
});

test("a second tab is told of the first's answer, and that its own late Decline stopped nothing", async (t) => {
  const { gate, url, page, outcome } = await waiting(t);
  const [watching, stale] = [(await visit(t, url)).page, (await visit(t, url)).page];
  // A tab in the background hears late.
  let wake;
  const woken = new Promise((resolve) => (wake = resolve));
  await new Promise((held) => stale.route("**/status", (route) => held(void woken.then(() => route.continue()))));
  await press(page, "Approve");
  await outcome;
  assert.match(await statusOnce(page, "Succeeded"), /You approved it/);
  assert.match(await statusOnce(watching, "Succeeded"), /approved in another tab/);
  assert.equal(await watching.getByRole("button").count(), 0);

  await press(stale, "Decline");
  wake();
  assert.match(await statusOnce(stale, "Already sent"), /Your Decline came too late: it had been approved in another tab/);
  assert.deepEqual(amountsPaid(gate), [1]);
});

test("it all works without script", async (t) => {
  const gate = await openPageGate(t, replica);
  const { url, outcome } = await gate.askOnPage("mirror_pay", payment(1));
  const { page } = await visit(t, url, { javaScriptEnabled: false });
  await press(page, "Approve");
  await outcome;
  assert.match(await statusOnce(page, "Succeeded"), /You approved it/);
});

test("a client's cancel is not called a decline", async (t) => {
  const cancel = new AbortController();
  const { gate, page, outcome } = await waiting(t, { signal: cancel.signal });
  cancel.abort();
  await assert.rejects(outcome);
  assert.equal(await statusOnce(page, "Cancelled"), "Cancelled\nYour agent or its client cancelled the request.\nNothing was sent.");
  assert.deepEqual(gate.updates(), []);
});

test("a ledger's block is shown", async (t) => {
  const { page, answer } = await transferring(t);
  assert.match(await statusOnce(page, "Succeeded"), new RegExp(`^Block ${answer.result}$`, "m"));
});

test("a ledger's reason is shown, and nothing that was meant for the model", async (t) => {
  const { page, answer } = await transferring(t, { created_at_time: "1" });
  assertError(answer, "METHOD_ERROR", "yes");
  assert.equal(await statusOnce(page, "Failed"), `Failed\nYou approved it.\nIt answered: TooOld\nRequest ${answer.write.request_id}`);
});

test("a transaction's hash and block are shown, with a link to the explorer", async (t) => {
  const browser = browserCommand(t);
  const env = { ...scratchEnvironment(t), BROWSER: browser.command };
  const gate = await openEvmGate(t, await startAnvil(t), { env, showsForms: false, chain: { explorer: "https://scan.example" } });
  const outcome = gate.call("dev_send", { to: newAddress(), value: "1 ETH" });
  const { page } = await visit(t, await eventually("the browser", () => browser.urls()[0]));
  assert.match(await page.locator(".opening").innerText(), /Value\s+1 ETH[^]*Fee\s+at most/);
  await press(page, "Approve");
  const { result, write } = await outcome;
  assert.match(await statusOnce(page, "Succeeded"), new RegExp(`Block ${result.block_number}\nTransaction ${write.request_id}`));
  assert.equal(await page.getByRole("link").getAttribute("href"), `https://scan.example/tx/${write.request_id}`);
});

test("if the server stops, the tab says whether anything had been sent", async (t) => {
  const [before, after] = [await waiting(t), await waiting(t)];
  after.gate.proxy.intercept(isCall, stall);
  const sent = after.gate.proxy.next(isCall);
  await statusOnce(after.page, "Waiting for you");
  await press(after.page, "Approve");
  await sent;
  await Promise.all([before, after].flatMap(({ gate, outcome }) => [assert.rejects(outcome), gate.kill()]));
  assert.match(await statusOnce(before.page, "chaingate has stopped"), /Nothing had been sent/);
  assert.match(await statusOnce(after.page, "chaingate has stopped"), /may have been sent/);
  assert.equal(await before.page.getByRole("button").count(), 0);
});
