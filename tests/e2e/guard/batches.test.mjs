// `batch`, alike on a ledger and on an ERC-20.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { eventually } from "../support/browser.mjs";
import { NO, STYLES, YES } from "../support/client.mjs";
import { run } from "../support/command.mjs";
import { assertError } from "../support/gate.mjs";
import { NOBODY_THERE, PAYERS } from "../support/payers.mjs";
import { readForm } from "../support/tokens.mjs";
import { assertSucceeded, leftToday, recordOf } from "../support/wallet.mjs";

/** Amounts that differ, so that no call repeats another: 0.01, 0.02 and so on. */
const cents = (count) => Array.from({ length: count }, (_, at) => String((at + 1) / 100));
const states = ({ result, error }) => (result ?? error.detail).calls.map(({ state }) => state);

function resolvers() {
  const both = {};
  both.promise = new Promise((resolve) => (both.resolve = resolve));
  return both;
}

for (const [where, open] of PAYERS) {
  async function start(t, args, options) {
    const payer = await open(t);
    const batch = (amounts, rest) => ["batch", { calls: amounts.map((it) => ({ target: payer.target, method: payer.method, args: payer.user.payment(it) })), ...rest }];
    return { payer, batch, server: await payer.serve(args, options) };
  }

  describe(`a batch ${where}`, { concurrency: 2 }, () => {
    test("goes unattended where every call could, and its key then sends nothing more", async (t) => {
      const { payer, batch, server } = await start(t, NOBODY_THERE);
      const first = await server.call(...batch(cents(20), { idempotency_key: "march" }));
      assertSucceeded(first);
      assert.deepEqual([states(first), first.moved.length], [Array(20).fill("succeeded"), 20]);
      const again = await server.call(...batch(cents(20), { idempotency_key: "march" }));
      assert.deepEqual([again.replayed, again.result, (await recordOf(server, first.write.id)).outcome.result], [true, first.result, first.result]);
      await payer.refused(server, "INVALID_ARGUMENT", batch(cents(21), { idempotency_key: "march" }));
      assert.match((await payer.refused(server, "NOT_APPROVED", batch(["3", "0.02"]))).error.message, /^Call 2: A repeat needs a person/);
      assert.equal((await payer.refused(server, "NOT_APPROVED", payer.pay("0.02"))).repeat_of.id, first.result.calls[1].id);
      await payer.assertPaid("2.1", 20);
      assertSucceeded(await server.call(...batch(cents(2), { idempotency_key: "april" })));

      const [head, ...rows] = (await payer.run("history", "--csv")).stdout.trim().split("\n");
      assert.deepEqual([rows.length, head.split(",").at(-3)], [22, "fee"]);
      assert.match(rows[0].split(",").at(-3), /^0\.\d+ (PLAY|ETH)$/);
    });

    test("that was sent is never called unsent, while writes are paused", async (t) => {
      const { payer, batch, server } = await start(t, NOBODY_THERE);
      const call = batch(["1", "2"], { idempotency_key: "march" });
      assertSucceeded(await server.call(...call));
      await run(t, ["pause"], { env: payer.user.env });
      assert.equal((await server.call(...call)).replayed, true);
      await payer.refused(server, "WRITES_DISABLED", batch(["1", "2"], { idempotency_key: "april" }));
      call[1].calls[0].method = "gone";
      assert.match((await server.call(...call)).error.message, /has sent calls before/);
    });

    test("is checked whole before anyone is asked, and a dry run leaves no trace", async (t) => {
      const { payer, batch, server } = await start(t);
      const over = ["4.5", "4.6", "4.7", "4.8", "4.9"];
      assert.match((await payer.refused(server, "DAILY_CAP_EXCEEDED", batch(over))).error.message, /^Call 5, after those before it/);
      await payer.refused(server, "DAILY_CAP_EXCEEDED", batch(over, { dry_run: true }));
      await payer.refused(server, "TX_CAP_EXCEEDED", batch(["1", "6"]));
      const dry = await server.result(...batch(["1", "1"], { dry_run: true }));
      assert.deepEqual([dry.needs_approval, (await server.result(...batch(["1", "2"], { dry_run: true }))).needs_approval], [true, false]);
      assert.deepEqual([(await server.result("write_status")).writes, await leftToday(server, payer.target)], [[], `20 ${payer.symbol}`]);

      const { form, answer } = await server.ask(...batch(["1", "1"]));
      const { headline, warnings, fact } = readForm(form);
      assert.deepEqual([headline, warnings, fact("To")], [dry.headline, "Call 2: It is the same as call 1. A yes runs both.", dry.facts.flatMap((it) => (it.label === "To" ? it.value : [])).join("\n")]);
      assertSucceeded(await answer(YES));
      await payer.assertPaid("2", 2);
    });

    for (const style of STYLES) {
      test(`that is declined sends nothing, and its calls then need a person (${style})`, async (t) => {
        const { payer, batch, server } = await start(t, [], { style });
        assertError(await (await server.ask(...batch(["1", "2", "2"]))).answer(NO), "NOT_APPROVED");
        await payer.refused(await payer.serve(NOBODY_THERE), "NOT_APPROVED", payer.pay("1"));
        await payer.assertPaid("0", 0);
        assertSucceeded(await server.approve(...batch(["1", "2"])));
      });
    }

    test("is held to limits that are lowered while it waits", async (t) => {
      const { payer, batch, server } = await start(t);
      for (const [key, code, own] of [["per_call", "TX_CAP_EXCEEDED", server], ["per_day", "DAILY_CAP_EXCEEDED"]]) {
        const { answer } = await (own ?? (await payer.serve())).ask(...batch(["1", "1", "4"]));
        const restore = payer.edit((text) => text.replace(new RegExp(`(${key}"? = )"\\d+"`, "g"), `$1"${own ? 3 : 5}"`));
        assertError(await answer(YES), code);
        restore();
      }
      await payer.assertPaid("0", 0);
    });

    test("that joins one under way gives it its key too", async (t) => {
      const { payer, batch, server } = await start(t, NOBODY_THERE);
      const [sending, joined] = [resolvers(), resolvers()];
      const restore = payer.user.proxy.intercept(payer.isSend, (forward) => (sending.resolve(), joined.promise.then(() => forward())));
      const first = server.call(...batch(["1", "2"], { idempotency_key: "a" }));
      await sending.promise;
      const second = server.call(...batch(["1", "2"], { idempotency_key: "b" }));
      await eventually("the second key", async () => (await server.call(...batch(["3"], { idempotency_key: "b", dry_run: true }))).error?.code === "INVALID_ARGUMENT");
      joined.resolve();
      assert.equal(assertSucceeded(await first), assertSucceeded(await second));
      restore();
      assert.equal((await server.call(...batch(["1", "2"], { idempotency_key: "b" }))).replayed, true);
      await payer.assertPaid("3", 2);
    });

    test("whose server is killed is finished by its key, and pays nothing twice", async (t) => {
      const { payer, batch, server } = await start(t, NOBODY_THERE);
      const [call, { proxy }] = [batch(cents(30), { idempotency_key: "march" }), payer.user];
      let delivered = 0;
      const restore = proxy.intercept(payer.isSend, (forward) => forward().then((reply) => (++delivered < 5 ? reply : new Promise(() => {}))));
      const lost = assert.rejects(server.call(...call));
      await eventually("some payments", () => delivered >= 5);
      await server.kill();
      await lost;
      restore();
      // Past the life of an update that was signed and never left.
      await payer.advance(130);

      const next = await payer.serve(NOBODY_THERE);
      await eventually("its calls to be settled", async () => (await payer.user.history()).every(({ state }) => state !== "unknown"));
      const finished = await next.call(...call);
      assert.deepEqual([states(finished), await payer.user.received()], [Array(30).fill("succeeded"), payer.units("4.65")]);
    });
  });
}
