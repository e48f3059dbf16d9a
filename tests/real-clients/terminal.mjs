// A program in tmux at 80x24, seen and typed into as by a person.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { networkInterfaces } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 90_000;
/** A client drops a key that comes just after it has drawn a question. */
const PAUSE_MS = 700;

/** Runs `words` in `env.HOME`, on a tmux server of its own. The last screen stays after an exit. */
export function openTerminal(t, words, env) {
  assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "a real client calls home, so run this through tests/clients");
  const socket = `chaingate-${randomUUID()}`;
  const options = { env: { ...env, LANG: "C.UTF-8" }, encoding: "utf8" };
  const tmux = (...args) => execFileSync("tmux", ["-L", socket, "-f", "/dev/null", ...args], options);
  tmux("set", "-g", "remain-on-exit", "on", ";", "set", "-g", "status", "off", ";", "new-session", "-d", "-c", env.HOME, "-x", "80", "-y", "24", ...words);
  t.after(() => tmux("kill-server"));

  /** Resolves to the screen, once it has matched twice running, so that it is not half drawn. */
  async function screenWith(pattern) {
    const deadline = Date.now() + PATIENCE_MS;
    for (let matched = false; ; await sleep(50)) {
      const screen = tmux("capture-pane", "-p");
      if (matched && pattern.test(screen)) return screen;
      matched = pattern.test(screen);
      assert.ok(Date.now() < deadline && !screen.includes("Pane is dead"), `${pattern} never showed:\n${screen}`);
    }
  }

  const terminal = { presses: 0, screenWith };
  async function press(...keys) {
    for (const key of keys) {
      await sleep(PAUSE_MS);
      tmux("send-keys", key);
      terminal.presses++;
    }
  }
  return Object.assign(terminal, { press });
}
