// The official `icp` command line, as an independent client. It never sees the user's own settings
// or keys, sends no telemetry, and is always told which loopback network to use.

import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

import { watchFolder } from "./leaks.mjs";
import { ROOT, loopback } from "./sandbox.mjs";

/** npm installs it on x86-64 Linux. Anywhere else it has to be on the PATH. */
const PINNED = join(ROOT, "node_modules/@icp-sdk/icp-cli-linux-x64/bin/icp");
const ICP = existsSync(PINNED) ? PINNED : "icp";

/** Each method resolves to what `icp` printed, and rejects with its error output. */
export function icpFor(replica, variables) {
  const home = mkdtempSync(join(tmpdir(), "chaingate-icp-"));
  watchFolder(home);
  mkdirSync(join(home, "settings"));
  const settings = { v: 1, "telemetry-enabled": false, "update-check": "disabled" };
  writeFileSync(join(home, "settings/settings.json"), JSON.stringify(settings));

  async function run(...args) {
    const env = { PATH: process.env.PATH, HOME: home, ICP_HOME: home, DO_NOT_TRACK: "1", ...variables };
    try {
      const { stdout } = await promisify(execFile)(ICP, args, { cwd: home, env, timeout: 60_000 });
      return stdout.trim();
    } catch (error) {
      if (error.code === "ENOENT") error.message = "icp is missing. Run `npm ci`, or put icp on the PATH";
      if (error.stderr?.includes("libdbus")) error.message = "icp needs libdbus. On Debian, install libdbus-1-3";
      throw error;
    }
  }

  /** Runs `icp canister ...` against the replica. */
  function canister(args, { identity = "anonymous", rootKey = replica.rootKey } = {}) {
    return run("canister", ...args, "-n", loopback(replica.url), "-k", rootKey, "--identity", identity);
  }

  return {
    /** Its `ICP_HOME`. */
    home,
    run,
    canister,
    /** `args` is Candid text. */
    call: (id, method, args = "()", options) => canister(["call", id, method, args], options),
    query: (id, method, args = "()", options) => canister(["call", id, method, args, "--query"], options),

    /** Makes a throwaway secp256k1 key. */
    async newIdentity(name) {
      await run("identity", "new", name, "--storage", "plaintext");
      const principal = await run("identity", "principal", "--identity", name);
      return { principal, pem: `${await run("identity", "export", name)}\n` };
    },

    remove: () => rmSync(home, { recursive: true, force: true }),
  };
}
