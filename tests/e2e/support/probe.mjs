// The interface of fixtures/probe.

import { IDL } from "@icp-sdk/core/candid";

const Counts = IDL.Record({ main: IDL.Nat, region: IDL.Nat64 });

export const PROBE = {
  counts: IDL.Func([], [Counts], ["query"]),
  bump: IDL.Func([], [Counts]),
  bump_in_query: IDL.Func([], [Counts], ["query"]),
  bump_in_composite: IDL.Func([], [Counts], ["composite_query"]),
  bump_then_trap: IDL.Func([], []),
  bump_then_reject: IDL.Func([], []),
  bump_for_ever: IDL.Func([], []),
  bump_by_calling: IDL.Func([], []),
  whoami: IDL.Func([], [IDL.Principal], ["query"]),
  time: IDL.Func([], [IDL.Int], ["query"]),
  hooks_run: IDL.Func([], [IDL.Text], ["query"]),
  certify: IDL.Func([IDL.Vec(IDL.Nat8)], []),
  certificate: IDL.Func([], [IDL.Opt(IDL.Vec(IDL.Nat8))], ["query"]),
};

/** What the probe answers once `count` bumps have lasted. */
export const bumped = (count) => ({ main: BigInt(count), region: BigInt(count) });
