// Writes through the CDP signer, when CDP answers.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { parseEther, recoverTypedDataAddress } from "viem/utils";

import { CDP_PROSE, FAULTS, KEY_FORMS, errorReply } from "../../../fixtures/mineswap/cdp.mjs";
import { ACCOUNT, PAID, assertNoSecret, openCdpPurse } from "../support/cdp.mjs";
import { NO } from "../support/client.mjs";
import { assertError } from "../support/gate.mjs";
import { QUIRK, sideBySide } from "../support/purse.mjs";
import { authorization, domainOf, signing } from "../support/typed-data.mjs";
import { assertSucceeded, leftToday, recordOf } from "../support/wallet.mjs";

describe("a success", sideBySide, () => {
  test("signs typed data", async (t) => {
    const purse = await openCdpPurse(t);
    const server = await purse.serve();
    const { address: from } = (await server.result("whoami")).signers.find(({ address }) => address);
    const typed = authorization({ ...domainOf(purse.tok), chainId: purse.anvil.chainId }, { from, to: purse.payee, value: 5n });
    const { result: { signature } } = await server.approve(...signing("tok", typed));
    assert.equal(await recoverTypedDataAddress({ ...typed, signature }), from);
  });

  for (const [network, keyForm] of [["base", KEY_FORMS[0]], ["polygon", KEY_FORMS[1]], ["base-sepolia", KEY_FORMS[2]]]) {
    test(`pays a token and the native coin on ${network} (${keyForm})`, async (t) => {
      const purse = await openCdpPurse(t, { network, keyForm });
      const server = await purse.serve();
      const answers = [await server.approve(...purse.payment()), await server.approve("dev_send", { to: purse.payee, value: "12345" })];
      answers.forEach(assertSucceeded);
      assert.deepEqual([await purse.reckon(server), await purse.anvil.balanceOf(purse.payee)], [PAID, 12_345n]);
      assert.deepEqual(answers.map(({ result }) => result.transaction_hash), purse.cdp.broadcasts);
      assert.deepEqual(answers[0].result.events.map(({ event }) => event), ["Transfer"]);

      const sends = purse.sends();
      assert.deepEqual(sends.map((send) => [send.network, send.nonce]), [[network, 7], [network, 8]]);
      assert.notEqual(sends[0].key, sends[1].key);
      for (const { gas, maxFeePerGas, maxPriorityFeePerGas } of sends) assert.ok(gas && maxFeePerGas && maxPriorityFeePerGas);
      assert.deepEqual(purse.proxy.broadcasts(), []);
    });
  }

  for (const nonce of [0, 300]) {
    test(`has nonce ${nonce} and its idempotency key in the journal before CDP is asked`, async (t) => {
      const purse = await openCdpPurse(t, { nonce });
      let journal, states;
      purse.cdp.misbehave("send", async (proceed) => {
        journal = purse.journalText();
        states = (await purse.history()).map(({ state }) => state);
        return proceed();
      });
      assertSucceeded(await (await purse.serve()).approve(...purse.payment()));
      const [send, ...others] = purse.sends();
      assert.deepEqual([send.nonce, others, states], [nonce, [], ["sending"]]);
      assert.ok(journal.includes(send.key), "the key was not in the journal");
      assert.match(journal, new RegExp(`"nonce":${nonce}\\b`));
    });
  }

  test("leaves CDP no fee to choose on a chain whose node suggests no tip", async (t) => {
    const purse = await openCdpPurse(t);
    purse.proxy.intercept(({ method }) => method === "eth_maxPriorityFeePerGas", () => ({ result: "0x0" }));
    assertSucceeded(await (await purse.serve()).approve(...purse.payment()));
    assert.ok(purse.sends()[0].maxPriorityFeePerGas > 0n);
  });

  test("shows no secret to the agent, the log or the journal", async (t) => {
    const purse = await openCdpPurse(t);
    const server = await purse.serve();
    purse.cdp.misbehave("send", FAULTS.policyViolation);
    purse.cdp.misbehave("send", FAULTS.dropBefore);
    const answers = [await server.approve(...purse.payment()), await server.approve(...purse.payment()), await server.call("whoami")];
    assertSucceeded(answers[1]);
    const shown = [answers, server.forms.map(({ message }) => message), await purse.history(), await purse.chaingate("doctor")];
    assertNoSecret(purse.cdp, JSON.stringify(shown) + server.stderr + purse.journalText());
  });
});

