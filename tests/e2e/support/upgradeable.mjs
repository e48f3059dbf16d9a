// One logic contract behind each kind of proxy, with the means to swap it as its owner would.

import { encodeFunctionData, pad } from "viem/utils";

import { newAddress } from "./anvil.mjs";
import { compiled, openZeppelin } from "./contracts.mjs";

const { Logic, SlotProxy, SafeProxy, Diamond } = compiled("Proxies");

export const SLOTS = {
  eip1967: "0x360894a13ba1a3210667c828492db98dca3e2076cc3735a920a3ca505d382bbc",
  eip1822: "0xc5f16f0fcc639fa48a6947836d9850f504798523bf8c9a3a87d5876cf622bcf7",
  zeppelinOs: "0x7050c9e0f4ca769c69bd3a8ef740bc37934f8e2c036e5a723fd8ee048ed3f8c3",
  safe: pad("0x00"),
};
/** OpenZeppelin's proxies refuse to start without a first call. */
const FIRST_CALL = encodeFunctionData({ abi: Logic.abi, functionName: "version" });

export const deployLogic = (anvil, version) => anvil.deploy(Logic, [version]);
export const deployDiamond = async (anvil, facet) => asLogic(anvil, await anvil.deploy(Diamond, [facet]));

/** Each takes a node and the logic's address, and resolves to `{ proxy, upgrade(address) }`. */
export const PROXIES = {
  async "OpenZeppelin's ERC-1967 proxy"(anvil, logic) {
    const proxy = asLogic(anvil, await anvil.deploy(openZeppelin("ERC1967Proxy"), [logic, FIRST_CALL]));
    return { proxy, upgrade: (next) => proxy.write("upgradeToAndCall", [next, "0x"]) };
  },
  async "OpenZeppelin's beacon proxy"(anvil, logic) {
    const beacon = await anvil.deploy(openZeppelin("UpgradeableBeacon"), [logic, anvil.deployer]);
    const proxy = asLogic(anvil, await anvil.deploy(openZeppelin("BeaconProxy"), [beacon.address, "0x"]));
    return { proxy, upgrade: (next) => beacon.write("upgradeTo", [next]) };
  },
  "OpenZeppelin's transparent proxy": (anvil, logic) =>
    bySlot(anvil, SLOTS.eip1967, openZeppelin("TransparentUpgradeableProxy"), [logic, anvil.deployer, FIRST_CALL]),
  "an EIP-1822 proxy": (anvil, logic) => slotProxy(anvil, SLOTS.eip1822, logic),
  "a ZeppelinOS proxy": (anvil, logic) => slotProxy(anvil, SLOTS.zeppelinOs, logic),
  "a Safe's proxy": (anvil, logic) => bySlot(anvil, SLOTS.safe, SafeProxy, [logic]),
  "an EIP-1167 clone": (anvil, logic) =>
    byCode(anvil, logic, (digits) => `0x363d3d373d3d3d363d73${digits}5af43d82803e903d91602b57fd5bf3`),
  "an EIP-7702 account": (anvil, logic) => byCode(anvil, logic, (digits) => `0xef0100${digits}`),
};

export const slotProxy = (anvil, slot, logic) => bySlot(anvil, slot, SlotProxy, [slot, logic]);
export const fillSlot = (anvil, address, slot, logic) => anvil.rpc("anvil_setStorageAt", address, slot, pad(logic));

const asLogic = (anvil, { address }) => anvil.at(address, Logic.abi);

async function bySlot(anvil, slot, artifact, args) {
  const proxy = asLogic(anvil, await anvil.deploy(artifact, args));
  return { proxy, upgrade: (next) => fillSlot(anvil, proxy.address, slot, next) };
}

async function byCode(anvil, logic, code) {
  const proxy = asLogic(anvil, { address: newAddress() });
  const upgrade = (next) => anvil.rpc("anvil_setCode", proxy.address, code(next.slice(2)));
  await upgrade(logic);
  return { proxy, upgrade };
}
