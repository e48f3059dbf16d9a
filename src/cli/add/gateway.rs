//! Asking the gateway of a config file, as a client would.

use chaingate_core::{Failure, Json};

use crate::cli::wiring::Wired;
use crate::gateway::Dispatch;

/// The `result` of a tool that only reads.
pub async fn answer(wired: &Wired, tool: &str, arguments: Json) -> Result<Json, Failure> {
    let (gateway, report) = (wired.current.gateway().await, Default::default());
    let arguments = arguments.as_object().cloned().unwrap_or_default();
    let call = wired
        .current
        .call(&gateway, (tool, &arguments), &String::new, &report);
    let mut answer = match call.await {
        Dispatch::Answered(answer) => answer.whole(),
        _ => Json::Null,
    };
    match answer["error"]["message"].as_str() {
        Some(message) => Err(Failure::failed(message)),
        None => Ok(answer["result"].take()),
    }
}
