// A developer's own canisters: status, logs, cycles and upgrades.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { execFileSync } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { eventually } from "../support/browser.mjs";
import { NO, YES } from "../support/client.mjs";
import { FIRST, SECOND, UPGRADE, openDeveloper, padded } from "../support/developer.mjs";
import { assertError } from "../support/gate.mjs";
import { ledgerAt } from "../support/play.mjs";
import { greeter } from "../support/project.mjs";
import { fixture } from "../support/replica.mjs";
import { scratchFile } from "../support/scratch.mjs";
import { assertSucceeded, leftToday } from "../support/wallet.mjs";

const [ICP, CMC, CYCLES] = ["ryjl3-tyaaa-aaaaa-aaaba-cai", "rkp4c-7iaaa-aaaaa-aaaca-cai", "um5iw-rqaaa-aaaaq-qaaba-cai"];
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const methodsSent = (dev) => dev.updates().map((call) => call.method).filter((name) => name !== "bump");

describe("canister_upgrade", () => {
  test("keeps the data, and then the new method is a tool and its logs can be read", async (t) => {
    const dev = await openDeveloper(t);
    const server = await dev.serveWith();
    assertSucceeded(await server.approve("backend_bump", {}));
    assert.ok(!(await server.toolNames()).includes("backend_double"));
    const { form, answer } = await server.ask("canister_upgrade", UPGRADE);
    for (const line of ["Interface: breaks no client of the old one", `Old hash: ${sha256(FIRST)}`, `New hash: ${sha256(SECOND)}`]) assert.ok(form.message.includes(line), form.message);
    assert.deepEqual(methodsSent(dev), []);
    dev.build(greeter("swapped while the form was open"));
    const { result } = await answer(YES);
    assert.deepEqual([result.module_hash, methodsSent(dev)], [sha256(SECOND), ["stop_canister", "take_canister_snapshot", "install_code", "start_canister"]]);

    await eventually("the new tool", async () => (await server.toolNames()).includes("backend_double"));
    assert.equal((await server.approve("backend_double", {})).result, "2");
    assert.equal((await server.result("canister_logs", { target: "backend" })).logs[0].text, "doubled to 2\\u{1b}[2J");

    const managing = await dev.serveWith({ ic: { id: "aaaaa-aa" } });
    assertSucceeded(await managing.approve("ic_load_canister_snapshot", { canister_id: "backend", snapshot_id: result.snapshot }));
    assert.deepEqual([await managing.result("backend_read"), (await managing.result("canister_status", { target: "backend" })).module_hash], ["1", sha256(FIRST)]);
  });

  test("sends a large module in chunks, and asks even where nothing else does", async (t) => {
    const [dev, large] = [await openDeveloper(t), padded(SECOND, 2_200_000)];
    dev.build(large);
    const server = await dev.serveWith({}, ["--skip-local-approval"]);
    assertError(await (await server.ask("canister_upgrade", { ...UPGRADE, wasm: join(dev.folder, UPGRADE.wasm) })).answer(NO), "NOT_APPROVED");
    assertSucceeded(await server.approve("canister_upgrade", UPGRADE));
    assert.deepEqual(methodsSent(dev), [...Array(3).fill("upload_chunk"), "stop_canister", "take_canister_snapshot", "install_chunked_code", "start_canister", "clear_chunk_store"]);
    assert.equal(Buffer.from((await dev.manager.status(dev.id)).module_hash[0]).toString("hex"), sha256(large));
  });

  test("starts the old code again if the new traps, and reads its arguments at the module's types", async (t) => {
    const dev = await openDeveloper(t);
    const server = await dev.serveWith();
    assert.match((await dev.assertRefused(server, "INVALID_ARGUMENT", "canister_upgrade", { ...UPGRADE, candid: "(opt record { fial = true })" })).message, /fail/);
    const { message } = assertError(await server.approve("canister_upgrade", { ...UPGRADE, candid: "(opt record { fail = true })" }), "REJECTED", "yes");
    const { status, module_hash } = await server.result("canister_status", { target: "backend" });
    assert.deepEqual([status, module_hash], ["running", sha256(FIRST)]);
    const { form, answer } = await server.ask("canister_upgrade", { ...UPGRADE, replace_snapshot: message.match(/snapshot (\w+) was taken/)[1] });
    assert.match(form.message, /WARNING: The snapshot \w+ would be lost/);
    assertSucceeded(await answer(YES));
  });

  test("says which clients would break, and sends nothing if the code is replaced meanwhile", async (t) => {
    const dev = await openDeveloper(t);
    dev.build(greeter("hello"));
    const did = scratchFile(t, "backend.did", "service : { greet : () -> (text) query; reset : () -> () }");
    const { form, answer } = await (await dev.serveWith({ backend: { id: dev.id, did } })).ask("canister_upgrade", UPGRADE);
    assert.match(form.message, /WARNING: This may break.*\n.*\nInterface: BREAKS the clients of "bump", "read"/);
    await dev.manager.upgrade(dev.id, SECOND);
    assertError(await answer(YES), "CODE_CHANGED");
    assert.deepEqual(methodsSent(dev), []);
  });

  test("that is cut off by a crash is settled with word that the canister may be stopped", async (t) => {
    const dev = await openDeveloper(t);
    const [server, caught] = [await dev.serveWith(), dev.catchUpdate({ delivered: true })];
    server.approve("canister_upgrade", { ...UPGRADE, arg_hex: "4449444c0000" }).catch(() => {});
    await caught;
    await server.kill();
    const next = await dev.serveWith();
    const { id } = await eventually("recovery", async () => (await next.result("write_status")).writes.find(({ state }) => state === "failed"));
    assert.match(JSON.stringify(await next.result("write_status", { id })), /may still be stopped/);
  });

  test("renews no pin", async (t) => {
    const dev = await openDeveloper(t);
    const server = await dev.serveWith({ backend: { id: dev.id, module_hash: sha256(FIRST) } });
    const { form, answer } = await server.ask("canister_upgrade", UPGRADE);
    assert.match(form.message, /pin is not renewed/);
    assertSucceeded(await answer(YES));
    await dev.assertRefused(server, "PIN_MISMATCH", "backend_double", {});
    await dev.assertRefused(server, "PIN_MISMATCH", "canister_upgrade", UPGRADE);
  });

  test("takes no file from outside the project, and nothing but a module", async (t) => {
    const dev = await openDeveloper(t);
    const [server, inside, outside] = [await dev.serveWith(), (name) => join(dev.folder, name), join(dev.folder, "../outside.wasm")];
    writeFileSync(outside, SECOND);
    symlinkSync("../outside.wasm", inside("link.wasm"));
    symlinkSync(join(dev.folder, ".."), inside("up"));
    execFileSync("mkfifo", [inside("pipe.wasm")]);
    writeFileSync(inside("cut.wasm"), SECOND.subarray(0, 5_000));
    const refusal = async (wasm) => (await dev.assertRefused(server, "INVALID_ARGUMENT", "canister_upgrade", { ...UPGRADE, wasm })).message;
    for (const wasm of [outside, "../outside.wasm", "link.wasm", "up/outside.wasm", inside("../outside.wasm"), "missing.wasm"]) assert.match(await refusal(wasm), /cannot be read inside/);
    for (const wasm of ["pipe.wasm", ".dfx"]) assert.match(await refusal(wasm), /no regular file of up to 32 MiB/);
    for (const wasm of ["dfx.json", "cut.wasm"]) assert.match(await refusal(wasm), /no Wasm module/);
  });

  test("is refused without a project, control or the operator's leave, and for a token with limits", async (t) => {
    const dev = await openDeveloper(t);
    await dev.assertRefused(await dev.serveWith({ backend: { id: dev.id, methods: ["read"] } }), "TARGET_NOT_LISTED", "canister_upgrade", UPGRADE);
    dev.configure({}, { canisters: { backend: { id: dev.id } } });
    const unbound = await dev.serve();
    await dev.assertRefused(unbound, "WRITES_DISABLED", "canister_upgrade", UPGRADE);
    assert.deepEqual((await unbound.toolNames()).filter((name) => name.startsWith("canister_")), ["canister_logs", "canister_status"]);
    await dev.manager.setControllers(dev.id, ["2vxsx-fae"]);
    const server = await dev.serveWith({ ledger: { id: ICP, limits: { per_call: "1" } } });
    await dev.assertRefused(server, "SIMULATION_FAILED", "canister_upgrade", UPGRADE);
    await dev.assertRefused(server, "SPEND_UNKNOWN", "canister_upgrade", { ...UPGRADE, target: "ledger" });
  });
});

