// @ts-check
// An MCP server under measurement. The client is bare JSON-RPC, so that its own cost is in no figure.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";

/** @typedef {{ command: string, args: string[], env: NodeJS.ProcessEnv }} Launch */

const PATIENCE_MS = 60_000;

export class Server {
  /** From the spawn to the whole list of tools. */
  startMs = 0;
  /** @type {{ name: string }[]} */
  tools = [];
  #child;
  #closed;
  #stderr = "";
  #lastId = 0;
  #requests = new EventEmitter();
  /** @type {Map<number, (reply: any) => void>} */
  #waiting = new Map();

  /**
   * Starts a server, lists its tools, gives it to `use`, and stops it.
   * @template T
   * @param {Launch} launch
   * @param {(server: Server) => T | Promise<T>} use
   */
  static async with(launch, use) {
    const began = performance.now();
    const server = new Server(launch);
    try {
      await server.#list();
      server.startMs = performance.now() - began;
      return await use(server);
    } finally {
      server.#child.kill("SIGKILL");
      await server.#closed;
    }
  }

  /** @param {Launch} launch */
  constructor({ command, args, env }) {
    this.#child = spawn(command, args, { env, cwd: env.HOME });
    this.pid = Number(this.#child.pid);
    this.#child.stderr.on("data", (chunk) => (this.#stderr = (this.#stderr + chunk).slice(-2_000)));
    createInterface({ input: this.#child.stdout }).on("line", (line) => {
      const message = JSON.parse(line);
      if (message.method) this.#requests.emit(message.method, message.id);
      else this.#waiting.get(message.id)?.(message);
    });
    this.#closed = once(this.#child, "close").then(() => {
      for (const settle of this.#waiting.values()) settle({ error: "the server exited" });
    });
  }

  /**
   * Resolves to the text of a call that must succeed.
   * @param {string} name
   * @param {object} args
   * @returns {Promise<string>}
   */
  async call(name, args) {
    const { content, isError } = await this.#request("tools/call", { name, arguments: args });
    assert.ok(!isError, content[0].text);
    return content[0].text;
  }

  /**
   * Resolves once a write's form is shown. Nobody answers it before `dismiss`, and `isOpen` says that the write still waits.
   * @param {string} name
   * @param {object} args
   */
  async openApproval(name, args = {}) {
    let open = true;
    const shown = once(this.#requests, "elicitation/create");
    const ended = this.call(name, args).catch(String).finally(() => (open = false));
    const outcome = await Promise.race([shown, ended]);
    assert.ok(open, `no form was shown: ${outcome}`);
    const dismiss = () => this.#send({ id: outcome[0], result: { action: "cancel" } });
    return { isOpen: () => open, dismiss };
  }

  async #list() {
    const clientInfo = { name: "bench", version: "1.0.0" };
    await this.#request("initialize", { protocolVersion: "2025-06-18", capabilities: { elicitation: {} }, clientInfo });
    this.#send({ method: "notifications/initialized" });
    let cursor;
    do {
      const page = await this.#request("tools/list", { cursor });
      this.tools.push(...page.tools);
      cursor = page.nextCursor;
    } while (cursor);
  }

  /**
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>}
   */
  async #request(method, params) {
    const id = ++this.#lastId;
    const timer = setTimeout(() => this.#waiting.get(id)?.({ error: "no answer" }), PATIENCE_MS);
    const { result, error } = await new Promise((settle) => {
      this.#waiting.set(id, settle);
      this.#send({ id, method, params });
    });
    clearTimeout(timer);
    this.#waiting.delete(id);
    if (error) throw new Error(`${method}: ${JSON.stringify(error)} ${this.#stderr}`);
    return result;
  }

  /** @param {object} message */
  #send(message) {
    this.#child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }
}
