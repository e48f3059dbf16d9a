// The sandbox as its users meet it: the command, canisters' life and execution, and the `icp` client.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { gunzipSync } from "node:zlib";

import { IDL } from "@icp-sdk/core/candid";
import { Ed25519KeyIdentity } from "@icp-sdk/core/identity";
import { Principal } from "@icp-sdk/core/principal";

import { run } from "../support/command.mjs";
import { verify } from "../support/envelope.mjs";
import { icpFor } from "../support/icp.mjs";
import { PROBE, bumped } from "../support/probe.mjs";
import { actorFor, fixture, management } from "../support/replica.mjs";
import { ROOT, startSandbox } from "../support/sandbox.mjs";

const PROBE_PATH = join(ROOT, "fixtures/probe/probe.wasm.gz");
const wasm = fixture("probe");
const sha256 = (bytes) => new Uint8Array(createHash("sha256").update(bytes).digest());

let sandbox;
let manager;
before(async () => {
  sandbox = await startSandbox(["--install", `probe=${PROBE_PATH}`]);
  manager = management(sandbox);
});
after(() => sandbox.stop());

async function newProbe() {
  const id = await manager.deploy(wasm);
  return { id, probe: actorFor(sandbox, id, PROBE) };
}

/** Calls a method in the given way, whichever way it is exported. */
function send(id, method, annotations) {
  return actorFor(sandbox, id, { [method]: IDL.Func([], [], annotations) })[method]();
}

/** A call that was screened out has no status, so its reject is not certified. */
async function rejects(call, kind, rejectCode, errorCode) {
  const names = {
    certified: "CertifiedRejectErrorCode",
    screened: "UncertifiedRejectUpdateErrorCode",
    query: "UncertifiedRejectErrorCode",
  };
  await assert.rejects(call, ({ code }) => {
    assert.deepEqual([code.name, code.rejectCode, code.rejectErrorCode], [names[kind], rejectCode, errorCode]);
    return true;
  });
}

describe("the command", () => {
  test("names its URL, its root key and its canisters", () => {
    assert.match(sandbox.url, /^http:\/\/127\.0\.0\.1:\d+$/);
    assert.match(sandbox.rootKey, /^308182[0-9a-f]{260}$/);
    assert.deepEqual(sandbox.canisters, {
      ledger: "ryjl3-tyaaa-aaaaa-aaaba-cai",
      probe: "bkyz2-fmaaa-aaaaa-qaaaq-cai",
    });
  });

  for (const signal of ["SIGINT", "SIGTERM"]) {
    test(`has a key of its own, and ends cleanly on ${signal}`, async () => {
      const other = await startSandbox();
      assert.equal(await other.stop(signal), 0);
      assert.notEqual(other.rootKey, sandbox.rootKey);
    });
  }

  test("gives the funded principals control, beside the anonymous one", async (t) => {
    const funded = Ed25519KeyIdentity.generate();
    const other = await startSandbox(["--fund", funded.getPrincipal().toText()]);
    t.after(() => other.stop());
    const { settings } = await management(other, funded).status(other.canisters.ledger);
    assert.deepEqual(settings.controllers.map(String), ["2vxsx-fae", funded.getPrincipal().toText()]);
  });

  const mistakes = [
    [["--install", "x=no-such-file"], /cannot read no-such-file/],
    [["--install", `x=${join(ROOT, "Cargo.toml")}`], /cannot install `x`.*neither Wasm nor/],
    [["--install", `ledger=${PROBE_PATH}`], /two canisters are named `ledger`/],
    [["--install", PROBE_PATH], /expected a name/],
    [["--init-arg", "x=00"], /needs a matching --install/],
    [["--init-arg", "x=zz"], /not hex/],
    [["--fund", "nobody"], /--fund/],
  ];
  for (const [args, explanation] of mistakes) {
    test(`refuses bad options: ${explanation.source}`, async (t) => {
      const { status, stdout, stderr } = await run(t, ["sandbox", "--port", "0", ...args]);
      assert.match(stderr, explanation);
      assert.deepEqual([status, stdout], [2, ""]);
    });
  }

  test("says what to do when its port is taken", async (t) => {
    const { status, stderr } = await run(t, ["sandbox", "--port", new URL(sandbox.url).port]);
    assert.match(stderr, /Choose another port/);
    assert.equal(status, 1);
  });
});

describe("execution", () => {
  test("an update commits, and no kind of query does", async () => {
    const { id, probe } = await newProbe();
    assert.deepEqual(await probe.bump(), bumped(1));
    assert.deepEqual(await probe.bump_in_query(), bumped(2));
    assert.deepEqual(await probe.bump_in_composite(), bumped(2));
    await send(id, "bump_in_query", []);
    assert.deepEqual(await probe.counts(), bumped(1));
  });

  test("a trap undoes the message, and a reject does not", async () => {
    const { probe } = await newProbe();
    await rejects(probe.bump_then_trap(), "certified", 5, "IC0503");
    assert.deepEqual(await probe.counts(), bumped(0));
    await rejects(probe.bump_then_reject(), "certified", 4, "IC0406");
    assert.deepEqual(await probe.counts(), bumped(1));
  });

  test("an endless loop meets the instruction limit", async () => {
    const { probe } = await newProbe();
    await rejects(probe.bump_for_ever(), "certified", 5, "IC0522");
    assert.deepEqual(await probe.counts(), bumped(0));
  });

  test("the export decides how a method may be sent", async () => {
    const id = sandbox.canisters.probe;
    await rejects(send(id, "bump", ["query"]), "query", 5, "IC0536");
    await rejects(send(id, "bump_in_composite", []), "certified", 5, "IC0527");
    await rejects(send(id, "missing", []), "certified", 5, "IC0536");
  });

  test("a canister can call itself", async () => {
    const { probe } = await newProbe();
    await probe.bump_by_calling();
    assert.equal((await probe.bump()).main, 2n);
  });

  test("a query can read the certificate of its certified data", async () => {
    const { id, probe } = await newProbe();
    await probe.certify([1, 2, 3]);
    const [bytes] = await probe.certificate();
    const certificate = await verify(sandbox, id, bytes);
    const { value } = certificate.lookUp(["canister", Principal.from(id).toUint8Array(), "certified_data"]);
    assert.deepEqual([...value], [1, 2, 3]);
  });
});

