// The neuron tools. CHAINGATE_SNS_GOVERNANCE names DFINITY's module, and adds it to our stand-ins.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";

import { MINTER, subaccount } from "../support/accounts.mjs";
import { NO, YES } from "../support/client.mjs";
import { openDao } from "../support/dao.mjs";
import { assertError } from "../support/gate.mjs";
import { newKey } from "../support/keys.mjs";
import { FEE, ownPlay, startPlay, units } from "../support/play.mjs";
import { YEAR } from "../support/sns.mjs";
import { toml } from "../support/toml.mjs";
import { TRANSFER, assertSucceeded, leftToday } from "../support/wallet.mjs";

const STAKE = { amount: "10 PLAY", delay: "1 year" };
const LOCKED = "locked for 1 year (365 days), and not dissolving";
const REAL = process.env.CHAINGATE_SNS_GOVERNANCE;
const KINDS = { "our NNS": "nns", "our SNS": "sns", ...(REAL && { "DFINITY's SNS": REAL }) };

let play;
before(async () => (play = await startPlay()));
after(() => play.stop());

const neuronsOf = async (server, stake) => (await server.result("neuron_list")).neurons.filter((it) => it.stake === stake);
const methodsSent = (dao) => dao.updates().map((call) => call.method);
const manage = (subaccount, tag, value) => ({ subaccount, command: { tag, value } });
const motion = (title) => ({ title, url: "", summary: "", action: { tag: "Motion", value: { motion_text: "Yes" } } });

async function shown(server, tool, args, reply = NO) {
  const { form, answer } = await server.ask(tool, args);
  return [form.message, await answer(reply)];
}

/** Resolves to the new neurons' subaccounts. */
async function stakeEach(dao, server, ...amounts) {
  const all = [];
  for (const tokens of amounts) {
    all.push(await dao.expect(tokens, YEAR));
    assertSucceeded(await server.approve("neuron_stake", { ...STAKE, amount: `${tokens} PLAY` }));
  }
  return all;
}

