// All that passes between the server and its chain: notes each signed payment, and strikes as the weather says.

import { setTimeout as sleep } from "node:timers/promises";

import { TOO_MANY } from "../support/bad-networks.mjs";
import { HANG_UP, UNAVAILABLE } from "../support/proxy.mjs";

export class Network {
  /** `{ dice, kinds, odds, pass(moment), strike(kind) }`, or nothing while it is calm. */
  weather;
  #chain;
  #held = [];
  #underWay = new Set();
  #alone = Promise.resolve();

  constructor(chain, onSend) {
    this.#chain = chain;
    chain.user.proxy.intercept(() => true, async (forward, request) => {
      const send = chain.sendIn(request);
      if (send) onSend(send);
      const deliver = (changes) => this.#deliver(() => forward(changes));
      return this.weather ? this.#answer(this.weather, deliver, request, send) : deliver();
    });
  }

  /** Changes the chain between requests, since anvil shows the half of a reorganisation to one that is beside it. */
  alone(change) {
    const underWay = [...this.#underWay];
    const changed = this.#alone.then(() => Promise.allSettled(underWay)).then(change);
    this.#alone = changed.catch(() => {});
    return changed;
  }

  /** Gives a function that delivers the payments which are lost so far, and resolves to their count. */
  takeLost() {
    const held = this.#held.splice(0);
    return async () => {
      for (const deliver of held) await deliver();
      return held.length;
    };
  }

  #deliver(forward) {
    const reply = this.#alone.then(forward).finally(() => this.#underWay.delete(reply));
    this.#underWay.add(reply);
    return reply;
  }

  async #answer({ dice, kinds, odds, pass, strike }, deliver, request, send) {
    const lose = () => {
      if (send && dice.chance(0.3)) this.#held.push(deliver);
      return dice.pick([HANG_UP, UNAVAILABLE]);
    };
    if ((await pass("a request")) === "kill" || (send && (await pass("a send leaves")) === "kill")) return lose();
    const forward = (changes) => deliver(changes).then(async (reply) => (send && (await pass("a send arrives")), reply));

    // A payment is one request in ten, and the one that matters most.
    const kind = dice.chance(send ? 0.5 : odds) && dice.pick(kinds);
    if (kind === "lag") {
      const { reply, differs } = await this.#chain.behind(forward, request, dice);
      if (differs) strike(kind);
      return reply;
    }
    if (kind === "throttle") return strike(kind), TOO_MANY;
    if (kind === "lost request") return strike(kind), lose();
    const reply = await forward();
    if (kind === "lost reply") return strike(kind), dice.pick([HANG_UP, UNAVAILABLE]);
    // Long enough for a copy to be sent beside it.
    if (kind === "stall") await (strike(kind), sleep(2_200));
    return reply;
  }
}
