// What the model wants done, and what it makes of each answer. A row is one payment, and its amount names it.

import { signing } from "../support/typed-data.mjs";

/** A retry may get past these. */
const PASSING = ["UNREACHABLE", "UNVERIFIED", "SIGNER_BUSY", "WRITES_DISABLED", "TERMS_CHANGED", "REJECTED"];
const WORDS = { succeeded: "paid", sending: "unknown", unknown: "unknown", failed: "failed" };

export class Orders {
  all = [];
  #chain;
  #taken = new Set();

  constructor(chain) {
    this.#chain = chain;
  }

  /** A few of its rows are over `per_call`, or for a stranger. */
  random(dice) {
    const { payees, stranger, authorization } = this.#chain;
    const kind = dice.pick(["payment", "payment", "batch", authorization ? "signature" : "payment"]);
    const row = () => this.#row(dice.chance(0.03) ? stranger : dice.pick(payees), dice.chance(0.03) ? 5_000 : 1 + dice.below(3_500));
    return this.#add(kind, Array.from({ length: kind === "batch" ? 2 + dice.below(3) : 1 }, row));
  }

  plain() {
    return this.#add("payment", [this.#row(this.#chain.payees[0], 1_000)]);
  }

  /** Each amount ends in 001, so no total, and no amount with its fee, can be taken for one. */
  #row(to, thousandths) {
    while (this.#taken.has(thousandths)) thousandths++;
    this.#taken.add(thousandths);
    const { symbol, decimals } = this.#chain.token;
    const amount = BigInt(thousandths * 1_000 + 1) * 10n ** BigInt(decimals - 6);
    return { to, amount, text: `${(thousandths / 1_000).toFixed(3)}001 ${symbol}`, attempts: [] };
  }

  #add(kind, rows) {
    const { token: { target, method }, transfer, authorization } = this.#chain;
    const typed = kind === "signature" ? authorization(rows[0].to, rows[0].amount) : undefined;
    const calls = rows.map(({ to, text }) => ({ target, method, args: transfer(to, text) }));
    const [tool, args] = typed ? signing(target, typed) : kind === "batch" ? ["batch", { calls }] : [`${target}_${method}`, calls[0].args];
    const order = { kind, rows, typed, call: [tool, { ...args, idempotency_key: `order ${this.all.length}` }], tries: 0 };
    this.all.push(order);
    return order;
  }
}

/** For each row: `{ word, id, requestId }`, where the word is paid, unpaid, unknown or failed. */
export function readAnswer({ kind, rows }, { result, error, write, repeat_of: earlier }) {
  const read = ({ id, state, request_id: requestId }) => ({ word: WORDS[state] ?? "unpaid", id, requestId });
  const calls = kind === "batch" && (result ?? error.detail)?.calls;
  if (calls) return calls.map(read);
  if (!error) return [{ ...read(write), signature: result.signature }];
  if (error.sent !== "no") return rows.map(() => ({ ...read(write ?? {}), word: error.sent === "yes" ? "failed" : "unknown" }));
  // The refusal is of this call alone, and says that an earlier one did something.
  const pointsBack = WORDS[earlier?.state] || /idempotency_key (sent \d+ of its|has sent) calls/.test(error.message);
  return rows.map(() => ({ word: pointsBack ? "unknown" : "unpaid", sentNothing: true }));
}

/** What the model last heard of a row. It is `undefined` if the server was killed first. */
export const lastWord = (row) => row.attempts.at(-1).told?.word;
export const isInDoubt = ({ rows }) => rows.some((row) => !["paid", "unpaid"].includes(lastWord(row)));
export const isWorthRetrying = (order) => isInDoubt(order) || (order.tries < 4 && PASSING.includes(order.answer.error?.code));
