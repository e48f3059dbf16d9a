// @ts-check
// The least that a Node server can do to read an ERC-20: `evm.mjs URL ADDRESS`.

import { createPublicClient, erc20Abi, getAddress, http } from "viem";

import { serve } from "./serve.mjs";

const [url, address] = process.argv.slice(2);
const client = createPublicClient({ transport: http(url) });
const token = { address: getAddress(address), abi: /** @type {import("viem").Abi} */ (erc20Abi) };

await serve(
  async () => erc20Abi.flatMap((item) => (item.type === "function" && item.stateMutability === "view" ? [item.name] : [])),
  (functionName, args) => client.readContract({ ...token, functionName, args: Object.values(args) }),
);
