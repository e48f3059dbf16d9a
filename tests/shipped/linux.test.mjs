// The release in CHAINGATE_RELEASE, installed as a user would.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { test } from "node:test";

import { sha256 } from "../../release/project.mjs";
import { connect } from "../e2e/support/client.mjs";
import { scratchEnvironment, scratchFolder } from "../e2e/support/scratch.mjs";
import { SANDBOX, assertPays, exec, installBundle, installWithShell, npmPackages, output, serveDownloads, serveRegistry, tampered } from "./support.mjs";

const { CHAINGATE_RELEASE: RELEASE, CHAINGATE_OLD_GLIBC: OLD_GLIBC, CHAINGATE_SERVER_SCHEMA: SCHEMA } = process.env;
const SERVER = JSON.parse(readFileSync(join(RELEASE, "server.json")));

async function installed(t) {
  const env = { ...scratchEnvironment(t), CHAINGATE_DOWNLOAD_URL: await serveDownloads(t, RELEASE) };
  const { status, stderr } = await installWithShell(RELEASE, env);
  assert.equal(status, 0, stderr);
  return { env, command: join(env.HOME, ".local/bin/chaingate") };
}

const withRegistry = async (t) => ({ ...scratchEnvironment(t), ...(await serveRegistry(t, RELEASE)) });

test("SHA256SUMS holds every download", () => {
  const lines = execFileSync("sha256sum", ["--strict", "--check", "SHA256SUMS"], { cwd: RELEASE, encoding: "utf8" });
  const downloads = readdirSync(RELEASE).filter((name) => !["SHA256SUMS", "npm"].includes(name));
  assert.deepEqual(lines.trim().split("\n"), downloads.map((name) => `${name}: OK`));
});

test("the shell installer's binary has the release's version, and pays", async (t) => {
  const { env, command } = await installed(t);
  assert.deepEqual(readdirSync(join(command, "..")), ["chaingate"]);
  assert.equal(await output(command, ["--version"], env), `chaingate ${SERVER.version}\n`);
  await assertPays(await connect(t, SANDBOX, { env, command }));
});

test("the shell installer replaces a binary that is running", async (t) => {
  const { env, command } = await installed(t);
  const session = await connect(t, SANDBOX, { env, command });
  assert.equal((await installWithShell(RELEASE, env)).status, 0);
  await assertPays(session);
});

for (const [fault, change, message] of [
  ["has a bad checksum", tampered, /has the wrong checksum/],
  ["is missing", () => undefined, /cannot be downloaded/],
]) {
  test(`the shell installer keeps the old binary if the archive ${fault}`, async (t) => {
    const folder = scratchFolder(t);
    writeFileSync(join(folder, "chaingate"), "old");
    const env = { ...scratchEnvironment(t), CHAINGATE_INSTALL_DIR: folder, CHAINGATE_DOWNLOAD_URL: await serveDownloads(t, RELEASE, change) };
    const { status, stderr } = await installWithShell(RELEASE, env);
    assert.equal(status, 1);
    assert.match(stderr, message);
    assert.deepEqual(readdirSync(folder), ["chaingate"]);
    assert.equal(readFileSync(join(folder, "chaingate"), "utf8"), "old");
  });
}

test("npx chaingate pays, and no package has a script", async (t) => {
  assert.deepEqual(npmPackages(RELEASE).filter(({ scripts }) => scripts), []);
  await assertPays(await connect(t, ["--yes", "chaingate", ...SANDBOX], { env: await withRegistry(t), command: "npx" }));
});

test("under npx, install says that its entry will not last", async (t) => {
  const { stderr } = await exec("npx", ["--yes", "chaingate", "install", "cursor", ...SANDBOX], await withRegistry(t));
  assert.match(stderr, /npm install -g chaingate/);
});

