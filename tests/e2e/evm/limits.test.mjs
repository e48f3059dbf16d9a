// Limits on ERC-20s and the native coin, whichever contract moves them.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { parseEther } from "viem/utils";

import { newAddress } from "../support/anvil.mjs";
import { YES } from "../support/client.mjs";
import { assertError } from "../support/gate.mjs";
import { needs } from "../support/node-programs.mjs";
import { QUIRK, blind, lacking, openPurse, openShop, sideBySide } from "../support/purse.mjs";
import { preview } from "../support/tokens.mjs";
import { assertSucceeded, leftToday } from "../support/wallet.mjs";

const DAY = 86_400;
const MAX_UINT256 = 2n ** 256n - 1n;
const tokLimits = (limits) => ({ tok: { limits } });

const ASSETS = {
  "a token": { settings: tokLimits, pay: (to, amount) => ["tok_transfer", { to, value: `${amount} TOK` }] },
  "the native coin": {
    settings: (limits) => ({ chain: { limits } }),
    pay: (to, amount) => ["dev_send", { to, value: `${amount} ETH` }],
  },
};

for (const [asset, { settings, pay }] of Object.entries(ASSETS)) {
  describe(`limits on ${asset}`, sideBySide, () => {
    test("pass a spend equal to each, and refuse one unit more", async (t) => {
      const purse = await openPurse(t, settings({ per_call: "2", per_day: "3" }));
      const server = await purse.serve();
      await purse.assertRefused(server, "TX_CAP_EXCEEDED", ...pay(purse.payee, "2.000000000000000001"));
      assertSucceeded(await server.approve(...pay(purse.payee, "2")));
      await purse.assertRefused(server, "DAILY_CAP_EXCEEDED", ...pay(purse.payee, "1.000000000000000001"));
      assertSucceeded(await server.approve(...pay(purse.payee, "1")));
    });

    test("bind the recipient, however its address is cased", async (t) => {
      const payee = newAddress();
      const purse = await openPurse(t, settings({ recipients: [payee.toLowerCase()] }));
      const server = await purse.serve();
      await purse.assertRefused(server, "RECIPIENT_NOT_ALLOWED", ...pay(newAddress(), "1"));
      assertSucceeded(await server.approve(...pay(payee, "1")));
    });
  });
}

describe("the day's limit", sideBySide, () => {
  test("rolls with the chain's time, and outlives a server", async (t) => {
    const purse = await openPurse(t, tokLimits({ per_day: "3" }));
    assertSucceeded(await (await purse.serve()).approve("tok_transfer", purse.payment("2")));

    const server = await purse.serve();
    await purse.advanceTime(DAY - 600);
    await purse.assertRefused(server, "DAILY_CAP_EXCEEDED", "tok_transfer", purse.payment("1.5"));
    await purse.advanceTime(1_200);
    assertSucceeded(await server.approve("tok_transfer", purse.payment("3")));
  });

  test("is checked again after a yes", async (t) => {
    const purse = await openPurse(t, tokLimits({ per_day: "3" }));
    const server = await purse.serve();
    const [first, second] = [await server.ask("tok_transfer", purse.payment("2")), await server.ask("tok_transfer", purse.payment("1.5"))];
    assertSucceeded(await first.answer(YES));
    assertError(await second.answer(YES), "DAILY_CAP_EXCEEDED");
    assert.deepEqual([purse.broadcasts().length, await purse.nonce()], [1, 1]);
  });

  test("follows the token's address, and not its name or symbol", async (t) => {
    const purse = await openPurse(t);
    const twin = await purse.deployToken("TOK", 18, parseEther("9"));
    await purse.configure({ ...tokLimits({ per_day: "3" }), alias: purse.tok, twin });
    const server = await purse.serve();

    assertSucceeded(await server.approve("twin_transfer", purse.payment("5")));
    assertSucceeded(await server.approve("alias_transfer", purse.payment("2")));
    await purse.assertRefused(server, "DAILY_CAP_EXCEEDED", "alias_transfer", purse.payment("1.5"));
    assert.equal(await leftToday(server, "tok"), "1 TOK");
  });

  test("that is finer than the token refuses its writes", async (t) => {
    const purse = await openPurse(t);
    const usd = await purse.deployToken("USD", 2, 900n);
    await purse.configure({ usd: { ...usd, limits: { per_day: "5.001" } } });
    await purse.assertRefused(await purse.serve(), "SPEND_UNKNOWN", "usd_transfer", { to: purse.payee, value: "1" });
  });
});

