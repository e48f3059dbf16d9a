// `chaingate add` for contracts, and the ABIs that it gets from Sourcify.

import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { openHome } from "../support/add.mjs";
import { newAddress, sharedAnvil } from "../support/anvil.mjs";
import { openZeppelin, uniswapPeriphery } from "../support/contracts.mjs";
import { NO_REPLICA } from "../support/evm-gate.mjs";
import { assertError } from "../support/gate.mjs";
import { writeUnder } from "../support/project.mjs";
import { startRpcProxy } from "../support/rpc-proxy.mjs";
import { PROXIES, deployDiamond, deployLogic } from "../support/upgradeable.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

let logic;
const anvil = sharedAnvil(async (node) => (logic = await deployLogic(node, 7)));
const sideBySide = { concurrency: 3 };

const chainTable = () => `# At home.\n[chains.dev]\nrpc_url = "${anvil.url}" # anvil\nchain_id = ${anvil.chainId}\n`;
const openDev = (t) => openHome(t, chainTable());
const box = ({ address } = logic) => [`box=${address}`, "--chain", "dev"];
const abiPath = (home) => join(home.folder, "abis/box.json");
const namesIn = (abi) => abi.map(({ name }) => name).filter(Boolean).sort();
const savedNames = (home) => namesIn(JSON.parse(readFileSync(abiPath(home), "utf8")));
const version = async (home) => Number(await (await home.serve(NO_REPLICA)).result("box_version"));
const newProxy = async (kind = "OpenZeppelin's ERC-1967 proxy") => (await PROXIES[kind](anvil, logic.address)).proxy;
const verifyProxy = (home, { address }, ...implementations) =>
  home.sourcify.verify({ address, abi: openZeppelin("ERC1967Proxy").abi }, implementations);

describe("a contract with --abi", sideBySide, () => {
  test("is saved with its chain, key and pin, and takes a write, without Sourcify", async (t) => {
    const [home, own, account] = [await openHome(t), await deployLogic(anvil, 3), await anvil.newAccount()];
    writeUnder(home.env.HOME, "logic.json", own.abi);
    writeUnder(home.env.HOME, "evm.key", account.privateKey);
    const signing = ["--evm-key-file", "evm.key", "--allow-writes"];
    assert.match(await home.add(`box=${own.address}`, "--abi", "logic.json", "--rpc-url", anvil.url, ...signing), /box_bump/);
    assert.ok(!home.text().includes(account.privateKey.slice(2)));

    assertSucceeded(await (await home.serve(NO_REPLICA)).approve("box_bump"));
    assert.deepEqual([await own.read("count"), home.sourcify.requests], [3, []]);
  });

  test("that is a token is given limits in proportion to its worth, and they bind", async (t) => {
    const [home, weth, account] = [await openDev(t), await anvil.deploy(uniswapPeriphery("WETH9")), await anvil.newAccount()];
    await weth.write("deposit", [], { from: account.address, value: 10n ** 17n });
    writeUnder(home.env.HOME, "evm.key", account.privateKey);
    const printed = await home.add(`weth=${weth.address}`, "--chain", "dev", "--abi", "erc20", "--evm-key-file", "evm.key", "--allow-writes");
    assert.match(printed, /limited to 0\.03 WETH a call/);
    assertError(await (await home.serve(NO_REPLICA)).call("weth_transfer", { arg0: newAddress(), arg1: "0.04 WETH" }), "TX_CAP_EXCEEDED");
  });

  test("is checked at the node that --rpc-url names, which is saved", async (t) => {
    const [home, node] = [await openDev(t), await startRpcProxy(t, anvil)];
    await home.add(...box(), "--abi", writeUnder(home.env.HOME, "logic.json", logic.abi), "--rpc-url", node.url);
    assert.ok(home.text().includes(node.url), home.text());
  });

  test("is refused when --abi names no contract, without asking Sourcify in its place", async (t) => {
    const home = await openDev(t);
    home.sourcify.verify(logic);
    assert.match(await home.refusal(...box(), "--abi", "bxo=erc20"), /bxo/);
    assert.deepEqual(home.sourcify.requests, []);
  });

  test("is refused when the address has no code", async (t) => {
    assert.match(await (await openDev(t)).refusal(...box({ address: newAddress() }), "--abi", "erc20"), /code|contract/);
  });

  test("is refused when the node is another chain's", async (t) => {
    const home = await openHome(t);
    assert.match(await home.refusal(`box=${logic.address}`, "--abi", "erc20", "--chain", "base", "--rpc-url", anvil.url), /8453/);
  });
});

