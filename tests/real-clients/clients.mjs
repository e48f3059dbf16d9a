// How each real client is pointed at the scripted model and started, past its first-run questions.

import { fileURLToPath } from "node:url";

import { toml } from "../e2e/support/toml.mjs";

const installed = (path) => fileURLToPath(new URL(`node_modules/${path}`, import.meta.url));
const [PROMPT, KEY] = ["Begin.", "scripted"];

/** `file` is what the client's own file holds before `chaingate install`. `prefix` starts the name of each of our tools. */
export const REAL_CLIENTS = {
  "claude-code": {
    program: installed(`@anthropic-ai/claude-code-linux-${process.arch}/claude`),
    prefix: "mcp__chaingate__",
    file: (url, home) => JSON.stringify({ hasCompletedOnboarding: true, theme: "dark", customApiKeyResponses: { approved: [KEY] }, projects: { [home]: { hasTrustDialogAccepted: true } } }),
    env: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" }),
    interactive: ["--permission-mode", "default", PROMPT],
    headless: ["--permission-mode", "default", "-p", PROMPT, "--allowedTools", "mcp__chaingate"],
  },
  codex: {
    program: installed(".bin/codex"),
    file: (url) => `model = "scripted"\nmodel_provider = "scripted"\n${toml({ model_providers: { scripted: { name: "scripted", base_url: `${url}/v1` } } })}`,
    env: () => ({}),
    interactive: ["--no-daemon", PROMPT],
    headless: ["exec", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox", PROMPT],
  },
  gemini: {
    program: installed(".bin/gemini"),
    prefix: "mcp_chaingate_",
    file: () => JSON.stringify({ security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } }, model: { name: "gemini-2.5-pro" }, privacy: { usageStatisticsEnabled: false } }),
    env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY, GEMINI_CLI_NO_RELAUNCH: "1" }),
    interactive: ["-i", PROMPT],
    headless: ["--yolo", "-p", PROMPT],
  },
  opencode: {
    program: installed(`opencode-linux-${process.arch}/bin/opencode`),
    prefix: "chaingate_",
    file: (url) => JSON.stringify({ model: "anthropic/scripted", provider: { anthropic: { options: { baseURL: `${url}/v1`, apiKey: KEY }, models: { scripted: {} } } } }),
    env: () => ({ OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_DISABLE_AUTOUPDATE: "1" }),
    interactive: ["--prompt", PROMPT],
    headless: ["run", PROMPT],
  },
};
