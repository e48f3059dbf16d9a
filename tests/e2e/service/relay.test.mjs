// `chaingate --connect` across restarts of the service, and what `service run` will not start with.

import assert from "node:assert/strict";
import { test } from "node:test";

import { STYLES } from "../support/client.mjs";
import { assertError } from "../support/gate.mjs";
import { isCall, stall } from "../support/proxy.mjs";
import { CONFIG, SERVICE, installKeeping, newAgent } from "../support/service.mjs";
import { assertSucceeded, settledAs } from "../support/wallet.mjs";

test("clients of one service", async (t) => {
  const agent = await newAgent(t);
  const { machine, chains: [ledger] } = agent;
  await installKeeping(agent);
  const clients = await Promise.all(STYLES.map((style) => agent.client({ style })));

  await t.test("share its journal, and are told to wait for the terminal while it has no passkey", async () => {
    assertSucceeded(await clients[0].call(ledger.tool, ledger.payment(1)));
    const { message } = assertError(await clients[1].call(ledger.tool, ledger.payment(1)), "APPROVAL_PENDING", "unknown");
    assert.match(message, /sudo \/usr\/local\/bin\/chaingate approve/);
    assert.deepEqual([await ledger.received(), clients.flatMap(({ forms }) => forms)], [1, []]);
  });

  await t.test("go on after a restart, and hear of its new tools", async () => {
    const changed = clients.map((client) => client.toolsChanged());
    machine.must("root", `systemctl stop chaingate && sed -i s/.thing]/.other]/ ${CONFIG}`);
    const asked = clients.map((client) => client.result("ledger_icrc1_symbol"));
    machine.must("root", "systemctl restart chaingate");
    assert.deepEqual(await Promise.all(asked), ["PLAY", "PLAY"]);
    await Promise.all(changed);
    for (const client of clients) assert.ok((await client.toolNames()).includes("other_peek"));
  });

  await t.test("are told that a write may have gone if the service dies, and it is sent once", async () => {
    const restore = agent.icProxy.intercept((it) => isCall(it) && it.method === "icrc1_transfer", async (forward) => {
      restore();
      await forward();
      machine.must("root", "pkill -KILL -u chaingate");
      return stall();
    });
    assertError(await clients[0].call(ledger.tool, ledger.payment(2)), "OUTCOME_UNKNOWN", "unknown");
    const { writes: [{ id }] } = await clients[1].result("write_status");
    await settledAs(clients[0], id, "succeeded");
    assert.equal(await ledger.received(), 3);
  });

  await t.test("service run refuses what the agent could change, or answer for", async () => {
    machine.must("root", `systemctl stop chaingate && cp -r ${SERVICE.home}/.config/chaingate /run/open && chown -R chaingate /run/open && chmod 777 /run/open`);
    const refusals = [
      [["agent", "--config", "/run/open/config.toml"], /another user can change \/run\/open/],
      [["agent", "--approve", "form"], /form is never a yes/],
      [["agent", "root"], /neither the service's nor root/],
      [["chaingate"], /neither the service's nor root/],
      [["no-such-user"], /no user named/],
    ];
    for (const [words, cause] of refusals) {
      const { status, stderr } = await machine.run("chaingate", [SERVICE.binary, "service", "run", "--socket", `${SERVICE.home}/socket`, "--allow-user", ...words]);
      assert.equal(status, 2, stderr);
      assert.match(stderr, cause);
    }
  });
});
