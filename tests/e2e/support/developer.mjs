// A developer with a dfx project, and a canister of their own to upgrade.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";

import { ownPlay } from "./play.mjs";
import { LAYOUTS, writeAll } from "./project.mjs";
import { fixture, management, unverified } from "./replica.mjs";
import { scratchFolder } from "./scratch.mjs";
import { openWallet } from "./wallet.mjs";
import { Section, string, unsigned } from "./wasm.mjs";

export const [FIRST, SECOND] = [fixture("counter", "first"), fixture("counter", "second")];
export const UPGRADE = { target: "backend", wasm: "next.wasm" };

/** A wallet whose key controls the project's canister `backend`. `next.wasm` is its second version. */
export async function openDeveloper(t) {
  const play = await ownPlay(t);
  const [wallet, manager, folder] = [await openWallet(t, play), management(unverified(play)), join(scratchFolder(t), "my café app")];
  const id = await manager.deploy(FIRST, { controllers: ["2vxsx-fae", wallet.key.principal] });
  writeAll(folder, LAYOUTS.dfx({ port: Number(new URL(wallet.proxy.url).port), ids: { backend: id }, mainnetIds: {} }));
  const build = (bytes) => writeFileSync(join(folder, UPGRADE.wasm), bytes);
  build(SECOND);
  function serveWith(canisters = {}, flags = [], options = {}) {
    wallet.configure({}, { canisters });
    return wallet.serve(["--config", join(wallet.configFolder, "config.toml"), "--project", folder, ...flags], options);
  }
  return Object.assign(wallet, { id, manager, folder, build, serveWith });
}

/** The module with a custom section that makes it larger by `bytes`. */
export function padded(module, bytes) {
  const body = Buffer.concat([Buffer.from(string("padding").flat(Infinity)), Buffer.alloc(bytes, "abc")]);
  return Buffer.concat([gunzipSync(module), Buffer.from([Section.CUSTOM, ...unsigned(body.length)]), body]);
}
