//! The lasting rights that a call gives: allowances, leave to move NFTs, and control.

use std::collections::{BTreeMap, BTreeSet};

use alloy_primitives::Address;
use chaingate_core::json::pairs;
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Result};
use futures_util::future::try_join_all;
use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

use super::assets::Assets;
use super::underlying::balance;
use crate::asset::{Asset, Right};
use crate::calls::Decoded;
use crate::calls::handover::{Handover, Stake};
use crate::rpc::chain::Chain;
use crate::rpc::token;
use crate::simulation::effects::{Effects, Operator, Owners};
use crate::simulation::intent::Intent;

/// An allowance this large has no limit, whatever the token's supply.
pub const UNLIMITED_BITS: u64 = 128;
const PERMIT2_APPROVE: &str = "approve(address,address,uint160,uint48)";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grant {
    /// The allowance that will stand.
    pub amount: BigUint,
    /// Only the increase, where the call adds to what is there.
    pub counted: BigUint,
    /// In seconds.
    pub expiry: Option<u64>,
    pub is_unlimited: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Grants {
    /// Each that is not lowered.
    #[serde(with = "pairs")]
    pub allowances: BTreeMap<Right, Grant>,
    pub operators: BTreeSet<Operator>,
    pub handovers: BTreeSet<Handover>,
}

/// The Permit2 allowances that `call` sets for `owners`, each with its amount and its expiry.
pub fn permits<'a>(
    call: &'a Decoded,
    owners: &'a Owners,
) -> impl Iterator<Item = (Right, BigUint, u64)> {
    let own = call
        .calls()
        .filter(|it| it.signature == PERMIT2_APPROVE && owners.has(it.from));
    own.filter_map(|it| {
        let right = Right {
            owner: it.from,
            token: it.address(0)?,
            spender: it.address(1)?,
            via: Some(it.to),
        };
        Some((right, it.number(2)?, it.number(3)?.try_into().ok()?))
    })
}

/// The allowance that `intent` names, what it would leave there, and what is there today.
pub async fn declared_allowance(
    chain: &Chain,
    owner: Address,
    intent: &Intent,
) -> Result<Option<(Right, BigUint, BigUint)>> {
    let Intent::Allow {
        token,
        spender,
        ref amount,
        adds,
    } = *intent
    else {
        return Ok(None);
    };
    let current = token::ask_number(chain, token, token::allowance(owner, spender));
    let current = current.await?.unwrap_or_default();
    let declared = amount + &current * u8::from(adds);
    Ok(Some((
        Right {
            owner,
            token,
            spender,
            via: None,
        },
        declared,
        current,
    )))
}

impl Grants {
    /// By the simulation where there is one, and by the calldata too.
    pub async fn find(
        assets: Assets<'_>,
        owners: &Owners,
        call: &Decoded,
        intent: &Intent,
        effects: Option<&Effects>,
    ) -> Result<Self> {
        let chain = assets.chain;
        let Effects {
            mut allowances,
            mut expiries,
            mut operators,
            mut handovers,
            is_partial,
            ..
        } = effects.cloned().unwrap_or_default();
        if let Some((right, declared, current)) =
            declared_allowance(chain, owners.wallet, intent).await?
            && declared >= current
        {
            let granted = allowances.entry(right).or_default();
            *granted = declared.max(granted.clone());
        }
        for (right, amount, expiry) in permits(call, owners).filter(|_| effects.is_none()) {
            allowances.insert(right, amount);
            expiries.insert(right, expiry);
        }
        for inner in call.calls().filter(|it| owners.has(it.from)) {
            let handover = Handover::read(inner, |it| chain.is_listed(it));
            handovers.extend(handover.filter(|it| it.to != Some(owners.wallet)));
            if effects.is_none() || is_partial {
                operators.extend(declared_operator(chain, inner).await?);
            }
        }
        if let Intent::Operator {
            collection,
            operator,
        } = *intent
        {
            operators.insert(Operator {
                collection,
                operator,
                id: None,
            });
        }
        let mut grants = Self {
            operators,
            handovers,
            ..Self::default()
        };
        for (right, amount) in allowances.into_iter().filter(|it| it.1 != BigUint::ZERO) {
            let counted = match intent {
                Intent::Allow {
                    token,
                    spender,
                    amount,
                    adds: true,
                } if (*token, *spender) == (right.token, right.spender) => amount,
                _ => &amount,
            };
            let is_unlimited = is_unlimited(chain, right.token, &amount).await?;
            let (counted, expiry) = (counted.clone(), expiries.get(&right).copied());
            grants.allowances.insert(
                right,
                Grant {
                    amount,
                    counted,
                    expiry,
                    is_unlimited,
                },
            );
        }
        Ok(grants)
    }

