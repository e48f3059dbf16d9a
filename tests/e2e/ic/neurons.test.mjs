// A neuron's commands: what the first four lines say of each, and what its token's limits make of it.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { accountText, stranger, subaccount } from "../support/accounts.mjs";
import { NO, YES } from "../support/client.mjs";
import { startPlay } from "../support/play.mjs";
import { NEURON, TITLE, YEAR, deployGovernance } from "../support/sns.mjs";
import { preview, readForm } from "../support/tokens.mjs";
import { assertSucceeded, leftToday, openWallet } from "../support/wallet.mjs";

const MANAGE = "gov_manage_neuron";
const [ALICE, STRANGER] = [stranger(), stranger()];
const LIMITS = { per_call: "100", per_day: "200", recipients: ["alice"] };
const HARMLESS = null;

let play;
before(async () => (play = await startPlay()));
after(() => play.stop());

const command = (tag, value) => ({ subaccount: NEURON, command: { tag, value } });
const vote = (choice) => command("RegisterVote", { vote: choice, proposal: { id: "1" } });
const maturity = (owner, percentage_to_disburse, rest) => command("DisburseMaturity", { percentage_to_disburse, to_account: owner && { owner, ...rest } });
const permit = (principal_id, ...permissions) => command("AddNeuronPermissions", { principal_id, permissions_to_add: { permissions } });

/** A wallet whose neuron is in `gov`. `serveWith` rewrites the config, and starts a server. */
async function openDao(t) {
  const wallet = await openWallet(t, play);
  const id = await deployGovernance(play, wallet.key.principal, play.ledger.id);
  function serveWith({ limits, gov = { token: "ledger" }, ...options }) {
    wallet.configure({}, { contacts: { alice: ALICE }, canisters: { ledger: { id: play.ledger.id, limits }, gov: { id, ...gov } } });
    return wallet.serve([], options);
  }
  return Object.assign(wallet, { serveWith });
}

test("the first four lines name what leaves and who gets it, and limits refuse only the harmful", async (t) => {
  const dao = await openDao(t);
  const me = dao.key.principal;
  const motion = { title: "A motion", url: "", summary: "", action: { tag: "Motion", value: { motion_text: "Yes" } } };
  const rows = [
    ["maturity for a stranger", maturity(STRANGER, 100), ["Send 500 PLAY", STRANGER], "RECIPIENT_NOT_ALLOWED"],
    ["maturity for a contact, past the limit", maturity("alice", 100), ["Send 500 PLAY", ALICE], "TX_CAP_EXCEEDED"],
    ["maturity for another account of a contact's", maturity("alice", 1, { subaccount: { subaccount: subaccount("7") } }), ["Send 5 PLAY", accountText(ALICE, "7")], "RECIPIENT_NOT_ALLOWED"],
    ["the whole stake for a stranger", command("Disburse", { to_account: { owner: STRANGER } }), ["Send 1000 PLAY", STRANGER], "RECIPIENT_NOT_ALLOWED"],
    ["every permission for a stranger", permit(STRANGER, 1, 2, 3, 4, 5, 6, 7, 8), ["Hand over neuron abababab…, which holds 1500 PLAY", STRANGER], "RECIPIENT_NOT_ALLOWED"],
    ["its vote for a stranger", permit(STRANGER, 4), ["Give a permission", `${STRANGER} (not listed)`], "RECIPIENT_NOT_ALLOWED"],
    ["the stake's permission for a contact", permit("alice", 5), ["1500 PLAY", "(alice)", "leave to take its stake"], "TX_CAP_EXCEEDED"],
    ["giving up one's own hold", command("RemoveNeuronPermissions", { principal_id: me, permissions_to_remove: { permissions: [2, 5] } }), ["Hand over control"], "SPEND_UNKNOWN"],
    ["a vote", vote(2), ["Vote No on proposal 1", "Pays: nothing", TITLE.replaceAll("<", "\\u{3c}")], HARMLESS],
    ["maturity for a contact", maturity("alice", 10), ["Send 50 PLAY", `${ALICE} (alice)`], HARMLESS],
    ["maturity for oneself", maturity(undefined, 100), ["Take 500 PLAY", `${me} (you)`], HARMLESS],
    ["its vote for a contact", permit("alice", 4), ["(alice)", "Grants: leave to vote"], HARMLESS],
    ["a longer delay", command("Configure", { operation: { tag: "IncreaseDissolveDelay", value: { additional_dissolve_delay_seconds: 2.5 * YEAR } } }), ["Delay: 2.5 years (913 days) more"], HARMLESS],
    ["following", command("Follow", { function_id: "1", followees: [{ id: "cd".repeat(32) }] }), ["Grants: its votes"], HARMLESS],
    ["a proposal", command("MakeProposal", motion), ["Pays: 2 PLAY of its stake", '"A motion"'], HARMLESS],
  ];

  // Claude Code shows four lines of a message, and no more.
  const open = await dao.serveWith({ name: "claude-code" });
  for (const [name, args, words] of rows) {
    await t.test(`shows ${name}`, async () => {
      const { form, answer } = await open.ask(MANAGE, args);
      await answer(NO);
      assert.ok(form.message.split("\n").length <= 4, form.message);
      for (const word of words) assert.ok(form.message.replaceAll("\n↪ ", "").includes(word), `${word} is not in\n${form.message}`);
    });
  }
  const limited = await dao.serveWith({ limits: LIMITS });
  for (const [name, args, , refusal] of rows) {
    await t.test(`${refusal ? "refuses" : "passes"} ${name}`, async () => {
      if (refusal) return void (await dao.assertRefused(limited, refusal, MANAGE, args));
      const { form, answer } = await limited.ask(MANAGE, args);
      assertSucceeded(await answer(YES));
      assert.equal(readForm(form).warnings, "", form.message);
    });
  }
  // Maturity can become a twentieth more tokens, and a proposal can cost 2.
  assert.equal(await leftToday(limited), "145.5 PLAY");
  await dao.assertRefused(open, "SIMULATION_FAILED", MANAGE, command("Disburse", { amount: { e8s: "900000000000000" } }));
  await dao.assertRefused(open, "INVALID_ARGUMENT", MANAGE, maturity(undefined, 500));
  await dao.assertRefused(limited, "SPEND_UNKNOWN", "gov_set_mode", { mode: 2 });
});

test("with limits on the network and no token known, only what moves nothing passes", async (t) => {
  const dao = await openDao(t);
  const server = await dao.serveWith({ limits: LIMITS, gov: {} });

  const { message } = await dao.assertRefused(server, "SPEND_UNKNOWN", MANAGE, maturity("alice", 1));
  assert.match(message, /`token`/);
  assert.match((await preview(server, MANAGE, vote(1))).headline, /^Vote Yes/);
  assert.equal((await preview(await dao.serveWith({ gov: {} }), MANAGE, maturity("alice", 1))).headline, "Send 5 tokens out of neuron abababab…");
});

test("`methods` can allow voting alone", async (t) => {
  const dao = await openDao(t);
  const server = await dao.serveWith({ gov: { methods: ["get_*", "manage_neuron.RegisterVote"] } });

  assert.ok((await server.toolNames()).includes(MANAGE));
  assertSucceeded(await server.approve(MANAGE, vote(1)));
  for (const args of [maturity(undefined, 1), { subaccount: NEURON }]) await dao.assertRefused(server, "TARGET_NOT_LISTED", MANAGE, args);
});
