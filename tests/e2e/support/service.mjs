// A machine on which the user `agent` pays on both chains, and the operator who then installs the service.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { newAddress, startAnvil } from "./anvil.mjs";
import { eventually } from "./browser.mjs";
import { connect } from "./client.mjs";
import { newKey } from "./keys.mjs";
import { OWN_BINARY, startMachine } from "./machine.mjs";
import { newPrincipal, ownPlay } from "./play.mjs";
import { isCall, startProxy } from "./proxy.mjs";
import { startRpcProxy } from "./rpc-proxy.mjs";
import { learnFrom } from "./secrets.mjs";
import { toml } from "./toml.mjs";

export const SERVICE = { binary: "/usr/local/bin/chaingate", socket: "/run/chaingate/chaingate.sock", home: "/var/lib/chaingate" };
export const CONFIG = `${SERVICE.home}/.config/chaingate/config.toml`;

/** Types each answer once its question has come, in turn. */
export async function answer({ child, output }, ...exchanges) {
  let read = 0;
  for (const [question, typed] of exchanges) {
    await eventually(question, () => question.test(output.stdout.slice(read)) || (child.exitCode !== null && assert.fail(output.stdout)));
    read = output.stdout.length;
    child.stdin.write(`${typed}\n`);
  }
}

/** Each chain's `payee` may be paid 5 a call and 20 a day unasked. */
export async function newAgent(t) {
  // They must leave before their machine ends.
  const clients = [];
  t.after(() => Promise.all(clients.map((it) => it.close())));
  const [machine, play, anvil] = await Promise.all([startMachine(t), ownPlay(t), startAnvil(t)]);
  const [icProxy, evmProxy, key, account] = [await startProxy(t, play), await startRpcProxy(t, anvil), newKey(t), await anvil.newAccount()];
  const [principal, address] = [newPrincipal(), newAddress()];
  const limited = (payee) => ({ approval: "within-limits", limits: { per_call: "5", per_day: "20", recipients: [payee] } });
  await play.ledger.fund(key.principal);
  learnFrom("key", account.privateKey);

  const write = (path, content) => machine.must("agent", `umask 077; mkdir -p "$(dirname ${path})"; cat >${path}`, content);
  write("~/agent.pem", readFileSync(key.path));
  write("~/agent.key", account.privateKey);
  write("~/abis/thing.abi", "function peek() view returns (uint256)");
  write("~/.config/chaingate/config.toml", toml({
    ic: { network: icProxy.url, identity: "~/agent.pem" },
    canisters: { ledger: { id: play.ledger.id, module_hash: play.ledger.moduleHash, ...limited(principal) } },
    evm: { key_file: "~/agent.key", allow_writes: true },
    chains: { dev: { rpc_url: evmProxy.url, chain_id: anvil.chainId, ...limited(address) } },
    contracts: { thing: { chain: "dev", address: newAddress(), abi: "~/abis/thing.abi" } },
  }));

  const chains = [
    { name: "ledger", tool: "ledger_icrc1_transfer", symbol: "PLAY", payee: principal, stranger: newPrincipal(), field: "amount", held: (it) => play.ledger.balance(it), unit: 10n ** 8n },
    { name: "dev", tool: "dev_send", symbol: "ETH", payee: address, stranger: newAddress(), field: "value", held: (it) => anvil.balanceOf(it), unit: 10n ** 18n },
  ].map((it) => ({
    ...it,
    payment: (coins, to = it.payee) => ({ to, [it.field]: `${coins} ${it.symbol}` }),
    received: async () => Number((await it.held(it.payee)) / it.unit),
  }));

  /** A client of `user`'s. Without `args`, it goes through the relay. */
  async function client({ user = "agent", args = [SERVICE.binary, "--connect", SERVICE.socket], variables, ...options } = {}) {
    const [command, ...words] = machine.as(user, variables);
    return clients[clients.push(await connect(t, [...words, ...args], { command, ...options })) - 1];
  }

  return {
    machine, play, anvil, key, account, chains, client, icProxy, write,
    /** A client of a chaingate that runs as the agent's own user. */
    ownClient: () => client({ args: [OWN_BINARY, "--network", icProxy.url] }),
    /** Starts `sudo chaingate service install` at a terminal. */
    install: (...options) => machine.onTerminal("root", [OWN_BINARY, "service", "install", ...options], { SUDO_USER: "agent" }),
    /** How many writes have reached either chain. */
    sent: () => icProxy.requests.filter((it) => isCall(it) && it.method === "icrc1_transfer").length + evmProxy.broadcasts().length,
  };
}

export const QUESTIONS = { plan: /check each limit[^]*yes/, ic: /key of ic.identity \([^]*keep: /, evm: /key of evm.key_file \(0x[^]*keep: /, passkey: /enrol a passkey now.*: / };

/** Installs the service with the agent's own keys and no passkey. Resolves to all that was printed. */
export async function installKeeping(agent) {
  const terminal = agent.install();
  await answer(terminal, [QUESTIONS.plan, "yes"], [QUESTIONS.evm, "keep"], [QUESTIONS.ic, "keep"], [QUESTIONS.passkey, "no"]);
  const { status, stdout } = await terminal.finished;
  assert.equal(status, 0, stdout);
  return stdout;
}
