// The sandbox's limits on requests, modules and running canisters.

import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";

import { Ed25519KeyIdentity } from "@icp-sdk/core/identity";
import { Principal } from "@icp-sdk/core/principal";

import { past, quickly, times } from "../support/limits.mjs";
import { deployDapp } from "../support/dapp.mjs";
import { SECOND, idOf, message, now, post, seal, stateRead, through, verify } from "../support/envelope.mjs";
import { agentFor, management } from "../support/replica.mjs";
import { startSandbox } from "../support/sandbox.mjs";
import { CALL, END, FUNC_TYPE, I32, I32_CONST, PAGE, Section, assemble, list, signed, sized, string, unsigned } from "../support/wasm.mjs";

const [UNREACHABLE, LOOP, IF, BRANCH, LOCAL, GROW, EQUAL, SUBTRACT] = [0x00, 0x03, 0x04, 0x0c, 0x20, 0x40, 0x46, 0x6b];
const [NO_RESULT, FUNCREF, I64, MINUS_ONE, FILL] = [0x40, 0x70, 0x7e, [I32_CONST, 0x7f], [0xfc, 11, 0]];
/** The parameters and results of each function. The last two are the module's own, and the rest are imported. */
const FUNCTIONS = {
  msg_reply: [[], []],
  msg_reply_data_append: [[I32, I32], []],
  trap: [[I32, I32], []],
  certified_data_set: [[I32, I32], []],
  stable_grow: [[I32], [I32]],
  run: [[], []],
  recurse: [[I32], []],
};
const NAMES = Object.keys(FUNCTIONS);
const numbers = (...values) => values.map((value) => [I32_CONST, signed(value)]);
const call = (name, ...values) => [numbers(...values), CALL, NAMES.indexOf(name)];
const TRAP_IF_FAILED = [MINUS_ONE, EQUAL, IF, NO_RESULT, UNREACHABLE, END];
const FOR_EVER = [LOOP, NO_RESULT, BRANCH, 0, END];

/** A canister whose method `run` is `code` and then a reply. `recurse(n)` goes n deeper, with `locals` numbers in each frame. */
function program({ code = [], entry = "canister_update run", pages = 1, tables = [], metadata = [], locals = 0 }) {
  const recurse = [list([[unsigned(locals), I64]]), LOCAL, 0, IF, NO_RESULT, LOCAL, 0, numbers(1), SUBTRACT, call("recurse"), END, END];
  return assemble([
    [Section.TYPE, list(Object.values(FUNCTIONS).map((type) => [FUNC_TYPE, type.map(list)]))],
    [Section.IMPORT, list(NAMES.slice(0, -2).map((name, type) => [string("ic0"), string(name), 0, type]))],
    [Section.FUNCTION, list([NAMES.indexOf("run"), NAMES.indexOf("recurse")])],
    [Section.TABLE, list(tables.map((elements) => [FUNCREF, 0, unsigned(elements)]))],
    [Section.MEMORY, list([[0, unsigned(pages)]])],
    [Section.EXPORT, list([[string(entry), 0, NAMES.indexOf("run")]])],
    [Section.CODE, list([sized([list([]), code, call("msg_reply"), END]), sized(recurse)])],
    ...metadata.map((size, at) => [Section.CUSTOM, [string(`icp:public m${at}`), Array(size).fill(0)]]),
  ]);
}

/** Runs `body` on a sandbox of its own, which must still answer afterwards. */
function pastSandbox(name, body) {
  past(name, async (t, most) => {
    const sandbox = await startSandbox();
    t.after(() => sandbox.stop());
    const { ledger } = sandbox.canisters;
    const send = async (content) => post(sandbox, ledger, await seal(content));
    const deploy = (parts) => management(sandbox).deploy(program(parts));

    async function run(parts) {
      const id = await deploy(parts);
      const { arg } = message("call", id, "run");
      if (!parts.entry) return agentFor(sandbox).update(id, { methodName: "run", arg });
      const answer = await agentFor(sandbox).query(id, { methodName: "run", arg });
      if (answer.status !== "replied") throw new Error(answer.reject_message);
    }
    await body({ sandbox, ledger, send, deploy, run }, most);
    assert.equal((await quickly(send(stateRead(["time"])))).status, 200);
  });
}

/** `attempt` works at `allowed`, and at `tooMuch` is refused in these `words`. */
async function assertBound(attempt, allowed, tooMuch, words) {
  await attempt(allowed);
  await assert.rejects(quickly(attempt(tooMuch)), words);
}

async function accepted(sending) {
  const { status, body } = await sending;
  if (status !== 200) throw new Error(`HTTP ${status}: ${body}`);
}

pastSandbox("A request to the sandbox", async ({ sandbox, ledger }, most) => {
  const statusOf = async (size) => (await quickly(post(sandbox, ledger, new Uint8Array(size), "query"))).status;
  assert.deepEqual([await statusOf(most), await statusOf(most + 1)], [400, 413]);
});

pastSandbox("A request's expiry", ({ send, ledger }, most) => {
  const expiring = (seconds) => send({ ...message("call", ledger, "icrc1_fee"), ingress_expiry: now() + BigInt(seconds) * SECOND });
  return assertBound((seconds) => accepted(expiring(seconds)), most - 1, most + 10, /HTTP 400.*expiry/);
});

