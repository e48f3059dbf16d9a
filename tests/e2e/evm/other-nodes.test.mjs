// The main path of a user, on each development node, with Uniswap's own token contracts.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { parseEther } from "viem/utils";

import { Anvil, newAddress } from "../support/anvil.mjs";
import { YES } from "../support/client.mjs";
import { uniswapCore, uniswapPeriphery } from "../support/contracts.mjs";
import { assertEvmRefused, openEvmGate } from "../support/evm-gate.mjs";
import { assertError } from "../support/gate.mjs";
import { PROGRAMS } from "../support/node-programs.mjs";
import { isBroadcast } from "../support/rpc-proxy.mjs";
import { preview } from "../support/tokens.mjs";
import { PROXIES } from "../support/upgradeable.mjs";
import { assertSucceeded, leftToday } from "../support/wallet.mjs";

for (const program of Object.keys(PROGRAMS)) {
  describe(`on ${program}`, () => {
    const node = new Anvil(program);
    before(() => node.start());
    after(() => node.stop());

    /** A gate whose key holds 10 of `uni`. */
    async function open(t, settings = {}, others = {}) {
      const [account, uni] = [await node.newAccount(), await node.deploy(uniswapCore("ERC20"), [parseEther("1000")])];
      await uni.write("transfer", [account.address, parseEther("10")]);
      return Object.assign(await openEvmGate(t, node, { account, contracts: { uni: { ...uni, ...settings }, ...others } }), { uni });
    }

    test("a token is pinned, read, paid and searched, and a failure is explained", async (t) => {
      const [gate, to] = [await open(t), newAddress()];
      const answer = await gate.approve("uni_transfer", { to, value: "1.5 UNI-V2" });
      assertSucceeded(answer);
      assert.deepEqual(answer.moved.map(({ formatted }) => formatted), ["1.5 UNI-V2"]);
      assert.equal(BigInt(answer.result.cost), parseEther("100") - (await node.balanceOf(gate.account.address)));
      assert.equal((await gate.call("uni_balanceOf", { arg0: to })).formatted, "1.5 UNI-V2");
      assert.equal((await gate.result("events", { target: "uni", event: "Transfer", filter: { to } })).events.length, 1);

      const { message } = await assertEvmRefused(gate, "SIMULATION_FAILED", "uni_transfer", { to, value: "11 UNI-V2" });
      assert.match(message, /reverted[^]*ds-math-sub-underflow/);
      await assertEvmRefused(gate, "UNLIMITED_APPROVAL", "uni_approve", { spender: to, value: String(2n ** 255n) });
      const { status, stdout } = await gate.chaingate("doctor");
      assert.equal(status, 0, stdout);
    });

    test("limits hold, and payments inside them go unattended", async (t) => {
      const to = newAddress();
      const gate = await open(t, { approval: "within-limits", limits: { per_call: "2", per_day: "4", recipients: [to] } });
      (await Promise.all(["1", "2"].map((tokens) => gate.call("uni_transfer", { to, value: `${tokens} UNI-V2` })))).forEach(assertSucceeded);
      await assertEvmRefused(gate, "DAILY_CAP_EXCEEDED", "uni_transfer", { to, value: "1.5 UNI-V2" });
      assert.deepEqual([await gate.uni.read("balanceOf", [to]), await leftToday(gate, "uni")], [parseEther("3"), "1 UNI-V2"]);
    });

    test("the coin is sent and wrapped, with its effects shown", async (t) => {
      const [gate, to] = [await open(t, {}, { weth: await node.deploy(uniswapPeriphery("WETH9")) }), newAddress()];
      assertSucceeded(await gate.approve("dev_send", { to, value: "1 ETH" }));
      assert.equal(await node.balanceOf(to), parseEther("1"));
      const form = await preview(gate, "weth_deposit", { value: "2 ETH" });
      assert.deepEqual([form.fact("Pays").split(" (")[0], form.fact("Gets").split(" (")[0]], ["2 ETH", "2 WETH"]);
    });

    test("an upgrade under an open form stops the write", async (t) => {
      const logic = await node.deploy(uniswapPeriphery("WETH9"));
      const { proxy, upgrade } = await PROXIES["an EIP-1167 clone"](node, logic.address);
      const gate = await open(t, {}, { clone: { address: proxy.address, abi: logic.abi } });
      const { answer } = await gate.ask("clone_deposit", { value: "1 ETH" });
      await upgrade(gate.uni.address);
      assertError(await answer(YES), "CODE_CHANGED");
      assert.deepEqual(gate.proxy.broadcasts(), []);
    });

    test("a transaction that reverts when it is mined is reported so, and the next one works", async (t) => {
      const weth = await node.deploy(uniswapPeriphery("WETH9"));
      const gate = await open(t, {}, { weth });
      const restore = gate.proxy.intercept(isBroadcast, (forward) => node.rpc("anvil_setCode", weth.address, "0x60006000fd").then(() => forward()));
      assertError(await gate.approve("weth_deposit", { value: "1 ETH" }), "TX_REVERTED", "yes");
      restore();
      assertSucceeded(await gate.approve("dev_send", { to: newAddress(), value: "1 ETH" }));
    });
  });
}
