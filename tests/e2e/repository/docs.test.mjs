// The manual, held against the binary and its source. Nothing here contacts a public network.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createPrivateKey, randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";

import Ajv from "ajv";

import { NO, STYLES, YES, connect } from "../support/client.mjs";
import { run } from "../support/command.mjs";
import { commands } from "../support/help.mjs";
import { newKey, openssl } from "../support/keys.mjs";
import { LIMIT_ROWS } from "../support/limit-rows.mjs";
import { SOURCES } from "../support/source.mjs";
import { BINARY, ROOT } from "../support/sandbox.mjs";
import { SCHEMA, keysOf } from "../support/schema.mjs";
import { scratchEnvironment, scratchFile, scratchFolder } from "../support/scratch.mjs";

const ADDRESS = "0x1111111111111111111111111111111111111111";

const RESULTS = "docs/reference/results.md";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const captures = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);
const spans = (text) => captures(text, /`([^`]+)`/g);
const blocks = (text, language) => captures(text, new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"));
const prose = (text) => text.replace(/^```.*?^```/gms, "");

const PAGES = ["README.md", ...readdirSync(join(ROOT, "docs"), { recursive: true }).map((name) => `docs/${name}`)].filter((path) => path.endsWith(".md"));
const SOURCE = SOURCES.map(({ code }) => code).join("\n");

function section(heading, page) {
  const found = read(page).split(/^## /m).find((part) => part.startsWith(`${heading}\n`));
  assert.ok(found, `${page} has no heading "${heading}"`);
  return found;
}

/** The code spans in the first column of each table under a heading, a list for each row. */
function rows(heading, page) {
  return captures(section(heading, page), /^\| ((?:\\\||[^|])*)\|/gm).map(spans);
}

function assertSame(documented, real) {
  const lacking = (these, those) => [...new Set(these)].filter((it) => !those.includes(it)).sort();
  assert.ok(real.length > 0, "nothing was found to compare with");
  assert.deepEqual(
    { undocumented: lacking(real, documented), onlyInTheDocs: lacking(documented, real) },
    { undocumented: [], onlyInTheDocs: [] },
  );
}

async function output(t, args, options) {
  const { status, stdout, stderr } = await run(t, args, options);
  assert.equal(status, 0, `chaingate ${args.join(" ")}: ${stderr}`);
  return stdout;
}

/** The URL of a server that hangs up, to stand where a default would name a public node. */
async function silentNode(t) {
  const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** Loads a config file and the files that it names, and contacts nothing. */
const load = (t, path, env) => run(t, ["install", "cursor", "--print", "--config", path], { env });

/** Fails with what the schema finds wrong. Python has a reader of TOML. */
function validate(text) {
  const json = execFileSync("python3", ["-c", "import json, sys, tomllib; print(json.dumps(tomllib.loads(sys.stdin.read()), default=str))"], { input: text });
  const ajv = new Ajv();
  assert.ok(ajv.validate(SCHEMA, JSON.parse(json)), ajv.errorsText());
}

/** What a table must hold before the tables inside it are read. */
const REQUIRED = {
  "canisters.NAME": 'id = "ryjl3-tyaaa-aaaaa-aaaba-cai"',
  "chains.NAME": 'chain_id = 1\nrpc_url = "https://node.example"',
  "contracts.NAME": `chain = "base"\naddress = "${ADDRESS}"\nabi = "erc20"`,
};

/** Every key under `path`, found by making it a table with an unknown key and reading the refusal. */
async function configKeys(t, path = []) {
  const table = path.join(".");
  const outer = Object.entries(REQUIRED).filter(([name, keys]) => table.startsWith(`${name}.`) && !keys.includes(`${path[2]} =`));
  const text = [...outer.map(([name, keys]) => `[${name}]\n${keys}`), table && `[${table}]`, "NAME = 1"].join("\n");
  const { stderr } = await load(t, scratchFile(t, "config.toml", text));

  const known = /The keys here are (.*)\./.exec(stderr)?.[1].split(", ");
  const inner = known ?? (stderr.includes("NAME: expected a table") || table === "contacts" ? ["NAME"] : undefined);
  if (!inner) return [table];
  const keys = [];
  for (const key of inner) keys.push(...(await configKeys(t, [...path, key])));
  return keys;
}

describe("the reference", () => {
  test("has every config key in its schema", async (t) => {
    const paths = keysOf().map(([path]) => path);
    assertSame(paths.filter((path) => !paths.some((it) => it.startsWith(`${path}.`))), await configKeys(t));
  });

  test("has a schema that refuses what the binary does", async (t) => {
    for (const text of ["readonly = true", 'tools = "few"', "[canisters.icp.limits]\nper_day = 1.5", "[chains.base]\ntolerance_bps = 5001", '[contracts.a]\nchain = "base"']) {
      assert.throws(() => validate(text), assert.AssertionError, text);
      assert.equal((await load(t, scratchFile(t, "config.toml", text))).status, 2, text);
    }
  });

  test("has every tool, or its venue's page does", async (t) => {
    const key = scratchFile(t, "agent.key", randomBytes(32).toString("hex"));
    const node = await silentNode(t);
    const listed = async (...args) => {
      const all = [...args, "--rpc-url", node, "--network", node, "--evm-key-file", key, "--allow-writes"];
      return JSON.parse(await output(t, ["tools", "--json", ...all])).tools.map(({ name }) => name);
    };
    const names = await listed("--contract", `coin=${ADDRESS}`, "--abi", "coin=erc20");
    const jobs = captures(read("crates/ic/src/jobs/tools.rs"), /^pub const \w+: &str = "(\w+)"/gm);
    const fixed = captures(/fn name\(.*?\n {4}}/s.exec(read("src/gateway/fixed.rs"))[0], /=> "(\w+)"/g);
    assertSame(captures(read("docs/reference/tools.md"), /^## (.*)/gm), [...fixed, ...jobs, "x402_fetch"]);

    const venues = captures(/--venue <NAME>.*?(?=\n {6}--)/s.exec(await output(t, ["--help"]))[0], /^ +- (\w+):/gm);
    assert.ok(venues.length > 0);
    for (const venue of venues) {
      const own = (await listed("--venue", venue)).filter((name) => !names.includes(name));
      assertSame(rows("Tools", `docs/${venue}.md`).flat().map((name) => `${venue}_${name}`), own);
    }
  });

  test("has every error code", () => {
    const variants = captures(/pub enum Code \{(.*?)\}/s.exec(read("crates/core/src/error.rs"))[1], /^ +(\w+),$/gm);
    assertSame(rows("Error codes", RESULTS).flat(), [
      ...variants.map((name) => name.replace(/\B[A-Z]/g, "_$&").toUpperCase()),
      ...captures(SOURCE, /Code::own\(\s*"(\w+)"/g),
      ...captures(SOURCE, /^codes! \{(.*?)\}/gms).flatMap((list) => list.match(/\w+/g)),
    ]);
  });

  test("has every variable", () => {
    // A name reaches the environment through helpers and constants, so any text shaped like one counts, unless it is
    // known to be something else.
    const others = [...rows("Error codes", RESULTS).flat(), "SCREAMING_SNAKE_CASE", "SAVE_BUSY", "NO_SESSION_TOKEN", "EXECUTE_SUB_PLAN", "NO_ACCESS_CONTROL"];
    const text = SOURCE.replace(/(value_name(?: =|:) |env!\()"\w+"/g, "");
    const shaped = captures(text, /"([A-Z]+_[A-Z0-9_]+)"/g).filter((name) => !others.includes(name));
    const oneWord = captures(text, /(?:\bvar|var_os|variable|ours_in|is_set)\(\s*"([A-Z]+)"/g);
    assertSame(rows("Variables", "docs/reference/environment.md").flat().map((name) => name.replace("<SYMBOL>", "")), [...shaped, ...oneWord, "XAUTHORITY"]);
  });
});

describe("each config example loads", () => {
  const CONTENTS = {
    pem: (t) => newKey(t).pem,
    abi: () => "function swap(uint256 amount)",
    key: () => randomBytes(32).toString("hex"),
    json(t) {
      const walletSecret = openssl("genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256");
      const { d, x } = createPrivateKey(newKey(t).pem).export({ format: "jwk" });
      const apiKeySecret = Buffer.concat([d, x].map((part) => Buffer.from(part, "base64url"))).toString("base64");
      return JSON.stringify({ apiKeyId: "id", apiKeySecret, walletSecret: walletSecret.replace(/-----.*?-----|\s/g, "") });
    },
  };

  for (const page of PAGES) {
    blocks(read(page), "toml").forEach((example, at) => {
      test(`${page}, number ${at + 1}`, async (t) => {
        const env = scratchEnvironment(t);
        for (const [, name, kind] of example.matchAll(/"~\/([^"]+\.(\w+))"/g)) {
          mkdirSync(dirname(join(env.HOME, name)), { recursive: true });
          writeFileSync(join(env.HOME, name), CONTENTS[kind](t), { mode: 0o600 });
        }
        const { status, stderr } = await load(t, scratchFile(t, "config.toml", example), env);
        assert.equal(status, 0, stderr);
        validate(example);
      });
    });
  }

  test("and one with a bad value or a missing key file would not", async (t) => {
    for (const text of ["read_only = 1", '[ic]\nidentity = "~/keys/agent.pem"']) {
      assert.equal((await load(t, scratchFile(t, "config.toml", text))).status, 2, text);
    }
  });
});

test("each command in an example exists, with its options", async (t) => {
  const real = (await commands(t)).map(({ name, options }) => [name, options.map(([usage]) => usage.split(" ")[0])]);
  for (const page of PAGES) {
    const lines = blocks(read(page), "(?:sh|console)").flatMap((block) => captures(block, /^(?:\$ )?chaingate ([^#\n]*)/gm));
    for (const line of lines) {
      const [, options] = real.findLast(([name]) => name === "" || `${line} `.startsWith(`${name} `));
      assert.ok(options !== real[0][1] || line.startsWith("--"), `${page}: ${line}`);
      for (const flag of line.match(/--[\w-]+/g) ?? []) assert.ok(options.includes(flag), `${page}: ${flag} in ${line}`);
    }
  }
});

test("each threat names tests that exist", () => {
  const [, , ...threats] = section("What is protected", "docs/security.md").match(/^\|.*/gm);
  assert.ok(threats.length > 0);
  for (const threat of threats) {
    const named = [...threat.matchAll(/`([\w/-]+)`: "([^"]+)"/g)];
    assert.ok(named.length > 0, `no test is named in ${threat}`);
    for (const [, file, words] of named) assert.ok(read(`tests/e2e/${file}.test.mjs`).includes(words), `${file} has no "${words}"`);
  }
});

test("each file that a contributor is pointed to exists", () => {
  const named = ["CONTRIBUTING.md", "docs/architecture.md"].flatMap((page) => spans(prose(read(page)))).filter((span) => /^(src|crates|tests|fixtures)\/\S+$/.test(span));
  assert.ok(named.length > 0);
  assert.deepEqual(named.filter((path) => !existsSync(join(ROOT, path))), []);
});

test("each limit has a figure, and a test that goes past it", () => {
  const files = readdirSync(join(ROOT, "tests/e2e/past-limits"));
  const tested = files.flatMap((name) => [...read(`tests/e2e/past-limits/${name}`).matchAll(/^past(?:Sandbox)?\((["`])(.+?)\1, /gm)].map((match) => match[2]));
  assertSame(LIMIT_ROWS.map(({ name }) => name), tested);
  assert.deepEqual([LIMIT_ROWS.length, LIMIT_ROWS.filter(({ most }) => !most)], [tested.length, []]);
});