describe("a failure", sideBySide, () => {
  test("to get a yes never reaches CDP", async (t) => {
    const purse = await openCdpPurse(t);
    const { answer } = await (await purse.serve()).ask(...purse.payment());
    assertError(await answer(NO), "NOT_APPROVED");
    assert.deepEqual(purse.sends(), []);
  });

  test("of the wallet policy sent nothing, and leaves the signer usable", async (t) => {
    const purse = await openCdpPurse(t);
    const criteria = [{ type: "evmAddress", addresses: [purse.payee], operator: "in" }];
    purse.cdp.attachPolicy(ACCOUNT, { rules: [{ action: "accept", operation: "sendEvmTransaction", criteria }] });
    const server = await purse.serve();
    assert.match(assertError(await server.approve(...purse.payment()), "SEND_FAILED").message, /policy_violation/);
    assert.equal(await leftToday(server, "tok"), "5 TOK");

    assertSucceeded(await server.approve("dev_send", { to: purse.payee, value: "1" }));
    assert.deepEqual(purse.sends().map(({ nonce }) => nonce), [7, 7]);
  });

  test("at CDP reaches the agent as its type, and none of CDP's words", async (t) => {
    const purse = await openCdpPurse(t);
    const server = await purse.serve();
    for (const type of ["policy_violation", "forbidden", "unauthorized", "payment_method_required", "malformed_transaction"]) {
      const stop = purse.cdp.misbehave("send", () => errorReply(type), Infinity);
      const answer = await server.approve(...purse.payment());
      stop();
      assert.ok(assertError(answer, "SEND_FAILED").message.includes(type), answer.error.message);
      const { correlationId, errorLink } = purse.cdp.requests.at(-1).reply.body;
      const seen = JSON.stringify([answer, await recordOf(server, answer.write.id)]);
      for (const words of [CDP_PROSE, correlationId, errorLink]) assert.ok(!seen.includes(words), seen);
    }
  });

  test("whose type is prose does not pass that on", async (t) => {
    const purse = await openCdpPurse(t);
    purse.cdp.misbehave("send", () => ({ status: 403, body: { errorType: `${CDP_PROSE}: call again` } }));
    purse.cdp.misbehave("send", FAULTS.policyViolation, Infinity);
    const answer = await (await purse.serve()).approve(...purse.payment());
    assert.ok(answer.error && !JSON.stringify(answer).includes(CDP_PROSE), JSON.stringify(answer));
  });

  test("of the rate limit is tried again or sent nothing, and never blocks the signer", async (t) => {
    const purse = await openCdpPurse(t);
    purse.cdp.misbehave("send", FAULTS.rateLimited);
    const server = await purse.serve();
    const first = await server.approve(...purse.payment());
    if (first.error) assert.match(assertError(first, "SEND_FAILED").message, /rate_limit_exceeded/);
    assertSucceeded(first.error ? await server.approve(...purse.payment()) : first);
    assert.equal(await purse.tok.read("balanceOf", [purse.payee]), parseEther("3"));
  });

  test("on the chain is a revert, and releases its spend", async (t) => {
    const purse = await openCdpPurse(t);
    purse.cdp.misbehave("send", (proceed) => purse.tok.write("setQuirk", [QUIRK.paused]).then(proceed));
    const server = await purse.serve();
    assertError(await server.approve(...purse.payment()), "TX_REVERTED", "yes");
    assert.deepEqual(await purse.reckon(server), ["failed", 0n, "5 TOK"]);
  });
});
