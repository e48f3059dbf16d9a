// Puts every chaingate that this test file starts under a cap on memory. It must be imported before sandbox.mjs.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const CAP_KIB = 1024 * 1024;

const binary = resolve(fileURLToPath(new URL("../../..", import.meta.url)), process.env.CHAINGATE_BIN ?? "target/debug/chaingate");
const folder = mkdtempSync(join(tmpdir(), "chaingate-capped-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

export const CAPPED = join(folder, "chaingate");
const command = `ulimit -c 0 && ulimit -d ${CAP_KIB} && exec '${binary.replaceAll("'", "'\\''")}' "$@"`;
writeFileSync(CAPPED, `#!/bin/sh\n${command}\n`, { mode: 0o700 });
Object.assign(process.env, { CHAINGATE_BIN: CAPPED, CHAINGATE_UNCAPPED: binary });
