// Every version must open the journals of every earlier format. fixtures/journal/make.mjs made them.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { ownPlay } from "../support/play.mjs";
import { ROOT } from "../support/sandbox.mjs";
import { TRANSFER, assertSucceeded, openUnattended } from "../support/wallet.mjs";

const FORMATS = ["v1", "v1-evm", "v2", "v2-evm", "v3", "v3-evm", "v4", "v4-evm"];

const kept = (name) => readFileSync(join(ROOT, "fixtures/journal", name));

/** Resolves to a wallet with the journal of this fixture. */
async function inherit(t, format) {
  const wallet = await openUnattended(t, await ownPlay(t));
  mkdirSync(wallet.stateFolder, { recursive: true, mode: 0o700 });
  writeFileSync(wallet.journal, kept(`${format}.sqlite`), { mode: 0o600 });
  return wallet;
}

function query({ journal }, sql) {
  const script = "import json, sqlite3, sys; print(json.dumps(sqlite3.connect(sys.argv[1], isolation_level=None).execute(sys.argv[2]).fetchall()))";
  return JSON.parse(execFileSync("python3", ["-c", script, journal, sql], { encoding: "utf8" }));
}

for (const format of FORMATS) {
  test(`a ${format} journal is read whole, and takes new writes`, async (t) => {
    const wallet = await inherit(t, format);
    const { writes } = JSON.parse(kept(`${format}.json`));
    const read = await wallet.history();
    // A later version may say more about a write, but nothing less and nothing else.
    assert.deepEqual(read, writes.map((record, at) => ({ ...read[at], ...record })));

    const id = assertSucceeded(await (await wallet.serve()).call(TRANSFER, wallet.payment("1")));
    const [newest, ...older] = await wallet.history();
    assert.deepEqual([newest.id, older], [id, read]);
  });
}

test("format 1's noes and verdicts hold, and a success that recovery settled counts as unanswered", async (t) => {
  const wallet = await inherit(t, "v1");
  await wallet.history();
  assert.deepEqual(query(wallet, "SELECT state FROM holds ORDER BY state"), [["declined"], ["failed"]]);
  assert.deepEqual(query(wallet, "SELECT DISTINCT settled_by FROM writes WHERE state = 'succeeded' AND answered_as IS NULL"), [["recovery"]]);
});

test("format 1's mark still protects its journal, and moves out of the config folder", async (t) => {
  const wallet = await inherit(t, "v1");
  const [[id, changes]] = query(wallet, "SELECT id, changes FROM journal");
  const mark = join(wallet.configFolder, "journal.mark");
  const assertUnavailable = async () => wallet.assertRefused(await wallet.serve(), "JOURNAL_UNAVAILABLE", TRANSFER, wallet.payment("1"));

  writeFileSync(mark, `${id} ${changes + 1} ${wallet.journal}\n`);
  await assertUnavailable();
  writeFileSync(mark, `${id} ${changes} ${wallet.journal}\n`);
  assertSucceeded(await (await wallet.serve()).call(TRANSFER, wallet.payment("1")));
  assert.equal(existsSync(mark), false);
  rmSync(wallet.journal);
  await assertUnavailable();
});

test("a daily job that crashed once under format 1, and has run since, goes on", async (t) => {
  const wallet = await inherit(t, "v1");
  const [[crashed, call]] = query(wallet, "SELECT seq, call FROM writes WHERE state = 'succeeded' AND settled_by = 'recovery'");
  query(wallet, `UPDATE writes SET call = '${call}' WHERE state = 'succeeded' AND settled_by = 'chain' AND seq > ${crashed}`);
  await wallet.history();
  assert.deepEqual(query(wallet, `SELECT answered_as FROM writes WHERE seq = ${crashed}`), [["succeeded"]]);
});