describe("another contract that moves the asset", sideBySide, () => {
  test("is held to the token's limits", async (t) => {
    const purse = await openShop(t, tokLimits({ per_call: "2", per_day: "2.5" }));
    const server = await purse.serve();
    await purse.setTerms("2.000000000000000001", "1");
    await purse.assertRefused(server, "TX_CAP_EXCEEDED", "shop_buy");
    await purse.setTerms("2", "1");
    assertSucceeded(await server.approve("shop_buy"));
    await purse.assertRefused(server, "DAILY_CAP_EXCEEDED", "shop_buy");
    assert.equal(await leftToday(server, "tok"), "0.5 TOK");
  });

  test("is held to them when the token logs nothing", async (t) => {
    const purse = await openShop(t, tokLimits({ per_call: "1" }));
    await purse.tok.write("setQuirk", [QUIRK.logsNothing]);
    await purse.assertRefused(await purse.serve(), "TX_CAP_EXCEEDED", "shop_buy");
  });

  test("counts as the recipient", async (t) => {
    const listed = { limits: { recipients: [newAddress()] } };
    const purse = await openShop(t, { tok: listed, chain: listed });
    const stranger = await purse.serve();
    await purse.assertRefused(stranger, "RECIPIENT_NOT_ALLOWED", "shop_buy");
    await purse.assertRefused(stranger, "RECIPIENT_NOT_ALLOWED", "shop_pay", { change: "0", value: "1" });

    await purse.configure(tokLimits({ recipients: [purse.shop.address] }));
    assertSucceeded(await (await purse.serve()).approve("shop_buy"));
  });
});

describe("the larger of the calldata and the simulation counts", sideBySide, () => {
  test("when the token takes more than it was told", async (t) => {
    const purse = await openPurse(t, tokLimits({ per_call: "2", per_day: "5" }));
    await purse.tok.write("setQuirk", [QUIRK.chargesDouble]);
    const server = await purse.serve();
    await purse.assertRefused(server, "TX_CAP_EXCEEDED", "tok_transfer", purse.payment("1.5"));
    assertSucceeded(await server.approve("tok_transfer", purse.payment("1")));
    assert.equal(await leftToday(server, "tok"), "3 TOK");
  });

  test("when most of the value would come back", async (t) => {
    const purse = await openShop(t, { chain: { limits: { per_call: "1" } } });
    const mostlyChange = { change: String(parseEther("1.9")), value: "2 ETH" };
    await purse.assertRefused(await purse.serve(), "TX_CAP_EXCEEDED", "shop_pay", mostlyChange);
  });

  test("when only the simulation can tell", needs("eth_simulateV1"), async (t) => {
    const purse = await openPurse(t, tokLimits({ per_call: "2" }));
    await purse.assertRefused(await purse.serve(), "TX_CAP_EXCEEDED", "tok_burn", { value: String(parseEther("3")) });
  });

  test("and where neither can tell, a chain with limits refuses", async (t) => {
    const purse = await openShop(t, tokLimits({ per_call: "2" }));
    blind(purse);
    const server = await purse.serve();
    assert.match((await purse.assertRefused(server, "SPEND_UNKNOWN", "shop_buy")).message, /eth_simulateV1/);
    await purse.assertRefused(server, "TX_CAP_EXCEEDED", "tok_transfer", purse.payment("3"));
    assertSucceeded(await server.approve("tok_transfer", purse.payment("2")));
  });
});

