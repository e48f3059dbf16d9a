// The real opencode.

import assert from "node:assert/strict";

import { testJobs } from "./jobs.mjs";

testJobs("opencode", {
  // It shows only calls and the model's words, so the model is told at once.
  async allow(session) {
    await session.screenWith(/chaingate_write_status/);
    assert.match(session.model.results[0], /Tell them now to approve it on the page that has opened in their browser/);
  },
  waiting: /chaingate_write_status \[id=\w+, wait=45]/,
  follows: true,
  cancel: (session) => session.press("Escape", "Escape"),
  unasked: /No browser could be opened/,
});
