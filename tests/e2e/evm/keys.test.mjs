// EVM keys: each source gives the address that its key does, and a bad one says what to do without showing it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createCipheriv, pbkdf2Sync, randomBytes, randomUUID, scryptSync } from "node:crypto";
import { chmodSync, readFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { Wallet, encryptKeystoreJson } from "ethers";
import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";
import { keccak256 } from "viem/utils";

import { newAddress, sharedAnvil } from "../support/anvil.mjs";
import { foundryTool } from "../support/node-programs.mjs";
import { assertEvmRefused, openEvmGate, wireEvm } from "../support/evm-gate.mjs";
import { scratchEnvironment, scratchFile, scratchFolder } from "../support/scratch.mjs";
import { MARKER } from "../support/secrets.mjs";

const anvil = sharedAnvil();

const KEY = generatePrivateKey();
const DIGITS = KEY.slice(2);
const ADDRESS = privateKeyToAddress(KEY);
const PASSWORD = "correct horse battery";
const payment = () => ({ to: newAddress(), value: "1" });

const keyFile = (t, content = KEY) => ({ key_file: scratchFile(t, "evm.key", content) });
const keystoreFiles = (t, content, password = `${PASSWORD}\n`) => ({
  keystore: scratchFile(t, "keystore.json", JSON.stringify(content)),
  password_file: scratchFile(t, "password", password),
});

/** A version 3 keystore of `digits`, made from the standard and cheap to open. */
function keystore(kdf = "scrypt", digits = DIGITS) {
  const [salt, iv] = [randomBytes(32), randomBytes(16)];
  const [derived, cost] = {
    scrypt: [scryptSync(PASSWORD, salt, 32, { N: 16, r: 8, p: 1 }), { n: 16, r: 8, p: 1 }],
    pbkdf2: [pbkdf2Sync(PASSWORD, salt, 16, 32, "sha256"), { c: 16, prf: "hmac-sha256" }],
  }[kdf];
  const sealed = createCipheriv("aes-128-ctr", derived.subarray(0, 16), iv).update(digits, "hex");
  const crypto = {
    cipher: "aes-128-ctr",
    cipherparams: { iv: iv.toString("hex") },
    ciphertext: sealed.toString("hex"),
    kdf,
    kdfparams: { ...cost, dklen: 32, salt: salt.toString("hex") },
    mac: keccak256(Buffer.concat([derived.subarray(16), sealed])).slice(2),
  };
  return { version: 3, id: randomUUID(), crypto };
}

/** Runs `whoami` with only these settings of `[evm]`, these variables and these options. */
async function whoami(t, evm, { variables, extra } = {}) {
  const wiring = await wireEvm(t, anvil, { account: null, evm, extra, env: { ...scratchEnvironment(t), ...variables } });
  const outcome = await wiring.chaingate("call", "whoami");
  for (const secret of [DIGITS.slice(8, 40), PASSWORD]) assert.ok(!(outcome.stdout + outcome.stderr).toLowerCase().includes(secret));
  return outcome;
}

async function addressFrom(...sources) {
  const { status, stdout, stderr } = await whoami(...sources);
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout).result.signers[0].address;
}

async function refusalOf(...sources) {
  const { status, stdout, stderr } = await whoami(...sources);
  assert.deepEqual([status, stdout], [2, ""], stderr);
  return stderr;
}

describe("a hex key", () => {
  test("is read from a file in any usual spelling, from a flag's file, or from the environment", async (t) => {
    for (const content of [KEY, DIGITS, `${DIGITS.toUpperCase()}\r\n`]) assert.equal(await addressFrom(t, keyFile(t, content)), ADDRESS);
    assert.equal(await addressFrom(t, {}, { extra: ["--evm-key-file", keyFile(t).key_file] }), ADDRESS);
    assert.equal(await addressFrom(t, {}, { variables: { CHAINGATE_EVM_KEY: KEY } }), ADDRESS);
  });

  test("that is no key is refused, naming where it came from", async (t) => {
    for (const content of ["", KEY.slice(0, -2), `${KEY}00`, `${KEY.slice(0, -1)}g`, "00".repeat(32), "ff".repeat(32)]) {
      const source = keyFile(t, content);
      assert.ok((await refusalOf(t, source)).includes(source.key_file));
    }
    assert.match(await refusalOf(t, {}, { variables: { CHAINGATE_EVM_KEY: `${KEY}0` } }), /CHAINGATE_EVM_KEY/);
  });

  test("in a file that others can read is refused with the command that fixes it", async (t) => {
    const source = keyFile(t);
    chmodSync(source.key_file, 0o644);
    assert.match(await refusalOf(t, source), /chmod 600/);
  });

  test("pasted where a path belongs is not repeated", async (t) => {
    assert.match(await refusalOf(t, { key_file: KEY }), /key/);
    assert.match(await refusalOf(t, {}, { extra: ["--evm-key-file", KEY] }), /key/);
    assert.match(await refusalOf(t, { private_key: KEY }), /private_key/);
  });
});

