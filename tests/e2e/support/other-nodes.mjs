// Hardhat's node and Ganache, with the interface of `Anvil`.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { getAddress } from "viem/utils";

import { Anvil } from "./anvil.mjs";
import { ROOT } from "./sandbox.mjs";

const resolve = createRequire(import.meta.url).resolve;

class NodeProgram extends Anvil {
  async start() {
    const probe = createServer().listen(0, "127.0.0.1");
    await once(probe, "listening");
    const { port } = probe.address();
    await once(probe.close(), "close");

    const env = { PATH: process.env.PATH, CI: "true", HARDHAT_DISABLE_TELEMETRY_PROMPT: "true" };
    const child = spawn(process.execPath, this.command(String(port)), { cwd: ROOT, env, stdio: ["ignore", "pipe", "ignore"] });
    const kill = () => child.kill("SIGKILL");
    process.once("exit", kill);
    const exited = once(child, "exit");
    this.stop = () => (kill(), exited);
    await new Promise((listening, fail) => {
      createInterface({ input: child.stdout }).on("line", (line) => line.includes(`127.0.0.1:${port}`) && listening());
      exited.then(([status]) => fail(new Error(`the node exited with status ${status}`)));
    });
    this.url = `http://127.0.0.1:${port}`;
    this.chainId = Number(await this.rpc("eth_chainId"));
    this.deployer = getAddress((await this.rpc("eth_accounts"))[0]);
  }

  rpc(method, ...params) {
    return super.rpc(this.named(method), ...params);
  }
}

export class Hardhat extends NodeProgram {
  command = (port) => [resolve("hardhat/internal/cli/cli.js"), "--config", join(ROOT, "fixtures/hardhat.config.cjs"), "node", "--hostname", "127.0.0.1", "--port", port];
  named = (method) => method.replace("anvil_", "hardhat_");
}

export class Ganache extends NodeProgram {
  command = (port) => [resolve("ganache/dist/node/cli.js"), "--host", "127.0.0.1", "--port", port, "--miner.defaultTransactionGasLimit", "estimate"];
  named = (method) => method.replace("anvil_set", "evm_setAccount");
}
