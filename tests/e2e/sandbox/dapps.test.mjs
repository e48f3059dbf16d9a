// Calls between canisters, cycles, timers and logs. CHAINGATE_SNS_MODULES names a folder with DFINITY's
// ledger.wasm.gz, index.wasm.gz and governance.wasm.gz, and adds them.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { IDL } from "@icp-sdk/core/candid";
import { Ed25519KeyIdentity } from "@icp-sdk/core/identity";
import { Principal } from "@icp-sdk/core/principal";

import { eventually } from "../support/browser.mjs";
import { deployDapp } from "../support/dapp.mjs";
import { assertError, sharedReplica } from "../support/gate.mjs";
import { DFINITY_LEDGERS } from "../support/ledgers.mjs";
import { ledgerAt, ownPlay, units } from "../support/play.mjs";
import { actorFor, fixture, management, unverified } from "../support/replica.mjs";
import { deployGovernance } from "../support/sns.mjs";
import { TRANSFER, assertSucceeded, openWallet } from "../support/wallet.mjs";

const replica = sharedReplica();
const pair = () => Promise.all([deployDapp(replica), deployDapp(replica)]);
const { Nat8, Nat64, Opt, Record, Variant, Vec } = IDL;

async function logsOf({ id }, identity) {
  const methods = { fetch_canister_logs: IDL.Func([Record({ canister_id: IDL.Principal })], [Record({ canister_log_records: Vec(Record({ idx: Nat64, content: Vec(Nat8) })) })], ["query"]) };
  const fetch = actorFor(unverified(replica), "aaaaa-aa", methods, identity).fetch_canister_logs.withOptions({ effectiveCanisterId: id });
  return (await fetch({ canister_id: id })).canister_log_records.map(({ idx, content }) => [idx, Buffer.from(content).toString()]);
}