for (const [name, kind] of Object.entries(KINDS)) {
  describe(`with ${name}`, () => {
    test("10 tokens are staked for a year under one approval, inside the limits, and only once", async (t) => {
      const dao = await openDao(t, await ownPlay(t), kind, { id: MINTER });
      await dao.expect("10", YEAR);
      const server = await dao.serveWith({ limits: { per_call: "15", per_day: "30", recipients: [dao.payee] } });
      const [message, answer] = await shown(server, "neuron_stake", STAKE, YES);
      assert.match(message, /```\nStake 10 PLAY in gov for 1 year \(365 days\)\nPays: 10.0001 PLAY in all.*\nTo: your own neuron in \S+ \(gov\)/);
      assertSucceeded(answer);
      const [neuron, ...others] = await neuronsOf(server, "10 PLAY");
      assert.deepEqual([neuron.delay, neuron.maturity, others, server.forms.length], [LOCKED, "0 PLAY", [], 1]);
      assert.match(neuron.you_may, /take its stake|as its controller/);

      const again = await server.call("neuron_stake", { ...STAKE, delay: "365 days", idempotency_key: "invented" });
      assert.deepEqual([again.result, again.moved], [{ neuron: neuron.id, stake: "10 PLAY", delay: LOCKED }, []]);
      assert.deepEqual([await dao.held(), await leftToday(server)], [units("990") - FEE, "19.9999 PLAY"]);
      await dao.assertRefused(server, "TX_CAP_EXCEEDED", "neuron_stake", { ...STAKE, amount: "15 PLAY" });

      await dao.expect("10", YEAR, 1);
      assertSucceeded(await server.approve("neuron_stake", { ...STAKE, nonce: 1 }));
      assert.equal((await neuronsOf(server, "10 PLAY")).length, 2);
    });

    for (const key of [undefined, "stake 1"]) {
      test(`a stake that is killed after its transfer is finished by calling again, ${key ? "with" : "without"} a key`, async (t) => {
        const dao = await openDao(t, play, kind);
        await dao.expect("10", YEAR);
        await (await dao.serveWith()).kill();
        const args = { ...STAKE, idempotency_key: key };
        await dao.crashSending("neuron_stake", args, { delivered: true });
        const server = await dao.serve();
        const [message, answer] = await shown(server, "neuron_stake", args, YES);
        assert.match(message, /Finish staking 10 PLAY.*\nPays: nothing\nStake: paid before/);
        assertSucceeded(answer);
        assert.deepEqual([(await neuronsOf(server, "10 PLAY"))[0].delay, await dao.held()], [LOCKED, units("990") - FEE]);
      });
    }

    test("a stake that could not be claimed is never paid", async (t) => {
      const dao = await openDao(t, play, kind);
      const server = await dao.serveWith();
      for (const [change, words] of [
        [{ amount: "0.5 PLAY" }, /needs at least 1 PLAY/],
        [{ amount: "10" }, /with their symbol, as in "10 PLAY"/],
        [{ amount: "10 ICP" }, /PLAY/],
        [{ delay: "9 years" }, /the longest is [28] years/],
        [{ delay: "365" }, /a span such as/],
        [{ target: "ledger" }, /no governance canister/],
      ]) {
        assert.match((await dao.assertRefused(server, "INVALID_ARGUMENT", "neuron_stake", { ...STAKE, ...change })).message, words);
      }
      await dao.assertRefused(await dao.serveWith({ gov: { methods: ["manage_neuron.RegisterVote"] } }), "TARGET_NOT_LISTED", "neuron_stake", STAKE);
      await dao.assertRefused(await dao.serveWith({ limits: { recipients: [dao.payee] } }), "RECIPIENT_NOT_ALLOWED", "neuron_stake", STAKE);
      await dao.assertRefused(await dao.serveWith({ gov: { token: undefined } }), "TARGET_NOT_LISTED", "neuron_stake", STAKE);
    });

    test("a plain transfer to a subaccount that is no neuron of the signer's is marked", async (t) => {
      const dao = await openDao(t, play, kind);
      const server = await dao.serveWith();
      const [own] = await stakeEach(dao, server, "10");
      const paying = (subaccount) => shown(server, TRANSFER, { to: { owner: "gov", subaccount }, amount: "1 PLAY" });
      assert.match((await paying(subaccount("7")))[0], /WARNING: This governance account is no neuron of yours/);
      const memo = createHash("sha256").update(`chaingate stake ${units("11")} 365 0`).digest("hex").slice(0, 16);
      const [unclaimed] = await shown(server, TRANSFER, { to: { owner: "gov", subaccount: await dao.expect("11", YEAR) }, amount: "1 PLAY", memo });
      assert.match(unclaimed, /WARNING: This is no neuron of yours until it is claimed/);
      assert.match((await paying(own))[0], /fee\nPays: .*\nTo: your own neuron in/);
    });
  });
}

for (const [name, kind] of Object.entries(KINDS).slice(1)) {
  test(`with ${name}, every neuron votes under one approval, a follower before its leader`, async (t) => {
    const dao = await openDao(t, play, kind);
    const server = await dao.serveWith();
    const [leader, follower, proposer] = await stakeEach(dao, server, "10", "11", "12");
    assertSucceeded(await server.approve("gov_manage_neuron", manage(follower, "Follow", { function_id: "1", followees: [{ id: leader }] })));
    assertSucceeded(await server.approve("gov_manage_neuron", manage(proposer, "MakeProposal", motion("Build a\u202e bridge"))));
    const open = async () => (await server.result("neuron_proposals")).proposals.filter((it) => it.title.startsWith("Build"));
    const [{ id, title, neurons_to_vote }] = await open();
    assert.deepEqual([title, neurons_to_vote], ["Build a\\u{202e} bridge", kind === REAL ? 3 : 2]);

    const vote = { proposal: id, vote: "no" };
    const [message, answer] = await shown(server, "neuron_vote", vote, YES);
    assert.match(message, new RegExp(`Vote No on proposal ${id} with ${neurons_to_vote} neurons\nPays: nothing\nProposal: "Build`));
    assertSucceeded(answer);
    const { ballots } = (await server.result("gov_get_proposal", { proposal_id: { id } })).result.value;
    assert.deepEqual([leader, follower, proposer].map((it) => Object.fromEntries(ballots)[it].vote), [2, 2, 1]);
    assert.deepEqual([await open(), (await server.result("neuron_vote", vote)).calls], [[], []]);
    await dao.assertRefused(server, "INVALID_ARGUMENT", "neuron_vote", { ...vote, proposal: "99" });
    await dao.assertRefused(server, "INVALID_ARGUMENT", "neuron_vote", { ...vote, vote: "maybe" });
  });
}

test("a claim that fails is finished under the same key, and the key then replays", async (t) => {
  const dao = await openDao(t, play, "sns");
  const [server, args] = [await dao.serveWith(), { ...STAKE, idempotency_key: "stake 1" }];
  assertError(await server.approve("neuron_stake", args), "METHOD_ERROR", "yes");
  await dao.expect("10", YEAR);
  assertSucceeded(await server.approve("neuron_stake", args));
  assert.equal((await server.call("neuron_stake", args)).replayed, true);
  assert.deepEqual(methodsSent(dao), ["icrc1_transfer", "manage_neuron", "manage_neuron", "manage_neuron"]);
  await dao.assertRefused(server, "INVALID_ARGUMENT", "neuron_stake", { ...args, amount: "11 PLAY" });
});

test("a stake whose transfer is still in flight is not planned again", async (t) => {
  const dao = await openDao(t, play, "sns");
  await dao.expect("10", YEAR);
  await (await dao.serveWith()).kill();
  const { deliver } = await dao.crashSending("neuron_stake", STAKE, { delivered: false });
  const server = await dao.serve();
  await dao.assertRefused(server, "SIGNER_BUSY", "neuron_stake", STAKE);
  await deliver();
  assertSucceeded(await server.approve("neuron_stake", { ...STAKE, delay: "12 months" }));
  assert.equal(await dao.held(), units("990") - FEE);
});

test("a vote is refused once its deadline has passed", async (t) => {
  const dao = await openDao(t, await ownPlay(t), "sns");
  const server = await dao.serveWith();
  const [, proposer] = await stakeEach(dao, server, "10", "11");
  assertSucceeded(await server.approve("gov_manage_neuron", manage(proposer, "MakeProposal", motion("Late"))));
  await dao.play.advanceTime(400_000);
  assert.match((await dao.assertRefused(server, "INVALID_ARGUMENT", "neuron_vote", { proposal: "1", vote: "yes" })).message, /voting ended/);
});

test("a hotkey votes unattended where the operator says so, and does nothing else unasked", async (t) => {
  const [dao, hotkey] = [await openDao(t, play, "nns"), newKey(t)];
  const owner = await dao.serveWith();
  await stakeEach(dao, owner, "10", "11");
  const ids = (await owner.result("neuron_list")).neurons.map((it) => it.id);
  const configure = (id, tag, value) => ({ id: { id }, command: { tag: "Configure", value: { operation: { tag, value } } } });
  for (const id of ids) assertSucceeded(await owner.approve("gov_manage_neuron", configure(id, "AddHotKey", { new_hot_key: hotkey.principal })));
  await dao.propose("Raise the reward", 60);

  const write = (gov) => writeFileSync(join(dao.configFolder, "config.toml"), toml({ ic: { network: dao.proxy.url, identity: hotkey.path }, canisters: { gov: { id: dao.id, ...gov } } }));
  write({});
  const asking = await dao.serve(["--approve", "none"]);
  write({ approval: "except-votes" });
  assertError(await asking.call("neuron_vote", { proposal: "1", vote: "yes" }), "NOT_APPROVED");
  assert.deepEqual(dao.proxy.callsBy(hotkey.principal), [], "a running server gains no leave");

  const server = await dao.serve(["--approve", "none"]);
  assert.match((await server.result("neuron_list")).neurons[0].you_may, /^vote, follow/);
  assertSucceeded(await server.call("neuron_vote", { proposal: "1", vote: "Yes" }));
  assertSucceeded(await server.call("neuron_vote", { proposal: "2", vote: "no", neuron: ids[1] }));
  const open = await server.result("neuron_proposals");
  assert.deepEqual([open.proposals.length, open.proposals.at(-1)], [59, { id: "2", title: "Raise the reward", deadline: null, neurons_to_vote: 1 }]);
  assert.ok(JSON.stringify(open.proposals.slice(0, 20)).length < 2_000);
  assertError(await server.call("gov_manage_neuron", configure(ids[0], "IncreaseDissolveDelay", { additional_dissolve_delay_seconds: 1 })), "NOT_APPROVED");
  await dao.propose("Manage a neuron", 1);
  assertError(await server.call("neuron_vote", { proposal: "61", vote: "yes" }), "NOT_APPROVED");
  assert.equal(dao.proxy.callsBy(hotkey.principal).length, 3);
});

test("each neuron tool is listed only where it can be used", async (t) => {
  const dao = await openDao(t, play, "sns");
  const listed = async (server) => (await server.toolNames()).filter((name) => name.startsWith("neuron_")).join(" ");
  assert.equal(await listed(await dao.serve()), "");
  assert.equal(await listed(await dao.serveWith()), "neuron_list neuron_proposals neuron_stake neuron_vote");
  assert.equal(await listed(await dao.serve(["--read-only"])), "neuron_list neuron_proposals");
  assert.equal(await listed(await dao.serveWith({ gov: { token: undefined } })), "neuron_list neuron_proposals neuron_vote");
});
