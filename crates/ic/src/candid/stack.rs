//! A thread on which the Candid parser cannot overflow its stack or hold up the server.

use std::time::Instant;

use chaingate_core::{Error, Result};
use tokio::sync::Semaphore;

use super::refusal::COMPILE_WAIT;

/// The tokenizer recurses once for each comment in a row. Only the pages that it touches are real.
const STACK_BYTES: usize = 256 * 1024 * 1024;
/// One text can make much of that stack real, so further ones wait their turn.
static TURNS: Semaphore = Semaphore::const_new(2);

/// `work` is given its deadline, and should end at the first token past it.
pub async fn on_parser_stack<T: Send + 'static>(
    work: impl FnOnce(Instant) -> Result<T> + Send + 'static,
    panicked: fn() -> Error,
    late: fn() -> Error,
) -> Result<T> {
    let turn = TURNS.acquire().await;
    let deadline = Instant::now() + COMPILE_WAIT;
    let thread = std::thread::Builder::new()
        .name("candid".to_owned())
        .stack_size(STACK_BYTES)
        .spawn(move || work(deadline))
        .map_err(Error::internal)?;
    // Its stack is freed only by the join, so the turn lasts until then.
    let joined = tokio::task::spawn_blocking(move || (thread.join(), turn).0);
    match tokio::time::timeout(COMPILE_WAIT, joined).await {
        Ok(Ok(Ok(result))) => result,
        Ok(_) => Err(panicked()),
        Err(_) => Err(late()),
    }
}
