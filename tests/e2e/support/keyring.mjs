// A real gnome-keyring on a message bus of its own, so that no test touches the user's.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { eventually } from "./browser.mjs";
import { scratchFolder } from "./scratch.mjs";

/** It names no folder of services, so the bus starts nothing by itself. */
const busConfig = (folder) => `<busconfig>
  <type>session</type><listen>unix:path=${folder}/bus</listen>
  <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>`;

/** Gives the `env` that reaches an unlocked keyring, and `secretTool(words, input)`. */
export async function startKeyring(t) {
  const folder = scratchFolder(t);
  writeFileSync(join(folder, "bus.conf"), busConfig(folder));
  const bus = spawn("dbus-daemon", ["--nofork", "--print-address", `--config-file=${folder}/bus.conf`], { stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => bus.kill());
  const [address] = await once(createInterface({ input: bus.stdout }), "line");

  const env = { DBUS_SESSION_BUS_ADDRESS: address };
  const own = { ...env, PATH: process.env.PATH, HOME: folder, XDG_RUNTIME_DIR: folder };
  const daemon = spawn("gnome-keyring-daemon", ["--foreground", "--unlock", "--components=secrets"], { env: own, stdio: ["pipe", "ignore", "ignore"] });
  t.after(() => daemon.kill());
  daemon.stdin.end("the login password");
  await eventually("the keyring", () => spawnSync("secret-tool", ["store", "--label=ready", "is", "ready"], { env: own, input: "yes" }).status === 0);

  assert.equal(daemon.exitCode, null);
  return { env, secretTool: (words, input) => execFileSync("secret-tool", words, { env: own, input, encoding: "utf8" }) };
}
