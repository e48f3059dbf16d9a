// A scripted model on loopback, which speaks the APIs of OpenAI, Anthropic and Google.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

export const LAST_WORDS = "The script is over.";

const parts = (messages, key) => messages.flatMap((message) => (Array.isArray(message[key]) ? message[key] : []));
const textOf = (content) => (typeof content === "string" ? content : content.map(({ text }) => text ?? "").join("\n"));

/** For each API: the tool results in a request, and the events that make a `call` or say `text`. */
const APIS = {
  "/responses": {
    results: ({ input }) => input.filter(({ type }) => type === "function_call_output").map(({ output }) => textOf(output)),
    events({ call, text, id }) {
      const item = call
        ? { type: "function_call", call_id: id, namespace: "mcp__chaingate", name: call[0], arguments: JSON.stringify(call[1]) }
        : { type: "message", role: "assistant", content: [{ type: "output_text", text }] };
      return [{ type: "response.output_item.done", item }, { type: "response.completed", response: { id } }];
    },
  },
  "/messages": {
    results: ({ messages }) => parts(messages, "content").filter(({ type }) => type === "tool_result").map(({ content }) => textOf(content)),
    events({ call, text, id, prefix }) {
      const usage = { input_tokens: 1, output_tokens: 1 };
      const [content_block, delta] = call
        ? [{ type: "tool_use", id, name: prefix + call[0], input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(call[1]) }]
        : [{ type: "text", text: "" }, { type: "text_delta", text }];
      return [
        { type: "message_start", message: { id: `message_${id}`, type: "message", role: "assistant", model: "scripted", content: [], usage } },
        { type: "content_block_start", index: 0, content_block },
        { type: "content_block_delta", index: 0, delta },
        { type: "content_block_stop", index: 0 },
        { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
        { type: "message_stop" },
      ];
    },
  },
  ":streamGenerateContent": {
    results: ({ contents }) => parts(contents, "parts").flatMap(({ functionResponse: it }) => (it ? [it.response.output ?? it.response.error] : [])),
    events({ call, text, prefix }) {
      const part = call ? { functionCall: { name: prefix + call[0], args: call[1] } } : { text };
      return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
    },
  },
};

/**
 * Makes each `[tool, args]` of `calls` in turn, with `prefix` before its name. A function among them is given the results so far.
 * Gives its `url`, the request of each of its `turns`, and the tools' `results` as it was last shown them.
 */
export async function startModel(t, calls, prefix) {
  const model = { turns: [], results: [] };
  const server = createServer(async (request, response) => {
    const api = Object.entries(APIS).find(([ending]) => request.url.split("?")[0].endsWith(ending))?.[1];
    if (request.method !== "POST" || !api) return response.writeHead(404).end();
    const body = await json(request);
    // A client also asks for a title, with no tools.
    const isTurn = body.tools?.length > 0;
    if (isTurn) Object.assign(model, { turns: [...model.turns, body], results: api.results(body) });
    const next = isTurn && calls[model.results.length];
    const call = typeof next === "function" ? await next(model.results) : next;
    const events = api.events({ call, text: isTurn ? LAST_WORDS : "Title", id: `call_${model.turns.length}`, prefix });
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return Object.assign(model, { url: `http://127.0.0.1:${server.address().port}` });
}
