// Limits hold on a node that cannot simulate, or will not just now, and where a token is the coin.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { parseEther, toHex } from "viem/utils";

import { newAddress } from "../support/anvil.mjs";
import { NO, YES } from "../support/client.mjs";
import { compiled } from "../support/contracts.mjs";
import { assertError } from "../support/gate.mjs";
import { DAY, NOBODY_THERE } from "../support/payers.mjs";
import { QUIRK, blind, fundedPurse, lacking, openShop, openUnattendedPurse, sideBySide } from "../support/purse.mjs";
import { calls, fails } from "../support/rpc-proxy.mjs";
import { readForm } from "../support/tokens.mjs";
import { assertSucceeded, leftToday } from "../support/wallet.mjs";

const isSimulation = calls("eth_simulateV1");
const isProbe = ({ method, params }) => method === "eth_call" && params.length > 2;
const throttled = () => ({ status: 429, body: JSON.stringify({ jsonrpc: "2.0", id: 1, error: { code: -32011, message: "slow down" } }) });
const withoutSimulation = (purse) => lacking(purse, "eth_simulateV1");
const starveBalances = ({ proxy }) => proxy.intercept(isSimulation, (forward, { params }) => {
  for (const call of params[0].blockStateCalls[0].calls) if (call.data?.startsWith("0x70a08231")) call.gas = toHex(23_000);
  return forward({ params });
});

describe("a token that takes a tenth on top never passes per_call", sideBySide, () => {
  for (const [node, misbehave, code] of [
    ["throttles eth_simulateV1", ({ proxy }) => proxy.intercept(isSimulation, throttled), "UNREACHABLE"],
    ["fails it for no stated reason", ({ proxy }) => proxy.intercept(isSimulation, fails(-32603, "internal error")), "UNREACHABLE"],
    ["lacks it", withoutSimulation, "TX_CAP_EXCEEDED"],
    ["lacks it and throttles eth_call", (purse) => [withoutSimulation(purse), purse.proxy.intercept(isProbe, throttled)], "UNREACHABLE"],
    ["lacks it and fails eth_call for no stated reason", (purse) => [withoutSimulation(purse), purse.proxy.intercept(isProbe, fails(-32603, "internal error"))], "UNREACHABLE"],
    ["has disabled it", ({ proxy }) => proxy.intercept(isSimulation, fails(-32075, "Method disabled, reason: restricted by blockchain schema")), "TX_CAP_EXCEEDED"],
    ["calls it invalid", ({ proxy }) => proxy.intercept(isSimulation, fails(-32600, "invalid method")), "TX_CAP_EXCEEDED"],
    // Its logs show who gets the tenth.
    ["cannot read the balance in it", starveBalances, "RECIPIENT_NOT_ALLOWED"],
    ["takes no state overrides either", blind, "NOT_APPROVED"],
    ["ignores state overrides", (purse) => [withoutSimulation(purse), purse.proxy.intercept(isProbe, (forward, { params }) => forward({ params: params.slice(0, 2) }))], "NOT_APPROVED"],
  ]) {
    test(`on a node that ${node}`, async (t) => {
      const purse = await openUnattendedPurse(t, { limits: { per_call: "50", per_day: "500" } });
      await purse.tok.write("setQuirk", [QUIRK.chargesATenth]);
      misbehave(purse);
      await purse.assertRefused(await purse.serve(NOBODY_THERE), code, "tok_transfer", purse.payment("50"));
    });
  }
});

test("a transfer whose balance cannot be read asks, and says why", async (t) => {
  const purse = await openUnattendedPurse(t);
  starveBalances(purse);
  const { form, answer } = await (await purse.serve()).ask("tok_transfer", purse.payment("1"));
  assert.match(readForm(form).warnings, /balance could not be read/);
  assertSucceeded(await answer(YES));
});

test("a yes to unknown effects does not cover those that the node then shows", async (t) => {
  const purse = await openUnattendedPurse(t);
  withoutSimulation(purse);
  const restore = purse.proxy.intercept(isProbe, fails(-32602, "too many arguments, want at most 2"));
  const { answer } = await (await purse.serve()).ask("tok_transfer", purse.payment("5"));
  await purse.tok.write("setQuirk", [QUIRK.chargesATenth]);
  restore();
  assertError(await answer(YES), "TERMS_CHANGED");
  assert.deepEqual(purse.broadcasts(), []);
});

describe("without eth_simulateV1", sideBySide, () => {
  test("plain transfers of a token and of the coin still go unattended", async (t) => {
    const purse = await openUnattendedPurse(t);
    withoutSimulation(purse);
    const server = await purse.serve(NOBODY_THERE);
    assertSucceeded(await server.call("tok_transfer", purse.payment("1")));
    assertSucceeded(await server.call("dev_send", { to: purse.payee, value: "1 ETH" }));
  });

  test("a contract's draw is shown and counted, and the approval says what was not looked at", async (t) => {
    const purse = await openShop(t, { tok: { limits: { per_day: "2" } } });
    withoutSimulation(purse);
    const server = await purse.serve();
    const { form, answer } = await server.ask("shop_buy");
    assert.match(readForm(form).fact("Pays"), /^1\.5 TOK/);
    assert.match(readForm(form).warnings, /only listed tokens were checked/);
    assertSucceeded(await answer(YES));
    await purse.assertRefused(server, "DAILY_CAP_EXCEEDED", "shop_buy");
  });

  test("a limited token's own odd method is refused, since it could grant to anyone", async (t) => {
    const purse = await openShop(t, { tok: { limits: { per_day: "2" } } });
    withoutSimulation(purse);
    await purse.assertRefused(await purse.serve(), "SPEND_UNKNOWN", "tok_claimPrize", { spender: newAddress(), value: "1" });
  });
});

