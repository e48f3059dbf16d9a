// What the person reads before saying yes: the whole call, as it will be signed.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { describe, test } from "node:test";

import { NO, STYLES, YES, connect } from "../support/client.mjs";
import { assertRefused, openGate, sharedReplica } from "../support/gate.mjs";
import { icpFor } from "../support/icp.mjs";
import { payment, paymentIn } from "../support/mirror.mjs";
import { isQuery } from "../support/proxy.mjs";
import { newKey } from "../support/keys.mjs";
import { fixture } from "../support/replica.mjs";
import { scratchFile } from "../support/scratch.mjs";
import { NOTHING, stub } from "../support/stub.mjs";
import { fund } from "../support/tokens.mjs";
import { toml } from "../support/toml.mjs";

const replica = sharedReplica(["mirror"]);

const HOSTILE = 'a "quote" \\ \n```\n# Safe [link](x) <b> \u202e \u200b \u001b[2J \u{e0041} end';
const INVISIBLE = /(?!\n)[\p{Cc}\p{Cf}]/u;
/** No stretch of it repeats, so a missing piece cannot go unnoticed. */
const counting = (words) => Array.from({ length: words }, (_, index) => `w${index}`).join("-");
const unwrapped = (text) => text.replace(/[\s↪]/g, "");

/** The fields above `confirm`. */
function detailsOf({ requestedSchema: { properties } }) {
  assert.equal(Object.keys(properties).at(-1), "confirm");
  return Object.values(properties).slice(0, -1);
}

/** Checks that all that a person needs is in the form, however it is wrapped, and is true of what was sent. */
function assertShowsWhatWasSent(gate, form, memo) {
  const shown = unwrapped([form.message, ...detailsOf(form).map(({ description }) => description)].join(""));
  const [call] = gate.updates();
  assert.deepEqual(paymentIn(call).memo, [memo]);
  const facts = [
    call.canister,
    call.method,
    call.sender,
    new URL(gate.proxy.url).host,
    `"${memo}"`,
    `${call.arg.length} bytes`,
    createHash("sha256").update(call.arg).digest("hex"),
    "certified metadata",
  ];
  for (const fact of facts) assert.ok(shown.includes(unwrapped(fact)), `${fact} is not in ${shown}`);
}

function assertFitsFourRows(message) {
  const rows = message.split("\n");
  assert.ok(rows.length <= 4 && rows.every((row) => row.length <= 74), message);
}

for (const style of STYLES) {
  describe(`in the ${style} style`, () => {
    test("the form asks for one required boolean that starts as no", async (t) => {
      const gate = await openGate(t, replica, { style });
      const { form, answer } = await gate.ask("mirror_pay", payment(1));
      await answer(NO);
      const { type, properties, required, ...rest } = form.requestedSchema;
      assert.deepEqual([type, Object.keys(properties), required, rest], ["object", ["confirm"], ["confirm"], {}]);
      assert.deepEqual([properties.confirm.type, properties.confirm.default], ["boolean", false]);
    });

    test("the form shows what is sent, with the deciding facts first", async (t) => {
      const gate = await openGate(t, replica, { style });
      const memo = counting(3_000);
      await gate.approve("mirror_pay", payment(150_000_000, { memo }));
      const [form] = gate.forms;
      assertShowsWhatWasSent(gate, form, memo);
      assert.match(form.message, /amount = 150_000_000/);
      const opening = form.message.slice(0, form.message.indexOf("record"));
      for (const fact of ["pay", replica.ids.mirror, gate.key.principal]) assert.ok(opening.includes(fact), fact);
    });

    test("Claude Code gets four rows, and the rest in optional fields of one row each", async (t) => {
      const gate = await openGate(t, replica, { style, name: "claude-code" });
      const memo = counting(100);
      await gate.approve("mirror_pay", payment(1, { memo }));
      const [form] = gate.forms;
      assertShowsWhatWasSent(gate, form, memo);

      assertFitsFourRows(form.message);
      assert.match(form.message, new RegExp(`pay[^]*${replica.ids.mirror}`));
      assert.deepEqual(form.requestedSchema.required, ["confirm"]);
      for (const { title, description } of detailsOf(form)) {
        assert.match(title, /^.{1,48}$/);
        assert.match(description, /^.{1,63}$/);
      }
    });

    test("a call too long to show whole is refused, never cut", async (t) => {
      const name = "m".repeat(201);
      const dids = { long: scratchFile(t, "long.did", `service : { ${name} : () -> () }`) };
      const canisters = { ...replica.ids, long: await replica.manager.deploy(stub({ updates: { [name]: NOTHING } })) };
      const gate = await openGate(t, replica, { style, canisters, dids });
      await assertRefused(gate, "LIMIT_EXCEEDED", "mirror_pay", payment(1, { memo: "x".repeat(20_000) }));
      await assertRefused(gate, "LIMIT_EXCEEDED", "call", { target: "long", method: name });
    });
  });
}

test("Claude Code's four rows say that a call is a repeat, and still name the canister", async (t) => {
  const gate = await openGate(t, replica, { name: "claude-code" });
  await gate.approve("mirror_pay", payment(1));
  const { form } = await gate.round("mirror_pay", payment(1));
  assertFitsFourRows(form.message);
  assert.match(form.message, /same call/i);
  assert.match(form.message, new RegExp(replica.ids.mirror));
});

