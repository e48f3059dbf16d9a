// The usual set-up of a MineSwap test: chaingate, with the venue on, reaching nothing but the stand-ins.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { connect } from "./client.mjs";
import { run } from "./command.mjs";
import { NO_REPLICA } from "./evm-gate.mjs";
import { MAX_FEE_GWEI } from "./mineswap.mjs";
import { startRpcProxy } from "./rpc-proxy.mjs";
import { loopback } from "./sandbox.mjs";
import { scratchEnvironment } from "./scratch.mjs";
import { keyed } from "./secrets.mjs";
import { toml } from "./toml.mjs";

export const SIGNERS = ["key", "cdp"];

/**
 * Writes a stand-ins file and a config file, and gives
 * `{ mineswap, proxy, account, env, args, file, config, standInsFile, chaingate }`.
 *
 * `signer` is one of `SIGNERS`, or null to leave it and the opt-in out. Its `account` is new, and gets `funds` as by
 * `mineswap.fund`. A `proxy` of null goes straight to anvil. `standIns(contents)` may edit that file. `venue` and `evm`
 * are further settings of `[venues.mineswap]` and `[evm]`, where `undefined` takes one out, and `tables` are further
 * tables. `extra` are further options, and `env` further variables.
 */
export async function wireMineswap(t, mineswap, options = {}) {
  const { signer = "key", funds, venue, evm, tables, extra = [], proxy = await startRpcProxy(t, mineswap.anvil) } = options;
  const env = { ...scratchEnvironment(t), CHAINGATE_CDP_URL: mineswap.cdp.url, ...options.env };

  /** Gives the path of a private file beside the config. */
  function file(name, content) {
    writeFileSync(join(env.HOME, name), content, { mode: 0o600 });
    return join(env.HOME, name);
  }
  const standIns = await mineswap.standIns();
  options.standIns?.(standIns);
  const standInsFile = file("stand-ins.json", JSON.stringify(standIns));
  const settings = { rpc_url: proxy ? keyed(proxy.url) : mineswap.anvil.url, stand_ins: standInsFile, max_fee_gwei: MAX_FEE_GWEI, ...venue };

  // Each of these has a public default.
  assert.ok(settings.stand_ins || extra.includes("--mineswap-stand-ins"), "without stand-ins, the venue would use the real servers");
  for (const url of [settings.rpc_url, standIns.quoteOrigin, standIns.gameOrigin, env.CHAINGATE_CDP_URL]) loopback(url);

  const { account = null, signing } = signer ? await newSigner(mineswap, signer, file) : {};
  if (account) await mineswap.fund(account.address, funds);
  const permission = account && { ...signing, allow_writes: true };
  const config = file("chaingate.toml", toml({ ...tables, evm: { ...permission, ...evm }, venues: { ...tables?.venues, mineswap: settings } }));

  const args = ["--config", config, ...NO_REPLICA, ...extra];
  /** Runs a command with this config, and resolves as `run` does. */
  const chaingate = (...words) => run(t, [...words, ...args], { env });
  return { mineswap, proxy, account, env, args, file, config, standInsFile, chaingate };
}

/** A session of `connect` with the fields of `wireMineswap`, and it takes the options of both. */
export async function openMineswapGate(t, mineswap, options) {
  return connectMineswap(t, await wireMineswap(t, mineswap, options), options);
}

/** Starts a server on a wiring. A second one shares the first's config, signer, journal and proxy. */
export async function connectMineswap(t, wiring, options) {
  return Object.assign(await connect(t, wiring.args, { ...options, env: wiring.env }), wiring);
}

/**
 * Makes a call that must fail with `code`, and checks all that it left behind, which by default is nothing. Gives the error.
 *
 * With `approve`, a form must be shown, and it gets a yes. Otherwise none may be. `sent` has the `step` of each mined
 * transaction, and `allowances` is as `allowancesOf` gives it. `state` is that of the journal's one new record, and
 * `spends` has a string or a pattern for each formatted amount that still counts against a limit.
 */
export async function assertMineswapRefused(gate, code, [tool, args], expected = {}) {
  const { approve = false, sent = [], allowances = {}, state, spends = [] } = expected;
  const earlier = await traces(gate);
  const answer = await (approve ? gate.approve(tool, args) : gate.call(tool, args));
  assert.equal(answer.error?.code, code, JSON.stringify(answer).slice(0, 1_000));

  const later = await traces(gate);
  const records = later.records.filter(({ id }) => !earlier.records.some((record) => record.id === id));
  const counted = records.flatMap((record) => record.spends).filter(({ released }) => !released);
  const asExpected = ({ formatted }, position) => (spends[position]?.test?.(formatted) ? spends[position] : formatted);
  assert.deepEqual(
    {
      forms: later.forms - earlier.forms,
      sent: later.steps.slice(earlier.steps.length),
      allowances: later.allowances,
      states: records.map((record) => record.state),
      spends: counted.map(asExpected),
    },
    { forms: Number(approve), sent, allowances, states: state ? [state] : [], spends },
  );
  return answer.error;
}

/** Resolves to the `account`, and to `signing`, which are the settings that name it. */
async function newSigner(mineswap, signer, file) {
  assert.ok(SIGNERS.includes(signer));
  if (signer === "key") {
    const account = await mineswap.anvil.newAccount(0n);
    return { account, signing: { key_file: file("evm.key", `${account.privateKey}\n`) } };
  }
  const name = randomUUID();
  const cdp = { account: name, credentials_file: file("cdp.json", JSON.stringify(mineswap.cdp.credentials)) };
  return { account: { name, address: mineswap.cdp.addressOf(name) }, signing: { cdp } };
}

async function traces(gate) {
  const { mineswap, account, forms } = gate;
  const hasJournal = (await gate.toolNames()).includes("write_status");
  return {
    forms: forms.length,
    steps: account ? (await mineswap.sentBy(account.address)).map(({ step }) => step) : [],
    allowances: account ? await mineswap.allowancesOf(account.address) : {},
    records: hasJournal ? (await gate.result("write_status")).writes : [],
  };
}