    pub fn is_unlimited(&self) -> bool {
        self.allowances.values().any(|it| it.is_unlimited)
            || self.operators.iter().any(|it| it.id.is_none())
    }

    /// To Permit2, an expiry of zero means this very block.
    pub fn refuse_if_expired(&self, now: Timestamp) -> Result<()> {
        let mut expiries = self.allowances.values().filter_map(|it| it.expiry);
        let Some(past) = expiries.find(|it| (1..now.seconds()).contains(it)) else {
            return Ok(());
        };
        let past = Timestamp::from_seconds(past);
        let message = format!(
            "expiration: {past} is in the past. It is in seconds since 1970, and is also read as a time or a duration, as in \"2h\"."
        );
        Err(Error::new(Code::InvalidArgument, message))
    }

    /// Control has no amount, so it cannot be given away over anything that has limits.
    pub async fn refuse_if_past_limits(&self, assets: Assets<'_>) -> Result<()> {
        for Handover {
            contract,
            what,
            stake,
            ..
        } in self.handovers.iter().filter(|_| assets.is_any_limited())
        {
            if *stake == Stake::Funds
                || (*stake == Stake::Contract && holds_limited(assets, *contract).await?)
            {
                let cause = format!(
                    "This hands over {what} {contract}, and with it an amount that no limit on this chain could count."
                );
                return Err(Error::unsent(
                    Code::SpendUnknown,
                    cause,
                    "The operator can do that from another wallet.",
                ));
            }
        }
        Ok(())
    }
}

async fn holds_limited(assets: Assets<'_>, contract: Address) -> Result<bool> {
    let all = assets
        .known_tokens()
        .into_iter()
        .map(Asset::Token)
        .chain([Asset::Coin]);
    let held = try_join_all(
        all.filter(|it| assets.is_limited(*it))
            .map(|it| balance(assets, contract, it)),
    )
    .await?;
    Ok(assets.is_limited(Asset::Token(contract)) || held.iter().any(|it| *it != BigUint::ZERO))
}

/// For a node that shows no logs. `approve` is an NFT's where its contract has no decimals.
async fn declared_operator(chain: &Chain, call: &Decoded) -> Result<Option<Operator>> {
    let id = match &*call.signature {
        "setApprovalForAll(address,bool)" if !call.ends_in_false() => None,
        "approve(address,uint256)"
            if call.number(1).is_some_and(|it| it.bits() < 256)
                && token::unit(chain, call.to).await?.is_none() =>
        {
            call.number(1)
        }
        _ => return Ok(None),
    };
    let operator = call.address(0).filter(|it| !it.is_zero());
    Ok(operator.map(|operator| Operator {
        collection: call.to,
        operator,
        id,
    }))
}

pub fn unlimited() -> Error {
    let message = "This would let another account take without limit: an allowance above the token's total supply, or \
        leave to move every NFT of a collection. Allow only what is needed. The operator can permit it \
        with allow_unlimited = true on the contract called.";
    Error::new(Code::UnlimitedApproval, message)
}

pub async fn is_unlimited(chain: &Chain, token: Address, amount: &BigUint) -> Result<bool> {
    Ok(amount.bits() > UNLIMITED_BITS
        || token::total_supply(chain, token)
            .await?
            .is_some_and(|supply| *amount > supply))
}
