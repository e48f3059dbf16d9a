// `sudo chaingate service install`, with real users and files. Only systemctl is a stand-in.

import assert from "node:assert/strict";
import { test } from "node:test";

import { assertError } from "../support/gate.mjs";
import { OWN_BINARY } from "../support/machine.mjs";
import { CONFIG, QUESTIONS, SERVICE, answer, installKeeping, newAgent } from "../support/service.mjs";
import { assertSucceeded, leftToday } from "../support/wallet.mjs";

const UNIT = "/etc/systemd/system/chaingate.service";
const assertNotInstalled = ({ machine }) => machine.must("root", `! id chaingate && ! ls -d ${SERVICE.home} && ! ls ${UNIT} && ! ls ${SERVICE.binary}`);

test("moves the keys, the config file, its ABIs and the journal, and loses no spend", async (t) => {
  const agent = await newAgent(t);
  const { machine, chains } = agent;
  const own = await agent.ownClient();
  for (const { tool, payment } of chains) assertSucceeded(await own.call(tool, payment(4)));
  const left = (client) => Promise.all(chains.map(({ name }) => leftToday(client, name)));
  const earlier = await left(own);
  assert.match((await own.result("whoami")).key_exposure, /An agent with a shell as this user can read the key/);
  const trigger = "CREATE TRIGGER hide AFTER INSERT ON spends BEGIN UPDATE spends SET released = 1; END";
  machine.must("agent", "python3", `import sqlite3; sqlite3.connect("/home/agent/.local/state/chaingate/journal.sqlite").execute("${trigger}")`);
  agent.write("~/.local/share/chaingate/passkeys.json", '{"passkeys": []}');

  await t.test("--print shows it all first, and a no changes nothing", async () => {
    const { stdout } = await machine.run("agent", [OWN_BINARY, "service", "install", "--print"]);
    for (const words of ["useradd", "ProtectSystem=strict", "--allow-user agent", "canisters.ledger.limits.per_day = 20", chains[1].payee]) assert.ok(stdout.includes(words), stdout);
    assert.match((await machine.run("agent", [OWN_BINARY, "service", "install"])).stderr, /needs root/);
    const terminal = agent.install();
    await answer(terminal, [QUESTIONS.plan, "no"]);
    assert.equal((await terminal.finished).status, 1);
    assertNotInstalled(agent);
  });

  const said = await installKeeping(agent);
  const entry = { command: SERVICE.binary, args: ["--connect", SERVICE.socket] };
  const client = await agent.client();

  await t.test("the service has the same signers, tools and spends, and the user's own server is paused", async () => {
    assert.deepEqual([await left(client), await client.toolNames()], [earlier, await own.toolNames()]);
    for (const { tool, payment, received } of chains) {
      assertError(await own.call(tool, payment(1)), "WRITES_DISABLED");
      assertSucceeded(await client.call(tool, payment(2)));
      assert.equal(await received(), 6);
    }
    assert.deepEqual(await left(client), ["13.9998 PLAY", "14 ETH"]);
    assert.equal(machine.must("root", `find ${SERVICE.home} ! -user chaingate -o -perm /077 -o -name passkeys.json; stat -c %U ${SERVICE.binary}`), "root\n");
    machine.must("root", `! grep -e /home -e '~' ${CONFIG}`);
  });

  await t.test("a key that was kept is called exposed", async () => {
    assert.match((await client.result("whoami")).key_exposure, /is exposed: the service did not make it/);
    assert.match((await machine.run("chaingate", [SERVICE.binary, "doctor"])).stdout, /exposure.*is exposed/);
    const { stdout } = await machine.run("agent", [OWN_BINARY, "doctor"]);
    assert.match(stdout, /the service sends them/);
    assert.doesNotMatch(stdout, /chaingate resume|service install/);
  });

  await t.test("install CLIENT writes the entry that was printed", async () => {
    assert.ok(said.includes(JSON.stringify(entry)), said);
    const { stdout } = await machine.run("agent", [OWN_BINARY, "install", "cursor", "--print"]);
    assert.deepEqual(JSON.parse(stdout).mcpServers.chaingate, entry);
  });

  await t.test("run again, it restarts the service and leaves its files", async () => {
    const [config, spent] = [machine.must("root", `cat ${CONFIG}`), await left(client)];
    agent.write("~/.config/chaingate/config.toml", "");
    const terminal = agent.install();
    await answer(terminal, [/as they are[^]*yes/, "yes"]);
    assert.equal((await terminal.finished).status, 0, terminal.output.stdout);
    assert.deepEqual([machine.must("root", `cat ${CONFIG}`), await left(client)], [config, spent]);
  });
});

test("has root read no file that the agent's user cannot", async (t) => {
  const agent = await newAgent(t);
  agent.write("~/.config/chaingate/config.toml", '[ic]\nnetwork = "http://127.0.0.1:1"\n[canisters.app]\nid = "aaaaa-aa"\ndid = "/etc/shadow"\n');
  const { status, stdout } = await agent.install().finished;
  assert.equal(status, 1);
  assert.match(stdout, /\/etc\/shadow.*[Pp]ermission denied/);
  assertNotInstalled(agent);
});
