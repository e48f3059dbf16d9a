// A developer's project folder as `icp`, `dfx`, Foundry or Hardhat leaves it, and the local network that it points at.

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { connect } from "./client.mjs";
import { newKey } from "./keys.mjs";
import { startProxy } from "./proxy.mjs";
import { management } from "./replica.mjs";
import { startSandbox } from "./sandbox.mjs";
import { scratchFolder } from "./scratch.mjs";
import { NOTHING, stub, text } from "./stub.mjs";

/** Public. With a loopback URL, it stands for mainnet without contacting it. */
export const MAINNET_KEY =
  "308182301d060d2b0601040182dc7c0503010201060c2b0601040182dc7c05030201036100814c0e6ec71fab583b08bd81373c255c3c371b2e" +
  "84863c98a4f1e08b74235d14fb5d9c0cd546d9685f913a0c0b2cc5341583bf4b4392e467db96d65b9bb4cb717112f8472e0d5a4d14505ffd74" +
  "84b01291091c5f87b98883463f98091a0baaae";

/** A module whose `greet` answers `greeting`, with an update `reset` and any `more`. */
export function greeter(greeting, { more = [], visibility } = {}) {
  const updates = ["reset", ...more];
  const candid = `service : { greet : () -> (text) query; ${updates.map((name) => `${name} : () -> ();`).join(" ")} }`;
  const replies = Object.fromEntries(updates.map((name) => [name, NOTHING]));
  return stub({ candid, visibility, queries: { greet: text(greeting) }, updates: replies });
}

/** A server's targets, as ids by name. */
export const listed = async (server) => Object.fromEntries((await server.result("whoami")).targets.map(({ name, id }) => [name, id]));

/** Writes a file and the folders above it. Anything but a string is written as JSON. */
export function writeUnder(folder, name, content, mode = 0o600) {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content, null, 2), { mode });
  return path;
}

const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

/** Each gives a tool's files by their paths. `ids` and `mainnetIds` map names to ids. */
export const LAYOUTS = {
  icp: ({ port, rootKey, ids, mainnetIds }) => ({
    "icp.yaml": `canisters:\n${Object.keys(ids).map((name) => `  - ${name}\n`).join("")}`,
    ".icp/cache/mappings/local.ids.json": ids,
    ".icp/data/mappings/ic.ids.json": mainnetIds,
    ".icp/cache/networks/local/descriptor.json": {
      v: "1",
      network: "local",
      gateway: { fixed: false, port, host: "localhost", ip: "127.0.0.1" },
      "root-key": rootKey,
    },
  }),
  dfx: ({ port, ids, mainnetIds }) => ({
    "dfx.json": {
      canisters: mapValues(ids, () => ({ type: "motoko", main: "main.mo" })),
      networks: { local: { bind: `127.0.0.1:${port}`, type: "ephemeral" } },
    },
    ".dfx/local/canister_ids.json": mapValues({ __Candid_UI: "be2us-64aaa-aaaaa-qaabq-cai", ...ids }, (local) => ({ local })),
    "canister_ids.json": mapValues(mainnetIds, (ic) => ({ ic })),
  }),
};

export function writeAll(folder, files) {
  for (const [name, content] of Object.entries(files)) writeUnder(folder, name, content, 0o644);
}

/** Each gives a tool's files by their paths, after it deployed `{ address, abi }` as `Box` on a node. */
export const EVM_LAYOUTS = {
  Foundry: ({ address, abi }, { chainId, url }) => {
    const hash = `0x${"ab".repeat(32)}`;
    const sent = { hash, transactionType: "CREATE", contractName: "Box", contractAddress: address.toLowerCase(), arguments: null };
    return {
      "foundry.toml": "[profile.default]\n",
      "out/Boxes.sol/Box.json": { abi, bytecode: { object: "0x" } },
      [`cache/Deploy.s.sol/${chainId}/run-latest.json`]: { transactions: [{ rpc: url }] },
      [`broadcast/Deploy.s.sol/${chainId}/run-latest.json`]: {
        transactions: [{ ...sent, transaction: { input: "0x" }, additionalContracts: [] }],
        receipts: [{ status: "0x1", transactionHash: hash, logs: [] }],
        pending: [],
        timestamp: Date.now(),
        chain: chainId,
      },
    };
  },
  Ignition: ({ address, abi }, { chainId }) => ({
    "hardhat.config.js": "",
    [`ignition/deployments/chain-${chainId}/artifacts/Shop#Box.json`]: { contractName: "Box", abi },
    [`ignition/deployments/chain-${chainId}/deployed_addresses.json`]: { "Shop#Box": address },
  }),
  "hardhat-deploy": ({ address, abi }, { chainId }) => ({
    "hardhat.config.js": "",
    "deployments/localhost/.chainId": String(chainId),
    "deployments/localhost/Box.json": { address, abi },
  }),
};

/** A running project with one canister, `backend`, that greets with "first". `tool` is a key of `LAYOUTS`. */
export async function openProject(t, tool) {
  const project = new Project(t, tool);
  await project.restart("first");
  return project;
}

class Project {
  ids = {};
  mainnetIds = {};
  /** The proxy reads its `url` at each request, so a new replica can take over the old port. */
  #replica = {};
  #proxies = [];
  #t;
  #tool;

  constructor(t, tool) {
    this.#t = t;
    this.#tool = tool;
    this.folder = join(scratchFolder(t), "my café app");
    this.key = newKey(t);
  }

  /** Replaces the replica with one that has a new root key, and deploys `backend` there under the id that it had. */
  async restart(greeting, { samePort = false } = {}) {
    await this.#replica.stop?.();
    const replica = await startSandbox();
    this.#t.after(() => replica.stop());
    if (samePort) {
      Object.assign(this.#replica, replica);
    } else {
      this.#replica = { ...replica };
      this.proxy = await startProxy(this.#t, this.#replica);
      this.#proxies.push(this.proxy);
    }
    this.rootKey = replica.rootKey;
    this.manager = management(replica);
    await this.deploy("backend", greeter(greeting), { id: this.ids.backend });
  }

  /** Installs a module in a new canister, and records its id. */
  async deploy(name, module, options) {
    this.ids[name] = await this.manager.deploy(module, options);
    this.save();
  }

  save() {
    writeAll(this.folder, LAYOUTS[this.#tool]({ ...this, port: Number(new URL(this.proxy.url).port) }));
  }

  /** Starts a server with the project's key. `options` are those of `connect`. */
  serve(extra = [], options = {}) {
    return connect(this.#t, ["--project", this.folder, "--network", "local", "--identity", this.key.path, ...extra], options);
  }

  /** Every update under the project's key, on any replica that it has had. */
  updates() {
    return this.#proxies.flatMap((proxy) => proxy.callsBy(this.key.principal));
  }
}
