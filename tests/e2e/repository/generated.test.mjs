// The pages of the reference that are made from the binary and the schema. INSTA_UPDATE=always rewrites them.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { connect } from "../support/client.mjs";
import { openDao } from "../support/dao.mjs";
import { openDeveloper } from "../support/developer.mjs";
import { commands } from "../support/help.mjs";
import { ownPlay } from "../support/play.mjs";
import { openPurse } from "../support/purse.mjs";
import { fixture } from "../support/replica.mjs";
import { ROOT } from "../support/sandbox.mjs";
import { SCHEMA, keysOf } from "../support/schema.mjs";
import { scratchFile } from "../support/scratch.mjs";
import { toml } from "../support/toml.mjs";

const ICP = "ryjl3-tyaaa-aaaaa-aaaba-cai";

const code = (text) => `\`${text}\``;
const row = (cells) => `| ${cells.map((it) => it.replaceAll("|", "\\|")).join(" | ")} |`;
const table = (head, rows) => [row(head), `|${"---|".repeat(head.length)}`, ...rows.map(row)].join("\n");

function hold(name, ...parts) {
  const [path, text] = [join(ROOT, "docs/reference", name), `${["<!-- Generated: see CONTRIBUTING.md. -->", ...parts.filter(Boolean)].join("\n\n")}\n`];
  if (process.env.INSTA_UPDATE === "always") writeFileSync(path, text);
  assert.equal(readFileSync(path, "utf8"), text);
}

test("the commands are those of the help", async (t) => {
  const [serving, ...others] = await commands(t);
  const isShared = ([usage, text]) => serving.options.some((it) => it[0] === usage && it[1] === text);
  const options = (rows) => rows.length > 0 && table(["Option", "Meaning"], rows.map(([usage, text]) => [code(usage), text.replace(/=]/, "]")]));
  const example = (command) => command.example && `\`\`\`sh\n${command.example}\`\`\``;
  const section = (it) => [
    `## ${it.name}`,
    example(it),
    `${it.about}.${it.options.some(isShared) ? " It also takes [options of the server](#the-server), which its `--help` lists." : ""}`,
    options([...it.parameters, ...it.options.filter((option) => !isShared(option))]),
  ];
  hold("commands.md", "# Commands", "## The server", example(serving), "With no command, chaingate serves MCP on standard input and output.", options(serving.options), ...others.flatMap(section));
});

test("the tools are those that a client is given", async (t) => {
  const [purse, dao, developer] = [await openPurse(t), await openDao(t, await ownPlay(t), "sns"), await openDeveloper(t)];
  await developer.manager.reinstall(ICP, fixture("icp"));
  const paying = { evm: { key_file: scratchFile(t, "agent.key", "11".repeat(32)), allow_writes: true }, x402: { origins: [purse.proxy.url] }, chains: { dev: { rpc_url: purse.proxy.url, chain_id: 31337 } } };
  const servers = [await dao.serveWith(), await purse.serve(), await connect(t, ["--network", developer.play.url, "--config", scratchFile(t, "config.toml", toml(paying))]), await developer.serveWith({ icp: { id: ICP } })];
  const tools = new Map();
  for (const server of servers) {
    const targets = (await server.result("whoami")).targets.map(({ name }) => `${name}_`).filter((it) => it !== "x402_");
    for (const tool of await server.tools()) if (!targets.some((it) => tool.name.startsWith(it))) tools.set(tool.name, tool);
  }
  const section = ({ name, description, inputSchema: { properties, required = [] } }) => [
    `## ${name}`,
    description,
    Object.entries(properties).map(([key, it]) => `- ${code(key)}${required.includes(key) ? "" : ", optional"}${it.description ? `: ${it.description}` : ""}`).join("\n"),
  ];
  const opening = "These are the words that the model is given. Each method of a listed target is also a tool, named `<name>_<method>`.\nThe venues' tools are on their pages: [arcnow](../arcnow.md#tools) and [MineSwap](../mineswap.md#tools).";
  hold("tools.md", "# Tools", opening, ...[...tools.keys()].sort().flatMap((name) => section(tools.get(name))));
});

test("the config keys are those of the schema", () => {
  function kind({ enum: words, type, minimum, maximum, allOf }) {
    if (words) return words.map(code).join(", ");
    if (maximum) return `${minimum} to ${maximum.toLocaleString("en")}`;
    const name = allOf?.[0].$ref.split("/").at(-1) ?? type ?? "date";
    return { limits: "[limits](#limits)", string: "text", array: "list", object: "table", integer: "number", "string,array": "text or list" }[name] ?? name;
  }
  const rows = (keys) => table(["Key", "Value", "Meaning"], keys.filter(([path, it]) => it.description && !path.includes(".limits.")).map(([path, it]) => [code(path), kind(it), it.description]));
  const under = (...tables) => rows(keysOf().filter(([path]) => tables.includes(path.split(".")[0])));
  hold(
    "config.md",
    "# Config keys",
    "An amount is whole tokens, as text or a whole number. [Which file is read](environment.md#the-config-file) is on another page.\nAn editor with Taplo checks a file whose first line is `#:schema` and the path of [config.schema.json](config.schema.json).",
    under("read_only", "approve", "tools", "contacts"),
    ...Object.entries({ Limits: rows(keysOf(SCHEMA.definitions.limits)), "Internet Computer": under("ic", "canisters"), EVM: under("evm", "chains", "contracts", "x402"), Venues: under("venues", "pins") }).flatMap(([title, text]) => [`## ${title}`, text]),
  );
});
