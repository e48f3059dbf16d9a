// Remakes approval-page.png: a transfer of play money, as the built binary shows it, in light and dark.
//
//   node docs/approval-page.mjs

import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { crc32, deflateSync } from "node:zlib";

import { openPageGate, sharedBrowser } from "../tests/e2e/support/browser.mjs";
import { sharedReplica } from "../tests/e2e/support/gate.mjs";
import { startSandbox } from "../tests/e2e/support/sandbox.mjs";
import { fund } from "../tests/e2e/support/tokens.mjs";

const TRANSFER = { to: "k2t6j-2nvnp-4zjm3-25dtz-6xhaa-c7boj-5gayf-oj3xs-i43lp-teztq-6ae", amount: "1.5 PLAY" };

const replica = sharedReplica([], startSandbox);
const visit = sharedBrowser();

// The test runner is here only to start and stop things.
test("draw the approval page", async (t) => {
  const gate = await fund(await openPageGate(t, replica, { canisters: replica.canisters }), replica, replica.canisters.ledger);
  const { url } = await gate.askOnPage("ledger_icrc1_transfer", TRANSFER);

  const halves = [];
  for (const colorScheme of ["light", "dark"]) {
    const { page } = await visit(t, url, { colorScheme, viewport: { width: 680, height: 600 } });
    // A window as tall as the page, so that nothing that sticks to its edge covers the rest.
    await page.setViewportSize({ width: 680, height: await page.locator("html").evaluate((root) => root.scrollHeight) });
    halves.push(new Uint8Array(await page.screenshot()));
  }
  const { page } = await visit(t, "about:blank");
  writeFileSync(new URL("approval-page.png", import.meta.url), palettePng(await page.evaluate(sideBySide, halves)));
});

/** Runs in Chromium, which can decode a PNG. */
async function sideBySide(pngs) {
  const images = await Promise.all(pngs.map((png) => globalThis.createImageBitmap(new Blob([png]))));
  const [width, height] = [images[0].width * images.length, images[0].height];
  const canvas = new globalThis.OffscreenCanvas(width, height).getContext("2d");
  images.forEach((image, at) => canvas.drawImage(image, at * image.width, 0));
  return { width, height, rgba: canvas.getImageData(0, 0, width, height).data };
}

/** Keeps 256 colours, which more than halves the file. */
function palettePng({ width, height, rgba }) {
  const pixels = new Uint32Array(Uint8Array.from(rgba).buffer);
  const counts = new Map();
  for (const pixel of pixels) counts.set(pixel, (counts.get(pixel) ?? 0) + 1);

  // From the commonest down, a colour shares an entry that is near it, or else gets its own while there is room.
  const [palette, entries] = [[], new Map()];
  for (const [pixel, count] of [...counts].sort(([, one], [, other]) => other - one)) {
    const rgb = [...new Uint8Array(Uint32Array.of(pixel).buffer, 0, 3)];
    const distances = palette.map((entry) => Math.hypot(...entry.map((value, at) => value - rgb[at])));
    const nearest = Math.min(...distances);
    const isNew = palette.length < 256 && (nearest > 12 || count > 2_000);
    entries.set(pixel, isNew ? palette.push(rgb) - 1 : distances.indexOf(nearest));
  }

  // Each row starts with a zero, for "not filtered".
  const rows = Buffer.alloc((width + 1) * height);
  pixels.forEach((pixel, at) => (rows[at + Math.floor(at / width) + 1] = entries.get(pixel)));

  const word = (value) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  function chunk(type, data) {
    const body = Buffer.concat([Buffer.from(type), data]);
    return Buffer.concat([word(data.length), body, word(crc32(body))]);
  }
  const eightBitsIndexed = Buffer.of(8, 3, 0, 0, 0);
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    chunk("IHDR", Buffer.concat([word(width), word(height), eightBitsIndexed])),
    chunk("PLTE", Buffer.from(palette.flat())),
    chunk("IDAT", deflateSync(rows, { level: 9 })),
    chunk("IEND", Buffer.of()),
  ]);
}
