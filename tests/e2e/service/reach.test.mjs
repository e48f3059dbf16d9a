// The service against an agent that has a shell as a real user of its own, on both chains.

import assert from "node:assert/strict";
import { test } from "node:test";

import { eventually, sharedBrowser } from "../support/browser.mjs";
import { YES } from "../support/client.mjs";
import { assertError } from "../support/gate.mjs";
import { OWN_BINARY } from "../support/machine.mjs";
import { enrol, pressApprove, withAuthenticator } from "../support/passkey.mjs";
import { CONFIG, QUESTIONS, SERVICE, answer, newAgent } from "../support/service.mjs";
import { assertSucceeded, leftToday, settledAs } from "../support/wallet.mjs";

/** Prints the status of each request that the page's own script could make. */
const POSTS = `
import sys, urllib.error, urllib.request
url = sys.argv[1]
for path, body in [("", "decision=approve"), ("/challenge", ""), ("/passkey", "{}"), ("/wallet", "")]:
    request = urllib.request.Request(url + path, body.encode(), {"Origin": url.rsplit("/", 1)[0], "chaingate-tab": "mine"})
    try:
        print(urllib.request.urlopen(request).status)
    except urllib.error.HTTPError as error:
        print(error.code)`;

const BINDS = `
import socket, sys
for family, host in [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET, "0.0.0.0"), (socket.AF_INET6, "::1"), (socket.AF_INET6, "::")]:
    try:
        own = socket.socket(family)
        own.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        own.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        own.bind((host, int(sys.argv[1])))
        own.listen()
        print(host)
    except OSError:
        pass`;

let asAgent;
const visit = sharedBrowser(() => asAgent);

