// `approval = "within-limits"`: what is sent with nobody asked, and that it is sent once.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { NO, STYLES, YES } from "../support/client.mjs";
import { assertError, sharedReplica } from "../support/gate.mjs";
import { newPrincipal, ownPlay, startPlay, units } from "../support/play.mjs";
import { APPROVE, TRANSFER, assertSucceeded, leftToday, openUnattended, recordOf } from "../support/wallet.mjs";

const play = sharedReplica([], startPlay);
const sideBySide = { concurrency: 3 };
const NOBODY_THERE = ["--approve", "none"];

describe("a transfer to a listed recipient", sideBySide, () => {
  for (const style of STYLES) {
    test(`is sent with no form, and the journal credits the limits (${style})`, async (t) => {
      const wallet = await openUnattended(t, play);
      const server = await wallet.serve([], { style });
      const id = assertSucceeded(await server.call(TRANSFER, wallet.payment("1.5")));
      assert.deepEqual([server.forms, await wallet.received()], [[], units("1.5")]);
      assert.equal((await recordOf(server, id)).approved_by, "limits");
    });
  }

  test("is sent from a shell with no terminal", async (t) => {
    const wallet = await openUnattended(t, play);
    const { status, stdout } = await wallet.run(["call", TRANSFER, JSON.stringify(wallet.payment("1"))]);
    assertSucceeded(JSON.parse(stdout));
    assert.deepEqual([status, await wallet.received()], [0, units("1")]);
  });

  test("is refused past any limit, with no form that could override it", async (t) => {
    const wallet = await openUnattended(t, play, { per_day: "6" });
    const server = await wallet.serve();
    assertSucceeded(await server.call(TRANSFER, wallet.payment("4")));
    await wallet.assertRefused(server, "TX_CAP_EXCEEDED", TRANSFER, wallet.payment("5"));
    await wallet.assertRefused(server, "DAILY_CAP_EXCEEDED", TRANSFER, wallet.payment("2"));
    const toStranger = wallet.payment("1", { to: { owner: newPrincipal() } });
    await wallet.assertRefused(server, "RECIPIENT_NOT_ALLOWED", TRANSFER, toStranger);
  });

  test("is refused when the code is not the pinned one", async (t) => {
    const wallet = await openUnattended(t, play);
    wallet.configure({ ...wallet.unattended(), module_hash: "ab".repeat(32) });
    await wallet.assertRefused(await wallet.serve(), "PIN_MISMATCH", TRANSFER, wallet.payment("1"));
  });

  test("still asks when the ledger is listed by a flag, which takes the limits and not the trust", async (t) => {
    const wallet = await openUnattended(t, play);
    const server = await wallet.serve(["--canister", `ledger=${play.ledger.id}`, "--identity", wallet.key.path]);
    assertError(await (await server.ask(TRANSFER, wallet.payment("1"))).answer(NO), "NOT_APPROVED");
  });
});

describe("an allowance", sideBySide, () => {
  test("still asks", async (t) => {
    const wallet = await openUnattended(t, play);
    const server = await wallet.serve();
    const id = assertSucceeded(await server.approve(APPROVE, wallet.allowance("1")));
    assert.equal((await recordOf(server, id)).approved_by, "form");
  });

  test("is refused at once with --approve none, where transfers go on", async (t) => {
    const wallet = await openUnattended(t, play);
    const server = await wallet.serve(NOBODY_THERE);
    await wallet.assertRefused(server, "NOT_APPROVED", APPROVE, wallet.allowance("1"));
    assertSucceeded(await server.call(TRANSFER, wallet.payment("1")));
  });
});

