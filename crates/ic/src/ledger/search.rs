//! Looking for one payment among a ledger's blocks. The network forgets a call's outcome in five
//! minutes, and the ledger never does.

use std::ops::RangeInclusive;

use chaingate_core::Result;
use chaingate_core::time::Timestamp;

use super::blocks::{Block, Page, unreadable};
use super::{Ledger, Movement};
use crate::account::AccountId;

const PAGE_BLOCKS: u64 = 500;
const MAX_PAGES: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    /// In the block with this index.
    Paid(u64),
    /// Every block of the time in which it could have run is another's.
    Absent,
    /// The ledger keeps no blocks, or they do not say.
    Undecided,
}

impl Ledger {
    /// Fails only for want of an answer, so a later try may do better.
    pub async fn find(
        &self,
        movement: &Movement,
        during: RangeInclusive<Timestamp>,
    ) -> Result<Finding> {
        let Some(log) = self.log else {
            return Ok(Finding::Undecided);
        };
        let page = |start, length| log.page(&self.replica, self.id, start, length);
        match search(page, movement, during).await {
            Err(error) if !error.is_silence() => Ok(Finding::Undecided),
            finding => finding,
        }
    }
}

async fn search<F: Future<Output = Result<Page>>>(
    page: impl Fn(u64, u64) -> F,
    movement: &Movement,
    during: RangeInclusive<Timestamp>,
) -> Result<Finding> {
    let length = page(0, 0).await?.log_length;
    // Backwards from the end in growing strides, and then by halves, until one page is left.
    let (mut early, mut late, mut stride) = (0, length, PAGE_BLOCKS);
    while late - early > PAGE_BLOCKS {
        let index = late.saturating_sub(stride).max(early.midpoint(late));
        let blocks = page(index, 1).await?.blocks;
        let time = blocks
            .first()
            .and_then(|it| it.time)
            .ok_or_else(unreadable)?;
        *(if time < *during.start() {
            &mut early
        } else {
            &mut late
        }) = index;
        stride = stride.saturating_mul(4);
    }

    let (mut index, mut otherwise) = (early, Finding::Absent);
    for _ in 0..MAX_PAGES {
        if index >= length {
            return Ok(otherwise);
        }
        let blocks = page(index, PAGE_BLOCKS).await?.blocks;
        for block in blocks {
            let time = block.time.ok_or_else(unreadable)?;
            if time > *during.end() {
                return Ok(otherwise);
            }
            match is_of(&block, movement) {
                _ if time < *during.start() => {}
                Some(true) => return Ok(Finding::Paid(index)),
                Some(false) => {}
                None => otherwise = Finding::Undecided,
            }
            index += 1;
        }
    }
    Ok(Finding::Undecided)
}

/// `None` if the block leaves out too much to tell.
fn is_of(block: &Block, movement: &Movement) -> Option<bool> {
    let needed = [
        block.created_at.map(|it| Some(it) == movement.created_at),
        block.amount.as_ref().map(|it| *it == movement.amount),
        block.from.map(|it| it == AccountId::of(movement.from)),
    ];
    // A burn has no recipient, and a call need have no memo.
    let stated = [
        block.to.map(|it| it == movement.to),
        block
            .memo
            .as_ref()
            .map(|it| it == movement.memo.as_deref().unwrap_or_default()),
        block
            .deposit_memo
            .map(|it| Some(it) == movement.deposit_memo),
    ];
    if needed.iter().chain(&stated).any(|it| *it == Some(false)) {
        return Some(false);
    }
    let memos = |memo: &Option<Vec<u8>>, deposit: Option<u64>| {
        (memo.as_ref().is_some_and(|it| !it.is_empty()), deposit)
    };
    let has_memos =
        memos(&block.memo, block.deposit_memo) == memos(&movement.memo, movement.deposit_memo);
    (has_memos && needed.iter().all(Option::is_some)).then_some(true)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use candid::Principal;

    use super::*;
    use crate::account::AccountId;
    use icrc_ledger_types::icrc1::account::Account;

    const LENGTH: u64 = 30_000_000;

    fn movement() -> Movement {
        Movement {
            from: Account::from(Principal::anonymous()),
            to: AccountId::of(Principal::management_canister().into()),
            to_account: None,
            amount: 5_u8.into(),
            fee: None,
            created_at: Some(7),
            expected_allowance: None,
            expires_at: None,
            deposit_memo: None,
            memo: Some(vec![1]),
        }
    }

    /// Block N is dated N, and all are another's but the one at `at`. Also gives the count of requests.
    async fn find(at: u64, alter: fn(&mut Block), during: RangeInclusive<u64>) -> (Finding, usize) {
        let (movement, requests) = (movement(), Cell::new(0));
        let block = |index| {
            let mut block = Block {
                time: Some(Timestamp(index)),
                created_at: Some(if index == at { 7 } else { 8 }),
                amount: Some(movement.amount.clone()),
                from: Some(AccountId::of(movement.from)),
                to: Some(movement.to),
                memo: movement.memo.clone(),
                ..Block::default()
            };
            if index == at {
                alter(&mut block);
            }
            block
        };
        let page = |start: u64, length: u64| {
            requests.set(requests.get() + 1);
            let blocks = (start..LENGTH.min(start + length.min(100)))
                .map(block)
                .collect();
            std::future::ready(Ok(Page {
                log_length: LENGTH,
                blocks,
            }))
        };
        let during = Timestamp(*during.start())..=Timestamp(*during.end());
        (
            search(page, &movement, during).await.unwrap(),
            requests.get(),
        )
    }

    #[tokio::test]
    async fn a_payment_is_found_in_its_time_and_only_there() {
        for start in [0, 1_234_567, LENGTH - 300] {
            let (first, last) = (start + 1, start + 299);
            for (at, expected) in [
                (start, Finding::Absent),
                (first, Finding::Paid(first)),
                (last, Finding::Paid(last)),
                (last + 1, Finding::Absent),
            ] {
                let (finding, requests) = find(at, |_| {}, first..=last).await;
                assert_eq!(finding, expected);
                assert!(requests < 40, "{requests}");
            }
        }
    }

    #[tokio::test]
    async fn absence_takes_blocks_that_all_say_they_are_another_payment() {
        let cases: [(fn(&mut Block), _); 7] = [
            (|it| it.to = it.from, Finding::Absent),
            (|it| it.amount = Some(6_u8.into()), Finding::Absent),
            (|it| it.memo = Some(vec![2]), Finding::Absent),
            (|it| it.deposit_memo = Some(2), Finding::Absent),
            (|it| it.memo = None, Finding::Undecided),
            (|it| it.created_at = None, Finding::Undecided),
            (|it| it.to = None, Finding::Paid(10)),
        ];
        for (alter, expected) in cases {
            assert_eq!(find(10, alter, 5..=20).await.0, expected);
        }
        assert_eq!(find(LENGTH, |_| {}, 0..=LENGTH).await.0, Finding::Undecided);
    }
}
