// The operator changes the config file, or pauses, while a server runs.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { NO, STYLES, YES, connect } from "../support/client.mjs";
import { run, runOnTerminal } from "../support/command.mjs";
import { NO_REPLICA } from "../support/evm-gate.mjs";
import { assertError } from "../support/gate.mjs";
import { NOBODY_THERE, PAYERS, ledgerPayer, tokenPayer } from "../support/payers.mjs";
import { ledgerAt } from "../support/play.mjs";
import { fixture, management } from "../support/replica.mjs";
import { calls } from "../support/rpc-proxy.mjs";
import { scratchEnvironment, scratchFile } from "../support/scratch.mjs";
import { assertSucceeded, limitsOf, recordOf } from "../support/wallet.mjs";

const swap = (old, now) => (text) => text.replaceAll(old, now);
const asking = swap("within-limits", "ask");
/** Each with the refusal of a payment of 4. */
const TIGHTENINGS = [
  ["read_only", (text) => `read_only = true\n${text}`, "WRITES_DISABLED"],
  ["a lower per_call", swap('per_call = "5"', 'per_call = "3"'), "TX_CAP_EXCEEDED"],
  ["a lower per_day", swap('per_day = "20"', 'per_day = "3"'), "DAILY_CAP_EXCEEDED"],
  ["fewer recipients", swap(/recipients = \[.*?\]/g, "recipients = []"), "RECIPIENT_NOT_ALLOWED"],
  ["fewer methods", swap(/^(\[(canisters|contracts)\.\w+\])$/gm, '$1\nmethods = ["other"]'), "TARGET_NOT_LISTED"],
  ["no key", swap(/^(identity|key_file|allow_writes) = .*$/gm, ""), "WRITES_DISABLED"],
];

for (const [chain, open] of PAYERS) {
  describe(chain, { concurrency: 3 }, () => {
    for (const [what, tighten, code] of TIGHTENINGS) {
      test(`${what} binds a write that is waiting and the next, and only a restart undoes it`, async (t) => {
        const payer = await open(t);
        payer.edit(asking);
        const server = await payer.serve();
        const byName = ["call", { target: payer.target, method: payer.method, args: payer.pay("4")[1] }];
        const { answer } = await server.ask(...byName);
        const undo = payer.edit(tighten);
        assertError(await answer(YES), code);
        await payer.refused(server, code, byName);
        undo();
        await payer.refused(server, code, byName);
        await payer.assertPaid("0", 0);
        assertSucceeded(await (await payer.serve()).approve(...byName));
      });
    }

    test('"ask" binds at once, and "within-limits" takes a restart', async (t) => {
      const payer = await open(t);
      const server = await payer.serve(NOBODY_THERE);
      const undo = payer.edit(asking);
      await payer.refused(server, "NOT_APPROVED", payer.pay("1"));
      undo();
      await payer.refused(server, "NOT_APPROVED", payer.pay("1"));
      assert.equal((await limitsOf(server, payer.target)).approval, "ask");
    });

    test("a change that still allows a waiting write does not cost its yes", async (t) => {
      const payer = await open(t);
      payer.edit(asking);
      const server = await payer.serve();
      const { answer } = await server.ask(...payer.pay("1"));
      payer.edit(swap('per_call = "5"', 'per_call = "3"'));
      assertSucceeded(await answer(YES));
    });

    test("a half-saved file that parses loosens nothing", async (t) => {
      const payer = await open(t);
      payer.edit(asking);
      const server = await payer.serve();
      const undo = payer.edit((text) => text.slice(0, text.search(/^\[(canisters|contracts)\./m)));
      assert.ok(!(await server.toolNames()).includes(payer.tool));
      undo();
      payer.edit(swap(/^(limits|per_call|per_day|recipients) = .*$|^\[.*\.limits\]$/gm, ""));
      await payer.refused(server, "TX_CAP_EXCEEDED", payer.pay("6"));
    });

    for (const [what, damage, words] of [
      ["gone", rmSync, /is gone/],
      ["empty", (path) => writeFileSync(path, "\n"), /is empty/],
      ["broken", (path) => writeFileSync(path, "read_only = ture"), /line 1|:1\b/],
    ]) {
      test(`a file that is ${what} stops writes, says why, and lets reads go on`, async (t) => {
        const payer = await open(t);
        payer.edit(asking);
        const [server, whole] = [await payer.serve(), readFileSync(payer.config)];
        const { answer } = await server.ask(...payer.pay("1"));
        damage(payer.config);
        assert.match(assertError(await answer(YES), "WRITES_DISABLED").message, words);
        assert.match((await payer.refused(server, "WRITES_DISABLED", payer.pay("1"))).error.message, words);
        const { mode, approval } = await server.result("whoami");
        assert.ok(mode === "read-only" && words.test(approval), approval);
        assert.ok((await server.result("list_methods", { target: payer.target })).methods.length > 0);
        writeFileSync(payer.config, whole);
        assertSucceeded(await server.approve(...payer.pay("1")));
      });

      test(`a file that is ${what} while an approved write is rechecked stops it, and no pin is blamed`, async (t) => {
        const payer = await open(t);
        payer.edit(asking);
        const { answer } = await (await payer.serve()).ask(...payer.pay("1"));
        const restore = payer.user.proxy.intercept(() => true, (forward) => {
          restore();
          damage(payer.config);
          return forward();
        });
        assert.match(assertError(await answer(YES), "WRITES_DISABLED").message, words);
        await payer.assertPaid("0", 0);
      });
    }

    test("pause stops every server and a waiting write, and resume takes a yes at the terminal", async (t) => {
      const payer = await open(t);
      const [{ env }, one, other] = [payer.user, await payer.serve(), await payer.serve()];
      const paid = assertSucceeded(await one.call(...payer.pay("1", "a")));
      const { answer } = await one.ask(...payer.pay("1"));
      // A shell and a client often differ in these.
      const shell = { ...env, XDG_STATE_HOME: join(env.HOME, "other"), XDG_DATA_HOME: join(env.HOME, "other") };
      assert.equal((await run(t, ["pause"], { env: shell })).status, 0);
      assertError(await answer(YES), "WRITES_DISABLED");
      assert.match((await payer.refused(other, "WRITES_DISABLED", payer.pay("2"))).error.message, /chaingate resume/);
      assert.equal((await other.call(...payer.pay("1", "a"))).write.id, paid);
      assert.match((await payer.run("doctor")).stdout, /warn +writes +They are paused/);

      const resume = (typed) => runOnTerminal(t, ["resume"], { prompt: /type yes/i, typed, env });
      assert.deepEqual([(await run(t, ["resume"], { input: "yes\n", env })).status, (await resume("no")).status], [1, 1]);
      await payer.refused(other, "WRITES_DISABLED", payer.pay("2"));
      assert.equal((await resume("yes")).status, 0);
      assertSucceeded(await other.call(...payer.pay("2")));
    });
  });
}

test("a change from forms to the page waits for a restart", async (t) => {
  const payer = await ledgerPayer(t);
  payer.edit((text) => `approve = "form"\n${text.replace("within-limits", "ask")}`);
  const server = await payer.serve();
  payer.edit((text) => text.replace('"form"', '"page"'));
  assertSucceeded(await server.approve(...payer.pay("1")));
  assert.equal(server.forms.length, 1);
});

test("an unattended write that is being rechecked is stopped by a change to ask", async (t) => {
  const payer = await tokenPayer(t);
  const [{ proxy }, server] = [payer.user, await payer.serve()];
  const isRecheck = calls("eth_getTransactionCount");
  const [release, rechecking, outcome] = [proxy.hold(isRecheck), proxy.next(isRecheck), server.call(...payer.pay("1"))];
  await rechecking;
  payer.edit(asking);
  release();
  assertError(await outcome, "NOT_APPROVED");
  await payer.assertPaid("0", 0);
});

test("a lower cap on fees binds a waiting write, and a cap above its default takes a restart", async (t) => {
  const payer = await tokenPayer(t);
  payer.edit(asking);
  const server = await payer.serve();
  const { answer } = await server.ask(...payer.pay("1"));
  payer.edit(swap("[chains.dev]", '[chains.dev]\nmax_fee_gwei = "50"'));
  assertError(await answer(YES), "TERMS_CHANGED");

  payer.edit(swap('"ask"', '"within-limits"'));
  const unattended = await payer.serve(NOBODY_THERE);
  payer.edit(swap('max_fee_gwei = "50"', 'max_fee_gwei = "50"\nmax_fees_per_day = "0.0000001"'));
  await payer.refused(unattended, "DAILY_CAP_EXCEEDED", payer.pay("1"));
  await payer.assertPaid("0", 0);
});

test("limits in the user's own file bind as soon as it is made", async (t) => {
  const payer = await tokenPayer(t);
  const server = await payer.serve();
  const folder = join(payer.user.env.XDG_CONFIG_HOME, "chaingate");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "config.toml"), readFileSync(payer.config, "utf8").replaceAll('per_call = "5"', 'per_call = "1"'));
  await payer.refused(server, "TX_CAP_EXCEEDED", payer.pay("2"));
});

