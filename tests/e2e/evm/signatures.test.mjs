// `sign_typed_data`. Each signature is compared with viem's, and redeemed on the real contract.

import assert from "node:assert/strict";
import { test } from "node:test";

import { concat, keccak256, parseEther, parseSignature } from "viem";

import { CHAIN_ID, newAddress, sharedAnvil } from "../support/anvil.mjs";
import { YES } from "../support/client.mjs";
import { compiled, safe, uniswapV4Periphery } from "../support/contracts.mjs";
import { assertEvmRefused, openEvmGate } from "../support/evm-gate.mjs";
import { ZERO, deployMarket, dollars } from "../support/market.mjs";
import { needs } from "../support/node-programs.mjs";
import { preview, readForm } from "../support/tokens.mjs";
import { LATER, authorization, byViem, domainOf, permit, signing, typedData } from "../support/typed-data.mjs";
import { assertSucceeded, leftToday } from "../support/wallet.mjs";

let market;
const anvil = sharedAnvil(async (node) => (market = await deployMarket(node)));
const [alice, stranger] = [newAddress(), newAddress()];
const LIMITS = { per_call: "100", per_day: "200", recipients: ["alice"], spenders: ["router", "permit2"] };

async function open(t, { limits = LIMITS, account, contracts, ...settings } = {}) {
  account ??= await anvil.newAccount();
  const usdc = await anvil.deploy(compiled("Finance").SignedDollar);
  await usdc.write("mint", [account.address, dollars(1_000)]);
  const listed = { usdc: { ...usdc, ...(limits && { limits }), ...settings }, router: market.v2, permit2: market.permit2, ...contracts };
  const gate = await openEvmGate(t, anvil, { account, contracts: listed, tables: { contacts: { alice } } });
  /** Resolves to the form, and the signature once it is known to be viem's. */
  async function sign(target, typed) {
    const { form, answer } = await gate.ask(...signing(target, typed));
    const signed = await answer(YES);
    assertSucceeded(signed);
    assert.equal(signed.result.signature, await byViem(account, typed));
    return { ...readForm(form), signature: signed.result.signature };
  }
  return { gate, usdc, sign, me: account.address, router: market.v2.address };
}

test("an ERC-2612 permit is an allowance, counted once", async (t) => {
  const { gate, usdc, sign, me, router } = await open(t);
  const { headline, fact, warnings, signature } = await sign("usdc", permit(domainOf(usdc), { owner: me, spender: router, value: dollars(60) }));
  assert.deepEqual([headline, fact("Grants"), warnings], ["Sign a permit to spend 60 USDC", `60 USDC to ${router} (router), with no expiry`, ""]);
  assert.match(fact("Valid"), /^until 2096-/);
  assert.deepEqual([await leftToday(gate, "usdc"), gate.proxy.broadcasts()], ["140 USDC", []]);
  const { v, r, s } = parseSignature(signature);
  assertSucceeded(await gate.approve("usdc_permit", { owner: me, spender: router, value: String(dollars(60)), deadline: String(LATER), v: Number(v), r, s }));
  assert.deepEqual([await usdc.read("allowance", [me, router]), await leftToday(gate, "usdc")], [dollars(60), "140 USDC"]);
  const { writes } = JSON.parse((await gate.chaingate("history", "--json")).stdout);
  assert.deepEqual([writes[1].method, writes[1].state], ["sign Permit", "succeeded"]);
});

test("an EIP-3009 authorization is a payment", async (t) => {
  const { gate, usdc, sign, me } = await open(t, { approval: "within-limits" });
  const typed = authorization(domainOf(usdc), { from: me, to: alice, value: dollars(25) });
  const { fact, signature } = await sign("usdc", typed);
  assert.deepEqual([fact("Pays"), fact("To"), await leftToday(gate, "usdc")], ["25 USDC", `${alice} (alice)`, "175 USDC"]);
  const [{ v, r, s }, { validBefore, nonce }] = [parseSignature(signature), typed.message];
  await usdc.write("transferWithAuthorization", [me, alice, dollars(25), 0n, validBefore, nonce, v, r, s]);
  assert.equal(await usdc.read("balanceOf", [alice]), dollars(25));
});