describe("an allowance that is drawn on while its lowering waits is not raised", sideBySide, () => {
  for (const [node, limit] of [["simulates", () => {}], ["takes overrides", withoutSimulation], ["shows no effects", blind]]) {
    test(`on a node that ${node}`, async (t) => {
      const purse = await openShop(t, { tok: { limits: { per_day: "1" } } });
      limit(purse);
      const { form, answer } = await (await purse.serve()).ask("tok_approve", purse.allowance("99"));
      assert.equal(readForm(form).headline, "Lower an allowance to 99 TOK");
      await purse.tok.write("setAllowance", [purse.address, purse.shop.address, parseEther("0.1")]);
      assertError(await answer(YES), "TERMS_CHANGED");
      assert.deepEqual(purse.broadcasts(), []);
    });
  }
});

describe("where a token is the coin", sideBySide, () => {
  const { ArcCoinToken, PolygonCoinToken } = compiled("PayCoinTokens");
  const ARC = ["5042002", "0x3600000000000000000000000000000000000000", ArcCoinToken];
  const POLYGON = ["137", "0x0000000000000000000000000000000000001010", PolygonCoinToken];

  /** The limits are on the chain or on `coin`, its token. */
  async function open(t, [chainId, address, artifact], limited) {
    const purse = await fundedPurse(t, ["--celo", "--chain-id", chainId]);
    await purse.anvil.rpc("anvil_setBalance", purse.address, toHex(parseEther("1000")));
    purse.listed.coin = await purse.anvil.place(address, artifact);
    await purse.configure({ [limited]: { approval: "within-limits", limits: { per_call: "10", per_day: "12", recipients: [purse.payee] } } });
    return [purse, await purse.serve()];
  }

  for (const limited of ["chain", "coin"]) {
    test(`limits on the ${limited === "coin" ? "token" : "coin"} bind both on Arc, and it leaves once`, async (t) => {
      const [purse, server] = await open(t, ARC, limited);
      const { payee: to } = purse;
      for (const [tool, args] of [["coin_transfer", { to }], ["coin_approve", { spender: to }], ["dev_send", { to }]]) {
        await purse.assertRefused(server, "TX_CAP_EXCEEDED", tool, { ...args, value: "500 USDC" });
      }
      const { moved } = await server.call("coin_transfer", { to, value: "5 USDC" });
      assert.deepEqual(moved, [{ asset: "native", amount: `${parseEther("5")}`, formatted: "5 USDC", from: purse.address, to }]);
      assert.deepEqual([await purse.anvil.balanceOf(to), await leftToday(server, "dev"), await leftToday(server, "coin")], [parseEther("5"), "7 USDC", "7 USDC"]);
      await purse.assertRefused(server, "DAILY_CAP_EXCEEDED", "dev_send", { to, value: "8 USDC" });

      const { form, answer } = await server.ask("coin_transfer", { to, value: "5 USDC" });
      assert.deepEqual(form.message.match(/^Pays: .*/gm), ["Pays: 5 USDC"]);
      await answer(NO);
    });
  }

  test("limits on the coin bind Polygon's token, and it leaves once", async (t) => {
    const [purse, server] = await open(t, POLYGON, "chain");
    const transfer = (tokens) => ({ to: purse.payee, amount: `${tokens} POL`, value: `${tokens} POL` });
    await purse.assertRefused(server, "TX_CAP_EXCEEDED", "coin_transfer", transfer(500));
    const { moved } = await server.call("coin_transfer", transfer(5));
    assert.deepEqual([moved.map(({ formatted, to }) => [formatted, to]), await leftToday(server, "dev")], [[["5 POL", purse.payee]], "7 POL"]);
  });
});

test("after one block dated a year ahead, the day's limit frees after a day", async (t) => {
  const purse = await openUnattendedPurse(t, { limits: { per_day: "5" } });
  const server = await purse.serve(NOBODY_THERE);
  const now = Number((await purse.anvil.rpc("eth_getBlockByNumber", "latest", false)).timestamp);
  await purse.anvil.rpc("evm_setNextBlockTimestamp", now + 365 * DAY);
  assertSucceeded(await server.call("tok_transfer", purse.payment("5")));

  const setTime = (time) => purse.anvil.rpc("evm_setTime", time).then(() => purse.anvil.rpc("evm_mine"));
  await setTime(now + 60);
  await purse.assertRefused(server, "DAILY_CAP_EXCEEDED", "tok_transfer", purse.payment("1"));
  await setTime(now + DAY + 120);
  assert.equal(await leftToday(server, "tok"), "5 TOK");
  assertSucceeded(await server.call("tok_transfer", purse.payment("5")));
});