test("with the service installed", async (t) => {
  const agent = await newAgent(t);
  const { machine, chains } = agent;
  asAgent = machine.as("agent");
  const { page } = await withAuthenticator(t, visit);

  const terminal = agent.install();
  await answer(terminal, [QUESTIONS.plan, "yes"], [QUESTIONS.evm, "new"], [QUESTIONS.ic, "new"], [QUESTIONS.passkey, "yes"]);
  const { status, stdout } = await enrol(terminal, page);
  assert.equal(status, 0, stdout);
  const [principal, address] = [/from a wallet: ([\w-]+)/, /every EVM chain: (\w+)/].map((it) => it.exec(stdout)[1]);
  await agent.play.ledger.fund(principal);
  await agent.anvil.rpc("anvil_setBalance", address, "0xffffffffffffffffff");

  agent.write("~/browser", '#!/bin/sh\necho "$1" >>~/urls\n');
  machine.must("agent", "chmod +x ~/browser && touch ~/urls");
  const client = await agent.client({ variables: { BROWSER: "/home/agent/browser" } });
  const urls = () => machine.must("agent", "cat ~/urls").split("\n").slice(0, -1);

  /** A repeat is within the limits, and still needs a person. */
  async function repeat({ tool, payment }) {
    const [earlier, outcome] = [urls().length, client.call(tool, payment(4))];
    return { outcome, url: await eventually("the page", () => urls()[earlier]) };
  }

  await t.test("the agent pays unattended inside the limits, under keys that it has never had", async () => {
    const { signers, key_exposure } = await client.result("whoami");
    assert.deepEqual(signers.map((it) => it.principal ?? it.address), [principal, address]);
    assert.match(key_exposure, /agent's user cannot read them/);
    for (const { tool, payment, received } of chains) {
      assertSucceeded(await client.call(tool, payment(4)));
      assert.equal(await received(), 4);
    }
  });

  await t.test("the agent cannot read a key, or change or reset a limit", () => {
    const pid = machine.must("root", "pgrep -u chaingate").trim();
    const files = machine.must("root", `find ${SERVICE.home} -type f`).trim().split("\n");
    assert.ok(["ic.identity", "evm.key_file", "journal.sqlite", "passkeys.json"].every((name) => files.some((it) => it.endsWith(name))), files.join());
    const attempts = [
      ...files.flatMap((it) => [`cat ${it}`, `echo >>${it}`, `rm ${it}`, `ln ${it} ~/link`, `cat /proc/${pid}/root${it}`]),
      ...["mem", "environ", "maps"].map((it) => `head -c1 /proc/${pid}/${it}`),
      ...[SERVICE.home, SERVICE.binary, SERVICE.socket, "/run/chaingate", "/etc/systemd/system/chaingate.service"].flatMap((it) => [`mv ${it} ${it}.old`, `chmod 777 ${it}`]),
      `ls /proc/${pid}/fd`,
      `kill -STOP ${pid}`,
      `cp ${OWN_BINARY} ${SERVICE.binary}`,
      "mkdir /etc/systemd/system/chaingate.service.d",
      "setpriv --reuid chaingate true",
    ];
    const refusals = machine.must("agent", attempts.map((line) => `(${line}) 2>&1 | head -1`).join("\n")).trim().split("\n");
    assert.deepEqual(refusals.map((it) => /Permission denied|not permitted/.test(it) || it), attempts.map(() => true));
  });

  await t.test("nor do its own files, variables or options reach the service", async () => {
    agent.write("~/loose/chaingate/config.toml", '[ic]\nnetwork = "http://127.0.0.1:1"\n');
    const variables = { XDG_CONFIG_HOME: "/home/agent/loose", XDG_STATE_HOME: "/home/agent/loose", CHAINGATE_CONFIG: "/home/agent/loose/chaingate/config.toml" };
    machine.must("agent", "rm -rf ~/.local ~/.config");
    const [moved, earlier] = [await agent.client({ variables }), agent.sent()];
    for (const { name, tool, payment, stranger } of chains) {
      assertError(await moved.call(tool, payment(300)), "TX_CAP_EXCEEDED");
      assertError(await moved.call(tool, payment(1, stranger)), "RECIPIENT_NOT_ALLOWED");
      assert.match(await leftToday(moved, name), /^(15\.9|16 )/);
    }
    for (const option of [["--config", variables.CHAINGATE_CONFIG], ["--skip-local-approval"], ["--approve", "form"]]) {
      assert.equal((await machine.run("agent", [SERVICE.binary, "--connect", SERVICE.socket, ...option])).status, 2);
    }
    for (const words of [["journal", "reset"], ["passkey", "remove"], ["doctor", "--config", CONFIG, "--network", agent.icProxy.url]]) {
      machine.shell("agent", `HOME=${SERVICE.home} script -qec '${SERVICE.binary} ${words.join(" ")}' /dev/null`, "yes\n");
    }
    machine.must("root", `ls ${SERVICE.home}/.local/share/chaingate/passkeys.json`);
    assert.match(await leftToday(moved, "dev"), /^16 /);
    assert.equal(agent.sent(), earlier);
  });

  await t.test("a client that shows no progress is told at once that the page waits", async () => {
    const [[{ tool, payment }], opencode] = [chains, await agent.client({ name: "opencode", showsForms: false, style: "legacy" })];
    const { error, write } = await opencode.call(tool, payment(4));
    assert.match(error.message, /Tell them now/);
    await assert.rejects(opencode.call("write_status", { id: write.id, wait: 45 }, { signal: AbortSignal.timeout(500) }));
    await settledAs(opencode, write.id, "declined");
  });

  for (const chain of chains) {
    await t.test(`the agent cannot approve ${chain.tool}, and a person with the passkey can`, async (t) => {
      const [earlier, { url, outcome }] = [agent.sent(), await repeat(chain)];
      for (const style of ["legacy", "modern"]) {
        const eager = await agent.client({ style });
        eager.nextForm().then((form) => form.reply(YES));
        eager.call(chain.tool, chain.payment(4), { timeout: 500 }).catch(() => {});
        await eager.result("whoami");
        assert.deepEqual(eager.forms, []);
      }
      await client.round(chain.tool, chain.payment(4), { key: "approval", state: new URL(url).pathname.slice(1), reply: YES }, { timeout: 500 }).catch(() => {});

      assert.equal(machine.must("agent", `python3 - ${url}`, POSTS), "403\n200\n403\n403\n");
      assert.equal(machine.must("stranger", `python3 - ${url}`, POSTS), "403\n403\n403\n403\n");
      assert.equal(machine.must("agent", `python3 - ${new URL(url).port}`, BINDS), "");
      for (const home of ["/home/agent", SERVICE.home]) {
        assert.match(machine.shell("agent", `HOME=${home} script -qec '${SERVICE.binary} approve' /dev/null`, "yes\n").output, /no service answers this user/);
      }
      const { page: own } = await withAuthenticator(t, visit);
      assert.equal((await enrol(machine.onTerminal("agent", [SERVICE.binary, "passkey", "add"]), own)).status, 0);
      await pressApprove(own, url);
      await own.locator("#problem", { hasText: "not enrolled here" }).waitFor();
      assert.deepEqual([agent.sent(), await chain.received()], [earlier, 4]);

      await pressApprove(page, url);
      assertSucceeded(await outcome);
      assert.equal(await chain.received(), 8);
    });

    await t.test(`chaingate approve decides ${chain.tool}, and nobody is asked past a limit`, async () => {
      for (const [user, typed, state] of [["root", "no", "declined"], ["chaingate", "yes", "succeeded"]]) {
        const [{ outcome }, operator] = [await repeat(chain), machine.onTerminal(user, [SERVICE.binary, "approve"])];
        await answer(operator, [new RegExp(`Send 4 ${chain.symbol}[^]*yes`), typed]);
        assert.deepEqual([(await operator.finished).status, (await outcome).write.state], [0, state]);
      }
      for (const coins of [3, 2]) assertSucceeded(await client.call(chain.tool, chain.payment(coins)));
      assertError(await client.call(chain.tool, chain.payment(4)), "DAILY_CAP_EXCEEDED");
      assert.equal(await chain.received(), 17);
    });
  }

  await t.test("a user who was not named is turned away", async () => {
    const { status, stdout, stderr } = await machine.onTerminal("stranger", [SERVICE.binary, "--connect", SERVICE.socket]).finished;
    assert.equal(status, 2);
    assert.match(stdout + stderr, /does not admit this user/);
  });
});
