// Lets the MCP conformance tool, which is built for Node 22, load on Node 20. It imports `globSync` from "fs"
// and never calls it in a server scenario, so a stand-in that throws is enough.

import fs from "node:fs";
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

const FS_WITH_GLOB = `
  export * from "node:fs";
  export { default } from "node:fs";
  export const globSync = () => { throw new Error("globSync needs Node 22"); };
`;

/** A module hook. Node runs it on another thread, in a second copy of this file. */
export function resolve(specifier, context, next) {
  const wanted = specifier === "fs" && context.parentURL?.includes("/@modelcontextprotocol/conformance/");
  if (!wanted) return next(specifier, context);
  return { url: `data:text/javascript,${encodeURIComponent(FS_WITH_GLOB)}`, shortCircuit: true };
}

if (isMainThread && !("globSync" in fs)) register(import.meta.url);
