// `approval = "within-limits"` on EVM: what is sent with nobody asked, and that it is sent once.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { parseEther } from "viem/utils";

import { newAddress } from "../support/anvil.mjs";
import { QUIRK, openShop, openUnattendedPurse, sideBySide } from "../support/purse.mjs";
import { preview } from "../support/tokens.mjs";
import { assertSucceeded, leftToday, recordOf } from "../support/wallet.mjs";

const NOBODY_THERE = ["--approve", "none"];

describe("a plain transfer to a listed recipient", sideBySide, () => {
  test("is sent with no form, and the journal credits the limits", async (t) => {
    const purse = await openUnattendedPurse(t);
    const server = await purse.serve();
    for (const call of [["tok_transfer", purse.payment("1.5")], ["dev_send", { to: purse.payee, value: "2 ETH" }]]) {
      const id = assertSucceeded(await server.call(...call));
      assert.equal((await recordOf(server, id)).approved_by, "limits");
    }
    assert.deepEqual([await purse.received(), await purse.anvil.balanceOf(purse.payee)], [parseEther("1.5"), parseEther("2")]);
  });

  test("is refused past any limit, with no form that could override it", async (t) => {
    const purse = await openUnattendedPurse(t, { limits: { per_day: "6" } });
    const server = await purse.serve();
    assertSucceeded(await server.call("tok_transfer", purse.payment("4")));
    await purse.assertRefused(server, "TX_CAP_EXCEEDED", "tok_transfer", purse.payment("5.1"));
    await purse.assertRefused(server, "DAILY_CAP_EXCEEDED", "tok_transfer", purse.payment("2.1"));
    await purse.assertRefused(server, "RECIPIENT_NOT_ALLOWED", "tok_transfer", { to: newAddress(), value: "1" });
  });

  test("is paid once when it is called again, however it is spelt and whichever process is asked", async (t) => {
    const purse = await openUnattendedPurse(t);
    const id = assertSucceeded(await (await purse.serve()).call("tok_transfer", purse.payment("1.5")));
    const second = await purse.serve(NOBODY_THERE);
    const respelt = { arg1: String(parseEther("1.5")), arg0: purse.payee.toLowerCase() };
    for (const call of [["tok_transfer", respelt], ["call", { target: purse.tok.address, method: "transfer(address,uint256)", args: respelt }]]) {
      assert.match((await purse.assertRefused(second, "NOT_APPROVED", ...call)).message, new RegExp(id));
    }
    assert.equal(await purse.received(), parseEther("1.5"));
  });

  test("from eight processes at once never exceeds the day's limit", async (t) => {
    const purse = await openUnattendedPurse(t, { limits: { per_day: "3.5" } });
    const amounts = ["1.01", "1.02", "1.03", "1.04", "1.05", "1.06", "1.07", "1.08"];
    const runs = await Promise.all(amounts.map((amount) => purse.run("call", "tok_transfer", JSON.stringify(purse.payment(amount)))));
    const outcomes = runs.map(({ stdout }) => JSON.parse(stdout).error?.code ?? "paid");
    assert.deepEqual(outcomes.toSorted(), [...Array(5).fill("DAILY_CAP_EXCEEDED"), ...Array(3).fill("paid")]);

    const paid = amounts.filter((_, index) => outcomes[index] === "paid").reduce((sum, amount) => sum + parseEther(amount), 0n);
    assert.deepEqual([await purse.received(), await purse.nonce()], [paid, 3]);
  });
});

describe("anything else still asks", sideBySide, () => {
  test("such as an allowance, which --approve none refuses at once", async (t) => {
    const purse = await openUnattendedPurse(t);
    const allowance = purse.allowance("1", purse.payee);
    assert.equal((await preview(await purse.serve(), "tok_approve", allowance)).headline, "Allow spending of 1 TOK");
    await purse.assertRefused(await purse.serve(NOBODY_THERE), "NOT_APPROVED", "tok_approve", allowance);
  });

  test("such as a call of a contract that is a listed recipient", async (t) => {
    const purse = await openShop(t);
    const unattended = { approval: "within-limits", limits: { per_call: "5", per_day: "20", recipients: [purse.shop.address] } };
    await purse.configure({ tok: unattended, chain: unattended });
    const server = await purse.serve(NOBODY_THERE);
    await purse.assertRefused(server, "NOT_APPROVED", "shop_buy");
    await purse.assertRefused(server, "NOT_APPROVED", "shop_pay", { change: "0", value: "1" });
    assert.equal(await leftToday(server, "tok"), "20 TOK");
  });

  test("such as a transfer that would move more than it says", async (t) => {
    const purse = await openUnattendedPurse(t);
    await purse.configure({ tok: { approval: "within-limits", limits: { per_call: "5", per_day: "20", recipients: [purse.payee, "tok"] } } });
    await purse.tok.write("setQuirk", [QUIRK.chargesDouble]);
    await purse.assertRefused(await purse.serve(NOBODY_THERE), "NOT_APPROVED", "tok_transfer", purse.payment("1"));
  });
});
