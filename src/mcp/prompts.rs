//! The main jobs as prompts, which a client offers as commands.

use std::sync::Arc;

use chaingate_core::JsonObject;
use rmcp::model::{GetPromptResult, Prompt, PromptArgument, PromptMessage, Role};

use crate::gateway::Tool;

struct Job {
    name: &'static str,
    description: &'static str,
    /// The tools without which it is not offered.
    needs: &'static [&'static str],
    /// Each stands in `text` between braces. A client may split them at spaces, so each is one word.
    arguments: &'static [&'static str],
    text: &'static str,
}

const JOBS: [Job; 6] = [
    Job {
        name: "balances",
        description: "What you hold, and what is left of each limit",
        needs: &["holdings"],
        arguments: &[],
        text: "Call holdings, and show me each balance and what is left of its limits in a short table.",
    },
    Job {
        name: "pay",
        description: "Send a token to someone",
        needs: &["holdings", "call"],
        arguments: &["amount", "token", "to"],
        text: "Send {amount} {token} to {to}. Write the amount with its symbol, make the call once, and tell me what moved.",
    },
    Job {
        name: "revoke",
        description: "See who else can spend your tokens, and stop them",
        needs: &["holdings", "batch"],
        arguments: &[],
        text: "Call holdings and list the allowances that stand. Ask me which to revoke, then set those to 0 in one batch.",
    },
    Job {
        name: "stake",
        description: "Stake tokens in a new neuron",
        needs: &["neuron_stake"],
        arguments: &["amount", "token", "delay"],
        text: "Stake {amount} {token} for {delay} with neuron_stake, then show me the neuron.",
    },
    Job {
        name: "vote",
        description: "Go through the proposals that wait for your vote",
        needs: &["neuron_vote"],
        arguments: &[],
        text: "List the open proposals with neuron_proposals. Ask me how to vote on each, then use neuron_vote.",
    },
    Job {
        name: "upgrade",
        description: "Build and upgrade one of the project's canisters",
        needs: &["canister_upgrade"],
        arguments: &["canister"],
        text: "Build the canister {canister}, upgrade it with canister_upgrade, and show me its status and logs.",
    },
];

pub fn list(tools: &[Arc<Tool>]) -> Vec<Prompt> {
    let is_usable = |job: &&Job| {
        job.needs
            .iter()
            .all(|need| tools.iter().any(|it| it.name == *need))
    };
    let prompt = |job: &Job| {
        let arguments = job
            .arguments
            .iter()
            .map(|it| PromptArgument::new(*it).with_required(true));
        Prompt::new(job.name, Some(job.description), Some(arguments.collect()))
    };
    JOBS.iter().filter(is_usable).map(prompt).collect()
}

pub fn get(name: &str, arguments: &JsonObject) -> Result<GetPromptResult, String> {
    let job = JOBS
        .iter()
        .find(|it| it.name == name)
        .ok_or("There is no such prompt. prompts/list names them.")?;
    let mut text = job.text.to_owned();
    for key in job.arguments {
        let value = arguments
            .get(*key)
            .and_then(|it| it.as_str())
            .filter(|it| !it.trim().is_empty());
        text = text.replace(
            &format!("{{{key}}}"),
            value.ok_or(format!("{name} takes {}.", job.arguments.join(", ")))?,
        );
    }
    Ok(GetPromptResult::new(vec![PromptMessage::new_text(
        Role::User,
        text,
    )]))
}
