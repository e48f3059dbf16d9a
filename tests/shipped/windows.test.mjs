// The Windows binary in CHAINGATE_EXE, under Wine. Wine keeps a file's access list as its mode, so a mode sets one here.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";

import { sha256 } from "../../release/project.mjs";
import { decide, eventually } from "../e2e/support/browser.mjs";
import { connect } from "../e2e/support/client.mjs";
import { newKey, principalOf } from "../e2e/support/keys.mjs";
import { loopback } from "../e2e/support/sandbox.mjs";
import { scratchEnvironment, scratchFile, scratchFolder } from "../e2e/support/scratch.mjs";
import { PAYMENT, SANDBOX, assertPays, exec, output, pack, serveDownloads, tampered } from "./support.mjs";

const EXE = resolve(process.env.CHAINGATE_EXE);
const HOME = mkdtempSync(join(tmpdir(), "chaingate-wine-"));
const { PATH, WINEPATH = "" } = process.env;
// Without the overrides, a new prefix offers to download Mono and Gecko.
const env = { PATH, WINEPATH, HOME, WINEPREFIX: join(HOME, "prefix"), WINEDEBUG: "-all", WINEDLLOVERRIDES: "mscoree,mshtml=" };

const onDriveZ = (path) => `Z:${path.replaceAll("/", "\\")}`;
const chaingate = (...args) => exec("wine", [EXE, ...args], env);
const succeeds = (...args) => output("wine", [EXE, ...args], env);

