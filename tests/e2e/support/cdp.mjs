// A user whose key is at CDP: one node, stand-in, home folder and proxy, which outlive any one server.

import assert from "node:assert/strict";
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";

import { parseEther, parseTransaction, toHex } from "viem/utils";

import { NETWORKS, startCdp } from "../../../fixtures/mineswap/cdp.mjs";
import { newAddress, startAnvil } from "./anvil.mjs";
import { connect } from "./client.mjs";
import { run, runOnTerminal } from "./command.mjs";
import { compiled } from "./contracts.mjs";
import { wireEvm } from "./evm-gate.mjs";
import { stall } from "./proxy.mjs";
import { startRpcProxy } from "./rpc-proxy.mjs";
import { scratchEnvironment } from "./scratch.mjs";
import { leftToday } from "./wallet.mjs";

export const ACCOUNT = "mineswap-agent";

/** Gives a stand-in that lasts as long as the test, and an `env` that keeps chaingate from Coinbase. */
export async function standIn(t, options) {
  const cdp = await startCdp(options);
  t.after(() => cdp.close());
  return { cdp, env: { ...scratchEnvironment(t), CHAINGATE_CDP_URL: cdp.url } };
}

export function variablesFor({ apiKeyId, apiKeySecret, walletSecret }) {
  return { CDP_API_KEY_ID: apiKeyId, CDP_API_KEY_SECRET: apiKeySecret, CDP_WALLET_SECRET: walletSecret };
}

/** Fails if `text` holds any part of either secret, or of a token that CDP was sent. */
export function assertNoSecret(cdp, text) {
  const { apiKeySecret, walletSecret } = cdp.credentials;
  const tokens = cdp.requests.flatMap(({ headers }) => [headers.authorization, headers["x-wallet-auth"]]).filter(Boolean);
  const keys = [apiKeySecret.replace(/-----.*-----/g, ""), walletSecret].flatMap((secret) => secret.match(/[\w+/]{16}/g));
  for (const part of [...keys, ...tokens.map((token) => token.slice(-16))]) assert.ok(!text.includes(part), "a secret was shown");
}

/**
 * Writes a config whose signer is `ACCOUNT`. Gives what `wireEvm` does, and `cdp`.
 * `signer` holds further settings of `[evm.cdp]`, and the other options are those of `wireEvm`.
 */
export async function wireCdp(t, anvil, { keyForm, signer, evm, ...options } = {}) {
  const { cdp, env } = await standIn(t, { anvil, keyForm });
  const tables = { "evm.cdp": { account: ACCOUNT, credentials_file: "cdp.json", ...signer } };
  const wiring = await wireEvm(t, anvil, { ...options, account: null, evm: { allow_writes: true, ...evm }, tables, env });
  return { ...wiring, cdp, credentialsFile: wiring.file("cdp.json", JSON.stringify(cdp.credentials)) };
}

/** An account with 10 ETH and 1,000 TOK, listed as `tok` with 5 a day to spend. It has used `nonce` nonces. */
export async function openCdpPurse(t, { network = "base", nonce = 7, keyForm } = {}) {
  const anvil = await startAnvil(t, ["--chain-id", String(NETWORKS[network])]);
  const tok = await anvil.deploy(compiled("PayToken").PayToken, ["TOK", 18]);
  const contracts = { tok: { ...tok, limits: { per_day: "5" } } };
  const wiring = await wireCdp(t, anvil, { keyForm, contracts, proxy: await startRpcProxy(t, anvil) });

  const address = wiring.cdp.addressOf(ACCOUNT);
  await anvil.rpc("anvil_setBalance", address, toHex(parseEther("10")));
  await anvil.rpc("anvil_setNonce", address, toHex(nonce));
  await tok.write("mint", [address, parseEther("1000")]);
  await wiring.pin();
  return new CdpPurse(t, { ...wiring, anvil, tok, address });
}

class CdpPurse {
  payee = newAddress();
  #t;

  constructor(t, parts) {
    this.#t = t;
    Object.assign(this, parts);
  }

