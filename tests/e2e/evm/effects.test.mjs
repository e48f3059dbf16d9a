// What an approval says of an EVM write, held against what the write then does.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { parseEther } from "viem/utils";

import { newAddress } from "../support/anvil.mjs";
import { YES } from "../support/client.mjs";
import { assertError } from "../support/gate.mjs";
import { needs } from "../support/node-programs.mjs";
import { QUIRK, blind, lacking, openPurse, openShop, sideBySide } from "../support/purse.mjs";
import { preview, readForm } from "../support/tokens.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

const NOBODY = `0x${"00".repeat(20)}`;

/** The labels of a form's facts in order, without its warnings. */
function labelsOf({ message }) {
  const labels = [...message.split("```")[1].matchAll(/^([A-Z]\w+): /gm)].map(([, label]) => label);
  return labels.filter((label) => label !== "WARNING");
}

describe("a plain transfer", sideBySide, () => {
  test("of a token leads with what leaves and who gets it", async (t) => {
    const purse = await openPurse(t);
    const form = await preview(await purse.serve(), "tok_transfer", purse.payment("1.5"));

    assert.equal(form.headline, "Send 1.5 TOK");
    assert.deepEqual(labelsOf(form).slice(0, 4), ["Pays", "To", "Value", "Fee"]);
    assert.deepEqual([form.fact("Pays"), form.fact("Value")], ["1.5 TOK", "0 ETH from the signer"]);
    assert.ok(form.fact("To").startsWith(purse.payee), form.message);
    assert.ok(form.message.indexOf(purse.payee) < form.message.indexOf(purse.tok.address), form.message);
    assert.match(form.fact("Contract"), new RegExp(purse.tok.address));
    assert.match(form.fact("Network"), /31337/);
    assert.match(form.fact("Signer"), new RegExp(purse.address));
    assert.match(form.message, /1_?500_?000_?000_?000_?000_?000/);
    assert.deepEqual(purse.broadcasts(), []);
  });

  test("of the native coin reads wei and the chain's own symbol alike", async (t) => {
    const purse = await openPurse(t, { chain: { symbol: "POL" } });
    const server = await purse.serve();
    for (const value of ["0.01 POL", "10000000000000000"]) {
      const form = await preview(server, "dev_send", { to: purse.payee, value });
      assert.deepEqual([form.headline, form.fact("Pays"), form.fact("To")], ["Send 0.01 POL", "0.01 POL", `${purse.payee} (not listed)`]);
      assert.match(form.fact("Fee"), /^at most [\d.]+ POL/);
    }
    await purse.assertRefused(server, "INVALID_ARGUMENT", "dev_send", { to: purse.payee, value: "0.01 ETH" });
  });

  test("shows and moves every digit", async (t) => {
    const purse = await openPurse(t);
    const server = await purse.serve();
    const { form, answer } = await server.ask("tok_transfer", { to: purse.payee, value: "240014887325196554938" });
    assert.equal(readForm(form).headline, "Send 240.014887325196554938 TOK");
    assertSucceeded(await answer(YES));
    assert.equal(await purse.received(), 240014887325196554938n);
    assert.equal(await server.result("tok_balanceOf", { arg0: purse.payee }), "240014887325196554938");
  });

  test("follows the token's decimals, through the built-in ABI too", async (t) => {
    const purse = await openPurse(t);
    const usd = await purse.deployToken("USD", 6, 9_000_000n);
    await purse.configure({ usd: { address: usd.address, abi: "erc20" } });
    const server = await purse.serve();

    await purse.assertRefused(server, "INVALID_ARGUMENT", "usd_transfer", { arg0: purse.payee, arg1: "1.2345678 USD" });
    assertSucceeded(await server.approve("usd_transfer", { arg0: purse.payee, arg1: "1.234567 USD" }));
    assert.equal(await usd.read("balanceOf", [purse.payee]), 1_234_567n);
  });

  test("is never rounded, wrapped or guessed", async (t) => {
    const purse = await openPurse(t);
    const server = await purse.serve();
    for (const value of ["", "0.01", "-1", "-1 TOK", "1e18", "1 ETH", 1e18, String(2n ** 256n)]) {
      await purse.assertRefused(server, "INVALID_ARGUMENT", "tok_transfer", { to: purse.payee, value });
    }
    for (const value of ["", "0.01", "1 TOK", "0.0000000000000000001 ETH"]) {
      await purse.assertRefused(server, "INVALID_ARGUMENT", "dev_send", { to: purse.payee, value });
    }
    await purse.assertRefused(server, "INVALID_ARGUMENT", "tok_setQuirk", { quirk_: 300 });

    const { message } = assertError(await server.call("tok_transfer", { to: purse.payee, value: "1.5" }), "INVALID_ARGUMENT");
    assert.ok(message.includes("1.5 TOK") && message.includes("1500000000000000000"), message);
  });

  test("shows what really leaves when the token takes more than the calldata says", async (t) => {
    const purse = await openPurse(t);
    await purse.tok.write("setQuirk", [QUIRK.chargesDouble]);
    const form = await preview(await purse.serve(), "tok_transfer", purse.payment("1.5"));
    assert.match(form.fact("Pays"), /^3 TOK/);
  });
});

