// Calldata from two sides: what chaingate gave the node, and what Foundry's `cast` makes of the same values.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";

import { toFunctionSelector } from "viem/utils";

import { foundryTool } from "./node-programs.mjs";
import { assertEvmRefused } from "./evm-gate.mjs";

export async function castCalldata(signature, values) {
  const { stdout } = await promisify(execFile)(foundryTool("cast"), ["calldata", signature, "--", ...values]);
  return stdout.trim();
}

/** chaingate asks these of any contract, to learn whether it is a token or a proxy. */
const PROBES = ["decimals()", "symbol()", "masterCopy()", "facetAddress(bytes4)"].map(toFunctionSelector);

/** The data of each call that the node was asked to run or to simulate. */
export function calldataSeen(proxy) {
  const callsIn = ({ method, params: [first] }) => {
    if (method === "eth_simulateV1") return first.blockStateCalls.flatMap(({ calls }) => calls);
    return method === "eth_call" ? [first] : [];
  };
  return proxy.requests.flatMap(callsIn).map(({ input, data }) => input ?? data);
}

/** Matches an `eth_call` whose data starts with `prefix`. */
export function callsWith(prefix) {
  return ({ method, params: [call] }) => method === "eth_call" && (call.input ?? call.data).startsWith(prefix);
}

/** Makes a call whose arguments must be refused before the node is asked to run it. Gives the error's message. */
export async function assertNotEncoded(gate, tool, args) {
  const earlier = calldataSeen(gate.proxy).length;
  const { message } = await assertEvmRefused(gate, "INVALID_ARGUMENT", tool, args);
  assert.deepEqual(calldataSeen(gate.proxy).slice(earlier).filter((data) => !PROBES.includes(data.slice(0, 10))), []);
  return message;
}
