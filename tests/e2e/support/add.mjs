// A new user's home folder for `chaingate add`, with a stand-in for Sourcify.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";

import { connect } from "./client.mjs";
import { run } from "./command.mjs";
import { listen } from "./interception.mjs";
import { writeUnder } from "./project.mjs";
import { scratchEnvironment } from "./scratch.mjs";
import { MARKER } from "./secrets.mjs";

/** Records each request as `{ chainId, address, fields }`. A contract is unverified until it is said otherwise. */
async function startSourcify(t) {
  const requests = [];
  const replies = new Map();

  const origin = await listen(t, async (incoming, outgoing) => {
    const { pathname, searchParams } = new URL(incoming.url, origin);
    const [, chainId, address = ""] = pathname.match(/^\/server\/v2\/contract\/(\d+)\/(0x[0-9a-fA-F]{40})$/) ?? [];
    const request = { chainId, address: address.toLowerCase(), fields: searchParams.get("fields")?.split(",") ?? [] };
    requests.push(request);
    const unverified = { status: 404, body: JSON.stringify({ match: null, creationMatch: null, runtimeMatch: null, chainId, address }) };
    const { status, body, headers } = replies.get(request.address)?.(request) ?? unverified;
    outgoing.writeHead(status, { "content-type": "application/json", ...headers }).end(body);
  });

  return {
    url: `${origin.replace("//", `//user:${MARKER}@`)}/server`,
    requests,
    /** Gives `{ status, body, headers }` for an address. */
    answer: (address, reply) => replies.set(address.toLowerCase(), () => reply),

    /** `implementations` are the addresses that Sourcify believes a proxy to have. */
    verify({ address, abi }, implementations = []) {
      const isProxy = implementations.length > 0;
      const proxyResolution = { isProxy, proxyType: isProxy ? "EIP1967Proxy" : null, implementations: implementations.map((address) => ({ address })) };
      replies.set(address.toLowerCase(), ({ chainId, fields }) => {
        const asked = Object.entries({ abi, proxyResolution }).filter(([field]) => fields.includes(field));
        const matches = { match: "exact_match", creationMatch: "exact_match", runtimeMatch: "exact_match" };
        return { status: 200, body: JSON.stringify({ ...Object.fromEntries(asked), ...matches, chainId, address }) };
      });
    },
  };
}

/** `content` is the user's own config file. Without it there is none. */
export async function openHome(t, content) {
  const sourcify = await startSourcify(t);
  const env = { ...scratchEnvironment(t), CHAINGATE_SOURCIFY_URL: sourcify.url };
  const folder = join(env.XDG_CONFIG_HOME, "chaingate");
  const config = join(folder, "config.toml");
  if (content !== undefined) writeUnder(folder, "config.toml", content);

  const chaingate = (...args) => run(t, args, { env });

  /** Every file in the home folder, with its content. */
  function files() {
    const paths = readdirSync(env.HOME, { recursive: true }).map((name) => join(env.HOME, name));
    return Object.fromEntries(paths.filter((path) => statSync(path).isFile()).map((path) => [path, readFileSync(path, "latin1")]));
  }

  return {
    sourcify,
    env,
    folder,
    config,
    chaingate,
    files,
    text: () => readFileSync(config, "utf8"),
    serve: (args) => connect(t, args, { env }),

    /** Resolves to all that a successful `add` printed. */
    async add(...args) {
      const { status, stdout, stderr } = await chaingate("add", ...args);
      assert.equal(status, 0, stdout + stderr);
      return stdout + stderr;
    },

    /** Resolves to the explanation of an `add` that must fail with no file written. */
    async refusal(...args) {
      const earlier = files();
      const { status, stdout, stderr } = await chaingate("add", ...args);
      assert.ok([1, 2].includes(status), `status ${status}: ${stdout}${stderr}`);
      assert.deepEqual(files(), earlier);
      return stderr;
    },
  };
}
