// Keeps all that chaingate prints, serves and journals, and fails the test file if a secret is in any of it.

import { spawn, spawnSync } from "node:child_process";
import { readFileSync, readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";

import { learnFrom, secretsIn } from "./secrets.mjs";

/** Not anchored, since on a terminal one may follow a prompt or the spinner. */
const DETAIL = /(DEBUG|TRACE) .*(\r?\n|\r?$)/g;
const MAX_SECRET_FILE_BYTES = 16_384;

const kept = [];
const folders = new Set();

/** Keeps `chunks` for the search, with any that are added later. `source` helps to find the test. */
export function keep(place, source, ...chunks) {
  kept.push({ place, source, chunks });
  return chunks;
}

/** The places that hold `text` so far. */
export const placesWith = (text) => new Set(kept.filter((each) => bytesOf(each).includes(text)).map(({ place }) => place));

/** To be called just before a start. Gives `env` at trace level, unless it has a `RUST_LOG` of its own. */
export function traced(env) {
  for (const [name, value] of Object.entries(env)) learnFrom(name, value ?? "");
  for (const folder of folders) {
    for (const path of filesIn(folder)) if (!isJournal(path)) learnFrom(basename(path), contentOf(path, MAX_SECRET_FILE_BYTES));
  }
  return { RUST_LOG: "trace", ...env };
}

/** The output as it would be had `traced` left `env` alone. */
export const untraced = (output, env) => ("RUST_LOG" in env ? output : output.replace(DETAIL, ""));

/** Keeps a child's output. Whoever else reads it must start to in the same tick. */
export function watch(child) {
  const places = child.spawnfile === "script" ? { stdout: "terminal" } : { stdout: "stdout", stderr: "stderr" };
  for (const [stream, place] of Object.entries(places)) {
    const chunks = keep(place, child.spawnargs.join(" "));
    child[stream].on("data", (chunk) => chunks.push(chunk));
  }
  return child;
}

/** As `spawn`, for chaingate or for `script` running it. */
export const spawnWatched = (command, args, options) => watch(spawn(command, args, { ...options, env: traced(options.env) }));

/** As `spawnSync`. Gives the `status`, and both streams as `output`. */
export function runWatched(command, args, options) {
  const { status, stdout, stderr } = spawnSync(command, args, { encoding: "utf8", ...options });
  return { status, output: keep("stdout", args.join(" "), stdout + stderr)[0] };
}

/** Each start learns the secrets in `folder`. Call the returned function before removing it, to keep its journals. */
export function watchFolder(folder, source = folder) {
  folders.add(folder);
  return () => {
    folders.delete(folder);
    for (const path of filesIn(folder).filter(isJournal)) keep(basename(path), source, contentOf(path));
  };
}

const isJournal = (path) => basename(path).startsWith("journal");
const bytesOf = ({ chunks }) => Buffer.concat(chunks.map((chunk) => Buffer.from(chunk)));

function filesIn(folder) {
  const entries = unlessGone(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  return entries.flatMap((entry) => (entry.isDirectory() ? filesIn(join(folder, entry.name)) : entry.isFile() ? [join(folder, entry.name)] : []));
}

const contentOf = (path, most = Infinity) => unlessGone(() => (statSync(path).size > most ? "" : readFileSync(path))) ?? "";

/** A running server removes files, and some tests make theirs unreadable. */
function unlessGone(read) {
  try {
    return read();
  } catch (error) {
    if (!["ENOENT", "ENOTDIR", "EACCES"].includes(error.code)) throw error;
  }
}

// Only at the end is every secret known, and every server's last word in.
process.on("exit", () => {
  for (const each of kept) {
    for (const kind of secretsIn(bytesOf(each))) {
      console.error(`A secret leaked: ${kind} in ${each.place} of ${each.source}`);
      process.exitCode = 1;
    }
  }
});
