//! Looking again at a transaction that was mined: whether it is still in its block, and how final that is.

use std::time::Duration;

use alloy_primitives::B256;
use chaingate_core::Result;
use chaingate_guard::{Finality, Review};
use tokio::time::sleep;

use super::settle::PendingTx;

const CATCHING_UP: Duration = Duration::from_secs(1);
/// Each may reach another backend of a balancer.
const LOOKS: u32 = 8;

/// `None` where the node is only behind.
pub async fn review(
    pending: &PendingTx<'_>,
    block: u64,
    hash: Option<B256>,
) -> Result<Option<Review>> {
    // Asked first, so that the block that is then found is the one that was final.
    let finality = finality(pending, block).await;
    let mut is_there = pending.is_in(block, hash).await?;
    // A public chain never stays shorter than it was. One on this machine is reset all the time.
    if pending.chain.settings.endpoint.is_loopback() {
        for _ in 0..LOOKS {
            if is_there.is_none() {
                sleep(CATCHING_UP / LOOKS).await;
                is_there = pending.is_in(block, hash).await?;
            }
        }
        is_there.get_or_insert(false);
    }
    Ok(is_there.map(|is_there| match is_there {
        true => Review::Stands(finality),
        false => Review::Removed,
    }))
}

async fn finality(pending: &PendingTx<'_>, block: u64) -> Finality {
    for (tag, finality) in [("finalized", Finality::Finalized), ("safe", Finality::Safe)] {
        // A node that does not know the tags refuses them, and nothing is then ever final.
        if let Ok(Some(tagged)) = pending.chain.block(tag).await
            && tagged.number.to::<u64>() >= block
        {
            return finality;
        }
    }
    Finality::Included
}