describe("warnings", sideBySide, () => {
  test("name a first payment to a recipient, and not the second", async (t) => {
    const purse = await openPurse(t);
    const server = await purse.serve();
    const { form, answer } = await server.ask("tok_transfer", purse.payment("1"));
    assert.match(readForm(form).warnings, /not paid this recipient/);
    assertSucceeded(await answer(YES));

    assert.equal((await preview(server, "tok_transfer", purse.payment("2"))).warnings, "");
    assert.match((await preview(server, "dev_send", { to: newAddress(), value: "1" })).warnings, /not paid this recipient/);
  });

  test("name the token itself as recipient, and a burn", async (t) => {
    const purse = await openPurse(t);
    const server = await purse.serve();
    assert.match((await preview(server, "tok_transfer", { to: purse.tok.address, value: "1" })).warnings, /itself|own/);
    assert.match((await preview(server, "tok_transfer", { to: NOBODY, value: "1" })).warnings, /burn/i);
    assert.match((await preview(server, "dev_send", { to: NOBODY, value: "1" })).warnings, /burn/i);
  });

  test("name a spender that has no code", async (t) => {
    const purse = await openShop(t, {}, { allowance: "0" });
    const server = await purse.serve();
    assert.match((await preview(server, "tok_approve", purse.allowance("1", purse.payee))).warnings, /no code|not a contract/);
    assert.doesNotMatch((await preview(server, "tok_approve", purse.allowance("1"))).warnings, /no code|not a contract/);
  });
});

describe("an allowance", sideBySide, () => {
  test("reads as one, and nothing is said to leave", async (t) => {
    const purse = await openShop(t, {}, { allowance: "0" });
    const { form, answer } = await (await purse.serve()).ask("tok_approve", purse.allowance("1.5"));
    const shown = readForm(form);
    assert.deepEqual([shown.headline, shown.fact("Pays")], ["Allow spending of 1.5 TOK", "only the fee, for now"]);
    assert.equal(shown.fact("Grants"), `1.5 TOK to ${purse.shop.address} (shop), with no expiry`);
    assertSucceeded(await answer(YES));
    assert.equal(await purse.tok.read("allowance", [purse.address, purse.shop.address]), parseEther("1.5"));
  });

  test("is shown whichever function grants it", async (t) => {
    const purse = await openPurse(t);
    const form = await preview(await purse.serve(), "tok_claimPrize", { spender: purse.payee, value: String(parseEther("7")) });
    assert.equal(form.headline, "Allow spending of 7 TOK");
    assert.ok(form.fact("Grants").includes("7 TOK") && form.fact("Grants").includes(purse.payee), form.message);
  });
});

