// `evm.wallet = "browser"`: chaingate has no key, and the page hands each approved transaction to the person's wallet.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { parseEther, toHex } from "viem/utils";

import { newAddress, sharedAnvil } from "../support/anvil.mjs";
import { injectWallet } from "../support/browser-wallet.mjs";
import { browserCommand, decide, eventually, sharedBrowser, statusOnce } from "../support/browser.mjs";
import { compiled } from "../support/contracts.mjs";
import { assertEvmRefused, openEvmGate } from "../support/evm-gate.mjs";
import { assertError } from "../support/gate.mjs";
import { postTo, pressApprove } from "../support/passkey.mjs";
import { scratchEnvironment } from "../support/scratch.mjs";
import * as signed from "../support/typed-data.mjs";

const anvil = sharedAnvil();
const visit = sharedBrowser();

/** A gate whose limits would let a key pay `payee` unattended, with a tab that has the wallet. */
async function openWallet(t, { send, extra } = {}) {
  const [account, payee, browser] = [await anvil.newAccount(), newAddress(), browserCommand(t)];
  const token = await anvil.deploy(compiled("PayToken").PayToken, ["TOK", 18]);
  await token.write("mint", [account.address, parseEther("100")]);
  const gate = await openEvmGate(t, anvil, {
    account: null,
    evm: { wallet: "browser", address: account.address, allow_writes: true },
    contracts: { tok: { ...token, approval: "within-limits", limits: { per_call: "5", per_day: "8", recipients: [payee] } } },
    env: { ...scratchEnvironment(t), BROWSER: browser.command },
    extra,
  });
  const { page } = await visit(t, "about:blank");
  const handed = await injectWallet(page, anvil, account, { send });
  const payment = (tokens) => ({ to: payee, value: `${tokens} TOK` });

  async function ask(tokens = 5, call = ["tok_transfer", payment(tokens)]) {
    const [earlier, outcome] = [browser.urls().length, gate.call(...call)];
    return { url: await eventually("the page", () => browser.urls()[earlier]), outcome };
  }

  async function approve(tokens) {
    const { url, outcome } = await ask(tokens);
    await pressApprove(page, url);
    return outcome;
  }

  const left = async () => (await gate.result("whoami")).targets.find(({ name }) => name === "tok").limits.left_today;
  return { gate, account, token, page, handed, payment, ask, approve, left, received: () => token.read("balanceOf", [payee]) };
}

