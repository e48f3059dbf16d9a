// Random choices that a seed repeats.

import { createHash } from "node:crypto";

export function newDice(seed) {
  let rolls = 0;
  const roll = () => createHash("sha256").update(`${seed}/${rolls++}`).digest().readUInt32BE() / 2 ** 32;
  const below = (count) => Math.floor(roll() * count);
  return { below, chance: (odds) => roll() < odds, pick: (choices) => choices[below(choices.length)] };
}
