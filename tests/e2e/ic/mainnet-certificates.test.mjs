// Certificates that mainnet really signed, as `ic-agent` and `@icp-sdk/core` recorded them, replayed at their own time.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";

import { Cbor, IC_ROOT_KEY, lookup_path } from "@icp-sdk/core/agent";
import { PipeArrayBuffer, lebDecode } from "@icp-sdk/core/candid";

import { fakeTime } from "../support/clock.mjs";
import { run } from "../support/command.mjs";
import { listen } from "../support/interception.mjs";
import { ROOT } from "../support/sandbox.mjs";
import { scratchEnvironment } from "../support/scratch.mjs";

const host = execFileSync("rustc", ["--print", "host-tuple"], { encoding: "utf8" }).trim();
const metadata = execFileSync("cargo", ["metadata", "--offline", "--format-version=1", "--filter-platform", host], { cwd: ROOT, maxBuffer: 2 ** 26 });
const agent = dirname(JSON.parse(metadata).packages.find(({ name }) => name === "ic-agent").manifest_path);
const ofAgent = (name) => Cbor.decode(new Uint8Array(readFileSync(join(agent, "src/agent/agent_test", `${name}.bin`)))).certificate;

const golden = readFileSync(join(ROOT, "node_modules/@icp-sdk/core/lib/esm/agent/agent/http/__certificates__/goldenCertificates.js"), "utf8");
const ofSdk = (name) => new Uint8Array(Buffer.from(golden.match(new RegExp(`${name}: .(\\w+)`))[1], "hex"));

const [ICP, IDENTITY, IVG] = ["ryjl3-tyaaa-aaaaa-aaaba-cai", "rdmx6-jaaaa-aaaaa-aaadq-cai", "ivg37-qiaaa-aaaab-aaaga-cai"];
/** Each with a canister of its subnet. */
const SOUND = {
  "ic-agent's with sharded ranges": [ofAgent("ivg37_time"), IVG],
  "ic-agent's from the v2 endpoint": [ofAgent("ivg37_delegated_v2"), IVG],
  "the SDK's of the root subnet": [ofSdk("mainnetSystem"), ICP],
  "the SDK's with the older ranges": [ofSdk("mainnetApplicationLegacy"), "fs35c-jyaaa-aaaab-qaaaa-cai"],
};

/** What `doctor` says of the network, and of the canister, whose certificate is the second that it verifies. */
async function replay(t, certificate, canister, { late = 1, edit = (bytes) => bytes } = {}) {
  const { value } = lookup_path(["time"], Cbor.decode(certificate).tree);
  const ago = Math.round(Date.now() / 1_000 - Number(lebDecode(new PipeArrayBuffer(value)) / 10n ** 9n)) - late;
  const body = Cbor.encode({ certificate: edit(certificate.slice()) });
  const url = await listen(t, async ({ url }, outgoing) => void outgoing.writeHead(url.endsWith("read_state") ? 200 : 403).end(body));
  const env = { ...scratchEnvironment(t), ...fakeTime(`-${ago}`), FAKETIME_DONT_FAKE_MONOTONIC: "1" };
  const { stdout } = await run(t, ["doctor", "--network", url, "--root-key", IC_ROOT_KEY, "--canister", `app=${canister}`], { env });
  return ["network ic", "interface app"].map((subject) => stdout.split("\n").find((line) => line.includes(subject)));
}

describe("a recorded certificate", { concurrency: 3 }, () => {
  for (const [name, [certificate, canister]] of Object.entries(SOUND)) {
    test(`is believed, and proves nothing that it leaves out: ${name}`, async (t) => {
      const [network, target] = await replay(t, certificate, canister);
      assert.match(network, /^ok .*Internet Computer mainnet/);
      assert.match(target, /^FAIL .*leaves out its module_hash/);
    });
  }

  const [sharded] = Object.values(SOUND)[0];
  const flipSignature = (bytes) => Cbor.encode({ ...Cbor.decode(bytes), signature: Cbor.decode(ofSdk("mainnetSystem")).signature });
  const unsound = {
    "for another subnet's canister": [/no authority/, sharded, IDENTITY],
    "with its ranges pruned": [/discarded/, ofAgent("ivg37_time_pruned_ranges"), IVG],
    "with its older ranges pruned": [/discarded/, ofAgent("ivg37_delegated_v2_pruned_subnet"), IVG],
    "under another signature": [/not signed by this network/, sharded, IVG, { edit: flipSignature }],
    "four minutes later": [/three minutes old/, sharded, IVG, { late: 240 }],
    "whose delegation names no canisters": [/discarded/, ofSdk("mainnetApplication"), IDENTITY],
  };
  for (const [name, [reason, ...replayed]] of Object.entries(unsound)) {
    test(`is refused ${name}`, async (t) => {
      for (const line of await replay(t, ...replayed)) assert.match(line, new RegExp(`^FAIL .*${reason.source}`));
    });
  }
});
