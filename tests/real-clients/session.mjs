// A real client with the entry that `chaingate install` writes, a wallet on a sandbox, and a browser.

import { join } from "node:path";

import { browserCommand, eventually } from "../e2e/support/browser.mjs";
import { homeWith } from "../e2e/support/install.mjs";
import { ownPlay } from "../e2e/support/play.mjs";
import { TRANSFER, openWallet } from "../e2e/support/wallet.mjs";
import { REAL_CLIENTS } from "./clients.mjs";
import { LAST_WORDS, startModel } from "./model.mjs";
import { openTerminal } from "./terminal.mjs";

export const THE_END = new RegExp(LAST_WORDS);
export const paying = (wallet, rest) => [TRANSFER, wallet.payment("1.5", rest)];
/** Follows the write that the last result names, as its message says to. */
export const following = (results) => ["write_status", { id: /id (\w{16})/.exec(results.at(-1))[1], wait: 45 }];

/** `script(wallet)` gives the model's calls. `mode` is "interactive" or "headless". */
export async function openSession(t, name, script, { mode = "interactive", install = [], hasBrowser = true, settings } = {}) {
  const [client, wallet, browser] = [REAL_CLIENTS[name], await openWallet(t, await ownPlay(t)), browserCommand(t)];
  wallet.configure(settings?.(wallet));
  const model = await startModel(t, script(wallet), client.prefix);
  const home = homeWith(t, name, client.file(model.url, wallet.env.HOME), wallet.env);
  await home.install(["--config", join(wallet.configFolder, "config.toml"), "--allow-reads", ...install]);
  const env = { ...wallet.env, ...client.env(model.url), ...(hasBrowser && { BROWSER: browser.command }) };
  // The screen must outlast a headless run.
  const terminal = openTerminal(t, ["sh", "-c", '"$@"; sleep 600', "sh", client.program, ...client[mode]], env);
  const page = () => eventually("the page", () => browser.urls()[0]);
  return Object.assign(terminal, { wallet, model, page, urls: browser.urls });
}
