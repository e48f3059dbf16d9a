// @ts-check
// How much of an agent's context the largest interface in common use takes.

import { readFileSync } from "node:fs";
import { join } from "node:path";

import { newKey } from "../../tests/e2e/support/keys.mjs";
import { stub } from "../../tests/e2e/support/stub.mjs";
import { notMeasured, show } from "../report.mjs";
import { Server } from "../server.mjs";

const MAX_BYTES = 30_000;

/** @type {import("./delay.mjs").Rows} */
export async function governance({ scope, sandbox, manager, chaingate }) {
  const figure = "`tools/list` for NNS governance, updates on";
  if (!process.env.CHAINGATE_CORPUS) return [notMeasured(figure, "CHAINGATE_CORPUS is not set")];
  const candid = readFileSync(join(process.env.CHAINGATE_CORPUS, "did/nns-governance.did"), "utf8");
  const methods = [...candid.slice(candid.search(/^service/m)).matchAll(/^\s+(\w+)\s*:\s*\(/gm)].map(([, name]) => name);

  const args = ["--canister", `nns=${await manager.deploy(stub({ candid }))}`, "--identity", newKey(scope).path];
  const tools = await Server.with(chaingate(sandbox.url, args), (server) => server.tools);
  const bytes = Buffer.byteLength(JSON.stringify({ tools }));
  // Names are counted, not matched, since a long one is shortened.
  const listed = tools.filter(({ name }) => name.startsWith("nns_")).length;
  const ours = `${show(bytes, "bytes")}, ${listed} of ${methods.length} methods`;
  return [{ figure, ours, target: `at most ${show(MAX_BYTES, "bytes")}, every method`, met: bytes <= MAX_BYTES && listed === methods.length }];
}
