// Key files: every plain form gives the principal that its public key does, and the rest say what to do.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createPrivateKey, createPublicKey, randomBytes } from "node:crypto";
import { chmodSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";

import { run } from "../support/command.mjs";
import { openGate, sharedReplica } from "../support/gate.mjs";
import { icpFor } from "../support/icp.mjs";
import { newKey, openssl, principalOf } from "../support/keys.mjs";
import { amountsPaid, payment } from "../support/mirror.mjs";
import { scratchFile, scratchFolder } from "../support/scratch.mjs";

const replica = sharedReplica(["mirror"]);

const hex = (digits) => Buffer.from(digits, "hex");
const armour = (label, der) => `-----BEGIN ${label}-----\n${der.toString("base64")}\n-----END ${label}-----\n`;
const whoami = (t, path) => run(t, ["call", "whoami", "--network", replica.url, "--identity", path]);

async function principalIn(t, path) {
  const { status, stdout, stderr } = await whoami(t, path);
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout).result.signers[0].principal;
}

/** Gives the explanation, once it is seen to name the file and to hold none of the key. */
async function refusalOf(t, path, pem) {
  const { status, stdout, stderr } = await whoami(t, path);
  assert.deepEqual([status, stdout], [2, ""]);
  assert.ok(stderr.includes(path), stderr);
  for (const piece of pem.match(/[A-Za-z0-9+/]{16}/g) ?? []) assert.ok(!stderr.includes(piece));
  return stderr;
}

function ed25519Forms(pem = openssl("genpkey -algorithm ed25519"), publicHalfOf = pem) {
  const afterVersion = createPrivateKey(pem).export({ type: "pkcs8", format: "der" }).subarray(5);
  const publicKey = createPublicKey(publicHalfOf).export({ type: "spki", format: "der" }).subarray(-32);
  const v2 = (header, tag) => armour("PRIVATE KEY", Buffer.concat([hex(header), afterVersion, hex(tag), publicKey]));
  return { "PKCS#8 v1": pem, "PKCS#8 v2": v2("3051020101", "812100"), "old dfx": v2("3053020101", "a123032100") };
}

function curveForms(curve) {
  const pem = openssl(`ecparam -name ${curve} -genkey`);
  return {
    "SEC1 after its parameters": pem,
    "SEC1 alone": pem.slice(pem.indexOf("-----BEGIN EC PRIVATE KEY")),
    "SEC1 with no public half": openssl("ec -no_public", pem),
    "PKCS#8": openssl("pkcs8 -topk8 -nocrypt", pem),
  };
}

const kinds = { Ed25519: ed25519Forms(), secp256k1: curveForms("secp256k1"), "P-256": curveForms("prime256v1") };
for (const [kind, forms] of Object.entries(kinds)) {
  describe(kind, () => {
    const [pem] = Object.values(forms);

    test("gives one principal in every form, with any line ends or wrapping", async (t) => {
      const layouts = {
        CRLF: pem.replaceAll("\n", "\r\n"),
        CR: pem.replaceAll("\n", "\r"),
        "one line": pem.replaceAll("\n", " ").trim(),
        rewrapped: pem.replace(/[A-Za-z0-9+/]{20}/g, "$&\n"),
        "among other text": `\ufeffMy key:\n\n${pem}\nKeep it safe.`,
      };
      for (const [form, content] of Object.entries({ ...forms, ...layouts })) {
        assert.equal(await principalIn(t, scratchFile(t, "key.pem", content)), principalOf(pem), form);
      }
    });

    test("signs a query and an update that the replica accepts", async (t) => {
      const gate = await openGate(t, replica, { key: newKey(t, pem) });
      assert.equal(await gate.result("mirror_whoami"), principalOf(pem));
      assert.equal((await gate.approve("mirror_pay", payment(1))).write.state, "succeeded");
      assert.deepEqual(amountsPaid(gate), [1]);
    });
  });
}

