// Holds what the chain shows against the journal, the answers, the person's word and the limits. It asks chaingate nothing.

import { DAY } from "../support/payers.mjs";
import { lastWord } from "./orders.mjs";

/** The soak's reading of the chain's clock and the server's are not of the same instant. */
const CLOCK_SLACK = 600;
const ENDED = ["succeeded", "failed", "never_ran", "declined", "expired", "refused"];
/** No fault of the soak's excuses these. */
const NEVER = ["INTERNAL_ERROR", "JOURNAL_UNAVAILABLE", "INVALID_ARGUMENT", "PIN_MISMATCH", "CODE_CHANGED", "TX_REVERTED", "NO_EFFECT"];

/** Gives each disagreement as a line that starts with its kind. `last` is the payment that was made once all was calm. */
export function audit(evidence, last) {
  const rows = evidence.orders.flatMap(({ kind, rows }) => rows.map((row) => ({ ...row, kind })));
  const paid = evidence.payments.map((payment) => ({
    ...payment,
    row: rows.find(({ to, amount }) => to === payment.to && amount === payment.amount),
    send: evidence.sends.get(payment.id),
  }));
  const known = paid.filter(({ row, send }) => row && send);
  return [
    ...paid.filter((payment) => !known.includes(payment)).map(({ amount, to }) => `unapproved: nobody ordered this payment of ${amount} to ${to}`),
    ...known.flatMap((payment) => [...authority(payment, known, evidence.token)]),
    ...rows.flatMap((row) => [...answers(row, known.filter((payment) => payment.row === row), evidence)]),
    ...journal(known, evidence),
    ...(lastWord(last.rows[0]) === "paid" ? [] : [`blocked: the last payment got ${JSON.stringify(last.answer)}`]),
  ];
}

/** The calls that can have signed it. After a kill there can be several, and then any one will do. */
const origins = ({ row, send }) => row.attempts.filter(({ at, told }) => at < send.at && !told?.sentNothing && told?.word !== "unpaid");

function* authority(payment, all, { fee, decimals }) {
  const { row, send } = payment;
  // A no counts once the server has answered it.
  const wasDeclined = ({ at }) => row.attempts.findLast((it) => it.at < at && (it.says === "yes" || (it.says && it.told)))?.says === "no";
  const isApproved = (it) => (it.says ? it.says === "yes" : !it.binding.asks && row.kind !== "signature" && !wasDeclined(it));
  const approved = origins(payment).filter((it) => isApproved(it) && !it.binding.readOnly);
  if (approved.length === 0) return yield `unapproved: ${row.text} had no yes, and could not go unattended`;

  const units = (whole) => BigInt(whole) * 10n ** BigInt(decimals);
  const sameDay = all.filter((other) => other.send.at <= send.at && origins(other)[0]?.time > send.time - DAY + CLOCK_SLACK);
  const spentBy = ({ start }) => sameDay.filter((other) => other.send.start <= start).reduce((sum, { amount }) => sum + amount + fee, 0n);
  const fits = ({ binding, ...it }) => binding.recipients.includes(row.to) && row.amount + fee <= units(binding.perCall) && spentBy(it) <= units(binding.perDay);
  if (!approved.some(fits)) yield `past a limit: ${row.text} made ${spentBy(approved.at(-1))} in a day, under ${JSON.stringify(approved.at(-1).binding)}`;
}

function* answers(row, payments, { dropped }) {
  if (payments.length > 1) yield `doubled: ${row.text} was paid ${payments.length} times`;
  if (lastWord(row) !== (payments.length > 0 ? "paid" : "unpaid")) yield `lost: ${row.text} was paid ${payments.length} times, and the model last heard "${lastWord(row)}"`;

  for (const { at, told } of row.attempts.filter((it) => it.told)) {
    const wasDropped = dropped.some((it) => it.id === told.requestId && it.at > at);
    const isTrue = {
      paid: wasDropped || payments.some(({ send }) => send.requestId === told.requestId),
      unpaid: !payments.some(({ send }) => send.at < told.at),
      unknown: true,
    }[told.word];
    if (!isTrue || NEVER.includes(told.code)) yield `misled: at ${told.at} the model heard "${told.word}" of ${row.text}, with ${told.code ?? "no error"}`;
  }
}

function* journal(payments, { records, sends, token, cancellations }) {
  const writes = records.filter((record) => record.request_id);
  for (const { requestId } of sends.values()) {
    if (!writes.some((record) => record.request_id === requestId)) yield `journal: it lacks ${requestId}, which was signed`;
  }
  for (const { id, state } of records) if (!ENDED.includes(state)) yield `blocked: write ${id} is still ${state}`;

  for (const { id, state, request_id: requestId, spends, moved, summary } of writes) {
    const payment = payments.find(({ send }) => send.requestId === requestId);
    const counted = spends.filter((spend) => !spend.released && spend.recipient).map(({ amount }) => amount);
    const claimed = [state === "succeeded", counted, moved.map(({ amount, to }) => [amount, to])];
    const hasMoved = payment && payment.row.kind !== "signature";
    const actual = [Boolean(payment) || cancellations.includes(requestId), payment ? [`${payment.amount + token.fee}`] : [], hasMoved ? [[`${payment.amount}`, payment.to]] : []];
    if (JSON.stringify(claimed) !== JSON.stringify(actual)) yield `journal: write ${id} (${summary}, ${state}) has ${JSON.stringify(claimed)}, and the chain ${JSON.stringify(actual)}`;
  }
}
