// A user with money: one home folder, config file, funded key and proxy, which outlive any one server.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { connect } from "./client.mjs";
import { run, runOnTerminal } from "./command.mjs";
import { assertError } from "./gate.mjs";
import { newKey } from "./keys.mjs";
import { newPrincipal } from "./play.mjs";
import { isCall, stall, startProxy } from "./proxy.mjs";
import { scratchEnvironment } from "./scratch.mjs";
import { toml } from "./toml.mjs";

export const TRANSFER = "ledger_icrc1_transfer";
export const APPROVE = "ledger_icrc2_approve";
/** Where a SQLite file keeps `PRAGMA user_version`. */
export const USER_VERSION_OFFSET = 60;

/** `settings` go in the config file under `[canisters.ledger]`. */
export async function openWallet(t, play, settings) {
  const wallet = new Wallet(t, play, await startProxy(t, play));
  await play.ledger.fund(wallet.key.principal);
  wallet.configure(settings);
  return wallet;
}

/** A wallet that pays its `payee` without asking, up to 5 PLAY a call and 20 a day unless `limits` differ. */
export async function openUnattended(t, play, limits) {
  const wallet = await openWallet(t, play);
  wallet.configure(wallet.unattended(limits));
  return wallet;
}

class Wallet {
  payee = newPrincipal();
  #t;

  constructor(t, play, proxy) {
    this.#t = t;
    this.play = play;
    this.proxy = proxy;
    this.key = newKey(t);
    this.env = scratchEnvironment(t);
    this.configFolder = join(this.env.XDG_CONFIG_HOME, "chaingate");
    this.stateFolder = join(this.env.XDG_STATE_HOME, "chaingate");
    this.journal = join(this.stateFolder, "journal.sqlite");
  }

  /** Rewrites the user's own config file. `rest` replaces whole top-level entries. */
  configure(settings = {}, rest = {}) {
    const ic = { network: this.proxy.url, identity: this.key.path };
    const canisters = { ledger: { id: this.play.ledger.id, ...settings } };
    mkdirSync(this.configFolder, { recursive: true, mode: 0o700 });
    writeFileSync(join(this.configFolder, "config.toml"), toml({ ic, canisters, ...rest }), { mode: 0o600 });
  }

  unattended(limits) {
    return {
      approval: "within-limits",
      module_hash: this.play.ledger.moduleHash,
      limits: { per_call: "5", per_day: "20", recipients: [this.payee], ...limits },
    };
  }

  /** Starts a server. `options` are those of `connect`, with `env` added to the wallet's own. */
  serve(args = [], options = {}) {
    return connect(this.#t, this.#onLoopback(args), { ...options, env: { ...this.env, ...options.env } });
  }

  run(args, input) {
    return run(this.#t, this.#onLoopback(args), { input, env: this.env });
  }

  /** Runs a command at a terminal, and types a line at its `prompt`. */
  type(args, prompt, typed) {
    return runOnTerminal(this.#t, this.#onLoopback(args), { prompt, typed, env: this.env });
  }

  /** Resolves to every record, newest first. */
  async history() {
    const { status, stdout, stderr } = await this.run(["history", "--json"]);
    assert.equal(status, 0, stderr);
    return JSON.parse(stdout).writes;
  }

  /** The arguments of a transfer. */
  payment(tokens, rest) {
    return { to: { owner: this.payee }, amount: `${tokens} PLAY`, ...rest };
  }

  /** The arguments of an approval. */
  allowance(tokens, rest) {
    return { spender: { owner: this.payee }, amount: `${tokens} PLAY`, ...rest };
  }

  /** Resolves to what the payee holds, by the ledger's own word. */
  received() {
    return this.play.ledger.balance(this.payee);
  }

  /** Matches a call under the user's key. */
  isUpdate = (request) => isCall(request) && request.sender === this.key.principal;

  updates() {
    return this.proxy.callsBy(this.key.principal);
  }

  /** Keeps the next update from being answered. Resolves to its `request`, and `deliver` to send it on late. */
  catchUpdate({ delivered }) {
    return new Promise((caught) => {
      const restore = this.proxy.intercept(this.isUpdate, async (forward, request) => {
        restore();
        if (delivered) await forward();
        caught({ request, deliver: forward });
        return stall();
      });
    });
  }

  /** Approves a call in a new server, and kills that server while the update is out. Resolves as `catchUpdate`. */
  async crashSending(tool, args, { delivered, asks = true }) {
    const server = await this.serve();
    const caught = this.catchUpdate({ delivered });
    const outcome = asks ? server.approve(tool, args) : server.call(tool, args);
    const update = await Promise.race([caught, outcome.then((answer) => assert.fail(JSON.stringify(answer)))]);
    await server.kill();
    return update;
  }

  /** Makes a call that must be refused with nobody asked and nothing signed. Resolves to the error. */
  async assertRefused(server, code, tool, args) {
    const activity = () => ({ forms: server.forms.length, updates: this.updates().length });
    const earlier = activity();
    const error = assertError(await server.call(tool, args), code);
    assert.deepEqual(activity(), earlier);
    return error;
  }

  #onLoopback(args) {
    return args.includes("--network") ? args : [...args, "--network", this.proxy.url];
  }
}

/** Gives the write's id. */
export function assertSucceeded(answer) {
  assert.deepEqual([answer.error, answer.write?.state], [undefined, "succeeded"]);
  return answer.write.id;
}

export async function limitsOf(server, name = "ledger") {
  return (await server.result("whoami")).targets.find((target) => target.name === name).limits;
}

export const leftToday = async (server, name) => (await limitsOf(server, name)).left_today;

/** Resolves to a write's record, whatever became of the write. */
export const recordOf = (server, id) => server.result("write_status", { id });

/** Resolves to a write's record once it has reached `state`. */
export async function settledAs(server, id, state) {
  const deadline = performance.now() + 15_000;
  for (;;) {
    const record = await recordOf(server, id);
    if (record.state === state) return record;
    assert.ok(performance.now() < deadline, `expected ${state}, and it stayed ${JSON.stringify(record)}`);
    await sleep(100);
  }
}

/** How many payments the journal claims. A repeat and the write that it repeats are one. */
export function paymentsIn(records) {
  return new Set(records.filter(({ state }) => state === "succeeded").map(({ id, repeats }) => repeats ?? id)).size;
}
