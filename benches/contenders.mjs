// @ts-check
// The servers that are compared, and how each is asked for the holder's balance.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { erc20Abi } from "viem";

import { scratchEnvironment, scratchFile, scratchFolder } from "../tests/e2e/support/scratch.mjs";

/**
 * @typedef {import("./server.mjs").Launch} Launch
 * @typedef {import("./world.mjs").World} World
 * @typedef {object} Contender
 * @property {string} name
 * @property {string} tool
 * @property {(url: string) => Launch} launch
 * @property {(server: import("./server.mjs").Server) => Promise<void>} read Fails unless the balance is right.
 * @typedef {object} Chain
 * @property {"IC" | "EVM"} name
 * @property {string} url
 * @property {Contender[]} contenders chaingate, then the Node baseline, then any others.
 */

/**
 * chaingate alone.
 * @param {World} world
 * @returns {Chain[]}
 */
export function ownContenders(world) {
  const { sandbox, anvil, token } = world;
  const canister = ["--canister", `token=${sandbox.canisters.ledger}`];
  const contract = ["--contract", `token=${token.address}`, "--abi", "token=erc20"];
  const ic = contender(world, "chaingate", "token_icrc1_balance_of", "owner", (url) => world.chaingate(url, canister));
  const evm = contender(world, "chaingate", "token_balanceOf", "account", (url) => world.chaingate(sandbox.url, ["--rpc-url", url, ...contract]));
  return [
    { name: "IC", url: sandbox.url, contenders: [ic] },
    { name: "EVM", url: anvil.url, contenders: [evm] },
  ];
}

/**
 * @param {World} world
 * @param {string} venv Where abi-to-mcp is installed.
 */
export function chains(world, venv) {
  const { sandbox, token } = world;
  /** @type {(file: string, ...args: string[]) => Launch} */
  const node = (file, ...args) => ({
    command: process.execPath,
    args: [fileURLToPath(new URL(`peers/${file}`, import.meta.url)), ...args],
    env: scratchEnvironment(world.scope),
  });

  const [ic, evm] = ownContenders(world);
  ic.contenders.push(contender(world, "Node", "icrc1_balance_of", "owner", (url) => node("ic.mjs", url, sandbox.rootKey, sandbox.canisters.ledger)));
  evm.contenders.push(
    contender(world, "Node", "balanceOf", "account", (url) => node("evm.mjs", url, token.address)),
    contender(world, "abi-to-mcp", "balance_of", "account", abiToMcp(world, venv)),
  );
  return [ic, evm];
}

/** @type {(world: World, name: string, tool: string, key: "owner" | "account", launch: Contender["launch"]) => Contender} */
function contender(world, name, tool, key, launch) {
  const args = { [key]: key === "owner" ? world.account.owner.toText() : world.holder };
  return {
    name,
    tool,
    launch,
    async read(server) {
      const answer = JSON.parse(await server.call(tool, args));
      assert.equal(BigInt(answer.result ?? answer), world.balance);
    },
  };
}

/**
 * Generates abi-to-mcp's server from a file, which is not timed. `RPC_URL` replaces its public default.
 * @param {World} world
 * @param {string} venv
 * @returns {Contender["launch"]}
 */
function abiToMcp({ scope, token }, venv) {
  const env = scratchEnvironment(scope);
  const output = join(scratchFolder(scope), "server");
  const abi = scratchFile(scope, "erc20.json", JSON.stringify(erc20Abi));
  const options = ["--address", token.address, "--output", output, "--read-only", "--no-events"];
  execFileSync(join(venv, "bin/abi-to-mcp"), ["generate", abi, ...options], { env, stdio: "pipe" });
  return (url) => ({ command: join(venv, "bin/python"), args: [join(output, "server.py")], env: { ...env, RPC_URL: url } });
}
