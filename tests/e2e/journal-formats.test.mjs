// Every version must open the journals of every earlier format. fixtures/journal/make.mjs made them.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { ownPlay } from "./support/play.mjs";
import { ROOT } from "./support/sandbox.mjs";
import { TRANSFER, assertSucceeded, openUnattended } from "./support/wallet.mjs";

const FORMATS = ["v1"];

const kept = (name) => readFileSync(join(ROOT, "fixtures/journal", name));

for (const format of FORMATS) {
  test(`a ${format} journal is read whole, and takes new writes`, async (t) => {
    const wallet = await openUnattended(t, await ownPlay(t));
    mkdirSync(wallet.stateFolder, { recursive: true, mode: 0o700 });
    writeFileSync(wallet.journal, kept(`${format}.sqlite`), { mode: 0o600 });

    const { writes } = JSON.parse(kept(`${format}.json`));
    const read = await wallet.history();
    // A later version may say more about a write, but nothing less and nothing else.
    assert.deepEqual(read, writes.map((record, at) => ({ ...read[at], ...record })));

    const id = assertSucceeded(await (await wallet.serve()).call(TRANSFER, wallet.payment("1")));
    const [newest, ...older] = await wallet.history();
    assert.deepEqual([newest.id, older], [id, read]);
  });
}
