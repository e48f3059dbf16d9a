// Every test file ends with a search for leaked secrets. This one shows that the search can fail.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { createPrivateKey, randomBytes } from "node:crypto";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { Keys } from "../../../fixtures/mineswap/cdp-auth.mjs";
import { decide, openPageGate } from "../support/browser.mjs";
import { variablesFor } from "../support/cdp.mjs";
import { connect } from "../support/client.mjs";
import { run, runOnTerminal } from "../support/command.mjs";
import { NO_REPLICA } from "../support/evm-gate.mjs";
import { sharedReplica } from "../support/gate.mjs";
import { connectHttp, postCall, startHttp } from "../support/http-gate.mjs";
import { listen } from "../support/interception.mjs";
import { newKey, openssl } from "../support/keys.mjs";
import { placesWith } from "../support/leaks.mjs";
import { payment } from "../support/mirror.mjs";
import { ROOT } from "../support/sandbox.mjs";
import { scratchEnvironment, scratchFile } from "../support/scratch.mjs";
import { MARKER, secretsIn } from "../support/secrets.mjs";

const replica = sharedReplica(["mirror"]);
const newWord = () => `w${randomBytes(12).toString("hex")}`;

test("a leak fails its file, though every test in it passes", (t) => {
  const support = (name) => JSON.stringify(new URL(`../support/${name}.mjs`, import.meta.url));
  // The binary repeats the name of a shell that it does not know.
  const leaky = scratchFile(t, "leaky.test.mjs", `
    import { test } from "node:test";
    import { run } from ${support("command")};
    test("passes", (t) => run(t, ["completions", "${MARKER}"]));
  `);
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
  const { status, stdout } = spawnSync(process.execPath, ["--test", "--test-reporter=spec", leaky], { env, encoding: "utf8" });
  assert.equal(status, 1, stdout);
  assert.match(stdout, /✔ passes[^]*leaked: marker in stderr|leaked: marker in stderr[^]*✔ passes/);
});