test("Permit2's allowances and transfers are spends", async (t) => {
  const { gate, usdc, sign, me, router } = await open(t);
  const [{ permit2 }, domain] = [market, domainOf(market.permit2, { name: "Permit2" })];
  await usdc.write("approve", [permit2.address, dollars(1_000)], { from: me });
  const PermitDetails = "address token, uint160 amount, uint48 expiration, uint48 nonce";
  const details = (whole, nonce = 0) => ({ token: usdc.address, amount: dollars(whole), expiration: Number(LATER), nonce });
  const single = (spender) => typedData(domain, { PermitSingle: "PermitDetails details, address spender, uint256 sigDeadline", PermitDetails }, { details: details(30), spender, sigDeadline: LATER });
  const first = await sign("permit2", single(router));
  assert.match(first.fact("Grants"), /^30 USDC to \w+ \(router\), until 2096-.*, through Permit2$/);
  await permit2.write("permit", [me, single(router).message, first.signature]);
  assert.equal((await permit2.read("allowance", [me, usdc.address, router]))[0], dollars(30));
  await assertEvmRefused(gate, "RECIPIENT_NOT_ALLOWED", ...signing("permit2", single(stranger)));

  const both = (...wholes) => typedData(domain, { PermitBatch: "PermitDetails[] details, address spender, uint256 sigDeadline", PermitDetails }, { details: wholes.map((it, at) => details(it, at + 1)), spender: router, sigDeadline: LATER });
  await assertEvmRefused(gate, "TX_CAP_EXCEEDED", ...signing("permit2", both(60, 60)));
  await permit2.write("permit", [me, both(1, 2).message, (await sign("permit2", both(1, 2))).signature]);

  const types = { PermitTransferFrom: "TokenPermissions permitted, address spender, uint256 nonce, uint256 deadline", TokenPermissions: "address token, uint256 amount" };
  const transfer = typedData(domain, types, { permitted: { token: usdc.address, amount: dollars(40) }, spender: router, nonce: 7n, deadline: LATER });
  const { signature } = await sign("permit2", transfer);
  await anvil.rpc("anvil_setBalance", router, "0xffffffffffffffff");
  const transfers = anvil.at(permit2.address, uniswapV4Periphery("ISignatureTransfer").abi);
  await transfers.write("permitTransferFrom", [transfer.message, { to: router, requestedAmount: dollars(40) }, me, signature], { from: router });
  assert.deepEqual([await usdc.read("balanceOf", [router]), await leftToday(gate, "usdc")], [dollars(40), "127 USDC"]);
});

test("a Safe transaction is decoded, simulated and limited, for one of two owners who has no coins", needs("eth_simulateV1"), async (t) => {
  const owners = [await anvil.newAccount(0n), await anvil.newAccount()];
  const own = anvil.at((await anvil.deploy(safe("proxies/SafeProxy"), [market.safeLogic.address])).address, market.safeLogic.abi);
  await own.write("setup", [owners.map(({ address }) => address), 2, ZERO, "0x", ZERO, ZERO, 0, ZERO]);
  const { gate, usdc, sign } = await open(t, { account: owners[0], contracts: { safe: own } });
  await usdc.write("mint", [own.address, dollars(500)]);
  const SafeTx = "address to, uint256 value, bytes data, uint8 operation, uint256 safeTxGas, uint256 baseGas, uint256 gasPrice, address gasToken, address refundReceiver, uint256 nonce";
  const plain = { value: 0n, operation: 0, safeTxGas: 0n, baseGas: 0n, gasPrice: 0n, gasToken: ZERO, refundReceiver: ZERO, nonce: 0n };
  const safeTx = ({ to, data }, changes) => typedData(domainOf(own, {}), { SafeTx }, { to, data, ...plain, ...changes });
  const paying = (to, changes) => safeTx(usdc.call("transfer", [to, dollars(70)]), changes);

  await assertEvmRefused(gate, "RECIPIENT_NOT_ALLOWED", ...signing("safe", paying(stranger)));
  await assertEvmRefused(gate, "SPEND_UNKNOWN", ...signing("safe", safeTx(own.call("addOwnerWithThreshold", [stranger, 1n]))));
  await assertEvmRefused(gate, "INVALID_ARGUMENT", ...signing("safe", paying(alice, { gasPrice: 1n })));
  // It changes nothing today, and would grant as much again once the first is used.
  await anvil.rpc("anvil_setBalance", own.address, "0xffffffffffffffff");
  await usdc.write("approve", [stranger, dollars(90)], { from: own.address });
  await assertEvmRefused(gate, "RECIPIENT_NOT_ALLOWED", ...signing("safe", safeTx(usdc.call("approve", [stranger, dollars(90)]))));
  const { headline, fact, message, signature } = await sign("safe", paying(alice));
  assert.deepEqual([headline, fact("Pays"), await leftToday(gate, "usdc")], ["Sign for the Safe: Send 70 USDC to alice", "70 USDC, from safe", "130 USDC"]);
  assert.match(message, /a call of transfer[^]*\nnonce: 0\n/);

  const signatures = [signature, await byViem(owners[1], paying(alice))];
  if (BigInt(owners[0].address) > BigInt(owners[1].address)) signatures.reverse();
  const { to, data } = paying(alice).message;
  await own.write("execTransaction", [to, 0n, data, 0, 0n, 0n, 0n, ZERO, ZERO, concat(signatures)]);
  assert.equal(await usdc.read("balanceOf", [alice]), dollars(70));
  assert.match((await assertEvmRefused(gate, "INVALID_ARGUMENT", ...signing("safe", paying(alice)))).message, /has used nonce 0/);
});

