// Typing a secret. Its prompt comes a moment before the terminal's echo stops, which only a program could beat.

import { spawnSync } from "node:child_process";

import { eventually } from "./browser.mjs";
import { launchOnTerminal } from "./command.mjs";

/** As `runOnTerminal`. */
export async function typeUnseen(t, args, { prompt, typed, env }) {
  const { child, output, finished } = launchOnTerminal(t, args, env);
  const settings = () => String(spawnSync("sh", ["-c", `stty -a -F /proc/$(pgrep -P ${child.pid})/fd/0`]).stdout);
  await eventually(prompt, () => prompt.test(output.stdout) && /-echo /.test(settings()));
  child.stdin.write(`${typed}\n`);
  return finished;
}
