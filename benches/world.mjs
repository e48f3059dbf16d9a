// @ts-check
// The sandbox and anvil that every server shares, each with a token of which one holder has the same balance.

import { Principal } from "@icp-sdk/core/principal";

import { Anvil, newAddress } from "../tests/e2e/support/anvil.mjs";
import { compiled } from "../tests/e2e/support/contracts.mjs";
import { management } from "../tests/e2e/support/replica.mjs";
import { BINARY, startSandbox } from "../tests/e2e/support/sandbox.mjs";
import { scratchEnvironment } from "../tests/e2e/support/scratch.mjs";
import { ledgerAt } from "../tests/e2e/support/tokens.mjs";

/**
 * @typedef {{ after: (undo: () => unknown) => void, diagnostic: (text: string) => void }} Scope What the test support needs of a test.
 * @typedef {Awaited<ReturnType<typeof startWorld>>} World
 */

/** @param {Scope} scope */
export async function startWorld(scope) {
  const sandbox = await startSandbox();
  scope.after(() => sandbox.stop());
  const account = { owner: Principal.selfAuthenticating(new Uint8Array(32)), subaccount: [] };
  const ledger = ledgerAt(sandbox, sandbox.canisters.ledger);
  await ledger.faucet(account);
  const balance = /** @type {bigint} */ (await ledger.icrc1_balance_of(account));
  if (balance === 0n) throw new Error("the faucet gave nothing");

  const anvil = new Anvil();
  await anvil.start();
  scope.after(() => anvil.stop());
  const holder = newAddress();
  const token = await anvil.deploy(compiled("Token").Token, ["BENCH", 8]);
  await token.write("mint", [holder, balance]);

  return {
    scope,
    sandbox,
    manager: management(sandbox),
    account,
    anvil,
    token,
    holder,
    balance,

    /**
     * @param {string} network
     * @param {string[]} args
     * @returns {import("./server.mjs").Launch}
     */
    chaingate: (network, args) => ({
      command: BINARY,
      args: ["--network", network, "--root-key", sandbox.rootKey, ...args],
      env: scratchEnvironment(scope),
    }),
  };
}
