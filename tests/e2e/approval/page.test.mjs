// The approval page as a person meets it, in a browser.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { describe, test } from "node:test";

import axe from "axe-core";

import { accountText, stranger } from "../support/accounts.mjs";
import { openPageGate, sharedBrowser } from "../support/browser.mjs";
import { consenting, saying } from "../support/consent.mjs";
import { assertError, sharedReplica } from "../support/gate.mjs";
import { newKey } from "../support/keys.mjs";
import { amountsPaid, payment, paymentIn } from "../support/mirror.mjs";
import { startSandbox } from "../support/sandbox.mjs";
import { fund, openWallet, preview, stubLedger } from "../support/tokens.mjs";

const replica = sharedReplica(["mirror"], startSandbox);
const visit = sharedBrowser();

const TRANSFER = "ledger_icrc1_transfer";
const button = (page, name) => page.getByRole("button", { name, exact: true });
const textOf = (page) => page.locator("body").innerText();
const unspaced = (text) => text.replace(/\s/g, "");

/** A gate with a call waiting on a page that is open in a tab: the fields of `askOnPage` and of `visit`. */
async function openTab(t, tool, args, { tab, ...options } = {}) {
  const gate = await openPageGate(t, replica, options);
  const asked = await gate.askOnPage(tool, args);
  return { gate, ...asked, ...(await visit(t, asked.url, tab)) };
}

async function openTransfer(t, tab) {
  const key = newKey(t);
  await fund({ key }, replica, replica.canisters.ledger);
  return openTab(t, TRANSFER, { to: accountText(stranger(), "f".repeat(64)), amount: "1.5 PLAY" }, { canisters: replica.canisters, key, tab });
}

const untilItSays = (page, words) => page.locator("body", { hasText: words }).waitFor();

const overflowsSideways = (page) => page.locator("html").evaluate((root) => root.scrollWidth > root.clientWidth);

const PRESS = {
  mouse: (page, name) => button(page, name).click(),
  async keyboard(page, name) {
    const focused = button(page, name).and(page.locator(":focus-visible"));
    for (let stops = 0; (await focused.count()) === 0; stops += 1) {
      assert.ok(stops < 10, `Tab does not reach ${name}`);
      await page.keyboard.press("Tab");
    }
    const { outlineStyle, boxShadow } = await focused.evaluate((element) => {
      const { outlineStyle, boxShadow } = element.ownerDocument.defaultView.getComputedStyle(element);
      return { outlineStyle, boxShadow };
    });
    assert.ok(outlineStyle !== "none" || boxShadow !== "none", "the focus cannot be seen");
    await page.keyboard.press("Enter");
  },
};

for (const [device, press] of Object.entries(PRESS)) {
  describe(`by ${device}`, () => {
    test("Approve sends the write once, and the page says how it ended", async (t) => {
      const { gate, page, outcome } = await openTab(t, "mirror_pay", payment(5));
      assert.deepEqual(gate.updates(), []);
      await press(page, "Approve");
      const { write } = await outcome;
      assert.equal(write.state, "succeeded");
      assert.equal((await gate.result("write_status", { id: write.id })).approved_by, "page");

      await untilItSays(page, /succeeded/i);
      await page.reload();
      assert.equal(await page.getByRole("button").count(), 0);
      assert.deepEqual(amountsPaid(gate), [5]);
    });

    test("Decline sends nothing, and the page says so", async (t) => {
      const { gate, page, outcome } = await openTab(t, "mirror_pay", payment(5));
      await press(page, "Decline");
      const answer = await outcome;
      assertError(answer, "NOT_APPROVED");
      await untilItSays(page, /declined/i);
      assert.equal(await page.getByRole("button").count(), 0);
      assert.deepEqual([answer.write.state, gate.updates()], ["declined", []]);
    });
  });
}

test("keys that were meant for another window approve nothing", async (t) => {
  const { gate, page, outcome } = await openTab(t, "mirror_pay", payment(5));
  for (const key of ["y", "Space", "Enter"]) await page.keyboard.press(key);
  await button(page, "Decline").click();
  assertError(await outcome, "NOT_APPROVED");
  assert.deepEqual(gate.updates(), []);
});

test("a transfer opens with what moves, shows all that a form does, and moves just that", async (t) => {
  const owner = stranger();
  const to = accountText(owner, "2a");
  const args = { to, amount: "1.5 PLAY", created_at_time: `${Date.now()}000000` };
  const gate = await fund(await openPageGate(t, replica, { canisters: replica.canisters }), replica, replica.canisters.ledger);
  const { url, outcome } = await gate.askOnPage(TRANSFER, args);
  const { page, requested, complaints } = await visit(t, url);
  assert.match(await page.getByRole("heading", { level: 1 }).innerText(), /Send\s+1\.5 PLAY/);
  const shown = unspaced(await textOf(page));

  await button(page, "Approve").click();
  await outcome;
  assert.equal(await gate.balanceOf(owner, "2a"), 150_000_000n);
  assert.deepEqual([...new Set(requested.map((other) => new URL(other).origin))], [new URL(url).origin]);
  assert.deepEqual(complaints, []);

  const [call] = gate.updates();
  const { message, warnings } = await preview(await openWallet(t, replica), TRANSFER, args);
  const facts = [
    ...["0.0001 fee", to, warnings, call.canister, call.method, call.sender, new URL(gate.proxy.url).host],
    message.match(/^\([^]*?^\S*\)$/m)[0],
    createHash("sha256").update(call.arg).digest("hex"),
  ];
  for (const fact of facts) assert.ok(shown.includes(unspaced(fact)), `${fact} is not in ${shown}`);
});