test("status says how long the cycles last, and asks nobody", async (t) => {
  const dev = await openDeveloper(t);
  const server = await dev.serveWith({}, ["--read-only"]);
  const status = await server.result("canister_status", { target: "backend" });
  const days = Number(10n ** 14n / ((BigInt(status.memory_bytes) * 127_000n * 86_400n) >> 30n));
  assert.deepEqual([status.cycles, status.idle_days_until_empty, status.idle_days_until_frozen], ["100 TCYCLES", days, days - 30]);
  assert.ok(status.controllers.includes(`${dev.key.principal} (you)`));
  assert.deepEqual([await server.result("canister_logs", { target: "backend" }), server.forms, dev.updates()], [{ logs: [] }, [], []]);
});

test("the management canister needs no file, and says what a call would lose", async (t) => {
  const dev = await openDeveloper(t);
  const server = await dev.serveWith({ ic: { id: "aaaaa-aa" } });
  for (const [method, args, words] of [
    ["install_code", { mode: "reinstall", wasm_module: "00", arg: "" }, /Reinstall \S+ \(backend\)\nWARNING: All its data would be lost/],
    ["install_code", { mode: { tag: "upgrade", value: { wasm_memory_persistence: "replace" } }, wasm_module: "00", arg: "" }, /WARNING: Whatever data is not in its stable memory/],
    ["uninstall_code", {}, /Uninstall .*\nWARNING: Its code and all its data/],
    ["delete_canister", {}, /Delete .*\nWARNING: Its id, all its data and its 100 TCYCLES would be lost/],
    ["update_settings", { settings: { controllers: [] } }, /WARNING: You would no longer control this canister, its data or its 100 TCYCLES/],
  ]) {
    const { form, answer } = await server.ask(`ic_${method}`, { canister_id: "backend", ...args });
    assert.match(form.message, words);
    await answer(NO);
  }
  assert.deepEqual(dev.updates(), []);
});