async function startSandbox(t, ...options) {
  const child = spawn("wine", [EXE, "sandbox", "--port", "0", ...options], { env, stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => child.kill());
  return JSON.parse((await once(createInterface({ input: child.stdout }), "line"))[0]);
}

before(() => {
  // As on Windows, a user's profile and temporary files are their own.
  process.umask(0o077);
  // Wine's own services start here and stay, or else they would hold a test's pipes open.
  const quietly = (...words) => spawnSync(words[0], words.slice(1), { env, stdio: "ignore" }).status;
  mkdirSync(env.WINEPREFIX);
  assert.equal(quietly("wineserver", "--persistent"), 0);
  assert.equal(quietly("wine", "wineboot", "--init"), 0);
  assert.equal(quietly("wine", EXE, "--version"), 0, "It does not start. Rust needs bcryptprimitives.dll, which Wine 8.0 lacks. WINEPATH names a folder of further DLLs.");
});
after(() => {
  for (const option of ["--kill", "--wait"]) spawnSync("wineserver", [option], { env });
  rmSync(HOME, { recursive: true });
});

test("the demo pays", async () => {
  assert.match(await succeeds("demo", "--yes"), /succeeded/);
});

test("a key that everyone can read or change is refused, with the cure", async (t) => {
  const { path, principal } = newKey(t);
  const whoami = () => chaingate("call", "whoami", ...SANDBOX, "--identity", onDriveZ(path));
  assert.ok((await whoami()).stdout.includes(principal));
  for (const mode of [0o644, 0o622]) {
    chmodSync(path, mode);
    const { status, stdout, stderr } = await whoami();
    assert.notEqual(status, 0);
    assert.ok(!stdout.includes(principal));
    assert.ok(stderr.includes(`can be read or changed by other users. Run: icacls "${onDriveZ(path)}" /inheritance:r`), stderr);
    assert.match(stderr, /\/grant:r \*S-1-5-21[\d-]+:F \/remove:g \*S-1-1-0\b/);
  }
});

// Wine adds a folder's entries even to a protected list, and so acts as a drive that does not keep one.
test("no key is written where its list does not hold", async (t) => {
  const folder = scratchFolder(t);
  chmodSync(folder, 0o777);
  const { status, stderr } = await chaingate("key", "new", "ic", "--file", onDriveZ(join(folder, "key.pem")));
  assert.notEqual(status, 0);
  assert.match(stderr, /other users could read it there/);
  assert.deepEqual(readdirSync(folder), []);
});

test("a new key gets a list of its own, and can be used", async (t) => {
  const folder = scratchFolder(t);
  const path = join(folder, "my key.pem");
  const made = await succeeds("key", "new", "ic", "--file", onDriveZ(path));
  assert.deepEqual(readdirSync(folder), ["my key.pem"]);
  // Full control for the user, and nothing for others. With no list set, Wine would make it 600.
  assert.equal(statSync(path).mode & 0o707, 0o700);
  assert.ok(made.includes(principalOf(readFileSync(path))), made);
  assert.ok((await succeeds("call", "whoami", ...SANDBOX, "--identity", onDriveZ(path))).includes(principalOf(readFileSync(path))));
});

test("an approved write is journalled, and the next process does not send it again", async (t) => {
  const key = newKey(t);
  const { url, canisters } = await startSandbox(t, "--fund", key.principal);
  const options = ["--network", url, "--canister", `ledger=${canisters.ledger}`, "--identity", onDriveZ(key.path)];
  const start = () => connect(t, [EXE, ...options], { env, command: "wine" });

  const first = await start();
  await assertPays(first);
  const rent = { ...PAYMENT, amount: "2 PLAY", idempotency_key: "rent" };
  const { write } = await first.approve("ledger_icrc1_transfer", rent);
  await first.kill();

  const second = await start();
  const again = await second.call("ledger_icrc1_transfer", rent);
  assert.deepEqual([again.replayed, again.write.id, again.write.state], [true, write.id, "succeeded"]);
  assert.equal((await second.call("ledger_icrc1_balance_of", { owner: PAYMENT.to })).formatted, "3.5 PLAY");

  const { writes } = JSON.parse(await succeeds("history", "--json", ...options));
  assert.equal(writes.find(({ id }) => id === write.id).state, "succeeded");
  const users = join(env.WINEPREFIX, "drive_c/users");
  assert.ok(readdirSync(users).some((user) => existsSync(join(users, user, "AppData/Local/chaingate/journal.sqlite"))));
});

test("add lists a ledger in a config file", async (t) => {
  const { url, canisters } = await startSandbox(t);
  const folder = scratchFolder(t);
  const options = ["--network", url, "--config", onDriveZ(join(folder, "config.toml"))];
  await succeeds("add", `play=${canisters.ledger}`, ...options);
  assert.deepEqual(readdirSync(folder), ["config.toml"]);
  assert.match(await succeeds("tools", ...options), /play_icrc1_balance_of/);
});

test("a write is approved on the page", async (t) => {
  const log = join(scratchFolder(t), "url");
  const browser = scratchFile(t, "browser.cmd", `@echo %1 >${onDriveZ(log)}\r\n`);
  const session = await connect(t, [EXE, ...SANDBOX], { env: { ...env, BROWSER: onDriveZ(browser) }, command: "wine", showsForms: false });
  const outcome = session.call("ledger_icrc1_transfer", PAYMENT);
  const [url] = await eventually("the browser", () => existsSync(log) && /http:[^"\s]+/.exec(readFileSync(log, "utf8")));
  loopback(url);
  await decide(url, "approve");
  assert.equal((await outcome).write.state, "succeeded");
});

test("the PowerShell installer refuses a bad checksum, and installs the binary", async (t) => {
  const release = await pack(t, { "x86_64-pc-windows-gnu": EXE });
  const LOCALAPPDATA = scratchFolder(t);
  const install = async (change) => {
    const quiet = { POWERSHELL_TELEMETRY_OPTOUT: "1", POWERSHELL_UPDATECHECK: "Off" };
    const own = { ...scratchEnvironment(t), ...quiet, LOCALAPPDATA, CHAINGATE_DOWNLOAD_URL: await serveDownloads(t, release, change) };
    return exec("pwsh", ["-NoProfile", "-Command", `Get-Content -Raw '${join(release, "install.ps1")}' | iex`], own);
  };

  const refused = await install(tampered);
  assert.equal(refused.status, 1);
  assert.match(refused.stderr, /checksum/);
  assert.deepEqual(readdirSync(LOCALAPPDATA), []);

  const { status, stderr } = await install();
  assert.equal(status, 0, stderr);
  assert.equal(sha256(join(LOCALAPPDATA, "Programs/chaingate/chaingate.exe")), sha256(EXE));
});
