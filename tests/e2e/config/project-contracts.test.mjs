// `--project` for Foundry and Hardhat, and `--skip-local-approval` on a development chain.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { openHome } from "../support/add.mjs";
import { newAddress, sharedAnvil, startAnvil } from "../support/anvil.mjs";
import { NO, YES, connect } from "../support/client.mjs";
import { run } from "../support/command.mjs";
import { NO_REPLICA, connectEvm, wireEvm } from "../support/evm-gate.mjs";
import { assertError } from "../support/gate.mjs";
import { EVM_LAYOUTS, MAINNET_KEY, listed, openProject, writeAll } from "../support/project.mjs";
import { startRpcProxy } from "../support/rpc-proxy.mjs";
import { scratchFile, scratchFolder } from "../support/scratch.mjs";
import { deployLogic } from "../support/upgradeable.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

const SKIP = "--skip-local-approval";
/** Stands for mainnet, which is the default, without contacting it. */
const MAINNET = [...NO_REPLICA, "--root-key", MAINNET_KEY];
const sideBySide = { concurrency: 3 };

const anvil = sharedAnvil();

/** A folder in which `tool` has deployed version 1 of `Box`. */
async function openContracts(t, tool, { node = anvil, folder = scratchFolder(t) } = {}) {
  const [proxy, account] = [await startRpcProxy(t, node), await node.newAccount()];
  async function deploy(version) {
    const box = await deployLogic(node, version);
    writeAll(folder, EVM_LAYOUTS[tool](box, { chainId: node.chainId, url: proxy.url }));
    return box;
  }
  const key = ["--evm-key-file", scratchFile(t, "evm.key", account.privateKey), "--allow-writes"];
  // Only forge records its node.
  const args = ["--project", folder, ...key, ...(tool === "Foundry" && node === anvil ? [] : ["--rpc-url", proxy.url])];
  return { folder, proxy, deploy, key, args, box: await deploy(1) };
}

describe("a project's contract", () => {
  for (const tool of Object.keys(EVM_LAYOUTS)) {
    test(`of ${tool} takes writes unasked, before and after a redeploy`, async (t) => {
      const { args, box, deploy } = await openContracts(t, tool);
      const server = await connect(t, [...args, ...MAINNET, SKIP]);
      assertSucceeded(await server.call("Box_bump"));
      const second = await deploy(2);
      assertSucceeded(await server.call("Box_bump"));
      assert.deepEqual([await box.read("count"), await second.read("count"), server.forms], [1, 2, []]);
      assert.match(server.stderr, /Transactions on evm at \S+ are sent without asking/);
    });
  }

  test("needs a yes and no pin without the option, and no yes carries over to a new address", async (t) => {
    const { args, deploy, proxy } = await openContracts(t, "Foundry");
    const server = await connect(t, [...args, ...NO_REPLICA]);
    const { answer } = await server.ask("Box_bump");
    await deploy(2);
    assertError(await answer(YES), "TERMS_CHANGED");
    assert.deepEqual(proxy.broadcasts(), []);
    assertSucceeded(await server.approve("Box_bump"));
  });

  test("is listed beside the canisters of its folder, under a name of its own", async (t) => {
    const project = await openProject(t, "icp");
    project.ids = { Box: project.ids.backend };
    project.save();
    const { key, box } = await openContracts(t, "Foundry", project);
    const server = await project.serve([...key, SKIP]);
    const { Box, Box_2 } = await listed(server);
    assert.deepEqual([Box, Box_2], [project.ids.Box, box.address]);
    assertSucceeded(await server.call("Box_reset"));
    assertSucceeded(await server.call("Box_2_bump"));
    assert.match((await server.result("whoami")).approval, /canisters.*31337/);
  });

  test("keeps the methods that the operator allowed for its address", async (t) => {
    const { folder, box } = await openContracts(t, "Ignition");
    const wiring = await wireEvm(t, anvil, { contracts: { mine: { ...box, methods: ["count"] } }, extra: ["--project", folder, SKIP] });
    const server = await connectEvm(t, wiring);
    assert.deepEqual(Object.keys(await listed(server)), ["mine", "dev"]);
    assert.equal((await server.call("call", { target: box.address, method: "bump" })).error?.sent, "no");
    assert.deepEqual(wiring.proxy.broadcasts(), []);
  });

  test("is saved by `add`, which leaves the canisters' network alone", async (t) => {
    const { folder } = await openContracts(t, "Foundry");
    const home = await openHome(t, `[ic]\nnetwork = "${NO_REPLICA[1]}"\n`);
    const { stdout, stderr } = await home.chaingate("add", "--project", folder);
    assert.match(stdout, /Box_bump/, stderr);
    assert.ok(home.text().includes(NO_REPLICA[1]), home.text());

    const fresh = await openHome(t, "");
    await fresh.chaingate("add", "--project", folder);
    assert.match(fresh.text(), /^network = "ic"$/m);
  });
});

describe("under the option", sideBySide, () => {
  test("a fork under a real chain's id still asks", async (t) => {
    const { args, proxy } = await openContracts(t, "Foundry", { node: await startAnvil(t, ["--chain-id", "1"]) });
    const server = await connect(t, [...args, ...NO_REPLICA, SKIP]);
    assertError(await server.call("call", { target: "Box", method: "bump" }), "NOT_PINNED");
    const { answer } = await server.ask("evm_send", { to: newAddress(), value: "1 ETH" });
    assertError(await answer(NO), "NOT_APPROVED");
    assert.doesNotMatch(server.stderr + (await server.result("whoami")).approval, /without asking/);

    const { status, stderr } = await run(t, ["tools", ...args, ...MAINNET, SKIP]);
    assert.deepEqual([status, proxy.broadcasts()], [2, []], stderr);
    assert.match(stderr, /could apply to nothing.*31337.*Leave it out/);
  });

  test("an update under mainnet's key is not said to go unasked", async (t) => {
    const [{ args }, { key }] = [await openContracts(t, "Foundry"), await openProject(t, "icp")];
    const server = await connect(t, [...args, ...MAINNET, "--identity", key.path, SKIP]);
    const { approval } = await server.result("whoami");
    assert.match(approval, /31337/);
    assert.doesNotMatch(server.stderr + approval, /to canisters/);
  });
});
