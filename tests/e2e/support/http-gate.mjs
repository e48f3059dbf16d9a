// `chaingate --http` on loopback, and the ways to talk to it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

import { listen } from "./interception.mjs";
import { keep, spawnWatched, untraced } from "./leaks.mjs";
import { BINARY, loopback } from "./sandbox.mjs";
import { scratchEnvironment } from "./scratch.mjs";

const NEGOTIATION = { legacy: undefined, modern: { mode: { pin: "2026-07-28" } } };

/** Resolves to `{ url, health, child, output, exited }` once it listens. `exited` resolves to the exit status. */
export async function startHttp(t, args, env = scratchEnvironment(t)) {
  assert.ok(args.includes("--network"), "the default network is mainnet, which no test may contact");
  const child = spawnWatched(BINARY, ["--http", "127.0.0.1:0", ...args], { env, cwd: env.HOME, stdio: ["ignore", "pipe", "pipe"] });
  t.after(() => child.kill("SIGKILL"));
  const exited = once(child, "close").then(([status]) => status);

  let log = "";
  const output = {
    stdout: "",
    get stderr() {
      return untraced(log, env);
    },
  };
  child.stdout.on("data", (chunk) => (output.stdout += chunk));
  const url = await new Promise((resolve, reject) => {
    child.stderr.on("data", (chunk) => {
      const found = (log += chunk).match(/Serving reads at (http:\S+\/mcp)/);
      if (found) resolve(found[1]);
    });
    exited.then(() => reject(new Error(`the server did not start: ${output.stderr}`)), reject);
  });
  return { url, health: `${loopback(url)}/health`, child, output, exited };
}

/** The official client, with `call(name, args)` resolving to the JSON of the answer. */
export async function connectHttp(t, url, { style = "modern", headers } = {}) {
  const client = new Client({ name: "e2e", version: "1.0.0" }, { versionNegotiation: NEGOTIATION[style] });
  t.after(() => client.close());
  const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
  transport.onmessage = (message) => keep("HTTP message", t.name, JSON.stringify(message));
  await client.connect(transport);
  const call = async (name, args = {}) => JSON.parse((await client.callTool({ name, arguments: args })).content[0].text);
  return { client, call };
}

/** Resolves to `{ status, headers, body }`. Unlike `fetch`, it sends the Host header that it is given. */
export async function send(url, { method = "GET", headers, body, signal } = {}) {
  const outgoing = request(loopback(url) + new URL(url).pathname, { method, headers, signal, agent: false });
  // A server that refuses a body may hang up before all of it is written.
  outgoing.on("error", () => {});
  const [incoming] = await once(outgoing.end(body), "response");
  const reply = { status: incoming.statusCode, headers: incoming.headers, body: await text(incoming) };
  keep("HTTP reply", url, JSON.stringify(reply.headers), reply.body);
  return reply;
}

/** One legacy request, with no handshake before it. Resolves as `send` does. */
export function post(url, { method = "tools/list", params, headers, body, signal } = {}) {
  const usual = { "content-type": "application/json", accept: "application/json, text/event-stream", "mcp-protocol-version": "2025-11-25" };
  body ??= JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
  return send(url, { method: "POST", headers: { ...usual, ...headers }, body, signal });
}

/** Resolves to the JSON of a tool's answer, over a connection of its own. */
export async function postCall(url, name, args = {}, signal = undefined) {
  const { status, body } = await post(url, { method: "tools/call", params: { name, arguments: args }, signal });
  assert.equal(status, 200, body);
  return JSON.parse(JSON.parse(body.slice(body.indexOf("{"))).result.content[0].text);
}

/** A load balancer that gives each request to the next of `copies`. `served` counts them by copy. */
export async function startBalancer(t, copies) {
  const served = copies.map(() => 0);
  let turn = 0;
  const origin = await listen(t, async (incoming, outgoing) => {
    const at = turn++ % copies.length;
    served[at]++;
    const onward = request(loopback(copies[at].url) + incoming.url, { method: incoming.method, headers: incoming.headers });
    const [answer] = await once(incoming.pipe(onward), "response");
    answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
  });
  return { url: `${origin}/mcp`, served };
}
