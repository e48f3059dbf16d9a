//! `chaingate tools`.

use super::failure::Failure;
use super::output;
use super::wiring::wire;
use crate::base::foreign;
use crate::config::Options;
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
    let tools = wired.gateway.tools().await;
    if args.json {
        output::json(&mcp::tool_list(&tools))?;
    } else {
        let width = tools.iter().map(|tool| tool.name.len()).max().unwrap_or(0);
        for tool in &tools {
            let effect = if tool.hints.read_only {
                "read "
            } else {
                "write"
            };
            let description = foreign::clip(&tool.description, DESCRIPTION_CHARS);
            output::line(format_args!(
                "{:width$}  {effect}  {description}",
                tool.name
            ))?;
        }
    }
    match wired.gateway.missing_tools().as_slice() {
        [] => Ok(()),
        problems => Err(Failure::Failed(format!(
            "some tools are missing.\n{}",
            problems.join("\n")
        ))),
    }
}
