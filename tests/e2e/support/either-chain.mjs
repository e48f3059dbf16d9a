// One read and one write on each chain, behind a proxy, so that a test can treat the two alike.

import assert from "node:assert/strict";

import { keccak256 } from "viem/utils";

import { newAddress, sharedAnvil } from "./anvil.mjs";
import { eventually } from "./browser.mjs";
import { run } from "./command.mjs";
import { compiled } from "./contracts.mjs";
import { NO_REPLICA, wireEvm } from "./evm-gate.mjs";
import { sharedReplica, wire } from "./gate.mjs";
import { payment } from "./mirror.mjs";
import { isCall, isQuery, reads } from "./proxy.mjs";
import { calls, isBroadcast } from "./rpc-proxy.mjs";
import { scratchEnvironment } from "./scratch.mjs";

/**
 * Starts a replica for the whole file, and gives a function that wires one test to it: `{ proxy, args, env }`,
 * `read` and `write()` as a tool with its arguments, `sent()` for the ids that the proxy saw, and in `is` a matcher
 * for each stage's requests. No two writes are the same call.
 */
export function canisterChain() {
  const replica = sharedReplica(["mirror"]);
  return async (t) => {
    const { proxy, args, updates } = await wire(t, replica);
    let count = 0;
    return {
      proxy,
      args,
      env: scratchEnvironment(t),
      format: "cbor",
      read: ["mirror_total"],
      write: (rest) => ["mirror_pay", payment(++count, rest)],
      sent: () => updates().map(({ id }) => id),
      /** An answer to a send that leaves its outcome to be asked for. */
      accepted: () => ({ status: 202 }),
      is: {
        start: ({ endpoint }) => endpoint === "status",
        discovery: reads("candid:service"),
        keys: reads("subnet"),
        read: isQuery,
        check: reads("module_hash"),
        send: isCall,
        poll: reads("request_status"),
      },
    };
  };
}

/** As `canisterChain`, with anvil and a token. */
export function contractChain() {
  const anvil = sharedAnvil();
  let deployed, minted;
  return async (t) => {
    const tok = await (deployed ??= anvil.deploy(compiled("PayToken").PayToken, ["TOK", 18]));
    const { proxy, args, env, account, pin } = await wireEvm(t, anvil, { contracts: { tok } });
    // In turn, or two tests would take the same nonce of the deployer's.
    await (minted = Promise.resolve(minted).then(() => tok.write("mint", [account.address, 10n ** 24n])));
    await pin();
    let count = 0;
    return {
      proxy,
      args,
      env,
      format: "json",
      read: ["tok_balanceOf", { arg0: account.address }],
      write: () => ["tok_transfer", { to: newAddress(), value: String(++count) }],
      sent: () => proxy.broadcasts().map((raw) => keccak256(raw)),
      accepted: (answer) => answer,
      is: {
        start: calls("eth_chainId"),
        read: calls("eth_call"),
        check: calls("eth_getCode"),
        send: isBroadcast,
        poll: calls("eth_getTransactionReceipt"),
      },
    };
  };
}

export const bothChains = () => Object.entries({ "a replica": canisterChain(), "an EVM node": contractChain() });

/** The journal holds every write that the proxy saw, in order, and no other as signed. Resolves to their records. */
export async function assertJournalled(t, chain) {
  // With no key and no network it settles nothing, and so shows what the server left.
  const { status, stdout, stderr } = await run(t, ["history", "--json", ...NO_REPLICA], { env: chain.env });
  assert.equal(status, 0, stderr);
  const signed = JSON.parse(stdout).writes.filter((record) => record.request_id).reverse();
  assert.deepEqual(signed.map((record) => record.request_id), chain.sent());
  return signed;
}

/** Answers the next request that matches, and no other. Resolves once it has. */
export function interceptOnce(proxy, matches, answer) {
  return new Promise((resolve) => {
    const restore = proxy.intercept(matches, (forward, request) => {
      restore();
      return Promise.resolve(answer(forward, request)).finally(resolve);
    });
  });
}

/** Resolves to the record of the latest write, once `server` has settled it as `state`. */
export const latestAs = (server, state) =>
  eventually(`a write that is ${state}`, async () => {
    const [latest] = (await server.result("write_status")).writes;
    return latest.state === state && latest;
  });
