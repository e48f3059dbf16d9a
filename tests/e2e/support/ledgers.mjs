// Sandboxes whose ledger is not the play one. Each is shaped as `ownPlay` gives it.

import { readFileSync } from "node:fs";

import { IDL } from "@icp-sdk/core/candid";
import { Principal } from "@icp-sdk/core/principal";

import { MINTER, accountIdentifier } from "./accounts.mjs";
import { ledgerAt, ownPlay, units } from "./play.mjs";
import { fixture, management } from "./replica.mjs";

const Account = IDL.Record({ owner: IDL.Principal });
const Tokens = IDL.Record({ e8s: IDL.Nat64 });
const Flags = IDL.Opt(IDL.Record({ icrc2: IDL.Bool }));
const account = (owner) => ({ owner: Principal.from(owner) });

/** With our own ledger that keeps blocks. */
export async function loggedPlay(t) {
  const play = await ownPlay(t);
  return withLedger(play, await management(play).deploy(fixture("logged")));
}

/** The arguments that install each of DFINITY's ledgers, with `owner` holding 1,000 PLAY. */
export const DFINITY_LEDGERS = {
  icrc: (owner, archived = 1_000n) => init({
    minting_account: [Account, account(MINTER)],
    transfer_fee: [IDL.Nat, 10_000n],
    token_symbol: [IDL.Text, "PLAY"],
    token_name: [IDL.Text, "Play money"],
    metadata: [IDL.Vec(IDL.Tuple(IDL.Text, IDL.Variant({ Nat: IDL.Nat }))), []],
    initial_balances: [IDL.Vec(IDL.Tuple(Account, IDL.Nat)), [[account(owner), units("1000")]]],
    feature_flags: [Flags, [{ icrc2: true }]],
    archive_options: [
      IDL.Record({ num_blocks_to_archive: IDL.Nat64, trigger_threshold: IDL.Nat64, controller_id: IDL.Principal }),
      { num_blocks_to_archive: archived, trigger_threshold: 2n * archived, controller_id: Principal.from(MINTER) },
    ],
  }),
  icp: (owner) => init({
    minting_account: [IDL.Text, accountIdentifier(MINTER)],
    icrc1_minting_account: [IDL.Opt(Account), [account(MINTER)]],
    initial_values: [IDL.Vec(IDL.Tuple(IDL.Text, Tokens)), [[accountIdentifier(owner), { e8s: units("1000") }]]],
    send_whitelist: [IDL.Vec(IDL.Principal), []],
    token_symbol: [IDL.Opt(IDL.Text), ["PLAY"]],
    feature_flags: [Flags, [{ icrc2: true }]],
  }),
};

/** With one of DFINITY's ledgers, from the module at `path`. Having no faucet, it is installed anew to fund a key. */
export const dfinityPlay = (kind, path) => async (t) => {
  const [play, wasm] = [await ownPlay(t), readFileSync(path)];
  const manager = management(play);
  const sandbox = await withLedger(play, await manager.deploy(wasm, { arg: DFINITY_LEDGERS[kind](Principal.anonymous().toText()) }));
  sandbox.ledger.fund = (owner) => manager.reinstall(sandbox.ledger.id, wasm, DFINITY_LEDGERS[kind](owner));
  return sandbox;
};

async function withLedger(play, id) {
  const { module_hash: [hash] } = await management(play).status(id);
  return { ...play, ledger: { ...ledgerAt(play, id), moduleHash: Buffer.from(hash).toString("hex") } };
}

/** `fields` maps each name to its type and its value. */
function init(fields) {
  const part = (at) => Object.fromEntries(Object.entries(fields).map(([name, pair]) => [name, pair[at]]));
  return IDL.encode([IDL.Variant({ Init: IDL.Record(part(0)) })], [{ Init: part(1) }]);
}
