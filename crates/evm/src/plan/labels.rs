//! Addresses and amounts as a person reads them: with their names, or marked as having none.

use std::collections::{BTreeMap, BTreeSet};

use alloy_primitives::{Address, address};
use chaingate_core::amount::Unit;
use chaingate_core::time::Timestamp;
use chaingate_core::{NOT_LISTED, Result, resembles};
use futures_util::future::try_join_all;
use num_bigint::BigUint;

use crate::asset::{Asset, Item};
use crate::quote::assets::Assets;
use crate::simulation::watch::PERMIT2;

const BURN_ADDRESSES: [Address; 2] = [
    Address::ZERO,
    address!("000000000000000000000000000000000000dEaD"),
];
/// Each is compared with every known one.
const MAX_COMPARED: usize = 200;

pub struct Labels<'a> {
    assets: Assets<'a>,
    /// By the checksummed text of each.
    names: BTreeMap<String, &'a str>,
    units: BTreeMap<Asset, Unit>,
}

impl<'a> Labels<'a> {
    pub fn new(assets: Assets<'a>, wallet: Address) -> Self {
        let (chain, id) = (assets.chain, assets.chain_id);
        let limits = (chain.rules(id).map(|it| &it.limits))
            .chain(chain.contract_rules(id).map(|it| &it.limits));
        let mut names = BTreeMap::from_iter(
            limits
                .flat_map(|it| it.listed())
                .map(|it| (it.key.clone(), "on your list")),
        );
        names.extend(
            chain
                .names()
                .iter()
                .rev()
                .map(|(name, address)| (address.to_owned(), name)),
        );
        names.insert(wallet.to_string(), "you");
        Self {
            assets,
            names,
            units: BTreeMap::new(),
        }
    }

    /// Learns the units of what it is going to show.
    pub async fn learn(&mut self, shown: BTreeSet<Asset>) -> Result<()> {
        let units = try_join_all(shown.iter().map(|it| self.assets.unit(*it))).await?;
        self.units.extend(shown.into_iter().zip(units));
        Ok(())
    }

    pub fn name(&self, address: Address) -> Option<&str> {
        self.names.get(&address.to_string()).copied()
    }

    /// Its listed name alone, where it has one.
    pub fn short(&self, address: Address) -> String {
        let text = address.to_string();
        self.assets
            .chain
            .names()
            .of(&text)
            .map_or(text.clone(), str::to_owned)
    }

    pub fn address(&self, address: Address) -> String {
        self.marked(address, NOT_LISTED)
    }

    /// `mark` is for one with no name.
    pub fn marked(&self, address: Address, mark: &str) -> String {
        let unnamed = match address {
            PERMIT2 => "Permit2",
            _ if BURN_ADDRESSES.contains(&address) => "nobody",
            _ => mark,
        };
        format!("{address} ({})", self.name(address).unwrap_or(unnamed))
    }

    pub fn unit(&self, asset: Asset) -> Unit {
        self.units
            .get(&asset)
            .cloned()
            .unwrap_or_else(|| Unit::new("units", 0))
    }

    pub fn amount(&self, item: &Item, amount: &BigUint) -> String {
        match item {
            Item::Asset(asset) => self.unit(*asset).format(amount),
            Item::Nft(_, id) if *amount == 1_u8.into() => format!("NFT #{id}"),
            Item::Nft(_, id) => format!("{amount} of NFT #{id}"),
            Item::NewPosition(_) if *amount == 1_u8.into() => "a new position".to_owned(),
            Item::NewPosition(_) => format!("{amount} new positions"),
            Item::Liquidity(_, id) => format!("more liquidity in position #{id}"),
        }
    }

    /// What follows an amount where its symbol does not say which contract's it is.
    pub fn origin(&self, item: &Item) -> String {
        match (item, item.issuer()) {
            (_, None) => String::new(),
            (Item::Asset(asset), Some(token)) if !self.is_known(token) => {
                match self.is_borrowed(*asset) {
                    true => format!(
                        ", not the listed {}: token {token}",
                        self.unit(*asset).symbol()
                    ),
                    false => format!(", unlisted token {token}"),
                }
            }
            (Item::Asset(asset), Some(token)) if self.is_borrowed(*asset) => {
                format!(" ({})", self.short(token))
            }
            (Item::Asset(_), _) => String::new(),
            (_, Some(collection)) => format!(", of {}", self.address(collection)),
        }
    }

    /// Of unlisted tokens that pass for listed ones.
    pub fn borrowed_symbols(&self) -> impl Iterator<Item = String> {
        let is_fake = |asset: &Asset| {
            matches!(asset, Asset::Token(it) if !self.is_known(*it)) && self.is_borrowed(*asset)
        };
        let fakes = self.units.iter().filter(move |it| is_fake(it.0));
        fakes.map(|(_, unit)| {
            format!(
                "An unlisted token calls itself {0}. It is not your {0}.",
                unit.symbol()
            )
        })
    }

    /// Of the first of `addresses` that has no name and could pass for one that has.
    pub fn imitation(&self, addresses: impl Iterator<Item = Address>) -> Option<String> {
        let unknown = addresses.filter(|it| self.name(*it).is_none() && !is_placeholder(*it));
        unknown.take(MAX_COMPARED).find_map(|address| {
            let text = address.to_string();
            let (known, name) = self.names.iter().find(|it| resembles(it.0, &text))?;
            Some(format!("{text} only resembles {known} ({name})."))
        })
    }

    /// Why what `to` is sent of `item` would never return.
    pub fn loss(to: Address, item: &Item) -> Option<&'static str> {
        if BURN_ADDRESSES.contains(&to) {
            return Some("This is a burn: nobody holds the recipient's key.");
        }
        (item.issuer() == Some(to))
            .then_some("The recipient is the token itself. The tokens would be lost.")
    }

    fn is_known(&self, token: Address) -> bool {
        let assets = self.assets;
        assets.chain.is_listed(token)
            || assets.known_unit(token).is_some()
            || assets.is_wrapped(Asset::Token(token))
    }

    /// Whether the coin, or a listed token other than `asset`, has its symbol.
    fn is_borrowed(&self, asset: Asset) -> bool {
        let (assets, unit) = (self.assets, self.unit(asset));
        let others = assets
            .chain
            .contract_rules(assets.chain_id)
            .filter(|it| Asset::Token(it.address) != asset);
        let mut symbols = others
            .filter_map(|it| Some(it.unit.as_ref()?.symbol()))
            .chain([&*assets.chain.settings.symbol]);
        assets.canonical(asset) != Asset::Coin
            && symbols.any(|it| it.eq_ignore_ascii_case(unit.symbol()))
    }
}

/// Routers take the first few addresses for "the caller" and "myself".
pub fn is_placeholder(address: Address) -> bool {
    address <= Address::with_last_byte(2)
}

/// An expiry in seconds, in words.
pub fn until(seconds: u64) -> String {
    match Timestamp::from_seconds(seconds) {
        Timestamp(u64::MAX) => "with no expiry".to_owned(),
        expiry => format!("until {expiry}"),
    }
}
