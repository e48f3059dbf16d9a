// Keys, changed settings and failed trades, in both venues.

import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";

import { buy } from "../support/arcnow-calls.mjs";
import { openArcnowGate } from "../support/arcnow-gate.mjs";
import { sharedArcnow } from "../support/arcnow.mjs";
import { YES } from "../support/client.mjs";
import { run } from "../support/command.mjs";
import { assertError } from "../support/gate.mjs";
import { afterNextBroadcast, openTrader, trade } from "../support/mineswap-swaps.mjs";
import { sharedMineswap } from "../support/mineswap.mjs";
import { editFile } from "../support/payers.mjs";
import { HANG_UP } from "../support/proxy.mjs";
import { lacking } from "../support/purse.mjs";
import { anyRequest, calls, fails } from "../support/rpc-proxy.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

const VENUES = {
  arcnow() {
    let market;
    const arcnow = sharedArcnow(async () => (market = await arcnow.launch({ quote: arcnow.eurc.address })));
    return async (t, approval = "ask") => {
      const limits = { max_spend: { EURC: "5" }, max_spend_per_day: { EURC: "8" }, max_slippage_bps: 200, tokens: [market.token.address] };
      const gate = await openArcnowGate(t, arcnow, { venue: { approval, ...limits } });
      const allowance = () => arcnow.eurc.read("allowance", [gate.account.address, market.curve.address]);
      return { gate, call: buy(market), paid: "1 EURC", hasAllowance: async () => (await allowance()) > 0n };
    };
  },
  mineswap() {
    const mineswap = sharedMineswap();
    return async (t, approval = "ask") => {
      const gate = await openTrader(t, mineswap, { venue: { approval, max_tx_usd: "5", max_slippage_bps: 200 } });
      const hasAllowance = async () => Object.keys(await mineswap.allowancesOf(gate.account.address)).length > 0;
      return { gate, call: trade("USDC", "BG"), paid: "1 USDC", hasAllowance };
    };
  },
};

for (const [name, share] of Object.entries(VENUES)) {
  describe(name, () => {
    const open = share();
    const edit = (gate, old, now) => editFile(join(gate.env.HOME, "chaingate.toml"), (text) => text.replace(old, now));

    test("a key tells another trade from the same one, and each says what moved", async (t) => {
      const { gate, call: [tool, args], paid } = await open(t, "within-limits");
      const keyed = (key) => gate.call(tool, { ...args, idempotency_key: key });
      const [a, b] = [await keyed("a"), await keyed("b")];
      assert.notEqual(assertSucceeded(a), assertSucceeded(b));
      const { address } = gate.account;
      assert.deepEqual([a.moved.filter(({ from }) => from === address).map(({ formatted }) => formatted), a.moved.some(({ to }) => to === address)], [[paid], true]);

      const sent = gate.proxy.broadcasts().length;
      const again = await keyed("a");
      assert.deepEqual([again.replayed, again.result, again.moved, gate.proxy.broadcasts().length], [true, a.result, a.moved, sent]);
      assert.equal((await (await gate.ask(tool, args)).answer({ action: "decline" })).repeat_of.id, b.write.id);
    });

    for (const [what, old, now, code] of [
      ["cap", /(EURC|max_tx_usd) = "5"/, '$1 = "0.5"', "TX_CAP_EXCEEDED"],
      ["ceiling on slippage", "max_slippage_bps = 200", "max_slippage_bps = 90", name === "arcnow" ? "SLIPPAGE_TOO_HIGH" : "TERMS_CHANGED"],
    ]) {
      test(`a lower ${what} binds a trade that is waiting`, async (t) => {
        const { gate, call } = await open(t);
        const { answer } = await gate.ask(...call);
        edit(gate, old, now);
        assertError(await answer(YES), code);
        assert.deepEqual(gate.proxy.broadcasts(), []);
      });
    }

    test("with no effects to check, a trade asks", async (t) => {
      const { gate, call } = await open(t, "within-limits");
      lacking(gate, "eth_simulateV1");
      // A venue cannot do without overrides of storage.
      const overridesCode = ({ method, params }) => method === "eth_call" && /"code"/.test(JSON.stringify(params[2] ?? {}));
      gate.proxy.intercept(overridesCode, fails(-32602, "overriding code is not supported"));
      const { form, answer } = await gate.ask(...call);
      assert.match(form.message, /shows no effects/);
      assertSucceeded(await answer(YES));
    });

    test("without eth_simulateV1, a trade still goes unattended", async (t) => {
      const { gate, call } = await open(t, "within-limits");
      lacking(gate, "eth_simulateV1");
      assertSucceeded(await gate.call(...call));
    });

    test("a node that fails to simulate costs no allowance", async (t) => {
      const { gate, call } = await open(t);
      gate.proxy.intercept(calls("eth_simulateV1"), fails(-32603, "internal error"));
      assertError(await gate.call(...call), "UNREACHABLE");
      assert.deepEqual([gate.forms, gate.proxy.broadcasts()], [[], []]);
    });

    test("a trade that would also take the wallet's coin is not sent", async (t) => {
      const { gate, call, hasAllowance } = await open(t);
      afterNextBroadcast(gate, () => gate.proxy.intercept(calls("eth_simulateV1"), async (forward) => {
        const { result } = await forward();
        // The coin's balance is the first that is read after the trade.
        const [{ calls: made }] = result;
        if (made.length > 1) made[(made.length + 1) / 2].returnData = `0x${"00".repeat(32)}`;
        return { result };
      }));
      assert.match(assertError(await gate.approve(...call), "TERMS_CHANGED", "yes").message, /more would leave the wallet, so this step was not sent/);
      assert.deepEqual([gate.proxy.broadcasts().length, await hasAllowance()], [2, false]);
    });

    test("a cap is raised only by a restart", async (t) => {
      const { gate, call } = await open(t);
      const undo = edit(gate, /(EURC|max_tx_usd) = "5"/, '$1 = "0.5"');
      assertError(await gate.call(...call), "TX_CAP_EXCEEDED");
      undo();
      assertError(await gate.call(...call), "TX_CAP_EXCEEDED");
    });

    test("a pause after the allowance stops the trade, and not the revocation", async (t) => {
      const { gate, call, hasAllowance } = await open(t);
      afterNextBroadcast(gate, () => run(t, ["pause"], { env: gate.env }));
      assertError(await gate.approve(...call), "WRITES_DISABLED", "yes");
      assert.deepEqual([gate.proxy.broadcasts().length, await hasAllowance()], [2, false]);
    });

    for (const [how, failure] of [["hangs up", () => HANG_UP], ["answers with errors", fails(-32603, "internal error")]]) {
      test(`a trade outlasts a node that ${how} for a second, and leaves no allowance`, async (t) => {
        const { gate, call, hasAllowance } = await open(t);
        afterNextBroadcast(gate, () => {
          const begin = gate.proxy.intercept(calls("eth_call"), () => {
            begin();
            setTimeout(gate.proxy.intercept(anyRequest, failure), 1_000);
            return failure();
          });
        });
        assert.equal((await gate.approve(...call)).write.state, "succeeded");
        assert.deepEqual([gate.proxy.broadcasts().length, await hasAllowance()], [2, false]);
      });
    }
  });
}
