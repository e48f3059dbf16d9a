// The built server on bare pipes, for what no MCP client will send or leave undone. Its gauges read Linux's /proc.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, readdirSync } from "node:fs";
import { createInterface } from "node:readline";

import { YES } from "./client.mjs";
import { spawnWatched } from "./leaks.mjs";
import { BINARY } from "./sandbox.mjs";

const CAPABILITIES = { elicitation: { form: {} } };
const CLIENT = { name: "raw", version: "1" };
const MODERN = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": CAPABILITIES,
  "io.modelcontextprotocol/clientInfo": CLIENT,
};

/** Variables under which the allocator keeps no large block that was freed, which would look like growth. */
export const FREES_AT_ONCE = { MALLOC_MMAP_THRESHOLD_: "131072" };

/** Starts `...wrapper chaingate ...args` and opens a session. The wrapper must `exec` the rest. */
export async function startRaw(t, { args, env }, { style = "legacy", wrapper = [], variables } = {}) {
  assert.ok(args.includes("--network"), "the default network is mainnet, which no test may contact");
  const [command, ...words] = [...wrapper, BINARY, ...args];
  const server = new RawSession(spawnWatched(command, words, { env: { ...env, ...variables }, cwd: env.HOME }), style);
  t.after(() => server.child.kill("SIGKILL"));
  if (style === "legacy") {
    await server.request("initialize", { protocolVersion: "2025-11-25", capabilities: CAPABILITIES, clientInfo: CLIENT });
    server.notify("notifications/initialized");
  } else {
    await server.result("write_status");
  }
  return server;
}

class RawSession {
  stderr = "";
  /** What came that no request was waiting for, forms aside. */
  strays = [];
  onForm = () => {};
  #waiting = new Map();
  #count = 0;

  constructor(child, style) {
    Object.assign(this, { child, style, exited: once(child, "close") });
    child.stdin.on("error", () => {});
    child.stderr.on("data", (chunk) => (this.stderr += chunk));
    this.lines = createInterface({ input: child.stdout }).on("line", (line) => this.#receive(JSON.parse(line)));
    this.exited.then(([status, signal]) => {
      for (const end of this.#waiting.values()) end({ error: `the server ended with ${status ?? signal}: ${this.stderr}` });
    });
  }

  #receive(message) {
    if (message.method === "elicitation/create") return this.onForm(message);
    const end = !message.method && this.#waiting.get(message.id);
    if (!end) return this.strays.push(message);
    this.#waiting.delete(message.id);
    end(message);
  }

  /** Resolves once the bytes are in the pipe. */
  write(bytes) {
    return new Promise((resolve) => this.child.stdin.write(bytes, resolve));
  }

  notify(method, params) {
    return this.write(`${JSON.stringify({ jsonrpc: "2.0", method, params })}\n`);
  }

  /** Gives an unsent request's `{ id, line }`. The id comes last, where the TypeScript client puts it. */
  draft(method, params) {
    const [id, _meta] = [++this.#count, this.style === "modern" ? MODERN : undefined];
    return { id, line: `${JSON.stringify({ method, params: { _meta, ...params }, jsonrpc: "2.0", id })}\n` };
  }

  /** Sends a draft, and resolves to the whole message that answers it. */
  send({ id, line }) {
    const answered = this.answerTo(id);
    this.write(line);
    return answered;
  }

  answerTo(id) {
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  request(method, params) {
    return this.send(this.draft(method, params));
  }

  /** Resolves to the JSON of a tool's answer. */
  async call(name, args = {}) {
    return jsonOf(await this.request("tools/call", { name, arguments: args }));
  }

  async result(name, args) {
    const { result, error } = await this.call(name, args);
    assert.equal(error, undefined);
    return result;
  }

  /**
   * Makes a call. Resolves to `{ outcome }` if it asks nothing, or else to `{ id, answer }` once its form is open.
   * `answer(text)` takes the JSON text of the form's result, which need not be JSON, and resolves as `call` does.
   */
  async ask(name, args = {}) {
    const draft = this.draft("tools/call", { name, arguments: args });
    const shown = new Promise((resolve) => (this.onForm = resolve));
    const ended = this.send(draft);
    const first = await Promise.race([shown, ended]);
    const legacy = (text) => {
      this.write(`{"result":${text},"jsonrpc":"2.0","id":${JSON.stringify(first.id)}}\n`);
      return ended;
    };
    const modern = (text) => {
      const round = { name, arguments: args, requestState: first.result.requestState, inputResponses: { approval: "ANSWER" } };
      const { id, line } = this.draft("tools/call", round);
      return this.send({ id, line: line.replace('"ANSWER"', () => text) });
    };
    const reply = first.method ? legacy : first.result?.resultType === "input_required" && modern;
    if (!reply) return { outcome: jsonOf(first) };
    return { id: draft.id, answer: async (text = JSON.stringify(YES)) => jsonOf(await reply(text)) };
  }

  async approve(name, args) {
    const { outcome, answer } = await this.ask(name, args);
    return outcome ?? answer();
  }

  /** Resident memory now and at its highest, in MiB, and open files. */
  usage() {
    const status = readFileSync(`/proc/${this.child.pid}/status`, "utf8");
    const mebibytes = (field) => Math.round(status.match(new RegExp(`${field}:\\s*(\\d+)`))[1] / 1024);
    return { memory: mebibytes("VmRSS"), peak: mebibytes("VmHWM"), files: readdirSync(`/proc/${this.child.pid}/fd`).length };
  }

  /** It still answers, and nothing has panicked. */
  async assertSound() {
    assert.ok((await this.request("tools/list")).result?.tools.length > 0, this.stderr);
    assert.doesNotMatch(this.stderr, /panicked|overflow/);
  }
}

/** A protocol error has a number for its `code`. */
export const jsonOf = ({ result, error }) => (error ? { error } : JSON.parse(result.content[0].text));

/** Holds a server's usage against an `earlier` one. */
export function assertNoGrowth(t, server, earlier, { memory = 8, files = 4 } = {}) {
  const now = server.usage();
  const both = `from ${JSON.stringify(earlier)} to ${JSON.stringify(now)}`;
  t.diagnostic(both);
  assert.ok(now.memory <= earlier.memory + memory && now.files <= earlier.files + files, both);
}
