// `--project`: environments, ports and odd entries. The tables of inputs are in `src/config/project/tests`.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { connect } from "../support/client.mjs";
import { run } from "../support/command.mjs";
import { greeter, listed, openProject, writeAll } from "../support/project.mjs";
import { scratchEnvironment } from "../support/scratch.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

/** A project of `icp` whose `backend` is only in `staging`, on the connected network `testnet`. */
async function staged(t, urlOf = (proxy) => proxy.url) {
  const project = await openProject(t, "icp");
  const network = `{ name: testnet, mode: connected, url: "${urlOf(project.proxy)}", root-key: "${project.rootKey}" }`;
  writeAll(project.folder, {
    "icp.yaml": `networks: [${network}]\nenvironments:\n  - name: staging\n    network: testnet\n`,
    ".icp/cache/mappings/local.ids.json": {},
    ".icp/data/mappings/staging.ids.json": project.ids,
  });
  return project;
}

describe("a project", { concurrency: 4 }, () => {
  test("gives an environment's canisters on its own network", async (t) => {
    const project = await staged(t);
    const server = await connect(t, ["--project", project.folder, "--network", "staging", "--identity", project.key.path]);
    assert.deepEqual(await listed(server), project.ids);
    assertSucceeded(await server.approve("backend_reset"));
    assert.equal(project.updates().length, 1);
  });

  test("whose environment is off this machine stops the start", async (t) => {
    // 0.0.0.0 is not a loopback address, yet a connection to it would only reach the test's own proxy.
    const project = await staged(t, (proxy) => `http://0.0.0.0:${new URL(proxy.url).port}`);
    const args = ["call", "backend_greet", "--project", project.folder, "--environment", "staging", "--network"];
    const { status, stderr } = await run(t, [...args, "testnet"]);
    assert.deepEqual([status, project.proxy.requests], [2, []], stderr);
    assert.match(stderr, /--network URL --root-key HEX/);
    assert.match((await run(t, [...args, project.proxy.url])).stdout, /"first"/);
  });

  test("of dfx is reached on the port in the user's networks.json", async (t) => {
    const [project, env] = [await openProject(t, "dfx"), scratchEnvironment(t)];
    writeAll(project.folder, { "dfx.json": {} });
    writeAll(env.HOME, { ".config/dfx/networks.json": { local: { bind: new URL(project.proxy.url).host } } });
    assert.equal(await (await project.serve([], { env })).result("backend_greet"), "first");
  });

  test("announces a new canister with a long name, and skips a malformed id", async (t) => {
    const project = await openProject(t, "icp");
    const server = await project.serve();
    await server.tools();
    const announced = server.toolsChanged();
    project.ids.broken = "not-an-id";
    await project.deploy("n".repeat(40), greeter("long"));
    await announced;
    const [, long, ...others] = Object.keys(await listed(server));
    assert.deepEqual([await server.result(`${long}_greet`), others], ["long", []]);
    assert.match(server.stderr, /"broken" in .*local\.ids\.json is skipped/);
  });
});
