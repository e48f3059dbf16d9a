// The usual set-up of an arcnow.io test: chaingate, with the venue on, reaching the stand-ins through a proxy.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { connect } from "./client.mjs";
import { run } from "./command.mjs";
import { NO_REPLICA, assertEvmRefused } from "./evm-gate.mjs";
import { startRpcProxy } from "./rpc-proxy.mjs";
import { scratchEnvironment } from "./scratch.mjs";
import { keyed } from "./secrets.mjs";
import { toml } from "./toml.mjs";

/**
 * Writes a network file and a config file, and gives `{ arcnow, proxy, account, env, args, file, networkFile, chaingate }`.
 *
 * `account` defaults to a new trader, and null leaves the key and the opt-in out. `network` replaces entries of the
 * network file. `venue` and `evm` are further settings of `[venues.arcnow]` and `[evm]`, where `undefined` takes one
 * out. `extra` are further options, and `env` further variables.
 */
export async function wireArcnow(t, arcnow, options = {}) {
  const { network, venue, evm, extra = [] } = options;
  const { account = await arcnow.newTrader(), proxy = await startRpcProxy(t, arcnow.anvil) } = options;
  const env = { ...scratchEnvironment(t), ...options.env };

  /** Gives the path of a private file beside the config. */
  function file(name, content) {
    writeFileSync(join(env.HOME, name), content, { mode: 0o600 });
    return join(env.HOME, name);
  }
  const networkFile = file("network.json", JSON.stringify({ ...arcnow.network, rpcUrl: keyed(proxy.url), ...network }));
  const signing = account && { key_file: file("evm.key", `${account.privateKey}\n`), allow_writes: true };
  const settings = { evm: { ...signing, ...evm }, venues: { arcnow: { network_file: networkFile, ...venue } } };

  const args = ["--config", file("chaingate.toml", toml(settings)), ...NO_REPLICA, ...extra];
  /** Runs a command with this config, and resolves as `run` does. */
  const chaingate = (...words) => run(t, [...words, ...args], { env });
  return { arcnow, proxy, account, env, args, file, networkFile, chaingate };
}

/** A session of `connect` with the fields of `wireArcnow`, and it takes the options of both. */
export async function openArcnowGate(t, arcnow, options) {
  return connectArcnow(t, await wireArcnow(t, arcnow, options), options);
}

/** Starts a server on a wiring. A second one shares the first's config, key, journal and proxy. */
export async function connectArcnow(t, wiring, options) {
  return Object.assign(await connect(t, wiring.args, { ...options, env: wiring.env }), wiring);
}

/** Makes a call that must be refused with nobody asked, nothing broadcast and the nonce unmoved. Gives the error. */
export async function assertArcnowRefused(gate, code, tool, args) {
  const nonce = () => gate.account && gate.arcnow.anvil.nonceOf(gate.account.address);
  const earlier = await nonce();
  const error = await assertEvmRefused(gate, code, tool, args);
  assert.equal(await nonce(), earlier);
  return error;
}
