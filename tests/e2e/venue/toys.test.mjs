// A venue and a signer that chaingate does not know, each added from its own folder of tests/toys.

import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { CHAIN_ID, ETHER, newAddress, sharedAnvil } from "../support/anvil.mjs";
import { NO, connect } from "../support/client.mjs";
import { assertError } from "../support/gate.mjs";
import { spawnWatched } from "../support/leaks.mjs";
import { BINARY } from "../support/sandbox.mjs";
import { scratchFile } from "../support/scratch.mjs";
import { toml } from "../support/toml.mjs";

const command = join(dirname(BINARY), "examples/toys");
const anvil = sharedAnvil();

function open(t, jar) {
  const node = { rpc_url: anvil.url, chain_id: CHAIN_ID };
  const config = toml({
    evm: { allow_writes: true, unlocked: { node: anvil.url, address: anvil.deployer } },
    chains: { dev: { ...node, limits: { per_call: "2" } } },
    venues: { tipjar: { ...node, jar } },
  });
  return connect(t, ["--network", "sandbox", "--config", scratchFile(t, "toys.toml", config)], { command });
}

test("the venue's write is signed by the signer, after a yes and inside the limits", async (t) => {
  const jar = newAddress();
  const [session, nonce] = [await open(t, jar), await anvil.nonceOf(anvil.deployer)];
  assertError(await (await session.ask("tipjar_tip", { amount: "1" })).answer(NO), "NOT_APPROVED", "no");
  assertError(await session.call("tipjar_tip", { amount: "3" }), "TX_CAP_EXCEEDED", "no");
  assert.equal(await anvil.nonceOf(anvil.deployer), nonce);

  const { result, write } = await session.approve("tipjar_tip", { amount: "1.5" });
  assert.match(session.forms.at(-1).message, new RegExp(`Tip 1.5 ETH[^]*Signer: ${anvil.deployer}`));
  assert.deepEqual([write.state, write.request_id], ["succeeded", result.thanks]);
  assert.equal(await anvil.balanceOf(jar), (3n * ETHER) / 2n);
  assert.equal(await session.result("tipjar_balance"), "1.5 ETH");
});

test("the signer serves the tools that were there already", async (t) => {
  const to = newAddress();
  await (await open(t, newAddress())).approve("dev_send", { to, value: "1 ETH" });
  assert.equal(await anvil.balanceOf(to), ETHER);
});

test("the help names the venue", async () => {
  assert.match(await text(spawnWatched(command, ["--help"], { env: {} }).stdout), /tipjar: +A tip jar/);
});
