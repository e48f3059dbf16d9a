//! An owner's balance of a token, and the allowances that stand. No contract lists those, so its logs
//! name the spenders, and it is then asked about each.

use std::collections::BTreeSet;

use alloy_primitives::{Address, B256};
use alloy_sol_types::{SolCall, SolEvent, sol};
use chaingate_core::amount::Unit;
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Result, Trust};
use chaingate_target::{Holding, StandingAllowance};
use futures_util::future::try_join_all;
use num_bigint::BigUint;

use crate::abi::{Abi, read_address};
use crate::asset::Asset;
use crate::quote::assets::Assets;
use crate::quote::grants::UNLIMITED_BITS;
use crate::rpc::block::Block;
use crate::rpc::caller::decode;
use crate::rpc::chain::Chain;
use crate::rpc::scan::{Scan, Stop};
use crate::rpc::token::{self, Erc20};
use crate::simulation::effects::ApprovalForAll;
use crate::simulation::watch::{PERMIT2, allowanceCall};
use crate::words::{address_in, natural};

const MAX_SEARCH_REQUESTS: usize = 40;
const MAX_LOGS: usize = 5_000;
const MAX_SPENDERS: usize = 100;

sol! {
    function isApprovedForAll(address owner, address operator) external view returns (bool);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standard {
    Erc20,
    Erc721,
    Erc1155,
}

/// `None` for text that is neither an address nor a name on this chain, and where there is no signer.
pub async fn owner(chain: &Chain, given: Option<&str>) -> Result<Option<Address>> {
    match given {
        Some(text) => Ok(read_address(chain.names().resolve(text)).ok()),
        None => chain.wallet().await,
    }
}

pub fn of_amount(owner: Address, amount: Option<BigUint>, unit: &Unit) -> Holding {
    Holding {
        owner: owner.to_string(),
        formatted: amount.as_ref().map(|it| unit.format(it)),
        amount: amount.map(|it| it.to_string()),
        trust: Trust::Rpc,
        allowances: Vec::new(),
        incomplete: None,
    }
}

impl Standard {
    pub fn of(abi: &Abi) -> Option<Self> {
        let has = |signature| abi.function(signature).is_some();
        match (
            has("balanceOf(address)"),
            has("isApprovedForAll(address,address)"),
        ) {
            (true, false) if has("transfer(address,uint256)") => Some(Self::Erc20),
            (true, true) => Some(Self::Erc721),
            (false, true) => Some(Self::Erc1155),
            _ => None,
        }
    }

    pub async fn holding(self, chain: &Chain, token: Address, owner: Address) -> Result<Holding> {
        let balance = token::ask_number(chain, token, token::balance_of(owner));
        let (chain_id, latest, balance) =
            tokio::try_join!(chain.id(), chain.latest_block(), balance)?;
        if balance.is_none() && self != Self::Erc1155 {
            return Err(Error::new(
                Code::Rejected,
                "It does not answer as a token. Check the address.",
            ));
        }
        let unit = match self {
            Self::Erc20 => Assets { chain, chain_id }.unit(Asset::Token(token)).await?,
            Self::Erc721 | Self::Erc1155 => Unit::new("NFTs", 0),
        };
        let mut search = Search {
            chain,
            token,
            owner,
            latest,
            unit: &unit,
            incomplete: None,
        };
        let allowances = match self {
            Self::Erc20 => search.allowances().await?,
            Self::Erc721 | Self::Erc1155 => search.operators().await?,
        };
        Ok(Holding {
            allowances,
            incomplete: search.incomplete,
            ..of_amount(owner, balance, &unit)
        })
    }
}

struct Search<'a> {
    chain: &'a Chain,
    token: Address,
    owner: Address,
    latest: Block,
    unit: &'a Unit,
    incomplete: Option<String>,
}

