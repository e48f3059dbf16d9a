//! `chaingate`, with no command: MCP on standard input and output.

use std::io::IsTerminal;
use std::sync::Arc;

use super::failure::Failure;
use super::wiring::wire;
use crate::config::Options;
use crate::mcp;

pub async fn exec(options: Options) -> Result<(), Failure> {
    let wired = wire(&options).await?;
    if std::io::stdin().is_terminal() {
        tracing::info!(
            "Waiting for an MCP client on standard input. To look around instead, try `chaingate --help`."
        );
    }
    mcp::serve_stdio(Arc::clone(&wired.gateway), wired.approve)
        .await
        .map_err(Failure::Failed)
}
