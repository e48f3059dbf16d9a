// The limits on the operator's own files, and the proof that the cap on memory bites.

import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { limitOf, past, quickly } from "../support/limits.mjs";
import { run } from "../support/command.mjs";
import { NO_REPLICA } from "../support/evm-gate.mjs";
import { newKey } from "../support/keys.mjs";
import { writeUnder } from "../support/project.mjs";
import { scratchEnvironment, scratchFile, scratchFolder } from "../support/scratch.mjs";

const NO_NODE = "http://127.0.0.1:1";

/** Loads the options and the files that they name, and contacts nothing. */
const load = (t, args, env) => quickly(run(t, ["install", "cursor", "--print", ...args, ...NO_REPLICA], { env }));
const config = (t, text) => ["--config", scratchFile(t, "config.toml", text)];

async function assertStops(outcome, words) {
  const { status, stderr } = await outcome;
  assert.equal(status, 2, stderr);
  assert.match(stderr, words);
}

/** Each of `uses` runs chaingate with a file of blanks. At the limit it may be refused only for what it holds. */
const files = (...uses) => async (t, most) => {
  for (const use of uses) {
    await assertStops(use(t, scratchFile(t, "file", " ".repeat(most + 1))), new RegExp(`larger than ${most} bytes`));
    assert.doesNotMatch((await use(t, scratchFile(t, "file", " ".repeat(most)))).stderr, /larger than/);
  }
};
const flag = (name, ...rest) => (t, path) => load(t, [name, path, ...rest]);
const keystoreAt = (t, keystore, password = scratchFile(t, "password", "a password")) =>
  load(t, config(t, `[evm]\nkeystore = "${keystore}"\npassword_file = "${password}"`));

past("The config file", files(flag("--config")));
past("An `rpc_url_file`", files((t, path) => load(t, config(t, `[chains.dev]\nchain_id = 1\nrpc_url_file = "${path}"`))));
past("An `--http-token-file`", files((t, path) => run(t, ["--http", "127.0.0.1:0", "--http-token-file", path, ...NO_REPLICA])));
past("The MineSwap agent kit's config", files(flag("--mineswap-config", "--venue", "mineswap", "--rpc-url", NO_NODE)));

past("An arcnow network file or MineSwap stand-ins file", files(
  flag("--arcnow-network", "--venue", "arcnow", "--rpc-url", NO_NODE),
  flag("--mineswap-stand-ins", "--venue", "mineswap", "--rpc-url", NO_NODE),
));

past("A key, keystore, password or credentials file", files(
  flag("--identity"),
  flag("--evm-key-file"),
  keystoreAt,
  (t, path) => keystoreAt(t, scratchFile(t, "keystore", "{}"), path),
  (t, path) => load(t, config(t, `[evm.cdp]\naccount = "agent"\ncredentials_file = "${path}"`)),
));

past("A target's name", async (t, most) => {
  const named = (length) => load(t, ["--canister", `${"x".repeat(length)}=aaaaa-aa`]);
  await assertStops(named(most + 1), /1 to 32 letters/);
  assert.equal((await named(most)).status, 0);
});

function keystore(t, kdf, cost) {
  const hex = (length) => randomBytes(length).toString("hex");
  const kdfparams = { ...cost, dklen: 32, salt: hex(32) };
  const crypto = { cipher: "aes-128-ctr", cipherparams: { iv: hex(16) }, ciphertext: hex(32), kdf, kdfparams, mac: hex(32) };
  return keystoreAt(t, scratchFile(t, "keystore", JSON.stringify({ version: 3, id: randomUUID(), crypto })));
}

past("A keystore's scrypt cost", (t, most) => assertStops(keystore(t, "scrypt", { n: most / 8, r: 9, p: 1 }), /too much time or memory/));
past("A keystore's PBKDF2 rounds", (t, most) => assertStops(keystore(t, "pbkdf2", { c: most + 1, prf: "hmac-sha256" }), /too much time or memory/));

test("the cap on memory bites: the costliest keystore that is allowed needs all of it", async (t) => {
  const { stderr } = await keystore(t, "scrypt", { n: limitOf("A keystore's scrypt cost") / 8, r: 8, p: 1 });
  // The log's own thread can write in the middle of it.
  assert.match(stderr, /memory allocation of .*1073741824.* bytes failed/s);
});

past("A file of an `icp` or `dfx` project", async (t, most) => {
  const project = (size) => {
    const folder = scratchFolder(t);
    writeUnder(folder, "dfx.json", JSON.stringify({ networks: { local: { bind: "127.0.0.1:1" } } }));
    writeUnder(folder, ".dfx/local/canister_ids.json", JSON.stringify({ app: { local: "aaaaa-aa" } }).padEnd(size));
    return quickly(run(t, ["install", "cursor", "--print", "--project", folder, "--network", "local"]));
  };
  await assertStops(project(most + 1), /larger than 4194304 bytes/);
  assert.equal((await project(most)).status, 0);
});

past("A record of Foundry's or Hardhat's", async (t, most) => {
  const project = (size) => {
    const folder = scratchFolder(t);
    writeUnder(folder, "deployments/localhost/.chainId", "31337");
    writeUnder(folder, "deployments/localhost/Box.json", JSON.stringify({ address: `0x${"11".repeat(20)}`, abi: [] }).padEnd(size));
    return load(t, ["--project", folder, "--rpc-url", NO_NODE]);
  };
  await assertStops(project(most + 1), /Box\.json is larger than 67108864 bytes/);
  assert.equal((await project(most)).status, 0);
});

past("A project's canisters, or its contracts", async (t, most) => {
  const project = (count) => {
    const folder = scratchFolder(t);
    writeUnder(folder, "deployments/localhost/.chainId", "31337");
    for (let at = 1; at <= count; at++) writeUnder(folder, `deployments/localhost/Box${at}.json`, { address: `0x${String(at).padStart(40, "0")}`, abi: [] });
    return load(t, ["--project", folder, "--rpc-url", NO_NODE]);
  };
  const [over, full] = [await project(most + 1), await project(most)];
  assert.deepEqual([over.status, full.status, full.stderr], [0, 0, ""]);
  assert.match(over.stderr, /Only the first 500/);
});

past("The list of `icp` identities", async (t, most) => {
  const listed = (size) => {
    const env = { ...scratchEnvironment(t), ICP_HOME: scratchFolder(t) };
    writeUnder(env.ICP_HOME, "identity/identity_list.json", JSON.stringify({ identities: { agent: { kind: "pem", format: "plaintext" } } }).padEnd(size));
    writeUnder(env.ICP_HOME, "identity/keys/agent.pem", newKey(t).pem);
    return load(t, ["--identity", "icp:agent"], env);
  };
  await assertStops(listed(most + 1), /agent/);
  assert.equal((await listed(most)).status, 0);
});

past("A client's file that `install` edits", async (t, most) => {
  const env = scratchEnvironment(t);
  const path = join(env.HOME, ".claude.json");
  writeUnder(env.HOME, ".claude.json", "{}");
  truncateSync(path, most + 1);
  const { status, stderr } = await quickly(run(t, ["install", "claude-code", ...NO_REPLICA], { env }));
  assert.deepEqual([status, statSync(path).size], [1, most + 1]);
  assert.match(stderr, /larger than 67108864 bytes.*not changed/);
});
