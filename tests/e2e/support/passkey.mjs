// Chromium's virtual authenticator, and a person who enrols it.

import assert from "node:assert/strict";

import { eventually } from "./browser.mjs";

/** A tab, as `visit` gives it, whose authenticator verifies its user. `ask` sends it a command of the WebAuthn domain. */
export async function withAuthenticator(t, visit) {
  const { page } = await visit(t, "about:blank");
  const session = await page.context().newCDPSession(page);
  await session.send("WebAuthn.enable");
  const options = { protocol: "ctap2", transport: "internal", hasResidentKey: true, hasUserVerification: true, isUserVerified: true };
  const { authenticatorId } = await session.send("WebAuthn.addVirtualAuthenticator", { options });
  return { page, ask: (command, params) => session.send(`WebAuthn.${command}`, { authenticatorId, ...params }) };
}

/** Follows `passkey add` on a `terminal` of `launchOnTerminal`. `alter` changes the code before it is typed. */
export async function enrol(terminal, page, alter = (code) => code) {
  const [url] = await eventually("the enrolment's address", () => /http:\/\/localhost:\d+\/\w{32}/.exec(terminal.output.stdout));
  await page.goto(url);
  await page.getByRole("button").click();
  const [code] = /\d{6}$/.exec(await page.locator("#status", { hasText: "type this code" }).textContent());
  await eventually("the question", () => terminal.output.stdout.includes("type the code"));
  terminal.child.stdin.write(`${alter(code)}\n`);
  return terminal.finished;
}

export async function pressApprove(page, url) {
  await page.goto(url);
  await page.getByRole("button", { name: "Approve" }).click();
}

/** Posts as the page's script does. Resolves to `{ status, text }`. */
export async function postTo(url, path, body) {
  const response = await fetch(url + path, { method: "POST", body, headers: { origin: new URL(url).origin, "chaingate-tab": "a tab" } });
  return { status: response.status, text: await response.text() };
}

/** Has the tab, wherever it now is, answer a challenge of the page at `url`. `changes` are to the browser's options. */
export async function assertionFor(url, page, changes) {
  const { status, text } = await postTo(url, "/challenge");
  assert.equal(status, 200, text);
  return page.evaluate(async (options) => {
    const publicKey = globalThis.PublicKeyCredential.parseRequestOptionsFromJSON(options);
    return JSON.stringify(await navigator.credentials.get({ publicKey }));
  }, { ...JSON.parse(text), ...changes });
}