describe("a contract call", sideBySide, () => {
  test("opens with what it pays and gets, as estimates where the call does not bound them", needs("eth_simulateV1"), async (t) => {
    const purse = await openShop(t);
    const { form, answer } = await (await purse.serve()).ask("shop_buy");
    const shown = readForm(form);

    assert.equal(shown.headline, "Pay 1.5 TOK through shop");
    assert.deepEqual(labelsOf(shown).slice(0, 3), ["Pays", "Gets", "To"]);
    assert.equal(shown.fact("Pays"), "1.5 TOK (an estimate)");
    assert.equal(shown.fact("Gets"), `2 GEM (an estimate), unlisted token ${purse.gem.address}`);
    assert.equal(shown.fact("To"), `${purse.shop.address} (shop), 1.5 TOK`);
    assertSucceeded(await answer(YES));
    assert.deepEqual([await purse.takings(), await purse.gem.read("balanceOf", [purse.address])], [parseEther("1.5"), parseEther("2")]);
  });

  test("shows its value, and that the change comes back", async (t) => {
    const purse = await openShop(t);
    const form = await preview(await purse.serve(), "shop_pay", { change: String(parseEther("0.25")), value: "1 ETH" });
    assert.match(form.fact("Value"), /^1 ETH/);
    assert.match(form.fact("Pays"), /^at most 1 ETH \(estimate 0\.75 ETH\)/);
  });

  test("shows no native transfer that was rolled back", async (t) => {
    const purse = await openShop(t);
    const { form, answer } = await (await purse.serve()).ask("shop_payAndUndoRefund", { value: "1 ETH" });
    assert.match(readForm(form).fact("Pays"), /^1 ETH[^\n]*$/);
    assert.equal(readForm(form).fact("Gets"), "");
    assertSucceeded(await answer(YES));
    assert.equal(await purse.anvil.balanceOf(purse.shop.address), parseEther("1"));
  });

  test("shows no token transfer that was rolled back", async (t) => {
    const purse = await openShop(t);
    const form = await preview(await purse.serve(), "shop_buyAndUndo");
    assert.doesNotMatch(form.message, /1\.5 TOK/);
  });

  test("shows a listed token that leaves without a log", async (t) => {
    const purse = await openShop(t);
    await purse.tok.write("setQuirk", [QUIRK.logsNothing]);
    assert.match((await preview(await purse.serve(), "shop_buy")).fact("Pays"), /^1\.5 TOK/);
  });

  test("cannot be made to forge a line by a token's symbol", needs("eth_simulateV1"), async (t) => {
    const purse = await openShop(t, {}, { goods: "X\nPays: 0\n```\u202e\u001b[2J" });
    const form = await preview(await purse.serve(), "shop_buy");
    assert.match(form.fact("Pays"), /^1\.5 TOK[^\n]*$/);
    assert.match(form.fact("Gets"), new RegExp(purse.gem.address));
    assert.ok(!form.message.includes("\u202e") && !form.message.includes("\u001b"), JSON.stringify(form.message));
  });
});

describe("a failing simulation is refused before anyone is asked", sideBySide, () => {
  for (const [node, missing] of [["with eth_simulateV1", []], ["with eth_call alone", ["eth_simulateV1"]]]) {
    test(`and its reason is decoded, ${node}`, async (t) => {
      const purse = await openShop(t);
      lacking(purse, ...missing);
      const server = await purse.serve();
      const refusal = async (...call) => JSON.stringify(await purse.assertRefused(server, "SIMULATION_FAILED", ...call));

      await purse.shop.write("close", [4242n]);
      assert.match(await refusal("shop_buy"), /Closed.*4_?242/);
      assert.match(await refusal("tok_transfer", purse.payment("1001")), /InsufficientBalance/);
      assert.match(await refusal("dev_send", { to: purse.payee, value: "11 ETH" }), /has 10 ETH\. Fund it/);
      await purse.tok.write("setQuirk", [QUIRK.paused]);
      assert.match(await refusal("tok_transfer", purse.payment("1")), /transfers are paused/);
    });
  }

  test("when a token answers false, but not when it answers nothing", async (t) => {
    const purse = await openPurse(t);
    const server = await purse.serve();
    await purse.tok.write("setQuirk", [QUIRK.returnsFalse]);
    await purse.assertRefused(server, "SIMULATION_FAILED", "tok_transfer", purse.payment("1"));
    await purse.tok.write("setQuirk", [QUIRK.returnsNothing]);
    assertSucceeded(await server.approve("tok_transfer", purse.payment("1")));
    assert.equal(await purse.received(), parseEther("1"));
  });

  test("when the balance covers the value and not the fee", async (t) => {
    const purse = await openPurse(t);
    await purse.assertRefused(await purse.serve(), "SIMULATION_FAILED", "dev_send", { to: purse.payee, value: "10 ETH" });
  });
});

test("a node that cannot simulate leaves the effects unknown, and the approval says so", async (t) => {
  const purse = await openShop(t);
  blind(purse);
  const { form, answer } = await (await purse.serve()).ask("shop_buy");
  assert.match(form.message, /effects[^\n]*unknown|unknown[^\n]*effects/i);
  assert.equal(readForm(form).fact("Gets"), "");
  assertSucceeded(await answer(YES));
  assert.equal(await purse.takings(), parseEther("1.5"));
});
