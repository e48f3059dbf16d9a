// Values on their way to a contract and back: nothing is wrapped, rounded, padded or repaired.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { toFunctionSelector } from "viem/utils";

import { sharedAnvil } from "../support/anvil.mjs";
import { assertNotEncoded, calldataSeen, callsWith, castCalldata } from "../support/calldata.mjs";
import { compiled } from "../support/contracts.mjs";
import { openEvmGate } from "../support/evm-gate.mjs";
import { assertError } from "../support/gate.mjs";
import { answers } from "../support/rpc-proxy.mjs";

let echo;
const anvil = sharedAnvil(async (node) => (echo = await node.deploy(compiled("Echo").Echo)));
const openEcho = (t) => openEvmGate(t, anvil, { contracts: { echo } });

/** From the examples of EIP-55. */
const CHECKSUMMED = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed";
const power = (bits, plus = 0n) => String(2n ** bits + plus);

describe("an argument", () => {
  test("at either end of its range comes back unchanged", async (t) => {
    const gate = await openEcho(t);
    const extremes = {
      small: [0, 255],
      signedSmall: [-128, 127],
      widestNumber: [2 ** 32 - 1],
      narrowestString: [power(40n, -1n)],
      large: ["0", power(256n, -1n)],
      signedLarge: [`-${power(255n)}`, "-1", power(255n, -1n)],
      flag: [true, false],
      account: [CHECKSUMMED],
      text: ["", " padded ", '转账 "quoted" \\ \0 🪙', "[1]"],
      blob: ["0x", `0x${"ab".repeat(33)}`],
      blobs: [[], ["0x", "0x01"]],
      tag: ["0x01020300"],
      pair: [[0, 255]],
    };
    for (const [method, values] of Object.entries(extremes)) {
      for (const arg0 of values) assert.deepEqual(await gate.result(`echo_${method}`, { arg0 }), arg0, method);
    }
  });

  test("in another accepted spelling comes back in the usual one", async (t) => {
    const gate = await openEcho(t);
    const spellings = [
      ["small", "7", 7],
      ["large", Number.MAX_SAFE_INTEGER, "9007199254740991"],
      ["account", CHECKSUMMED.toLowerCase(), CHECKSUMMED],
      ["blob", "ABcd", "0xabcd"],
      ["blob", { utf8: "hi" }, "0x6869"],
      ["pair", "[1, 2]", [1, 2]],
    ];
    for (const [method, arg0, usual] of spellings) assert.deepEqual(await gate.result(`echo_${method}`, { arg0 }), usual);
  });

  test("outside its type is refused", async (t) => {
    const gate = await openEcho(t);
    // crates/evm/src/abi/tests.rs has each type's.
    const misfits = { small: [256], large: [power(256n)], pair: [[1, 256]] };
    for (const [method, values] of Object.entries(misfits)) {
      for (const arg0 of values) await assertNotEncoded(gate, `echo_${method}`, { arg0 });
    }
  });

  test("that is refused is named by its path, with the form that was expected", async (t) => {
    const gate = await openEcho(t);
    const rows = [[], [{ x: 40_000, label: "" }]];
    assert.match(await assertNotEncoded(gate, "echo_grid", { rows }), /rows\W+1\W+0\W+x[^]*32,?767/);
    assert.match(await assertNotEncoded(gate, "echo_account", { who: CHECKSUMMED.replace("aA", "Aa") }), /who[^]*checksum/);
    assert.match(await assertNotEncoded(gate, "echo_text", { word: "a" }), /words/);
    assert.match(await assertNotEncoded(gate, "echo_bump", { value: "1" }), /value/);
  });

  test("that is a two-dimensional array of structs, one row empty, has the bytes that cast gives", async (t) => {
    const gate = await openEcho(t);
    const rows = [[{ x: -1, label: "a" }, { x: 2, label: "b" }], [], [{ x: 3, label: "c" }]];
    assert.deepEqual(await gate.result("echo_grid", { rows }), rows);
    const expected = await castCalldata("grid((int16,string)[][])", ["[[(-1,a),(2,b)],[],[(3,c)]]"]);
    assert.ok(calldataSeen(gate.proxy).includes(expected));
  });
});

describe("a reply", () => {
  const word = (value) => value.toString(16).padStart(64, "0");
  const leftAligned = (digits) => digits.padEnd(64, "0");

  /** The answer of a method, when the node says that it returned `digits`. */
  async function answerTo(gate, method, arg0, digits) {
    const selector = toFunctionSelector(echo.abi.find(({ name }) => name === method));
    const restore = gate.proxy.intercept(callsWith(selector), answers(`0x${digits}`));
    return gate.call(`echo_${method}`, { arg0 }).finally(restore);
  }

  test("is null for no values, an object if all are named, and otherwise an array", async (t) => {
    const gate = await openEcho(t);
    assert.deepEqual(await gate.call("echo_nothing"), { result: null, trust: "rpc" });
    assert.deepEqual(await gate.result("echo_named"), { first: 1, second: "two" });
    assert.deepEqual(await gate.result("echo_partlyNamed"), [1, "two"]);
  });

  test("that does not fit the ABI is refused", async (t) => {
    const gate = await openEcho(t);
    assert.equal((await answerTo(gate, "small", 1, word(9))).result, 9);
    const malformed = {
      "a uint8 of 300": ["small", 1, word(300)],
      "an int8 with no sign extension": ["signedSmall", 1, word(0x80)],
      "a bool of 2": ["flag", true, word(2)],
      "an address with dirty padding": ["account", CHECKSUMMED, word(2n ** 160n)],
      "a bytes4 with dirty padding": ["tag", "0x01020304", leftAligned("0102030405")],
      "half a word": ["small", 1, word(1).slice(32)],
      "no bytes": ["small", 1, ""],
      "an offset past the end": ["blob", "0x", word(2n ** 64n) + word(0)],
      "a length past the end": ["blob", "0x", word(32) + word(33) + word(0)],
      "a length that would overflow": ["blobs", [], word(32) + word(2n ** 251n)],
    };
    for (const [fault, reply] of Object.entries(malformed)) {
      await t.test(fault, async () => void assertError(await answerTo(gate, ...reply), "INTERFACE_UNAVAILABLE"));
    }
  });

  test("with bytes to spare is read with a warning, and text that is not UTF-8 with a mark", async (t) => {
    const gate = await openEcho(t);
    const { result, warnings } = await answerTo(gate, "small", 1, word(1) + word(1));
    assert.equal(result, 1);
    assert.match(warnings[0], /32 more bytes than the ABI says/);
    assert.equal((await answerTo(gate, "text", "", word(32) + word(2) + leftAligned("c328"))).result, "\ufffd(");
  });

  test("of 64 KB whose offsets share one tail does not become 32 MB", async (t) => {
    const gate = await openEcho(t);
    const [items, tail] = [1_000, 32_000];
    const bomb = word(32) + word(items) + word(items * 32).repeat(items) + word(tail) + "ab".repeat(tail);
    assertError(await answerTo(gate, "blobs", [], bomb), "INTERFACE_UNAVAILABLE");
    assert.equal(await gate.result("echo_small", { n: 7 }), 7);
  });
});
