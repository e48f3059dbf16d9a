// `x402_fetch`, against x402's own server and facilitator.

import assert from "node:assert/strict";
import { test } from "node:test";

import { sharedAnvil, startAnvil } from "../support/anvil.mjs";
import { YES } from "../support/client.mjs";
import { runOnTerminal } from "../support/command.mjs";
import { assertEvmRefused, connectEvm, wireEvm } from "../support/evm-gate.mjs";
import { assertError } from "../support/gate.mjs";
import { NOBODY_THERE } from "../support/payers.mjs";
import { readForm } from "../support/tokens.mjs";
import { assertSucceeded, leftToday, limitsOf, settledAs } from "../support/wallet.mjs";
import { openShopfront } from "../support/x402.mjs";

const anvil = sharedAnvil();

test("a hundred fetches run unattended, and stop exactly at the day's limit", async (t) => {
  const { gate, fetch, earned, payments } = await openShopfront(t, anvil, { extra: NOBODY_THERE });
  for (let count = 0; count < 100; count++) {
    const answer = await gate.call(...fetch("/paid/weather"));
    assertSucceeded(answer);
    assert.deepEqual([answer.repeat_of, answer.warnings, answer.moved[0].formatted], [undefined, [], "0.01 USDC"]);
  }
  const last = await gate.call(...fetch("/paid/weather"));
  assertError(last, "DAILY_CAP_EXCEEDED");
  assert.deepEqual([await earned(), payments.length, last.repeat_of], [1_000_000n, 100, undefined]);
});

test("a person sees the price, the payee and the request, and the body comes back as data", async (t) => {
  const { gate, fetch, seller, origin, payments, earned } = await openShopfront(t, anvil, { settings: { approval: "ask" } });
  const call = fetch("/paid/search", { body: { words: "rain" }, idempotency_key: "one" });
  const { form, answer } = await gate.ask(...call);
  const { fact, message } = readForm(form);
  assert.deepEqual([fact("Pays"), fact("To"), payments], ["0.01 USDC", `${seller} (on your list)`, []]);
  assert.match(message, /POST ".*\/paid\/search"[^]*\nbody: .*rain/);
  const { result, trust } = await answer(YES);
  assert.deepEqual([trust, result.status, JSON.parse(result.body), result.price], ["server", 200, { path: "/paid/search", body: { words: "rain" } }, "0.01 USDC"]);
  const { timestamp } = await anvil.rpc("eth_getBlockByNumber", "latest", false);
  assert.ok(payments[0].authorization.validBefore - timestamp <= 600);
  const again = await gate.call(...call);
  assert.deepEqual([again.replayed, again.result, await earned()], [true, result, 10_000n]);
  assert.deepEqual(await limitsOf(gate, "x402"), { origins: [origin] });
});

test("nothing is signed for another origin, payee or token, or above max_amount", async (t) => {
  const { gate, fetch, origin, payments } = await openShopfront(t, anvil);
  const elsewhere = await openShopfront(t, anvil);
  let visits = 0;
  elsewhere.before.push(() => visits++);
  const cases = [
    ["TARGET_NOT_LISTED", elsewhere.fetch("/paid/a")],
    ["TARGET_NOT_LISTED", fetch("", { url: origin.replace("//", "//user:word@") })],
    ["REJECTED", fetch(`/away?to=${elsewhere.origin}/paid/a`)],
    ["RECIPIENT_NOT_ALLOWED", fetch("/stranger/a")],
    ["TARGET_NOT_LISTED", fetch("/other-token/a")],
    ["TX_CAP_EXCEEDED", fetch("/paid/a", { max_amount: "9999" })],
    ["INVALID_ARGUMENT", fetch("/paid/a", { max_amount: "1 DAI" })],
    ["INVALID_ARGUMENT", fetch("/paid/a", { max_amount: "+10000" })],
    ["INVALID_ARGUMENT", fetch("/paid/a", { method: "CONNECT" })],
  ];
  for (const [code, call] of cases) await assertEvmRefused(gate, code, ...call);
  const free = await gate.call(...fetch("/free"));
  assert.deepEqual([free.result.status, free.moved, payments, visits, await leftToday(gate, "usdc")], [200, [], [], 0, "1 USDC"]);
  assertSucceeded(await gate.call(...fetch("/away?to=/paid/a")));

  const redirecting = await openShopfront(t, anvil);
  redirecting.before.push((_, response, next, payment) => (payment ? response.redirect(elsewhere.origin) : next()));
  assertError(await redirecting.gate.call(...redirecting.fetch("/paid/a")), "REJECTED", "unknown");
  assert.equal(visits, 0);
});

test("it signs once however often it retries", async (t) => {
  const { gate, fetch, payments, before, earned } = await openShopfront(t, anvil);
  const faults = [(request) => request.socket.destroy(), (_, response) => response.sendStatus(503)];
  before.push((request, response, next, payment) => (payment && faults.length ? faults.shift()(request, response) : next()));
  assertSucceeded(await gate.call(...fetch("/paid/a")));
  assert.deepEqual([payments.length, new Set(payments.map(({ signature }) => signature)).size, await earned()], [3, 1, 10_000n]);
});

test("a payment whose answer is lost says so, and its repeat needs a person", async (t) => {
  const { gate, fetch, before, earned } = await openShopfront(t, anvil);
  before.push((request, response, next, payment) => {
    if (payment) response.end = () => request.socket.destroy();
    next();
  });
  const lost = await gate.call(...fetch("/paid/a"));
  assert.match(assertError(lost, "UNREACHABLE", "yes").message, /taken the payment/);
  assert.deepEqual([lost.moved.length, await earned()], [1, 10_000n]);
  before.pop();
  assertSucceeded(await gate.approve(...fetch("/paid/a", { idempotency_key: "new" })));
  assertSucceeded(await gate.call(...fetch("/paid/a")));
});

test("an unused authorization keeps its spend until it has expired, and holds up no transaction", async (t) => {
  const own = await startAnvil(t);
  const { gate, fetch, seller, payments } = await openShopfront(t, own, { extra: NOBODY_THERE });
  const failed = await gate.call(...fetch("/paid/broken"));
  assert.equal(assertError(failed, "REJECTED", "unknown").detail.body, "broken");
  await assertEvmRefused(gate, "NOT_APPROVED", ...fetch("/paid/broken"));
  assertSucceeded(await gate.call("usdc_transfer", { to: seller, value: "0.02 USDC" }));
  assert.deepEqual([await leftToday(gate, "usdc"), payments.length], ["0.97 USDC", 1]);
  await runOnTerminal(t, ["resolve", failed.write.id, ...gate.args], { prompt: /succeeded.*failed/is, typed: "later", env: gate.env });
  await own.rpc("evm_increaseTime", 700);
  await own.rpc("evm_mine");
  await settledAs(await connectEvm(t, gate), failed.write.id, "never_ran");
  assert.equal(await leftToday(gate, "usdc"), "0.98 USDC");
});

test("an origin has no path, and is https unless it is on this machine", async (t) => {
  for (const [origin, words] of [["https://api.example.com/v1", /no path/], ["http://api.example.com", /Use https/]]) {
    const { status, stderr } = await (await wireEvm(t, anvil, { tables: { x402: { origins: [origin] } } })).chaingate("tools");
    assert.equal(status, 2);
    assert.match(stderr, words);
  }
});
