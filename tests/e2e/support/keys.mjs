// Throwaway keys, made by openssl.

import { execFileSync } from "node:child_process";
import { createPublicKey } from "node:crypto";

import { Principal } from "@icp-sdk/core/principal";

import { scratchFile } from "./scratch.mjs";

export const ANONYMOUS = "2vxsx-fae";

/** Gives what `openssl` printed. */
export function openssl(command, input) {
  return execFileSync("openssl", command.split(" "), { input, encoding: "utf8", stdio: "pipe" });
}

export function principalOf(pem) {
  const publicKey = createPublicKey(pem).export({ type: "spki", format: "der" });
  return Principal.selfAuthenticating(new Uint8Array(publicKey)).toText();
}

export function newKey(t, pem = openssl("genpkey -algorithm ed25519")) {
  return { pem, path: scratchFile(t, "key.pem", pem), principal: principalOf(pem) };
}
