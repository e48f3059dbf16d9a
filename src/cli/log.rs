//! The log, on standard error.

use tracing::Level;
use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const OURS: &str = "chaingate";
const MAX_WAITING_LINES: usize = 1_024;

pub struct Log {
    flush_on_drop: WorkerGuard,
    errors: ErrorCounter,
}

impl Log {
    pub fn flush(self) {
        // With a full queue, the guard would complain on standard output, which is the client's.
        if self.errors.dropped_lines() > 0 {
            std::mem::forget(self.flush_on_drop);
        }
    }
}

/// `RUST_LOG` sets the level. Other crates' logs can quote whole requests, so they are never shown.
pub fn start() -> Log {
    let asked = std::env::var("RUST_LOG")
        .ok()
        .filter(|text| !text.trim().is_empty())
        .and_then(|text| text.trim().parse::<Targets>().ok());
    let level = asked.and_then(|asked| {
        let named = asked
            .iter()
            .filter(|(target, _)| target.starts_with(OURS))
            .map(|(_, level)| level)
            .max();
        named.or(asked.default_level())
    });
    // A client that never reads standard error must not stop the server, so lines are dropped instead.
    let writer = NonBlockingBuilder::default().buffered_lines_limit(MAX_WAITING_LINES);
    let (writer, flush_on_drop) = writer.finish(std::io::stderr());
    let errors = writer.error_counter();
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(writer)
        .without_time()
        .with_target(false)
        .log_internal_errors(false);
    tracing_subscriber::registry()
        .with(lines)
        .with(Targets::new().with_target(OURS, level.unwrap_or(Level::INFO.into())))
        .init();
    Log {
        flush_on_drop,
        errors,
    }
}
