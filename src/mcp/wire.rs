//! Tools and answers in the protocol's types.

use std::sync::Arc;

use chaingate_core::Json;
use rmcp::RoleServer;
use rmcp::model::{
    self, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, ToolAnnotations,
};
use rmcp::service::RequestContext;
use serde_json::json;

use super::habits::Habits;
use crate::gateway::{Answer, Tool};

/// One page, since some clients read no second.
pub fn list(tools: &[Arc<Tool>]) -> ListToolsResult {
    ListToolsResult::with_all_items(tools.iter().map(|tool| listed(tool)).collect())
}

/// The tools as `tools/list` gives them.
pub fn tool_list(tools: &[Arc<Tool>]) -> Json {
    json!({"tools": list(tools).tools})
}

/// Some clients pass on only the text and some only the structure, so each is complete.
pub fn response(answer: Answer, context: &RequestContext<RoleServer>) -> CallToolResponse {
    CallToolResponse::Complete(
        match answer.is_error() && !Habits::of(context).hides_errors {
            true => CallToolResult::error(vec![ContentBlock::text(answer.fitted().to_string())]),
            false => CallToolResult::structured(answer.fitted()),
        },
    )
}

fn listed(tool: &Tool) -> model::Tool {
    let mut hints = ToolAnnotations::new().read_only(tool.hints.read_only);
    (hints.destructive_hint, hints.idempotent_hint) =
        (tool.hints.destructive, tool.hints.idempotent);
    model::Tool::new(
        tool.name.clone(),
        tool.description.clone(),
        Arc::clone(&tool.input_schema),
    )
    .with_annotations(hints.open_world(true))
}
