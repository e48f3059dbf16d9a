#!/usr/bin/env node
// Runs the binary in the package that npm chose for this platform.

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

const name = `chaingate-${process.platform}-${process.arch}`;
const isWindows = process.platform === "win32";

/** @param {string} message @returns {never} */
function fail(message) {
  console.error(`chaingate: ${message}`);
  process.exit(1);
}

function find() {
  try {
    return require.resolve(`${name}/chaingate${isWindows ? ".exe" : ""}`);
  } catch {
    return fail(`the package ${name} is missing. Install again without --omit=optional. If this platform has none, build from source.`);
  }
}

const binary = find();
const args = process.argv.slice(2);
if (args[0] === "install" && /[\\/]_npx[\\/]/.test(binary)) {
  console.error("chaingate: this entry will point into npx's cache. For one that lasts, run `npm install -g chaingate`, then `chaingate install`.");
}

const child = spawn(binary, args, { stdio: "inherit" });
child.on("error", (error) => fail(`${binary} does not start: ${error.message}`));
child.on("exit", (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : status));
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  // On Windows the console tells the child too, and `kill` would end it in the middle of a write.
  process.on(signal, () => isWindows || child.kill(signal));
}
