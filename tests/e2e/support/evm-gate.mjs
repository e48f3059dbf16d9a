// The usual set-up of an EVM test: chaingate, with a funded key and a config file, reaching anvil through a proxy.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { connect } from "./client.mjs";
import { run } from "./command.mjs";
import { assertError } from "./gate.mjs";
import { isBroadcast, startRpcProxy } from "./rpc-proxy.mjs";
import { scratchEnvironment } from "./scratch.mjs";
import { keyed } from "./secrets.mjs";

/** The name of the chain in the config file, and so the prefix of its tools. */
export const CHAIN = "dev";
/** Keeps a server that has no canisters away from mainnet, whatever it does. */
export const NO_REPLICA = ["--network", "http://127.0.0.1:1"];

/**
 * Writes a config file, and gives `{ proxy, account, env, config, args, file, chaingate, pin }`.
 *
 * `contracts` maps each name to a deployed contract, or to any `{ address, abi, ...settings }`. An `abi` that is
 * a string is a built-in or a path. `evm` and `chain` are further settings of those tables, where `undefined`
 * takes one out. `tables` are further tables by their headers, and `extra` further options.
 * An `account` of null leaves the key and the opt-in out.
 */
export async function wireEvm(t, anvil, options = {}) {
  const { contracts = {}, evm, chain, tables, extra = [], env = scratchEnvironment(t) } = options;
  const { account = await anvil.newAccount(), proxy = await startRpcProxy(t, anvil) } = options;

  /** Gives the path of a private file beside the config. */
  function file(name, content) {
    writeFileSync(join(env.HOME, name), content, { mode: 0o600 });
    return join(env.HOME, name);
  }
  const contractTable = ([name, { abi, ...settings }]) => [
    `contracts.${name}`,
    { chain: CHAIN, abi: typeof abi === "string" ? abi : file(`${name}.abi.json`, JSON.stringify(abi)), ...settings },
  ];
  const signing = account && { key_file: file("evm.key", `${account.privateKey}\n`), allow_writes: true };
  const content = toml({
    evm: { ...signing, ...evm },
    [`chains.${CHAIN}`]: { rpc_url: keyed(proxy.url), chain_id: anvil.chainId, ...chain },
    ...Object.fromEntries(Object.entries(contracts).map(contractTable)),
    ...tables,
  });

  const config = file("chaingate.toml", content);
  const args = ["--config", config, ...(extra.includes("--network") ? [] : NO_REPLICA), ...extra];
  /** Runs a command with this config, and resolves as `run` does. */
  const chaingate = (...words) => run(t, [...words, ...args], { env });

  /** Resolves to all that a successful `pin --yes` printed. */
  async function pin(...names) {
    const { status, stdout, stderr } = await chaingate("pin", ...names, "--yes");
    assert.equal(status, 0, stdout + stderr);
    return stdout + stderr;
  }
  return { proxy, account, env, config, args, file, chaingate, pin };
}

/**
 * A session of `connect` with the fields of `wireEvm`, and it takes the options of both. Contracts are pinned
 * first unless `pinned` is false. `beforeStart(proxy)` can set up a fault that the pinning does not meet.
 */
export async function openEvmGate(t, anvil, { pinned = true, ...options } = {}) {
  const wiring = await wireEvm(t, anvil, options);
  if (pinned && options.contracts) await wiring.pin();
  options.beforeStart?.(wiring.proxy);
  return connectEvm(t, wiring, options);
}

/** Starts a server on a wiring. A second one shares the first's config, key, journal and proxy. */
export async function connectEvm(t, wiring, options = {}) {
  const { proxy, account, env, config, args, file, chaingate, pin } = wiring;
  const session = await connect(t, args, { ...options, env });
  return Object.assign(session, { proxy, account, env, config, args, file, chaingate, pin });
}

/** Makes a call that must be refused with nobody asked and nothing broadcast. Gives the error. */
export async function assertEvmRefused(gate, code, tool, args) {
  const activity = () => ({ forms: gate.forms.length, broadcasts: gate.proxy.requests.filter(isBroadcast).length });
  const earlier = activity();
  const error = assertError(await gate.call(tool, args), code);
  assert.deepEqual(activity(), earlier);
  return error;
}

function toml(tables) {
  const table = ([header, settings]) => [`[${header}]`, ...assignments(settings), ""].join("\n");
  return Object.entries(tables).map(table).join("\n");
}

function assignments(settings) {
  // A deployed contract's `read` and `write` are no settings.
  const written = Object.entries(settings).filter(([, value]) => !["undefined", "function"].includes(typeof value));
  return written.map(([key, value]) => `${key} = ${tomlValue(value)}`);
}

function tomlValue(value) {
  if (Array.isArray(value)) return `[${value.map(tomlValue).join(", ")}]`;
  return typeof value === "object" ? `{ ${assignments(value).join(", ")} }` : JSON.stringify(value);
}
