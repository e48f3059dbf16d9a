// The development nodes: how each is started, and its names for anvil's own methods.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

/**
 * @typedef {object} Program
 * @property {(args: string[]) => string[]} command `args` are anvil's options.
 * @property {(method: string, params: any[]) => [string, unknown[]]} translate
 */

const resolve = createRequire(import.meta.url).resolve;
const FIXTURES = fileURLToPath(new URL("../../../fixtures", import.meta.url));

/** The node that a test gets unless it names one. */
export const NODE = process.env.CHAINGATE_TEST_NODE ?? "anvil";

/**
 * The options of a test that these nodes cannot run. The report gives the reason.
 * @param {string[]} nodes
 * @param {string} reason
 */
export const notOn = (nodes, reason) => ({ skip: nodes.includes(NODE) && `${NODE} ${reason}` });
/** @param {string} feature */
export const needs = (feature) => notOn(["hardhat", "ganache"], `lacks ${feature}`);

/**
 * The path of `anvil` or `cast`. Their npm launchers would add a Node process that a kill does not cross.
 * @param {string} name
 */
export function foundryTool(name) {
  const architecture = process.arch === "x64" ? "amd64" : process.arch;
  return resolve(`@foundry-rs/${name}-${process.platform}-${architecture}/bin/${name}`);
}

/** @type {Record<string, Program>} */
export const PROGRAMS = {
  anvil: {
    command(args) {
      const defaults = [["--port", "0"], ["--accounts", "1"]].filter(([option]) => !args.includes(option));
      return [foundryTool("anvil"), "--host", "127.0.0.1", ...defaults.flat(), ...args];
    },
    translate: (method, params) => [method, params],
  },
  hardhat: {
    command: (args) => onNode(args, "hardhat/internal/cli/cli.js", "--config", `${FIXTURES}/hardhat.config.cjs`, "node", "--hostname", "127.0.0.1", "--port", "0"),
    translate: (method, params) => [method.replace("anvil_", "hardhat_"), params],
  },
  ganache: {
    command: (args) => onNode(args, `${FIXTURES}/ganache.cjs`, NODE === "ganache" ? "31337" : "1337"),
    translate(method, params) {
      if (method === "anvil_mine") return ["evm_mine", [{ blocks: Number(params[0] ?? 1) }]];
      if (method === "anvil_impersonateAccount") return ["evm_addAccount", [...params, ""]];
      if (method === "eth_sendTransaction") return ["personal_sendTransaction", [...params, ""]];
      if (method === "evm_setAutomine") return [params[0] ? "miner_start" : "miner_stop", []];
      return [method.replace("anvil_set", "evm_setAccount"), params];
    },
  },
};

/** @type {(args: string[], script: string, ...words: string[]) => string[]} */
function onNode(args, script, ...words) {
  if (args.length > 0) throw new Error(`only anvil takes ${args.join(" ")}`);
  return [process.execPath, resolve(script), ...words];
}

/**
 * @param {string} name
 * @param {string[]} args
 * @returns {Promise<{ url: string, stop: () => Promise<void> }>}
 */
export async function launch(name, args) {
  const [command, ...words] = PROGRAMS[name].command(args);
  const env = { PATH: process.env.PATH, CI: "true", HARDHAT_DISABLE_TELEMETRY_PROMPT: "true" };
  const child = spawn(command, words, { env, stdio: ["ignore", "pipe", name === "anvil" ? "inherit" : "ignore"] });
  const kill = () => child.kill("SIGKILL");
  process.setMaxListeners(0).once("exit", kill);
  const exited = once(child, "exit").finally(() => process.off("exit", kill));

  const url = await new Promise((listening, fail) => {
    createInterface({ input: child.stdout }).on("line", (line) => {
      const [host] = /127\.0\.0\.1:\d+/.exec(line) ?? [];
      if (host) listening(`http://${host}`);
    });
    exited.then(([status]) => fail(new Error(`${name} exited with status ${status}`)), fail);
  });
  return { url, stop: async () => void (kill(), await exited) };
}
