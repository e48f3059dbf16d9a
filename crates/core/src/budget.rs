//! The memory that large replies share. JSON and Candid take many times their size once they are read,
//! so only a few calls at a time may work on one, whichever servers they come from.

use std::sync::Arc;

use tokio::sync::{OnceCell, Semaphore, SemaphorePermit};

/// A reply of more than this makes a call large.
pub const LARGE_BYTES: usize = 128 * 1024;
static LARGE_CALLS: Semaphore = Semaphore::const_new(4);

tokio::task_local! {
    static OF_THIS_CALL: Share;
}

/// A place among the large calls. It is given up with its last clone.
#[derive(Clone, Debug, Default)]
pub struct Share(Arc<OnceCell<Option<SemaphorePermit<'static>>>>);

/// Runs one call, which keeps any place that it takes until it ends.
pub fn as_one_call<F: Future>(call: F) -> impl Future<Output = F::Output> {
    OF_THIS_CALL.scope(Share::default(), call)
}

pub fn has_share() -> bool {
    (OF_THIS_CALL.try_with(|share| share.0.initialized())).unwrap_or(false)
}

/// Waits for a place, unless this call has one.
pub async fn take_share() -> Share {
    let share = OF_THIS_CALL.try_with(Share::clone).unwrap_or_default();
    let place = || async { LARGE_CALLS.acquire().await.ok() };
    share.0.get_or_init(place).await;
    share
}
