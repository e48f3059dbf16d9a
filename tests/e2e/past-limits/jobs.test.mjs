// The limits on batches, nested calls, typed data and paid fetches.

import assert from "node:assert/strict";

import { nested, past, times } from "../support/limits.mjs";
import { newAddress, startAnvil } from "../support/anvil.mjs";
import { assertEvmRefused } from "../support/evm-gate.mjs";
import { openPurse } from "../support/purse.mjs";
import { domainOf, signing, typedData } from "../support/typed-data.mjs";
import { openShopfront } from "../support/x402.mjs";

past("Calls in a batch", async (t, most) => {
  const purse = await openPurse(t);
  const server = await purse.serve();
  const batch = (count) => ["batch", { calls: times(count, () => ({ target: "dev", method: "send", args: { to: newAddress(), value: "1" } })) }];
  await purse.assertRefused(server, "LIMIT_EXCEEDED", ...batch(most + 1));
  const { result, cut } = await server.approve(...batch(most));
  assert.deepEqual([result.calls.filter(({ state }) => state === "succeeded").length, cut], [most, undefined]);
});

past("Calls written as bytes in one call", async (t, most) => {
  const purse = await openPurse(t);
  const server = await purse.serve();
  const call = (args) => ({ call: { target: "tok", method: "totalSupply", args } });
  for (const data of [times(most + 1, () => call()), nested(9, (inner) => call({ inner }), {})]) {
    assert.match((await purse.assertRefused(server, "LIMIT_EXCEEDED", "tok_transfer", { data })).message, new RegExp(`${most} calls, up to 8 deep`));
  }
});

past("Members of typed data, with each type written out", async (t, most) => {
  const purse = await openPurse(t);
  const doubling = Object.fromEntries(times(30, (at) => [`T${at}`, at < 29 ? `T${at + 1} a, T${at + 1} b` : "bool a"]));
  const { message } = await purse.assertRefused(await purse.serve(), "LIMIT_EXCEEDED", ...signing("tok", typedData(domainOf(purse.tok), doubling, {})));
  assert.match(message, new RegExp(`${most} members`));
});

past("An answer to `x402_fetch`", async (t, most) => {
  const { gate, fetch, before } = await openShopfront(t, await startAnvil(t));
  before.push((request, response) => (request.path === "/loop" ? response.redirect("/loop") : response.send("a".repeat(most + 1))));
  await assertEvmRefused(gate, "LIMIT_EXCEEDED", ...fetch("/large"));
  assert.match((await assertEvmRefused(gate, "LIMIT_EXCEEDED", ...fetch("/loop"))).message, /more than 5 times/);
});