describe("a keystore", () => {
  test("is opened with scrypt or PBKDF2, and with the capital that some wallets write", async (t) => {
    const { crypto, ...rest } = keystore();
    for (const content of [keystore("scrypt"), keystore("pbkdf2"), { ...rest, Crypto: crypto }]) {
      assert.equal(await addressFrom(t, keystoreFiles(t, content)), ADDRESS);
    }
  });

  test("is opened as cast writes it", async (t) => {
    const folder = scratchFolder(t);
    const options = ["--keystore-dir", folder, "--private-key", KEY, "--unsafe-password", PASSWORD];
    execFileSync(foundryTool("cast"), ["wallet", "import", "agent", ...options], { env: scratchEnvironment(t) });
    chmodSync(join(folder, "agent"), 0o644);
    const password_file = scratchFile(t, "password", PASSWORD);
    assert.equal(await addressFrom(t, { keystore: join(folder, "agent"), password_file }), ADDRESS);
  });

  test("is opened as ethers writes it, with a mnemonic beside the key and its password in NFKC", async (t) => {
    const [wallet, password] = [Wallet.createRandom(), "cafe\u0301 \ufb01sh"];
    const content = JSON.parse(await encryptKeystoreJson(wallet, password, { scrypt: { N: 1_024 } }));
    assert.equal(await addressFrom(t, keystoreFiles(t, content, password)), wallet.address);
  });

  test("is opened with a key whose leading zero geth left out", async (t) => {
    assert.equal(await addressFrom(t, keystoreFiles(t, keystore("scrypt", DIGITS.slice(2)))), privateKeyToAddress(`0x00${DIGITS.slice(2)}`));
  });

  test("is opened at geth's light cost", async (t) => {
    const content = await encryptKeystoreJson(new Wallet(KEY), PASSWORD, { scrypt: { N: 4_096, r: 8, p: 6 } });
    assert.equal(await addressFrom(t, keystoreFiles(t, JSON.parse(content))), ADDRESS);
  });

  test("is opened as the standard's own test vector has it, with an r that RFC 7914 does not allow", async (t) => {
    const crypto = {
      cipher: "aes-128-ctr",
      cipherparams: { iv: "83dbcc02d8ccb40e466191a123791e0e" },
      ciphertext: "d172bf743a674da9cdad04534d56926ef8358534d458fffccd4e6ad2fbde479c",
      kdf: "scrypt",
      kdfparams: { dklen: 32, n: 262_144, r: 1, p: 8, salt: "ab0c7876052600dd703518d6fc3fe8984592145b591fc8fb5c6d43190334ba19" },
      mac: "2103ac29920d71da29f15d75b4a16dbe95cfd7ff8faea1056c33131d846e3097",
    };
    assert.equal(await addressFrom(t, keystoreFiles(t, { version: 3, crypto }, "testpassword")), "0x008AeEda4D805471dF9b2A5B0f38A0C3bCBA786b");
  });

  test("needs its own password, in a private file", async (t) => {
    assert.match(await refusalOf(t, keystoreFiles(t, keystore(), MARKER)), /password/);
    const files = keystoreFiles(t, keystore());
    assert.match(await refusalOf(t, { keystore: files.keystore }), /password_file/);
    chmodSync(files.password_file, 0o644);
    assert.match(await refusalOf(t, files), /chmod 600/);
  });

  const faults = {
    "a short derived key": ["scrypt", ({ crypto }) => (crypto.kdfparams.dklen = 16)],
    "a short IV": ["scrypt", ({ crypto }) => (crypto.cipherparams.iv = "00")],
    "another cipher": ["scrypt", ({ crypto }) => (crypto.cipher = "aes-128-cbc")],
    "another KDF": ["scrypt", ({ crypto }) => (crypto.kdf = "argon2")],
    "another PRF": ["pbkdf2", ({ crypto }) => (crypto.kdfparams.prf = "hmac-sha1")],
    "a cost that is no power of two": ["scrypt", ({ crypto }) => (crypto.kdfparams.n = 17)],
    "a cost of a terabyte": ["scrypt", ({ crypto }) => (crypto.kdfparams.n = 2 ** 30)],
    "a cost of hours": ["pbkdf2", ({ crypto }) => (crypto.kdfparams.c = 2 ** 32 - 1)],
    "an empty MAC": ["scrypt", ({ crypto }) => (crypto.mac = "")],
    "a changed ciphertext": ["scrypt", ({ crypto }) => (crypto.ciphertext = "11".repeat(32))],
    "another version": ["scrypt", (content) => (content.version = 1)],
    // The MAC does not cover the IV, so only the address shows that this opens to another key.
    "a changed IV beside its address": ["scrypt", (content) => {
      content.address = ADDRESS.slice(2).toLowerCase();
      content.crypto.cipherparams.iv = "11".repeat(16);
    }],
  };
  for (const [fault, [kdf, spoil]] of Object.entries(faults)) {
    test(`with ${fault} is refused`, async (t) => {
      const content = keystore(kdf);
      spoil(content);
      const files = keystoreFiles(t, content);
      assert.ok((await refusalOf(t, files)).includes(files.keystore));
    });
  }
});

