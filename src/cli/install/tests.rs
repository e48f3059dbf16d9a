//! A client's file before and after our entry goes in.

use serde_json::json;

use super::clients::Client::{Codex, Cursor, Gemini};
use super::documents::with_entry;

#[test]
fn an_entry_changes_nothing_else() {
    let files = [
        (Cursor, ""),
        (
            Cursor,
            "{\n  // Mine\n  \"mcpServers\": {\"other\": {}},\n}",
        ),
        (Cursor, r#"{"mcpServers": {"chaingate": {"url": "x"}}}"#),
        (Cursor, r#"{"mcpServers": {}, "mcpServers": {}}"#),
        (Cursor, r#"{"mcpServers": []}"#),
        (Cursor, "{mcpServers: {}}"),
        (
            Gemini,
            r#"{"mcpServers": {"chaingate": {"timeout": 9999999}}}"#,
        ),
        (
            Codex,
            "# Mine\n[mcp_servers.chaingate]\nrequired = true\nenv = { A = \"b\" }",
        ),
        (Codex, "mcp_servers = 1"),
        (Codex, "\n[mcp_servers"),
    ];
    let row = |(client, before)| {
        let ours = json!({"command": "/bin/chaingate", "args": ["--read-only"]});
        let entry = chaingate_core::merged(ours, super::Client::extra_keys(client));
        let after = with_entry(client, before, &entry);
        let after = after.unwrap_or_else(|error| format!("REFUSED: {error:#}"));
        format!("== {client:?}\n{before}\n--\n{}\n", after.trim_end())
    };
    insta::assert_snapshot!(files.map(row).concat());
}
