// ERC-721 and ERC-1155 tokens in an approval, and the operators that could take them all.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { YES } from "../support/client.mjs";
import { compiled } from "../support/contracts.mjs";
import { openPurse, sideBySide } from "../support/purse.mjs";
import { preview, readForm } from "../support/tokens.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

/** A purse that owns number 4242 of `art` and 90 of item 777 of `items`. Both contracts get `settings`. */
async function openCollection(t, settings = {}) {
  const purse = await openPurse(t);
  const { PayArt, PayItems } = compiled("PayCollectibles");
  const [art, items] = [await purse.anvil.deploy(PayArt), await purse.anvil.deploy(PayItems)];
  await art.write("mint", [purse.address, 4242n]);
  await items.write("mint", [purse.address, 777n, 90n]);
  await purse.configure({ art: { ...art, ...settings }, items: { address: items.address, abi: "erc1155", ...settings } });
  return Object.assign(purse, { art, items, server: await purse.serve() });
}

describe("an approval names", sideBySide, () => {
  test("the one token that leaves, and never reads its number as an amount", async (t) => {
    const { server, address, payee, art } = await openCollection(t);
    const { form, answer } = await server.ask("art_transferFrom", { from: address, to: payee, tokenId: "4242" });
    assert.match(readForm(form).fact("Pays"), new RegExp(`\\b4242\\b.*${art.address}`));
    assert.doesNotMatch(form.message, /4242 ART/);
    assertSucceeded(await answer(YES));
    assert.equal(await art.read("ownerOf", [4242n]), payee);
  });

  test("a token that enters", async (t) => {
    const { server, address } = await openCollection(t);
    assert.match((await preview(server, "art_mint", { to: address, id: "5151" })).fact("Gets"), /\b5151\b/);
  });

  test("each item of a batch, and how many", async (t) => {
    const { server, address, payee, items } = await openCollection(t);
    await items.write("mint", [address, 888n, 90n]);
    const batch = { arg0: address, arg1: payee, arg2: ["777", "888"], arg3: ["31", "52"], arg4: "0x" };
    const leaves = (await preview(server, "items_safeBatchTransferFrom", batch)).fact("Pays").split("\n");
    const numbersIn = (line) => line.match(/\b\d+\b/g).sort();
    assert.deepEqual(leaves.map(numbersIn).sort(), [["31", "777"], ["52", "888"]]);
  });

  test("who may take one token", async (t) => {
    const { server, payee } = await openCollection(t);
    const grants = (await preview(server, "art_approve", { to: payee, tokenId: "4242" })).fact("Grants");
    assert.ok(grants.includes(payee) && /\b4242\b/.test(grants), grants);
  });
});

describe("an operator", sideBySide, () => {
  test("is refused, whichever function makes it", async (t) => {
    const purse = await openCollection(t);
    const refused = (...call) => purse.assertRefused(purse.server, "UNLIMITED_APPROVAL", ...call);
    assert.match((await refused("art_setApprovalForAll", { operator: purse.payee, approved: true })).message, /allow_unlimited/);
    await refused("items_setApprovalForAll", { arg0: purse.payee, arg1: true });
    await refused("art_claimPrize", { operator: purse.payee });
  });

  test("can always be removed", async (t) => {
    const { server, payee } = await openCollection(t);
    assertSucceeded(await server.approve("art_setApprovalForAll", { operator: payee, approved: false }));
  });

  test("is shown and made where the config allows it", async (t) => {
    const { server, address, payee, art } = await openCollection(t, { allow_unlimited: true });
    const { form, answer } = await server.ask("art_setApprovalForAll", { operator: payee, approved: true });
    assert.match(readForm(form).fact("Grants"), new RegExp(payee));
    assert.match(readForm(form).fact("Grants"), /\b(all|every)\b/i);
    assertSucceeded(await answer(YES));
    assert.equal(await art.read("isApprovedForAll", [address, payee]), true);
  });
});
