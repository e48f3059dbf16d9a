// Real ABIs: every function gets a portable tool, and encodes as Foundry's `cast` does.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { getAddress, toFunctionSignature } from "viem/utils";

import { newAddress, sharedAnvil } from "../e2e/support/anvil.mjs";
import { calldataSeen, castCalldata } from "../e2e/support/calldata.mjs";
import { openEvmGate } from "../e2e/support/evm-gate.mjs";
import { assertPortableTool } from "../e2e/support/portable.mjs";

const CORPUS = process.env.CHAINGATE_CORPUS;
const SAMPLES = 3;
const WORDS = ["a", "two words", "naïve", "转账", "🪙", "x".repeat(31), "y".repeat(32), "z".repeat(33)];

const readJson = (path) => JSON.parse(readFileSync(join(CORPUS, path), "utf8"));
const counts = readJson("counts.json");
const files = readdirSync(join(CORPUS, "abi")).map((name) => `abi/${name}`);

const address = newAddress();
// One STOP instruction, which accepts any calldata.
const anvil = sharedAnvil((node) => node.rpc("anvil_setCode", address, "0x00"));

function seeded(seed) {
  let draws = 0;
  const hex = (bytes) => createHash("shake256", { outputLength: bytes + 1 }).update(`${seed} ${draws++}`).digest("hex").slice(2);
  const below = (bound) => parseInt(hex(4), 16) % bound;
  return { hex, below, pick: (options) => options[below(options.length)] };
}

/** A value of the parameter's type, as chaingate reads it (`json`) and as `cast` does (`text`). */
function sample(parameter, random) {
  const [, element, length] = parameter.type.match(/^(.*)\[(\d*)\]$/) ?? [];
  if (element) {
    const size = length ? Number(length) : random.below(4);
    const items = Array.from({ length: size }, () => sample({ ...parameter, type: element }, random));
    return { json: items.map(({ json }) => json), text: `[${items.map(({ text }) => text)}]` };
  }
  if (parameter.type === "tuple") {
    const members = parameter.components.map((member) => ({ name: member.name, ...sample(member, random) }));
    const fields = Object.fromEntries(members.map(({ name, json }) => [name, json]));
    return { json: fields, text: `(${members.map(({ text }) => text)})` };
  }
  const json = scalar(parameter.type, random);
  return { json, text: parameter.type === "string" ? `"${json}"` : String(json) };
}

function scalar(type, random) {
  const [, base, size] = type.match(/^([a-z]+)(\d*)$/);
  if (base === "bool") return random.pick([true, false]);
  if (base === "string") return random.pick(WORDS);
  if (base === "address") return getAddress(`0x${random.hex(20)}`);
  if (base === "bytes") return `0x${random.hex(Number(size) || random.below(70))}`;

  const bits = Number(size);
  const top = 1n << BigInt(bits - 1);
  const pattern = random.pick([0n, -1n, top, top - 1n, ...[1, bits / 8, bits / 8].map((bytes) => BigInt(`0x${random.hex(bytes)}`))]);
  const value = base === "int" ? BigInt.asIntN(bits, pattern) : BigInt.asUintN(bits, pattern);
  return bits <= 32 ? Number(value) : String(value);
}

test("the corpus has a count for each ABI, and an ABI for each count", () => {
  assert.ok(files.length > 0);
  assert.deepEqual(files.toSorted(), Object.keys(counts).filter((path) => path.startsWith("abi/")).sort());
});

for (const file of files) {
  test(file, async (t) => {
    const gate = await openEvmGate(t, anvil, { contracts: { real: { address, abi: join(CORPUS, file) } } });

    await t.test("has its count of reads and writes, each with a portable tool", async () => {
      const { methods } = await gate.result("list_methods", { target: "real" });
      const count = (wanted) => methods.filter(({ kind }) => kind === wanted).length;
      assert.deepEqual({ read: count("read"), write: count("write") }, counts[file]);

      const tools = await gate.tools();
      const typed = tools.map(({ name }) => name).filter((name) => name.startsWith("real_"));
      assert.deepEqual(typed.sort(), [...new Set(methods.map(({ tool }) => tool))].sort());
      assert.equal(typed.length, methods.length);
      tools.forEach(assertPortableTool);
    });

    await t.test("encodes random arguments as cast does", async () => {
      const content = readJson(file);
      const functions = (content.abi ?? content).filter(({ type }) => type === "function");
      assert.equal(functions.length, counts[file].read + counts[file].write);

      for (const entry of functions) {
        const method = toFunctionSignature(entry);
        const random = seeded(method);
        for (let round = 0; round < (entry.inputs.length ? SAMPLES : 1); round++) {
          const values = entry.inputs.map((input) => sample(input, random));
          const args = Object.fromEntries(values.map(({ json }, index) => [`arg${index}`, json]));
          gate.proxy.requests.length = 0;
          const [expected, answer] = await Promise.all([
            castCalldata(method, values.map(({ text }) => text)),
            gate.call("query", { target: "real", method, args }),
          ]);
          const seen = calldataSeen(gate.proxy);
          assert.ok(seen.includes(expected), JSON.stringify({ method, args, expected, seen, answer }));
        }
      }
    });
  });
}