for (const style of STYLES) {
  test(`a new target is announced and asks, and read_only takes the write tools away (${style})`, async (t) => {
    const payer = await ledgerPayer(t);
    const server = await payer.serve([], { style });
    const id = assertSucceeded(await server.call(...payer.pay("1")));
    assert.ok(!(await server.toolNames()).includes("other_icrc1_transfer"));

    const { play } = payer.user;
    const other = await management(play).deploy(fixture("ledger"));
      await ledgerAt(play, other).fund(payer.user.key.principal);
    let changed = server.toolsChanged();
    payer.edit((text) => `${text}\n${text.slice(text.indexOf("[canisters.")).replaceAll("canisters.ledger", "canisters.other").replace(play.ledger.id, other)}`);
    await changed;
    assert.ok((await server.toolNames()).includes("other_icrc1_transfer"));
    assertError(await (await server.ask("other_icrc1_transfer", payer.pay("1")[1])).answer(NO), "NOT_APPROVED");

    changed = server.toolsChanged();
    payer.edit((text) => `read_only = true\n${text}`);
    await changed;
    assert.deepEqual((await server.toolNames()).filter((name) => /transfer$|^call$/.test(name)), []);
    assert.equal((await recordOf(server, id)).state, "succeeded");
  });

  test(`a server whose config has a typo starts, and gives the reason (${style})`, async (t) => {
    const args = ["--config", scratchFile(t, "config.toml", "read_onyl = true"), ...NO_REPLICA];
    const server = await connect(t, args, { style });
    assert.ok((await server.toolNames()).includes("whoami"));
    assert.match((await server.result("whoami")).approval, /read_onyl/);
    assert.match(assertError(await server.call("ledger_icrc1_transfer"), "WRITES_DISABLED").message, /read_onyl/);
    const { status, stderr } = await run(t, args, { env: scratchEnvironment(t) });
    assert.ok(status === 2 && stderr.includes("read_onyl"), stderr);
  });
}
