// A home folder in which `chaingate install` finds, or makes, one client's file.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { run } from "./command.mjs";
import { scratchEnvironment } from "./scratch.mjs";

const APPLICATIONS = process.platform === "darwin" ? "Library/Application Support" : "config";

/** Each client's user-level file, from the home folder, and the key of its servers there. */
export const CLIENTS = {
  "claude-code": [".claude.json", "mcpServers"],
  "claude-desktop": [`${APPLICATIONS}/Claude/claude_desktop_config.json`, "mcpServers"],
  cursor: [".cursor/mcp.json", "mcpServers"],
  vscode: [`${APPLICATIONS}/Code/User/mcp.json`, "servers"],
  codex: [".codex/config.toml", "mcp_servers"],
  gemini: [".gemini/settings.json", "mcpServers"],
  opencode: ["config/opencode/opencode.json", "mcp"],
  windsurf: [".codeium/windsurf/mcp_config.json", "mcpServers"],
};

export const SANDBOX = ["--network", "sandbox"];

/** Without `content`, the client has no file yet. */
export function homeWith(t, client, content, env = scratchEnvironment(t)) {
  const [place, key] = CLIENTS[client];
  const path = join(env.HOME, place);
  if (content !== undefined) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
  const text = () => readFileSync(path, "utf8");
  const attempt = (args = SANDBOX) => run(t, ["install", client, ...args], { env });

  /** opencode keeps the arguments in its `command`. */
  function entryIn(written) {
    const entry = client === "codex" ? tomlEntry(written) : looseJson(written)[key].chaingate;
    return client === "opencode" ? { ...entry, command: entry.command[0], args: entry.command.slice(1) } : entry;
  }

  /** Resolves as `run` does, and must succeed. */
  async function install(args) {
    const outcome = await attempt(args);
    assert.equal(outcome.status, 0, outcome.stderr);
    return outcome;
  }
  return { env, path, key, text, attempt, install, entryIn, entry: () => entryIn(text()) };
}

/** JSON with a byte-order mark, comments and trailing commas. */
export function looseJson(text) {
  const outsideStrings = (input, pattern) => input.replace(new RegExp(`("(?:\\\\.|[^"\\\\])*")|${pattern.source}`, "g"), "$1");
  return JSON.parse(outsideStrings(outsideStrings(text, /\uFEFF|\/\/.*|\/\*[^]*?\*\//), /,(?=\s*[}\]])/));
}

/** Reads a table with one key a line, whose values are also JSON. */
function tomlEntry(text) {
  const [, table, ...others] = text.split(/^\[mcp_servers\.chaingate\].*$/m);
  assert.deepEqual([typeof table, others], ["string", []], text);
  const pairs = table.split(/^\[/m)[0].matchAll(/^(\w+) = (.*?)(?: +#.*)?$/gm);
  return Object.fromEntries([...pairs].map(([, key, value]) => [key, JSON.parse(value)]));
}
