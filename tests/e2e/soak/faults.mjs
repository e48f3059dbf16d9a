// The faults that are no single request's, and how often each fault comes. Each resolves to whether it struck.

import { setTimeout as sleep } from "node:timers/promises";

import { DAY, HOUR } from "../support/payers.mjs";
import { PAST_EXPIRY, PAST_MEMORY } from "../support/play.mjs";

const JUMPS = [PAST_EXPIRY, PAST_MEMORY, HOUR, 5 * HOUR, 13 * HOUR, DAY + HOUR];

/** Throttles are few in any one turn, since the server rightly slows down for a minute after them. */
const WEATHERS = [
  { kinds: ["lost request", "lost reply"], odds: 0.25 },
  { kinds: ["lost reply", "lag"], odds: 0.35 },
  { kinds: ["lag"], odds: 0.5 },
  { kinds: ["throttle", "lost request", "lost reply", "lag"], odds: 0.25 },
  { kinds: ["throttle"], odds: 0.12 },
  { kinds: ["stall", "lost request", "lost reply", "lost reply", "lag", "lag"], odds: 0.1 },
];

async function kill(lane, dice) {
  // Squared, since the narrow windows are the ones that open straight after a moment.
  if (dice.chance(0.5)) await sleep(dice.below(8) ** 2);
  return lane.kill();
}

const jumpChain = (lane, dice) => lane.network.alone(() => lane.chain.advance(dice.pick(JUMPS))).then(() => true);
/** Never past the chain's, where every certificate would be too old. */
const jumpMachine = (lane, dice) => lane.setClock(Math.max(0, lane.chain.ahead() - dice.pick([0, 0, ...JUMPS])));

const reorganise = (keeps) => async (lane, dice) => {
  const removed = await lane.network.alone(() => lane.chain.reorganise?.(dice, keeps) ?? []);
  if (!keeps) lane.story.dropped.push(...removed.map((id) => ({ id, at: lane.tick() })));
  return removed.length > 0;
};

/** As `[kind, odds, fault]`. */
const DURING_A_CALL = [
  ["kill", 0.22, kill],
  ["chain clock jump", 0.06, jumpChain],
  ["machine clock jump", 0.08, jumpMachine],
  ["reorganisation", 0.2, reorganise(true)],
  ["config edit", 0.1, (lane, dice) => lane.operator.tighten(dice)],
  ["config edit", 0.02, (lane) => lane.operator.break()],
];

/** With no call under way, it is certain which file a write was under. */
export const BETWEEN_CALLS = [
  ["chain clock jump", 0.06, jumpChain],
  ["machine clock jump", 0.05, jumpMachine],
  ["reorganisation", 0.08, reorganise(false)],
  ["config edit", 0.06, (lane, dice) => lane.operator.tighten(dice)],
  ["config edit", 0.08, (lane) => lane.operator.loosen()],
  ["config edit", 0.01, (lane) => lane.operator.lock()],
  ["config edit", 0.01, (lane) => lane.operator.break()],
];

const MOMENTS = ["a request", "a request", "a send leaves", "a send arrives", "a send arrives", "a form opens"];

/** The weather of one turn, with each fault aimed at a moment that may never come. */
export function planTurn(dice) {
  const aimed = DURING_A_CALL.filter(([, odds]) => dice.chance(odds)).map(([kind, , fault]) => {
    const moment = dice.pick(MOMENTS);
    return { kind, fault, moment, skips: moment === "a request" ? dice.below(16) : Number(dice.chance(0.2)) };
  });
  return { ...dice.pick(WEATHERS), aimed };
}
