// Runs chaingate as a person at a shell would.

import { spawn } from "node:child_process";
import { once } from "node:events";

import { BINARY } from "./sandbox.mjs";
import { scratchEnvironment } from "./scratch.mjs";

/** Resolves to `{ status, stdout, stderr }`. The command has no terminal, even if the tests do. */
export function run(t, args, { input = "", env } = {}) {
  const { child, finished } = start(t, BINARY, args, env);
  child.stdin.end(input);
  return finished;
}

/** Runs on a pseudo-terminal, and types a line once `prompt` appears. All output is in `stdout`. */
export function runOnTerminal(t, args, { prompt, typed, typedAhead = "", env }) {
  const words = [BINARY, ...args];
  const quoted = words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
  const scriptArgs = process.platform === "linux" ? ["-qec", quoted, "/dev/null"] : ["-q", "/dev/null", ...words];
  const { child, output, finished } = start(t, "script", scriptArgs, env);

  child.stdin.write(typedAhead);
  let answered = 0;
  child.stdout.on("data", () => {
    if (!prompt.test(output.stdout.slice(answered))) return;
    answered = output.stdout.length;
    child.stdin.write(`${typed}\n`);
  });
  return finished;
}

function start(t, command, args, env = scratchEnvironment(t)) {
  // A detached process starts a session of its own, and so cannot open /dev/tty.
  const child = spawn(command, args, { env, cwd: env.HOME, detached: true, timeout: 60_000, killSignal: "SIGKILL" });
  t.after(() => child.kill());
  // A command that refuses its options exits without reading.
  child.stdin.on("error", () => {});

  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (chunk) => (output[stream] += chunk));
  }
  return { child, output, finished: once(child, "close").then(([status]) => ({ status, ...output })) };
}