  serve() {
    return connect(this.#t, this.args, { env: this.env });
  }

  /** Runs `resolve` at a terminal, and types each line at the next prompt. */
  resolve(id, ...lines) {
    const typed = { toString: () => lines.shift() ?? "" };
    return runOnTerminal(this.#t, ["resolve", id, ...this.args], { prompt: /(failed|cancel|yes)[^\n]*: $/, typed, env: this.env });
  }

  /** The tool and the arguments of a transfer. */
  payment(tokens = "3") {
    return ["tok_transfer", { to: this.payee, value: `${tokens} TOK` }];
  }

  /** What CDP was asked to send, decoded, each with its idempotency `key`. */
  sends() {
    return this.cdp.requestsTo("send").map(({ body, idempotencyKey }) => ({
      nonce: 0,
      ...parseTransaction(body.transaction),
      network: body.network,
      key: idempotencyKey,
    }));
  }

  /** Resolves to every record, newest first. */
  async history() {
    const { status, stdout, stderr } = await this.chaingate("history", "--json");
    assert.equal(status, 0, stderr);
    return JSON.parse(stdout).writes;
  }

  /** Every byte of the journal's files, as text. */
  journalText() {
    const folder = join(this.env.XDG_STATE_HOME, "chaingate");
    const files = readdirSync(folder).filter((name) => name.startsWith("journal.sqlite")).map((name) => join(folder, name));
    return files.filter(existsSync).map((file) => readFileSync(file, "latin1")).join("");
  }

  /** What a server says of the first write, beside what the token saw. */
  async reckon(server) {
    const { writes } = await server.result("write_status");
    return [writes.at(-1).state, await this.tok.read("balanceOf", [this.payee]), await leftToday(server, "tok")];
  }

  /** Approves a payment in a new server, and kills that server while CDP has the request. Gives `id`, and `deliver` to send it late. */
  async crashSending({ delivered }) {
    const server = await this.serve();
    const caught = new Promise((resolve) => {
      this.cdp.misbehave("send", async (proceed) => {
        if (delivered) await proceed();
        resolve(proceed);
        return stall();
      });
    });
    const answered = server.approve(...this.payment()).then((answer) => assert.fail(JSON.stringify(answer)));
    const deliver = await Promise.race([caught, answered]);
    await server.kill();
    const [{ id }] = await this.history();
    return { id, deliver };
  }
}

/** What `reckon` gives after a payment of 3 TOK. */
export const PAID = ["succeeded", parseEther("3"), "2 TOK"];
export const UNSETTLED = ["unknown", 0n, "2 TOK"];
export const NEVER_RAN = ["never_ran", 0n, "5 TOK"];

/** Resolves to the policy that `cdp render` prints for a wallet. */
export async function renderPolicy(t, wallet, ...options) {
  const { env } = await standIn(t);
  const { status, stdout, stderr } = await run(t, ["cdp", "render", "--wallet", wallet, ...options], { env });
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}

/** MineSwap's contracts on Base. */
export const BASE = {
  v1: "0x7f0f058c731b479A214dA459a1AC4CF98d568Bf0",
  v2: "0xE4cB28BcBA75899764cd8B5c52a51f20B29afEE9",
  bg: "0x36b712A629095234F2196BbB000D1b96C12Ce78e",
  usdc: "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913",
  weth: "0x4200000000000000000000000000000000000006",
  entry: "0xF121e113330A2ede61c81B8887b7092F03566037",
  nft: "0x4F8f97e10E2D89Bc118d6fdfe74d1C96A821E4e3",
};

/** What a login can say: war-auth in both wordings, then a new play session and a takeover. */
export const STATEMENTS = [
  "Sign in to MineSwap to play your Gold Mine #68. This is a free signature, not a transaction; it can't move your tokens or NFTs, and it expires in 5 minutes.",
  "BaseGold war session for goldmine #68 (stack -).",
  "MineSwap play session for this device.",
  "MineSwap play session for this device, replacing the session on any other device.",
];

export function loginText(wallet, statement) {
  return `www.mineswap.app wants you to sign in with your Ethereum account:
${wallet}

${statement}

URI: https://www.mineswap.app
Version: 1
Chain ID: 8453
Nonce: abcDEF1234567890
Issued At: 2026-10-31T14:00:00.000Z
Expiration Time: 2026-10-31T14:05:00.000Z`;
}