describe("a call between canisters", () => {
  test("brings back a reject, a trap or a missing callee, each with its code", async () => {
    const [one, other] = await pair();
    assert.deepEqual(await one.ask(other.id, false), ["#canister_reject", "no thanks"]);
    assert.match((await one.ask(other.id, true)).join(" "), /^#canister_error .*crashed/);
    assert.equal((await one.ask(Principal.from("rrkah-fqaaa-aaaaa-aaaaq-cai"), false))[0], "#destination_invalid");
    assert.equal((await other.state()).notes, "");
  });

  test("commits what came before it, and runs the cleanup if its callback traps", async () => {
    const [one, other] = await pair();
    await assert.rejects(one.trap_after_calling(other.id), /in the callback/);
    assert.deepEqual([(await one.state()).notes, (await other.state()).notes], ["before,cleanup", "called"]);
  });

  test("moves the cycles that are accepted, and refunds the rest", async () => {
    const [one, other] = await pair();
    const { cycles } = await one.state();
    assert.deepEqual(await one.pay(other.id, 1_000n, 300n), [300n, 700n]);
    await assert.rejects(one.pay(other.id, cycles, 1n));
    assert.deepEqual([(await one.state()).cycles, (await other.state()).cycles], [cycles - 300n, cycles + 300n]);
  });

  test("can create a canister, which its maker controls, and draw random bytes", async () => {
    const dapp = await deployDapp(replica);
    const [{ cycles }, [child, differ]] = [await dapp.state(), await dapp.spawn(500n)];
    assert.deepEqual([(await dapp.state()).cycles, differ], [cycles - 1_000n, true]);
    await assert.rejects(replica.manager.status(child), /Only the controllers/);
  });
});

test("a timer fires once when it is due, and an upgrade clears it", async (t) => {
  const play = await ownPlay(t);
  const [kept, upgraded] = [await deployDapp(play), await deployDapp(play)];
  await Promise.all([kept.remind(30n), upgraded.remind(30n)]);
  await management(play).upgrade(upgraded.id, fixture("dapp"));
  assert.equal((await kept.state()).notes, "");
  for (const seconds of [31, 31]) await play.advanceTime(seconds);
  assert.deepEqual([(await kept.state()).notes, (await upgraded.state()).notes], ["ring", ""]);
});

test("a log keeps the latest prints and traps, for controllers alone", async () => {
  const dapp = await deployDapp(replica);
  await dapp.note("hello");
  await assert.rejects(dapp.crash());
  assert.match((await logsOf(dapp)).join("|"), /^0,hello\|1,about to crash\|2,\[TRAP\]: .*crashed/);
  await assert.rejects(logsOf(dapp, Ed25519KeyIdentity.generate()), /Only the controllers/);
  await dapp.note("a".repeat(4_090));
  assert.deepEqual((await logsOf(dapp)).map(([idx]) => idx), [3n]);
});

/** Approves a deposit and makes it, in one batch. */
async function assertDeposits(wallet) {
  const [dapp, ledger] = [await deployDapp(wallet.play), wallet.play.ledger.id];
  wallet.configure({}, { canisters: { ledger: { id: ledger }, dapp: { id: dapp.id.toText() } } });
  const server = await wallet.serve();
  const depositing = (allowed) => ({
    calls: [{ target: "ledger", method: "icrc2_approve", args: { spender: "dapp", amount: allowed } }, { target: "dapp", method: "deposit", args: { ledger: "ledger", amount: String(units("5")) } }],
  });
  assert.equal(assertError(await server.approve("batch", depositing("5 PLAY")), "METHOD_ERROR", "yes").detail.clean_ups[0].state, "succeeded");
  assertSucceeded(await server.approve("batch", depositing("5.0001 PLAY")));
  assert.deepEqual([(await dapp.state()).deposits, await wallet.play.ledger.balance(dapp.id.toText())], [units("5"), units("5")]);
}

test("a Motoko canister pulls a deposit with icrc2_transfer_from", async (t) => assertDeposits(await openWallet(t, await ownPlay(t))));

const modules = process.env.CHAINGATE_SNS_MODULES;
if (modules) {
  const module = (name) => readFileSync(join(modules, `${name}.wasm.gz`));

  /** A wallet at DFINITY's ledger, which archives all but its last few blocks. */
  async function openReal(t) {
    const play = await ownPlay(t);
    const id = await management(play).create();
    const fund = (owner) => management(play).install(id, module("ledger"), DFINITY_LEDGERS.icrc(owner, 4n));
    return openWallet(t, { ...play, ledger: { ...ledgerAt(play, id), fund } });
  }

  test("DFINITY's ledger gives a deposit to that canister too", async (t) => assertDeposits(await openReal(t)));

  test("DFINITY's ledger spawns an archive, and its index follows both", async (t) => {
    const wallet = await openReal(t);
    const arg = IDL.encode([Opt(Variant({ Init: Record({ ledger_id: IDL.Principal }) }))], [[{ Init: { ledger_id: Principal.from(wallet.play.ledger.id) } }]]);
    wallet.configure({}, { canisters: { ledger: { id: wallet.play.ledger.id }, index: { id: await management(wallet.play).deploy(module("index"), { arg }) } } });
    const server = await wallet.serve();
    const calls = Array.from({ length: 22 }, (_, at) => ({ target: "ledger", method: "icrc1_transfer", args: wallet.payment(at + 1) }));
    assertSucceeded(await server.approve("batch", { calls }));
    assert.equal((await server.result("ledger_archives")).length, 1);
    await eventually("the index", async () => (await server.result("index_status")).num_blocks_synced === "23");
    const first = await server.result("payments", { target: "ledger", owner: wallet.payee });
    const rest = await server.result("payments", { target: "ledger", owner: wallet.payee, before: first.before });
    assert.deepEqual([...first.payments, ...rest.payments].map(({ index }) => Number(index)), calls.map((_, at) => 22 - at));
    assert.match(first.found_by, /its index/);
  });

  test("DFINITY's SNS governance claims a stake from that ledger", async (t) => {
    const wallet = await openReal(t);
    const [me, ledger] = [wallet.key.principal, wallet.play.ledger.id];
    const id = await deployGovernance(wallet.play, me, ledger, join(modules, "governance.wasm.gz"));
    wallet.configure({}, { canisters: { ledger: { id: ledger }, gov: { id, token: "ledger" } } });
    const server = await wallet.serve();
    const subaccount = createHash("sha256").update("\x0cneuron-stake").update(Principal.from(me).toUint8Array()).update(Buffer.alloc(8)).digest("hex");
    assertSucceeded(await server.approve(TRANSFER, { to: { owner: id, subaccount }, amount: "10 PLAY" }));
    const by = { tag: "MemoAndController", value: { memo: "0", controller: me } };
    assertSucceeded(await server.approve("gov_manage_neuron", { subaccount, command: { tag: "ClaimOrRefresh", value: { by } } }));
    const { result } = await server.result("gov_get_neuron", { neuron_id: { id: subaccount } });
    assert.equal(result.value.cached_neuron_stake_e8s, String(units("10")));
  });
}