test("any other type asks and is shown whole, or is SPEND_UNKNOWN under limits", async (t) => {
  const types = { Order: "Leg[2] legs, string note, int64[] ticks, bytes extra, bool firm", Leg: "address token, uint256 amount" };
  const legs = [{ token: alice, amount: 2n ** 200n }, { token: stranger, amount: 1n }];
  const order = (token) => typedData({ ...domainOf(token), salt: keccak256("0x") }, types, { legs, note: "a\n```\u202e", ticks: [-5n], extra: "0x00ff", firm: true });
  const free = await open(t, { limits: null });
  const { fact, warnings, message } = await free.sign("usdc", order(free.usdc));
  assert.equal(fact("Pays"), "unknown");
  assert.match(warnings, /not known/);
  assert.match(message, /amount: 1_606_938_044_[^]*\[0\]: -5[^]*0x00ff[^]*salt: 0xc5d2/);
  assert.doesNotMatch(message, /\u202e/);
  const limited = await open(t);
  await assertEvmRefused(limited.gate, "SPEND_UNKNOWN", ...signing("usdc", order(limited.usdc)));
});

test("what is refused before anyone is asked", async (t) => {
  const { gate, usdc, me, router } = await open(t);
  const good = (changes, domain) => permit({ ...domainOf(usdc), ...domain }, { owner: me, spender: router, value: dollars(1), ...changes });
  const retyped = (types) => ({ ...good(), types: { ...good().types, ...types } });
  const cases = [
    ["RECIPIENT_NOT_ALLOWED", /spender/, good({ spender: stranger })],
    ["RECIPIENT_NOT_ALLOWED", /recipient/, authorization(domainOf(usdc), { from: me, to: router, value: 1n })],
    ["TX_CAP_EXCEEDED", /101 USDC/, good({ value: dollars(101) })],
    ["UNLIMITED_APPROVAL", /without limit/, good({ value: 2n ** 256n - 1n })],
    ["INVALID_ARGUMENT", /in the past/, good({ deadline: 1_000n })],
    ["INVALID_ARGUMENT", /must be the signer/, good({ owner: alice })],
    ["INVALID_ARGUMENT", /used elsewhere/, good({}, { verifyingContract: market.usdc.address })],
    ["INVALID_ARGUMENT", /used elsewhere/, good({}, { chainId: CHAIN_ID + 1 })],
    ["INVALID_ARGUMENT", /used elsewhere/, good({}, { chainId: undefined })],
    ["INVALID_ARGUMENT", /name and version/, good({}, { version: "2" })],
    ["INVALID_ARGUMENT", /harmless/, good({ harmless: "true" })],
    ["INVALID_ARGUMENT", /string/, good({ value: 1e18 })],
    ["INVALID_ARGUMENT", /bare hash/, { hash: keccak256("0x") }],
    ["INVALID_ARGUMENT", /EIP712Domain/, retyped({ EIP712Domain: [{ name: "name", type: "string" }] })],
    ["INVALID_ARGUMENT", /not both/, retyped({ address: [{ name: "a", type: "bool" }] })],
    ["LIMIT_EXCEEDED", /hold themselves/, retyped({ Permit: [{ name: "next", type: "Permit[]" }] })],
  ];
  for (const [code, words, typed] of cases) assert.match((await assertEvmRefused(gate, code, ...signing("usdc", typed))).message, words);
  await assertEvmRefused(gate, "INVALID_ARGUMENT", ...signing("dev", good()));
  await preview(gate, ...signing("usdc", good()));
  assert.equal(await leftToday(gate, "usdc"), "200 USDC");

  const narrow = await open(t, { methods: ["transfer"], account: await anvil.newAccount(parseEther("1")) });
  await assertEvmRefused(narrow.gate, "TARGET_NOT_LISTED", ...signing("usdc", permit(domainOf(narrow.usdc), { owner: narrow.me, spender: router, value: 1n })));
});
