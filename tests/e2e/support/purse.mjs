// A user with money on a chain of their own: one node, home folder, funded key and proxy, which outlive any one server.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { keccak256, parseEther, parseTransaction } from "viem/utils";

import { newAddress, startAnvil } from "./anvil.mjs";
import { connect } from "./client.mjs";
import { runOnTerminal } from "./command.mjs";
import { compiled } from "./contracts.mjs";
import { wireEvm } from "./evm-gate.mjs";
import { assertError } from "./gate.mjs";
import { stall } from "./proxy.mjs";
import { calls, fails, isBroadcast, startRpcProxy } from "./rpc-proxy.mjs";
import { scratchEnvironment } from "./scratch.mjs";

export const sideBySide = { concurrency: 3 };
/** `PayToken.Quirk`. */
export const QUIRK = { none: 0, paused: 1, returnsFalse: 2, returnsNothing: 3, logsNothing: 4, chargesDouble: 5, chargesATenth: 6, falseWhenShort: 7 };

/** A purse with 10 ETH and 1,000 TOK, listed as `tok`. `settings` are those of `configure`. */
export async function openPurse(t, settings) {
  const purse = await fundedPurse(t);
  await purse.configure(settings);
  return purse;
}

/** A purse that also lists `shop`, which sells 2 of the unlisted token `gem` for 1.5 TOK and may take `allowance` TOK. */
export async function openShop(t, settings, { goods = "GEM", allowance = "100" } = {}) {
  const purse = await fundedPurse(t);
  const gem = await purse.deployToken(goods, 18);
  const shop = await purse.anvil.deploy(compiled("PayShop").PayShop, [purse.tok.address, gem.address]);
  const setTerms = (price, quantity) => shop.write("setTerms", [parseEther(price), parseEther(quantity)]);
  await setTerms("1.5", "2");
  await purse.tok.write("setAllowance", [purse.address, shop.address, parseEther(allowance)]);

  purse.listed.shop = shop;
  await purse.configure(settings);
  return Object.assign(purse, { gem, shop, setTerms, takings: () => purse.tok.read("balanceOf", [shop.address]) });
}

/** A purse that pays its `payee` without asking, up to 5 a call and 20 a day of TOK and of ETH. */
export async function openUnattendedPurse(t, { limits, chain } = {}) {
  const purse = await fundedPurse(t);
  const unattended = { approval: "within-limits", limits: { per_call: "5", per_day: "20", recipients: [purse.payee], ...limits } };
  await purse.configure({ tok: unattended, chain: { ...unattended, ...chain } });
  return purse;
}

/** A purse that is not configured yet. `args` are anvil's options. */
export async function fundedPurse(t, args) {
  const anvil = await startAnvil(t, args);
  const purse = new Purse(t, anvil, await anvil.newAccount(parseEther("10")), await startRpcProxy(t, anvil));
  purse.tok = purse.listed.tok = await purse.deployToken("TOK", 18, parseEther("1000"));
  return purse;
}

class Purse {
  payee = newAddress();
  /** The contracts that every config lists. */
  listed = {};
  #t;
  #wiring;

  constructor(t, anvil, account, proxy) {
    this.#t = t;
    Object.assign(this, { anvil, account, proxy, address: account.address, env: scratchEnvironment(t) });
  }

  async deployToken(symbol, decimals, held = 0n) {
    const token = await this.anvil.deploy(compiled("PayToken").PayToken, [symbol, decimals]);
    if (held > 0n) await token.write("mint", [this.address, held]);
    return token;
  }

  /** Rewrites the config file and pins it. Besides the options named here, each key is a contract and its settings. */
  async configure({ chain, tables, extra, ...named } = {}) {
    const contracts = { ...this.listed };
    for (const [name, settings] of Object.entries(named)) contracts[name] = { ...contracts[name], ...settings };
    const { account, proxy, env } = this;
    this.#wiring = await wireEvm(this.#t, this.anvil, { account, proxy, env, contracts, chain, tables, extra });
    if (Object.keys(contracts).length > 0) await this.#wiring.pin();
  }

