// A trade on each venue, through a node that is busy or loses requests.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { buy } from "../support/arcnow-calls.mjs";
import { openArcnowGate } from "../support/arcnow-gate.mjs";
import { sharedArcnow } from "../support/arcnow.mjs";
import { BAD_DAYS } from "../support/bad-networks.mjs";
import { openMineswapGate } from "../support/mineswap-gate.mjs";
import { stepsOf, trade } from "../support/mineswap-swaps.mjs";
import { sharedMineswap } from "../support/mineswap.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

const [arcnow, mineswap] = [sharedArcnow(), sharedMineswap()];
const patiently = { onprogress() {}, resetTimeoutOnProgress: true };
/** The deployer's own transactions take turns. */
let setUp = Promise.resolve();
const inTurn = (job) => (setUp = setUp.then(job));

describe("a trade goes through", { concurrency: true }, () => {
  for (const [day, begin] of Object.entries(BAD_DAYS)) {
    test(`on arcnow ${day}`, async (t) => {
      const [market, gate] = await inTurn(async () => [await arcnow.launch({ name: day }), await openArcnowGate(t, arcnow)]);
      begin(gate.proxy);
      assertSucceeded(await gate.approve(...buy(market), patiently));
      assert.ok((await market.token.read("balanceOf", [gate.account.address])) > 0n);
      assert.equal(gate.proxy.broadcasts().length, 1);
    });

    test(`on MineSwap ${day}`, async (t) => {
      const gate = await inTurn(() => openMineswapGate(t, mineswap));
      begin(gate.proxy);
      assertSucceeded(await gate.approve(...trade("USDC", "BG"), patiently));
      assert.deepEqual([await stepsOf(gate), await mineswap.allowancesOf(gate.account.address)], [["approve", "swapExactTokensForTokens"], {}]);
    });
  }
});