describe("a verified contract", sideBySide, () => {
  test("has its ABI saved beside the config, which keeps its comments", async (t) => {
    const home = await openDev(t);
    home.sourcify.verify(logic);
    assert.match(await home.add(...box()), /box_version/);
    assert.deepEqual(home.sourcify.requests.map(({ chainId, address }) => [chainId, address]), [["31337", logic.address.toLowerCase()]]);
    assert.deepEqual(savedNames(home), namesIn(logic.abi));
    assert.ok(home.text().startsWith(chainTable()), home.text());
    assert.match(home.text(), /code_hash/);
    assert.equal(await version(home), 7);
  });

  test("is the same after a second add, whatever Sourcify says by then", async (t) => {
    const home = await openDev(t);
    home.sourcify.verify(logic);
    await home.add(...box());
    const once = home.files();
    await home.add(...box());
    assert.deepEqual(home.files(), once);

    home.sourcify.verify({ ...logic, abi: logic.abi.filter(({ name }) => name !== "bump") });
    await home.chaingate("add", ...box());
    assert.deepEqual(home.files(), once);
  });

  test("does not replace another ABI file of its name", async (t) => {
    const home = await openDev(t);
    const mine = JSON.stringify(["function mine() view returns (bool)"]);
    writeUnder(home.folder, "abis/box.json", mine);
    home.sourcify.verify(logic);
    await home.chaingate("add", ...box());
    assert.equal(readFileSync(abiPath(home), "utf8"), mine);
  });

  test("is never looked up while serving, even once its ABI is gone", async (t) => {
    const home = await openDev(t);
    home.sourcify.verify(logic);
    await home.add(...box());
    home.sourcify.requests.length = 0;

    const server = await home.serve(NO_REPLICA);
    await server.result("box_version");
    assert.ok((await server.call("list_methods", { target: newAddress() })).error);
    const noAbi = await home.chaingate("tools", ...NO_REPLICA, "--contract", `bare=${logic.address}`, "--rpc-url", anvil.url);
    assert.match(noAbi.stderr, /--abi/);
    rmSync(abiPath(home));
    const gone = await home.chaingate("call", "box_version", ...NO_REPLICA);
    assert.match(gone.stdout + gone.stderr, /box\.json/);
    assert.deepEqual(home.sourcify.requests, []);
  });
});

describe("a proxy", sideBySide, () => {
  test("gets its implementation's ABI, and a pin that an upgrade breaks", async (t) => {
    const [home, account] = [await openDev(t), await anvil.newAccount()];
    const { proxy, upgrade } = await PROXIES["OpenZeppelin's ERC-1967 proxy"](anvil, logic.address);
    verifyProxy(home, proxy, logic.address);
    home.sourcify.verify(logic);
    const key = writeUnder(home.env.HOME, "evm.key", account.privateKey);
    assert.match(await home.add(...box(proxy), "--evm-key-file", key, "--allow-writes"), /box_bump/);

    const server = await home.serve(NO_REPLICA);
    assertSucceeded(await server.approve("box_bump"));
    assert.equal(await proxy.read("count"), 7);
    await upgrade((await deployLogic(anvil, 8)).address);
    assertError(await server.call("box_bump"), "PIN_MISMATCH");
  });

  for (const kind of ["an EIP-1167 clone", "OpenZeppelin's beacon proxy"]) {
    test(`that is ${kind} needs only its implementation verified`, async (t) => {
      const home = await openDev(t);
      home.sourcify.verify(logic);
      await home.add(...box(await newProxy(kind)));
      assert.equal(await version(home), 7);
    });
  }

  test("gets the ABI of the code that it runs, where Sourcify names other code", async (t) => {
    const [home, proxy, former] = [await openDev(t), await newProxy(), newAddress()];
    verifyProxy(home, proxy, former);
    home.sourcify.verify({ address: former, abi: [{ type: "function", name: "retired", inputs: [], outputs: [], stateMutability: "view" }] });
    home.sourcify.verify(logic);
    await home.add(...box(proxy));
    assert.deepEqual(["version", "retired"].map((name) => savedNames(home).includes(name)), [true, false]);
  });

  test("that only Sourcify sees through gets the ABIs that Sourcify names, each function once", async (t) => {
    const [home, diamond, twin] = [await openDev(t), await deployDiamond(anvil, logic.address), await deployLogic(anvil, 2)];
    verifyProxy(home, diamond, logic.address, twin.address);
    for (const facet of [logic, twin]) home.sourcify.verify(facet);
    await home.add(...box(diamond));
    assert.equal(await version(home), 7);
  });

  test("is refused when its implementation is unverified, and the message names that", async (t) => {
    const [home, proxy] = [await openDev(t), await newProxy()];
    verifyProxy(home, proxy, logic.address);
    const explanation = await home.refusal(...box(proxy));
    assert.match(explanation, new RegExp(logic.address, "i"));
    assert.match(explanation, /--abi/);
  });
});

describe("nothing is written, and --abi is offered,", sideBySide, () => {
  const verified = (abi) => ({ status: 200, body: JSON.stringify({ match: "exact_match", abi }) });
  const failures = {
    "an unverified contract": [undefined, /verified/],
    429: [{ status: 429, headers: { "retry-after": "1" }, body: '{"customCode":"too_many_requests"}' }, /429|too many|limit/i],
    500: [{ status: 500, body: "\u001b[2J" }, /500/],
    "an answer that is not JSON": [{ status: 200, body: "<html>\u001b[2J" }],
    "an answer that is cut short": [{ status: 200, body: '{"match":"match","abi":[{"type":' }],
    "an answer with no ABI": [verified(null)],
    "an empty ABI": [verified([])],
    "an ABI that is not a list": [verified("erc20")],
    "an ABI that does not load": [verified([{ type: "function", name: "f", inputs: [{ type: "\u001b[2J" }], outputs: [] }])],
  };
  for (const [failure, [reply, cause = /Sourcify/]] of Object.entries(failures)) {
    test(`for ${failure}`, async (t) => {
      const home = await openDev(t);
      home.sourcify.answer(logic.address, reply);
      const explanation = await home.refusal(...box());
      for (const expected of [cause, /Sourcify/, /--abi/]) assert.match(explanation, expected);
      assert.ok(!explanation.includes("\u001b"));
      assert.ok(home.sourcify.requests.length <= 4, "it kept on asking");
    });
  }

  test("when only the first of two contracts is verified", async (t) => {
    const [home, other] = [await openDev(t), await deployLogic(anvil, 9)];
    home.sourcify.verify(logic);
    assert.match(await home.refusal(...box(), `other=${other.address}`), /--abi/);
  });
});