  /** Starts a server. `options` are those of `connect`. */
  serve(args = [], options = {}) {
    return connect(this.#t, [...this.#wiring.args, ...args], { ...options, env: this.env });
  }

  run(...words) {
    return this.#wiring.chaingate(...words);
  }

  /** Runs a command at a terminal, and types each line at the next `prompt`. */
  type(words, prompt, ...lines) {
    // Each prompt turns this into text anew, and so takes the next line.
    const typed = { toString: () => lines.shift() ?? "" };
    return runOnTerminal(this.#t, [...words, ...this.#wiring.args], { prompt, typed, env: this.env });
  }

  /** Resolves to every record, newest first. */
  async history() {
    const { status, stdout, stderr } = await this.run("history", "--json");
    assert.equal(status, 0, stderr);
    return JSON.parse(stdout).writes;
  }

  /** The arguments of a transfer. */
  payment(tokens) {
    return { to: this.payee, value: `${tokens} TOK` };
  }

  /** The arguments of an approval. */
  allowance(tokens, spender = this.shop.address) {
    return { spender, value: `${tokens} TOK` };
  }

  /** Resolves to the TOK that the payee holds, by the node's own word. */
  received() {
    return this.tok.read("balanceOf", [this.payee]);
  }

  /** Resolves to the next nonce, which counts what waits in the node's pool too. */
  async nonce() {
    return Number(await this.anvil.rpc("eth_getTransactionCount", this.address, "pending"));
  }

  /** The distinct transactions that reached the proxy, decoded. */
  broadcasts() {
    return this.proxy.broadcasts().map((raw) => ({ nonce: 0, ...parseTransaction(raw), raw, hash: keccak256(raw) }));
  }

  async advanceTime(seconds) {
    await this.anvil.rpc("evm_increaseTime", seconds);
    await this.anvil.rpc("evm_mine");
  }

  /** Leaves transactions in the pool until the returned function is called, which mines them. */
  async stopMining() {
    await this.anvil.rpc("evm_setAutomine", false);
    return async () => {
      await this.anvil.rpc("evm_mine");
      await this.anvil.rpc("evm_setAutomine", true);
    };
  }

  /** Resolves once the node has `count` of the purse's transactions, mined or not. */
  async untilNodeHas(count) {
    const deadline = performance.now() + 15_000;
    while ((await this.nonce()) < count) {
      assert.ok(performance.now() < deadline, `the node never had ${count} transactions`);
      await sleep(20);
    }
  }

  /** Keeps the next broadcast, or `all` until `restore`, from being answered. Resolves to its `hash`, and `deliver` to send it on late. */
  catchBroadcast({ delivered, all = false }) {
    return new Promise((caught) => {
      const restore = this.proxy.intercept(isBroadcast, async (forward, { params: [raw] }) => {
        if (!all) restore();
        if (delivered) await forward();
        caught({ hash: keccak256(raw), deliver: forward, restore });
        return stall();
      });
    });
  }

  /** Approves a call in a new server, and kills that server while the broadcast is out. Also gives the write's `id`. */
  async crashSending(tool, args, { delivered }) {
    const server = await this.serve();
    const caught = this.catchBroadcast({ delivered, all: true });
    const answered = server.approve(tool, args).then((answer) => assert.fail(JSON.stringify(answer)));
    const broadcast = await Promise.race([caught, answered]);
    const [{ id }] = await this.history();
    await server.kill();
    broadcast.restore();
    return { ...broadcast, id };
  }

  /** Makes a call that must be refused with nobody asked, nothing broadcast and no nonce used. Resolves to the error. */
  async assertRefused(server, code, tool, args) {
    const activity = async () => [server.forms.length, this.proxy.requests.filter(isBroadcast).length, await this.nonce()];
    const earlier = await activity();
    const error = assertError(await server.call(tool, args), code);
    assert.deepEqual(await activity(), earlier);
    return error;
  }
}

/** From now on the purse's node does not know these methods. */
export function lacking({ proxy }, ...methods) {
  for (const method of methods) proxy.intercept(calls(method), fails(-32601, `the method ${method} does not exist`));
}

/** From now on the purse's node shows no effects: it has no `eth_simulateV1`, and takes no state overrides. */
export function blind(purse) {
  lacking(purse, "eth_simulateV1");
  purse.proxy.intercept(({ method, params }) => method === "eth_call" && params.length > 2, fails(-32602, "too many arguments, want at most 2"));
}

/** The wei in the first amount of ETH that a text names. */
export const weiIn = (text) => parseEther(text.match(/([\d.]+) ETH/)[1]);
