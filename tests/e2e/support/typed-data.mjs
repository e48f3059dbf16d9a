// EIP-712 messages, as their standards give them.

import { randomBytes } from "node:crypto";

import { privateKeyToAccount } from "viem/accounts";
import { toHex } from "viem/utils";

import { CHAIN_ID } from "./anvil.mjs";
import { spelled } from "./market.mjs";

/** In the year 2096. */
export const LATER = 4_000_000_000n;

/** Each type is given as its members are declared. */
export function typedData(domain, declared, message) {
  const members = (text) => text.split(",").map((member) => member.trim().split(" ")).map(([type, name]) => ({ name, type }));
  const types = Object.fromEntries(Object.entries(declared).map(([name, text]) => [name, members(text)]));
  return { domain, types, primaryType: Object.keys(declared)[0], message };
}

export const domainOf = ({ address }, named = { name: "USD Coin", version: "1" }) => ({ ...named, chainId: CHAIN_ID, verifyingContract: address });

export const permit = (domain, message) =>
  typedData(domain, { Permit: "address owner, address spender, uint256 value, uint256 nonce, uint256 deadline" }, { nonce: 0n, deadline: LATER, ...message });

export const authorization = (domain, message) =>
  typedData(
    domain,
    { TransferWithAuthorization: "address from, address to, uint256 value, uint256 validAfter, uint256 validBefore, bytes32 nonce" },
    { validAfter: 0n, validBefore: LATER, nonce: toHex(randomBytes(32)), ...message },
  );

export const signing = (target, typed) => ["sign_typed_data", { target, typed_data: spelled(typed) }];

export const byViem = ({ privateKey }, typed) => privateKeyToAccount(privateKey).signTypedData(typed);
