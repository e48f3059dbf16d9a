//! What the routers' owner can change, read in one call and held to its pinned values.

use alloy_primitives::Address;
use alloy_sol_types::SolCall;
use chaingate_core::{Code, Error, Result};
use chaingate_evm::curated::{Answers, Batch};

use crate::abi::{BurnEntry, Feed, Mine, Owned, RouterV1, RouterV2};
use crate::codes::ROUTER_STATE_CHANGED;
use crate::pins::{BURN_AMOUNT, Contract, OwnerState, Pins};
use crate::settings::Settings;

const POOLS: &str = "v1.pools";
const POOL: &str = "v1.pool.";
const AERO_FACTORY: &str = "v1.aeroFactory.";
const ADAPTERS: &str = "v2.adapters";
const HOOK: &str = "v2.hookAllowed.";
const MAX_LISTED: usize = 500;
const MAX_NAMED: usize = 6;

/// The rest follows from the contracts' own addresses, and no owner can change it.
pub fn is_renewable(name: &str) -> bool {
    name.starts_with("v1.") || name.starts_with("v2.")
}

/// Each value that was read beside what it should be. `None` where the read failed.
pub struct Reading(Vec<(String, Option<String>, Option<String>)>);

type Read = Box<dyn FnOnce(&Answers) -> Option<String> + Send>;

#[derive(Default)]
struct Reads(Batch, Vec<(String, Read)>);

impl Settings {
    pub fn expected_state(&self) -> Result<OwnerState> {
        let renewed = self.renewed.current().map_err(|cause| {
            tracing::warn!("{cause:#}");
            Error::new(Code::PinMismatch, "The config file that holds this venue's pins cannot be read. The operator can find the cause in the log.")
        })?;
        Ok(self
            .pins
            .owner_state
            .clone()
            .into_iter()
            .chain(renewed)
            .collect())
    }

    pub(crate) async fn read_owner_state(&self, expected: &OwnerState) -> Result<Reading> {
        let Reads(batch, reads) = Reads::of(&self.pins, expected);
        let answers = match batch.run(&self.caller()).await {
            Err(error) if error.is_silence() => return Err(error),
            answers => answers.ok(),
        };
        let fixed = fixed(&self.pins);
        let compare = |(name, read): (String, Read)| {
            let expected = fixed.get(&name).or(expected.get(&name)).cloned();
            (name, answers.as_ref().and_then(read), expected)
        };
        Ok(Reading(reads.into_iter().map(compare).collect()))
    }

    pub(crate) async fn confirm_owner_state(&self) -> Result<()> {
        let failed = self
            .read_owner_state(&self.expected_state()?)
            .await?
            .failed();
        if failed.is_empty() {
            return Ok(());
        }
        let more = if failed.len() > MAX_NAMED {
            ", and more"
        } else {
            ""
        };
        let cause = format!(
            "The contracts' settings are not the pinned ones ({}{more}).",
            failed[..failed.len().min(MAX_NAMED)].join(", ")
        );
        Err(Error::unsent(
            ROUTER_STATE_CHANGED,
            cause,
            "The operator can look with `chaingate pin mineswap`.",
        ))
    }

    /// The renewable values as they are now, with those of any new pool or adapter.
    pub async fn observe_owner_state(&self) -> Result<OwnerState> {
        let mut state = self.expected_state()?;
        let lists = self
            .read_owner_state(&state)
            .await?
            .0
            .into_iter()
            .filter(|(name, ..)| [POOLS, ADAPTERS].contains(&name.as_str()));
        state.extend(lists.filter_map(|(name, now, _)| Some((name, now?))));
        if state
            .values()
            .any(|list| list.split(' ').count() > MAX_LISTED)
        {
            return Err(Error::new(
                Code::LimitExceeded,
                format!(
                    "A router lists over {MAX_LISTED} pools or adapters, which nobody could check. Do not use the venue."
                ),
            ));
        }
        let reading = self
            .read_owner_state(&state)
            .await?
            .0
            .into_iter()
            .filter(|(name, ..)| is_renewable(name));
        let value = |(name, now, _): (String, Option<String>, _)| match now {
            Some(now) => Ok((name, now)),
            None => Err(Error::new(
                ROUTER_STATE_CHANGED,
                format!("{name} cannot be read, so it cannot be pinned. Check the node."),
            )),
        };
        reading.map(value).collect()
    }
}

impl Reading {
    pub fn failed(&self) -> Vec<String> {
        self.0
            .iter()
            .filter(|(_, now, expected)| now.is_none() || now != expected)
            .map(|(name, ..)| name.clone())
            .collect()
    }

    /// All the reads of single pools count as one.
    pub fn checks(&self) -> usize {
        1 + self
            .0
            .iter()
            .filter(|(name, ..)| !name.starts_with(POOL) && !name.starts_with(AERO_FACTORY))
            .count()
    }
}