pastSandbox("A request's nonce", ({ send, ledger }, most) =>
  assertBound((size) => accepted(send({ ...message("call", ledger, "icrc1_fee"), nonce: new Uint8Array(size) })), most, most + 1, /HTTP 400.*nonce/));

async function delegated({ sandbox, ledger }, count, link) {
  const identity = await through(times(count + 1, () => Ed25519KeyIdentity.generate()), [link]);
  return accepted(post(sandbox, ledger, await seal(message("query", ledger, "icrc1_fee"), identity)));
}

pastSandbox("Delegations in a chain", (own, most) => assertBound((count) => delegated(own, count), most, most + 1, /HTTP 400.*delegations/));
pastSandbox("A delegation's targets", (own, most) =>
  assertBound((count) => delegated(own, 1, { targets: times(count, () => own.ledger) }), most, most + 1, /HTTP 400.*targets/));

pastSandbox("Paths in a state read", ({ send }, most) =>
  assertBound((count) => accepted(send(stateRead(...times(count, () => ["time"])))), most, most + 1, /HTTP 400.*paths/));

pastSandbox("Keeping a request's status", async ({ sandbox, ledger, send }, most) => {
  const envelope = await seal(message("call", ledger, "icrc1_fee"));
  await accepted(post(sandbox, ledger, envelope));
  const path = ["request_status", idOf(envelope), "status"];
  for (const [seconds, presence] of [[most - 30, "Found"], [31, "Absent"]]) {
    await sandbox.advanceTime(seconds);
    const { body } = await send(stateRead(path));
    assert.equal((await verify(sandbox, ledger, body.certificate)).lookUp(path).status, presence);
  }
});

pastSandbox("A canister's controllers", ({ sandbox }, most) => {
  const create = (count) => management(sandbox).create({ controllers: times(count, (n) => Principal.fromUint8Array(Uint8Array.of(n, 1))) });
  return assertBound(create, most, most + 1, /at most 10 controllers/);
});

pastSandbox("A module, once inflated", ({ sandbox }, most) =>
  assert.rejects(management(sandbox).deploy(gzipSync(Buffer.alloc(most + 1))), /inflates to over/));

pastSandbox("A module's `icp:` sections", ({ deploy }, most) =>
  assertBound((count) => deploy({ metadata: times(count, () => 1) }), most, most + 1, /icp: sections/));

pastSandbox("The size of those sections", ({ deploy }, most) =>
  assertBound((size) => deploy({ metadata: [size] }), most - 64, most + 1, /icp: sections/));

pastSandbox("A module's tables", ({ deploy }, most) =>
  assertBound((count) => deploy({ tables: times(count, () => 1) }), most, most + 1, /tables/));

pastSandbox("A table's elements", ({ deploy }, most) => assertBound((size) => deploy({ tables: [size] }), most, most + 1, /table/));

pastSandbox("Instructions in an install or upgrade hook", ({ deploy }) =>
  assert.rejects(deploy({ entry: "canister_init", code: FOR_EVER }), /exceeded the instruction limit/));

pastSandbox("Instructions in a message", ({ run }) => assert.rejects(run({ code: FOR_EVER }), /exceeded the instruction limit/));

pastSandbox("A canister's call depth", ({ run }, most) =>
  assertBound((depth) => run({ code: call("recurse", depth) }), most - 10, most, /stack/));

pastSandbox("A canister's stack", ({ run }, most) => {
  const locals = 1_024;
  const frames = most / (8 * locals);
  return assertBound((depth) => run({ code: call("recurse", depth), locals }), frames / 4, frames, /stack/);
});

const boundsReply = (entry) => ({ run }, most) =>
  assertBound((size) => run({ entry, pages: most / PAGE + 1, code: call("msg_reply_data_append", 0, size) }), most, most + 1, /reply/);
pastSandbox("An update's reply", boundsReply());
pastSandbox("A query's reply", boundsReply("canister_query run"));

pastSandbox("Certified data", ({ run }, most) =>
  assertBound((size) => run({ code: call("certified_data_set", 0, size) }), most, most + 1, /certified data is up to/));

pastSandbox("A canister's main memory", ({ run }, most) =>
  assertBound((pages) => run({ code: [numbers(pages - 1), GROW, 0, TRAP_IF_FAILED] }), 100, most / PAGE + 1, /unreachable/));

pastSandbox("A canister's stable memory", ({ run }, most) =>
  assertBound((pages) => run({ code: [call("stable_grow", pages), TRAP_IF_FAILED] }), most / PAGE, most / PAGE + 1, /unreachable/));

pastSandbox("A trap's message", async ({ sandbox, deploy }, most) => {
  const code = [numbers(0, "q".charCodeAt(0), most + 1), FILL, call("trap", 0, most + 1)];
  const id = await deploy({ entry: "canister_query run", code });
  const { body } = await post(sandbox, id, await seal(message("query", id, "run")));
  assert.equal(/q{2,}/.exec(body.reject_message)[0].length, most);
});

past("Calls between canisters that one call, or the timers that are due, lead to", async (t, most) => {
  const own = await startSandbox();
  t.after(() => own.stop());
  const dapp = await deployDapp(own);
  await assert.rejects(dapp.call_many(dapp.id, BigInt(most + 1)), /could not perform/);
  await dapp.call_many(dapp.id, BigInt(most));
});
