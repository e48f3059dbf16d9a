//! Being told to stop.

use std::io;

use chaingate_core::Failure;

/// Listens at once, so that a signal sent after this call is never missed.
pub fn interruption() -> Result<impl Future<Output = ()>, Failure> {
    listen().map_err(|error| Failure::Failed(format!("cannot listen for signals: {error}")))
}

/// Resolves on Ctrl-C or SIGTERM.
#[cfg(unix)]
fn listen() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Resolves on Ctrl-C.
#[cfg(windows)]
fn listen() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
