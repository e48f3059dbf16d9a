// `--skip-local-approval`: updates to a replica on this machine go unasked, and no others do.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { run } from "../support/command.mjs";
import { assertRefused, openGate, sharedReplica, wire } from "../support/gate.mjs";
import { startPlay } from "../support/play.mjs";
import { MAINNET_KEY, openProject } from "../support/project.mjs";
import { tamper } from "../support/proxy.mjs";
import { TRANSFER, assertSucceeded, openWallet } from "../support/wallet.mjs";

const SKIP = "--skip-local-approval";
const sideBySide = { concurrency: 3 };

const play = sharedReplica(["probe"], startPlay);

describe("an update", sideBySide, () => {
  test("goes unasked, a repeat too, and its record says why", async (t) => {
    const gate = await openGate(t, play, { extra: [SKIP] });
    assertSucceeded(await gate.call("probe_bump"));
    const id = assertSucceeded(await gate.call("probe_bump"));
    assert.deepEqual([gate.forms, gate.updates().length], [[], 2]);
    assert.equal((await gate.result("write_status", { id })).approved_by, "skip-local-approval");
    assert.match((await gate.result("whoami")).approval, /skip-local-approval/);
  });

  test("goes from a shell with no terminal, under a root key that was given", async (t) => {
    const { args, updates } = await wire(t, play, { extra: [SKIP, "--root-key", play.rootKey] });
    const { status, stdout, stderr } = await run(t, ["call", "probe_bump", ...args]);
    assert.deepEqual([status, updates().length], [0, 1], stdout + stderr);
  });

  test("goes to a project's replica before and after its restart", async (t) => {
    const project = await openProject(t, "icp");
    const server = await project.serve([SKIP], { showsForms: false });
    assertSucceeded(await server.call("backend_reset"));
    await project.restart("second");
    assertSucceeded(await server.call("backend_reset"));
    assert.equal(project.updates().length, 2);
  });

  test("is still held to its limits", async (t) => {
    const wallet = await openWallet(t, play, { limits: { per_call: "5", per_day: "8" } });
    const server = await wallet.serve([SKIP]);
    await wallet.assertRefused(server, "TX_CAP_EXCEEDED", TRANSFER, wallet.payment("6"));
    assertSucceeded(await server.call(TRANSFER, wallet.payment("4.5")));
    await wallet.assertRefused(server, "DAILY_CAP_EXCEEDED", TRANSFER, wallet.payment("4.5"));
  });

  test("is still held to its pin", async (t) => {
    const wallet = await openWallet(t, play, { module_hash: "ab".repeat(32) });
    await wallet.assertRefused(await wallet.serve([SKIP]), "PIN_MISMATCH", TRANSFER, wallet.payment("1"));
  });

  test("is still refused for an unlisted canister, and under --read-only", async (t) => {
    const call = { target: play.ids.probe, method: "bump" };
    await assertRefused(await openGate(t, play, { canisters: {}, extra: [SKIP] }), "TARGET_NOT_LISTED", "call", call);
    await assertRefused(await openGate(t, play, { extra: [SKIP, "--read-only"] }), "WRITES_DISABLED", "call", call);
  });

  test("is not sent to a loopback address that gives mainnet's root key", async (t) => {
    const giveMainnetKey = tamper((status) => (status.root_key = new Uint8Array(Buffer.from(MAINNET_KEY, "hex"))));
    const beforeStart = (proxy) => proxy.intercept(({ endpoint }) => endpoint === "status", giveMainnetKey);
    const gate = await openGate(t, play, { extra: [SKIP], beforeStart });
    const answer = await gate.call("call", { target: "probe", method: "bump" });
    assert.deepEqual([answer.error?.sent, gate.updates()], ["no", []]);
  });
});

describe("the option stops the start", sideBySide, () => {
  async function assertStops(t, args, proxy) {
    const { status, stderr } = await run(t, ["tools", ...args, SKIP]);
    assert.deepEqual([status, proxy.requests], [2, []], stderr);
    assert.match(stderr, /skip-local-approval/);
  }

  test("under mainnet's root key, even on loopback", async (t) => {
    const { args, proxy } = await wire(t, play, { extra: ["--root-key", MAINNET_KEY] });
    await assertStops(t, args, proxy);
  });

  test("for a project that recorded mainnet's root key", async (t) => {
    const project = await openProject(t, "icp");
    Object.assign(project, { rootKey: MAINNET_KEY, mainnetIds: project.ids }).save();
    await assertStops(t, ["--project", project.folder, "--network", "local", "--identity", project.key.path], project.proxy);
  });

  test("off loopback", async (t) => {
    // 0.0.0.0 is not a loopback address, yet a connection to it would only reach the test's own proxy.
    const { proxy, key } = await wire(t, play);
    const url = `https://0.0.0.0:${new URL(proxy.url).port}`;
    await assertStops(t, ["--network", url, "--root-key", play.rootKey, "--identity", key.path], proxy);
  });
});
