// What every client must do: install, read, approve, decline, cancel, and write from its headless mode.

import assert from "node:assert/strict";
import { test } from "node:test";

import { decide, eventually } from "../e2e/support/browser.mjs";
import { units } from "../e2e/support/play.mjs";
import { THE_END, following, openSession, paying } from "./session.mjs";

const MAX_PRESSES = 5;

/**
 * `allow` passes the client's own question before a write. `form` has the keys that approve, decline and cancel
 * our form. Without one, `waiting` is what the screen shows while the page waits, and `follows` says that the model must wait for it.
 */
export function testJobs(name, { allow = async () => {}, form, waiting, follows, cancel, unasked }) {
  const script = (wallet) => [paying(wallet, { memo: { utf8: "Invoice 7" } }), ...(follows ? [following] : [])];

  /** Resolves once the person is being asked. */
  async function ask(t) {
    const session = await openSession(t, name, script);
    await allow(session);
    return Object.assign(session, { screen: await session.screenWith(form?.shown ?? waiting) });
  }

  const stateOf = async ({ wallet }) => (await wallet.history())[0].state;

  test("it is installed, and reads without a question", async (t) => {
    const session = await openSession(t, name, () => [["holdings", {}], ["ledger_icrc1_symbol", {}]]);
    await session.screenWith(THE_END);
    assert.match(session.model.results.join(), /1000 PLAY[^]*"PLAY"/);
    assert.match((await session.wallet.run(["doctor"])).stdout, new RegExp(`ok +client ${name} +its entry starts`));
  });

  test("a payment is approved", async (t) => {
    const session = await ask(t);
    if (form) {
      const shown = session.screen.replace(/\n *↪ /g, "");
      for (const fact of ["Send 1.5 PLAY + 0.0001 fee", "WARNING: This key has not paid", session.wallet.payee, "Invoice 7", session.wallet.play.ledger.id, "127.0.0.1", session.wallet.key.principal.slice(0, 40)]) {
        assert.ok(shown.includes(fact), `${fact} is not in\n${session.screen}`);
      }
      assert.doesNotMatch(shown, /↓ \d+ more|Field 1\/[2-9]/);
      await session.press(...form.approve);
    } else {
      await decide(await session.page(), "approve");
    }
    await session.screenWith(THE_END);
    assert.ok(session.presses <= MAX_PRESSES, `${session.presses} presses`);
    assert.deepEqual([await session.wallet.received(), /succeeded/.test(session.model.results.at(-1))], [units("1.5"), true]);
  });

  test("a payment is declined", async (t) => {
    const session = await ask(t);
    await (form ? session.press(...form.decline) : decide(await session.page(), "decline"));
    const screen = await session.screenWith(THE_END);
    assert.deepEqual([await stateOf(session), session.wallet.updates()], ["declined", []]);
    assert.match(session.model.results.at(-1), /declined/);
    if (name === "gemini") assert.match(screen, /"declined"/);
  });

  test("a payment is cancelled, and can then not be approved", async (t) => {
    const session = await ask(t);
    await cancel(session);
    await eventually("its end", async () => (await stateOf(session)) !== "awaiting_approval");
    for (const url of session.urls()) await decide(url, "approve");
    assert.deepEqual(session.wallet.updates(), []);
  });

  test("headless, a payment inside the limits is sent", async (t) => {
    const session = await openSession(t, name, (wallet) => [paying(wallet)], { mode: "headless", settings: (wallet) => wallet.unattended() });
    await session.screenWith(THE_END);
    assert.equal(await session.wallet.received(), units("1.5"));
  });

  test("headless, a payment that needs a yes is not sent, and the model is told why", async (t) => {
    const session = await openSession(t, name, (wallet) => [paying(wallet)], { mode: "headless", hasBrowser: false });
    await session.screenWith(THE_END);
    assert.match(session.model.results[0], unasked);
    assert.deepEqual(session.wallet.updates(), []);
  });
}