describe("a browser's wallet", () => {
  test("is handed each call of a batch in turn, after one approval", async (t) => {
    const wallet = await openWallet(t);
    const calls = [1, 2].map((tokens) => ({ target: "tok", method: "transfer", args: wallet.payment(tokens) }));
    const { url, outcome } = await wallet.ask(0, ["batch", { calls }]);
    await pressApprove(wallet.page, url);
    assert.deepEqual([(await outcome).write.state, wallet.handed.length, await wallet.received()], ["succeeded", 2, parseEther("3")]);
  });

  test("signs typed data", async (t) => {
    const wallet = await openWallet(t);
    const typed = signed.authorization(signed.domainOf(wallet.token), { from: wallet.account.address, to: wallet.payment(1).to, value: 5n });
    const { url, outcome } = await wallet.ask(0, signed.signing("tok", typed));
    await pressApprove(wallet.page, url);
    assert.equal((await outcome).result.signature, await signed.byViem(wallet.account, typed));
  });

  test("is handed the approved transaction once, after the journal has it, and never unattended", async (t) => {
    let journalled;
    const send = async (transaction, broadcast) => {
      journalled = JSON.parse((await wallet.gate.chaingate("history", "--json")).stdout).writes[0].state;
      return broadcast(transaction);
    };
    const wallet = await openWallet(t, { send });
    const { write, moved } = await wallet.approve();
    assert.deepEqual([write.state, moved[0].formatted, journalled, await wallet.received()], ["succeeded", "5 TOK", "sending", parseEther("5")]);

    const call = wallet.token.call("transfer", [wallet.payment(5).to, parseEther("5")]);
    assert.deepEqual(wallet.handed.map(({ data, nonce, chainId }) => [data, nonce, chainId]), [[call.data, "0x0", toHex(anvil.chainId)]]);
    assert.deepEqual([wallet.gate.forms, wallet.gate.proxy.broadcasts()], [[], []]);
    assert.match((await wallet.gate.result("whoami")).key_exposure, /No key is here/);
    await wallet.page.locator("#status", { hasText: "Succeeded" }).waitFor();
  });

  test("is held to the limits", async (t) => {
    const wallet = await openWallet(t);
    await assertEvmRefused(wallet.gate, "TX_CAP_EXCEEDED", "tok_transfer", wallet.payment(6));
    await wallet.approve(5);
    await assertEvmRefused(wallet.gate, "DAILY_CAP_EXCEEDED", "tok_transfer", wallet.payment(4));
    assert.equal(wallet.handed.length, 1);
  });

  test("that turns it down sends nothing, and frees the spend", async (t) => {
    const wallet = await openWallet(t, { send: () => ({ error: { code: 4001, message: "User rejected the request." } }) });
    assertError(await wallet.approve(), "NOT_APPROVED");
    assert.deepEqual([await wallet.received(), await wallet.left(), wallet.handed.length], [0n, "8 TOK", 1]);
  });

  test("that sends something else is found out, and the spend stays counted", async (t) => {
    const send = (it, broadcast) => broadcast({ ...it, data: wallet.token.call("transfer", [newAddress(), parseEther("5")]).data });
    const wallet = await openWallet(t, { send });
    const answer = await wallet.approve();
    assert.match(assertError(answer, "TERMS_CHANGED", "unknown").message, /not what was approved/);
    assert.deepEqual([answer.write.state, await wallet.left()], ["unknown", "3 TOK"]);
    await wallet.page.locator("#status", { hasText: "something other than what you approved" }).waitFor();
  });

  test("may choose a later nonce", async (t) => {
    const send = async (it, broadcast) => {
      await broadcast({ ...it, to: newAddress(), data: "0x" });
      return broadcast({ ...it, nonce: "0x1" });
    };
    const wallet = await openWallet(t, { send });
    assert.deepEqual([(await wallet.approve()).write.state, await wallet.received()], ["succeeded", parseEther("5")]);
  });

  test("whose tab is closed leaves it unknown, until the chain has it", async (t) => {
    let confirm;
    const send = (it, broadcast) => new Promise(() => (confirm = () => broadcast(it)));
    const wallet = await openWallet(t, { send });
    const outcome = wallet.approve();
    await eventually("the wallet's question", () => confirm);
    await wallet.page.close();
    const answer = await outcome;
    assertError(answer, "OUTCOME_UNKNOWN", "unknown");
    assert.deepEqual([answer.write.state, await wallet.left()], ["unknown", "3 TOK"]);

    await confirm();
    await statusOnce(wallet.gate, answer.write.id, "succeeded");
    assert.deepEqual([await wallet.received(), wallet.handed.length], [parseEther("5"), 1]);
  });

  test("cannot be spoken for by another tab", async (t) => {
    let confirm;
    const wallet = await openWallet(t, { send: (it, broadcast) => new Promise((sent) => (confirm = () => sent(broadcast(it)))) });
    const { url, outcome } = await wallet.ask();
    assert.equal((await decide(url, "approve")).status, 403);
    await pressApprove(wallet.page, url);
    await eventually("the wallet's question", () => confirm);
    const headers = { origin: new URL(url).origin, "chaingate-tab": "another", "content-type": "application/json" };
    const refusal = await fetch(`${url}/wallet`, { method: "PUT", headers, body: '{"code": 4001}' });
    assert.deepEqual([refusal.status, (await postTo(url, "/wallet")).status], [403, 403]);
    confirm();
    assert.equal((await outcome).write.state, "succeeded");
  });

  test("is chosen among several, and one with another account leaves the write waiting", async (t) => {
    const wallet = await openWallet(t);
    const other = await injectWallet(wallet.page, anvil, await anvil.newAccount(), { name: "<b>Other</b>" });
    const { url, outcome } = await wallet.ask();
    await wallet.page.goto(url);
    const pressWith = async (label) => {
      await wallet.page.getByRole("combobox").selectOption({ label });
      await wallet.page.getByRole("button", { name: "Approve" }).click();
    };
    await pressWith("<b>Other</b>");
    await wallet.page.locator("#problem", { hasText: `Connect the account ${wallet.account.address}` }).waitFor();
    await pressWith("Wallet");
    assert.deepEqual([(await outcome).write.state, other], ["succeeded", []]);
  });

  test("is not reached from a form, nor by skipping approval", async (t) => {
    const { gate, payment } = await openWallet(t, { extra: ["--approve", "form", "--skip-local-approval"] });
    assert.match((await assertEvmRefused(gate, "NOT_APPROVED", "tok_transfer", payment(1))).message, /only from the page/);
  });
});