test("no file starts the binary unwatched", () => {
  const code = (name) => readFileSync(join(ROOT, "tests", name), "utf8").replaceAll(/^import .*|realpathSync\(BINARY\)/gm, "");
  const files = readdirSync(join(ROOT, "tests"), { recursive: true }).filter((name) => name.endsWith(".mjs") && !name.includes("node_modules") && name !== "e2e/repository/leaks.test.mjs");
  const starters = files.filter((name) => /\bBINARY\b|CHAINGATE_BIN|StdioClientTransport/.test(code(name)));
  assert.ok(starters.includes("e2e/support/command.mjs"));

  // Such a file may still run `faketime`, to ask where its library is.
  const unwatched = /(?<!\.)\b(spawn|exec|execFile)(Sync)?\((?!"faketime", \["-f", "\+0", "printenv")|new StdioClientTransport\((?!.*traced\()/;
  assert.deepEqual(starters.filter((name) => unwatched.test(code(name))), [], "use `run`, `launch` or `spawnWatched`");
});

describe("a word that is planted is seen in", () => {
  test("a command's output, and in the detailed log that tests are not shown", async (t) => {
    const word = newWord();
    const { stderr } = await run(t, ["call", word, ...NO_REPLICA]);
    assert.doesNotMatch(stderr, /Calling/);
    assert.deepEqual(placesWith(`DEBUG Calling "${word}"`), new Set(["stderr"]));
    await run(t, ["call", "whoami", ...NO_REPLICA, "--canister", `${word}=${replica.ids.mirror}`]);
    assert.deepEqual(placesWith(word), new Set(["stdout", "stderr"]));
  });

  test("a terminal", async (t) => {
    const word = newWord();
    const { stdout } = await runOnTerminal(t, ["call", word, ...NO_REPLICA], { prompt: /(?!)/ });
    assert.doesNotMatch(stdout, /Calling/);
    assert.deepEqual(placesWith(`DEBUG Calling "${word}"`), new Set(["terminal"]));
  });

  test("a server's results and log", async (t) => {
    const [word, server] = [newWord(), await connect(t, NO_REPLICA)];
    await server.call("list_methods", { target: word });
    await server.call(`${word}_tool`).catch(() => {});
    await server.close();
    assert.deepEqual(placesWith(word), new Set(["stdout", "stderr"]));
  });

  test("results over HTTP", async (t) => {
    const [word, { url }] = [newWord(), await startHttp(t, NO_REPLICA)];
    await postCall(url, "list_methods", { target: word });
    await (await connectHttp(t, url)).call("list_methods", { target: word });
    assert.deepEqual(placesWith(word), new Set(["HTTP reply", "HTTP message"]));
  });

  test("a page, a journal and any file that SQLite leaves beside one", async (t) => {
    const word = newWord();
    await t.test("that are kept when their test ends", async (t) => {
      const gate = await openPageGate(t, replica, { canisters: { [word]: replica.ids.mirror } });
      const { url, outcome } = await gate.askOnPage(`${word}_pay`, payment(1));
      await decide(url, "approve");
      assert.equal((await outcome).write.state, "succeeded");
      assert.deepEqual(secretsIn(url), ["page secret"]);
      scratchFile(t, "journal.sqlite-wal", word);
    });
    assert.deepEqual(["page", "journal.sqlite", "journal.sqlite-wal"].filter((place) => !placesWith(word).has(place)), []);
  });
});

describe("a secret is found in each encoding when it is", () => {
  const scalarOf = (key) => Buffer.from(createPrivateKey(key).export({ format: "jwk" }).d, "base64url");
  const start = (t, variables) => run(t, ["--version"], { env: { ...scratchEnvironment(t), ...variables } });

  function assertFound(kind, secret) {
    const bytes = Buffer.from(secret);
    const hex = bytes.toString("hex");
    const base64 = ["", "a:", "abc:"].map((user) => Buffer.concat([Buffer.from(user), bytes]).toString("base64"));
    for (const form of [bytes, hex, hex.toUpperCase(), hex.slice(4, 28), `[${bytes.join(", ")}]`, JSON.stringify([...bytes]), ...base64]) {
      assert.deepEqual(secretsIn(Buffer.concat([Buffer.from("said "), Buffer.from(form)])), [kind], `${form}`);
    }
  }

  test("a PEM key", async (t) => {
    const keys = [newKey(t), newKey(t, openssl("ecparam -name secp256k1 -genkey"))];
    assert.deepEqual(secretsIn(keys[0].pem), []);
    await start(t);
    for (const { pem } of keys) {
      assertFound("PEM key", scalarOf(pem));
      assert.deepEqual(secretsIn(pem), ["PEM key"]);
    }
  });

  test("an EVM key, in a file or a variable", async (t) => {
    const keys = [randomBytes(32), randomBytes(32)];
    scratchFile(t, "any name", `${keys[0].toString("hex")}\n`);
    await start(t, { CHAINGATE_EVM_KEY: `0x${keys[1].toString("hex")}` });
    for (const key of keys) assertFound("EVM key", key);
  });

  test("a password, a server's token or the marker", async (t) => {
    const secrets = { password: "crème brûlée", token: newWord() };
    for (const [name, secret] of Object.entries(secrets)) scratchFile(t, name, `${secret}\n`);
    await start(t);
    for (const [kind, secret] of Object.entries({ ...secrets, marker: MARKER })) assertFound(kind, secret);
  });

  test("one of CDP's, in a file or a variable", async (t) => {
    const [filed, set, pem] = ["ed25519", "ed25519", "pkcs8"].map((form) => new Keys(form).credentials);
    for (const credentials of [filed, pem]) scratchFile(t, "cdp.json", JSON.stringify(credentials));
    await start(t, variablesFor(set));
    for (const { apiKeySecret, walletSecret } of [filed, set]) {
      assertFound("CDP secret", Buffer.from(apiKeySecret, "base64").subarray(0, 32));
      assertFound("CDP secret", scalarOf({ key: Buffer.from(walletSecret, "base64"), format: "der", type: "pkcs8" }));
    }
    assertFound("PEM key", scalarOf(pem.apiKeySecret));
  });

  test("a token that a stand-in was sent", async (t) => {
    const [bearer, wallet] = [randomBytes(16).toString("hex"), randomBytes(24).toString("base64url")];
    const url = await listen(t, async (_, outgoing) => outgoing.end());
    await fetch(url, { headers: { authorization: `Bearer ${bearer}`, "x-wallet-auth": `header.claims.${wallet}` } });
    for (const token of [bearer, wallet]) assertFound("session token", token);
  });
});
