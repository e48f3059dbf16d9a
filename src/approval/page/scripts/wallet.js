// @ts-check
// The person's own wallet, found by EIP-6963 and asked by EIP-1193.

import { post } from "./passkey.js";

/** @typedef {{ request(asked: { method: string, params?: unknown[] }): Promise<any> }} Provider */

/**
 * Offers a choice in `form` if there are several. Gives a function that readies the chosen one.
 * @param {HTMLFormElement} form
 * @param {{ address: string, chainId: string }} wanted
 * @returns {() => Promise<Provider>}
 */
export function discover(form, { address, chainId }) {
  /** @type {Map<string, Provider>} */
  const providers = new Map();
  const select = document.createElement("select");
  const label = document.createElement("label");
  label.append("Wallet", select);

  addEventListener("eip6963:announceProvider", (event) => {
    const { info, provider } = /** @type {CustomEvent} */ (event).detail;
    if (providers.has(info.uuid)) return;
    providers.set(info.uuid, provider);
    select.add(new Option(info.name, info.uuid));
    if (providers.size > 1) form.prepend(label);
  });
  dispatchEvent(new Event("eip6963:requestProvider"));

  return async () => {
    const provider = providers.get(select.value);
    if (!provider) throw new Error("This browser has no wallet. Install or unlock one, and load the page again.");
    /** @type {string[]} */
    const accounts = await provider.request({ method: "eth_requestAccounts" });
    if (!accounts.some((it) => it.toLowerCase() === address.toLowerCase())) throw new Error(`Connect the account ${address} in your wallet, and approve again.`);
    const isThere = async () => BigInt(await provider.request({ method: "eth_chainId" })) === BigInt(chainId);
    if (!(await isThere())) await provider.request({ method: "wallet_switchEthereumChain", params: [{ chainId }] });
    if (!(await isThere())) throw new Error(`Switch your wallet to chain ${BigInt(chainId)}, and approve again.`);
    return provider;
  };
}

/**
 * Passes on the transaction or the typed data that is due, if one is, and reports what the wallet says.
 * @param {Provider} provider
 */
export async function relay(provider) {
  const transaction = await (await post("/wallet")).json();
  if (!transaction) return;
  const report = (/** @type {object} */ answer) => post("/wallet", { method: "PUT", keepalive: true, headers: { "content-type": "application/json" }, body: JSON.stringify(answer) });
  // The wallet can still send it once this tab is gone, so that is no refusal.
  const leave = () => report({});
  addEventListener("pagehide", leave);
  const { from, typedData } = transaction;
  const sent = provider.request(typedData ? { method: "eth_signTypedData_v4", params: [from, typedData] } : { method: "eth_sendTransaction", params: [transaction] });
  const answer = await sent.then((it) => (typedData ? { signature: it } : { hash: it }), (error) => ({ code: Number(error?.code) }));
  removeEventListener("pagehide", leave);
  await report(answer);
}
