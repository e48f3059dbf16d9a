// Artifacts, as `{ abi, bytecode }`: our own Solidity compiled at test time, and other people's from npm.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { NODE } from "./node-programs.mjs";

/** @typedef {{ abi: import("viem").Abi, bytecode: import("viem").Hex }} Artifact */

/** Where public chains have Multicall3. */
export const MULTICALL3 = "0xcA11bde05977b3631167028862bE2a173976CA11";

const require = createRequire(import.meta.url);
const FIXTURES = fileURLToPath(new URL("../../../fixtures", import.meta.url));
const CACHE = fileURLToPath(new URL("../../../node_modules/.cache/solc", import.meta.url));
/** What an artifact depends on, besides our own sources. */
const PACKAGES = ["solc", "@openzeppelin/contracts", "@uniswap/v4-core"];

/**
 * Its own builds use opcodes that Ganache lacks, so there its source is compiled.
 * @param {string} name
 */
export function openZeppelin(name) {
  const artifact = `@openzeppelin/contracts/build/contracts/${name}.json`;
  if (NODE !== "ganache") return published(artifact);
  const source = `@openzeppelin/${require(artifact).sourceName}`;
  return artifacts(join(FIXTURES, "../node_modules"), [source], {})[name];
}

/** @param {string} name */
export const uniswapCore = (name) => published(`@uniswap/v2-core/build/${name}.json`);
/** @param {string} name */
export const uniswapPeriphery = (name) => published(`@uniswap/v2-periphery/build/${name}.json`);
/** @param {string} name */
export const uniswapV4 = (name) => published(`@uniswap/v4-core/out/${name}.sol/${name}.json`);
/** @type {(part: "v3-core" | "v3-periphery" | "universal-router", name: string) => Artifact} */
export const uniswap = (part, name) => published(`@uniswap/${part}/artifacts/contracts/${name}.sol/${name.split("/").at(-1)}.json`);

/** @type {(name: string, profile?: string) => Artifact} */
export const uniswapV4Periphery = (name, profile = "") => published(`@uniswap/v4-periphery/foundry-out/${name}.sol/${name}${profile}.json`);

/** Permit2's code as it is on every chain, which Uniswap's tests carry as a constant of 9,152 bytes. */
export function permit2Code() {
  const carrier = uniswapV4Periphery("DeployPermit2").bytecode;
  const start = carrier.indexOf("6040608081526004908136");
  // The constant has a domain separator for chain 31337 at another address. With no such chain, it works out its own.
  return `0x${carrier.slice(start, start + 2 * 9_152).replace(`7f${"7a69".padStart(64, "0")}`, `7f${"0".repeat(64)}`)}`;
}

/** @param {string} path Under `contracts`, without `.sol`. */
export const safe = (path) => published(`@safe-global/safe-smart-account/build/artifacts/contracts/${path}.sol/${path.split("/").at(-1)}.json`);

/**
 * @param {string} path
 * @returns {Artifact}
 */
function published(path) {
  const { abi, bytecode } = require(path);
  return { abi, bytecode: `0x${(bytecode.object ?? bytecode).replace(/^0x/, "")}` };
}

/**
 * The contracts of `fixtures/contracts/NAME.sol`, by name. The file may import from npm, and from nowhere else.
 * @param {string} name
 */
export function compiled(name) {
  return artifacts(join(FIXTURES, "contracts"), [`${name}.sol`], {});
}

/**
 * The contracts of every file in `fixtures/FOLDER`, by name. The files may also import each other.
 * They are optimised, since a factory carries the code of what it deploys and would not fit otherwise.
 * @param {string} folder
 */
export function compiledFolder(folder) {
  const files = readdirSync(join(FIXTURES, folder)).filter((file) => file.endsWith(".sol"));
  return artifacts(join(FIXTURES, folder), files.sort(), { optimizer: { enabled: true } });
}

/**
 * @param {string} folder
 * @param {string[]} files
 * @param {object} settings
 * @returns {Record<string, Artifact>}
 */
function artifacts(folder, files, settings) {
  const sources = Object.fromEntries(files.map((file) => [file, { content: readFileSync(join(folder, file), "utf8") }]));
  const outputSelection = Object.fromEntries(files.map((file) => [file, { "*": ["abi", "evm.bytecode.object"] }]));
  // Ganache knows no later opcodes.
  const evmVersion = NODE === "ganache" ? "shanghai" : undefined;
  const input = JSON.stringify({ language: "Solidity", sources, settings: { ...settings, evmVersion, outputSelection } });
  const versions = PACKAGES.map((name) => require(`${name}/package.json`).version);
  const cached = join(CACHE, `${createHash("sha256").update(versions + input).digest("hex")}.json`);

  if (!existsSync(cached)) {
    const json = JSON.stringify(compile(input));
    mkdirSync(CACHE, { recursive: true });
    // Test files run side by side, and none may read half a file.
    writeFileSync(`${cached}.${process.pid}`, json);
    renameSync(`${cached}.${process.pid}`, cached);
  }
  return JSON.parse(readFileSync(cached, "utf8"));
}

/** @param {string} input */
function compile(input) {
  /** @param {string} path */
  const fromNpm = (path) => ({ contents: readFileSync(require.resolve(path), "utf8") });
  /** @type {{ errors?: { severity: string, formattedMessage: string }[], contracts: Record<string, object> }} */
  const { errors = [], contracts } = JSON.parse(require("solc").compile(input, { import: fromNpm }));
  const failures = errors.filter(({ severity }) => severity === "error");
  assert.equal(failures.length, 0, failures.map(({ formattedMessage }) => formattedMessage).join("\n"));

  const outputs = Object.values(contracts).flatMap((file) => Object.entries(file));
  return Object.fromEntries(outputs.map(([name, { abi, evm }]) => [name, { abi, bytecode: `0x${evm.bytecode.object}` }]));
}
