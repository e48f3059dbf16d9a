// Files that last as long as one test.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { watchFolder } from "./leaks.mjs";

export function scratchFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), "chaingate-test-"));
  const keepJournals = watchFolder(folder, t.name);
  t.after(() => {
    keepJournals();
    const remove = () => rmSync(folder, { recursive: true, force: true });
    // A server may still be writing there, and a hook that throws would skip the one that stops it.
    try {
      remove();
    } catch {
      process.once("exit", remove);
    }
  });
  return folder;
}

/** Gives the path of a new file that only its owner can read. */
export function scratchFile(t, name, content) {
  const path = join(scratchFolder(t), name);
  writeFileSync(path, content, { mode: 0o600 });
  return path;
}

/** An environment in which chaingate cannot see the user's own configuration or state. */
export function scratchEnvironment(t) {
  const home = scratchFolder(t);
  return {
    PATH: process.env.PATH,
    HOME: home,
    XDG_CONFIG_HOME: join(home, "config"),
    XDG_STATE_HOME: join(home, "state"),
  };
}
