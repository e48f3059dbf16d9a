// Artifacts, as `{ abi, bytecode }`: our own Solidity compiled at test time, and other people's from npm.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

import { ROOT } from "./sandbox.mjs";

const require = createRequire(import.meta.url);
const SOURCES = join(ROOT, "fixtures/contracts");
const CACHE = join(ROOT, "node_modules/.cache/solc");
const SETTINGS = { outputSelection: { "*": { "*": ["abi", "evm.bytecode.object"] } } };

export const openZeppelin = (name) => published(`@openzeppelin/contracts/build/contracts/${name}.json`);
export const uniswapCore = (name) => published(`@uniswap/v2-core/build/${name}.json`);
export const uniswapPeriphery = (name) => published(`@uniswap/v2-periphery/build/${name}.json`);

function published(path) {
  const { abi, bytecode } = require(path);
  return { abi, bytecode: `0x${bytecode.replace(/^0x/, "")}` };
}

/** The contracts of `fixtures/contracts/NAME.sol`, by name. The file may import from npm, and from nowhere else. */
export function compiled(name) {
  const file = `${name}.sol`;
  const sources = { [file]: { content: readFileSync(join(SOURCES, file), "utf8") } };
  const input = JSON.stringify({ language: "Solidity", sources, settings: SETTINGS });
  const versions = ["solc", "@openzeppelin/contracts"].map((tool) => require(`${tool}/package.json`).version);
  const cached = join(CACHE, `${createHash("sha256").update(versions + input).digest("hex")}.json`);

  if (!existsSync(cached)) {
    mkdirSync(CACHE, { recursive: true });
    // Test files run side by side, and none may read half a file.
    writeFileSync(`${cached}.${process.pid}`, JSON.stringify(compile(file, input)));
    renameSync(`${cached}.${process.pid}`, cached);
  }
  return JSON.parse(readFileSync(cached, "utf8"));
}

function compile(file, input) {
  const fromNpm = (path) => ({ contents: readFileSync(require.resolve(path), "utf8") });
  const { errors = [], contracts } = JSON.parse(require("solc").compile(input, { import: fromNpm }));
  const failures = errors.filter(({ severity }) => severity === "error");
  assert.equal(failures.length, 0, failures.map(({ formattedMessage }) => formattedMessage).join("\n"));

  const artifact = ([name, { abi, evm }]) => [name, { abi, bytecode: `0x${evm.bytecode.object}` }];
  return Object.fromEntries(Object.entries(contracts[file]).map(artifact));
}
