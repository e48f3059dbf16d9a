// The chain changes while the form is open. A yes binds only the bounds that were shown.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { parseEther } from "viem/utils";

import { YES } from "../support/client.mjs";
import { assertError } from "../support/gate.mjs";
import { QUIRK, lacking, openShop, sideBySide } from "../support/purse.mjs";
import { readForm } from "../support/tokens.mjs";
import { assertSucceeded, leftToday } from "../support/wallet.mjs";

/** Says yes to 2 GEM for 1.5 TOK, after `change`. Resolves to the form and the answer. */
async function buyAfter(server, change) {
  const { form, answer } = await server.ask("shop_buy");
  await change();
  return { form: readForm(form), answer: await answer(YES) };
}

async function assertTermsChanged(purse, answer) {
  assertError(answer, "TERMS_CHANGED");
  assert.deepEqual([answer.write.state, purse.broadcasts(), await purse.nonce()], ["refused", [], 0]);
}

describe("with the default tolerance", sideBySide, () => {
  const stillSent = {
    "half a percent worse terms": ["1.5075", "1.99"],
    "much better terms": ["0.5", "9"],
  };
  for (const [terms, [price, quantity]] of Object.entries(stillSent)) {
    test(`a write is sent at ${terms}`, async (t) => {
      const purse = await openShop(t);
      assertSucceeded((await buyAfter(await purse.serve(), () => purse.setTerms(price, quantity))).answer);
      assert.equal(await purse.takings(), parseEther(price));
    });
  }

  const refused = {
    "three units more would leave, which is past rounding": ["1.507500000000000003", "2"],
    "three units less would enter": ["1.5", "1.989999999999999997"],
    "nothing would enter": ["1.5", "0"],
  };
  for (const [change, terms] of Object.entries(refused)) {
    test(`nothing is signed when ${change}`, async (t) => {
      const purse = await openShop(t);
      await assertTermsChanged(purse, (await buyAfter(await purse.serve(), () => purse.setTerms(...terms))).answer);
    });
  }

  test("nothing is signed when an asset that was not shown would leave", async (t) => {
    const purse = await openShop(t);
    await purse.setTerms("0", "2");
    const { form, answer } = await buyAfter(await purse.serve(), () => purse.setTerms("0.001", "2"));
    assert.doesNotMatch(form.fact("Pays"), /TOK/);
    await assertTermsChanged(purse, answer);
  });

  test("nothing is signed when the effects can no longer be simulated", async (t) => {
    const purse = await openShop(t);
    await assertTermsChanged(purse, (await buyAfter(await purse.serve(), () => lacking(purse, "eth_simulateV1"))).answer);
  });

  test("nothing is signed when the call would now revert", async (t) => {
    const purse = await openShop(t);
    const { answer } = await buyAfter(await purse.serve(), () => purse.shop.write("close", [1n]));
    assert.match(answer.error.code, /^(TERMS_CHANGED|SIMULATION_FAILED)$/);
    assert.match(JSON.stringify(answer.error), /Closed/);
    assert.deepEqual([answer.error.sent, purse.broadcasts(), await purse.nonce()], ["no", [], 0]);
  });

  test("nothing is signed when a transfer would now take more than its amount", async (t) => {
    const purse = await openShop(t);
    const { form, answer } = await (await purse.serve()).ask("tok_transfer", purse.payment("1.5"));
    assert.doesNotMatch(form.message, /1\.5075/);
    await purse.tok.write("setQuirk", [QUIRK.chargesDouble]);
    await assertTermsChanged(purse, await answer(YES));
  });
});

describe("the tolerance", sideBySide, () => {
  test("is the chain's tolerance_bps", async (t) => {
    const purse = await openShop(t, { chain: { tolerance_bps: 1000 } });
    const { answer } = await buyAfter(await purse.serve(), () => purse.setTerms("1.65", "1.8"));
    assertSucceeded(answer);
  });

  test("can be none", async (t) => {
    const purse = await openShop(t, { chain: { tolerance_bps: 0 } });
    const { answer } = await buyAfter(await purse.serve(), () => purse.setTerms("1.5", "1.999999999999999997"));
    await assertTermsChanged(purse, answer);
  });

  test("does not stretch an asset that has limits, and a refusal releases its spend", async (t) => {
    const purse = await openShop(t, { tok: { limits: { per_day: "5" } } });
    const server = await purse.serve();
    const { form, answer } = await buyAfter(server, () => purse.setTerms("1.500000000000000003", "2"));
    assert.doesNotMatch(form.message, /1\.5075/);
    await assertTermsChanged(purse, answer);
    assert.equal(await leftToday(server, "tok"), "5 TOK");
  });
});
