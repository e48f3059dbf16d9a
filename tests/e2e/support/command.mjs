// Runs chaingate as a person at a shell would.

import { once } from "node:events";

import { spawnWatched, untraced } from "./leaks.mjs";
import { BINARY } from "./sandbox.mjs";
import { scratchEnvironment } from "./scratch.mjs";

/** Resolves to `{ status, stdout, stderr }`. The command has no terminal, even if the tests do. */
export function run(t, args, { input = "", env } = {}) {
  const { child, finished } = launch(t, args, env);
  child.stdin.end(input);
  return finished;
}

/** Runs on a pseudo-terminal, and types a line once `prompt` appears. All output is in `stdout`. */
export function runOnTerminal(t, args, { prompt, typed, typedAhead = "", env }) {
  const { child, output, finished } = launchOnTerminal(t, args, env);

  child.stdin.write(typedAhead);
  let answered = 0;
  child.stdout.on("data", () => {
    if (!prompt.test(output.stdout.slice(answered))) return;
    answered = output.stdout.length;
    child.stdin.write(`${typed}\n`);
  });
  return finished;
}

/** Starts the binary, or another `program`, for a test that needs its `child`. Also gives the `output` so far, and `finished`. */
export const launch = (t, args, env, [program, ...words] = [BINARY]) => start(t, program, [...words, ...args], env);

export function launchOnTerminal(t, args, env, program = [BINARY]) {
  const words = [...program, ...args];
  const quoted = words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
  return start(t, "script", process.platform === "linux" ? ["-qec", quoted, "/dev/null"] : ["-q", "/dev/null", ...words], env);
}

function start(t, command, args, env = scratchEnvironment(t)) {
  // A detached process starts a session of its own, and so cannot open /dev/tty.
  const child = spawnWatched(command, args, { env, cwd: env.HOME, detached: true, timeout: 60_000, killSignal: "SIGKILL" });
  t.after(() => child.kill());
  // A command that refuses its options exits without reading.
  child.stdin.on("error", () => {});

  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    const hasLog = stream === "stderr" || command === "script";
    let all = "";
    child[stream].setEncoding("utf8").on("data", (chunk) => {
      all += chunk;
      output[stream] = hasLog ? untraced(all, env) : all;
    });
  }
  return { child, output, finished: once(child, "close").then(([status]) => ({ status, ...output })) };
}