describe("an allowance", sideBySide, () => {
  test("is held to the limits, whichever function grants it", needs("eth_simulateV1"), async (t) => {
    const payee = newAddress();
    const purse = await openPurse(t, tokLimits({ per_call: "2", recipients: [payee] }));
    const server = await purse.serve();
    for (const tool of ["tok_approve", "tok_increaseAllowance", "tok_claimPrize"]) {
      await purse.assertRefused(server, "TX_CAP_EXCEEDED", tool, { arg0: payee, arg1: String(parseEther("3")) });
      await purse.assertRefused(server, "RECIPIENT_NOT_ALLOWED", tool, { arg0: newAddress(), arg1: "1" });
    }
  });

  test("counts when it is granted, and not again when it is used", async (t) => {
    const purse = await openShop(t, tokLimits({ per_day: "3.5" }), { allowance: "0" });
    const server = await purse.serve();
    assertSucceeded(await server.approve("tok_approve", purse.allowance("3")));
    assert.equal(await leftToday(server, "tok"), "0.5 TOK");
    assertSucceeded(await server.approve("shop_buy"));
    assertSucceeded(await server.approve("shop_buy"));
    assert.deepEqual([await leftToday(server, "tok"), await purse.takings()], ["0.5 TOK", parseEther("3")]);

    // What was counted is used up, so it cannot cover an allowance from elsewhere.
    await purse.tok.write("setAllowance", [purse.address, purse.shop.address, parseEther("9")]);
    await purse.assertRefused(server, "DAILY_CAP_EXCEEDED", "shop_buy");
  });

  test("covers no transfer to its spender", async (t) => {
    const purse = await openShop(t, tokLimits({ per_day: "3.5" }), { allowance: "0" });
    const server = await purse.serve();
    assertSucceeded(await server.approve("tok_approve", purse.allowance("3")));
    await purse.assertRefused(server, "DAILY_CAP_EXCEEDED", "tok_transfer", { to: purse.shop.address, value: "1 TOK" });
  });

  test("counts when it is used only once no limit counts its grant", async (t) => {
    const purse = await openShop(t, tokLimits({ per_day: "3.5" }), { allowance: "0" });
    const server = await purse.serve();
    assertSucceeded(await server.approve("tok_approve", purse.allowance("3")));
    await purse.advanceTime(DAY + 600);
    assertSucceeded(await server.approve("shop_buy"));
    assert.equal(await leftToday(server, "tok"), "3.5 TOK");
    await purse.advanceTime(30 * DAY);
    assertSucceeded(await server.approve("shop_buy"));
    assert.equal(await leftToday(server, "tok"), "2 TOK");
  });

  test("can always be lowered", async (t) => {
    const purse = await openShop(t, tokLimits({ per_call: "1", per_day: "1", recipients: [newAddress()] }));
    const server = await purse.serve();
    assertSucceeded(await server.approve("tok_approve", purse.allowance("50")));
    assertSucceeded(await server.approve("tok_approve", purse.allowance("0")));
    assert.equal(await leftToday(server, "tok"), "1 TOK");
  });

  test("above the total supply is refused, unless the config allows it", async (t) => {
    const purse = await openPurse(t);
    const server = await purse.serve();
    const unlimited = { spender: purse.payee, value: String(MAX_UINT256) };
    assert.match((await purse.assertRefused(server, "UNLIMITED_APPROVAL", "tok_approve", unlimited)).message, /allow_unlimited/);
    await purse.assertRefused(server, "UNLIMITED_APPROVAL", "tok_claimPrize", unlimited);
    await purse.assertRefused(server, "UNLIMITED_APPROVAL", "tok_approve", purse.allowance("1000.000000000000000001", purse.payee));
    await preview(server, "tok_approve", purse.allowance("1000", purse.payee));

    await purse.configure({ tok: { allow_unlimited: true } });
    const { form, answer } = await (await purse.serve()).ask("tok_approve", unlimited);
    assert.match(form.message, /unlimited/i);
    assertSucceeded(await answer(YES));
    assert.equal(await purse.tok.read("allowance", [purse.address, purse.payee]), MAX_UINT256);
  });

  test("that is unlimited is refused from its calldata alone", async (t) => {
    const purse = await openPurse(t);
    lacking(purse, "eth_simulateV1");
    const unlimited = { spender: purse.payee, value: String(MAX_UINT256) };
    await purse.assertRefused(await purse.serve(), "UNLIMITED_APPROVAL", "tok_approve", unlimited);
  });
});
