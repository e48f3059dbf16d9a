// Only the page itself, holding its secret, can decide a write, and only once.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, readdirSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { browserCommand, decide, openPageGate, secretOf, statusOnce } from "../support/browser.mjs";
import { assertError, sharedReplica } from "../support/gate.mjs";
import { amountsPaid, payment } from "../support/mirror.mjs";
import { scratchFolder } from "../support/scratch.mjs";

const replica = sharedReplica(["mirror"]);

const APPROVAL = "decision=approve";

/** Unlike `fetch`, this sends any Host that it is given. With a body it is a POST. */
async function send(url, { headers, body } = {}) {
  const post = body !== undefined && { method: "POST", headers: { "content-type": "application/x-www-form-urlencoded", ...headers } };
  const [response] = await once(request(url, { headers, agent: false, ...post }).end(body), "response");
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

async function waitingPayment(t, options) {
  const gate = await openPageGate(t, replica, options);
  const asked = await gate.askOnPage("mirror_pay", payment(1, { memo: "private words" }));
  const { origin, port } = new URL(asked.url);
  return { gate, origin, port, ...asked };
}

function assertTurnedAway({ status, body }) {
  assert.ok(status >= 400 && status < 500, `the status is ${status}`);
  assert.doesNotMatch(body, /private words/);
}

/** The person's own no still counts, so nothing before it used up the secret. */
async function assertStillUndecided({ gate, url, outcome }) {
  await decide(url, "decline");
  assertError(await outcome, "NOT_APPROVED");
  assert.deepEqual(gate.updates(), []);
}

test("a request for another Host neither shows nor decides", async (t) => {
  const waiting = await waitingPayment(t);
  const { url, origin, port } = waiting;
  for (const host of [`rebound.example:${port}`, `127.0.0.1.example:${port}`, "127.0.0.1"]) {
    assertTurnedAway(await send(url, { headers: { host } }));
    assertTurnedAway(await send(url, { headers: { host, origin }, body: APPROVAL }));
    assertTurnedAway(await send(url, { headers: { host, origin: `http://${host}` }, body: APPROVAL }));
  }
  await assertStillUndecided(waiting);
});

test("a decision from another Origin, or from none, does not count", async (t) => {
  const waiting = await waitingPayment(t);
  const { url, origin, port } = waiting;
  for (const other of ["http://site.example", "null", "http://127.0.0.1", `${origin}0`, `https://127.0.0.1:${port}`]) {
    assertTurnedAway(await send(url, { headers: { origin: other }, body: APPROVAL }));
  }
  assertTurnedAway(await send(url, { body: APPROVAL }));
  await assertStillUndecided(waiting);
});

test("a wrong secret, or the write's public id, neither shows nor decides", async (t) => {
  const waiting = await waitingPayment(t);
  const { gate, url, origin } = waiting;
  const secret = secretOf(url);
  const [id] = JSON.stringify(await gate.result("write_status")).match(/(?<="id":")[^"]+/);
  const altered = secret.slice(0, -1) + (secret.endsWith("0") ? "1" : "0");
  for (const guess of ["", altered, secret.slice(0, -1), `${secret}0`, id]) {
    assertTurnedAway(await send(`${origin}/${guess}`));
    assertTurnedAway(await send(`${origin}/${guess}`, { headers: { origin }, body: APPROVAL }));
  }
  await assertStillUndecided(waiting);
});

test("only a posted `decision=approve` is a yes", async (t) => {
  const waiting = await waitingPayment(t);
  const { url, origin } = waiting;
  await send(`${url}?${APPROVAL}`, { headers: { origin } });
  for (const body of ["", "decision=", "decision=approved", "x=approve", `${APPROVAL}&decision=decline`]) {
    await send(url, { headers: { origin }, body });
  }
  await assertStillUndecided(waiting);
});

test("a secret decides once, and only its own write", async (t) => {
  const gate = await openPageGate(t, replica);
  const [first, second, third] = [
    await gate.askOnPage("mirror_pay", payment(1)),
    await gate.askOnPage("mirror_pay", payment(2)),
    await gate.askOnPage("mirror_pay", payment(3)),
  ];
  await decide(first.url, "decline");
  assertError(await first.outcome, "NOT_APPROVED");
  assert.match((await decide(first.url, "approve")).body, /declined/i);

  await Promise.all([decide(second.url, "approve"), decide(second.url, "approve")]);
  const { write } = await second.outcome;
  await decide(second.url, "decline");
  assert.equal((await gate.call("write_status", { id: write.id })).write.state, "succeeded");

  // The same call again is a new question, which the old secret cannot answer.
  const again = await gate.askOnPage("mirror_pay", payment(2));
  await decide(second.url, "approve");
  await decide(again.url, "decline");
  assertError(await again.outcome, "NOT_APPROVED");

  await decide(third.url, "approve");
  await third.outcome;
  assert.deepEqual(amountsPaid(gate), [2, 3]);
});

test("the secret is long, and in no result, progress message, log or file", async (t) => {
  const [browser, state] = [browserCommand(t), scratchFolder(t)];
  const variables = { BROWSER: browser.command, XDG_STATE_HOME: state };
  const gate = await openPageGate(t, replica, { browser, variables });
  const seen = [];

  for (const [amount, decision, ending] of [[1, "approve", "succeeded"], [2, "decline", "declined"]]) {
    const { url, outcome } = await gate.askOnPage("mirror_pay", payment(amount), { onprogress: (news) => seen.push(news) });
    seen.push(await gate.call("write_status"), await gate.call("whoami"));
    await decide(url, decision);
    seen.push(await outcome, await statusOnce(gate, (await outcome).write.id, ending));
  }

  const files = readdirSync(state, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  assert.notEqual(files.length, 0);
  const kept = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1"));
  for (const secret of gate.urls().map(secretOf)) {
    assert.match(secret, /^[\w-]{32,}$/);
    for (const place of [JSON.stringify(seen), gate.stderr, ...kept]) assert.ok(!place.includes(secret));
  }
});

test("the page may load nothing from elsewhere, and is neither stored nor named to other sites", async (t) => {
  const { url } = await waitingPayment(t);
  const { headers, body } = await send(url);
  assert.match(url, /^http:\/\/127\.0\.0\.1:\d+\//);
  assert.match(body, /private words/);
  const policy = headers["content-security-policy"];
  for (const rule of ["default-src 'none'", "frame-ancestors 'none'", "form-action 'self'", "script-src 'self';", "connect-src 'self';"]) assert.ok(policy.includes(rule), policy);
  assert.doesNotMatch(policy, /\*|https?:|unsafe/);
  assert.match(headers["cache-control"], /no-store/);
  assert.match(headers["referrer-policy"], /^(same-origin|strict-origin|no-referrer)$/);
});
