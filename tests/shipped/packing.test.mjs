// That each platform gets its own binary. A script that prints its target stands in for each.

import assert from "node:assert/strict";
import { existsSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { PLATFORMS, ROOT } from "../../release/project.mjs";
import { scratchEnvironment, scratchFile, scratchFolder } from "../e2e/support/scratch.mjs";
import { exec, installBundle, installWithShell, output, pack, serveDownloads, serveRegistry } from "./support.mjs";

const standIn = (target) => `#!/bin/sh\necho ${target}\n`;

/** An environment in which `uname` tells of another machine. */
function machine(t, uname) {
  const [env, [system, processor]] = [scratchEnvironment(t), uname.split(" ")];
  const script = `#!/bin/sh\ncase $1 in -s) echo ${system} ;; -m) echo ${processor} ;; -sm) echo ${uname} ;; esac\n`;
  writeFileSync(join(env.HOME, "uname"), script, { mode: 0o755 });
  return { ...env, PATH: `${env.HOME}:${env.PATH}` };
}

test("a release of every platform", async (t) => {
  const release = await pack(t, Object.fromEntries(PLATFORMS.map(({ target }) => [target, scratchFile(t, "binary", standIn(target))])));
  const [downloads, registry] = [await serveDownloads(t, release), await serveRegistry(t, release)];
  const bundle = await installBundle(t, release);

  for (const { target, os, cpu, uname } of PLATFORMS) {
    await t.test(`gives ${target} its own binary`, async (t) => {
      const env = { ...(uname ? machine(t, uname) : scratchEnvironment(t)), ...registry, CHAINGATE_DOWNLOAD_URL: downloads };
      await output("npm", ["install", `--os=${os}`, `--cpu=${cpu}`, "--prefix", env.HOME, "chaingate"], env);
      const [modules, own] = [join(env.HOME, "node_modules"), `chaingate-${os}-${cpu}`];
      assert.deepEqual(readdirSync(modules).filter((name) => name.startsWith("chaingate-")), [own]);
      assert.equal(readFileSync(join(modules, own, uname ? "chaingate" : "chaingate.exe"), "utf8"), standIn(target));

      if (uname) {
        assert.equal((await installWithShell(release, env)).status, 0);
        assert.equal(await output(join(env.HOME, ".local/bin/chaingate"), [], env), `${target}\n`);
        assert.equal(await output(bundle.command, bundle.args, env), `${target}\n`);
      } else {
        const command = bundle.platform_overrides.win32.command.replace("${__dirname}", bundle.extensionPath);
        assert.equal(readFileSync(command, "utf8"), standIn(target));
      }
    });
  }

  await t.test("tells another platform to build from source", async (t) => {
    const env = { ...machine(t, "FreeBSD amd64"), CHAINGATE_DOWNLOAD_URL: downloads };
    for (const { status, stderr } of [await installWithShell(release, env), await exec(bundle.command, bundle.args, env)]) {
      assert.equal(status, 1);
      assert.match(stderr, /for FreeBSD amd64\. Build it from source/);
    }
  });
});

test("release/build refuses bad arguments before it makes anything", async (t) => {
  const [out, binary, { target }] = [join(scratchFolder(t), "out"), scratchFile(t, "binary", ""), PLATFORMS[0]];
  const [repository, good] = [["--repository", "example/example"], `${target}=${binary}`];
  for (const [args, message] of [
    [["--out", out, good], /Name the GitHub repository/],
    [["--out", out, "--repository", "example/it's", good], /Name the GitHub repository/],
    [["--out", join(binary, ".."), ...repository, good], /is not empty/],
    [["--out", out, ...repository, `vax=${binary}`], /vax is not a target/],
    [["--out", out, ...repository, `${target}=`], /is not at ""/],
    [["--out", out, ...repository, good, good], /each target once/],
  ]) {
    const { status, stderr } = await exec(join(ROOT, "release/build"), args, scratchEnvironment(t));
    assert.equal(status, 2);
    assert.match(stderr, message);
    assert.ok(!existsSync(out));
  }
});

test("the workflow compiles every platform", () => {
  const workflow = readFileSync(join(ROOT, ".github/workflows/release.yml"), "utf8");
  assert.deepEqual([...workflow.matchAll(/\{ target: ([\w-]+)/g)].map((match) => match[1]), PLATFORMS.map(({ target }) => target));
});
