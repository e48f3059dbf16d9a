// Reading a contract or a balance: what comes back, and what is said when nothing does.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { encodeErrorResult, parseAbi, toHex } from "viem/utils";

import { ETHER, newAddress, sharedAnvil } from "../support/anvil.mjs";
import { connect } from "../support/client.mjs";
import { compiled } from "../support/contracts.mjs";
import { NO_REPLICA, assertEvmRefused, openEvmGate } from "../support/evm-gate.mjs";
import { notOn } from "../support/node-programs.mjs";
import { startRpcProxy } from "../support/rpc-proxy.mjs";

const LONG_BALANCE = 240014887325196554938n;
const holder = newAddress();
let echo, token;
const anvil = sharedAnvil(async (node) => {
  echo = await node.deploy(compiled("Echo").Echo);
  token = await node.deploy(compiled("Token").Token, ["TOK", 18]);
  await token.write("mint", [holder, LONG_BALANCE]);
  await node.rpc("anvil_setBalance", holder, toHex(LONG_BALANCE));
});
const openGate = (t, options) => openEvmGate(t, anvil, { contracts: { echo, token: { ...token, abi: "erc20" } }, ...options });

describe("a read", () => {
  test("runs at once by its own tool, `query` or `call`, and by name or address", async (t) => {
    const gate = await openGate(t);
    const [expected, args] = [{ result: 7, trust: "rpc" }, { n: 7 }];
    assert.deepEqual(await gate.call("echo_small", args), expected);
    for (const tool of ["query", "call"]) {
      for (const target of ["echo", echo.address, echo.address.toLowerCase()]) {
        assert.deepEqual(await gate.call(tool, { target, method: "small", args }), expected);
      }
    }
    assert.deepEqual([gate.forms, gate.proxy.broadcasts()], [[], []]);
  });

  test("comes from the signer's address", async (t) => {
    const gate = await openGate(t);
    assert.equal(await gate.result("echo_caller"), gate.account.address);
  });

  test("keeps every digit of a token's balance and of the coin's", async (t) => {
    const gate = await openGate(t);
    const exact = (symbol) => ({ result: String(LONG_BALANCE), formatted: `240.014887325196554938 ${symbol}`, trust: "rpc" });
    assert.deepEqual(await gate.call("token_balanceOf", { arg0: holder }), exact("TOK"));
    assert.deepEqual(await gate.call("dev_balance", { address: holder }), exact("ETH"));
  });

  test("of an address with no code says that there is no contract there", async (t) => {
    const address = newAddress();
    const gate = await openGate(t, { contracts: { ghost: { ...echo, address } }, pinned: false });
    // The node's empty answer is just what `nothing` would return.
    for (const tool of ["ghost_count", "ghost_nothing"]) {
      const { message } = await assertEvmRefused(gate, "INTERFACE_UNAVAILABLE", tool);
      assert.match(message, /no contract/i);
      assert.ok(message.includes(address), message);
    }
  });

  test("is refused of an address that is not listed, or if it must be certified", async (t) => {
    const gate = await openGate(t);
    await assertEvmRefused(gate, "UNKNOWN_TARGET", "query", { target: newAddress(), method: "count" });
    await assertEvmRefused(gate, "INVALID_ARGUMENT", "query", { target: "echo", method: "count", certified: true });
  });

  test("needs only flags", async (t) => {
    const proxy = await startRpcProxy(t, anvil);
    const flags = ["--contract", `token=${token.address}`, "--abi", "token=erc20", "--rpc-url", proxy.url];
    const session = await connect(t, [...flags, ...NO_REPLICA]);
    assert.equal(await session.result("token_symbol"), "TOK");
    assert.equal(await session.result("evm_balance", { address: holder }), String(LONG_BALANCE));
    assert.deepEqual((await session.tools()).filter(({ annotations }) => !annotations.readOnlyHint), []);
  });
});

