// What public endpoints do to their users, as rules for either proxy. Each gives the function that ends it.

import { setTimeout as sleep } from "node:timers/promises";

import { toHex } from "viem/utils";

import { HANG_UP, stall } from "./proxy.mjs";

export const TOO_MANY = { status: 429, body: "Too Many Requests" };
const any = () => true;

/** Requests that are refused count too, as they do at most gateways. */
function rateLimit(proxy, perSecond, refusal = TOO_MANY) {
  let recent = [];
  return proxy.intercept(any, (forward) => {
    recent = [...recent.filter((time) => performance.now() - time < 1_000), performance.now()];
    return recent.length > perSecond ? refusal : forward();
  });
}

export function oneInFlight(proxy, refusal = TOO_MANY) {
  let isBusy = false;
  return proxy.intercept(any, async (forward) => {
    if (isBusy) return refusal;
    isBusy = true;
    return sleep(10).then(() => forward()).finally(() => (isBusy = false));
  });
}

/** Every twentieth request is lost, in each way by turns. */
function lossy(proxy) {
  const ways = [() => HANG_UP, (forward) => forward().then(stall), stall, (forward) => forward().then(() => HANG_UP)];
  let count = 17;
  return proxy.intercept(any, (forward) => (++count % 20 ? forward() : ways[(count / 20) % ways.length](forward)));
}

export const BAD_DAYS = {
  "at 5 requests a second": (proxy) => rateLimit(proxy, 5),
  "with one request in flight": oneInFlight,
  "with 5% of requests lost": lossy,
};

/** Answers the next `count` requests that match, and resolves once they have come. */
export function fault(proxy, matches, answer, count = 1) {
  return new Promise((met) => {
    const end = proxy.intercept(matches, (forward) => {
      if (--count === 0) met(end());
      return typeof answer === "function" ? answer(forward) : answer;
    });
  });
}

/** Answers every request that matches for `ms`, counted from the first. */
export function outage(proxy, matches, answer, ms) {
  let until;
  return proxy.intercept(matches, (forward) => (performance.now() < (until ??= performance.now() + ms) ? answer : forward()));
}

/** A node that is `behind(request)` blocks short of anvil's head, and answers as geth then does. */
export const lagging = (proxy, anvil, behind) => proxy.intercept(any, (forward, request) => answerBehind(anvil, behind(request), forward, request));

export async function answerBehind(anvil, lag, forward, { method, params }) {
  if (lag === 0 || params.length === 0 || method === "eth_sendRawTransaction") return forward();
  const head = (await anvil.blockNumber()) - BigInt(lag);
  const isAhead = (number) => /^0x[\da-f]{1,15}$/.test(number) && BigInt(number) > head;

  if (/ByHash|Receipt/.test(method)) return forward().then((reply) => (isAhead(reply.result?.blockNumber) ? { result: null } : reply));
  if (method === "eth_getLogs") return forward().then(({ result }) => ({ result: result.filter((log) => !isAhead(log.blockNumber)) }));
  if (params.some(isAhead)) return method === "eth_getBlockByNumber" ? { result: null } : { error: { code: -32000, message: "header not found" } };
  return forward({ params: params.map((param) => (["latest", "pending"].includes(param) ? toHex(head) : param)) });
}
