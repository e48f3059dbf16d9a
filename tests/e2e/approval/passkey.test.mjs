// Once a passkey is enrolled, the page takes a yes only from it, for that write, at that origin, with its user verified.

import assert from "node:assert/strict";
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";

import { browserCommand, decide, openPageGate, sharedBrowser } from "../support/browser.mjs";
import { launchOnTerminal, run, runOnTerminal } from "../support/command.mjs";
import { assertError, sharedReplica } from "../support/gate.mjs";
import { listen } from "../support/interception.mjs";
import { amountsPaid, payment } from "../support/mirror.mjs";
import { assertionFor, enrol, postTo, pressApprove, withAuthenticator } from "../support/passkey.mjs";
import { ROOT } from "../support/sandbox.mjs";
import { scratchEnvironment } from "../support/scratch.mjs";

const replica = sharedReplica(["mirror"]);
const visit = sharedBrowser();
const listIn = (env) => join(env.HOME, ".local/share/chaingate/passkeys.json");

function openGateIn(t, env, options) {
  const browser = browserCommand(t);
  return openPageGate(t, replica, { browser, env: { ...env, BROWSER: browser.command }, ...options });
}

/** A user whose list of passkeys is the stored fixture, and a tab whose authenticator has its passkey. */
async function enrolled(t) {
  const [env, tab] = [scratchEnvironment(t), await withAuthenticator(t, visit)];
  mkdirSync(dirname(listIn(env)), { recursive: true });
  copyFileSync(join(ROOT, "fixtures/keys/passkeys.json"), listIn(env));
  await tab.ask("addCredential", { credential: JSON.parse(readFileSync(join(ROOT, "fixtures/keys/authenticator.json"), "utf8")) });
  const gate = await openGateIn(t, env);
  return { env, gate, ...tab, ...(await gate.askOnPage("mirror_pay", payment(1))) };
}

/** The write is still waiting, and nothing has been sent. */
async function assertUndecided({ gate, url, outcome }) {
  await decide(url, "decline");
  assert.equal((await outcome).write.state, "declined");
  assert.deepEqual(gate.updates(), []);
}

async function assertNotAccepted(url, assertion, words) {
  const { status, text } = await postTo(url, "/passkey", assertion);
  assert.equal(status, 403);
  assert.match(text, words);
}

describe("passkey add", () => {
  test("enrols a passkey, which a server that is running then requires", async (t) => {
    const [env, { page, ask }] = [scratchEnvironment(t), await withAuthenticator(t, visit)];
    const gate = await openGateIn(t, env);
    const { status, stdout } = await enrol(launchOnTerminal(t, ["passkey", "add"], env), page);
    assert.equal(status, 0, stdout);
    assert.equal((await ask("getCredentials")).credentials.length, 1);

    const { url, outcome } = await gate.askOnPage("mirror_pay", payment(1));
    assert.equal((await decide(url, "approve")).status, 403);
    assert.deepEqual(gate.updates(), []);
    await pressApprove(page, url);
    assert.equal((await outcome).write.state, "succeeded");
    assert.deepEqual(amountsPaid(gate), [1]);
  });

  test("enrols none with the wrong code, or with no terminal", async (t) => {
    const [env, { page }] = [scratchEnvironment(t), await withAuthenticator(t, visit)];
    const mistyped = await enrol(launchOnTerminal(t, ["passkey", "add"], env), page, (code) => code.slice(1));
    assert.match(mistyped.stdout, /not the page's code/);
    assert.deepEqual([mistyped.status, (await run(t, ["passkey", "add"], { env })).status, existsSync(listIn(env))], [1, 1, false]);
  });
});

describe("the page", () => {
  test("takes a passkey from a stored list, once", async (t) => {
    const { gate, page, url, outcome } = await enrolled(t);
    await page.goto(url);
    const assertion = await assertionFor(url, page);
    assert.equal((await postTo(url, "/passkey", assertion)).status, 200);
    assert.equal((await outcome).write.state, "succeeded");
    await assertNotAccepted(url, assertion, /has been used/);
    assert.deepEqual(amountsPaid(gate), [1]);
  });

  test("takes no answer that was given for another write", async (t) => {
    const small = await enrolled(t);
    const large = { gate: small.gate, ...(await small.gate.askOnPage("mirror_pay", payment(900))) };
    await small.page.goto(small.url);
    const assertion = await assertionFor(small.url, small.page);
    await postTo(large.url, "/challenge");
    await assertNotAccepted(large.url, assertion, /challenge/);
    for (const write of [small, large]) await assertUndecided(write);
  });

  test("takes no answer from a page at another port, though a passkey is for every port", async (t) => {
    const write = await enrolled(t);
    const imitation = await listen(t, async (_, response) => response.writeHead(200, { "content-type": "text/html" }).end("Approve"));
    await write.page.goto(imitation.replace("127.0.0.1", "localhost"));
    await assertNotAccepted(write.url, await assertionFor(write.url, write.page), /origin/);
    await assertUndecided(write);
  });

  test("takes no answer without its user verified or present, or with a bad signature", async (t) => {
    const write = await enrolled(t);
    await write.page.goto(write.url);
    for (const [fault, words] of Object.entries({ isBadUV: /verif/, isBadUP: /present/, isBogusSignature: /signature/ })) {
      await write.ask("setResponseOverrideBits", { [fault]: true });
      await assertNotAccepted(write.url, await assertionFor(write.url, write.page, { userVerification: "discouraged" }), words);
    }
    await assertUndecided(write);
  });

  test("says so of a passkey that was enrolled elsewhere", async (t) => {
    const [write, { page }] = [await enrolled(t), await withAuthenticator(t, visit)];
    await enrol(launchOnTerminal(t, ["passkey", "add"]), page);
    await pressApprove(page, write.url);
    await page.locator("#problem", { hasText: "not enrolled here" }).waitFor();
    await assertUndecided(write);
  });

  test("still needs one after the list is removed, until the server is restarted", async (t) => {
    const write = await enrolled(t);
    rmSync(listIn(write.env));
    assert.equal((await decide(write.url, "approve")).status, 403);
    await assertUndecided(write);
  });
});

test("passkey remove asks at the terminal", async (t) => {
  const { env, url, outcome } = await enrolled(t);
  await decide(url, "decline");
  assertError(await outcome, "NOT_APPROVED");
  assert.equal((await run(t, ["passkey", "remove"], { env })).status, 1);
  for (const [typed, stays] of [["no", true], ["yes", false]]) {
    await runOnTerminal(t, ["passkey", "remove"], { prompt: /yes/, typed, env });
    assert.equal(existsSync(listIn(env)), stays);
  }
});