test("two sources of a key are an error that names both", async (t) => {
  const [variables, sealed] = [{ CHAINGATE_EVM_KEY: KEY }, keystoreFiles(t, keystore())];
  const refusals = [
    [await refusalOf(t, { ...keyFile(t), ...sealed }), /key.file/, /keystore/],
    [await refusalOf(t, keyFile(t), { variables }), /key.file/, /CHAINGATE_EVM_KEY/],
    [await refusalOf(t, sealed, { variables }), /keystore/, /CHAINGATE_EVM_KEY/],
  ];
  for (const [message, ...sources] of refusals) for (const source of sources) assert.match(message, source);
});

describe("writes", () => {
  test("are off with a key alone, with a warning", async (t) => {
    const gate = await openEvmGate(t, anvil, { evm: { allow_writes: undefined } });
    const { mode, signers } = await gate.result("whoami");
    assert.deepEqual([mode, signers[0].address], ["read-only", gate.account.address]);
    assert.ok(!(await gate.toolNames()).includes("dev_send"));
    assert.match((await assertEvmRefused(gate, "WRITES_DISABLED", "dev_send", payment())).message, /allow.writes/);
    assert.match(gate.stderr, /allow.writes/);
  });

  test("cannot be allowed without a key", async (t) => {
    assert.match(await refusalOf(t, { allow_writes: true }), /key/);
    assert.match(await refusalOf(t, {}, { extra: ["--allow-writes"] }), /key/);
  });

  test("are off under --read-only, whatever else is set", async (t) => {
    const gate = await openEvmGate(t, anvil, { extra: ["--allow-writes", "--read-only"] });
    assert.match((await assertEvmRefused(gate, "WRITES_DISABLED", "dev_send", payment())).message, /read.only/);
  });

  test("leave the key in no answer, form, request, log or state file", async (t) => {
    const gate = await openEvmGate(t, anvil, { evm: { allow_writes: undefined }, extra: ["--allow-writes"] });
    const answer = await gate.approve("dev_send", payment());
    assert.equal(answer.write.state, "succeeded");

    const state = readdirSync(gate.env.XDG_STATE_HOME, { recursive: true }).map((name) => join(gate.env.XDG_STATE_HOME, name));
    const files = state.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path));
    assert.ok(files.length > 0);
    const said = Buffer.from(JSON.stringify([answer, gate.forms[0].message, gate.proxy.requests, gate.stderr]));
    const digits = gate.account.privateKey.slice(2);
    for (const bytes of [said, ...files]) assert.ok(!bytes.includes(digits) && !bytes.includes(digits, 0, "hex"));
  });
});
