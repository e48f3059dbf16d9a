// The built server, driven by the official MCP client. The test plays the person at the form.

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

import { traced, untraced, watch } from "./leaks.mjs";
import { BINARY } from "./sandbox.mjs";
import { scratchEnvironment } from "./scratch.mjs";

/** A legacy server asks with `elicitation/create`, and a modern one with an `input_required` result. */
export const STYLES = ["legacy", "modern"];
export const YES = { action: "accept", content: { confirm: true } };
export const NO = { action: "decline" };

const NEGOTIATION = { legacy: undefined, modern: { mode: { pin: "2026-07-28" } } };

/** Starts `chaingate ...args`, and stops it when the test ends. */
export async function connect(t, args, options = {}) {
  const { style = "modern", name = "e2e", showsForms = true, opensUrls = false, env = scratchEnvironment(t), command = BINARY } = options;
  assert.ok(args.includes("--network") || args.includes("--connect"), "the default network is mainnet, which no test may contact");

  const events = new EventEmitter();
  const onChanged = () => events.emit("toolsChanged");
  const client = new Client(
    { name, version: "1.0.0" },
    {
      capabilities: showsForms ? { elicitation: { form: {}, ...(opensUrls && { url: {} }) } } : {},
      versionNegotiation: NEGOTIATION[style],
      listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged } },
    },
  );
  const transport = new StdioClientTransport({ command, args, env: traced(env), cwd: env.HOME, stderr: "pipe" });
  // The client offers no other way to the bytes that the server writes.
  const start = transport.start.bind(transport);
  transport.start = () => start().then(() => watch(transport._process));
  let log = "";
  const session = new Session(client, events, showsForms, () => untraced(log, env));
  transport.stderr.on("data", (chunk) => (log += chunk));
  t.after(() => session.close());

  await client.connect(transport).catch((cause) => {
    throw new Error(`the server did not start: ${session.stderr}`, { cause });
  });
  return session;
}

class Session {
  /** Every form that was shown, in order. */
  forms = [];
  #events;
  #log;
  #awaitingForm = [];

  constructor(client, events, showsForms, log) {
    this.client = client;
    this.#events = events;
    this.#log = log;
    if (showsForms) client.setRequestHandler("elicitation/create", (request, context) => this.#show(request, context));
  }

  get stderr() {
    return this.#log();
  }

  async tools() {
    return (await this.client.listTools(undefined, { cacheMode: "bypass" })).tools;
  }

  async toolNames() {
    return (await this.tools()).map(({ name }) => name);
  }

  /** Ends the server with no chance to tidy up, and resolves once it is gone. */
  async kill() {
    const gone = new Promise((resolve) => (this.client.onclose = resolve));
    process.kill(this.client.transport.pid, "SIGKILL");
    await gone;
    // A modern call would wait for its open form for ever.
    for (const form of this.forms) form.fail(new Error("the server was killed"));
  }

  /** Ends the server as a client does, by closing its input. */
  async close() {
    await this.client.autoOpenedSubscription?.close();
    await this.client.close();
  }

  /** Resolves at the next `tools/list_changed`. */
  toolsChanged() {
    return once(this.#events, "toolsChanged");
  }

  /** Resolves to the JSON of the answer, whether a success or an error. */
  async call(name, args = {}, options = {}) {
    return jsonOf(await this.client.callTool({ name, arguments: args }, options));
  }

  /** Resolves to the `result` of a call that must succeed. */
  async result(name, args) {
    const answer = await this.call(name, args);
    assert.equal(answer.error, undefined);
    return answer.result;
  }

  /** Makes a call and resolves once its form is open. `answer` resolves as `call` does. */
  async ask(name, args, options) {
    const opened = this.nextForm();
    const outcome = this.call(name, args, options);
    const unasked = outcome.then((answer) => assert.fail(`no form was shown: ${JSON.stringify(answer)}`));
    const form = await Promise.race([opened, unasked]);
    const answer = (reply) => {
      form.reply(reply);
      return outcome;
    };
    return { form, outcome, answer };
  }

  async approve(name, args, options) {
    return (await this.ask(name, args, options)).answer(YES);
  }

  /** Resolves to the next form: its parameters and `id`, `reply`, `fail`, and a `signal` of its withdrawal. */
  nextForm() {
    return new Promise((resolve) => this.#awaitingForm.push(resolve));
  }

  /** One round of a modern call. Resolves to `{ form, key, state }`, or as `call` does. */
  async round(name, args, { key, state, reply } = {}, options = {}) {
    const params = { name, arguments: args, requestState: state, inputResponses: reply && { [key]: reply } };
    const result = await this.client.callTool(params, { ...options, allowInputRequired: true });
    if (result.resultType !== "input_required") return jsonOf(result);

    const requests = Object.entries(result.inputRequests);
    assert.equal(requests.length, 1);
    return { key: requests[0][0], form: requests[0][1].params, state: result.requestState };
  }

  #show({ params }, context) {
    return new Promise((reply, fail) => {
      const form = { ...params, reply, fail, id: context.mcpReq.id, signal: context.mcpReq.signal };
      this.forms.push(form);
      const waiting = this.#awaitingForm.shift();
      if (waiting) waiting(form);
      else fail(new Error(`the test expected no form, and got: ${form.message}`));
    });
  }
}

/** Some clients give the model only the text and some only the structured part, so every answer is held to both. */
function jsonOf({ content, structuredContent, isError = false }) {
  assert.equal(content.length, 1);
  const answer = JSON.parse(content[0].text);
  assert.equal(isError, "error" in answer);
  assert.deepEqual(structuredContent, isError ? undefined : answer);
  return answer;
}
