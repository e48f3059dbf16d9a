// The real Gemini CLI.

import { setTimeout as sleep } from "node:timers/promises";

import { testJobs } from "./jobs.mjs";

testJobs("gemini", {
  async allow(session) {
    await session.screenWith(/Allow once/);
    await session.press("Enter");
  },
  waiting: /Waiting for approval on the page that has opened in your browser/,
  async cancel(session) {
    await session.press("Escape");
    await session.screenWith(/Request cancelled/);
    // It tells the server nothing, so the write is withdrawn only once nobody has followed it.
    await sleep(60_000);
  },
  unasked: /No browser could be opened/,
});
