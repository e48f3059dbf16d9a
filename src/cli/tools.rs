//! `chaingate tools`.

use std::sync::Arc;

use chaingate_core::{Failure, untrusted};

use super::output;
use super::wiring::wire;
use crate::config::Options;
use crate::gateway::Tool;
use crate::mcp;

const DESCRIPTION_CHARS: usize = 110;

/// Lists the tools that a client would get
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chaingate tools --network sandbox")]
pub struct Args {
    /// Prints {"tools": [...]} as tools/list would
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: Options,
}

pub async fn exec(args: Args) -> Result<(), Failure> {
    let wired = wire(&args.options).await?;
    let gateway = wired.current.gateway().await;
    let tools = output::waiting("Reading the interfaces", gateway.tools()).await;
    if args.json {
        output::json(&mcp::tool_list(&tools))?;
    } else {
        let row = |tool: &Arc<Tool>| {
            let effect = match tool.hints.read_only {
                true => "read",
                false => "write",
            };
            let description = untrusted::clip(&tool.description, DESCRIPTION_CHARS);
            [tool.name.clone(), effect.to_owned(), description]
        };
        let lines = output::aligned(&Vec::from_iter(tools.iter().map(row)));
        lines.iter().try_for_each(output::line)?;
    }
    if let Some(folded) = gateway.folded().await {
        tracing::info!("{folded}");
    }
    match gateway.missing_tools().as_slice() {
        [] => Ok(()),
        problems => Err(Failure::Failed(format!(
            "some tools are missing.\n{}",
            problems.join("\n")
        ))),
    }
}
