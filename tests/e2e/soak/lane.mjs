// One user on a chain of their own. The soak plays the model, the person and the operator, and writes down its story.

import assert from "node:assert/strict";

import { NO, STYLES, YES } from "../support/client.mjs";
import { newClock } from "../support/clock.mjs";
import { newDice } from "./dice.mjs";
import { BETWEEN_CALLS, planTurn } from "./faults.mjs";
import { Network } from "./network.mjs";
import { Operator } from "./operator.mjs";
import { Orders, isInDoubt, isWorthRetrying, lastWord, readAnswer } from "./orders.mjs";
import { Tally } from "./tally.mjs";

/** Past the longest wait that a turn's faults can cause, on a busy machine. */
const PATIENCE = { timeout: 240_000 };
const CLOSING_ROUNDS = 12;

export class Lane {
  faults = new Tally();
  /** Each event's `at` is a tick, which gives their order. */
  story = { sends: new Map(), dropped: [], log: [] };
  #seed;
  #clock;
  #clockAhead = 0;
  #ticks = 0;
  #starts = 0;
  #server;
  #calling = new Map();

  constructor(t, chain, seed) {
    [this.chain, this.#seed, this.#clock] = [chain, seed, newClock(t)];
    // Only the wall clock jumps. A trace of every request would cost more than the rest of the run.
    Object.assign(chain.user.env, this.#clock.variables, { FAKETIME_DONT_FAKE_MONOTONIC: "1", NO_FAKE_STAT: "1", RUST_LOG: "warn" });
    this.orders = new Orders(chain);
    this.operator = new Operator(chain);
    this.network = new Network(chain, (send) => this.#noteSend(send));
  }

  tick = () => ++this.#ticks;

  async soak(faults) {
    for (let turn = 0; this.faults.total < faults; turn++) {
      const dice = newDice(`${this.#seed}/${turn}`);
      if (this.#server && this.operator.stopsWrites && dice.chance(0.5)) await this.#stop();
      if (dice.chance(0.7)) this.operator.mend();
      if (!this.#server) await this.#start(dice);
      for (const [kind, odds, fault] of BETWEEN_CALLS) if (dice.chance(odds) && (await fault(this, dice))) this.#count(kind);

      const orders = new Set([this.#choose(dice), ...(dice.chance(0.3) ? [this.#choose(dice)] : [])]);
      const deliverLost = this.network.takeLost();
      await this.#turn([...orders], dice, planTurn(dice));
      for (let late = await deliverLost(); late > 0; late--) this.#count("late delivery");
      for (const order of orders) if (order.tries > 1) await this.#unstick(order, dice);
    }
  }

  /** In calm weather the model follows up all that it was not refused, and then makes one more payment. */
  async close() {
    const dice = newDice(`${this.#seed}/closing`);
    await this.#stop();
    await this.#start();
    let open = this.orders.all.filter(({ rows }) => rows.some((row) => lastWord(row) !== "unpaid"));
    for (let round = 0; round < CLOSING_ROUNDS && open.length > 0; round++) {
      for (const order of open) {
        await this.#turn([order], dice);
        await this.#unstick(order, dice);
      }
      open = open.filter(isInDoubt);
    }
    const last = this.orders.plain();
    await this.#turn([last], dice);
    await this.#stop();

    for (const { typed, rows } of this.orders.all) {
      const signatures = new Set(rows[0].attempts.flatMap(({ told }) => told?.signature ?? []));
      for (const signature of signatures) await this.chain.redeem(typed, signature);
    }
    return last;
  }

  /** What the audit reads. */
  async evidence() {
    const { chain, story } = this;
    const [records, payments] = [await chain.user.history(), await chain.payments()];
    const broadcast = [...story.sends.values()].filter(({ id, requestId }) => id === requestId).map(({ id }) => id);
    const cancellations = (await chain.cancellations?.(broadcast)) ?? [];
    return { ...story, token: chain.token, orders: this.orders.all, records, payments, cancellations };
  }

  async kill() {
    const server = this.#server;
    if (!server || this.#calling.size === 0) return false;
    [this.#server, this.network.weather, server.wasKilled] = [undefined, undefined, true];
    await server.kill();
    return true;
  }

  setClock(ahead) {
    const step = ahead - this.#clockAhead;
    this.#clock.advance(step);
    this.#clockAhead = ahead;
    return step !== 0;
  }

  /** Mostly a retry that is due or a new order, and now and then one that the model should have left alone. */
  #choose(dice) {
    const made = this.orders.all.filter(({ tries }) => tries > 0);
    const due = made.filter(isWorthRetrying);
    if (due.length > 0 && dice.chance(0.7)) return dice.pick(due);
    return made.length > 0 && dice.chance(0.12) ? dice.pick(made.slice(-8)) : this.orders.random(dice);
  }

  async #turn(orders, dice, plan) {
    const faults = [];
    const isOn = () => this.network.weather === weather;
    const weather = plan && {
      ...plan,
      dice,
      strike: (kind) => isOn() && this.#count(kind),
      pass: async (moment) => {
        for (const aim of plan.aimed) {
          if (!isOn() || aim.moment !== moment || aim.skips-- !== 0) continue;
          faults.push(Promise.resolve(aim.fault(this, dice)).then((struck) => struck && (this.#count(aim.kind, moment), aim.kind)));
          if ((await faults.at(-1)) === "kill") return "kill";
        }
      },
    };
    const [server, time] = [this.#server, await this.chain.now()];
    server.answerForm = (form) => this.#decide(form, dice, weather);
    this.network.weather = weather;
    await Promise.all(orders.map((order) => this.#call(server, order, time)));
    this.network.weather = undefined;
    await Promise.all(faults);
  }

  async #call(server, order, time) {
    const shared = { at: this.tick(), time, start: this.#starts, binding: this.operator.binding };
    const attempts = order.rows.map((row) => row.attempts[row.attempts.push({ ...shared }) - 1]);
    this.#note(`calls ${order.call[1].idempotency_key}, a ${order.kind} of ${order.rows.map(({ text }) => text)}, under ${JSON.stringify(shared.binding)}`);
    order.tries++;
    this.#calling.set(order, attempts);
    order.answer = await server.call(...order.call, PATIENCE).catch((error) => assert.ok(server.wasKilled, `${error.stack}\n${server.stderr}`));
    this.#calling.delete(order);
    if (!order.answer) return;

    const { error, write, repeat_of: earlier } = order.answer;
    this.#note(`hears of ${order.call[1].idempotency_key}: ${JSON.stringify({ write, error, earlier })}`);
    for (const [at, told] of readAnswer(order, order.answer).entries()) {
      attempts[at].told = { ...told, at: this.tick(), code: error?.code };
      if (told.signature) this.#noteSend({ id: told.signature, requestId: told.requestId });
    }
  }

  /** A yes is for the payments that the form shows, and no others. */
  async #decide(form, dice, weather) {
    const shows = ({ text, to }) => form.message.includes(` ${text}`) && form.message.includes(to);
    const shown = [...this.#calling].flatMap(([{ rows }, attempts]) => attempts.filter((_, at) => shows(rows[at])));
    if ((await weather?.pass("a form opens")) === "kill") return;
    const says = weather && dice.chance(0.2) ? "no" : "yes";
    this.#note(`says ${says} to ${form.message.split("\n")[2]}`);
    for (const attempt of shown) Object.assign(attempt, { says, binding: this.operator.binding });
    form.reply(says === "yes" ? YES : NO);
  }

  /** Only for what an answer says is unsettled, and in the way that the docs give. */
  async #unstick({ answer, rows }, dice) {
    const unknown = rows.map((row) => row.attempts.at(-1).told).find((told) => told?.word === "unknown" && told.id);
    const id = /chaingate resolve (\w{16})/.exec(answer?.error?.message)?.[1] ?? unknown?.id;
    if (id) this.#note(`unsticks ${id}: ${(await this.chain.unstick(id, dice))?.stdout.trim().split("\n").at(-1) ?? "waits"}`);
  }

  async #start(dice) {
    this.operator.prepare(dice);
    const server = await this.chain.user.serve([], { style: dice?.pick(STYLES) });
    const attend = () => server.nextForm().then((form) => (attend(), server.answerForm(form)));
    // A turn has two calls, whose forms can open in one tick.
    attend();
    attend();
    this.#server = server;
    this.#note(`starts server ${++this.#starts}`);
  }

  async #stop() {
    await this.#server?.close();
    this.#server = undefined;
  }

  #noteSend(send) {
    if (this.story.sends.has(send.id)) return;
    this.story.sends.set(send.id, { ...send, at: this.tick(), start: this.#starts, time: Date.now() / 1_000 + this.chain.ahead() });
    this.#note(`sees ${send.requestId} leave`);
  }

  #count(kind, moment) {
    this.faults.add(kind);
    this.#note(moment ? `${kind} as ${moment}` : kind);
  }

  #note(event) {
    this.story.log.push(`${this.#ticks} ${(performance.now() / 1_000).toFixed(1)}s ${event}`);
  }
}