impl Reads {
    /// `expected` says which pools, adapters and hooks there are.
    fn of(pins: &Pins, expected: &OwnerState) -> Self {
        let mut reads = Self::default();
        let [v1, v2, entry, feed] = [
            Contract::RouterV1,
            Contract::RouterV2,
            Contract::MineBurnEntry,
            Contract::EthUsdFeed,
        ]
        .map(|it| pins.address(it));
        let listed = |name| {
            expected
                .get(name)
                .into_iter()
                .flat_map(|list| list.split_whitespace())
                .filter_map(|it| it.parse::<Address>().ok())
        };
        let words = |list: Vec<Address>| {
            list.iter()
                .map(Address::to_string)
                .collect::<Vec<_>>()
                .join(" ")
        };

        reads.plain("entry.bg", entry, BurnEntry::bgCall {});
        reads.plain("entry.nft", entry, BurnEntry::nftCall {});
        reads.plain("entry.BURN_AMOUNT", entry, BurnEntry::BURN_AMOUNTCall {});
        reads.plain(
            "nft.goldVein",
            pins.address(Contract::GoldMineNft),
            Mine::goldVeinCall {},
        );
        for (name, router) in [("v1", v1), ("v2", v2)] {
            reads.plain(&format!("{name}.owner"), router, Owned::ownerCall {});
            reads.plain(
                &format!("{name}.pendingOwner"),
                router,
                Owned::pendingOwnerCall {},
            );
        }
        reads.plain("v1.hopPool", v1, RouterV1::hopPoolCall {});
        reads.plain("v1.onchainQuoter", v1, RouterV1::onchainQuoterCall {});
        reads.plain("v1.v4Adapter", v1, RouterV1::v4AdapterCall {});
        reads.plain("v1.feeCollector", v1, RouterV1::feeCollectorCall {});
        reads.plain("v1.feeBps", v1, RouterV1::feeBpsCall {});
        reads.plain("v1.paused", v1, RouterV1::pausedCall {});
        reads.add(POOLS, v1, RouterV1::getPoolsCall {}, words);
        for pool in listed(POOLS) {
            reads.add(
                &format!("{POOL}{pool}"),
                v1,
                RouterV1::getPoolInfoCall { pool },
                |it| {
                    format!(
                        "token0={} token1={} feeBps={} kind={} active={} isBgWeth={}",
                        it.token0, it.token1, it.feeBps, it.kind, it.active, it.isBgWeth
                    )
                },
            );
            reads.plain(
                &format!("{AERO_FACTORY}{pool}"),
                v1,
                RouterV1::aeroFactoryOfCall { pool },
            );
        }
        reads.plain("routerV2.BG", v2, RouterV2::BGCall {});
        reads.plain("routerV2.USDC", v2, RouterV2::USDCCall {});
        reads.plain("routerV2.WETH", v2, RouterV2::WETHCall {});
        reads.plain("v2.adapterCount", v2, RouterV2::adapterCountCall {});
        reads.add(ADAPTERS, v2, RouterV2::adaptersCall {}, words);
        for (id, _) in (1..).zip(listed(ADAPTERS)) {
            reads.plain(
                &format!("v2.payStyle.{id}"),
                v2,
                RouterV2::payStyleOfCall { adapterId: id },
            );
        }
        for (name, hook) in expected
            .keys()
            .filter_map(|name| Some((name, name.strip_prefix(HOOK)?.parse().ok()?)))
        {
            reads.plain(name, v2, RouterV2::hookAllowedCall { hook });
        }
        reads.plain("ethUsdFeed.description", feed, Feed::descriptionCall {});
        reads.plain("ethUsdFeed.decimals", feed, Feed::decimalsCall {});
        reads.plain(
            "sequencerFeed.description",
            pins.address(Contract::SequencerFeed),
            Feed::descriptionCall {},
        );
        reads
    }

    fn plain<C: SolCall<Return: ToString> + 'static>(
        &mut self,
        name: &str,
        contract: Address,
        call: C,
    ) {
        self.add(name, contract, call, |value| value.to_string());
    }

    fn add<C: SolCall + 'static>(
        &mut self,
        name: &str,
        contract: Address,
        call: C,
        in_words: fn(C::Return) -> String,
    ) {
        let asked = self.0.ask(contract, call);
        self.1.push((
            name.to_owned(),
            Box::new(move |answers| answers.get(asked).ok().map(in_words)),
        ));
    }
}

fn fixed(pins: &Pins) -> OwnerState {
    let address = |contract| pins.address(contract).to_string();
    let values = [
        ("entry.bg", address(Contract::Bg)),
        ("entry.nft", address(Contract::GoldMineNft)),
        ("entry.BURN_AMOUNT", BURN_AMOUNT.to_string()),
        ("nft.goldVein", address(Contract::MineBurnEntry)),
        ("routerV2.BG", address(Contract::Bg)),
        ("routerV2.USDC", address(Contract::Usdc)),
        ("routerV2.WETH", address(Contract::Weth)),
        ("ethUsdFeed.description", "ETH / USD".to_owned()),
        ("ethUsdFeed.decimals", "8".to_owned()),
        (
            "sequencerFeed.description",
            "L2 Sequencer Uptime Status Feed".to_owned(),
        ),
    ];
    values
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}