impl Search<'_> {
    async fn allowances(&mut self) -> Result<Vec<StandingAllowance>> {
        let Self {
            chain,
            token,
            owner,
            ..
        } = *self;
        let mut spenders = self
            .spenders(
                token,
                vec![
                    Some(Erc20::Approval::SIGNATURE_HASH),
                    Some(owner.into_word()),
                ],
            )
            .await?;
        // Some tokens give it an allowance from the start, and log none.
        spenders.insert(PERMIT2);
        let amounts = try_join_all(
            spenders
                .iter()
                .map(|it| token::ask_number(chain, token, token::allowance(owner, *it))),
        )
        .await?;
        let standing = spenders
            .into_iter()
            .zip(amounts)
            .filter_map(|(spender, it)| Some((spender, it.filter(|it| *it != BigUint::ZERO)?)));
        let standing = Vec::from_iter(standing);
        let mut all = Vec::from_iter(
            standing
                .iter()
                .map(|(spender, amount)| self.describe(*spender, amount)),
        );
        if standing.iter().any(|it| it.0 == PERMIT2) && !chain.code(PERMIT2).await?.is_empty() {
            all.extend(self.through_permit2().await?);
        }
        Ok(all)
    }

    async fn through_permit2(&mut self) -> Result<Vec<StandingAllowance>> {
        let Self {
            chain,
            token,
            owner,
            latest,
            ..
        } = *self;
        // Its `Approval` and its `Permit` index the same three.
        let spenders = self
            .spenders(
                PERMIT2,
                vec![None, Some(owner.into_word()), Some(token.into_word())],
            )
            .await?;
        let read = async |spender| {
            let reply = chain
                .probe(
                    PERMIT2,
                    allowanceCall {
                        owner,
                        token,
                        spender,
                    }
                    .abi_encode(),
                )
                .await?;
            let it = decode::<allowanceCall>(PERMIT2, &reply.unwrap_or_default())?;
            let expires = Timestamp::from_seconds(it.expiration.to());
            Ok(
                (!it.amount.is_zero() && expires >= latest.time()).then(|| StandingAllowance {
                    expires: (expires.0 < u64::MAX).then(|| expires.to_string()),
                    via: Some(PERMIT2.to_string()),
                    ..self.describe(spender, &natural(it.amount.to()))
                }),
            )
        };
        let all: Result<Vec<_>> = try_join_all(spenders.into_iter().map(read)).await;
        Ok(all?.into_iter().flatten().collect())
    }

    async fn operators(&mut self) -> Result<Vec<StandingAllowance>> {
        let Self {
            chain,
            token,
            owner,
            ..
        } = *self;
        let operators = self
            .spenders(
                token,
                vec![
                    Some(ApprovalForAll::SIGNATURE_HASH),
                    Some(owner.into_word()),
                ],
            )
            .await?;
        let ask = |operator: &Address| {
            token::ask_number(
                chain,
                token,
                isApprovedForAllCall {
                    owner,
                    operator: *operator,
                }
                .abi_encode(),
            )
        };
        let answers = try_join_all(operators.iter().map(ask)).await?;
        let standing = operators
            .into_iter()
            .zip(answers)
            .filter(|it| it.1.as_ref().is_some_and(|it| *it != BigUint::ZERO));
        Ok(standing
            .map(|(operator, _)| StandingAllowance {
                formatted: "every NFT of it".to_owned(),
                ..self.spender(operator)
            })
            .collect())
    }

    /// Whoever is in the topic after `topics`. Where the logs are not all there, the operator's names are tried too.
    async fn spenders(
        &mut self,
        address: Address,
        topics: Vec<Option<B256>>,
    ) -> Result<BTreeSet<Address>> {
        let (at, newest) = (topics.len(), self.latest.number.to::<u64>());
        let span = newest.saturating_add(1);
        let scan = Scan {
            address,
            topics,
            oldest: 0,
            newest,
            limit: MAX_LOGS,
            span,
            widens: true,
            max_requests: MAX_SEARCH_REQUESTS,
        };
        let scanned = scan.run(self.chain, drop).await?;
        let mut found = Vec::from_iter(
            scanned
                .found
                .iter()
                .filter_map(|log| address_in(*log.topics.get(at)?)),
        );
        if !matches!(scanned.stop, Stop::Complete) {
            self.incomplete = Some(format!(
                "Logs before block {} were not searched, so an older allowance to an unlisted spender is not shown.",
                scanned.covered
            ));
            let named = self
                .chain
                .names()
                .iter()
                .filter_map(|it| it.1.parse::<Address>().ok());
            found.splice(..0, named);
        }
        let mut spenders = BTreeSet::new();
        for spender in found {
            if spenders.len() == MAX_SPENDERS && !spenders.contains(&spender) {
                self.incomplete = Some(format!(
                    "Only the latest {MAX_SPENDERS} spenders were asked about."
                ));
                break;
            }
            spenders.insert(spender);
        }
        Ok(spenders)
    }

    fn spender(&self, spender: Address) -> StandingAllowance {
        let spender = spender.to_string();
        StandingAllowance {
            name: self.chain.names().of(&spender).map(str::to_owned),
            spender,
            ..StandingAllowance::default()
        }
    }

    fn describe(&self, spender: Address, amount: &BigUint) -> StandingAllowance {
        let formatted = match amount.bits() > UNLIMITED_BITS {
            true => format!("unlimited {}", self.unit.symbol()),
            false => self.unit.format(amount),
        };
        StandingAllowance {
            amount: Some(amount.to_string()),
            formatted,
            ..self.spender(spender)
        }
    }
}
