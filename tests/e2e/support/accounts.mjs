// Accounts in each of their spellings, worked out from the standards and not by chaingate's code.

import { createHash, randomBytes } from "node:crypto";
import { crc32 } from "node:zlib";

import { Principal, base32Encode } from "@icp-sdk/core/principal";

/** The minting account of both ledger fixtures. */
export const MINTER = "rrkah-fqaaa-aaaaa-aaaaq-cai";

/** A principal that nobody has paid yet. */
export const stranger = () => Principal.selfAuthenticating(new Uint8Array(randomBytes(32))).toText();

/** A subaccount's 64 digits, from those that are not leading zeros. */
export const subaccount = (digits = "") => digits.padStart(64, "0");

/** An ICRC-1 `Account` as the agent encodes and decodes it. */
export function account(owner, digits) {
  return { owner: Principal.from(owner), subaccount: digits ? [new Uint8Array(Buffer.from(subaccount(digits), "hex"))] : [] };
}

export function accountText(owner, digits) {
  return `${owner}-${base32Encode(checksum(bytesOf(owner, digits)))}.${digits}`;
}

/** The 64 digits by which ICP's older methods know an account. */
export function accountIdentifier(owner, digits) {
  const hash = createHash("sha224").update("\naccount-id").update(bytesOf(owner, digits)).digest();
  return Buffer.concat([checksum(hash), hash]).toString("hex");
}

/** The same hex with another last digit. */
export const mistyped = (hex) => hex.slice(0, -1) + (hex.endsWith("1") ? "2" : "1");

function bytesOf(owner, digits) {
  return Buffer.concat([Principal.from(owner).toUint8Array(), Buffer.from(subaccount(digits), "hex")]);
}

function checksum(bytes) {
  const sum = Buffer.alloc(4);
  sum.writeUInt32BE(crc32(bytes));
  return sum;
}