test("a global npm install passes on status and signals, and its entry pays with no Node", async (t) => {
  const env = await withRegistry(t);
  await output("npm", ["install", "--global", "--prefix", env.HOME, "chaingate"], env);
  const launcher = join(env.HOME, "bin/chaingate");
  assert.equal((await exec(launcher, [...SANDBOX, "--no-such-option"], env)).status, 2);

  const child = spawn(launcher, ["sandbox", "--port", "0"], { env, stdio: ["ignore", "pipe", "ignore"] });
  const { url } = JSON.parse((await once(child.stdout, "data"))[0]);
  child.kill("SIGTERM");
  assert.deepEqual(await once(child, "exit"), [0, null]);
  await assert.rejects(fetch(url));

  const { command, args } = JSON.parse(await output(launcher, ["install", "cursor", "--print", ...SANDBOX], env)).mcpServers.chaingate;
  await assertPays(await connect(t, args, { env: { ...env, PATH: "" }, command }));
});

test("without its binary's package, the launcher names it", async (t) => {
  const env = await withRegistry(t);
  await output("npm", ["install", "--omit=optional", "--prefix", env.HOME, "chaingate"], env);
  const { status, stderr } = await exec(join(env.HOME, "node_modules/.bin/chaingate"), ["--version"], env);
  assert.equal(status, 1);
  assert.match(stderr, /chaingate-linux-\w+ is missing/);
});

test("the bundle is valid, and pays as it comes", async (t) => {
  const { command, args } = await installBundle(t, RELEASE);
  await assertPays(await connect(t, args, { command }));
});

test("server.json names this release's npm package and bundle", () => {
  const [npm, bundle] = SERVER.packages;
  const { mcpName, version } = npmPackages(RELEASE).find(({ name }) => name === npm.identifier);
  assert.deepEqual([mcpName, version], [SERVER.name, npm.version]);
  assert.equal(sha256(join(RELEASE, basename(bundle.identifier))), bundle.fileSha256);
});

test("server.json fits the registry's schema", { skip: !SCHEMA && "CHAINGATE_SERVER_SCHEMA is not set" }, () => {
  const tool = createRequire(new URL("../../release/", import.meta.url));
  const [Ajv, schema] = [tool("ajv"), JSON.parse(readFileSync(SCHEMA))];
  const ajv = tool("ajv-formats")(new Ajv({ strict: false }));
  assert.equal(SERVER.$schema, schema.$id);
  assert.ok(ajv.validate(schema, SERVER), ajv.errorsText());
});

test("each Linux binary needs only glibc 2.17", (t) => {
  const archives = readdirSync(RELEASE).filter((name) => name.endsWith("-linux-gnu.tar.gz"));
  assert.notDeepEqual(archives, []);
  for (const archive of archives) {
    const cwd = scratchFolder(t);
    execFileSync("tar", ["-xzf", join(RELEASE, archive), "--strip-components=1"], { cwd });
    const needs = execFileSync("readelf", ["--dynamic", "--version-info", "chaingate"], { cwd, encoding: "utf8", env: { ...process.env, LC_ALL: "C" } });
    const captures = (pattern) => [...needs.matchAll(pattern)].map((match) => match[1]);
    assert.deepEqual(captures(/Shared library: \[(.*)\]/g).filter((name) => !/^(lib(c|m|dl|pthread|rt|util)\.|ld-linux)/.test(name)), []);
    const versions = captures(/Name: GLIBC_(\S+)/g);
    assert.notDeepEqual(versions, []);
    assert.deepEqual(versions.filter((version) => !(Number(version.split(".")[1]) <= 17)), []);
  }
});

test("the binary pays on glibc 2.17", { skip: !OLD_GLIBC && "CHAINGATE_OLD_GLIBC is not set" }, async (t) => {
  const { env, command } = await installed(t);
  const session = await connect(t, ["--library-path", OLD_GLIBC, command, ...SANDBOX], { env, command: join(OLD_GLIBC, "ld-2.17.so") });
  await assertPays(session);
  const libraries = readFileSync(`/proc/${session.client.transport.pid}/maps`, "utf8").match(/\S+\.so\S*/g);
  assert.deepEqual(libraries.filter((path) => !path.endsWith("-2.17.so")), []);
});
