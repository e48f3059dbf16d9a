// The usual set-up of a test: chaingate, with a key of its own, reaching a replica through a proxy.

import assert from "node:assert/strict";
import { after, before } from "node:test";

import { connect } from "./client.mjs";
import { newKey } from "./keys.mjs";
import { isCall, startProxy } from "./proxy.mjs";
import { fixture, management, unverified } from "./replica.mjs";
import { startReplica } from "./sandbox.mjs";

/**
 * One replica for a whole file, filled in before its first test: a replica's own fields, `manager`,
 * and in `ids` a canister for each fixture that is named.
 */
export function sharedReplica(fixtures = [], start = startReplica) {
  const replica = { ids: {} };
  before(async () => {
    Object.assign(replica, await start());
    replica.manager = management(unverified(replica));
    for (const name of fixtures) replica.ids[name] = await replica.manager.deploy(fixture(name));
  });
  after(() => replica.stop());
  return replica;
}

/**
 * Gives `{ proxy, key, args, updates }`, where `args` are chaingate's options.
 * `canisters` and `dids` map names to ids and to paths. A `key` of null leaves `--identity` out.
 */
export async function wire(t, replica, { canisters = replica.ids, dids = {}, key = newKey(t), extra = [] } = {}) {
  const proxy = await startProxy(t, replica);
  const each = (flag, pairs) => Object.entries(pairs).flatMap(([name, value]) => [flag, `${name}=${value}`]);
  const identity = key ? ["--identity", key.path] : [];
  const targets = [...each("--canister", canisters), ...each("--did", dids)];
  const args = ["--network", proxy.url, ...identity, ...targets, ...extra];
  return { proxy, key, args, updates: () => proxy.callsBy(key.principal) };
}

/**
 * A session of `connect` with the fields of `wire`, and it takes the options of both.
 * `beforeStart(proxy)` can set up a fault that the server's very first request meets.
 */
export async function openGate(t, replica, options = {}) {
  const wiring = await wire(t, replica, options);
  options.beforeStart?.(wiring.proxy);
  return Object.assign(await connect(t, wiring.args, options), wiring);
}

/** Gives the error, for further checks. */
export function assertError(answer, code, sent = "no") {
  assert.deepEqual([answer.error?.code, answer.error?.sent], [code, sent], JSON.stringify(answer).slice(0, 1_000));
  return answer.error;
}

/** Makes a call that must be refused with nobody asked and no call sent by anyone. Gives the error. */
export async function assertRefused(gate, code, tool, args) {
  const activity = () => ({ forms: gate.forms.length, calls: gate.proxy.requests.filter(isCall).length });
  const earlier = activity();
  const error = assertError(await gate.call(tool, args), code);
  assert.deepEqual(activity(), earlier);
  return error;
}
