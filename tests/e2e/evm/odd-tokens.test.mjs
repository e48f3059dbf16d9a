// Tokens that bend ERC-20, and nodes that leave a field out or spell it their own way.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { parseEther } from "viem/utils";

import { YES } from "../support/client.mjs";
import { compiled } from "../support/contracts.mjs";
import { fundedPurse, openPurse, sideBySide } from "../support/purse.mjs";
import { answers, calls } from "../support/rpc-proxy.mjs";
import { preview } from "../support/tokens.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

const { ShareToken, PaddedToken } = compiled("OddTokens");
const edits = (edit) => (forward) => forward().then(({ result }) => ({ result: result && edit(result) }));

describe("a token", sideBySide, () => {
  test("that pads its replies, has a bytes32 symbol and returns nothing is read", async (t) => {
    const purse = await fundedPurse(t);
    await purse.configure({ pad: { address: (await purse.anvil.deploy(PaddedToken)).address, abi: "erc20" } });
    const server = await purse.serve();
    const query = (method, args) => server.call("query", { target: "pad", method, args });
    const { formatted, warnings } = await query("balanceOf", { account: purse.payee });
    assert.deepEqual([formatted, warnings, (await query("symbol")).result], ["1.5 PAD", undefined, "PAD"]);
    const simulated = await query("transfer", { to: purse.payee, amount: "1" });
    assert.equal(simulated.result, null, JSON.stringify(simulated));
  });

  test("that is kept in shares goes unattended up to its very limit, and survives a rebase under an open form", async (t) => {
    const purse = await fundedPurse(t);
    const token = await purse.anvil.deploy(ShareToken);
    await token.write("mint", [purse.address, parseEther("100")]);
    const limits = { per_call: "1", per_day: "20", recipients: [purse.payee] };
    await purse.configure({ shr: { ...token, approval: "within-limits", limits } });
    const server = await purse.serve();
    const payment = { to: purse.payee, value: "1 SHR" };
    const rebase = (step) => token.write("rebase", [1_171_234_567_891_234_567_891_234_567n + step * 987_654_321_987_654_321n, step % 2n === 0n]);

    const slips = new Set();
    for (let step = 0n; step < 6n; step++) {
      await rebase(step);
      const before = await token.read("balanceOf", [purse.address]);
      const { write } = step < 4n ? await server.call("shr_transfer", { ...payment, idempotency_key: `row ${step}` })
        : await server.ask("shr_transfer", payment).then(({ answer }) => rebase(step + 1n).then(() => answer(YES)));
      assert.equal(write?.state, "succeeded");
      if (step < 4n) slips.add(before - (await token.read("balanceOf", [purse.address])) - parseEther("1"));
    }
    assert.ok(slips.has(1n) && slips.has(-1n), [...slips].join());
  });

  test("whose ABI writes a tuple as its signature does has that tool", async (t) => {
    const purse = await fundedPurse(t);
    const abi = [{ type: "function", name: "pairs", stateMutability: "view", inputs: [{ name: "all", type: "(address,uint256)[2]" }], outputs: [] }];
    await purse.configure({ odd: { address: purse.tok.address, abi } });
    const { methods } = await (await purse.serve()).result("list_methods", { target: "odd" });
    assert.match(methods[0].signature, /\(address, ?uint256\)\[2\]/);
  });
});

describe("a node", sideBySide, () => {
  test("that gives an empty slot as 0x, and no price in a receipt, takes a payment whose cost is absent", async (t) => {
    const purse = await fundedPurse(t);
    purse.proxy.intercept(calls("eth_getStorageAt"), answers("0x"));
    const bend = (receipt) => ({ ...receipt, effectiveGasPrice: undefined, status: true, l1Fee: "0x", blockNumber: Number(receipt.blockNumber) });
    purse.proxy.intercept(calls("eth_getTransactionReceipt"), edits(bend));
    await purse.configure();
    const answer = await (await purse.serve()).approve("tok_transfer", purse.payment("1"));
    assertSucceeded(answer);
    assert.deepEqual(Object.keys(answer.result), ["transaction_hash", "block_number", "gas_used", "events"]);
  });

  test("is sent a password as it was meant", async (t) => {
    const purse = await fundedPurse(t);
    await purse.configure({ chain: { rpc_url: purse.proxy.url.replace("//", "//me:p%40ss@") } });
    assert.deepEqual([...new Set(purse.proxy.requests.map(({ authorization }) => authorization))], [`Basic ${btoa("me:p@ss")}`]);
  });

  test("of a chain that may be a rollup has its fee shown as perhaps not whole", async (t) => {
    const feeOn = async (purse) => (await preview(await purse.serve(), "tok_transfer", purse.payment("1"))).message.replaceAll(/\s+/g, " ");
    const unknown = await fundedPurse(t, ["--chain-id", "424242"]);
    await unknown.configure();
    assert.match(await feeOn(unknown), /data fee may not be included/);
    assert.doesNotMatch(await feeOn(await openPurse(t)), /data fee/);
  });
});
