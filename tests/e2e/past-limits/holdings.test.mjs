// The limit on what `holdings` asks about.

import assert from "node:assert/strict";

import { past, times } from "../support/limits.mjs";
import { newAddress } from "../support/anvil.mjs";
import { openPurse } from "../support/purse.mjs";

past("Spenders of one asset in `holdings`", async (t, most) => {
  const purse = await openPurse(t);
  const server = await purse.serve();
  for (const [count, words] of [[most, /^$/], [1, /Only the latest/]]) {
    for (const spender of times(count, newAddress)) await purse.tok.write("approve", [spender, 1n], { from: purse.address });
    const { assets: [{ allowances, incomplete = "" }] } = await server.result("holdings");
    assert.equal(allowances.length, most);
    assert.match(incomplete, words);
  }
});