describe("the management canister", () => {
  test("an upgrade runs both hooks and keeps state, and a reinstall starts again", async () => {
    const { id, probe } = await newProbe();
    await probe.bump();
    assert.deepEqual((await manager.status(id)).module_hash, [sha256(wasm)]);

    await manager.upgrade(id, gunzipSync(wasm));
    assert.deepEqual((await manager.status(id)).module_hash, [sha256(gunzipSync(wasm))]);
    assert.equal(await probe.hooks_run(), "pre;post;");
    assert.deepEqual(await probe.bump(), bumped(2));

    await manager.reinstall(id, wasm);
    assert.deepEqual(await probe.counts(), bumped(0));
  });

  test("a refused installation leaves the canister as it was", async () => {
    const { id, probe } = await newProbe();
    await probe.bump();
    await rejects(manager.install(id, wasm), "certified", 5, "IC0514");
    await rejects(manager.reinstall(id, wasm.subarray(0, 1000)), "certified", 5, "IC0505");
    await rejects(manager.upgrade(id, wasm, { memory: null }), "certified", 5, "IC0504");
    // Motoko traps after pre_upgrade, on finding that the stable variables do not match.
    await rejects(manager.upgrade(id, fixture("ledger")), "certified", 5, "IC0503");
    assert.equal(await probe.hooks_run(), "");
    assert.deepEqual(await probe.counts(), bumped(1));
  });

  test("a canister is stopped, started, emptied and deleted", async () => {
    const { id, probe } = await newProbe();
    await rejects(manager.delete(id), "certified", 5, "IC0511");
    await manager.stop(id);
    assert.deepEqual((await manager.status(id)).status, { stopped: null });
    await rejects(probe.bump(), "screened", 5, "IC0508");
    await rejects(probe.counts(), "query", 5, "IC0508");

    await manager.start(id);
    assert.deepEqual(await probe.bump(), bumped(1));
    await manager.uninstall(id);
    await rejects(probe.bump(), "screened", 5, "IC0537");

    await manager.stop(id);
    await manager.delete(id);
    await rejects(probe.bump(), "screened", 3, "IC0301");
    await rejects(probe.counts(), "query", 3, "IC0301");
    await rejects(manager.create({ id }), "certified", 5, "IC0538");
  });

  test("only a controller manages a canister", async () => {
    const heir = Ed25519KeyIdentity.generate();
    const { id } = await newProbe();
    await manager.setControllers(id, [heir.getPrincipal()]);
    for (const method of ["start", "stop", "delete", "uninstall", "status"]) {
      await rejects(manager[method](id), "screened", 5, "IC0512");
    }
    await rejects(manager.reinstall(id, wasm), "screened", 5, "IC0512");
    await rejects(manager.setControllers(id, []), "screened", 5, "IC0512");
    assert.deepEqual((await management(sandbox, heir).status(id)).status, { running: null });
  });

  test("a canister can be given a mainnet id on either subnet", async () => {
    for (const id of ["rrkah-fqaaa-aaaaa-aaaaq-cai", "mxzaz-hqaaa-aaaar-qaada-cai"]) {
      assert.equal(await manager.deploy(wasm, { id }), id);
      assert.deepEqual(await actorFor(sandbox, id, PROBE).bump(), bumped(1));
    }
  });
});

describe("the icp command line", () => {
  let icp;
  let alice;
  before(async () => {
    icp = icpFor(sandbox);
    alice = await icp.newIdentity("alice");
  });
  after(() => icp.remove());

  test("verifies a call and a query on the root subnet", async () => {
    const { ledger } = sandbox.canisters;
    const account = `(record { owner = principal "${alice.principal}" })`;
    assert.match(await icp.call(ledger, "faucet", account, { identity: "alice" }), /^\(\d+ : nat\)$/);
    assert.equal(await icp.query(ledger, "icrc1_balance_of", account), "(100_000_000_000 : nat)");
  });

  test("verifies a call and a query through a delegation", async () => {
    const { id } = await newProbe();
    assert.match(await icp.call(id, "bump", "()", { identity: "alice" }), /main = 1 : nat/);
    assert.match(await icp.query(id, "whoami", "()", { identity: "alice" }), new RegExp(alice.principal));
  });

  test("reads a canister's status", async () => {
    assert.match(await icp.canister(["status", sandbox.canisters.probe]), /Status: Running/);
  });

  test("refuses the same answers under another root key", async () => {
    const other = await startSandbox();
    await other.stop();
    for (const [name, method] of [["ledger", "icrc1_fee"], ["probe", "counts"]]) {
      const query = icp.query(sandbox.canisters[name], method, "()", { rootKey: other.rootKey });
      await assert.rejects(query, /certificate verification failed/i);
    }
  });
});
