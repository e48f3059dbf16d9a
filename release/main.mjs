// What release/build runs.

import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";

import { packArchives } from "./archives.mjs";
import { packBundle, writeServerJson } from "./mcp.mjs";
import { packNpm } from "./npm.mjs";
import { PLATFORMS, ROOT, readCrate, run, sha256 } from "./project.mjs";

const USAGE = `Usage: release/build --repository OWNER/NAME --out FOLDER [TARGET[=BINARY]]...
Targets: ${PLATFORMS.map(({ target }) => target).join(", ")}`;

function readArguments() {
  const { values, positionals } = parseArgs({ allowPositionals: true, options: { repository: { type: "string" }, out: { type: "string" } } });
  const { repository = process.env.GITHUB_REPOSITORY ?? "", out } = values;
  if (!/^[A-Za-z0-9-]+\/[\w.-]+$/.test(repository)) throw new Error("Name the GitHub repository that the release is for, with --repository.");
  if (!out) throw new Error("Name a folder for the files, with --out.");
  if (existsSync(out) && readdirSync(out).length) throw new Error(`${out} is not empty, and a release must hold nothing else. Name a new folder.`);

  const here = PLATFORMS.filter(({ os, cpu }) => os === process.platform && cpu === process.arch);
  const wanted = positionals.length ? positionals.map(readTarget) : here.map(({ target }) => readTarget(target));
  if (!wanted.length || new Set(wanted.map(({ target }) => target)).size < wanted.length) throw new Error("Name each target once.");
  return { repository, out: resolve(out), wanted };
}

/** @param {string} word */
function readTarget(word) {
  const [name, binary] = word.split(/=(.*)/s);
  const platform = PLATFORMS.find(({ target }) => target === name);
  if (!platform) throw new Error(`${name} is not a target.`);
  if (binary !== undefined && !statSync(binary, { throwIfNoEntry: false })?.isFile()) throw new Error(`The binary of ${name} is not at "${binary}".`);
  return { ...platform, binary: binary && resolve(binary) };
}

/** @param {ReturnType<typeof readArguments>} request */
function build({ repository, out, wanted }) {
  const crate = readCrate();
  const compile = (/** @type {string} */ target) => resolve(ROOT, run(join(ROOT, "release/compile"), [target], ROOT).trim());
  const builds = wanted.map((platform) => ({ ...platform, binary: platform.binary ?? compile(platform.target) }));

  const scratch = mkdtempSync(join(tmpdir(), "chaingate-release-"));
  process.once("exit", () => rmSync(scratch, { recursive: true }));
  mkdirSync(out, { recursive: true });
  const homepage = `https://github.com/${repository}`;
  const downloads = `${homepage}/releases/download/v${crate.version}`;
  const release = { crate, builds, homepage, downloads, mcpName: `io.github.${repository}`, out, scratch };
  for (const step of [packArchives, packNpm, packBundle, writeServerJson]) step(release);

  // npm keeps the checksums of its own packages.
  const names = readdirSync(out).filter((name) => name !== "npm");
  writeFileSync(join(out, "SHA256SUMS"), names.map((name) => `${sha256(join(out, name))}  ${name}\n`).join(""));
  console.log(`chaingate ${crate.version} is in ${out}.`);
}

let request;
try {
  request = readArguments();
} catch (error) {
  console.error(`${error instanceof Error ? error.message : error}\n${USAGE}`);
  process.exit(2);
}
build(request);
