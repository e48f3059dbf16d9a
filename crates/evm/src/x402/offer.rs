//! Choosing among the ways to pay that a server accepts. All that it says is untrusted.

use std::sync::Arc;

use alloy_primitives::{Address, U256};
use chaingate_core::amount::Unit;
use chaingate_core::{Code, Error, Json, Result};
use num_bigint::BigUint;
use serde::Deserialize;
use serde_json::json;

use crate::contract::target::Contract;
use crate::quote::assets::Assets;
use crate::rpc::chain::network;
use crate::words::natural;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    scheme: String,
    network: String,
    amount: U256,
    asset: Address,
    pub pay_to: Address,
    pub max_timeout_seconds: u64,
    pub extra: Domain,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Domain {
    pub name: String,
    pub version: String,
    asset_transfer_method: Option<String>,
}

pub struct Offer<'a> {
    pub terms: Terms,
    /// The same, as the server wrote them and wants them back.
    pub accepted: &'a Json,
    pub token: &'a Contract,
    pub chain_id: u64,
    pub unit: Unit,
    pub price: BigUint,
}

/// The first that is in a listed token, and costs no more than `most`.
pub fn choose<'a>(
    required: &'a Json,
    contracts: &'a [Arc<Contract>],
    most: &str,
) -> Result<Offer<'a>> {
    let accepts = required["accepts"]
        .as_array()
        .filter(|_| required["x402Version"] == 2);
    let other = "The server asks for a payment, but not by version 2 of x402.";
    let accepts = accepts.ok_or(Error::unsent(Code::Rejected, other, ""))?;
    let tokens = Vec::from_iter(contracts.iter().filter_map(|it| {
        let chain = &*it.listing.chain;
        let chain_id = chain.settled_id()?;
        Some((
            &**it,
            chain_id,
            Assets { chain, chain_id }.known_unit(it.listing.settings.address)?,
        ))
    }));
    // The server chooses the token, and a base unit of one can be worth a million of another.
    if most.bytes().all(|it| it.is_ascii_digit()) && tokens.iter().any(|it| it.2 != tokens[0].2) {
        return Err(Error::new(
            Code::InvalidArgument,
            "max_amount: several tokens are listed, so give it with a symbol, as in \"0.05 USDC\".",
        ));
    }

    let unlisted = "The server takes no payment that can be made: an exact one, by EIP-3009, in a listed and pinned token.";
    let mut refusal = Error::unsent(
        Code::TargetNotListed,
        unlisted,
        "`detail` has what it accepts.",
    )
    .with_detail(json!({"accepts": accepts}));
    for accepted in accepts {
        let Ok(terms) = Terms::deserialize(accepted) else {
            continue;
        };
        let price = natural(terms.amount);
        let is_usable = terms.scheme == "exact"
            && terms
                .extra
                .asset_transfer_method
                .as_deref()
                .is_none_or(|it| it == "eip3009");
        let is_it = |it: &&(&Contract, u64, Unit)| {
            it.0.listing.settings.address == terms.asset && network(it.1) == terms.network
        };
        let Some((token, chain_id, unit)) = tokens.iter().find(is_it).filter(|_| is_usable) else {
            continue;
        };
        let asked = unit.format(&price);
        refusal = match unit.read(most) {
            Ok(most) if price <= most => {
                return Ok(Offer {
                    terms,
                    accepted,
                    token,
                    chain_id: *chain_id,
                    unit: unit.clone(),
                    price,
                });
            }
            Ok(most) => Error::unsent(
                Code::TxCapExceeded,
                format!(
                    "The server asks {asked}, and max_amount is {}.",
                    unit.format(&most)
                ),
                "",
            ),
            Err(cause) => Error::new(
                Code::InvalidArgument,
                format!("max_amount: {cause} The server asks {asked}."),
            ),
        };
    }
    Err(refusal)
}
