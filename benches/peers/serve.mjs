// @ts-check
// What the Node baselines share: the official SDK's low-level server, with no schemas and no validation.

import { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

/**
 * @param {() => Promise<string[]>} names
 * @param {(name: string, args: any) => Promise<unknown>} read
 */
export async function serve(names, read) {
  const server = new Server({ name: "baseline", version: "1.0.0" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", async () => ({
    tools: (await names()).map((name) => ({ name, inputSchema: { type: /** @type {const} */ ("object") } })),
  }));
  server.setRequestHandler("tools/call", async ({ params }) => ({
    content: [{ type: "text", text: String(await read(params.name, params.arguments)) }],
  }));
  await server.connect(new StdioServerTransport());
}