describe("the same transfer again", sideBySide, () => {
  test("after it succeeded is paid once, however it is spelt and whichever process is asked", async (t) => {
    const wallet = await openUnattended(t, play);
    const first = await wallet.serve(NOBODY_THERE);
    const id = assertSucceeded(await first.call(TRANSFER, wallet.payment("1.5")));
    const respelt = { amount: 150_000_000, to: wallet.payee, memo: null };
    const spellings = [
      [TRANSFER, wallet.payment("1.5")],
      [TRANSFER, respelt],
      ["call", { target: play.ledger.id, method: "icrc1_transfer", args: respelt }],
    ];
    for (const server of [first, await wallet.serve(NOBODY_THERE)]) {
      for (const [tool, args] of spellings) {
        const { message } = await wallet.assertRefused(server, "NOT_APPROVED", tool, args);
        assert.ok(message.includes(id), `the model must learn that it has paid: ${message}`);
      }
    }
    assert.deepEqual([await wallet.received(), await leftToday(first)], [units("1.5"), "18.4999 PLAY"]);
  });

  test("asks a person, says why, and pays again on a yes", async (t) => {
    const wallet = await openUnattended(t, play);
    const server = await wallet.serve();
    assertSucceeded(await server.call(TRANSFER, wallet.payment("1")));
    const { form, answer } = await server.ask(TRANSFER, wallet.payment("1"));
    assert.match(form.message, /same call[^]*succeeded/i);
    assertSucceeded(await answer(YES));
    assert.equal(await wallet.received(), units("2"));
  });

  test("is a new payment once 20 hours have passed", async (t) => {
    const wallet = await openUnattended(t, await ownPlay(t));
    const server = await wallet.serve(NOBODY_THERE);
    assertSucceeded(await server.call(TRANSFER, wallet.payment("1")));
    await wallet.play.advanceTime(20 * 3_600 - 60);
    await wallet.assertRefused(server, "NOT_APPROVED", TRANSFER, wallet.payment("1"));
    await wallet.play.advanceTime(70);
    assertSucceeded(await server.call(TRANSFER, wallet.payment("1")));
    assert.equal(await wallet.received(), units("2"));
  });

  test("after the client timed out joins the first", async (t) => {
    const wallet = await openUnattended(t, play);
    const server = await wallet.serve(NOBODY_THERE);
    const release = wallet.proxy.hold(wallet.isUpdate);
    const sending = wallet.proxy.next(wallet.isUpdate);
    const call = new AbortController();
    const abandoned = assert.rejects(server.call(TRANSFER, wallet.payment("1"), { signal: call.signal }), /abort/i);
    await sending;
    call.abort();
    await abandoned;

    assertSucceeded(await server.call(TRANSFER, wallet.payment("1"), { onprogress: release }));
    assert.deepEqual([wallet.updates().length, await wallet.received()], [1, units("1")]);
  });

  test("from four processes at once is paid once", async (t) => {
    const wallet = await openUnattended(t, play);
    const servers = await Promise.all([1, 2, 3, 4].map(() => wallet.serve(NOBODY_THERE)));
    const answers = await Promise.all(servers.map((server) => server.call(TRANSFER, wallet.payment("1"))));
    // A caller either joins the write, or comes after it and would have to ask.
    const joined = answers.filter(({ error }) => error?.code !== "NOT_APPROVED");
    assert.equal(new Set(joined.map(assertSucceeded)).size, 1);
    assert.deepEqual([wallet.updates().length, await wallet.received()], [1, units("1")]);
  });

  for (const delivered of [true, false]) {
    test(`after a crash is not sent with nobody asked, when the first ${delivered ? "ran" : "is lost"}`, async (t) => {
      const wallet = await openUnattended(t, play);
      await wallet.crashSending(TRANSFER, wallet.payment("1"), { delivered, asks: false });
      const server = await wallet.serve(NOBODY_THERE);
      const { error } = await server.call(TRANSFER, wallet.payment("1"));
      assert.equal(error?.code, "NOT_APPROVED");
      assert.deepEqual([wallet.updates().length, await wallet.received()], [1, units(delivered ? "1" : "0")]);
    });
  }
});

test("a repeat comes before a person and is called one", async (t) => {
  const wallet = await openUnattended(t, play);
  const server = await wallet.serve();
  assertSucceeded(await server.call(TRANSFER, wallet.payment("1")));
  const { form, answer } = await server.ask(TRANSFER, wallet.payment("1"));
  assert.match(form.message, /Send 1 PLAY[^]*This same call succeeded/);
  assert.equal((await answer(NO)).error.sent, "no");
});
