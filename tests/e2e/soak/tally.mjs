// Counts of what happened, by kind.

export class Tally extends Map {
  add(kind, count = 1) {
    this.set(kind, (this.get(kind) ?? 0) + count);
  }

  get total() {
    return [...this.values()].reduce((sum, count) => sum + count, 0);
  }

  toString() {
    const counts = [...this].sort(([, one], [, other]) => other - one).map(([kind, count]) => `${kind} ${count}`);
    return `${this.total} (${counts.join(", ")})`;
  }
}
