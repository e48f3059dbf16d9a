// `chaingate key`, with a real keyring. No key may be in any output, which the search for leaks sees to.

import assert from "node:assert/strict";
import { copyFileSync, existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { Wallet, encryptKeystoreJson } from "ethers";
import jsQR from "jsqr";
import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";

import { accountIdentifier } from "../support/accounts.mjs";
import { newAddress, sharedAnvil } from "../support/anvil.mjs";
import { run } from "../support/command.mjs";
import { NO_REPLICA, openEvmGate } from "../support/evm-gate.mjs";
import { startKeyring } from "../support/keyring.mjs";
import { newKey, principalOf } from "../support/keys.mjs";
import { ROOT } from "../support/sandbox.mjs";
import { scratchEnvironment, scratchFile } from "../support/scratch.mjs";
import { learnFrom } from "../support/secrets.mjs";
import { typeUnseen } from "../support/unseen.mjs";

const anvil = sharedAnvil();

async function newUser(t, { hasKeyring = true } = {}) {
  const keyring = hasKeyring ? await startKeyring(t) : {};
  const env = { ...scratchEnvironment(t), ...keyring.env };
  const attempt = (words, input) => run(t, words, { env, input });

  async function chaingate(words, input) {
    const { status, stdout, stderr } = await attempt(words, input);
    assert.equal(status, 0, stderr);
    return stdout;
  }

  /** The key itself, as the keyring's own tool gives it. */
  function stored(account) {
    const key = keyring.secretTool(["lookup", "service", "chaingate", "username", account]);
    learnFrom("key", key);
    return key;
  }

  const signer = async (...options) => JSON.parse(await chaingate(["call", "whoami", ...NO_REPLICA, ...options])).result.signers[0];
  return { env, attempt, chaingate, stored, signer, config: () => readFileSync(join(env.XDG_CONFIG_HOME, "chaingate/config.toml"), "utf8") };
}

/** Reads the QR code in a terminal's output as a camera would, where a block is light. */
function scan(output) {
  const SCALE = 4;
  const lines = output.split("\n").filter((line) => /^[ ▀▄█]{21,}$/.test(line));
  const rows = lines.flatMap((line) => ["▀█", "▄█"].map((lit) => [...line].map((it) => lit.includes(it))));
  const [width, height] = [rows[0].length * SCALE, rows.length * SCALE];
  const isLit = (at) => rows[Math.floor(at / width / SCALE)][Math.floor((at % width) / SCALE)];
  const pixels = Uint8ClampedArray.from({ length: 4 * width * height }, (_, at) => (at % 4 === 3 || isLit(at >> 2) ? 255 : 0));
  return jsQR(pixels, width, height, { inversionAttempts: "dontInvert" })?.data;
}

describe("key new", { concurrency: 2 }, () => {
  test("goes from nothing to a principal to fund, with a QR code, and the config file names it", async (t) => {
    const user = await newUser(t);
    const said = await user.chaingate(["key", "new", "ic"]);
    const principal = principalOf(user.stored("ic:default"));
    assert.deepEqual([scan(said), (await user.signer()).principal], [principal, principal]);
    assert.ok(said.includes(principal) && said.includes(accountIdentifier(principal)), said);
    assert.match(said.split("\n")[0], /sudo chaingate service install/);
    assert.match(user.config(), /identity = "keyring:default"/);
  });

  test("makes an EVM key that signs from the keyring", async (t) => {
    const user = await newUser(t);
    const said = await user.chaingate(["key", "new", "evm", "--name", "pay"]);
    const address = privateKeyToAddress(`0x${user.stored("evm:pay").slice(-64)}`);
    assert.equal(scan(said), address);
    assert.match(user.config(), /key = "keyring:pay"/);

    await anvil.rpc("anvil_setBalance", address, "0xffffffffffffffff");
    const gate = await openEvmGate(t, anvil, { account: null, evm: { key: "keyring:pay", allow_writes: true }, env: user.env });
    assert.equal((await gate.approve("dev_send", { to: newAddress(), value: "1" })).write.state, "succeeded");
    assert.equal(await anvil.nonceOf(address), 1);
  });

  test("never replaces a key, nor the one that the config file names", async (t) => {
    const user = await newUser(t);
    await user.chaingate(["key", "new", "ic"]);
    const [first, config] = [user.stored("ic:default"), user.config()];
    const again = await user.attempt(["key", "new", "ic"]);
    assert.deepEqual([again.status, again.stdout], [1, ""]);
    assert.match(again.stderr, /another --name/);

    await user.chaingate(["key", "new", "ic", "--name", "second"]);
    assert.deepEqual([user.stored("ic:default"), user.config()], [first, config]);
    assert.equal((await user.signer("--identity", "keyring:second")).principal, principalOf(user.stored("ic:second")));
  });

  test("with no keyring shows no address, and offers a file, which is private and is never replaced", async (t) => {
    const user = await newUser(t, { hasKeyring: false });
    const refusal = await user.attempt(["key", "new", "ic"]);
    assert.deepEqual([refusal.status, refusal.stdout], [1, ""]);
    assert.match(refusal.stderr, /--file PATH/);

    const path = join(user.env.HOME, "my keys/agent.pem");
    const said = await user.chaingate(["key", "new", "ic", "--file", path]);
    const pem = readFileSync(path, "utf8");
    assert.deepEqual([scan(said), (await user.signer()).principal, statSync(path).mode & 0o777], [principalOf(pem), principalOf(pem), 0o600]);
    assert.deepEqual([(await user.attempt(["key", "new", "ic", "--file", path])).status, readFileSync(path, "utf8")], [1, pem]);
  });
});

describe("key import", { concurrency: 2 }, () => {
  test("takes a file, standard input, or what is typed unseen, and key list has each", async (t) => {
    const [user, ic, piped, typed] = [await newUser(t), newKey(t), generatePrivateKey(), generatePrivateKey()];
    for (const key of [piped, typed]) learnFrom("key", key);
    await user.chaingate(["key", "import", "ic", ic.path]);
    await user.chaingate(["key", "import", "evm", "--name", "piped"], `\ufeff${piped}\r\n`);
    const { status, stdout } = await typeUnseen(t, ["key", "import", "evm", "--name", "typed"], { prompt: /in hex: $/, typed, env: user.env });
    assert.equal(status, 0, stdout);

    const rows = (await user.chaingate(["key", "list"])).trim().split("\n").slice(1).map((row) => row.trim().split(/ +/));
    assert.deepEqual(rows, [
      ["ic", "keyring:default", ic.principal],
      ["evm", "keyring:piped", privateKeyToAddress(piped)],
      ["evm", "keyring:typed", privateKeyToAddress(typed)],
    ]);
    assert.equal(user.stored("evm:typed").slice(-64), typed.slice(2));
  });

  test("takes a keystore's password from a file or the terminal, and never as an argument", async (t) => {
    const [user, wallet, password] = [await newUser(t), Wallet.createRandom(), "correct horse battery"];
    const words = ["key", "import", "evm", scratchFile(t, "keystore.json", await encryptKeystoreJson(wallet, password, { scrypt: { N: 16 } }))];
    assert.match((await user.attempt(words)).stderr, /--password-file/);
    assert.equal((await user.attempt([...words, "--password", "sesame"])).status, 2);
    assert.ok((await user.chaingate([...words, "--password-file", scratchFile(t, "password", `${password}\n`)])).includes(wallet.address));
    const { stdout } = await typeUnseen(t, [...words, "--name", "typed"], { prompt: /password of .*: $/, typed: password, env: user.env });
    assert.ok(stdout.includes(wallet.address), stdout);
  });

  test("does not repeat a key that is given as an argument", async (t) => {
    const [user, key] = [await newUser(t, { hasKeyring: false }), generatePrivateKey()];
    const { status, stdout, stderr } = await user.attempt(["key", "import", "evm", key]);
    assert.deepEqual([status > 0, (stdout + stderr).includes(key.slice(2, 30)), existsSync(user.env.XDG_CONFIG_HOME)], [true, false, false]);
  });
});

test("a stored list of keys opens", async (t) => {
  const user = await newUser(t, { hasKeyring: false });
  assert.match(await user.chaingate(["key", "list"]), /There is no key/);
  const [stored, folder] = [join(ROOT, "fixtures/keys/keys.json"), join(user.env.HOME, ".local/share/chaingate")];
  mkdirSync(folder, { recursive: true });
  copyFileSync(stored, join(folder, "keys.json"));
  const [listed, { keys }] = [await user.chaingate(["key", "list"]), JSON.parse(readFileSync(stored, "utf8"))];
  assert.deepEqual(keys.map(({ address }) => listed.includes(address)), [true, true]);
});

test("a key for a public network gets the service offered, and one for this machine's does not", async (t) => {
  const [user, key] = [await newUser(t, { hasKeyring: false }), newKey(t)];
  // `install --print` contacts nothing.
  const warning = async (network) => (await user.attempt(["install", "cursor", "--print", "--identity", key.path, "--network", network])).stderr;
  assert.match(await warning("ic"), /can read the key.*sudo chaingate service install/);
  assert.equal(await warning("http://127.0.0.1:1"), "");
});
