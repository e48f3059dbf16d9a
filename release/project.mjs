// What every kind of package says of chaingate, and the platforms that it is built for.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmodSync, copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));

/**
 * @typedef {object} Platform
 * @property {string} target Rust's name for it.
 * @property {string} os As `process.platform`.
 * @property {string} cpu As `process.arch`.
 * @property {string} [uname] What `uname -sm` prints there.
 */

/** @type {Platform[]} */
export const PLATFORMS = [
  { target: "x86_64-unknown-linux-gnu", os: "linux", cpu: "x64", uname: "Linux x86_64" },
  { target: "aarch64-unknown-linux-gnu", os: "linux", cpu: "arm64", uname: "Linux aarch64" },
  { target: "x86_64-apple-darwin", os: "darwin", cpu: "x64", uname: "Darwin x86_64" },
  { target: "aarch64-apple-darwin", os: "darwin", cpu: "arm64", uname: "Darwin arm64" },
  { target: "x86_64-pc-windows-gnu", os: "win32", cpu: "x64" },
];

/**
 * @typedef {Platform & { binary: string }} Build
 * @typedef {{ version: string, description: string, license: string, keywords: string[] }} Crate
 * @typedef {object} Release
 * @property {Crate} crate
 * @property {Build[]} builds
 * @property {string} homepage
 * @property {string} downloads The URL under which the files will be.
 * @property {string} mcpName Its name in the MCP registry.
 * @property {string} out The folder for the files.
 * @property {string} scratch
 */

/** @returns {Crate} */
export function readCrate() {
  /** @type {{ packages: (Crate & { name: string })[] }} */
  const { packages } = JSON.parse(run("cargo", ["metadata", "--no-deps", "--format-version=1"], ROOT));
  const [{ version, description, license, keywords }] = packages.filter(({ name }) => name === "chaingate");
  return { version, description, license, keywords };
}

/** @param {Platform} platform */
export const programName = ({ os }) => (os === "win32" ? "chaingate.exe" : "chaingate");

/** @param {string} path */
export const sha256 = (path) => createHash("sha256").update(readFileSync(path)).digest("hex");

/** Gives what the command printed. @param {string} command @param {string[]} args @param {string} cwd */
export const run = (command, args, cwd) => execFileSync(command, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });

/** @param {string} path @param {object} value */
export const writeJson = (path, value) => writeFileSync(path, `${JSON.stringify(value, null, 2)}\n`);

/**
 * Makes a folder with the licence and `programs`, and gives its path.
 * @param {Release} release
 * @param {string} name
 * @param {Record<string, string>} programs Where each comes from, by its path in the folder.
 */
export function stage(release, name, programs) {
  const folder = join(release.scratch, name);
  for (const [to, from] of Object.entries({ ...programs, LICENSE: join(ROOT, "LICENSE") })) {
    const path = join(folder, to);
    mkdirSync(dirname(path), { recursive: true });
    copyFileSync(from, path);
    // A binary that comes from another job has lost its mode.
    chmodSync(path, to in programs ? 0o755 : 0o644);
  }
  return folder;
}

/** A file of `templates`, with each `@NAME@` filled in. @param {string} name @param {Record<string, string>} values */
export const filled = (name, values) => readFileSync(join(ROOT, "release/templates", name), "utf8").replace(/@([A-Z_]+)@/g, (_, key) => values[key]);
