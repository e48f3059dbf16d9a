// The user's browser, in two halves: a BROWSER command that notes each URL, and Chromium to visit it.

import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { openGate } from "./gate.mjs";
import { keep } from "./leaks.mjs";
import { loopback } from "./sandbox.mjs";
import { scratchEnvironment, scratchFolder } from "./scratch.mjs";
import { learn } from "./secrets.mjs";

const OFFLINE = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-quic",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
];

/** Calls `check` until it gives something, and resolves to that. */
export async function eventually(what, check) {
  const deadline = performance.now() + 30_000;
  while (performance.now() < deadline) {
    const found = await check();
    if (found) return found;
    await sleep(25);
  }
  assert.fail(`waited in vain for ${what}`);
}

/**
 * Gives `{ command, urls }`. Like some real launchers, the command prints its URL on both streams.
 * On the server's stdout that would spoil the next message, since no newline follows it.
 * `ending` is the shell line that it ends with.
 */
export function browserCommand(t, { name = "browser", ending = "exit 0" } = {}) {
  const folder = scratchFolder(t);
  const [command, log] = [join(folder, name), join(folder, "urls")];
  const lines = ["#!/bin/sh", "for url; do :; done", 'printf %s "$url"', 'echo "$url" >&2', `echo "$url" >>'${log}'`, ending];
  writeFileSync(log, "");
  writeFileSync(command, `${lines.join("\n")}\n`, { mode: 0o700 });

  function urls() {
    const opened = readFileSync(log, "utf8").split("\n").slice(0, -1);
    for (const url of opened) learn("page secret", secretOf(url));
    return opened;
  }
  return { command, urls };
}

/**
 * A gate with a browser and, unless `showsForms` is set, no forms. It also has `urls()`, and
 * `askOnPage`, which makes a call and resolves to `{ url, outcome }` once the browser is opened.
 * `variables` replace BROWSER in its environment.
 */
export async function openPageGate(t, replica, { browser = browserCommand(t), variables, ...options } = {}) {
  const env = { ...scratchEnvironment(t), ...(variables ?? { BROWSER: browser.command }) };
  const gate = await openGate(t, replica, { showsForms: false, env, ...options });

  async function askOnPage(tool, args, callOptions) {
    const earlier = browser.urls().length;
    const outcome = gate.call(tool, args, callOptions);
    const unasked = outcome.then((answer) => assert.fail(`no page was opened: ${JSON.stringify(answer)}`));
    const url = await Promise.race([eventually("the browser", () => browser.urls()[earlier]), unasked]);
    loopback(url);
    return { url, outcome };
  }
  return Object.assign(gate, { askOnPage, urls: browser.urls });
}

/** Resolves to the answer of `write_status` once the write is in that state. */
export function statusOnce(gate, id, state) {
  return eventually(`the write to be ${state}`, async () => {
    const status = await gate.call("write_status", { id });
    return status.write?.state === state && status;
  });
}

export const secretOf = (url) => new URL(url).pathname.slice(1);

/** Posts what the page's own button would. */
export async function decide(url, decision) {
  const response = await fetch(url, {
    method: "POST",
    headers: { origin: new URL(url).origin },
    body: new URLSearchParams({ decision }),
  });
  const [body] = keep("page", url, await response.text());
  return { status: response.status, body };
}

/** Firefox would otherwise ask Mozilla for updates and lists. */
const NO_WAY_OUT = { "network.proxy.type": 1, "network.proxy.socks": "127.0.0.1", "network.proxy.socks_port": 1, "network.proxy.socks_remote_dns": true };

/** A command that runs `program` after the words of `asUser`, with a profile that that user can make. */
function wrapped(t, asUser, program) {
  const [path, words] = [join(scratchFolder(t), "chromium"), [...asUser, program].map((it) => `'${it}'`).join(" ")];
  writeFileSync(path, `#!/bin/sh\nexec ${words} "$@" --user-data-dir=/home/agent/profile\n`, { mode: 0o700 });
  return path;
}

async function launch(t, isDark, asUser) {
  if (process.env.FIREFOX) {
    const { firefox } = await import("playwright-core");
    const firefoxUserPrefs = { ...NO_WAY_OUT, "layout.css.prefers-color-scheme.content-override": isDark ? 0 : 1 };
    return firefox.launch({ channel: "moz-firefox", executablePath: process.env.FIREFOX, firefoxUserPrefs });
  }
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert.ok(executablePath, "Chromium is needed: put `chromium` on the PATH, or its path in CHROMIUM");
  // Playwright takes a second to load, which the tests that need no window are spared.
  const { chromium } = await import("playwright-core");
  return chromium.launch({ executablePath: asUser ? wrapped(t, asUser, executablePath) : executablePath, args: OFFLINE });
}

/**
 * One Chromium for a whole file, or the Firefox whose path is in FIREFOX. Gives `visit(t, url, contextOptions)`, which resolves to a new tab as
 * `{ page, requested, complaints }`: every URL that it asked for, and all that reached its console.
 * `asUser` gives the words that run it as the agent's user of a machine.
 */
export function sharedBrowser(asUser) {
  const browsers = [];
  after(() => Promise.all(browsers.map(async (browser) => (await browser).close())));

  return async function visit(t, url, options) {
    // Firefox takes its theme only as it starts.
    const isDark = Boolean(process.env.FIREFOX) && options?.colorScheme === "dark";
    const page = await (await (browsers[Number(isDark)] ??= launch(t, isDark, asUser?.()))).newPage(options);
    t.after(() => page.close());
    const [requested, complaints] = [[], []];
    page.on("request", (request) => requested.push(request.url()));
    page.on("console", (message) => complaints.push(message.text()));
    await page.goto(url);
    // A file leads on to the page.
    if (url.startsWith("file:")) await page.waitForURL(/^http:/);
    // The other sites that tests serve are at a bare origin, and are given the secret.
    if (secretOf(url)) keep("page", t.name, await page.content());
    return { page, requested, complaints };
  };
}
