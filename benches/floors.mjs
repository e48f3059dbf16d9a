// @ts-check
// The same call with no MCP server at all.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";

import { IDL } from "@icp-sdk/core/candid";
import { Principal } from "@icp-sdk/core/principal";

import { ledgerAt } from "../tests/e2e/support/tokens.mjs";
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
 * @param {boolean} isAsked Whether it waits to be asked for each, as a server must, or makes a batch in one loop.
 */
export async function bareAgentCpuMs(binary, { sandbox, account, balance }, url, { batches, batch }, isAsked) {
  const call = ["query", url, sandbox.rootKey, sandbox.canisters.ledger, "icrc1_balance_of"];
  return withBareAgent(binary, call, IDL.encode([Account], [account]), async (repeated, pid) => {
    const each = isAsked ? 1 : batch;
    const read = async () => assert.deepEqual(IDL.decode([IDL.Nat], await repeated(each)), [balance]);
    return median(await repeat(batches, () => cpuMsDuring(pid, () => repeat(batch / each, read)))) / batch;
  });
}

/**
 * The time of one transfer by floor.rs, as the anonymous principal.
 * @param {string} binary
 * @param {World} world
 * @param {string} url
 * @param {number} samples
 */
export async function bareTransferMs(binary, { sandbox }, url, samples) {
  const to = { owner: Principal.selfAuthenticating(new Uint8Array(33)), subaccount: [] };
  await ledgerAt(sandbox, sandbox.canisters.ledger).faucet({ owner: Principal.anonymous(), subaccount: [] });
  const call = ["update", url, sandbox.rootKey, sandbox.canisters.ledger, "icrc1_transfer"];
  return withBareAgent(binary, call, IDL.encode([IDL.Record({ to: Account, amount: IDL.Nat })], [{ to, amount: 1n }]), async (repeated) => {
    const pay = async () => void IDL.decode([IDL.Variant({ Ok: IDL.Nat })], await repeated(1));
    return median(await repeat(samples, () => elapsedMs(pay)));
  });
}

/**
 * @param {string} binary
 * @param {string[]} call
 * @param {Uint8Array} argument
 * @param {(repeated: (count: number) => Promise<Uint8Array>, pid: number) => Promise<number>} use
 */
async function withBareAgent(binary, call, argument, use) {
  const child = spawn(binary, [...call, Buffer.from(argument).toString("hex")], { stdio: ["pipe", "pipe", "inherit"] });
  await once(child, "spawn");
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const repeated = async (/** @type {number} */ count) => {
    child.stdin.write(`${count}\n`);
    return new Uint8Array(Buffer.from((await lines.next()).value ?? "", "hex"));
  };
  return use(repeated, Number(child.pid)).finally(() => child.kill());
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
