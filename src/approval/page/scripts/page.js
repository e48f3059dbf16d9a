// @ts-check
// Follows the write to its end. It only ever sets text, and the page needs it only for a passkey or a wallet.

import { assertion, post } from "./passkey.js";
import { discover, relay } from "./wallet.js";

/**
 * @typedef {object} Status
 * @property {string} state
 * @property {string} tone
 * @property {string[]} lines
 * @property {string | null} link
 * @property {number | null} seconds_left
 * @property {boolean} has_ended
 * @property {[string, string]} if_stopped
 */

const ASK_EVERY_MS = 300;
/** One request can be lost to a connection that was just closed. */
const MAX_SILENCES = 3;

const banner = /** @type {HTMLElement} */ (document.getElementById("status"));
const timer = /** @type {HTMLElement} */ (document.getElementById("left"));
const form = document.querySelector("form");
const problem = document.getElementById("problem");
const readyWallet = form?.dataset.wallet ? discover(form, JSON.parse(form.dataset.wallet)) : null;
const subject = document.title.slice(document.title.indexOf(":"));
/** An approval in any tab, of which the server may never get to tell. */
const approvals = new BroadcastChannel(location.pathname);

let mayBeApproved = false;
let shown = "";
/** News must wait for an answer that is on its way, or it would be taken for another tab's. */
let answering = Promise.resolve();
/** @type {import("./wallet.js").Provider | undefined} */
let wallet;
let answers = 0;

/** @type {(tag: string, textContent: string) => HTMLElement} */
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

/** @param {Pick<Status, "state" | "tone" | "lines" | "link" | "seconds_left">} status */
function show({ state, tone, lines, link, seconds_left: left }) {
  timer.textContent = left === null ? "" : `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")} left`;
  if (left === null) form?.remove();
  // A screen reader reads out every change.
  const news = JSON.stringify([state, lines, link]);
  if (news === shown) return;
  shown = news;
  document.title = state + subject;
  banner.className = tone;
  banner.replaceChildren(element("b", state), ...lines.map((line) => element("p", line)));
  if (link) banner.append(Object.assign(element("a", "View in a block explorer"), { href: link, target: "_blank", rel: "noreferrer" }));
}

/** @param {string} decision */
async function answer(decision) {
  const approves = decision === "approve";
  const chosen = approves ? await readyWallet?.() : undefined;
  const proof = approves && form?.dataset.passkey !== undefined && (await assertion());

  answers += 1;
  if (approves) approvals.postMessage((mayBeApproved = true));
  const sent = proof ? post("/passkey", { body: proof }) : post("", { body: new URLSearchParams({ decision }) });
  const noted = sent.then(({ url }) => history.replaceState(null, "", url));
  answering = noted.catch(() => {});
  await noted;
  wallet = chosen;
  banner.focus();
}

/** @returns {Promise<Status | null>} */
async function news() {
  await answering;
  const earlier = answers;
  const status = await fetch(`${location.pathname}/status${location.search}`).then((reply) => reply.json()).catch(() => null);
  return answers === earlier ? status : news();
}

async function follow() {
  /** @type {Status | null} */
  let last = null;
  for (let silences = 0; silences < MAX_SILENCES; await new Promise((wake) => setTimeout(wake, ASK_EVERY_MS))) {
    const status = await news();
    silences = status ? 0 : silences + 1;
    if (status) show((last = status));
    if (status?.has_ended) return;
    if (wallet) relay(wallet).catch(() => {});
  }
  // With no news at all, what the page came with stands.
  if (!last && !form) return;
  const sent = last?.if_stopped[Number(mayBeApproved)] ?? "`chaingate history` will say whether anything was sent.";
  show({ state: "chaingate has stopped", tone: "bad", lines: [sent], link: last?.link ?? null, seconds_left: null });
}

approvals.onmessage = () => (mayBeApproved = true);
form?.addEventListener("submit", (event) => {
  event.preventDefault();
  // A second press would be told that it came too late.
  if (form.inert) return;
  form.inert = true;
  answer(/** @type {HTMLButtonElement} */ (event.submitter).value).catch((error) => {
    form.inert = false;
    if (problem) problem.textContent = error?.message ?? "That did not work. Try again.";
  });
});
follow();
