// Gives a test a replica to talk to: `{ url, rootKey, stop }`, with the root key in hex.

import { once } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { HttpAgent } from "@icp-sdk/core/agent";

import { spawnWatched, untraced } from "./leaks.mjs";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
export const BINARY = resolve(ROOT, process.env.CHAINGATE_BIN ?? "target/debug/chaingate");

/** The real replica at CHAINGATE_TEST_REPLICA if that is set, and otherwise a new sandbox. */
export async function startReplica() {
  const url = process.env.CHAINGATE_TEST_REPLICA;
  if (!url) return startSandbox();

  const rootKey = await HttpAgent.createSync({ host: loopback(url) }).fetchRootKey();
  return { url: loopback(url), rootKey: Buffer.from(rootKey).toString("hex"), stop: async () => {} };
}

/**
 * A new sandbox, for tests that need what only a sandbox has: `canisters.ledger` and `advanceTime`.
 * `args` are further options of `chaingate sandbox`.
 */
export async function startSandbox(args = []) {
  const child = spawnWatched(BINARY, ["sandbox", "--port", "0", ...args], { env: {}, stdio: ["ignore", "pipe", "pipe"] });
  createInterface({ input: child.stderr }).on("line", (line) => process.stderr.write(untraced(`${line}\n`, {})));
  const kill = () => child.kill();
  process.once("exit", kill);
  const exited = once(child, "exit").finally(() => process.off("exit", kill));

  const [line] = await Promise.race([
    once(createInterface({ input: child.stdout }), "line"),
    exited.then(([status]) => Promise.reject(new Error(`the sandbox exited with status ${status}`))),
  ]);
  const { url, root_key: rootKey, canisters } = JSON.parse(line);

  return {
    url,
    rootKey,
    canisters,

    /** Resolves to the sandbox's new time, in nanoseconds. */
    async advanceTime(seconds) {
      const response = await fetch(`${url}/sandbox/advance-time`, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify({ seconds }),
      });
      if (!response.ok) throw new Error(`the clock did not advance: ${await response.text()}`);
      return BigInt((await response.json()).time);
    },

    /** Keeps each new call at `status`. Without one, lets them all run to their end. */
    async holdCalls(status = null) {
      const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ status }) };
      const response = await fetch(`${url}/sandbox/hold-calls`, post);
      if (!response.ok) throw new Error(`calls are not held: ${await response.text()}`);
    },

    /** Resolves to the exit status. */
    async stop(signal = "SIGTERM") {
      child.kill(signal);
      return (await exited)[0];
    },
  };
}

/** Tests create canisters and trust a fetched root key, so they refuse any other host. */
export function loopback(url) {
  const { hostname, origin } = new URL(url);
  if (!["127.0.0.1", "localhost", "[::1]"].includes(hostname)) {
    throw new Error(`tests run only against loopback, and ${url} is not`);
  }
  return origin;
}
