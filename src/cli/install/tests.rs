//! A client's file before and after our entry goes in.

use super::clients::Client::{Codex, Cursor, Gemini, Opencode};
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
            "# Mine\n[mcp_servers.chaingate]\nrequired = true\nenv_vars = [\"MINE\", \"DISPLAY\"]\nenv = { A = \"b\" }",
        ),
        (Opencode, r#"{"mcp": {"chaingate": {"enabled": true}}}"#),
        (Codex, "mcp_servers = 1"),
        (Codex, "\n[mcp_servers"),
    ];
    let row = |(client, before)| {
        let entry = super::Client::entry(
            client,
            &["/bin/chaingate", "--read-only"].map(str::to_owned),
        );
        let after = with_entry(client, before, &entry);
        let after = after.unwrap_or_else(|error| format!("REFUSED: {error:#}"));
        format!("== {client:?}\n{before}\n--\n{}\n", after.trim_end())
    };
    insta::assert_snapshot!(files.map(row).concat());
}
