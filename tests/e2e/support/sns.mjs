// An SNS's governance canister, with one neuron of the signer's and one proposal.
// It is DFINITY's own where CHAINGATE_SNS_GOVERNANCE names that module, and otherwise a stub with the same answers.

import { readFileSync } from "node:fs";

import { IDL } from "@icp-sdk/core/candid";
import { Principal } from "@icp-sdk/core/principal";

import { units } from "./play.mjs";
import { management, unverified } from "./replica.mjs";
import { stub } from "./stub.mjs";

export const NEURON = "ab".repeat(32);
export const TITLE = "Fund the <b>bridge</b>";
export const YEAR = 31_557_600;

const { Int32, Nat64, Opt, Record, Text, Tuple, Variant, Vec } = IDL;
const Blob = Vec(IDL.Nat8);

const CANDID = `
  type Account = record { owner : opt principal; subaccount : opt record { subaccount : blob } };
  type Permissions = opt record { permissions : vec int32 };
  type Command = variant {
    RegisterVote : record { vote : int32; proposal : opt record { id : nat64 } };
    Configure : record { operation : opt variant { StartDissolving : record {}; IncreaseDissolveDelay : record { additional_dissolve_delay_seconds : nat32 } } };
    Follow : record { function_id : nat64; followees : vec record { id : blob } };
    Split : record { memo : nat64; amount_e8s : nat64 };
    Disburse : record { to_account : opt Account; amount : opt record { e8s : nat64 } };
    DisburseMaturity : record { to_account : opt Account; percentage_to_disburse : nat32 };
    MakeProposal : record { url : text; title : text; summary : text; action : opt variant { Motion : record { motion_text : text } } };
    AddNeuronPermissions : record { permissions_to_add : Permissions; principal_id : opt principal };
    RemoveNeuronPermissions : record { permissions_to_remove : Permissions; principal_id : opt principal };
  };
  type Neuron = record { cached_neuron_stake_e8s : nat64; neuron_fees_e8s : nat64; maturity_e8s_equivalent : nat64 };
  service : {
    manage_neuron : (record { subaccount : blob; command : opt Command }) -> (record {});
    set_mode : (record { mode : int32 }) -> (record {});
    get_neuron : (record { neuron_id : opt record { id : blob } }) -> (record { result : opt variant { Neuron : Neuron } }) query;
    get_proposal : (record { proposal_id : opt record { id : nat64 } }) -> (record { result : opt variant { Proposal : record { proposal : opt record { title : text } } } }) query;
    get_nervous_system_parameters : (null) -> (record { reject_cost_e8s : opt nat64 }) query;
  }`;

/** Each value is paired with its type, and a record is made of its fields' pairs. */
const record = (fields) => {
  const part = (at) => Object.fromEntries(Object.entries(fields).map(([name, pair]) => [name, pair[at]]));
  return [Record(part(0)), part(1)];
};
const some = ([type, value]) => [Opt(type), [value]];
const tagged = (tag, [type, value]) => [Variant({ [tag]: type }), { [tag]: value }];
const none = [Vec(IDL.Empty), []];
const noEntries = [Vec(Tuple(IDL.Empty, IDL.Empty)), []];
const nat64 = (value) => [Nat64, BigInt(value)];
const encode = ([type, value]) => IDL.encode([type], [value]);

const WORTH = { cached_neuron_stake_e8s: nat64(units("1000")), neuron_fees_e8s: nat64(0), maturity_e8s_equivalent: nat64(units("500")) };
const PROPOSAL = record({ title: [Text, TITLE], url: [Text, ""], summary: [Text, ""], action: some(tagged("Motion", record({ motion_text: [Text, "Do it"] }))) });
const REJECT_COST = some(nat64(units("2")));

/** Resolves to its id. The neuron has a stake of 1,000 tokens and a maturity of 500, and proposal 1 is open. */
export function deployGovernance(replica, owner, ledger, path = process.env.CHAINGATE_SNS_GOVERNANCE, options = {}) {
  const manager = management(unverified(replica));
  if (path) return manager.deploy(readFileSync(path), { arg: encode(genesis(owner, ledger)), ...options });
  const queries = {
    get_neuron: encode(record({ result: some(tagged("Neuron", record(WORTH))) })),
    get_proposal: encode(record({ result: some(tagged("Proposal", record({ proposal: some(PROPOSAL) }))) })),
    get_nervous_system_parameters: encode(record({ reject_cost_e8s: REJECT_COST })),
  };
  return manager.deploy(stub({ candid: CANDID, queries, updates: { manage_neuron: encode(record({})), set_mode: encode(record({})) } }));
}

