// A pin follows proxies to the code that runs, and a write needs it to hold before the approval and after.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";

import { keccak256 } from "viem/utils";

import { sharedAnvil } from "../support/anvil.mjs";
import { NO, STYLES, YES } from "../support/client.mjs";
import { assertEvmRefused, openEvmGate, wireEvm } from "../support/evm-gate.mjs";
import { assertError } from "../support/gate.mjs";
import { notOn } from "../support/node-programs.mjs";
import { calls, fails } from "../support/rpc-proxy.mjs";
import { PROXIES, SLOTS, deployDiamond, deployLogic, fillSlot, slotProxy } from "../support/upgradeable.mjs";

let first, second;
const anvil = sharedAnvil(async (node) => {
  [first, second] = [(await deployLogic(node, 1)).address, (await deployLogic(node, 2)).address];
});

const codeAt = (address) => anvil.rpc("eth_getCode", address, "latest");
const openProxy = (t, box, options) => openEvmGate(t, anvil, { contracts: { box }, ...options });

async function assertPinned(gate, ...addresses) {
  const config = readFileSync(gate.config, "utf8");
  for (const address of addresses) {
    assert.ok(config.includes(address) && config.includes(keccak256(await codeAt(address)).slice(2)), `${address} in ${config}`);
  }
}

async function assertSaidToBePartial(gate, caveat) {
  assert.match(await gate.pin(), caveat);
  const { form, answer } = await gate.ask("box_bump");
  assert.match(form.message, caveat);
  assertError(await answer(NO), "NOT_APPROVED");
}

describe("a pin", () => {
  for (const [kind, deploy] of Object.entries(PROXIES)) {
    test(`sees through ${kind}, and stops holding when its logic changes`, notOn(kind.includes("7702") ? ["ganache"] : [], "is older than EIP-7702"), async (t) => {
      const { proxy, upgrade } = await deploy(anvil, first);
      const gate = await openProxy(t, proxy);
      await assertPinned(gate, proxy.address, first);
      assert.equal((await gate.approve("box_bump")).write.state, "succeeded");

      await upgrade(second);
      await assertEvmRefused(gate, "PIN_MISMATCH", "box_bump");
      assert.deepEqual([await proxy.read("version"), await proxy.read("count")], [2, 1]);
    });
  }

  test("sees through a clone of a beacon proxy", async (t) => {
    const inner = await PROXIES["OpenZeppelin's beacon proxy"](anvil, first);
    // The clone's own storage is empty: OpenZeppelin's proxy has its beacon's address in its code.
    const { proxy } = await PROXIES["an EIP-1167 clone"](anvil, inner.proxy.address);
    const gate = await openProxy(t, proxy);
    await assertPinned(gate, proxy.address, inner.proxy.address, first);

    await inner.upgrade(second);
    assert.equal(await proxy.read("version"), 2);
    await assertEvmRefused(gate, "PIN_MISMATCH", "box_bump");
  });

  test("reads a nested proxy's slot in the outer contract's storage, as the EVM does", async (t) => {
    const inner = await slotProxy(anvil, SLOTS.eip1822, second);
    const { proxy } = await slotProxy(anvil, SLOTS.eip1967, inner.proxy.address);
    await fillSlot(anvil, proxy.address, SLOTS.eip1822, first);
    assert.equal(await proxy.read("version"), 1);
    const gate = await openProxy(t, proxy);
    await assertPinned(gate, proxy.address, inner.proxy.address, first);

    await fillSlot(anvil, proxy.address, SLOTS.eip1822, second);
    await assertEvmRefused(gate, "PIN_MISMATCH", "box_bump");
  });

  test("is not led astray by a standard slot that the code never reads", async (t) => {
    const { proxy, upgrade } = await slotProxy(anvil, SLOTS.zeppelinOs, first);
    await fillSlot(anvil, proxy.address, SLOTS.eip1967, second);
    const gate = await openProxy(t, proxy);
    await upgrade(second);
    await assertEvmRefused(gate, "PIN_MISMATCH", "box_bump");
  });

  test("stops holding when the logic's code changes at the same address, within one block", async (t) => {
    const logic = await deployLogic(anvil, 1);
    const gate = await openProxy(t, (await slotProxy(anvil, SLOTS.eip1967, logic.address)).proxy);
    assert.equal((await gate.result("list_methods", { target: "box" })).writes.allowed, true);
    await anvil.rpc("anvil_setCode", logic.address, await codeAt(second));
    await assertEvmRefused(gate, "PIN_MISMATCH", "box_bump");
  });

  test("of a proxy that points at itself is made in a bounded number of requests", notOn(["hardhat"], "stalls on endless recursion"), async (t) => {
    const { proxy, upgrade } = await slotProxy(anvil, SLOTS.eip1967, first);
    await upgrade(proxy.address);
    const wiring = await wireEvm(t, anvil, { contracts: { box: proxy } });
    const { status, stderr } = await wiring.chaingate("pin");
    assert.equal(status, 0, stderr);
    assert.ok(wiring.proxy.requests.length < 200, `${wiring.proxy.requests.length} requests`);
  });

  test("of a diamond says plainly that it cannot be complete, when it is made and in each approval", async (t) => {
    const gate = await openProxy(t, await deployDiamond(anvil, first), { pinned: false });
    await assertSaidToBePartial(gate, /diamond.*cannot be fully pinned/);
  });

  test("of a proxy with a slot of its own says so too", async (t) => {
    const gate = await openProxy(t, (await slotProxy(anvil, keccak256("0x01"), first)).proxy, { pinned: false });
    await assertSaidToBePartial(gate, /not be fully pinned/);
  });

  test("is not taken to hold when the node will not show the proxy's slots", async (t) => {
    const gate = await openProxy(t, (await slotProxy(anvil, SLOTS.eip1967, first)).proxy);
    const pinned = readFileSync(gate.config, "utf8");
    gate.proxy.intercept(calls("eth_getStorageAt"), fails(-32601, "the method does not exist"));
    await assertEvmRefused(gate, "UNREACHABLE", "box_bump");
    assert.deepEqual([(await gate.chaingate("pin", "--yes")).status, readFileSync(gate.config, "utf8")], [1, pinned]);
  });
});

describe("an upgrade while the form is open", () => {
  for (const kind of ["OpenZeppelin's ERC-1967 proxy", "OpenZeppelin's beacon proxy"]) {
    for (const style of STYLES) {
      test(`of ${kind} sends nothing (${style})`, async (t) => {
        const { proxy, upgrade } = await PROXIES[kind](anvil, first);
        const gate = await openProxy(t, proxy, { style });
        const { answer } = await gate.ask("box_bump");
        await upgrade(second);
        const outcome = await answer(YES);
        assertError(outcome, "CODE_CHANGED");
        assert.deepEqual([outcome.write.state, gate.proxy.broadcasts(), await proxy.read("count")], ["refused", [], 0]);
      });
    }
  }

  test("sends nothing even if the new code is pinned before the yes", async (t) => {
    const { proxy, upgrade } = await PROXIES["OpenZeppelin's ERC-1967 proxy"](anvil, first);
    const gate = await openProxy(t, proxy);
    const { answer } = await gate.ask("box_bump");
    await upgrade(second);
    await gate.pin();
    assertError(await answer(YES), "CODE_CHANGED");
    assert.deepEqual(gate.proxy.broadcasts(), []);
  });
});