test("each relative link and anchor resolves, and the README or the reference's index lists every page", () => {
  const anchor = (heading) => heading.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-");
  const links = (page) => captures(prose(read(page)), /\]\(([^)]+)\)/g).filter((link) => !/^https?:/.test(link));
  const resolves = (page, link) => {
    const [file, fragment] = link.split("#");
    const target = file ? join(dirname(page), file) : page;
    if (!existsSync(join(ROOT, target))) return false;
    return !fragment || captures(prose(read(target)), /^#+ (.*)/gm).map(anchor).includes(fragment);
  };
  const broken = [...PAGES, "CHANGELOG.md", "CONTRIBUTING.md"].flatMap((page) => links(page).filter((link) => !resolves(page, link)).map((link) => `${page}: ${link}`));
  assert.deepEqual(broken, []);
  const listed = ["README.md", "docs/reference/README.md"].flatMap((page) => links(page).map((link) => join(dirname(page), link)));
  assertSame(["README.md", ...listed.filter((path) => /^docs\/.*\.md$/.test(path))], PAGES);
});

for (const style of STYLES) {
  test(`from an empty home folder, the README's quick start ends in an approved transfer (${style})`, async (t) => {
    const readme = read("README.md");
    const env = { PATH: process.env.PATH, HOME: scratchFolder(t) };
    const [typed] = captures(blocks(readme, "sh")[0], /^chaingate (.*)/gm);
    await output(t, typed.split(" "), { env });

    const entry = JSON.parse(readFileSync(join(env.HOME, ".claude.json"), "utf8")).mcpServers.chaingate;
    assert.equal(realpathSync(entry.command), realpathSync(BINARY));
    const session = await connect(t, entry.args, { style, name: "claude-code", env: { ...env, ...entry.env } });

    const [, amount, to] = /^> Send (\S+ PLAY) to (\S+)\.$/m.exec(readme);
    const balance = async () => (await session.call("ledger_icrc1_balance_of", { owner: to })).formatted;
    const transfer = () => session.ask("ledger_icrc1_transfer", { to, amount });
    assert.equal((await (await transfer()).answer(NO)).error.code, "NOT_APPROVED");
    assert.equal(await balance(), "0 PLAY");

    const { form, answer } = await transfer();
    assert.ok(form.message.includes(`Send ${amount}`), form.message);
    assert.equal((await answer(YES)).write.state, "succeeded");
    assert.equal(await balance(), amount);
  });
}