test("a key exported by the icp command line keeps its principal", async (t) => {
  const icp = icpFor(replica);
  t.after(icp.remove);
  const { pem, principal } = await icp.newIdentity("alice");
  assert.equal(await principalIn(t, scratchFile(t, "alice.pem", pem)), principal);
});

describe("a file that cannot sign is refused by name", () => {
  const ed25519 = kinds.Ed25519["PKCS#8 v1"];
  const rsa = openssl("genpkey -algorithm rsa");
  const curveless = Buffer.concat([hex("30250201010420"), randomBytes(32)]);
  const files = {
    X25519: [openssl("genpkey -algorithm x25519"), /X25519/],
    RSA: [rsa, /RSA/],
    "RSA in PKCS#1": [createPrivateKey(rsa).export({ type: "pkcs1", format: "pem" }), /RSA/],
    "P-384": [openssl("ecparam -name secp384r1 -genkey"), /P-384/],
    "a public key": [openssl("pkey -pubout", ed25519), /public key/],
    "a key with no curve": [armour("EC PRIVATE KEY", curveless), /curve/],
    "another key's public half": [ed25519Forms(undefined, ed25519)["PKCS#8 v2"], /does not match/],
    "two keys": [ed25519 + kinds.secp256k1["PKCS#8"], /more than one/],
    "bare base64": [ed25519.split("\n")[1], /no PEM/],
  };
  for (const [what, [pem, name]] of Object.entries(files)) {
    test(what, async (t) => {
      assert.match(await refusalOf(t, scratchFile(t, "key.pem", pem), pem), name);
    });
  }

  test("a key given in place of its path is not repeated", async (t) => {
    for (const identity of [[`--identity=${ed25519}`], ["--identity", ed25519]]) {
      const { status, stderr } = await run(t, ["call", "whoami", "--network", replica.url, ...identity]);
      assert.equal(status, 2);
      assert.ok(!stderr.includes(ed25519.split("\n")[1]), "the key is in the message");
    }
  });
});

describe("the command that a refusal gives does fix the file", () => {
  const pem = kinds.secp256k1["PKCS#8"];
  const awkwardPath = (t) => join(scratchFolder(t), "my own key.pem");

  test("when others can read it", async (t) => {
    const path = awkwardPath(t);
    writeFileSync(path, pem);
    chmodSync(path, 0o640);
    const [command] = (await refusalOf(t, path, pem)).match(/chmod .*/);
    execFileSync("sh", ["-c", command]);
    assert.equal(await principalIn(t, path), principalOf(pem));
  });

  test("when it is in openssl's old encrypted form", async (t) => {
    const path = awkwardPath(t);
    const encrypted = openssl("ec -aes256 -passout pass:sesame", pem);
    writeFileSync(path, encrypted, { mode: 0o600 });
    const [command] = (await refusalOf(t, path, encrypted)).match(/\(umask .*\)/);
    execFileSync("sh", ["-c", command.replace(" -in ", " -passin pass:sesame -in ")]);

    const plain = readdirSync(dirname(path)).map((name) => join(dirname(path), name)).find((other) => other !== path);
    assert.equal(await principalIn(t, plain), principalOf(pem));
  });
});

for (const derivation of ["-scrypt", "-v2 aes-256-cbc", "-v2 aes-128-cbc"]) {
  test(`a key that openssl pkcs8 ${derivation} encrypted opens with its password`, async (t) => {
    const pem = kinds.secp256k1["PKCS#8"];
    const path = scratchFile(t, "key.pem", openssl(`pkcs8 -topk8 ${derivation} -passout pass:sesame`, pem));
    const { stdout, stderr } = await run(t, ["call", "whoami", "--network", replica.url, "--identity", path, "--identity-password-file", scratchFile(t, "password", "sesame\r\n")]);
    assert.ok(stdout.includes(principalOf(pem)), stderr);
  });
}
