// Contacts, times and lasting rights in an update's approval, and what is refused before anyone is asked.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { accountText, stranger } from "../support/accounts.mjs";
import { STYLES, YES } from "../support/client.mjs";
import { openGate, sharedReplica } from "../support/gate.mjs";
import { ANONYMOUS, newKey } from "../support/keys.mjs";
import { payment } from "../support/mirror.mjs";
import { startPlay, units } from "../support/play.mjs";
import { scratchFile } from "../support/scratch.mjs";
import { argumentsSent, preview, readForm } from "../support/tokens.mjs";
import { APPROVE, TRANSFER, assertSucceeded, leftToday, limitsOf, openWallet } from "../support/wallet.mjs";

const play = sharedReplica(["mirror"], startPlay);
const [ALICE, DEX] = [stranger(), stranger()];
const sideBySide = { concurrency: 3 };

async function open(t, limits, options) {
  const wallet = await openWallet(t, play);
  const contacts = { alice: [`0x${"12".repeat(20)}`, ALICE], savings: accountText(ALICE, "5"), dex: DEX };
  wallet.configure({ limits }, { contacts });
  return [wallet, await wallet.serve([], options)];
}

describe("a name", sideBySide, () => {
  test("is taken wherever an account is due, and stands beside it", async (t) => {
    const [, server] = await open(t);
    const { form, answer } = await server.ask(TRANSFER, { to: "alice", amount: "2 PLAY" });
    assert.deepEqual([readForm(form).fact("To"), readForm(form).warnings], [`${ALICE} (alice)`, ""]);
    assertSucceeded(await answer(YES));
    assert.equal(await server.result("ledger_icrc1_balance_of", { owner: "alice" }), String(units("2")));
    assert.equal((await preview(server, TRANSFER, { to: "savings", amount: "1 PLAY" })).fact("To"), `${accountText(ALICE, "5")} (savings)`);
  });

  test("that is mistyped is refused with the nearest one", async (t) => {
    const [wallet, server] = await open(t);
    assert.match((await wallet.assertRefused(server, "INVALID_ARGUMENT", TRANSFER, { to: "alise", amount: "1 PLAY" })).message, /Did you mean "alice"/);
  });

  test("serves in the limits, where a spender may not be paid", async (t) => {
    const [wallet, server] = await open(t, { recipients: ["alice"], spenders: ["dex"] });
    await wallet.assertRefused(server, "RECIPIENT_NOT_ALLOWED", TRANSFER, { to: "dex", amount: "1 PLAY" });
    await wallet.assertRefused(server, "RECIPIENT_NOT_ALLOWED", TRANSFER, { to: "savings", amount: "1 PLAY" });
    await wallet.assertRefused(server, "RECIPIENT_NOT_ALLOWED", APPROVE, { spender: "alice", amount: "1 PLAY" });
    assertSucceeded(await server.approve(APPROVE, { spender: "dex", amount: "1 PLAY" }));
    const { recipients, spenders } = await limitsOf(server);
    assert.deepEqual([recipients.length, spenders.length], [1, 1]);
  });
});

test("a place from which tokens never return is named, and so is an imitation of a contact", async (t) => {
  const [, server] = await open(t);
  const warningsFor = async (to) => (await preview(server, TRANSFER, { to, amount: "1 PLAY" })).warnings;
  assert.match(await warningsFor(ANONYMOUS), /^This is the anonymous principal[^\n]*$/);
  assert.match(await warningsFor("aaaaa-aa"), /^This is aaaaa-aa[^\n]*$/);

  const wallet = await openWallet(t, play);
  const [real, imitation] = ["1abcd", "2abcd"].map((digits) => accountText(ALICE, digits));
  wallet.configure({}, { contacts: { bob: real } });
  assert.equal((await preview(await wallet.serve(), TRANSFER, { to: imitation, amount: "1 PLAY" })).warnings, `${imitation} only resembles ${real} (bob).`);
});

describe("refused before anyone is asked", sideBySide, () => {
  test("a transfer that the balance cannot cover with its fee", async (t) => {
    const [wallet, server] = await open(t);
    const { message } = await wallet.assertRefused(server, "SIMULATION_FAILED", TRANSFER, wallet.payment("1000"));
    assert.match(message, /takes 1000\.0001 PLAY, and \S+ has 1000 PLAY/);
    assertSucceeded(await server.approve(TRANSFER, wallet.payment("999.9999")));
  });

  test("an expiry in seconds, as past, naming the unit", async (t) => {
    const [wallet, server] = await open(t);
    const seconds = String(Math.floor(Date.now() / 1_000) + 3_600);
    const { message } = await wallet.assertRefused(server, "INVALID_ARGUMENT", APPROVE, wallet.allowance("1", { expires_at: seconds }));
    assert.match(message, /past.*nanoseconds/);
  });
});

describe("an allowance", sideBySide, () => {
  for (const style of STYLES) {
    test(`expires at an ISO 8601 time, or after a duration (${style})`, async (t) => {
      const [wallet, server] = await open(t, undefined, { style });
      for (const [tokens, expiry] of [["1", "2127-01-31T00:00:00Z"], ["2", "2h"]]) {
        assertSucceeded(await server.approve(APPROVE, wallet.allowance(tokens, { expires_at: expiry })));
      }
      const [dated, counted] = argumentsSent(wallet).map(({ expires_at: [nanos] }) => Number(nanos / 1_000_000n));
      assert.equal(dated, Date.parse("2127-01-31T00:00:00Z"));
      assert.ok(Math.abs(counted - Date.now() - 7_200_000) < 60_000, new Date(counted).toISOString());
      assert.equal(server.forms.length, 2);
    });
  }

  test("that is raised counts only the increase if the ledger holds it to the old one", async (t) => {
    const [wallet, server] = await open(t, { per_day: "100" });
    const raises = [["10", undefined, "89.9999"], ["15", "10 PLAY", "84.9998"], ["20", undefined, "64.9997"]];
    for (const [tokens, expected, left] of raises) {
      assertSucceeded(await server.approve(APPROVE, wallet.allowance(tokens, { expected_allowance: expected })));
      assert.equal(await leftToday(server), `${left} PLAY`);
    }
  });
});

test("a method that is not known is said to have unknown effects", async (t) => {
  const gate = await openGate(t, play, { canisters: { mirror: play.ids.mirror } });
  assert.match((await preview(gate, "mirror_pay", payment(1))).fact("Pays"), /^unknown/);
});

test("a change of controllers is shown as what it hands over", async (t) => {
  const [key, heir] = [newKey(t), stranger()];
  const did = "service : { update_settings : (record { canister_id : principal; settings : record { controllers : opt vec principal } }) -> () }";
  const gate = await openGate(t, play, { key, canisters: { ic: "aaaaa-aa", mirror: play.ids.mirror }, dids: { ic: scratchFile(t, "ic.did", did) } });
  const { headline, fact, warnings } = await preview(gate, "ic_update_settings", { canister_id: "mirror", settings: { controllers: [heir] } });
  assert.deepEqual([headline, fact("To")], [`Set the controllers of ${play.ids.mirror} (mirror)`, `${heir} (not listed)`]);
  assert.match(fact("Grants"), /full control/);
  assert.match(warnings, /no longer control/);
});