describe("a read that reverts", () => {
  const rejection = (gate, method, arg0) => assertEvmRefused(gate, "REJECTED", `echo_${method}`, { arg0 });

  test("gives its reason, its custom error or its panic", async (t) => {
    const gate = await openGate(t);
    const reason = await rejection(gate, "failWith", "too late");
    assert.equal(reason.detail.error, "Error");
    assert.match(JSON.stringify(reason.detail.args), /"too late"/);

    const { detail } = await rejection(gate, "failCustom", holder);
    assert.deepEqual([detail.error, detail.args], ["TooPoor", { who: holder, needed: String(10n ** 21n) }]);

    const panic = await rejection(gate, "divide", "0");
    assert.equal(panic.detail.error, "Panic");
    assert.match(JSON.stringify(panic), /by zero/);
  });

  test("with data that no error explains gives the data, and makes up no reason", notOn(["hardhat"], "drops data that it cannot decode itself"), async (t) => {
    const gate = await openGate(t);
    const truncatedReason = `0x08c379a0${"20".padStart(64, "0")}`;
    for (const data of ["0x", "0xdeadbeef01", toHex("plain words"), truncatedReason]) {
      const { detail, message } = await rejection(gate, "failRaw", data);
      assert.deepEqual([detail.data, detail.args], [data, undefined]);
      assert.doesNotMatch(message, /plain words/);
    }
  });

  test("cannot put control characters or a long text in the message", async (t) => {
    const gate = await openGate(t);
    const { message } = await rejection(gate, "failWith", `a\u001b[2J\0\n\u202e${"b".repeat(20_000)}`);
    assert.doesNotMatch(message, /[\p{Cc}\p{Cf}]/u);
    assert.ok(message.length < 2_000, `${message.length} characters`);
  });

  test("asking for an off-chain lookup has nothing fetched", async (t) => {
    const [gate, elsewhere] = [await openGate(t), await startRpcProxy(t, anvil)];
    const abi = parseAbi(["error OffchainLookup(address, string[], bytes, bytes4, bytes)"]);
    const data = encodeErrorResult({ abi, args: [echo.address, [elsewhere.url], "0x", "0x00000000", "0x"] });
    assert.equal((await rejection(gate, "failRaw", data)).detail.data, data);
    assert.deepEqual(elsewhere.requests, []);
  });
});

describe("`query` on a write", () => {
  const simulate = (gate, method, args) => gate.call("query", { target: "echo", method, args });

  test("simulates it, says so and changes nothing, even with no key", async (t) => {
    for (const gate of [await openGate(t), await openGate(t, { account: null })]) {
      const { result, write, ...rest } = await simulate(gate, "bump");
      assert.deepEqual([result, write], ["1", undefined]);
      assert.match(JSON.stringify(rest), /simulat/i);
      assert.deepEqual([gate.forms, gate.proxy.broadcasts(), await echo.read("count")], [[], [], 0n]);
    }
  });

  test("gives a revert as a read would", async (t) => {
    const { detail } = await assertEvmRefused(await openGate(t), "REJECTED", "query", { target: "echo", method: "bumpAndFail" });
    assert.match(JSON.stringify(detail.args), /not today/);
  });

  test("pays `value`, in wei or in coins", async (t) => {
    const gate = await openGate(t);
    const paid = async (args) => (await simulate(gate, "pay", args)).result;
    assert.deepEqual([await paid({}), await paid({ value: "5" }), await paid({ value: "0.01 ETH" })], ["0", "5", String(ETHER / 100n)]);
    for (const value of ["0.01", "", "-1", "1 TOK", "0.0000000000000000001 ETH"]) {
      await assertEvmRefused(gate, "INVALID_ARGUMENT", "query", { target: "echo", method: "pay", args: { value } });
    }
  });

  test("never takes an argument named `value` for a payment", async (t) => {
    const gate = await openGate(t);
    const { inputSchema } = (await gate.tools()).find(({ name }) => name === "echo_forward");
    const [argument] = inputSchema.required;
    const payment = Object.keys(inputSchema.properties).find((key) => key !== argument);
    assert.deepEqual((await simulate(gate, "forward", { [argument]: "3" })).result, { argument: "3", paid: "0" });
    assert.deepEqual((await simulate(gate, "forward", { [argument]: "3", [payment]: "4" })).result, { argument: "3", paid: "4" });
  });
});

describe("a chain", () => {
  test("gives the signer's balance by default, in its own coin", async (t) => {
    const gate = await openEvmGate(t, anvil, { account: await anvil.newAccount(ETHER / 2n), chain: { symbol: "POL" } });
    assert.deepEqual(await gate.call("dev_balance"), { result: String(ETHER / 2n), formatted: "0.5 POL", trust: "rpc" });
  });

  test("with no key asks whose balance is meant", async (t) => {
    const gate = await openEvmGate(t, anvil, { account: null });
    assert.match((await assertEvmRefused(gate, "INVALID_ARGUMENT", "dev_balance")).message, /address/);
  });

  test("is in `whoami` with its signer and contracts, and the Internet Computer is not", async (t) => {
    const gate = await openGate(t);
    const { mode, signers, networks, targets } = await gate.result("whoami");
    assert.equal(mode, "read-write");
    assert.deepEqual(signers.map(({ chain, address }) => [chain, address]), [["dev", gate.account.address]]);
    assert.match(JSON.stringify(signers[0].balance), /100 ETH/);
    assert.equal(networks.length, 1);
    assert.match(JSON.stringify(networks), /31337/);
    const contracts = targets.filter(({ kind }) => kind === "contract").map(({ name, id }) => [name, id]);
    assert.deepEqual(contracts, [["echo", echo.address], ["token", token.address]]);
  });

  test("is not contacted to list the tools", async (t) => {
    const gate = await openGate(t, { pinned: false });
    const names = await gate.toolNames();
    for (const tool of ["echo_small", "token_transfer", "dev_balance", "dev_send", "events"]) assert.ok(names.includes(tool), tool);
    assert.deepEqual(gate.proxy.requests, []);
  });
});
