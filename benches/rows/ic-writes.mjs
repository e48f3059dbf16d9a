// @ts-check
// A canister's writes, forms and first answers, at mainnet's median latencies.

import assert from "node:assert/strict";

import { consenting, saying } from "../../tests/e2e/support/consent.mjs";
import { newKey } from "../../tests/e2e/support/keys.mjs";
import { ledgerAt, newPrincipal, units } from "../../tests/e2e/support/play.mjs";
import { scratchFile } from "../../tests/e2e/support/scratch.mjs";
import { toml } from "../../tests/e2e/support/toml.mjs";
import { bareTransferMs } from "../floors.mjs";
import { elapsedMs, median, repeat } from "../measure.mjs";
import { startRelay } from "../relay.mjs";
import { atMost, notMeasured, show } from "../report.mjs";
import { Server } from "../server.mjs";

/** @typedef {import("./delay.mjs").Rows} Rows */

const [QUERY_MS, UPDATE_MS, QUICK_MS] = [170, 2_200, 600];
const MAX_SAMPLES = 3;

/**
 * A funded key, and a pinned ledger on which it may pay `payee` unasked.
 * @param {import("../world.mjs").World} world
 */
async function setUp({ scope, sandbox, manager, chaingate }) {
  const [key, payee, id] = [newKey(scope), newPrincipal(), sandbox.canisters.ledger];
  const [ledger, relay] = [ledgerAt(sandbox, id), await startRelay(scope, sandbox.url, QUERY_MS, UPDATE_MS)];
  await ledger.fund(key.principal);
  const status = /** @type {{ module_hash: [Uint8Array] }} */ (await manager.status(id));
  const module_hash = Buffer.from(status.module_hash[0]).toString("hex");
  const limits = { per_call: "5", per_day: "100", recipients: [payee] };
  const canisters = { ledger: { id, module_hash, approval: "within-limits", limits }, app: { id: await manager.deploy(consenting(saying("Posts."))) } };
  const args = ["--config", scratchFile(scope, "bench.toml", toml({ canisters })), "--identity", key.path, "--approve", "form"];
  return { payee, ledger, relay, launch: () => chaingate(relay.url, args) };
}

/** @type {Rows} */
export async function icTransfer(world, { samples }) {
  const [figure, floor] = ["Warm unattended IC transfer", process.env.CHAINGATE_FLOOR];
  if (!floor) return [notMeasured(figure, "CHAINGATE_FLOOR is not set")];
  const [{ payee, ledger, relay, launch }, count] = [await setUp(world), Math.min(samples, MAX_SAMPLES)];
  const { ms, updates } = await Server.with(launch(), async (server) => {
    let paid = 0;
    const pay = () => server.call("ledger_icrc1_transfer", { to: payee, amount: "1 PLAY", idempotency_key: `row ${++paid}` });
    await pay();
    const before = relay.counts.updates;
    const times = await repeat(count, () => elapsedMs(pay));
    assert.equal(await ledger.balance(payee), units(String(paid)));
    return { ms: median(times), updates: (relay.counts.updates - before) / count };
  });
  const bare = await bareTransferMs(floor, world, relay.url, count);
  return [
    { figure: `${figure}: update calls`, ours: show(updates), target: "1", met: updates === 1 },
    { figure: "The same, time", ours: show(ms, "ms"), others: `bare ic-agent ${show(bare, "ms")}`, ...atMost(ms / bare, 1.25) },
  ];
}

/** @type {Rows} */
export async function icForms(world, { samples }) {
  const { payee, launch } = await setUp(world);
  /** @type {(...jobs: ((server: Server) => Promise<unknown>)[]) => Promise<number[]>} Each in turn, in new servers. */
  const timed = async (...jobs) => {
    const inTurn = async (/** @type {Server} */ server) => {
      const times = [];
      for (const job of jobs) times.push(await elapsedMs(() => job(server)));
      return times;
    };
    const all = await repeat(Math.min(samples, MAX_SAMPLES), () => Server.with(launch(), inTurn));
    return jobs.map((_, at) => median(all.map((times) => times[at])));
  };
  /** @type {(tool: string, args: object) => (server: Server) => Promise<void>} */
  const form = (tool, args) => async (server) => (await server.openApproval(tool, args)).dismiss();
  // A bare amount might have been meant as whole tokens, so a person is asked.
  const [first, later, allowance, other] = await timed(
    form("ledger_icrc1_transfer", { to: payee, amount: "1" }),
    form("ledger_icrc1_transfer", { to: payee, amount: "2" }),
    form("ledger_icrc2_approve", { spender: payee, amount: "1 PLAY" }),
    form("app_post", { note: "hello" }),
  );
  const [whoami] = await timed(async (server) => assert.match(await server.call("whoami", {}), /"left_today":"100 PLAY"/));
  const [balance] = await timed(async (server) => assert.match(await server.call("ledger_icrc1_balance_of", { owner: payee }), /"0 PLAY"/));

  /** @type {(figure: string, ms: number, most: number) => import("../report.mjs").Row} */
  const row = (figure, ms, most) => ({ figure, ours: show(ms, "ms"), target: `at most ${show(most, "ms")}`, met: ms <= most });
  return [
    row("IC call to form, first time", first, 1.25 * UPDATE_MS),
    row("The same, later: a transfer", later, QUICK_MS),
    row("The same, later: an allowance", allowance, QUICK_MS),
    row("The same, with a consent message", other, 1.25 * UPDATE_MS),
    row("First whoami, with a pinned token", whoami, QUICK_MS),
    row("First balance of it", balance, QUICK_MS),
  ];
}
