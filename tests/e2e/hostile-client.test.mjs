// An MCP client that sends what it should not, sends without end, or never reads.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { STYLES, YES } from "./support/client.mjs";
import { assertJournalled, canisterChain } from "./support/either-chain.mjs";
import { FREES_AT_ONCE, assertNoGrowth, jsonOf, startRaw } from "./support/raw-client.mjs";

const wire = canisterChain();
const MIB = 1024 * 1024;
const INVALID_REQUEST = -32600;

/** JSON text that cannot be parsed, though what is around it can. */
const UNREADABLE = {
  "a number out of range": "1e999",
  "half of a surrogate pair": '"\\ud800"',
  "a bare word": "undefined",
  "deep nesting": "[".repeat(100_000) + "]".repeat(100_000),
};
const NOISE = ["", "\r", "{", "]]", "\u0000\u001b[2J", "GET / HTTP/1.1", '{"jsonrpc":"2.0","method":"no/such"}'];
const MISSHAPEN = ["null", "7", "[]", "{}", '{"jsonrpc":"2.0","id":{},"method":7}', '{"jsonrpc":"2.0","id":999999,"result":{}}'];

const callOf = (server, [name, args = {}]) => server.draft("tools/call", { name, arguments: args });
const times = (count, make) => Array.from({ length: count }, make);

for (const style of STYLES) {
  describe(`a ${style} client`, { timeout: 240_000, concurrency: 2 }, () => {
    async function open(t) {
      const chain = await wire(t);
      return { chain, server: await startRaw(t, chain, { style }) };
    }

    test("gets an answer to each request that is malformed or wrongly typed, and none to noise", async (t) => {
      const { chain, server } = await open(t);
      const edited = (from, to) => {
        const { id, line } = callOf(server, ["mirror_pay", { amount: "HERE" }]);
        assert.ok(line.includes(from));
        return server.send({ id, line: line.replace(from, () => to) });
      };
      for (const [name, text] of Object.entries(UNREADABLE)) {
        assert.equal((await edited('"HERE"', text)).error?.code, INVALID_REQUEST, name);
      }
      const wrong = [
        ['"tools/call"', "7"],
        ['"2.0"', "2"],
        ['"mirror_pay"', "[]"],
        ['{"amount":"HERE"}', '"text"'],
        ['"HERE"', "9".repeat(300)],
        ['"arguments"', '"requestState":7,"arguments"'],
        ['"arguments"', '"inputResponses":[],"arguments"'],
        ['"params"', '"params":7,"other"'],
      ];
      for (const [from, to] of wrong) assert.ok(jsonOf(await edited(from, to)).error, to);

      await server.write(Buffer.concat([Buffer.from(NOISE.join("\n")), Buffer.from("0afffec30a", "hex")]));
      await server.assertSound();
      assert.deepEqual(server.strays.filter(({ method }) => !method), []);
      await server.write(`${MISSHAPEN.join("\n")}\n`);
      await server.result(...chain.read);
      await server.assertSound();
      assert.deepEqual(await assertJournalled(t, chain), []);
    });

    test("approves nothing with an answer that is malformed, oversized or wrongly typed, and is told at once", async (t) => {
      const { chain, server } = await open(t);
      const yesWith = (text) => `{"action":"accept","content":{"confirm":true,"more":${text}}}`;
      const answers = [
        ...Object.values(UNREADABLE).map(yesWith),
        yesWith(`"${"x".repeat(17 * MIB)}"`),
        ...["null", "true", '"accept"', "{}", `[${JSON.stringify(YES)}]`, '["accept",{"confirm":true}]'],
        ...['{"action":true,"content":{"confirm":true}}', '{"action":"ACCEPT","content":{"confirm":true}}'],
        ...["true", "[true]", '"confirm"', '{"confirm":[true]}'].map((content) => `{"action":"accept","content":${content}}`),
      ];
      for (const text of answers) {
        const { error } = await (await server.ask(...chain.write())).answer(text);
        assert.ok(["NOT_APPROVED", INVALID_REQUEST].includes(error?.code), text.slice(0, 100));
      }
      assert.equal((await server.approve(...chain.write())).write.state, "succeeded");
      await server.assertSound();
      assert.equal((await assertJournalled(t, chain)).length, 1);
    });

    test("that is slow to finish a message holds up no other answer", async (t) => {
      const { chain, server } = await open(t);
      const release = chain.proxy.hold(chain.is.read);
      const [first, { id, line }] = [server.result(...chain.read), callOf(server, chain.read)];
      const second = server.answerTo(id);
      await server.write(line.slice(0, 20));
      release();
      const total = await first;
      for (const character of line.slice(20)) await server.write(character).then(() => sleep(1));
      assert.equal(jsonOf(await second).result, total);
    });

    test("that never reads is made to wait, and loses no answer once it does", async (t) => {
      const { server } = await open(t);
      await server.assertSound();
      const earlier = server.usage();
      server.child.stdout.pause();
      const answers = [];
      // Until the pipe is full, which it stays only if the server has stopped reading.
      for (let isRead = true; isRead; ) {
        assert.ok(answers.length < 20_000, `it read on, up to ${server.usage().memory} MiB`);
        const drafts = times(250, () => callOf(server, ["no_such_tool"]));
        answers.push(...drafts.map(({ id }) => server.answerTo(id)));
        isRead = await Promise.race([server.write(drafts.map(({ line }) => line).join("")).then(() => true), sleep(1_500)]);
      }
      assertNoGrowth(t, server, earlier, { memory: 48 });
      server.child.stdout.resume();
      assert.ok((await Promise.all(answers)).every(({ error }) => /no_such_tool/.test(error.message)));
      await server.assertSound();
    });
  });
}

describe("a client", { timeout: 240_000, concurrency: 2 }, () => {
  test("cannot fill memory with one endless line", async (t) => {
    const server = await startRaw(t, await wire(t), { variables: FREES_AT_ONCE });
    const earlier = server.usage();
    for (let count = 0; count < 48; count++) await server.write(Buffer.alloc(MIB, "x"));
    assertNoGrowth(t, server, earlier, { memory: 24 });
    await server.write("\n");
    await server.assertSound();
  });

  test("that says `initialized` without end leaves nothing behind", async (t) => {
    const server = await startRaw(t, await wire(t));
    await server.assertSound();
    const earlier = server.usage();
    await server.write('{"jsonrpc":"2.0","method":"notifications/initialized"}\n'.repeat(20_000));
    await server.assertSound();
    assertNoGrowth(t, server, earlier);
  });
});
