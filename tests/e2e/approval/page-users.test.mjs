// Another user of the machine can read the browser's command line, and gains nothing by it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, test } from "node:test";
import { fileURLToPath } from "node:url";

import { browserCommand, decide, eventually, openPageGate, secretOf, sharedBrowser } from "../support/browser.mjs";
import { assertError, sharedReplica, wire } from "../support/gate.mjs";
import { amountsPaid, payment } from "../support/mirror.mjs";
import { asOtherUser } from "../support/other-user.mjs";
import { startRaw } from "../support/raw-client.mjs";
import { scratchEnvironment, scratchFolder } from "../support/scratch.mjs";

const replica = sharedReplica(["mirror"]);
const visit = sharedBrowser();

const PAYMENT = payment(1, { memo: "private words" });
const PRELUDE = String.raw`
import json, socket, struct, sys
from urllib.parse import urlsplit
url = urlsplit(sys.argv[1])

def connect(family=socket.AF_INET, host="127.0.0.1"):
    connection = socket.socket(family)
    connection.connect((host, url.port))
    return connection

def send(connection, decision=None):
    body = f"decision={decision}" if decision else ""
    head = f"{'POST' if body else 'GET'} {url.path} HTTP/1.1\r\nHost: {url.netloc}\r\nOrigin: http://{url.netloc}\r\n"
    connection.sendall(f"{head}Connection: close\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
    return connection
`;

async function waitingPayment(t, variables) {
  const browser = browserCommand(t);
  const gate = await openPageGate(t, replica, { browser, variables: { BROWSER: browser.command, ...variables } });
  return { gate, ...(await gate.askOnPage("mirror_pay", PAYMENT)) };
}

async function approveInChromium(t, url) {
  const { page } = await visit(t, url);
  await page.locator("body", { hasText: "private words" }).waitFor();
  await page.getByRole("button", { name: "Approve" }).click();
}

describe("another user who has the page's address", () => {
  for (const [where, variables] of Object.entries({ "by default": {}, "under WSL": { WSL_DISTRO_NAME: "Debian" } })) {
    test(`neither sees, approves nor declines the call, ${where}`, async (t) => {
      const { gate, url, outcome } = await waitingPayment(t, variables);
      const program = `${PRELUDE}
ways = [(), (socket.AF_INET6, "::ffff:127.0.0.1")]
print(json.dumps([send(connect(*way), decision).makefile().read() for way in ways for decision in [None, "approve", "decline"]]))`;
      const answers = await asOtherUser(t, program, url);
      assert.equal(answers.length, 6);
      for (const answer of answers) {
        assert.match(answer, /^HTTP\/1.1 403 [^]*only the user that chaingate runs as/);
        assert.doesNotMatch(answer, /private words/);
      }
      assert.deepEqual(gate.updates(), []);

      await approveInChromium(t, url);
      assert.equal((await outcome).write.state, "succeeded");
      assert.deepEqual(amountsPaid(gate), [1]);
    });
  }

  // A closed socket can read as root's.
  test("approves nothing by hanging up before the server looks", async (t) => {
    const browser = browserCommand(t);
    const wiring = await wire(t, replica, { extra: ["--approve", "page"] });
    const server = await startRaw(t, { ...wiring, env: scratchEnvironment(t) }, { variables: { BROWSER: browser.command } });
    const outcome = server.call("mirror_pay", PAYMENT);
    const url = await eventually("the browser", () => browser.urls()[0]);
    const program = `${PRELUDE}
import time
for resets in [0, 1] * 4:
    connection = send(connect(), "approve")
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0))
    connection.close()
time.sleep(0.2)
print("true")`;
    server.child.kill("SIGSTOP");
    await asOtherUser(t, program, url);
    server.child.kill("SIGCONT");

    assert.match(await (await fetch(url)).text(), /value="approve"/);
    await decide(url, "decline");
    assertError(await outcome, "NOT_APPROVED");
    assert.deepEqual(wiring.updates(), []);
  });

  test("cannot use up the page's connections", async (t) => {
    const { url, outcome } = await waitingPayment(t);
    const program = `${PRELUDE}
held = [connect() for _ in range(600)]
print(len(held), flush=True)
sys.stdin.read()`;
    assert.equal(await asOtherUser(t, program, url), 600);
    assert.match((await decide(url, "approve")).body, /private words/);
    assert.equal((await outcome).write.state, "succeeded");
  });
});