test("a call too long for a form is shown whole", async (t) => {
  const memo = Array.from({ length: 8_000 }, (_, index) => `w${index}`).join("-");
  const { gate, page, outcome } = await openTab(t, "mirror_pay", payment(1, { memo }), { showsForms: true });
  assert.ok((await textOf(page)).includes(`"${memo}"`));
  assert.equal(await overflowsSideways(page), false);
  await button(page, "Approve").click();
  await outcome;
  assert.deepEqual([gate.forms, paymentIn(gate.updates()[0]).memo], [[], [memo]]);
});

describe("its look", () => {
  for (const [device, width] of [["phone", 360], ["desktop", 1280]]) {
    for (const colorScheme of ["light", "dark"]) {
      test(`passes axe-core on a ${colorScheme} ${device}, before and after the answer`, async (t) => {
        const { page } = await openTransfer(t, { colorScheme, viewport: { width, height: 720 } });
        const [red] = await page.locator("h1").evaluate((it) => globalThis.getComputedStyle(it).color.match(/\d+/g));
        assert.equal(red < 128 ? "light" : "dark", colorScheme);
        await page.evaluate(axe.source);
        const violations = () => page.evaluate(async () => (await globalThis.axe.run()).violations.map(({ id, nodes }) => [id, nodes[0].html]));
        assert.deepEqual([await violations(), await overflowsSideways(page)], [[], false]);
        await button(page, "Approve").click();
        await untilItSays(page, /succeeded/i);
        assert.deepEqual([await violations(), await overflowsSideways(page)], [[], false]);
      });
    }
  }
});

describe("hostile text", () => {
  const MARKUP = "</pre></dd></title><script>alert(1)</script><img src=/x><a href=/y>z</a><button>Approve</button>&lt;<!--";
  const HOSTILE = `${MARKUP}\n"'\u202e\u200b\u001b[2J`;

  async function assertInert({ page, url, requested }, expected = MARKUP) {
    const shown = await textOf(page);
    assert.ok(shown.includes(expected), shown);
    assert.doesNotMatch(shown, /(?![\n\t])[\p{Cc}\p{Cf}]/u);
    assert.equal(await page.locator("body script, img, a").count(), 0);
    assert.deepEqual(await page.getByRole("button").allInnerTexts(), ["Decline", "Approve"]);
    const scripts = ["/page.js", "/passkey.js", "/wallet.js"].map((it) => new URL(it, url).href);
    assert.deepEqual(new Set(requested), new Set([url, `${url}/status`, ...scripts]));
  }

  test("in an argument is only text, before and after the decision", async (t) => {
    const tab = await openTab(t, "mirror_pay", payment(1, { memo: HOSTILE }));
    await assertInert(tab);
    await button(tab.page, "Approve").click();
    await tab.outcome;
    assert.deepEqual(paymentIn(tab.gate.updates()[0]).memo, [HOSTILE]);
    await untilItSays(tab.page, /succeeded/i);
    assert.equal(await tab.page.locator("body script, img, a, button").count(), 0);
  });

  test("in any script reads as it was written, and cannot reorder its line", async (t) => {
    const { page } = await openTab(t, "mirror_pay", payment(1, { memo: "שלום עולם < नमस्ते दुनिया \u202e" }));
    const quoted = page.locator("pre bdi", { hasText: "שלום" });
    assert.equal(await quoted.innerText(), '"שלום עולם < नमस्ते दुनिया \\u{202e}"');
    assert.equal(await quoted.evaluate((it) => globalThis.getComputedStyle(it).unicodeBidi), "isolate");
  });

  test("in a consent message is only text, and comes after the arguments", async (t) => {
    const app = await replica.manager.deploy(consenting(saying(HOSTILE)));
    const tab = await openTab(t, "app_post", { note: "the real argument" }, { canisters: { app } });
    await assertInert(tab);
    assert.match(await textOf(tab.page), /the real argument[^]*The canister says[^]*script>alert/);
  });

  test("in a token's symbol does not become markup", async (t) => {
    const ledger = await replica.manager.deploy(stubLedger({ symbol: "<img src>" }));
    await assertInert(await openTab(t, TRANSFER, { to: "aaaaa-aa", amount: "123" }, { canisters: { ledger } }), "amount = 123");
  });
});

describe("another site that has learnt the URL", () => {
  async function visitSite(t, html) {
    const server = createServer((_, response) => response.writeHead(200, { "content-type": "text/html" }).end(html));
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close().closeAllConnections());
    return visit(t, `http://127.0.0.1:${server.address().port}`);
  }

  test("cannot frame the page", async (t) => {
    const { url } = await (await openPageGate(t, replica)).askOnPage("mirror_pay", payment(1));
    const { requested } = await visitSite(t, `<iframe src="${url}"></iframe>`);
    // The site has loaded, and so has its frame, which went no further than asking.
    assert.deepEqual(requested.filter((it) => it.startsWith(new URL(url).origin)), [url]);
  });

  test("cannot post an approval, even if it hides its origin", async (t) => {
    const { gate, url, page, outcome } = await openTab(t, "mirror_pay", payment(1));
    const form = `<form method="post" action="${url}"><button name="decision" value="approve">Win</button></form>`;
    for (const head of ["", '<meta name="referrer" content="no-referrer">']) {
      const site = await visitSite(t, head + form);
      const [response] = await Promise.all([site.page.waitForResponse(url), button(site.page, "Win").click()]);
      assert.ok(response.status() >= 400);
    }
    await button(page, "Decline").click();
    assertError(await outcome, "NOT_APPROVED");
    assert.deepEqual(gate.updates(), []);
  });
});
