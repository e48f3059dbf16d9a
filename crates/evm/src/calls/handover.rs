//! Calls that hand over control, which no balance shows.

use alloy_primitives::Address;
use serde::{Deserialize, Serialize};

use super::safe::is_multi_send;
use super::tree::Decoded;

/// What a hand-over puts at stake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stake {
    Nothing,
    /// Whatever the contract holds or issues.
    Contract,
    /// Funds of the signer's, in no amount that can be read.
    Funds,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Handover {
    pub contract: Address,
    pub to: Option<Address>,
    /// Reads well before the contract's name.
    pub what: String,
    pub stake: Stake,
}

const OWNERSHIP: &str = "the ownership of";
const POSITIONS: &str = "control of your positions in";

/// Each signature, the argument that names who gets it, what that is, and what is at stake.
#[rustfmt::skip]
const KNOWN: [(&str, Option<usize>, &str, Stake); 21] = [
    ("addOwnerWithThreshold(address,uint256)", Some(0), "a place among the owners of", Stake::Funds),
    ("swapOwner(address,address,address)", Some(2), "a place among the owners of", Stake::Funds),
    ("removeOwner(address,address,uint256)", None, "more say to the other owners of", Stake::Funds),
    ("changeThreshold(uint256)", None, "a new threshold for the owners of", Stake::Funds),
    ("enableModule(address)", Some(0), "full control of", Stake::Funds),
    ("setGuard(address)", Some(0), "a veto on every transaction of", Stake::Funds),
    ("setModuleGuard(address)", Some(0), "a veto on the modules of", Stake::Funds),
    ("setFallbackHandler(address)", Some(0), "the power to sign for", Stake::Funds),
    ("approveHash(bytes32)", None, "your yes to an unseen transaction of", Stake::Funds),
    ("transferOwnership(address)", Some(0), OWNERSHIP, Stake::Contract),
    ("renounceOwnership()", None, "to nobody, for good, the ownership of", Stake::Contract),
    ("grantRole(bytes32,address)", Some(1), "a role in", Stake::Contract),
    ("changeAdmin(address)", Some(0), "the power to upgrade", Stake::Contract),
    ("upgradeTo(address)", Some(0), "the running of", Stake::Contract),
    ("upgradeToAndCall(address,bytes)", Some(0), "the running of", Stake::Contract),
    ("delegate(address)", Some(0), "your votes in", Stake::Nothing),
    ("allow(address,bool)", Some(0), POSITIONS, Stake::Funds),
    ("setAuthorization(address,bool)", Some(0), POSITIONS, Stake::Funds),
    ("setOperator(address,bool)", Some(0), POSITIONS, Stake::Funds),
    ("setRelayerApproval(address,address,bool)", Some(1), POSITIONS, Stake::Funds),
    ("approveDelegation(address,uint256)", Some(0), "leave to borrow in your name from", Stake::Funds),
];

impl Handover {
    pub fn of_ownership(contract: Address, to: Address) -> Self {
        Self {
            contract,
            to: Some(to),
            what: OWNERSHIP.to_owned(),
            stake: Stake::Contract,
        }
    }

    /// `None` unless `call` is one.
    pub fn read(call: &Decoded, is_listed: impl Fn(Address) -> bool) -> Option<Self> {
        if call.is_delegated && !is_multi_send(call, is_listed) {
            let what = "full control, by a delegate call, of".to_owned();
            return Some(Self {
                contract: call.from,
                to: Some(call.to),
                what,
                stake: Stake::Funds,
            });
        }
        let (_, to, what, stake) = KNOWN.iter().find(|it| it.0 == call.signature)?;
        let clears = call.name().starts_with("set") && call.address(0) == Some(Address::ZERO);
        let revokes = clears
            || call.ends_in_false()
            || (call.name() == "approveDelegation" && call.number(1) == Some(0_u8.into()));
        (!revokes).then(|| Self {
            contract: call.to,
            to: to.and_then(|at| call.address(at)),
            what: (*what).to_owned(),
            stake: *stake,
        })
    }
}
