// `--identity NAME`: the keys that `icp` and `dfx` keep, and the private metadata that a controller's key reads.

import assert from "node:assert/strict";
import { chmodSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { connect } from "../support/client.mjs";
import { run } from "../support/command.mjs";
import { assertRefused, openGate, sharedReplica } from "../support/gate.mjs";
import { icpFor } from "../support/icp.mjs";
import { startKeyring } from "../support/keyring.mjs";
import { newKey, openssl, principalOf } from "../support/keys.mjs";
import { greeter, writeUnder } from "../support/project.mjs";
import { ROOT } from "../support/sandbox.mjs";
import { scratchEnvironment, scratchFile, scratchFolder } from "../support/scratch.mjs";
import { toml } from "../support/toml.mjs";
import { typeUnseen } from "../support/unseen.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

const replica = sharedReplica(["probe"]);
const sideBySide = { concurrency: 3 };

/** A user with both tools. `env` is the environment that chaingate runs in. */
function newUser(t, variables) {
  const icp = icpFor(replica, variables);
  t.after(icp.remove);
  const env = { ...scratchEnvironment(t), ...variables, ICP_HOME: icp.home };
  const whoami = (...options) => run(t, ["call", "whoami", "--network", replica.url, ...options], { env });

  return {
    icp,
    env,
    keyFile: (name) => join(icp.home, "identity/keys", `${name}.pem`),

    /** Resolves to the principal of a plaintext identity that only its owner can read. */
    async icpIdentity(name) {
      const { principal } = await icp.newIdentity(name);
      chmodSync(this.keyFile(name), 0o600);
      return principal;
    },

    dfxFile: (name, file, content) => writeUnder(env.DFX_CONFIG_ROOT ?? env.HOME, `.config/dfx/identity/${name}/${file}`, content, 0o400),

    /** Gives the principal of a plaintext identity, in the form that dfx writes. */
    dfxIdentity(name) {
      const pem = openssl("ecparam -name secp256k1 -genkey -noout");
      this.dfxFile(name, "identity.pem", pem.replaceAll("\n", "\r\n"));
      this.dfxFile(name, "identity.json", { hsm: null, encryption: null, keyring_identity_suffix: null });
      return principalOf(pem);
    },

    async signer(...options) {
      const { status, stdout, stderr } = await whoami(...options);
      assert.equal(status, 0, stderr);
      return JSON.parse(stdout).result.signers[0].principal;
    },

    async refusal(identity, ...options) {
      const { status, stdout, stderr } = await whoami("--identity", identity, ...options);
      assert.deepEqual([status, stdout], [2, ""], stderr);
      assert.doesNotMatch(stderr, /[A-Za-z0-9+]{40}/);
      return stderr;
    },
  };
}

describe("a plaintext identity", sideBySide, () => {
  test("of icp signs queries and updates", async (t) => {
    const user = newUser(t);
    const principal = await user.icpIdentity("agent");
    const args = ["--network", replica.url, "--identity", "agent", "--canister", `probe=${replica.ids.probe}`];
    const server = await connect(t, args, { env: user.env });
    assert.equal(await server.result("probe_whoami"), principal);
    assertSucceeded(await server.approve("probe_bump"));
  });

  test("that others can read is refused with the chmod to run, and is left as it is", async (t) => {
    const user = newUser(t);
    await user.icp.newIdentity("agent");
    const path = user.keyFile("agent");
    chmodSync(path, 0o644);
    const explanation = await user.refusal("agent");
    assert.ok(explanation.includes(`chmod 600 ${path}`), explanation);
    assert.equal(statSync(path).mode & 0o777, 0o644);
  });

  test("of icp is found in its usual folder", async (t) => {
    const user = newUser(t);
    const principal = await user.icpIdentity("agent");
    const usual = process.platform === "darwin" ? "Library/Application Support/org.dfinity.icp-cli" : ".local/share/icp-cli";
    mkdirSync(join(user.env.HOME, usual), { recursive: true });
    renameSync(join(user.icp.home, "identity"), join(user.env.HOME, usual, "identity"));
    delete user.env.ICP_HOME;
    assert.equal(await user.signer("--identity", "agent"), principal);
  });

  test("of dfx is found in the home folder, or under DFX_CONFIG_ROOT", async (t) => {
    const user = newUser(t);
    const atHome = user.dfxIdentity("agent");
    assert.equal(await user.signer("--identity", "agent"), atHome);
    user.env.DFX_CONFIG_ROOT = scratchFolder(t);
    const elsewhere = user.dfxIdentity("agent");
    assert.equal(await user.signer("--identity", "agent"), elsewhere);
  });

  test("is named in the config file", async (t) => {
    const user = newUser(t);
    const principal = await user.icpIdentity("agent");
    for (const identity of ["agent", "icp:agent"]) {
      assert.equal(await user.signer("--config", scratchFile(t, "config.toml", toml({ ic: { identity } }))), principal);
    }
  });

  test("that both tools have needs the tool's name", async (t) => {
    const user = newUser(t);
    const principals = { icp: await user.icpIdentity("agent"), dfx: user.dfxIdentity("agent") };
    const explanation = await user.refusal("agent");
    for (const [tool, principal] of Object.entries(principals)) {
      assert.ok(explanation.includes(`${tool}:agent`), explanation);
      assert.equal(await user.signer("--identity", `${tool}:agent`), principal);
    }
  });

  test("is not taken from the other tool", async (t) => {
    const user = newUser(t);
    user.dfxIdentity("agent");
    assert.match(await user.refusal("icp:agent"), /agent/);
  });

  test("does not hide a key file that is named by its path", async (t) => {
    const [user, key] = [newUser(t), newKey(t)];
    user.dfxIdentity("agent");
    writeUnder(user.env.HOME, "agent", key.pem);
    assert.equal(await user.signer("--identity", "./agent"), key.principal);
  });
});

describe("an identity under a password", sideBySide, () => {
  const PASSWORD = "correct horse battery";
  const stores = {
    async icp(t, user) {
      await user.icp.run("identity", "new", "vault", "--storage", "password", "--storage-password-file", scratchFile(t, "password", PASSWORD));
      chmodSync(user.keyFile("vault"), 0o600);
      return JSON.parse(readFileSync(join(user.icp.home, "identity/identity_list.json"), "utf8")).identities.vault.principal;
    },
    dfx(t, user) {
      const { publicKey, encryption, sealed } = JSON.parse(readFileSync(join(ROOT, "fixtures/keys/dfx-encrypted.json"), "utf8"));
      user.dfxFile("vault", "identity.json", { encryption });
      writeFileSync(join(user.env.HOME, ".config/dfx/identity/vault/identity.pem.encrypted"), sealed, { encoding: "hex", mode: 0o400 });
      return principalOf(publicKey);
    },
  };

  for (const [tool, make] of Object.entries(stores)) {
    test(`of ${tool} opens with it, from a file or the terminal`, async (t) => {
      const user = newUser(t);
      const principal = await make(t, user);
      const fromFile = (password) => ["--identity-password-file", scratchFile(t, "password", password)];
      assert.match(await user.refusal("vault"), /--identity-password-file/);
      assert.match(await user.refusal("vault", ...fromFile("sesame")), /does not open with that password/);
      assert.equal(await user.signer("--identity", "vault", ...fromFile(`${PASSWORD}\n`)), principal);

      const words = ["call", "whoami", "--network", replica.url, "--identity", "vault"];
      const { stdout } = await typeUnseen(t, words, { prompt: /password of .*: $/, typed: PASSWORD, env: user.env });
      assert.ok(stdout.includes(principal), stdout);
    });
  }
});

describe("an identity in the keyring", sideBySide, () => {
  test("of icp, which is its default, signs queries and updates", async (t) => {
    const user = newUser(t, (await startKeyring(t)).env);
    await user.icp.run("identity", "new", "vault");
    const server = await connect(t, ["--network", replica.url, "--identity", "vault", "--canister", `probe=${replica.ids.probe}`], { env: user.env });
    assert.equal(await server.result("probe_whoami"), await user.icp.run("identity", "principal", "--identity", "vault"));
    assertSucceeded(await server.approve("probe_bump"));

    delete user.env.DBUS_SESSION_BUS_ADDRESS;
    assert.match(await user.refusal("vault"), /DBUS_SESSION_BUS_ADDRESS/);
  });

  test("of dfx is read as dfx stores it", async (t) => {
    const [keyring, { pem, principal }] = [await startKeyring(t), newKey(t)];
    const user = newUser(t, keyring.env);
    user.dfxFile("vault", "identity.json", { keyring_identity_suffix: "vault" });
    assert.match(await user.refusal("vault"), /this keyring does not have its key/);
    const attributes = ["service", "internet_computer_identities", "username", "internet_computer_identity_vault", "application", "rust-keyring", "target", "default"];
    keyring.secretTool(["store", "--label=dfx", ...attributes], Buffer.from(pem).toString("hex"));
    assert.equal(await user.signer("--identity", "vault"), principal);
  });
});

describe("an identity whose key cannot be read", sideBySide, () => {
  test("in a hardware module says so", async (t) => {
    const user = newUser(t);
    user.dfxFile("vault", "identity.json", { hsm: { pkcs11_lib_path: "/usr/lib/opensc-pkcs11.so", key_id: "abcd" } });
    assert.match(await user.refusal("vault"), /hardware module/);
  });

  test("because there is none is named in the message", async (t) => {
    const user = newUser(t);
    await user.icpIdentity("agent");
    assert.match(await user.refusal("stranger"), /stranger/);
    assert.match(await user.refusal("anonymous"), /anonymous/);
  });
});

describe("private metadata", sideBySide, () => {
  async function deployFor(controller) {
    const id = await replica.manager.deploy(greeter("hello", { visibility: "private" }));
    await replica.manager.setControllers(id, [controller.principal]);
    return { secret: id };
  }

  test("gives a controller its tools, certified and so good for updates", async (t) => {
    const key = newKey(t);
    const gate = await openGate(t, replica, { key, canisters: await deployFor(key) });
    assert.equal((await gate.result("list_methods", { target: "secret" })).interface.source, "metadata");
    assert.equal(await gate.result("secret_greet"), "hello");
    assertSucceeded(await gate.approve("secret_reset"));
  });

  test("is read by a controller under --read-only", async (t) => {
    const key = newKey(t);
    const gate = await openGate(t, replica, { key, canisters: await deployFor(key), extra: ["--read-only"] });
    assert.equal(await gate.result("secret_greet"), "hello");
  });

  test("stays closed to any other key, and the message says whose would do", async (t) => {
    const gate = await openGate(t, replica, { canisters: await deployFor(newKey(t)) });
    const error = await assertRefused(gate, "INTERFACE_UNAVAILABLE", "list_methods", { target: "secret" });
    assert.equal(error.detail.reason, "private_metadata");
    assert.match(error.message, /controller/);
  });
});