function genesis(owner, ledger) {
  const [now, principal] = [Math.floor(Date.now() / 1_000), (text) => some([IDL.Principal, Principal.from(text)])];
  const list = (...pairs) => [Vec(pairs[0][0]), pairs.map(([, value]) => value)];
  const entry = (...pairs) => [Tuple(...pairs.map(([type]) => type)), pairs.map(([, value]) => value)];
  const all = [Vec(Int32), [...Array(11).keys()]];
  const zeros = (names) => Object.fromEntries(names.split(" ").map((name) => [name, nat64(0)]));
  const settings = (values) => Object.fromEntries(Object.entries(values).map(([name, value]) => [name, some(nat64(value))]));
  const id = some(record({ id: [Blob, Buffer.from(NEURON, "hex")] }));
  const neuron = record({
    ...WORTH, id, followees: noEntries, disburse_maturity_in_progress: none,
    permissions: list(record({ principal: principal(owner), permission_type: all })),
    dissolve_state: some(tagged("DissolveDelaySeconds", nat64(YEAR))),
    created_timestamp_seconds: nat64(now), aging_since_timestamp_seconds: nat64(now), voting_power_percentage_multiplier: nat64(100),
  });
  const ballot = record({ vote: [Int32, 0], cast_timestamp_seconds: nat64(0), voting_power: nat64(units("1000")) });
  const proposal = record({
    id: some(record({ id: nat64(1) })), action: nat64(1), proposal: some(PROPOSAL), proposer: id, ballots: list(entry([Text, NEURON], ballot)),
    proposal_creation_timestamp_seconds: nat64(now), initial_voting_period_seconds: nat64(345_600), is_eligible_for_rewards: [IDL.Bool, false],
    wait_for_quiet_state: some(record({ current_deadline_timestamp_seconds: nat64(now + 345_600) })),
    ...zeros("reward_event_round failed_timestamp_seconds reject_cost_e8s wait_for_quiet_deadline_increase_seconds decided_timestamp_seconds executed_timestamp_seconds"),
  });
  const parameters = record({
    reject_cost_e8s: REJECT_COST,
    default_followees: some(record({ followees: noEntries })),
    neuron_claimer_permissions: some(record({ permissions: all })),
    neuron_grantable_permissions: some(record({ permissions: all })),
    max_proposals_to_keep_per_action: some([IDL.Nat32, 100]),
    maturity_modulation_disabled: some([IDL.Bool, true]),
    voting_rewards_parameters: some(record(settings({
      final_reward_rate_basis_points: 0, initial_reward_rate_basis_points: 0, reward_rate_transition_duration_seconds: 0, round_duration_seconds: 86_400,
    }))),
    ...settings({
      max_dissolve_delay_seconds: 8 * YEAR, max_dissolve_delay_bonus_percentage: 100, max_followees_per_function: 15, neuron_minimum_stake_e8s: units("1"),
      max_neuron_age_for_age_bonus: 4 * YEAR, initial_voting_period_seconds: 345_600, neuron_minimum_dissolve_delay_to_vote_seconds: YEAR / 2,
      wait_for_quiet_deadline_increase_seconds: 86_400, max_number_of_neurons: 1_000, transaction_fee_e8s: 10_000,
      max_number_of_proposals_with_ballots: 700, max_age_bonus_percentage: 25, max_number_of_principals_per_neuron: 5,
    }),
  });
  const metadata = record({ url: some([Text, "https://dao.example"]), name: some([Text, "A test DAO"]), description: some([Text, "It decides nothing."]) });
  return record({
    root_canister_id: principal(ledger), ledger_canister_id: principal(ledger), swap_canister_id: principal(ledger),
    mode: [Int32, 1], parameters: some(parameters), sns_metadata: some(metadata), sns_initialization_parameters: [Text, ""],
    neurons: list(entry([Text, NEURON], neuron)), proposals: list(entry(nat64(1), proposal)),
    id_to_nervous_system_functions: noEntries, in_flight_commands: noEntries, genesis_timestamp_seconds: nat64(now),
  });
}
