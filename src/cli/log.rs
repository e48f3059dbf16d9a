//! The log, on standard error.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const OURS: &str = "chaingate";

/// `RUST_LOG` sets the level. Other crates' logs can quote whole requests, so they are never shown.
pub fn start() {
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
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .without_time()
        .with_target(false)
        .log_internal_errors(false);
    tracing_subscriber::registry()
        .with(lines)
        .with(Targets::new().with_target(OURS, level.unwrap_or(Level::INFO.into())))
        .init();
}