describe("canister_top_up", () => {
  /** With ICP, the cycles ledger and the minting canister at their own ids. */
  async function openFunded(t) {
    const dev = await openDeveloper(t);
    await dev.manager.reinstall(ICP, fixture("icp"));
    await ledgerAt(dev.play, ICP).fund(dev.key.principal);
    for (const id of [CMC, CYCLES]) await dev.manager.deploy(fixture("cycles"), { id });
    const unattended = (id, name) => ({ id, approval: "within-limits", module_hash: sha256(fixture(name)), limits: { per_call: "3", per_day: "5", recipients: ["backend"] } });
    const canisters = { backend: { id: dev.id }, other: { id: CMC }, icp: unattended(ICP, "icp"), cycles: unattended(CYCLES, "cycles") };
    return Object.assign(dev, { canisters, cycles: async () => (await dev.manager.status(dev.id)).cycles / 10n ** 12n });
  }

  for (const [ledger, symbol, gain, left] of [["cycles", "TCYCLES", 2n, "2.9999 TCYCLES"], ["icp", "ICP", 8n, "2.9999 ICP"]]) {
    test(`pays in ${symbol}, inside that ledger's limits`, async (t) => {
      const dev = await openFunded(t);
      const [server, args] = [await dev.serveWith(dev.canisters), { target: "backend", amount: `2 ${symbol}`, idempotency_key: "January" }];
      assert.ok((await server.toolNames()).includes("canister_top_up"));
      const answer = await server.call("canister_top_up", args);
      assertSucceeded(answer);
      assert.deepEqual([answer.moved[0].formatted, answer.warnings, (await server.call("canister_top_up", args)).replayed], [args.amount, [], true]);
      assert.deepEqual([await dev.cycles(), await leftToday(server, ledger)], [100n + gain, left]);
      await dev.assertRefused(server, "TX_CAP_EXCEEDED", "canister_top_up", { target: "backend", amount: `3 ${symbol}` });
      await dev.assertRefused(server, "RECIPIENT_NOT_ALLOWED", "canister_top_up", { target: "other", amount: `1 ${symbol}` });
      await dev.assertRefused(server, "INVALID_ARGUMENT", "canister_top_up", { target: "backend", amount: "1" });
    });
  }

  test("finishes by its block when the minting canister was not told", async (t) => {
    const dev = await openFunded(t);
    const server = await dev.serveWith({ backend: { id: dev.id }, icp: { id: ICP } });
    const { form, answer } = await server.ask("canister_top_up", { target: "backend", amount: "1 ICP" });
    assert.match(form.message, /fee\nPays: 1.0001 ICP, with the fee\nGets: about 4 TCYCLES.*\nTo: \S+ \(backend\)/);
    await dev.manager.stop(CMC);
    const { result: block, warnings } = await answer(YES);
    assert.match(warnings[0], new RegExp(`The ICP is paid.*call canister_top_up with block "${block}"`));
    await dev.assertRefused(server, "REJECTED", "canister_top_up", { target: "backend", amount: "2 ICP" });
    await dev.manager.start(CMC);
    assert.equal((await server.call("canister_top_up", { target: "backend", block })).formatted, "4 TCYCLES");
    assert.deepEqual([await dev.cycles(), methodsSent(dev)], [104n, ["transfer"]]);
  });

  test("is finished by recovery when its server dies after the payment", async (t) => {
    const dev = await openFunded(t);
    dev.configure({}, { canisters: { backend: { id: dev.id }, icp: { id: ICP } } });
    await dev.crashSending("canister_top_up", { target: "backend", amount: "1 ICP" }, { delivered: true });
    const server = await dev.serve();
    await eventually("recovery", async () => (await server.result("write_status")).writes[0].state === "succeeded");
    assert.deepEqual([await dev.cycles(), methodsSent(dev)], [104n, ["transfer"]]);
  });
});
