// A real EVM node on loopback, which the tests set up and inspect without going through chaingate.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { after, before } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";
import { decodeFunctionResult, encodeDeployData, encodeFunctionData, getAddress, toHex } from "viem/utils";

import { exchange } from "./http.mjs";
import { NODE, PROGRAMS, launch } from "./node-programs.mjs";

/**
 * @typedef {import("viem").Address} Address
 * @typedef {import("viem").Hex} Hex
 * @typedef {import("./contracts.mjs").Artifact} Artifact
 * @typedef {{ from?: Address, value?: bigint, gas?: bigint }} SendOptions Without `gas`, the node estimates it.
 */

export const CHAIN_ID = 31337;
export const ETHER = 10n ** 18n;

/** An address that nobody has used yet, with its checksum. */
export const newAddress = () => getAddress(toHex(randomBytes(20)));

/**
 * One node for a whole file, started before its first test.
 * @param {(anvil: Anvil) => unknown} [setUp] Deploys what the file shares.
 * @param {string[]} [args]
 */
export function sharedAnvil(setUp, args) {
  const anvil = new Anvil();
  before(async () => {
    await anvil.start(args);
    await setUp?.(anvil);
  });
  after(() => anvil.stop());
  return anvil;
}

/**
 * A node for one test, which may then stop its mining or change its fees.
 * @param {import("node:test").TestContext} t
 * @param {string[]} [args]
 */
export async function startAnvil(t, args) {
  if (NODE !== "anvil" && !args) return borrowNode(t);
  const anvil = new Anvil("anvil");
  await anvil.start(args);
  t.after(() => anvil.stop());
  return anvil;
}

/** @type {Anvil[]} */
const idle = [];
if (NODE !== "anvil") after(() => Promise.all(idle.map((node) => node.stop())));

/**
 * The other nodes take seconds to start, so each is put back as it was and used again.
 * @param {import("node:test").TestContext} t
 */
async function borrowNode(t) {
  const node = idle.pop() ?? new Anvil();
  if (!node.url) await node.start();
  const snapshot = await node.rpc("evm_snapshot");
  t.after(async () => {
    idle.push(await node.rpc("evm_revert", snapshot).then(() => node.rpc("evm_setAutomine", true)).then(() => node));
  });
  return node;
}

export class Anvil {
  url = "";
  chainId = 0;
  /** The unlocked account that sends whatever the tests themselves send. */
  deployer = /** @type {Address} */ ("0x");
  stop = async () => {};

  /** Hardhat's node and Ganache answer to anvil's names too. */
  constructor(program = NODE) {
    this.program = program;
  }

  /** @param {string[]} args anvil's options. Unless they say otherwise, it has one account and takes any free port. */
  async start(args = []) {
    Object.assign(this, await launch(this.program, args));
    this.chainId = Number(await this.rpc("eth_chainId"));
    this.deployer = getAddress((await this.rpc("eth_accounts"))[0]);
  }

  /**
   * Resolves to the `result` of a request that must succeed.
   * @param {string} method
   * @param {unknown[]} params
   */
  async rpc(method, ...params) {
    [method, params] = PROGRAMS[this.program].translate(method, params);
    const { result, error } = await postRpc(this.url, { jsonrpc: "2.0", id: 1, method, params });
    assert.equal(error, undefined, `${method}: ${JSON.stringify(error)}`);
    return result;
  }

  /** Resolves to `{ privateKey, address }`. */
  async newAccount(balance = 100n * ETHER) {
    const privateKey = generatePrivateKey();
    const address = privateKeyToAddress(privateKey);
    await this.rpc("anvil_setBalance", address, toHex(balance));
    return { privateKey, address };
  }

  /** @param {Address} address */
  async balanceOf(address) {
    return BigInt(await this.rpc("eth_getBalance", address, "latest"));
  }

  /** @param {Address} address */
  async nonceOf(address) {
    return Number(await this.rpc("eth_getTransactionCount", address, "latest"));
  }

  async blockNumber() {
    return BigInt(await this.rpc("eth_blockNumber"));
  }

  /**
   * Sends as any address, and resolves to the receipt of a transaction that must succeed.
   * @param {{ to?: Address, data?: Hex } & SendOptions} transaction
   * @returns {Promise<any>}
   */
  async transact({ from = this.deployer, to, data, value = 0n, gas }) {
    if (from !== this.deployer) await this.rpc("anvil_impersonateAccount", from);
    const send = () => this.rpc("eth_sendTransaction", { from, to, data, value: toHex(value), gas: gas && toHex(gas) });
    // anvil can pick a nonce that it is mining for another test at that moment.
    const hash = await send().catch((error) => (/nonce too low|replacement transaction/.test(error.message) ? send() : Promise.reject(error)));
    for (let tries = 0; tries < 2_000; tries++, await sleep(5)) {
      const receipt = await this.rpc("eth_getTransactionReceipt", hash);
      if (!receipt) continue;
      // A pool costs more in a new second, which the node's own estimate can miss.
      if (receipt.status !== "0x1" && !gas) return this.transact({ from, to, data, value, gas: 8_000_000n });
      assert.equal(receipt.status, "0x1", "a transaction of the test's own reverted");
      return receipt;
    }
    assert.fail("a transaction of the test's own was never mined");
  }

  /**
   * Deploys an artifact of contracts.mjs, and resolves as `at` does.
   * @param {Artifact} artifact
   * @param {unknown[]} args
   * @param {SendOptions} options
   */
  async deploy({ abi, bytecode }, args = [], options = {}) {
    const { contractAddress } = await this.transact({ data: encodeDeployData({ abi, bytecode, args }), ...options });
    return this.at(contractAddress, abi);
  }

  /**
   * Like `deploy`, but at an address of the caller's choosing. What the constructor stored is left behind.
   * @param {Address} address
   * @param {Artifact} artifact
   */
  async place(address, artifact) {
    const original = await this.deploy(artifact);
    await this.rpc("anvil_setCode", address, await this.rpc("eth_getCode", original.address, "latest"));
    return this.at(address, artifact.abi);
  }

  /**
   * Gives `{ address, abi, call(name, args), read(name, args), write(name, args, options) }`. `call` only encodes.
   * @param {Address} address
   * @param {import("viem").Abi} abi
   */
  at(address, abi) {
    /** @type {(name: string, args?: unknown[]) => { to: Address, data: Hex }} */
    const call = (functionName, args) => ({ to: address, data: encodeFunctionData({ abi, functionName, args }) });
    return {
      address: getAddress(address),
      abi,
      call,
      /** @type {(name: string, args?: unknown[]) => Promise<any>} */
      read: async (functionName, args = []) => {
        const data = await this.rpc("eth_call", call(functionName, args), "latest");
        return decodeFunctionResult({ abi, functionName, args, data });
      },
      /** @type {(name: string, args?: unknown[], options?: SendOptions) => Promise<any>} */
      write: (functionName, args = [], options = {}) => this.transact({ ...call(functionName, args), ...options }),
    };
  }
}

/**
 * Resolves to the whole JSON-RPC reply.
 * @param {string} url
 * @param {object} request
 * @returns {Promise<any>}
 */
export async function postRpc(url, request) {
  return JSON.parse(String((await exchange(url, "application/json", JSON.stringify(request))).body));
}
