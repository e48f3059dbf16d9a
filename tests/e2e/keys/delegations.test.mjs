// Delegations that `icp` makes: they sign as their root, and are checked before anyone is asked.

import assert from "node:assert/strict";
import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { connect } from "../support/client.mjs";
import { run } from "../support/command.mjs";
import { assertRefused, sharedReplica, wire } from "../support/gate.mjs";
import { icpFor } from "../support/icp.mjs";
import { startKeyring } from "../support/keyring.mjs";
import { payment } from "../support/mirror.mjs";
import { scratchEnvironment, scratchFile } from "../support/scratch.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

const replica = sharedReplica(["probe", "mirror"]);

/** An identity `session`, to which `root` delegates with these options of `icp identity delegation sign`. */
async function delegate(t, options, { storage = "plaintext", finishes = true } = {}) {
  const bus = storage === "keyring" ? (await startKeyring(t)).env : {};
  const icp = icpFor(replica, bus);
  t.after(icp.remove);
  const { principal } = await icp.newIdentity("root");
  const password = scratchFile(t, "password", "correct horse battery");
  const underPassword = (option) => (storage === "password" ? [option, password] : []);
  const request = await icp.run("identity", "delegation", "request", "session", "--storage", storage, ...underPassword("--storage-password-file"));
  const chain = await icp.run("identity", "delegation", "sign", "--identity", "root", "--key-pem", scratchFile(t, "public.pem", request), ...options);
  if (finishes) await icp.run("identity", "delegation", "use", "session", "--from-json", scratchFile(t, "chain.json", chain));
  const key = join(icp.home, "identity/keys/session.pem");
  if (existsSync(key)) chmodSync(key, 0o600);

  const env = { ...scratchEnvironment(t), ...bus, ICP_HOME: icp.home };
  const wiring = await wire(t, replica, { key: { path: "session", principal }, extra: underPassword("--identity-password-file") });
  return { principal, serve: async () => Object.assign(await connect(t, wiring.args, { env }), wiring), run: (...words) => run(t, [...words, ...wiring.args], { env }) };
}

describe("a delegation", { concurrency: 3 }, () => {
  for (const storage of ["plaintext", "keyring", "password"]) {
    test(`whose session key icp keeps in ${storage} signs as its root`, async (t) => {
      const { principal, serve } = await delegate(t, ["--duration", "1h"], { storage });
      const gate = await serve();
      assert.equal(await gate.result("probe_whoami"), principal);
      assertSucceeded(await gate.approve("probe_bump"));
      assert.equal(gate.updates().length, 1);

      const { delegation } = (await gate.result("whoami")).signers[0];
      assert.ok(Math.abs(Date.parse(delegation.expires) - Date.now() - 3_600_000) < 300_000, delegation.expires);
      assert.equal(delegation.targets, null);
    });
  }

  test("for one canister writes to no other, and reads it anonymously with a warning", async (t) => {
    const gate = await (await delegate(t, ["--duration", "1h", "--canisters", replica.ids.probe])).serve();
    assert.deepEqual((await gate.result("whoami")).signers[0].delegation.targets, [replica.ids.probe]);
    assert.match((await assertRefused(gate, "WRITES_DISABLED", "mirror_pay", payment(1))).message, /delegation is not for/);
    const { result, warnings } = await gate.call("mirror_whoami");
    assert.equal(result, "2vxsx-fae");
    assert.match(warnings.join(), /delegation/);
    assertSucceeded(await gate.approve("probe_bump"));
  });

  test("that would end before an outcome could be read asks nobody, and doctor says so", async (t) => {
    const session = await delegate(t, ["--duration", "30s"]);
    assert.match((await assertRefused(await session.serve(), "WRITES_DISABLED", "probe_bump")).message, /delegation ends at/);
    const { status, stdout } = await session.run("doctor");
    assert.equal(status, 1);
    assert.match(stdout, /delegation ends at/);
  });

  test("that was never finished names the command that does it", async (t) => {
    const { status, stderr } = await (await delegate(t, ["--duration", "1h"], { finishes: false })).run("call", "whoami");
    assert.equal(status, 2);
    assert.match(stderr, /icp identity delegation use/);
  });
});
