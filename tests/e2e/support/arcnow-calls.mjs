// Valid calls of the arcnow.io tools as `[tool, arguments]`, for a test to spoil one thing in.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { toml } from "./toml.mjs";

const TOKEN = { name: "Moon", symbol: "MOON", metadataUri: "ipfs://moon" };

export const quoteBuy = ({ token }, quoteIn = "1", rest = {}) => ["arcnow_quote_buy", { address: token.address, quoteIn, ...rest }];
export const quoteSell = ({ token }, tokensIn = "100", rest = {}) => ["arcnow_quote_sell", { address: token.address, tokensIn, ...rest }];
export const quoteLaunch = (initialBuy = "1", rest = {}) => ["arcnow_quote_launch", { ...TOKEN, initialBuy, ...rest }];

export function buy({ token }, quoteIn = "1", rest = {}) {
  return ["arcnow_buy", { address: token.address, quoteIn, slippageBps: 100, maxTotalCost: quoteIn, ...rest }];
}

export function sell({ token }, tokensIn = "100", rest = {}) {
  return ["arcnow_sell", { address: token.address, tokensIn, slippageBps: 100, ...rest }];
}

export function launch(initialBuy = "1", rest = {}) {
  return ["arcnow_launch", { ...TOKEN, initialBuy, slippageBps: 100, maxTotalCost: initialBuy, acknowledgeIrreversible: true, ...rest }];
}

/** Writes the user's own config file, which is not the one that `wiring.args` name. Gives its path. */
export function writeOwnConfig({ env }, settings) {
  const folder = join(env.XDG_CONFIG_HOME, "chaingate");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(join(folder, "config.toml"), toml(settings), { mode: 0o600 });
  return join(folder, "config.toml");
}
