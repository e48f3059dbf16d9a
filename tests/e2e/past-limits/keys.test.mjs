// The limits on the keyring, a passkey, a browser's wallet and the service.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";

import { past } from "../support/limits.mjs";
import { newAddress, startAnvil } from "../support/anvil.mjs";
import { browserCommand, decide, eventually } from "../support/browser.mjs";
import { launch } from "../support/command.mjs";
import { NO_REPLICA, openEvmGate } from "../support/evm-gate.mjs";
import { assertError } from "../support/gate.mjs";
import { spawnWatched } from "../support/leaks.mjs";
import { postTo } from "../support/passkey.mjs";
import { jsonOf } from "../support/raw-client.mjs";
import { BINARY } from "../support/sandbox.mjs";
import { scratchEnvironment, scratchFolder } from "../support/scratch.mjs";
import { SERVICE, installKeeping, newAgent } from "../support/service.mjs";

/** These waits are on threads or in another process, so they are not hurried. */
async function after(seconds, start) {
  const [began, outcome] = [performance.now(), await start()];
  assert.ok(performance.now() - began >= 1_000 * seconds, JSON.stringify(outcome));
  return outcome;
}

async function askWallet(t) {
  const [anvil, browser] = [await startAnvil(t), browserCommand(t)];
  const evm = { wallet: "browser", address: (await anvil.newAccount()).address, allow_writes: true };
  const gate = await openEvmGate(t, anvil, { account: null, evm, env: { ...scratchEnvironment(t), BROWSER: browser.command } });
  const outcome = gate.call("dev_send", { to: newAddress(), value: "1" });
  return { outcome, url: await eventually("the page", () => browser.urls()[0]) };
}

past("Waiting for the keyring", async (t, most) => {
  const [path, mute] = [join(scratchFolder(t), "bus"), createServer((socket) => socket.resume())];
  await once(mute.listen(path), "listening");
  t.after(() => mute.close());
  const env = { ...scratchEnvironment(t), DBUS_SESSION_BUS_ADDRESS: `unix:path=${path}` };
  const start = () => once(spawnWatched(BINARY, ["call", "whoami", ...NO_REPLICA, "--identity", "keyring:default"], { env }), "close");
  assert.equal((await after(most, start))[0], 2);
});

past("A passkey's answer", async (t, most) => {
  const { url, outcome } = await askWallet(t);
  const statusOf = async (size) => (await postTo(url, "/passkey", " ".repeat(size))).status;
  assert.deepEqual([await statusOf(most), await statusOf(most + 1)], [403, 413]);
  await decide(url, "decline");
  assertError(await outcome, "NOT_APPROVED");
});

past("Waiting for the page to take a transaction to its wallet", async (t, most) => {
  const { url, outcome } = await askWallet(t);
  assertError(await after(most, () => postTo(url, "", "decision=approve").then(() => outcome)), "NOT_APPROVED");
  assert.equal((await postTo(url, "/wallet")).text, "null");
});

past("Waiting for the service to start", async (t, most) => {
  const { child } = launch(t, ["--connect", join(scratchFolder(t), "socket")]);
  const [line] = await after(most, () => {
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "whoami" } })}\n`);
    return once(child.stdout, "data");
  });
  assertError(jsonOf(JSON.parse(line)), "UNREACHABLE");
});

past("Clients of the service", async (t, most) => {
  const agent = await newAgent(t);
  await installKeeping(agent);
  const program = `
import socket, subprocess
held = [socket.socket(socket.AF_UNIX) for _ in range(${most})]
for each in held:
    each.connect("${SERVICE.socket}")
held[-1].sendall(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\\n')
assert b"refused" not in held[-1].recv(1000)
print(subprocess.Popen(["${SERVICE.binary}", "--connect", "${SERVICE.socket}"], stdin=subprocess.PIPE).wait())`;
  assert.match(agent.machine.must("agent", "python3", program), /^2\n.*as many clients as it takes/);
});
