//! `payments`: an account's latest blocks. An index says only where to look, and each is read from the ledger.

use std::collections::BTreeSet;
use std::ops::Range;

use candid::{CandidType, Nat, Principal, Reserved};
use chaingate_core::{Json, Names, Reply, Result, Trust};
use futures_util::future::{join_all, try_join_all};
use icrc_ledger_types::icrc1::account::Account;
use serde::Deserialize;
use serde_json::json;

use super::Ledger;
use super::blocks::Block;
use super::movement::WireAccount;
use crate::account::AccountId;
use crate::certified::ask;
use crate::known;

const MAX_PAYMENTS: usize = 20;
/// Without an index, this many pages are read at a time.
const PAGES: u64 = 10;
/// As many as DFINITY's ledgers give at once.
const PAGE: u64 = 100;
/// How many listed canisters are asked whether they are its index.
const MAX_CANDIDATES: usize = 20;
const ICP_INDEX: &str = "qhbym-qaaaa-aaaaa-aaafq-cai";

#[derive(CandidType)]
struct Query {
    account: WireAccount,
    start: Option<Nat>,
    max_results: Nat,
}

#[derive(CandidType, Deserialize)]
struct Indexed<Id> {
    transactions: Vec<Entry<Id>>,
}

#[derive(CandidType, Deserialize)]
struct Entry<Id> {
    id: Id,
}

impl Ledger {
    pub async fn payments(
        &self,
        owner: Account,
        before: Option<u64>,
        names: &Names,
    ) -> Result<Reply> {
        let (unit, index) = tokio::join!(self.unit(), self.index(names));
        let (ranges, mut oldest, found_by) = match index {
            Some(index) => {
                let mut ids = BTreeSet::from_iter(self.indexed(index, owner, before).await?);
                ids.retain(|id| before.is_none_or(|it| *id < it));
                let oldest = ids
                    .iter()
                    .min()
                    .copied()
                    .filter(|_| ids.len() == MAX_PAYMENTS);
                (
                    Vec::from_iter(ids.into_iter().map(|it| it..it.saturating_add(1))),
                    oldest,
                    format!("its index, {index}, which may leave some out"),
                )
            }
            None => {
                let length = self
                    .log()?
                    .page(&self.replica, self.id, 0, 0)
                    .await?
                    .log_length;
                let end = before.unwrap_or(length).min(length);
                let edge = |pages: u64| end.saturating_sub(pages * PAGE);
                (
                    Vec::from_iter((0..PAGES).map(|at| edge(at + 1)..edge(at))),
                    Some(edge(PAGES)),
                    format!(
                        "reading up to {} blocks, since no index is known",
                        PAGES * PAGE
                    ),
                )
            }
        };
        let (unit, id) = (unit?, Some(AccountId::of(owner)));
        let mut blocks = try_join_all(ranges.into_iter().map(|it| self.blocks(it)))
            .await?
            .concat();
        blocks.retain(|(_, it)| it.from == id || it.to == id);
        blocks.sort_by_key(|it| std::cmp::Reverse(it.0));
        if blocks.len() > MAX_PAYMENTS {
            blocks.truncate(MAX_PAYMENTS);
            oldest = blocks.last().map(|it| it.0);
        }
        let payments = blocks.iter().map(|(at, it)| {
            let mut payment = self.describe(*at, it, &unit)?;
            payment.as_object_mut().map(|it| it.shift_remove("moved"));
            Ok(payment)
        });
        let result = json!({
            "owner": owner.to_string(),
            "payments": payments.collect::<Result<Json>>()?,
            "before": oldest.filter(|it| *it > 0).map(|it| it.to_string()),
            "found_by": found_by,
        });
        Ok(Reply {
            trust: Some(Trust::Certified),
            ..Reply::local(result)
        })
    }

    /// The one that it names by ICRC-106, or a listed canister that names it.
    async fn index(&self, names: &Names) -> Option<Principal> {
        let (replica, querier) = (&self.replica, Some(&self.querier));
        if let Ok(Ok(own)) = ask::<Result<_, Reserved>>(
            replica,
            querier,
            (self.id, "icrc106_get_index_principal"),
            (),
        )
        .await
        {
            return Some(own);
        }
        let of_icp = Some(ICP_INDEX).filter(|_| {
            replica.network().is_mainnet() && known::mainnet_id("icp") == Some(self.id)
        });
        let listed = of_icp
            .into_iter()
            .chain(names.iter().rev().map(|it| it.1))
            .filter_map(|it| it.parse::<Principal>().ok());
        let is_it = async |it| {
            (ask::<Principal>(replica, querier, (it, "ledger_id"), ())
                .await
                .ok()?
                == self.id)
                .then_some(it)
        };
        let canisters = listed.filter(|it| *it != self.id && it.as_slice().last() == Some(&1));
        join_all(canisters.take(MAX_CANDIDATES).map(is_it))
            .await
            .into_iter()
            .flatten()
            .next()
    }

    /// An ICRC index numbers them with `nat`, and ICP's with `nat64`.
    async fn indexed(
        &self,
        index: Principal,
        owner: Account,
        before: Option<u64>,
    ) -> Result<Vec<u64>> {
        let query = || {
            (Query {
                account: owner.into(),
                start: before.map(Nat::from),
                max_results: MAX_PAYMENTS.into(),
            },)
        };
        let (querier, method) = (Some(&self.querier), (index, "get_account_transactions"));
        let ids: Result<Vec<u64>, _> =
            match ask::<Result<Indexed<Nat>, Reserved>>(&self.replica, querier, method, query())
                .await
            {
                Ok(answer) => answer.map(|it| {
                    it.transactions
                        .into_iter()
                        .filter_map(|it| it.id.0.try_into().ok())
                        .collect()
                }),
                Err(_) => {
                    ask::<Result<Indexed<u64>, Reserved>>(&self.replica, querier, method, query())
                        .await?
                        .map(|it| it.transactions.into_iter().map(|it| it.id).collect())
                }
            };
        Ok(ids
            .map_err(|_| super::blocks::unreadable())?
            .into_iter()
            .take(MAX_PAYMENTS)
            .collect())
    }

    /// A range may lie partly in an archive.
    async fn blocks(&self, range: Range<u64>) -> Result<Vec<(u64, Block)>> {
        let mut all = Vec::new();
        while let start = range.start + all.len() as u64
            && start < range.end
        {
            let page = self
                .log()?
                .page(&self.replica, self.id, start, range.end - start)
                .await?;
            if page.blocks.is_empty() {
                return Err(super::blocks::unreadable());
            }
            all.extend((start..range.end).zip(page.blocks));
        }
        Ok(all)
    }
}
