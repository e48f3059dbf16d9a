//! A chain's assets, and the limits on each, whichever contract moves it.

use std::collections::BTreeSet;

use alloy_primitives::Address;
use chaingate_core::amount::Unit;
use chaingate_core::{Json, Result, least};
use chaingate_guard::{Guard, Limits, Recipient, Spend, SpendKind, WrittenLimits};
use num_bigint::BigUint;

use crate::ContractRules;
use crate::asset::Asset;
use crate::coin_token::CoinToken;
use crate::rpc::chain::{Chain, network};
use crate::rpc::token;
use crate::settings::FEES_PER_DAY_WEI;
use crate::wrapped::wrapped_coin;

/// The assets of one chain.
#[derive(Clone, Copy, Debug)]
pub struct Assets<'a> {
    pub chain: &'a Chain,
    pub chain_id: u64,
}

impl<'a> Assets<'a> {
    /// The contracts that have limits, or are pinned as tokens.
    pub fn known_tokens(self) -> BTreeSet<Address> {
        let is_token = |rules: &&ContractRules| rules.limits.is_set() || rules.unit.is_some();
        let rules = self.chain.contract_rules(self.chain_id).filter(is_token);
        rules.map(|rules| rules.address).collect()
    }

    /// Where a token is the coin, the limits on either bind both.
    pub fn written(self, asset: Asset) -> Vec<&'a WrittenLimits> {
        let (is_coin, token) = match self.canonical(asset) {
            Asset::Coin => (true, CoinToken::of(self.chain_id).map(|it| it.address)),
            Asset::Token(token) => (false, Some(token)),
        };
        let of_coin = self.chain.rules(self.chain_id).filter(|_| is_coin);
        let of_token = token
            .into_iter()
            .flat_map(|token| self.chain.rules_at(self.chain_id, token));
        (of_coin.map(|rules| &rules.limits))
            .chain(of_token.map(|rules| &rules.limits))
            .filter(|limits| limits.is_set())
            .collect()
    }

    pub fn canonical(self, asset: Asset) -> Asset {
        CoinToken::canonical(self.chain_id, asset, BigUint::ZERO).0
    }

    /// The unit of a token that is pinned as one, or that is the coin.
    pub fn known_unit(self, token: Address) -> Option<Unit> {
        if let Some(coin) = CoinToken::at(self.chain_id, token) {
            return Some(Unit::new(&self.chain.settings.symbol, coin.decimals));
        }
        (self.chain.rules_at(self.chain_id, token)).find_map(|it| it.unit.clone())
    }

    /// A limited token's is the pinned one. Any other is the node's word, and only for showing.
    pub async fn unit(self, asset: Asset) -> Result<Unit> {
        let Asset::Token(token) = asset else {
            return Ok(self.chain.coin());
        };
        match (self.known_unit(token), self.written(asset).first()) {
            (Some(unit), _) => Ok(unit),
            (None, Some(limits)) => Err(limits
                .misfit("it is not pinned as an ERC-20 token with decimals.")
                .about(format_args!("Contract {token}"))),
            (None, None) => Ok(token::unit(self.chain, token)
                .await?
                .unwrap_or_else(|| Unit::new("units", 0))),
        }
    }

    pub async fn spend(
        self,
        asset: Asset,
        kind: SpendKind,
        amount: BigUint,
        recipient: Option<Address>,
    ) -> Result<Spend> {
        let (asset, amount) = CoinToken::canonical(self.chain_id, asset, amount);
        let unit = self.unit(asset).await?;
        let limits = WrittenLimits::strictest(&self.written(asset), &unit)?;
        let recipient = recipient.map(|address| Recipient {
            is_explained: self.chain.names().of(&address.to_string()).is_some(),
            ..Recipient::new(address, address)
        });
        Ok(Spend {
            kind,
            recipient,
            ..Spend::new(self.asset_id(asset), unit, amount, limits)
        })
    }

    fn asset_id(self, asset: Asset) -> String {
        match asset {
            Asset::Coin => format!("{}/coin", network(self.chain_id)),
            Asset::Token(token) => format!("{}/{token}", network(self.chain_id)),
        }
    }

    /// The most that a transaction's fee can be, against the daily limit of unattended fees.
    pub fn fee(self, amount: BigUint) -> Result<Spend> {
        let unit = self.chain.coin();
        let mut per_day = None;
        for rules in self.chain.rules(self.chain_id) {
            let most = rules
                .max_fees_per_day
                .as_ref()
                .map(|it| unit.base_units(it));
            let most = most.transpose().map_err(|it| rules.limits.misfit(it))?;
            per_day = least(per_day, most);
        }
        let limits = Limits {
            per_day: per_day.or(Some(FEES_PER_DAY_WEI.into())),
            ..Limits::default()
        };
        let asset_id = format!("{}/fees", network(self.chain_id));
        Ok(Spend {
            kind: SpendKind::UnattendedFee,
            ..Spend::new(asset_id, unit, amount, limits)
        })
    }

    pub fn is_any_limited(self) -> bool {
        let mut contracts = self.chain.contract_rules(self.chain_id);
        contracts.any(|rules| rules.limits.is_set()) || !self.written(Asset::Coin).is_empty()
    }

    /// Whether any limit binds it, the coin's on a wrapped coin too.
    pub fn is_limited(self, asset: Asset) -> bool {
        !self.written(asset).is_empty() || self.shares_coin_limits(asset)
    }

    pub fn shares_coin_limits(self, asset: Asset) -> bool {
        self.is_wrapped(asset) && self.is_limited(Asset::Coin)
    }

    pub fn is_wrapped(self, asset: Asset) -> bool {
        let Asset::Token(token) = asset else {
            return false;
        };
        let wrapped = Unit::new(&format!("W{}", self.chain.settings.symbol), 18);
        wrapped_coin(self.chain_id)
            .map_or_else(|| self.known_unit(token) == Some(wrapped), |it| it == token)
    }
}

/// An asset's limits and what is left of them, as `whoami` shows them.
pub async fn limits_left(
    chain: &Chain,
    asset: Asset,
    within_limits: bool,
    guard: &Guard,
) -> Result<Option<Json>> {
    let chain_id = chain.known_id().await?;
    let assets = Assets { chain, chain_id };
    let asset = assets.canonical(asset);
    let written = assets.written(asset);
    if written.is_empty() {
        return Ok(None);
    }
    let (unit, now) = tokio::try_join!(assets.unit(asset), chain.time())?;
    let signer = chain.sender().await?.to_string();
    let spent = guard
        .spent_lately(assets.asset_id(asset), signer, now)
        .await?;
    WrittenLimits::describe(&written, &unit, &spent, within_limits).map(Some)
}