test("the user's own browser may connect from an IPv6 socket", async (t) => {
  const { host, port, pathname } = new URL((await waitingPayment(t)).url);
  const [response] = await once(get({ host: "::ffff:127.0.0.1", port, path: pathname, headers: { host }, agent: false }), "response");
  assert.match(await text(response), /private words/);
});

describe("where the system does not tell whose a connection is", () => {
  /** Runs its arguments under a seccomp filter that fails `socket(AF_NETLINK, ...)`. */
  const WITHOUT_NETLINK = `
import ctypes, os, platform, struct, sys
LOAD, EQUALS, RETURN, ERRNO, ALLOW, AF_NETLINK = 0x20, 0x15, 0x06, 0x50000, 0x7FFF0000, 16
SOCKET = {"x86_64": 41, "aarch64": 198}[platform.machine()]
steps = [(LOAD, 0, 0, 0), (EQUALS, 0, 3, SOCKET), (LOAD, 0, 0, 16), (EQUALS, 0, 1, AF_NETLINK), (RETURN, 0, 0, ERRNO | 97), (RETURN, 0, 0, ALLOW)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl, NO_NEW_PRIVS, SECCOMP = ctypes.CDLL(None).prctl, 38, 22
assert prctl(NO_NEW_PRIVS, 1, 0, 0, 0) == 0 == prctl(SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0)
os.execv(sys.argv[1], sys.argv[1:])`;

  /** Resolves to the browser's whole command line as `given`. `programs` are shell scripts for the PATH. */
  async function openBlind(t, programs) {
    const folder = scratchFolder(t);
    const log = join(folder, "given");
    for (const [name, line] of Object.entries({ browser: `echo "$@" >'${log}'`, ...programs })) {
      writeFileSync(join(folder, name), `#!/bin/sh\n${line}\n`, { mode: 0o700 });
    }
    const wiring = await wire(t, replica, { extra: ["--approve", "page"] });
    const variables = { BROWSER: "browser", PATH: folder + delimiter + process.env.PATH };
    const server = await startRaw(t, { ...wiring, env: scratchEnvironment(t) }, { wrapper: ["python3", "-c", WITHOUT_NETLINK], variables });
    const outcome = server.call("mirror_pay", PAYMENT);
    return { ...wiring, outcome, given: await eventually("the browser", () => existsSync(log) && readFileSync(log, "utf8").trim()) };
  }

  test("the secret is in a file that no other user can read, and on no command line", async (t) => {
    const gate = await openBlind(t, { wslpath: "exit 127" });
    const path = fileURLToPath(gate.given);
    const [url] = readFileSync(path, "utf8").match(/http:[^"]+/);
    assert.ok(!gate.given.includes(secretOf(url)));
    assert.equal(await asOtherUser(t, "import os, sys; print(int(os.access(sys.argv[1], os.R_OK)))", path), 0);

    await approveInChromium(t, gate.given);
    assert.equal((await gate.outcome).write.state, "succeeded");
    assert.deepEqual(amountsPaid(gate), [1]);
    await eventually("the file to be removed", () => !existsSync(path));
  });

  test("WSL's browser is given that file by its path on Windows", async (t) => {
    const { given, outcome } = await openBlind(t, { wslpath: '[ "$1" = -w ] && echo "W:$2"' });
    assert.match(given, /^W:.*\.html$/);
    await decide(readFileSync(given.slice(2), "utf8").match(/http:[^"]+/)[0], "decline");
    assertError(await outcome, "NOT_APPROVED");
  });
});
