// The real Claude Code.

import assert from "node:assert/strict";
import { test } from "node:test";

import { decide } from "../e2e/support/browser.mjs";
import { units } from "../e2e/support/play.mjs";
import { testJobs } from "./jobs.mjs";
import { THE_END, openSession } from "./session.mjs";

async function allow(session) {
  await session.screenWith(/Do you want to proceed/);
  await session.press("Enter");
}

testJobs("claude-code", {
  allow,
  form: { shown: /Accept +Decline/, approve: ["Space", "Up", "Up", "Enter"], decline: ["Up", "Enter"] },
  cancel: (session) => session.press("Escape"),
  unasked: /The form was dismissed.*--approve page/,
});

const payroll = (wallet) => [["batch", { calls: [1, 2, 3].map((tokens) => ({ target: "ledger", method: "icrc1_transfer", args: wallet.payment(tokens) })) }]];

test("what is longer is offered as a link, which approves nothing until the page does", async (t) => {
  const session = await openSession(t, "claude-code", payroll);
  await allow(session);
  await session.screenWith(/wants to open a URL\s+Pay 6.0003 PLAY in 3 calls/);
  await session.press("Enter");
  const url = await session.page();
  assert.deepEqual(session.wallet.updates(), []);
  await decide(url, "approve");
  await session.screenWith(/I'm done, continue/);
  await session.press("Enter");
  await session.screenWith(THE_END);
  assert.doesNotMatch(session.model.results[0], /repeat_of/);
  assert.deepEqual([await session.wallet.received(), JSON.stringify(session.model.turns).includes(new URL(url).pathname)], [units("6"), false]);
});

test("the main jobs are among its commands", async (t) => {
  const session = await openSession(t, "claude-code", () => []);
  await session.screenWith(THE_END);
  await session.press("/chaingate");
  await session.screenWith(/chaingate:balances[^]*What you hold|chaingate:pay[^]*Send a token/);
});
