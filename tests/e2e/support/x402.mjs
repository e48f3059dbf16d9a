// A paid API: x402's own Express middleware, with its own facilitator settling on anvil.

import { once } from "node:events";

import { x402Facilitator } from "@x402/core/facilitator";
import { toFacilitatorEvmSigner } from "@x402/evm";
import { ExactEvmScheme as Settler } from "@x402/evm/exact/facilitator";
import { ExactEvmScheme as Pricer } from "@x402/evm/exact/server";
import { paymentMiddleware, x402ResourceServer } from "@x402/express";
import express from "express";
import { createWalletClient, http, publicActions } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { foundry } from "viem/chains";

import { newAddress } from "./anvil.mjs";
import { compiled } from "./contracts.mjs";
import { openEvmGate } from "./evm-gate.mjs";

const NETWORK = "eip155:31337";

/**
 * Gives `{ gate, usdc, origin, seller, payments, fetch, earned, before }`. Every path under /paid costs 0.01 USDC, and
 * under /stranger it pays someone who is not listed. `before` holds handlers that run ahead of the middleware.
 */
export async function openShopfront(t, anvil, { settings, ...options } = {}) {
  const [account, seller, payments, before] = [await anvil.newAccount(), newAddress(), [], []];
  const usdc = await anvil.deploy(compiled("Finance").SignedDollar);
  await usdc.write("mint", [account.address, 10_000_000n]);

  const relayer = privateKeyToAccount((await anvil.newAccount()).privateKey);
  const client = createWalletClient({ account: relayer, chain: foundry, transport: http(anvil.url), pollingInterval: 10, cacheTime: 0 }).extend(publicActions);
  const facilitator = new x402Facilitator().register(NETWORK, new Settler(toFacilitatorEvmSigner({ ...client, address: relayer.address })));
  const inProcess = { verify: (...args) => facilitator.verify(...args), settle: (...args) => facilitator.settle(...args), getSupported: async () => facilitator.getSupported() };
  const priced = (payTo, asset = usdc.address) => ({ accepts: { scheme: "exact", network: NETWORK, payTo, price: { amount: "10000", asset, extra: { name: "USD Coin", version: "1" } } } });
  const routes = { "/paid/*": priced(seller), "/stranger/*": priced(newAddress()), "/other-token/*": priced(seller, newAddress()) };

  const app = express();
  app.use((request, response, next) => {
    const payment = request.get("payment-signature");
    if (payment) payments.push(JSON.parse(atob(payment)).payload);
    (before[0] ?? (() => next()))(request, response, next, payment);
  });
  app.use(paymentMiddleware(routes, new x402ResourceServer(inProcess).register(NETWORK, new Pricer())), express.json());
  app.get("/away", (request, response) => response.redirect(request.query.to));
  app.get("/paid/broken", (_, response) => response.status(500).send("broken"));
  app.use(({ path, body }, response) => response.json({ path, body }));
  const server = app.listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");

  const origin = `http://127.0.0.1:${server.address().port}`;
  const limits = { per_call: "0.05", per_day: "1", recipients: [seller] };
  const contracts = { usdc: { ...usdc, approval: "within-limits", limits, ...settings } };
  const gate = await openEvmGate(t, anvil, { account, contracts, tables: { x402: { origins: [origin] } }, ...options });
  const fetch = (path, rest) => ["x402_fetch", { url: origin + path, max_amount: "0.01 USDC", ...rest }];
  return { gate, usdc, origin, seller, payments, before, fetch, earned: () => usdc.read("balanceOf", [seller]) };
}
