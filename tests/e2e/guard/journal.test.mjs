// What the journal records, who can read it, and when there is none.

import assert from "node:assert/strict";
import { existsSync, readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { NO, connect } from "../support/client.mjs";
import { assertError, sharedReplica } from "../support/gate.mjs";
import { startPlay, units } from "../support/play.mjs";
import { scratchEnvironment } from "../support/scratch.mjs";
import { TRANSFER, USER_VERSION_OFFSET, assertSucceeded, leftToday, openUnattended, openWallet, recordOf } from "../support/wallet.mjs";

const play = sharedReplica(["probe"], startPlay);
const sideBySide = { concurrency: 3 };

const everythingIn = (folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name));

describe("a record", sideBySide, () => {
  test("says what was asked, who approved it and what came of it, to a model and at a shell", async (t) => {
    const wallet = await openWallet(t, play);
    const server = await wallet.serve();
    const answer = await server.approve(TRANSFER, wallet.payment("1.5"));
    const id = assertSucceeded(answer);
    const { result: record, write } = await server.call("write_status", { id });
    assert.deepEqual([write.id, write.state], [id, "succeeded"]);

    const expected = {
      id,
      state: "succeeded",
      method: "icrc1_transfer",
      signer: wallet.key.principal,
      approved_by: "form",
      settled_by: "chain",
      request_id: wallet.updates()[0].id,
      spends: [{ amount: String(units("1.5001")), formatted: "1.5001 PLAY", recipient: wallet.payee, released: false }],
    };
    assert.deepEqual(record, { ...record, ...expected });
    assert.equal(record.outcome.result, answer.result);
    assert.ok(record.target.includes(play.ledger.id), record.target);
    assert.match(record.summary, /Send 1\.5 PLAY/);
    assert.match(record.arguments, /amount = 150_000_000/);
    assert.ok(Math.abs(Date.parse(record.time) - Date.now()) < 120_000, record.time);

    assert.deepEqual(await wallet.history(), [record]);
    const { stdout } = await wallet.run(["history"]);
    for (const fact of [id, "succeeded", "1.5 PLAY", "form"]) assert.ok(stdout.includes(fact), `${fact} in ${stdout}`);
  });

  test("is on disk, with its request id, when the call reaches the network", async (t) => {
    const wallet = await openUnattended(t, play);
    const release = wallet.proxy.hold(wallet.isUpdate);
    const sending = wallet.proxy.next(wallet.isUpdate);
    const outcome = (await wallet.serve()).call(TRANSFER, wallet.payment("1"));
    const { id: requestId } = await sending;
    assert.deepEqual((await wallet.history()).map((record) => record.request_id), [requestId]);
    release();
    assertSucceeded(await outcome);
  });

  test("is kept of a no, of a reject, and of a yes at the terminal, newest first", async (t) => {
    const wallet = await openWallet(t, play, { id: play.ids.probe });
    const server = await wallet.serve();
    await (await server.ask("ledger_bump")).answer(NO);
    await server.approve("ledger_bump_then_reject");
    await wallet.type(["call", "ledger_bump"], /type .?yes/i, "yes");

    const records = await wallet.history();
    assert.deepEqual(
      records.map((record) => [record.state, record.approved_by ?? null, record.outcome?.error?.code ?? null]),
      [["succeeded", "terminal", null], ["failed", "form", "REJECTED"], ["declined", null, "NOT_APPROVED"]],
    );
  });

  test("never puts a caller's terminal codes on the screen", async (t) => {
    const wallet = await openWallet(t, play);
    const server = await wallet.serve();
    const { answer } = await server.ask(TRANSFER, wallet.payment("1", { memo: { utf8: "\u001b[2Jgone" } }));
    const { write } = await answer(NO);
    const { stdout } = await wallet.type(["history"], /^$/, "");
    assert.deepEqual([stdout.includes(write.id), stdout.includes("\u001b[2J")], [true, false]);
  });
});

describe("write_status", sideBySide, () => {
  test("with no id gives the latest ten in brief, where history gives all", async (t) => {
    const wallet = await openWallet(t, play, { id: play.ids.probe });
    const server = await wallet.serve();
    const ids = [];
    while (ids.length < 11) ids.unshift((await (await server.ask("ledger_bump")).answer(NO)).write.id);

    const { writes } = await server.result("write_status");
    assert.deepEqual(writes.map(({ id }) => id), ids.slice(0, 10));
    assert.ok(writes.every((record) => !("arguments" in record) && !("outcome" in record)));
    assert.deepEqual((await wallet.history()).map(({ id }) => id), ids);
  });

  test("refuses an id that no write has", async (t) => {
    const server = await (await openWallet(t, play)).serve();
    assertError(await server.call("write_status", { id: "no-such-write" }), "INVALID_ARGUMENT");
  });
});

describe("files", sideBySide, () => {
  test("are the user's alone, hold no key, and say their format", async (t) => {
    const wallet = await openUnattended(t, play);
    assertSucceeded(await (await wallet.serve()).call(TRANSFER, wallet.payment("1")));
    const marks = everythingIn(join(wallet.env.HOME, ".local/share/chaingate"));
    assert.equal(marks.length, 1);

    const der = Buffer.from(wallet.key.pem.split("\n")[1], "base64");
    const secrets = [der.subarray(-32), der.subarray(-32).toString("hex"), der.toString("base64")];
    for (const path of [wallet.stateFolder, ...everythingIn(wallet.stateFolder), ...marks]) {
      const stats = statSync(path);
      assert.equal(stats.mode & 0o077, 0, path);
      if (stats.isFile()) assert.ok(!secrets.some((secret) => readFileSync(path).includes(secret)), path);
    }
    assert.equal(readFileSync(wallet.journal).readUInt32BE(USER_VERSION_OFFSET), 4);
  });

  test("are not made before the first write", async (t) => {
    const wallet = await openUnattended(t, play);
    const server = await wallet.serve();
    assert.deepEqual(await server.result("write_status"), { writes: [] });
    assert.equal(await leftToday(server), "20 PLAY");
    assert.deepEqual([await wallet.history(), existsSync(wallet.journal)], [[], false]);
  });

  test("are neither made nor needed by a read-only server", async (t) => {
    const wallet = await openUnattended(t, play);
    const readOnce = async () => {
      const server = await wallet.serve(["--read-only"]);
      assert.equal((await server.result("whoami")).mode, "read-only");
      assert.equal(await server.result("ledger_icrc1_symbol"), "PLAY");
      await server.close();
    };
    await readOnce();
    assert.deepEqual([existsSync(wallet.env.XDG_STATE_HOME), readdirSync(wallet.configFolder)], [false, ["config.toml"]]);
    writeFileSync(wallet.env.XDG_STATE_HOME, "a file, so no folder can be made here");
    await readOnce();
  });

  test("are not made by the embedded sandbox, whose journal is in memory", async (t) => {
    const env = scratchEnvironment(t);
    const server = await connect(t, ["--network", "sandbox"], { env });
    const id = assertSucceeded(await server.approve(TRANSFER, { to: "aaaaa-aa", amount: "1 PLAY" }));
    assert.equal((await recordOf(server, id)).state, "succeeded");
    await server.close();
    assert.deepEqual(readdirSync(env.HOME), []);
  });
});