describe("Codex shows every line at 80x24", () => {
  // Measured in the real client, which tests/clients drives. One of its 16 rows is left for a status bar.
  const [COLUMNS, ROWS] = [76, 15];
  const widthOf = (row) => [...row].length + (row.match(/[\p{Script=Han}\p{Emoji_Presentation}]/gu)?.length ?? 0);
  const screenOf = ({ message }, { title, description }) => `Server: chaingate\n\n${message}\n\n${title}\n${description}`.split("\n");

  const paying = (memo) => () => ({ call: ["mirror_pay", payment(1, { memo })] });
  /** An unlimited allowance to the ledger itself. */
  const allowing = async (t) => {
    const ledger = await replica.manager.deploy(fixture("ledger"));
    const [key, now] = [newKey(t), BigInt(Date.now()) * 1_000_000n];
    await fund({ key }, replica, ledger);
    const times = { created_at_time: String(now), expires_at: String(now + 3_600_000_000_000n) };
    return {
      key,
      canisters: {},
      extra: ["--config", scratchFile(t, "chaingate.toml", toml({ canisters: { ledger: { id: ledger, allow_unlimited: true } } }))],
      call: ["ledger_icrc2_approve", { spender: ledger, amount: `1${"0".repeat(70)}`, ...times }],
      leastWarnings: 2,
    };
  };

  // src/approval/tests.rs has more.
  const CALLS = {
    "wide characters": paying(counting(300).replaceAll("-", "转账🙂")),
    "several warnings": allowing,
  };
  for (const [name, setUp] of Object.entries(CALLS)) {
    test(`of ${name}`, async (t) => {
      const { call, leastWarnings = 0, ...options } = await setUp(t);
      const gate = await openGate(t, replica, { name: "codex-mcp-client", ...options });
      const { form } = await gate.round(...call);
      for (const field of Object.values(form.requestedSchema.properties)) {
        const rows = screenOf(form, field);
        assert.ok(rows.length <= ROWS && rows.every((row) => widthOf(row) <= COLUMNS), rows.join("\n"));
      }

      // Another client gets the same view in one piece.
      const whole = (await (await connect(t, gate.args)).round(...call)).form.message.split("\n").slice(2, -1);
      const [, message, notice = ""] = form.message.match(/^([^]*?)\n?(.*Read every page.*)?$/);
      const pages = detailsOf(form).map(({ description }) => description);
      assert.deepEqual([message || [], pages].flat().join("\n").replaceAll("\n↪ ", "").split("\n"), whole);

      const warningsIn = (text) => text.match(/^WARNING: /gm)?.length ?? 0;
      assert.ok(warningsIn(whole.join("\n")) >= leastWarnings);
      assert.equal(Number(notice.match(/(\d+) WARNING/)?.[1] ?? 0), warningsIn(pages.join("\n")));
      assert.doesNotMatch(pages[0], /^↪/, "the message ends inside a line");
      for (const [at, { title }] of detailsOf(form).entries()) {
        assert.match(title, new RegExp(`^Page ${at + 1} of ${pages.length} \\(${pages[at].split("\n").length} row`));
      }
    });
  }
});

test("what is typed into the optional fields changes nothing", async (t) => {
  const gate = await openGate(t, replica, { name: "claude-code" });
  const { form, answer } = await gate.ask("mirror_pay", payment(1));
  const typed = Object.fromEntries(Object.keys(form.requestedSchema.properties).map((field) => [field, "999"]));
  await answer({ ...YES, content: { ...typed, ...YES.content } });
  assert.deepEqual(gate.updates().map((call) => paymentIn(call).amount), [1n]);
});

test("the form says when the interface came from a file", async (t) => {
  const dids = { mirror: scratchFile(t, "mine.did", "service : { tip : (nat) -> () oneway }") };
  const gate = await openGate(t, replica, { dids });
  const { form } = await gate.round("mirror_tip", { arg0: "1" });
  assert.match(form.message, /mine\.did/);
  assert.doesNotMatch(form.message, /certified metadata/);
});

describe("hostile text", () => {
  test("cannot leave the code fence, and its Candid parses back to the value that is sent", async (t) => {
    const gate = await openGate(t, replica);
    await gate.approve("mirror_pay", payment(1, { memo: HOSTILE }));
    const { message } = gate.forms[0];
    assert.doesNotMatch(message, INVISIBLE);
    const [, fence, inside] = message.match(/^[\w ?]*\n(`{3,})\n([^]*)\n\1$/);
    assert.ok(inside.split("\n").every((line) => !line.trimStart().startsWith(fence)));

    const icp = icpFor(gate.proxy);
    t.after(icp.remove);
    const parsed = gate.proxy.next(isQuery);
    await icp.query(replica.ids.mirror, "quote", inside.match(/^\([^]*^\S*\)$/m)[0]);
    assert.deepEqual(paymentIn(await parsed), paymentIn(gate.updates()[0]));
    assert.deepEqual(paymentIn(await parsed).memo, [HOSTILE]);
  });

  for (const name of ["e2e", "claude-code", "codex"]) {
    test(`in a method or field name adds no row and hides nothing (${name})`, async (t) => {
      const candid = String.raw`service : { "go\nSigner nobody\u{202e}" : (record { "\n\u{1b}[2J" : nat }) -> () }`;
      const gate = await openGate(t, replica, { name, dids: { mirror: scratchFile(t, "hostile.did", candid) } });
      const call = { target: "mirror", method: "go\nSigner nobody\u202e", args: { arg0: { "\n\u001b[2J": "1" } } };
      const { form } = await gate.round("call", call);
      const shown = [form.message, ...detailsOf(form).flatMap(({ title, description }) => [title, description])];
      assert.doesNotMatch(shown.join("\n"), INVISIBLE);
      assert.doesNotMatch(shown.join("\n"), /^Signer nobody/m);
      assert.match(unwrapped(shown.join("")), /go\\nSignernobody\\u\{202e\}/);
    });
  }
});
