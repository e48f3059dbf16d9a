// The soak's EVM chain: a user of a token that also takes signed payments (EIP-3009).

import assert from "node:assert/strict";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";

import { getAddress, keccak256, pad, parseSignature, slice, toEventSelector, toHex } from "viem";

import { newAddress } from "../support/anvil.mjs";
import { answerBehind } from "../support/bad-networks.mjs";
import { compiled } from "../support/contracts.mjs";
import { fundedPurse } from "../support/purse.mjs";
import { isBroadcast } from "../support/rpc-proxy.mjs";
import { authorization, domainOf } from "../support/typed-data.mjs";

const TRANSFER = toEventSelector("Transfer(address,address,uint256)");
/** Blocks after which anvil calls one finalized. */
const FINAL_AFTER = 65;
/** In blocks, for lag and for reorganisations. */
const DEEPEST = 3;
const PROMPT = /(rebroadcast|cancel|yes)[^\n]*: $/;

export async function openToken(t) {
  const purse = await fundedPurse(t);
  const { anvil } = purse;
  const usdc = await anvil.deploy(compiled("Finance").SignedDollar);
  await usdc.write("mint", [purse.address, 10n ** 12n]);
  purse.listed = { usdc };
  await purse.configure({ usdc: { approval: "within-limits", limits: { per_call: "5", per_day: "20", recipients: [] } } });
  const redeemed = new Map();
  let ahead = 0;

  /** With blocks after it, so that lag and reorganisations are of seconds and not of the whole jump. */
  async function advance(seconds) {
    await anvil.rpc("evm_increaseTime", seconds);
    await anvil.rpc("anvil_mine", 2 * DEEPEST);
    ahead += seconds;
  }
  await advance(0);

  return {
    user: purse,
    config: join(purse.env.HOME, "chaingate.toml"),
    token: { target: "usdc", method: "transfer", symbol: "USDC", decimals: 6, fee: 0n },
    payees: [newAddress(), newAddress()],
    stranger: newAddress(),
    transfer: (to, value) => ({ to, value }),
    authorization: (to, value) => authorization(domainOf(usdc), { from: purse.address, to, value }),
    advance,
    ahead: () => ahead,
    now: async () => Number((await anvil.rpc("eth_getBlockByNumber", "latest", false)).timestamp),

    sendIn(request) {
      const hash = isBroadcast(request) && keccak256(request.params[0]);
      return hash ? { id: hash, requestId: hash } : undefined;
    },

    async behind(forward, request, dice) {
      if (isBroadcast(request)) return { reply: await forward() };
      const [reply, current] = [await answerBehind(anvil, 1 + dice.below(DEEPEST), forward, request), await forward()];
      return { reply, differs: !isDeepStrictEqual(reply.result, current.result) };
    },

    /** Replaces the latest blocks, and `keeps` their transactions for later ones. Resolves to the hashes of those. */
    async reorganise(dice, keeps) {
      const [head, depth, hashes] = [await anvil.blockNumber(), 1 + dice.below(DEEPEST), []];
      for (let back = depth - 1; back >= 0; back--) {
        hashes.push(...(await anvil.rpc("eth_getBlockByNumber", toHex(head - BigInt(back)), false)).transactions);
      }
      if (hashes.length === 0) return hashes;
      const raws = await Promise.all(hashes.map((hash) => anvil.rpc("eth_getRawTransactionByHash", hash)));
      await anvil.rpc("anvil_reorg", depth, []);
      for (const raw of keeps ? raws : []) await anvil.rpc("eth_sendRawTransactionSync", raw);
      return hashes;
    },

    /** What the operator is told to do. It fails, and harmlessly, if the write has been settled meanwhile. */
    async unstick(id, dice) {
      // One whose nonce was taken waits only for that to be final.
      await anvil.rpc("anvil_mine", FINAL_AFTER, 0);
      return purse.type(["resolve", id], PROMPT, ...dice.pick([["rebroadcast"], ["cancel", "yes"]]));
    },

    /** The payee cashes a signature, which the token checks. */
    async redeem({ message: { from, to, value, validAfter, validBefore, nonce } }, signature) {
      const { v, r, s } = parseSignature(signature);
      const { transactionHash } = await usdc.write("transferWithAuthorization", [from, to, value, validAfter, validBefore, nonce, v, r, s]);
      redeemed.set(transactionHash, signature);
    },

    /** Those of `hashes` that are mined, and sent nothing to the user's own account. */
    async cancellations(hashes) {
      const sent = await Promise.all(hashes.map((hash) => anvil.rpc("eth_getTransactionByHash", hash)));
      const isCancellation = (it) => it?.blockNumber && getAddress(it.to) === purse.address && BigInt(it.value) === 0n && it.input === "0x";
      return sent.filter(isCancellation).map(({ hash }) => hash);
    },

    /** Pays from the user's account, and without chaingate. */
    payDirectly: (to, amount) => usdc.write("transfer", [to, amount], { from: purse.address }),

    async payments() {
      const logs = await anvil.rpc("eth_getLogs", { address: usdc.address, fromBlock: "0x0", topics: [TRANSFER, pad(purse.address)] });
      const payments = logs.map(({ transactionHash: hash, topics, data }) => ({ id: redeemed.get(hash) ?? hash, to: getAddress(slice(topics[2], 12)), amount: BigInt(data) }));
      const left = payments.reduce((rest, { amount }) => rest - amount, 10n ** 12n);
      assert.equal(await usdc.read("balanceOf", [purse.address]), left, "the node's logs do not add up to its balance");
      return payments;
    },
  };
}
