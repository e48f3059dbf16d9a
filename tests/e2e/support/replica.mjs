// Sets up canisters through the management canister, with an agent that shares no code with chaingate.

import { readFileSync } from "node:fs";
import { join } from "node:path";

import { Actor, HttpAgent } from "@icp-sdk/core/agent";
import { IDL } from "@icp-sdk/core/candid";
import { Principal } from "@icp-sdk/core/principal";

import { ROOT, loopback } from "./sandbox.mjs";

/** Routes the creation of a canister to the application subnet. A real replica may need another. */
const APPLICATION_SUBNET = process.env.CHAINGATE_TEST_EFFECTIVE_ID ?? "bkyz2-fmaaa-aaaaa-qaaaq-cai";
const NO_VALUES = IDL.encode([], []);

/** The module built from `fixtures/<folder>/<name>.mo`. */
export function fixture(folder, name = folder) {
  return readFileSync(join(ROOT, folder === "ledger" ? "crates/sandbox" : "fixtures", folder, `${name}.wasm.gz`));
}

/** An agent that verifies every answer. Without an identity it is anonymous. */
export function agentFor(replica, identity) {
  const rootKey = new Uint8Array(Buffer.from(replica.rootKey, "hex"));
  return HttpAgent.createSync({ host: loopback(replica.url), rootKey, identity, retryTimes: 0 });
}

/** The same replica, for setting a test up. Its BLS signatures are slow to check here, and tests/e2e/sandbox does that. */
export const unverified = (replica) => ({ ...replica, blsVerify: async () => true });

/** `methods` maps each name to its `IDL.Func`. */
export function actorFor(replica, canisterId, methods, identity) {
  return Actor.createActor(() => IDL.Service(methods), { agent: agentFor(replica, identity), canisterId, blsVerify: replica.blsVerify });
}

/** The management canister, called as `identity`. Canister ids are text. */
export function management(replica, identity) {
  const actor = actorFor(replica, "aaaaa-aa", MANAGEMENT, identity);
  const route = (method, id) => actor[method].withOptions({ effectiveCanisterId: Principal.from(id) });
  const manage = (method, id, rest) => route(method, id)({ canister_id: Principal.from(id), ...rest });
  const installCode = (id, mode, wasm, arg = NO_VALUES) => manage("install_code", id, { mode, wasm_module: wasm, arg });

  /** Resolves to the id of a new, empty canister, which by default the caller controls. */
  async function create({ id, controllers } = {}) {
    const { canister_id } = await route("provisional_create_canister_with_cycles", id ?? APPLICATION_SUBNET)({
      specified_id: id ? [Principal.from(id)] : [],
      settings: controllers ? [settings(controllers)] : [],
    });
    return canister_id.toText();
  }

  return {
    create,
    /** Creates a canister, installs the module, and resolves to the id. */
    async deploy(wasm, { arg, ...options } = {}) {
      const id = await create(options);
      await installCode(id, { install: null }, wasm, arg);
      return id;
    },
    install: (id, wasm, arg) => installCode(id, { install: null }, wasm, arg),
    reinstall: (id, wasm, arg) => installCode(id, { reinstall: null }, wasm, arg),
    /** `memory` is "keep", which Motoko needs, "replace", or null to leave the option out. */
    upgrade(id, wasm, { arg, memory = "keep" } = {}) {
      const options = { wasm_memory_persistence: memory ? [{ [memory]: null }] : [] };
      return installCode(id, { upgrade: [options] }, wasm, arg);
    },
    uninstall: (id) => manage("uninstall_code", id),
    start: (id) => manage("start_canister", id),
    stop: (id) => manage("stop_canister", id),
    delete: (id) => manage("delete_canister", id),
    status: (id) => manage("canister_status", id),
    setControllers: (id, controllers) => manage("update_settings", id, { settings: settings(controllers) }),
  };
}

function settings(controllers) {
  return { controllers: [controllers.map((controller) => Principal.from(controller))] };
}

const Blob = IDL.Vec(IDL.Nat8);
const Settings = IDL.Record({ controllers: IDL.Opt(IDL.Vec(IDL.Principal)) });
const Persistence = IDL.Variant({ keep: IDL.Null, replace: IDL.Null });
const Mode = IDL.Variant({
  install: IDL.Null,
  reinstall: IDL.Null,
  upgrade: IDL.Opt(IDL.Record({ wasm_memory_persistence: IDL.Opt(Persistence) })),
});
const Status = IDL.Record({
  status: IDL.Variant({ running: IDL.Null, stopping: IDL.Null, stopped: IDL.Null }),
  module_hash: IDL.Opt(Blob),
  cycles: IDL.Nat,
  settings: IDL.Record({ controllers: IDL.Vec(IDL.Principal) }),
});
const onCanister = (fields = {}, results = []) =>
  IDL.Func([IDL.Record({ canister_id: IDL.Principal, ...fields })], results);

const MANAGEMENT = {
  provisional_create_canister_with_cycles: IDL.Func(
    [IDL.Record({ specified_id: IDL.Opt(IDL.Principal), settings: IDL.Opt(Settings) })],
    [IDL.Record({ canister_id: IDL.Principal })],
  ),
  install_code: onCanister({ mode: Mode, wasm_module: Blob, arg: Blob }),
  uninstall_code: onCanister(),
  start_canister: onCanister(),
  stop_canister: onCanister(),
  delete_canister: onCanister(),
  update_settings: onCanister({ settings: Settings }),
  canister_status: onCanister({}, [Status]),
};
