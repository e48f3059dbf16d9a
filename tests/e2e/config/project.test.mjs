// `--project`: a developer's canisters and local network, followed through redeploys and restarts.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { STYLES, YES, connect } from "../support/client.mjs";
import { run } from "../support/command.mjs";
import { assertError } from "../support/gate.mjs";
import { LAYOUTS, MAINNET_KEY, greeter, listed, openProject, writeUnder } from "../support/project.mjs";
import { scratchFolder } from "../support/scratch.mjs";
import { toml } from "../support/toml.mjs";
import { assertSucceeded } from "../support/wallet.mjs";

const sideBySide = { concurrency: 4 };

/** Each leaves a `backend` that greets with "second". */
const CHANGES = {
  "new code": (project) => project.manager.reinstall(project.ids.backend, greeter("second")),
  "a new id": (project) => project.deploy("backend", greeter("second")),
  "a replica with a new key": (project) => project.restart("second", { samePort: true }),
  "a replica with a new key and port": (project) => project.restart("second"),
};

for (const tool of Object.keys(LAYOUTS)) {
  describe(`a project of ${tool}`, sideBySide, () => {
    test("gives its canisters and its network, and an update still takes a yes", async (t) => {
      const project = await openProject(t, tool);
      await project.deploy("web-site", greeter("welcome"));
      const server = await project.serve();
      assert.deepEqual(await listed(server), { backend: project.ids.backend, web_site: project.ids["web-site"] });
      assert.equal((await server.result("whoami")).networks[0].host, new URL(project.proxy.url).host);
      assert.deepEqual([await server.result("backend_greet"), await server.result("web_site_greet")], ["first", "welcome"]);
      assertSucceeded(await server.approve("backend_reset"));
      assert.equal(project.updates().length, 1);
    });

    test("gives its mainnet ids under mainnet's root key", async (t) => {
      const project = await openProject(t, tool);
      project.mainnetIds = { backend: "6hsbt-vqaaa-aaaaf-aaafq-cai" };
      project.save();
      const server = await connect(t, ["--project", project.folder, "--network", project.proxy.url, "--root-key", MAINNET_KEY]);
      assert.deepEqual(await listed(server), project.mainnetIds);
    });

    for (const [change, make] of Object.entries(CHANGES)) {
      test(`is followed to ${change}`, async (t) => {
        const project = await openProject(t, tool);
        const server = await project.serve();
        assert.equal(await server.result("backend_greet"), "first");
        assertSucceeded(await server.approve("backend_reset"));

        await make(project);
        assert.equal(await server.result("backend_greet"), "second");
        assertSucceeded(await server.approve("backend_reset"));
        assert.equal(project.proxy.callsBy(project.key.principal).at(-1).canister, project.ids.backend);
        assert.equal(project.updates().length, 2);
        assert.deepEqual(await listed(server), project.ids);
      });
    }

    test("is followed when an update is the first call after a restart", async (t) => {
      const project = await openProject(t, tool);
      const server = await project.serve();
      await server.result("backend_greet");
      await project.restart("second", { samePort: true });
      assertSucceeded(await server.approve("backend_reset"));
      assert.equal(project.updates().length, 1);
    });

    test("announces the methods of a redeployed canister", async (t) => {
      const project = await openProject(t, tool);
      const server = await project.serve();
      assert.ok(!(await server.toolNames()).includes("backend_archive"));
      const announced = server.toolsChanged();
      await project.deploy("backend", greeter("second", { more: ["archive"] }));
      assertSucceeded(await server.approve("call", { target: "backend", method: "archive" }));
      await announced;
      assert.ok((await server.toolNames()).includes("backend_archive"));
    });

    test("does not carry an open approval over to a new id", async (t) => {
      const project = await openProject(t, tool);
      const { form, answer } = await (await project.serve()).ask("backend_reset");
      const approved = project.ids.backend;
      assert.ok(form.message.includes(approved), form.message);
      await project.deploy("backend", greeter("first"));
      await answer(YES);
      assert.deepEqual(project.updates().filter(({ canister }) => canister !== approved), []);
    });

    // The id and the code are the same, so only the root key tells the two apart.
    const moves = {
      "a new key": (project) => project.restart("first", { samePort: true }),
      "a new key and port": (project) => project.restart("first"),
    };
    for (const [move, make] of Object.entries(moves)) {
      for (const style of STYLES) {
        test(`sends nothing for an approval that was open across ${move} (${style})`, async (t) => {
          const project = await openProject(t, tool);
          const server = await project.serve([], { style });
          const { answer } = await server.ask("backend_reset");
          await make(project);
          const outcome = await answer(YES);
          assert.deepEqual([outcome.error?.sent, project.updates().length], ["no", 0], JSON.stringify(outcome));
          assertSucceeded(await server.approve("backend_reset"));
          assert.equal(project.updates().length, 1);
        });
      }
    }
  });
}

describe("a project", sideBySide, () => {
  test("is named in the config file, by a path relative to it", async (t) => {
    const project = await openProject(t, "icp");
    const config = writeUnder(project.folder, "agent/config.toml", toml({ ic: { project: "..", network: "local" } }));
    const { stdout, stderr } = await run(t, ["call", "backend_greet", "--config", config]);
    assert.match(stdout, /"first"/, stderr);
  });

  test("of icp holds answers to the root key that it recorded", async (t) => {
    const [project, stranger] = [await openProject(t, "icp"), await openProject(t, "icp")];
    project.rootKey = stranger.rootKey;
    project.save();
    assertError(await (await project.serve()).call("list_methods", { target: "backend" }), "UNVERIFIED");
  });

  test("outlasts a file that is caught half written", async (t) => {
    const project = await openProject(t, "icp");
    const server = await project.serve();
    await server.result("backend_greet");
    writeUnder(project.folder, ".icp/cache/mappings/local.ids.json", '{"back');
    await server.call("backend_greet");
    await project.deploy("backend", greeter("second"));
    assert.equal(await server.result("backend_greet"), "second");
    assertSucceeded(await server.approve("backend_reset"));
  });

  test("whose only file of ids is damaged stops the start, and the message names it", async (t) => {
    const project = await openProject(t, "dfx");
    writeUnder(project.folder, ".dfx/local/canister_ids.json", '{"back');
    const { status, stderr } = await run(t, ["tools", "--project", project.folder, "--network", "local"]);
    assert.equal(status, 2, stderr);
    assert.match(stderr, /canister_ids\.json/);
  });

  test("that is no project stops the start, and the message says what was looked for", async (t) => {
    const { proxy } = await openProject(t, "icp");
    const { status, stderr } = await run(t, ["tools", "--project", scratchFolder(t), "--network", proxy.url]);
    assert.equal(status, 2, stderr);
    for (const file of [/icp\.yaml/, /dfx\.json/]) assert.match(stderr, file);
  });
});
