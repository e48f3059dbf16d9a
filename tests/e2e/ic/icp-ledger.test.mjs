// Paying an exchange: ICP's older methods, which know an account by a 64-digit identifier.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { MINTER, accountIdentifier, mistyped, stranger } from "../support/accounts.mjs";
import { YES } from "../support/client.mjs";
import { SECOND, now } from "../support/envelope.mjs";
import { assertError, sharedReplica } from "../support/gate.mjs";
import { FEE, FUNDS, TOKEN, argumentsSent, assertInvalid, openWallet, preview, readForm } from "../support/tokens.mjs";

const replica = sharedReplica(["icp"]);
const open = (t) => openWallet(t, replica, { id: replica.ids.icp });

/** The anonymous principal's, as ICP's own ledger gives it. */
const IDENTIFIER = "1c7a48ba6a562aa9eaa2481a9049cdf0433b9738c992d698c31d8abf89cadc79";

for (const method of ["transfer", "send_dfx"]) {
  describe(method, () => {
    const tool = `ledger_${method}`;

    test("needs only a recipient and an amount, and opens with what moves", async (t) => {
      const wallet = await open(t);
      const exchange = stranger();
      const to = accountIdentifier(exchange, "9");
      const { result, write } = await wallet.approve(tool, { to, amount: "1.5 ICP" });

      const { headline, fact, warnings } = readForm(wallet.forms[0]);
      assert.deepEqual([headline, fact("To")], ["Send 1.5 ICP + 0.0001 fee", `${to} (not listed)`]);
      assert.ok(fact("Ledger").includes(replica.ids.icp));
      assert.match(warnings, /first|never|not .*before/i);

      const [{ fee, memo, created_at_time: [{ timestamp_nanos: created }] }] = argumentsSent(wallet);
      assert.deepEqual([fee, memo, write.state], [{ e8s: FEE }, 0n, "succeeded"]);
      assert.ok(created > now() - 60n * SECOND && created <= now(), `${created} is not a moment ago`);
      assert.match(result, /^\d+$/);
      assert.equal(await wallet.balanceOf(exchange, "9"), 150_000_000n);
      assert.equal(await wallet.balanceOf(wallet.key.principal), FUNDS - 150_000_000n - FEE);

      const { inputSchema } = (await wallet.tools()).find(({ name }) => name === tool);
      assert.deepEqual(inputSchema.required.toSorted(), ["amount", "to"]);
    });

    test("still takes the ledger's own shapes, and keeps the memo that an exchange asks for", async (t) => {
      const wallet = await open(t);
      const args = { to: IDENTIFIER, amount: { e8s: "25" }, fee: { e8s: "10000" }, memo: "18446744073709551615" };
      await wallet.approve(tool, args);
      assert.equal(readForm(wallet.forms[0]).headline, "Send 0.00000025 ICP + 0.0001 fee");
      const [{ amount, memo }] = argumentsSent(wallet);
      assert.deepEqual([amount, memo], [{ e8s: 25n }, 2n ** 64n - 1n]);
    });

    test("refuses a mistyped identifier or a doubtful amount before anyone is asked", async (t) => {
      const wallet = await open(t);
      assert.match(await assertInvalid(wallet, tool, { to: mistyped(IDENTIFIER), amount: "1 ICP" }), /checksum/i);
      // The ledger itself would take the first of these, which has no checksum to verify.
      for (const to of [IDENTIFIER.slice(8), `${IDENTIFIER}00`, ""]) await assertInvalid(wallet, tool, { to, amount: "1 ICP" });

      assert.match(await assertInvalid(wallet, tool, { to: IDENTIFIER, amount: "1.5" }), /1\.5 ICP/);
      await assertInvalid(wallet, tool, { to: IDENTIFIER, amount: "184467440737.09551616 ICP" });
    });

    test("warns of the ledger itself and of a burn, though an identifier hides both", async (t) => {
      const wallet = await open(t);
      const { warnings } = await preview(wallet, tool, { to: accountIdentifier(replica.ids.icp), amount: "1 ICP" });
      assert.match(warnings, /ledger itself|ledger's own/i);

      await wallet.approve(tool, { to: accountIdentifier(MINTER), amount: "1 ICP" });
      assert.match(readForm(wallet.forms[1]).warnings, /burn/i);
      assert.equal(await wallet.balanceOf(wallet.key.principal), FUNDS - TOKEN);
    });

    test("a repeat with the same timestamp has already succeeded", async (t) => {
      const wallet = await open(t);
      const args = { to: IDENTIFIER, amount: "1 ICP", created_at_time: { timestamp_nanos: String(now()) } };
      const first = await wallet.approve(tool, args);
      const repeat = await wallet.approve(tool, args);
      assert.deepEqual([repeat.result, repeat.write.state], [first.result, "succeeded"]);
      assert.match(repeat.warnings.join(), /already succeeded/);
      assert.equal(await wallet.balanceOf(wallet.key.principal), FUNDS - TOKEN - FEE);
    });
  });
}

test("a transfer that the ledger refuses is an error, as a reply or as a trap", async (t) => {
  const wallet = await open(t);
  const args = { to: IDENTIFIER, amount: "600 ICP" };
  const [transfer, send] = [await wallet.ask("ledger_transfer", args), await wallet.ask("ledger_send_dfx", args)];
  await wallet.approve("ledger_icrc1_transfer", { to: stranger(), amount: "600 ICP" });
  assert.equal(assertError(await transfer.answer(YES), "METHOD_ERROR", "yes").detail.tag, "InsufficientFunds");
  assert.match(assertError(await send.answer(YES), "REJECTED", "yes").message, /InsufficientFunds/);
});

test("icrc1_transfer given an identifier points to transfer", async (t) => {
  const wallet = await open(t);
  for (const to of [IDENTIFIER, { owner: IDENTIFIER }]) {
    assert.match(await assertInvalid(wallet, "ledger_icrc1_transfer", { to, amount: "1 ICP" }), /(`|\bledger_)transfer\b/);
  }
});

test("a recipient that was paid under one of its names is known under the other", async (t) => {
  const wallet = await open(t);
  const to = stranger();
  await wallet.approve("ledger_icrc1_transfer", { to, amount: "1 ICP" });
  assert.equal((await preview(wallet, "ledger_transfer", { to: accountIdentifier(to), amount: "2 ICP" })).warnings, "");
});

test("whoami shows the signer's identifier, which both balance methods take", async (t) => {
  const wallet = await open(t);
  const account = (await wallet.result("whoami")).signers[0].account_identifier;
  assert.equal(account, accountIdentifier(wallet.key.principal));
  await wallet.approve("ledger_transfer", { to: IDENTIFIER, amount: "1.5 ICP" });

  for (const tool of ["ledger_account_balance", "ledger_account_balance_dfx"]) {
    const { result, formatted } = await wallet.call(tool, { account });
    assert.deepEqual([result, formatted], [{ e8s: "99849990000" }, "998.4999 ICP"]);
    assert.match(await assertInvalid(wallet, tool, { account: mistyped(account) }), /checksum/i);
  }
});

test("the fee comes back formatted", async (t) => {
  const { result, formatted } = await (await open(t)).call("ledger_transfer_fee");
  assert.deepEqual([result, formatted], [{ transfer_fee: { e8s: "10000" } }, "0.0001 ICP"]);
});
