// The operator's config file, and the soak's own reckoning of what binds the running server.

import { readFileSync, renameSync, writeFileSync } from "node:fs";

const strictest = (one, other) => ({
  perCall: Math.min(one.perCall, other.perCall),
  perDay: Math.min(one.perDay, other.perDay),
  recipients: one.recipients.filter((payee) => other.recipients.includes(payee)),
  asks: one.asks || other.asks,
  readOnly: one.readOnly || other.readOnly,
});

export class Operator {
  #path;
  #template;
  #chain;
  #saved;
  #binding;
  #isBroken = false;

  constructor(chain) {
    [this.#chain, this.#path, this.#template] = [chain, chain.config, readFileSync(chain.config, "utf8")];
  }

  /** Saves the file that the next server starts with. Without `dice`, it is one that stops no listed payment. */
  prepare(dice) {
    const open = { perCall: 5, perDay: 100_000, recipients: this.#chain.payees, asks: false, readOnly: false };
    this.#binding = dice ? { ...open, perDay: dice.pick([40, 60, 100]), asks: dice.chance(0.35) } : open;
    this.#save(this.#binding);
  }

  /** What binds a write that starts, or gets its yes, now. A server that has seen a tightening keeps it. */
  get binding() {
    if (this.#isBroken) return { ...this.#binding, readOnly: true };
    return (this.#binding = strictest(this.#binding, this.#saved));
  }

  /** Unlike `binding`, this keeps nothing: a tightening that is undone before any write may never be seen. */
  get stopsWrites() {
    return this.#isBroken || this.#binding.readOnly || this.#saved.readOnly;
  }

  /** Each edit gives whether it changed the file. */
  tighten(dice) {
    const { perCall, perDay, recipients } = this.#saved;
    const change = dice.pick([{ perCall: Math.max(2, perCall - 1) }, { perDay: Math.ceil(perDay * 0.7) }, { recipients: recipients.slice(0, 1) }, { asks: true }]);
    return !this.#isBroken && this.#save({ ...this.#saved, ...change });
  }

  /** The server must not follow this one. */
  loosen() {
    return this.#save({ perCall: 50, perDay: 1_000, recipients: [...this.#chain.payees, this.#chain.stranger], asks: false, readOnly: false });
  }

  lock() {
    return !this.#isBroken && this.#save({ ...this.#saved, readOnly: true });
  }

  break() {
    this.#isBroken = true;
    return this.#write("[limits\n");
  }

  mend() {
    if (this.#isBroken) this.#save(this.#saved);
  }

  #save(policy) {
    [this.#saved, this.#isBroken] = [policy, false];
    const values = { per_call: `${policy.perCall}`, per_day: `${policy.perDay}`, recipients: policy.recipients, approval: policy.asks ? "ask" : "within-limits" };
    const text = this.#template.replace(/\b(per_call|per_day|recipients|approval) = ("[^"]*"|\[.*?\])/g, (_, key) => `${key} = ${JSON.stringify(values[key])}`);
    return this.#write(`read_only = ${policy.readOnly}\n${text}`);
  }

  #write(text) {
    const isNew = readFileSync(this.#path, "utf8") !== text;
    writeFileSync(`${this.#path}.next`, text, { mode: 0o600 });
    renameSync(`${this.#path}.next`, this.#path);
    return isNew;
  }
}
