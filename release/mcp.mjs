// The bundle that a desktop client installs, and the entry for the MCP registry.

import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { ROOT, filled, programName, run, sha256, stage, writeJson } from "./project.mjs";

/** @import { Build, Release } from "./project.mjs" */

const BUNDLE = "chaingate.mcpb";
/** The registry allows 100 characters, which is fewer than the crate's description has. */
const SUMMARY = "Internet Computer canisters and EVM contracts as typed tools, with a person approving the writes";
const NETWORK = {
  description: "sandbox is a ledger of play money. ic serves what your own config.toml lists, on the real networks.",
  default: "sandbox",
};

/** @param {Build} build */
const inBundle = (build) => `server/${build.uname?.replace(" ", "-") ?? "Windows"}/${programName(build)}`;

/** @param {Release} release */
export function packBundle(release) {
  const { crate, builds, homepage } = release;
  const folder = stage(release, "bundle", Object.fromEntries(builds.map((build) => [inBundle(build), build.binary])));
  writeFileSync(join(folder, "server/start.sh"), filled("start.sh", {}));

  const args = ["--network", "${user_config.network}"];
  const windows = builds.find(({ os }) => os === "win32");
  writeJson(join(folder, "manifest.json"), {
    manifest_version: "0.3",
    name: "chaingate",
    ...crate,
    author: { name: "The chaingate authors" },
    homepage,
    server: {
      type: "binary",
      entry_point: "server/start.sh",
      mcp_config: {
        command: "/bin/sh",
        args: ["${__dirname}/server/start.sh", ...args],
        platform_overrides: windows && { win32: { command: `\${__dirname}/${inBundle(windows)}`, args } },
      },
    },
    tools_generated: true,
    compatibility: { platforms: [...new Set(builds.map(({ os }) => os))] },
    user_config: { network: { type: "string", title: "Network", ...NETWORK } },
  });
  run(join(ROOT, "release/node_modules/.bin/mcpb"), ["pack", folder, join(release.out, BUNDLE)], folder);
}

/** After `packBundle`, since it holds the bundle's checksum. @param {Release} release */
export function writeServerJson({ crate: { version }, homepage, downloads, mcpName, out }) {
  const transport = { type: "stdio" };
  const packageArguments = [{ type: "named", name: "--network", ...NETWORK }];
  writeJson(join(out, "server.json"), {
    $schema: "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
    name: mcpName,
    title: "chaingate",
    description: SUMMARY,
    version,
    repository: { url: homepage, source: "github" },
    packages: [
      { registryType: "npm", identifier: "chaingate", version, transport, packageArguments },
      { registryType: "mcpb", identifier: `${downloads}/${BUNDLE}`, fileSha256: sha256(join(out, BUNDLE)), transport },
    ],
  });
}
