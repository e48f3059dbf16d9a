// The largest method that people use, called with nothing to go on but `describe_method`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { IDL } from "@icp-sdk/core/candid";

import { accountIdentifier, stranger } from "../e2e/support/accounts.mjs";
import { openGate, sharedReplica } from "../e2e/support/gate.mjs";
import { stub } from "../e2e/support/stub.mjs";
import { preview } from "../e2e/support/tokens.mjs";

const replica = sharedReplica();
const candid = readFileSync(join(process.env.CHAINGATE_CORPUS, "did/nns-governance.did"), "utf8");
const method = { target: "nns", method: "manage_neuron" };

/** The fullest value that a schema describes, with the first case of each variant. */
async function example(gate, schema, definitions, depth = 0) {
  const inner = (part, known = definitions) => example(gate, part, known, depth + 1);
  if (schema.$ref) {
    const name = schema.$ref.split("/").at(-1);
    if (definitions[name].description !== "cut") return inner(definitions[name]);
    const part = (await gate.result("describe_method", { ...method, path: `/$defs/${name}` })).schema;
    return inner(part, part.$defs);
  }
  if (schema.anyOf) return depth > 30 ? null : inner(schema.anyOf[0]);
  if (schema.oneOf) return inner(schema.oneOf[0]);
  if (schema.enum || schema.const) return schema.const ?? schema.enum[0];
  if (schema.type === "array") return schema.prefixItems ? Promise.all(schema.prefixItems.map((item) => inner(item))) : [];
  if (schema.type === "object") {
    const entries = Object.entries(schema.properties).map(async ([key, part]) => [key, await inner(part)]);
    return Object.fromEntries(await Promise.all(entries));
  }
  if (schema.description === "principal") return "2vxsx-fae";
  return { string: "10", integer: 1, boolean: true }[schema.type];
}

test("every command of manage_neuron can be sent from its description", async (t) => {
  const updates = { manage_neuron: IDL.encode([IDL.Record({})], [{}]) };
  const gate = await openGate(t, replica, { canisters: { nns: await replica.manager.deploy(stub({ candid, updates })) } });
  const answer = await gate.call("describe_method", method);
  assert.ok(JSON.stringify(answer).length <= 40_000);

  const { $defs } = answer.result.arguments_schema;
  const commands = $defs.ManageNeuronCommandRequest.oneOf;
  const listed = (await gate.tools()).find(({ name }) => name === "nns_manage_neuron").inputSchema;
  assert.deepEqual(listed.properties.command.properties.tag.enum, commands.map(({ properties }) => properties.tag.const));

  for (const schema of commands) {
    const args = { id: { id: "7" }, command: await example(gate, schema, $defs) };
    const { write } = await gate.approve("call", { ...method, args });
    assert.equal(write.state, "succeeded");
    assert.ok(gate.forms.at(-1).message.includes(`${args.command.tag} = `));
  }
  assert.equal(gate.updates().length, commands.length);

  const [cut] = Object.entries($defs).find(([, { description }]) => description === "cut");
  assert.ok(await example(gate, { $ref: cut }, $defs));
});

test("the NNS's commands are put in words", async (t) => {
  const gate = await openGate(t, replica, { canisters: { nns: await replica.manager.deploy(stub({ candid, queries: { get_proposal_info: proposalInfo("Upgrade a subnet") } })) } });
  const heir = stranger();
  const configure = (tag, value) => ["Configure", { operation: { tag, value } }];
  for (const [[tag, value], words] of [
    [["RegisterVote", { vote: 2, proposal: { id: "9" } }], /Vote No on proposal 9 with neuron 7\n[^]*Proposal: "Upgrade a subnet"/],
    [["Disburse", { amount: { e8s: "250000000" }, to_account: { hash: accountIdentifier(heir) } }], `Send 2.5 tokens out of neuron 7\n[^]*To: ${accountIdentifier(heir)}`],
    [["Spawn", { new_controller: heir }], `Send an unknown amount out of neuron 7\n[^]*To: ${heir}`],
    [configure("IncreaseDissolveDelay", { additional_dissolve_delay_seconds: 252_460_800 }), /Delay: 8 years/],
    [configure("AddHotKey", { new_hot_key: heir }), `To: ${heir}[^]*Grants: leave to vote`],
    [["Follow", { topic: 1, followees: [{ id: "27" }] }], /Hand over control of neuron 7/],
  ]) {
    assert.match((await preview(gate, "nns_manage_neuron", { id: { id: "7" }, command: { tag, value } })).message, new RegExp(words));
  }
});

/** With each field that the NNS's `ProposalInfo` requires. */
function proposalInfo(title) {
  const { Empty, Int32, Nat64, Opt, Record, Text, Tuple, Vec } = IDL;
  const zeros = (type, names) => names.split(" ").map((name) => [name, type, 0]);
  const fields = [
    ["proposal", Opt(Record({ title: Opt(Text), url: Text, summary: Text })), [{ title: [title], url: "", summary: "" }]],
    ["ballots", Vec(Tuple(Empty, Empty)), []],
    ...zeros(Int32, "status topic reward_status"),
    ...zeros(Nat64, "proposal_timestamp_seconds reward_event_round failed_timestamp_seconds reject_cost_e8s decided_timestamp_seconds executed_timestamp_seconds"),
  ];
  const part = (at) => Object.fromEntries(fields.map((field) => [field[0], field[at]]));
  return IDL.encode([Opt(Record(part(1)))], [[part(2)]]);
}
