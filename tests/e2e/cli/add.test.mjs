// `chaingate add` for canisters: what it saves, what it keeps, and that a failure writes nothing.

import assert from "node:assert/strict";
import { existsSync, lstatSync, readFileSync, renameSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { IDL } from "@icp-sdk/core/candid";
import { Principal } from "@icp-sdk/core/principal";

import { openHome } from "../support/add.mjs";
import { assertError, sharedReplica } from "../support/gate.mjs";
import { newKey } from "../support/keys.mjs";
import { startPlay } from "../support/play.mjs";
import { LAYOUTS, MAINNET_KEY, greeter, openProject, writeUnder } from "../support/project.mjs";
import { HANG_UP, startProxy } from "../support/proxy.mjs";
import { deployGovernance } from "../support/sns.mjs";
import { stub, text } from "../support/stub.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

const play = sharedReplica(["probe"], startPlay);
const sideBySide = { concurrency: 3 };

const network = () => ["--network", play.url];
const ledger = () => `ledger=${play.ledger.id}`;
const commented = () => `# My agent.

[ic]
network = "${play.url}"   # the one at home

# Ask before changing this.
[canisters.probe]
id    = '${play.ids.probe}'
methods = [
  "counts", # only this
]
`;

/** Runs a read with no option at all, so that everything comes from the saved file. */
async function read(home, tool, saved = play.url) {
  assert.ok(home.text().includes(saved), `the default network is mainnet, which no test may contact: ${home.text()}`);
  const { status, stdout, stderr } = await home.chaingate("call", tool);
  assert.equal(status, 0, stdout + stderr);
  return JSON.parse(stdout).result;
}

describe("a canister", sideBySide, () => {
  test("is saved in a new private file with its network and its pin, and its tools are printed", async (t) => {
    const home = await openHome(t);
    const printed = await home.add(ledger(), ...network());
    for (const fact of ["ledger_icrc1_symbol", "config.toml"]) assert.ok(printed.includes(fact), printed);
    assert.ok(home.text().includes(`module_hash = "${play.ledger.moduleHash}"`), home.text());
    assert.equal(statSync(home.config).mode & 0o077, 0);
    assert.equal(await read(home, "ledger_icrc1_symbol"), "PLAY");
    assert.deepEqual(home.sourcify.requests, []);
  });

  test("that is a token is given limits, unless it is told not to or has been listed before", async (t) => {
    const [limited, free] = [await openHome(t), await openHome(t)];
    assert.match(await limited.add(ledger(), ...network()), /ledger: limited to 100 PLAY a call, 500 a day and 2000 a month/);
    assert.match(limited.text(), /per_call = "100"\nper_day = "500"\nper_month = "2000"/);
    await free.add(ledger(), "--no-limits", ...network());
    await free.add(ledger(), `probe=${play.ids.probe}`, ...network());
    assert.doesNotMatch(free.text(), /limits/);
  });

  test("is given as a bare id or with --canister, several at once", async (t) => {
    const home = await openHome(t);
    await home.add(` ${play.ids.probe.toUpperCase()} `, "--canister", ledger(), ...network());
    const ids = (await read(home, "whoami")).targets.map(({ id }) => id);
    assert.deepEqual(ids.sort(), [play.ids.probe, play.ledger.id].sort());
  });

  test("takes updates under the key that was saved with it, until its code changes", async (t) => {
    const [home, key, id] = [await openHome(t), newKey(t), await play.manager.deploy(greeter("first"))];
    writeUnder(home.env.HOME, "agent.pem", key.pem);
    await home.add(`app=${id}`, "--identity", "agent.pem", ...network());
    assert.ok(!home.text().includes("PRIVATE KEY"));

    const server = await home.serve(network());
    assert.equal((await server.result("whoami")).signers[0].principal, key.principal);
    assertSucceeded(await server.approve("app_reset"));
    await play.manager.reinstall(id, greeter("second"));
    assertError(await server.call("app_reset"), "PIN_MISMATCH");
  });

  test("keeps a --did that was relative to the working directory", async (t) => {
    const [home, id] = [await openHome(t), await play.manager.deploy(stub({ queries: { greet: text("hello") } }))];
    assert.match(await home.refusal(`app=${id}`, ...network()), /--did/);
    writeUnder(home.env.HOME, "app.did", "service : { greet : () -> (text) query }");
    await home.add(`app=${id}`, "--did", "app.did", ...network());
    assert.equal(await read(home, "app_greet"), "hello");
  });

  test("takes no updates if it was added with --read-only", async (t) => {
    const home = await openHome(t, commented());
    await home.chaingate("add", ledger(), "--identity", newKey(t).path, "--read-only");
    assert.equal((await read(home, "whoami")).mode, "read-only");
  });

  test("goes in the file that --config names", async (t) => {
    const home = await openHome(t);
    await home.add(ledger(), "--config", "team.toml", ...network());
    assert.ok(readFileSync(join(home.env.HOME, "team.toml"), "utf8").includes(play.ledger.id));
    assert.ok(!existsSync(home.config));
  });

  test("is looked for at its mainnet id when given by a known name", async (t) => {
    const [home, proxy] = [await openHome(t), await startProxy(t, play)];
    await home.refusal("ckbtc", "--network", proxy.url, "--root-key", MAINNET_KEY);
    assert.ok(proxy.requests.some(({ effectiveId }) => effectiveId === "mxzaz-hqaaa-aaaar-qaada-cai"));
  });
});

describe("a file that exists", sideBySide, () => {
  test("keeps every comment and its layout, and gives the network", async (t) => {
    const home = await openHome(t, commented());
    await home.add(ledger());
    assert.ok(home.text().startsWith(commented()), home.text());
    assert.equal(await read(home, "ledger_icrc1_symbol"), "PLAY");
  });

  test("is the same after a second add", async (t) => {
    const home = await openHome(t, commented());
    await home.add(ledger(), ...network());
    const once = home.files();
    assert.match(await home.add(ledger(), ...network()), /ledger_icrc1_symbol/);
    assert.deepEqual(home.files(), once);
  });

  test("keeps the settings of an entry that is added again", async (t) => {
    const home = await openHome(t, commented());
    await home.add(`probe=${play.ids.probe}`);
    assert.ok(home.text().includes('"counts", # only this'), home.text());
    assert.match(home.text(), /module_hash/);
  });

  test("keeps its pin when the code has changed, and points to `pin`", async (t) => {
    const [home, id] = [await openHome(t), await play.manager.deploy(greeter("first"))];
    await home.add(`app=${id}`, ...network());
    const pinned = home.text();
    await play.manager.reinstall(id, greeter("second"));
    const { stdout, stderr } = await home.chaingate("add", `app=${id}`, ...network());
    assert.equal(home.text(), pinned);
    assert.match(stdout + stderr, /chaingate pin/);
  });

  test("stays a link", async (t) => {
    const home = await openHome(t, commented());
    const real = join(home.env.HOME, "dotfiles.toml");
    renameSync(home.config, real);
    symlinkSync(real, home.config);
    await home.add(ledger());
    assert.ok(lstatSync(home.config).isSymbolicLink());
    assert.ok(readFileSync(real, "utf8").includes(play.ledger.id));
  });
});

describe("nothing is written", sideBySide, () => {
  test("when one of several has no code", async (t) => {
    const empty = `hollow=${await play.manager.create()}`;
    for (const home of [await openHome(t), await openHome(t, commented())]) {
      assert.match(await home.refusal(ledger(), empty, ...network()), /hollow/);
    }
  });

  test("when the network does not answer, even with a --did", async (t) => {
    const [home, proxy] = [await openHome(t), await startProxy(t, play)];
    proxy.intercept(() => true, () => HANG_UP);
    writeUnder(home.env.HOME, "app.did", "service : { greet : () -> (text) query }");
    await home.refusal(ledger(), "--did", "app.did", "--network", proxy.url);
  });

  test("when the name is another canister's", async (t) => {
    assert.match(await (await openHome(t, commented())).refusal(`probe=${play.ledger.id}`), /probe/);
  });

  test("when the canister is there under another name", async (t) => {
    assert.match(await (await openHome(t, commented())).refusal(`twin=${play.ids.probe}`), /probe/);
  });

  test("when the file's canisters are on another network", async (t) => {
    const other = await openProject(t, "icp");
    const home = await openHome(t, commented());
    assert.match(await home.refusal(`app=${other.ids.backend}`, "--network", other.proxy.url), /network/);
  });

  test("when the file has another project", async (t) => {
    const [home, project, other] = [await openHome(t), await openProject(t, "dfx"), await openProject(t, "dfx")];
    // Projects of dfx usually share one replica.
    Object.assign(other, { proxy: project.proxy, ids: { ledger: play.ledger.id } }).save();
    await home.add("--project", project.folder, "--network", "local");
    assert.match(await home.refusal("--project", other.folder, "--network", "local"), /project/);
  });

  test("when the file does not parse", async (t) => {
    assert.match(await (await openHome(t, "[ic\n")).refusal(ledger(), ...network()), /config\.toml/);
  });

  test("when the key cannot be loaded", async (t) => {
    assert.match(await (await openHome(t)).refusal(ledger(), "--identity", "absent.pem", ...network()), /absent\.pem/);
  });

  test("for a mistyped id, or for no target at all", async (t) => {
    const home = await openHome(t, commented());
    assert.match(await home.refusal("coin=ryjl3-tyaaa-aaaaa-aaaba-caj"), /ryjl3/);
    assert.match(await home.refusal(), /add/);
  });
});

test("a project stays on its local network in a file that named mainnet", async (t) => {
  const [project, mainnet] = [await openProject(t, "icp"), await startProxy(t, play)];
  project.mainnetIds = { backend: play.ids.probe };
  project.save();
  const home = await openHome(t, `[ic]\nnetwork = "${mainnet.url}"\nroot_key = "${MAINNET_KEY}"\n`);
  await home.chaingate("add", "--project", project.folder);
  assert.equal(mainnet.requests.length, 0);
});

for (const tool of Object.keys(LAYOUTS)) {
  test(`a project of ${tool} is saved with no pin and no id, so a redeploy needs nothing more`, async (t) => {
    const [home, project] = [await openHome(t), await openProject(t, tool)];
    assert.match(await home.add("--project", project.folder, "--network", "local"), /backend_greet/);
    for (const stale of ["module_hash", project.ids.backend, project.rootKey]) assert.ok(!home.text().includes(stale), home.text());

    await project.restart("second");
    await project.deploy("backend", greeter("third"));
    assert.equal(await read(home, "backend_greet", project.folder), "third");
  });
}

/** DFINITY's own where CHAINGATE_SNS_MODULES has root.wasm.gz, and otherwise a stub with the same answer. */
function deployRoot(ids) {
  const [some, Id, Ids] = [(id) => [Principal.from(id)], IDL.Opt(IDL.Principal), IDL.Vec(IDL.Principal)];
  const encode = (suffix, types, values) => {
    const each = (value) => Object.fromEntries(Object.entries(ids).map(([part, id]) => [part + suffix, value(id)]));
    return IDL.encode([IDL.Record({ ...each(() => Id), ...types })], [{ ...each(some), ...values }]);
  };
  const modules = process.env.CHAINGATE_SNS_MODULES;
  if (modules) {
    const arg = encode("_canister_id", { dapp_canister_ids: Ids, archive_canister_ids: Ids, testflight: IDL.Bool }, { dapp_canister_ids: [], archive_canister_ids: [], testflight: false });
    return play.manager.deploy(readFileSync(join(modules, "root.wasm.gz")), { arg });
  }
  const candid = `service : { list_sns_canisters : (record {}) -> (record { ${Object.keys(ids).map((part) => `${part} : opt principal;`).join(" ")} }) query }`;
  return play.manager.deploy(stub({ candid, queries: { list_sns_canisters: encode("") } }));
}

test("an SNS's root brings its governance, its ledger and its index, and sets `token`", async (t) => {
  const [key, ledger] = [newKey(t), play.ledger.id];
  const governance = await deployGovernance(play, key.principal, ledger);
  const root = await deployRoot({ governance, ledger, index: play.ids.probe, swap: governance });
  const home = await openHome(t);
  assert.match(await home.add(`dao=${root}`, "--identity", key.path, ...network()), /dao_ledger: limited to/);
  assert.match(home.text(), new RegExp(`\\[canisters.dao_governance]\nid = "${governance}"\ntoken = "dao_ledger"\nmodule_hash`));
  const server = await home.serve(network());
  assert.deepEqual((await server.result("whoami")).targets.map(({ name }) => name).sort(), ["dao", "dao_governance", "dao_index", "dao_ledger"]);
  assert.ok((await server.toolNames()).includes("neuron_stake"));

  const named = await openHome(t);
  await named.add(`coin=${ledger}`, ...network());
  await named.add(`dao=${root}`, ...network());
  assert.match(named.text(), /token = "coin"/);
});
