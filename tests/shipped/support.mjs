// Stand-ins on loopback for the places that a release is published to, and the job that each install must do.

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { basename, join } from "node:path";

import { NO, YES } from "../e2e/support/client.mjs";
import { ROOT } from "../e2e/support/sandbox.mjs";
import { scratchFolder } from "../e2e/support/scratch.mjs";

export const SANDBOX = ["--network", "sandbox"];
export const PAYMENT = { to: "k2t6j-2nvnp-4zjm3-25dtz-6xhaa-c7boj-5gayf-oj3xs-i43lp-teztq-6ae", amount: "1.5 PLAY" };

/** Resolves to `{ status, stdout, stderr }`. Not blocking, since the servers are in this process. */
export function exec(command, args, env, input = "") {
  return new Promise((resolve) => {
    const done = (error, stdout, stderr) => resolve({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr });
    const { stdin } = execFile(command, args, { env, cwd: env.HOME, timeout: 180_000 }, done);
    stdin.on("error", () => {}).end(input);
  });
}

/** Gives what a command that must succeed printed. */
export async function output(...command) {
  const { status, stdout, stderr } = await exec(...command);
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

/** Gives the folder of a release of `binaries`, which maps targets to paths. */
export async function pack(t, binaries) {
  const out = scratchFolder(t);
  const targets = Object.entries(binaries).map((pair) => pair.join("="));
  await output(join(ROOT, "release/build"), ["--repository", "example/example", "--out", out, ...targets], process.env);
  return out;
}

/** `answer(name, url)` gives the body for a path's last part, if there is one. Resolves to the URL. */
async function serve(t, answer) {
  const server = createServer((request, response) => {
    const body = answer(basename(request.url), url);
    response.writeHead(body ? 200 : 404).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  t.after(() => server.close().closeAllConnections());
  return url;
}

const fileIn = (folder, name) => existsSync(join(folder, name)) && readFileSync(join(folder, name));

export const serveDownloads = (t, release, change = (bytes) => bytes) => serve(t, (name) => change(fileIn(release, name)));

/** Changes a byte that unpacking ignores, so only the checksum can tell. */
export const tampered = (bytes) => bytes.fill(bytes[4] ^ 1, 4, 5);

/** Each npm tarball's `package.json`, with the tarball's name as `file`. */
export function npmPackages(release) {
  const manifest = (file) => JSON.parse(execFileSync("tar", ["-xzOf", join(release, "npm", file), "package/package.json"]));
  return readdirSync(join(release, "npm")).map((file) => ({ ...manifest(file), file }));
}

/** Resolves to the variables that point npm at a registry with only this release. */
export async function serveRegistry(t, release) {
  const packages = npmPackages(release);
  const registry = await serve(t, (name, url) => {
    const found = packages.find((each) => each.name === name);
    if (!found) return fileIn(join(release, "npm"), name);
    const integrity = `sha512-${createHash("sha512").update(fileIn(join(release, "npm"), found.file)).digest("base64")}`;
    const versions = { [found.version]: { ...found, dist: { tarball: `${url}/${found.file}`, integrity } } };
    return JSON.stringify({ name, "dist-tags": { latest: found.version }, versions });
  });
  return { npm_config_registry: registry, npm_config_audit: "false", npm_config_update_notifier: "false", npm_config_ignore_scripts: "true" };
}

/** As `curl | sh` does it. */
export const installWithShell = (release, env) => exec("sh", [], env, readFileSync(join(release, "install.sh")));

/** Unpacks and validates the bundle with its makers' tool. Resolves to the `command` and `args` that a client would start. */
export async function installBundle(t, release) {
  const [tool, extensionPath] = [join(ROOT, "release/node_modules/.bin/mcpb"), join(scratchFolder(t), "Claude Extensions")];
  await output(tool, ["unpack", join(release, "chaingate.mcpb"), extensionPath], process.env);
  await output(tool, ["validate", join(extensionPath, "manifest.json")], process.env);

  const { getMcpConfigForManifest } = await import("../../release/node_modules/@anthropic-ai/mcpb/dist/index.js");
  const manifest = JSON.parse(readFileSync(join(extensionPath, "manifest.json")));
  const entry = await getMcpConfigForManifest({ manifest, extensionPath, systemDirs: {}, userConfig: {}, pathSeparator: "/" });
  // Checked before anything starts, since any other default would reach mainnet.
  assert.deepEqual(entry.args.slice(-2), SANDBOX);
  return { ...entry, extensionPath };
}

/** A declined transfer moves nothing, and an approved one arrives. */
export async function assertPays(session) {
  const balance = async () => (await session.call("ledger_icrc1_balance_of", { owner: PAYMENT.to })).formatted;
  const transfer = () => session.ask("ledger_icrc1_transfer", PAYMENT);
  assert.equal((await (await transfer()).answer(NO)).error.code, "NOT_APPROVED");
  assert.equal(await balance(), "0 PLAY");

  const { form, answer } = await transfer();
  assert.ok(form.message.includes(PAYMENT.amount), form.message);
  assert.equal((await answer(YES)).write.state, "succeeded");
  assert.equal(await balance(), PAYMENT.amount);
}
