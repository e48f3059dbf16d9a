// A package with each platform's binary, and `chaingate`, whose optional dependencies let npm choose among them.

import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";

import { ROOT, programName, run, stage, writeJson } from "./project.mjs";

/** @import { Platform, Release } from "./project.mjs" */

/** @param {Platform} platform */
const packageName = ({ os, cpu }) => `chaingate-${os}-${cpu}`;

/** @param {Release} release */
export function packNpm(release) {
  const { crate, builds, homepage, mcpName } = release;
  const out = join(release.out, "npm");
  mkdirSync(out);
  /** @param {string} folder @param {string} name @param {object} fields */
  const pack = (folder, name, fields) => {
    const repository = { type: "git", url: `git+${homepage}.git` };
    writeJson(join(folder, "package.json"), { name, version: crate.version, license: crate.license, homepage, repository, ...fields });
    run("npm", ["pack", "--loglevel=error", "--no-update-notifier", "--pack-destination", out], folder);
  };

  for (const build of builds) {
    const name = packageName(build);
    pack(stage(release, `npm/${name}`, { [programName(build)]: build.binary }), name, {
      description: `chaingate's binary for ${build.target}`,
      os: [build.os],
      cpu: [build.cpu],
      libc: build.os === "linux" ? ["glibc"] : undefined,
      preferUnplugged: true,
    });
  }

  const folder = stage(release, "npm/chaingate", { "launcher.cjs": join(ROOT, "release/templates/launcher.cjs") });
  copyFileSync(join(ROOT, "README.md"), join(folder, "README.md"));
  pack(folder, "chaingate", {
    description: crate.description,
    keywords: crate.keywords,
    mcpName,
    bin: { chaingate: "launcher.cjs" },
    engines: { node: ">=18" },
    optionalDependencies: Object.fromEntries(builds.map((build) => [packageName(build), crate.version])),
  });
}
