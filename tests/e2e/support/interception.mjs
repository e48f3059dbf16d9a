// What a test can do to the requests that pass through a proxy: watch them, hold them, or answer them.

import { EventEmitter, on, once } from "node:events";
import { createServer } from "node:http";

/** Serves `handle` on loopback until the test ends, and hangs up if it throws. Resolves to the URL. */
export async function listen(t, handle) {
  const server = createServer((incoming, outgoing) =>
    handle(incoming, outgoing).catch((error) => {
      t.diagnostic(`the proxy hung up: ${error.message}`);
      outgoing.destroy();
    }),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Gives `pass(request, forward)` for the proxy to call, and the `controls` that it offers to tests. */
export function interception() {
  const requests = [];
  const arrivals = new EventEmitter();
  let rules = [];

  function pass(request, forward) {
    requests.push(request);
    arrivals.emit("request", request);
    const rule = rules.find(({ matches }) => matches(request));
    return rule ? rule.answer(forward, request) : forward();
  }

  /** Resolves to the next request that matches. */
  async function next(matches) {
    for await (const [request] of on(arrivals, "request")) if (matches(request)) return request;
  }

  /** Answers matching requests with `answer(forward, request)`, until the returned function is called. */
  function intercept(matches, answer) {
    const rule = { matches, answer };
    rules = [rule, ...rules];
    return () => (rules = rules.filter((other) => other !== rule));
  }

  /** Keeps matching requests waiting, until the returned function is called. */
  function hold(matches) {
    let release;
    const released = new Promise((resolve) => (release = resolve));
    intercept(matches, (forward) => released.then(() => forward()));
    return release;
  }

  return { pass, controls: { requests, next, intercept, hold } };
}
