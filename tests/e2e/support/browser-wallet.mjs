// A wallet in the browser: announced as EIP-6963 says, asked as EIP-1193 says, and signing with viem.

import { privateKeyToAccount } from "viem/accounts";
import { toHex } from "viem/utils";

/** Runs in the page. An error crosses from the test as data, since only its message would otherwise. */
function announce({ name, binding }) {
  const request = async (asked) => {
    const { result, error } = await globalThis[binding](asked);
    if (error) throw Object.assign(new Error(error.message), error);
    return result;
  };
  const detail = Object.freeze({ info: { uuid: binding, name, icon: "data:,", rdns: "test.wallet" }, provider: { request } });
  const tell = () => globalThis.dispatchEvent(new CustomEvent("eip6963:announceProvider", { detail }));
  globalThis.addEventListener("eip6963:requestProvider", tell);
  tell();
}

/**
 * Puts a wallet with `account` in a tab, before it goes to the page. It starts on chain 1.
 * `send(transaction, broadcast)` is what it does with a transaction, and gives `{ result }` or `{ error }`.
 * Resolves to the list of the transactions that it is handed.
 */
export async function injectWallet(page, anvil, account, { name = "Wallet", send = (it, broadcast) => broadcast(it) } = {}) {
  const [handed, binding] = [[], `wallet${Buffer.from(name).toString("hex")}`];
  let chainId = "0x1";

  async function broadcast({ to, data, nonce, chainId: id, ...amounts }) {
    const [value, gas, maxFeePerGas, maxPriorityFeePerGas] = ["value", "gas", "maxFeePerGas", "maxPriorityFeePerGas"].map((it) => BigInt(amounts[it]));
    const fields = { to, data, value, gas, maxFeePerGas, maxPriorityFeePerGas, nonce: Number(nonce), chainId: Number(id) };
    return { result: await anvil.rpc("eth_sendRawTransaction", await privateKeyToAccount(account.privateKey).signTransaction(fields)) };
  }

  const methods = {
    eth_requestAccounts: () => ({ result: [account.address.toLowerCase()] }),
    eth_chainId: () => ({ result: chainId }),
    wallet_switchEthereumChain: (wanted) => {
      if (wanted.chainId !== toHex(anvil.chainId)) return { error: { code: 4902, message: "Unrecognized chain" } };
      chainId = wanted.chainId;
      return { result: null };
    },
    eth_signTypedData_v4: async (_, typed) => ({ result: await privateKeyToAccount(account.privateKey).signTypedData(JSON.parse(typed)) }),
    eth_sendTransaction: (transaction) => send(handed[handed.push(transaction) - 1], broadcast),
  };
  await page.exposeFunction(binding, ({ method, params = [] }) => methods[method]?.(...params) ?? { error: { code: 4200, message: "Unsupported" } });
  await page.addInitScript(announce, { name, binding });
  return handed;
}
