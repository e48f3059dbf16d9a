// @ts-check
// The same read with no MCP server at all.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";

import { IDL } from "@icp-sdk/core/candid";

import { cpuMsDuring, elapsedMs, median, repeat } from "./measure.mjs";

/**
 * @typedef {import("./world.mjs").World} World
 * @typedef {import("./main.mjs").Counts} Counts
 */

const Account = IDL.Record({ owner: IDL.Principal, subaccount: IDL.Opt(IDL.Vec(IDL.Nat8)) });

/**
 * The CPU time of one query by floor.rs.
 * @param {string} binary
 * @param {World} world
 * @param {string} url
 * @param {Counts} counts
 */
export async function bareAgentCpuMs(binary, { sandbox, account, balance }, url, { batches, batch }) {
  const argument = Buffer.from(IDL.encode([Account], [account])).toString("hex");
  const args = [url, sandbox.rootKey, sandbox.canisters.ledger, "icrc1_balance_of", argument];
  const child = spawn(binary, args, { stdio: ["pipe", "pipe", "inherit"] });
  await once(child, "spawn");
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const read = async () => {
    child.stdin.write(`${batch}\n`);
    const { value = "" } = await lines.next();
    assert.deepEqual(IDL.decode([IDL.Nat], new Uint8Array(Buffer.from(value, "hex"))), [balance]);
  };
  try {
    return median(await repeat(batches, () => cpuMsDuring(Number(child.pid), read))) / batch;
  } finally {
    child.kill();
  }
}

/**
 * The round trip of one `eth_call`, on a connection that is kept open.
 * @param {World} world
 * @param {Counts} counts
 */
export async function bareCallMs({ anvil, token, holder, balance }, { batches, batch }) {
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "eth_call", params: [token.call("balanceOf", [holder]), "latest"] });
  const options = { method: "POST", agent: new Agent({ keepAlive: true }), headers: { "content-type": "application/json" } };
  const read = async () => {
    const [response] = await once(request(anvil.url, options).end(body), "response");
    assert.equal(BigInt(/** @type {any} */ (await json(response)).result), balance);
  };
  const times = await repeat(batches * batch, () => elapsedMs(read));
  options.agent.destroy();
  return median(times);
}
