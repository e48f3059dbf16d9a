//! The fuzz check of a client's file.

use chaingate_core::fuzz::assert_printable;

use super::Client;
use super::documents::{entry_in, with_entry};

/// The entry that goes in is the one that is read back, and a second time nothing changes.
pub fn check(input: &[u8]) -> bool {
    let check = |client: Client| {
        let entry = client.entry(&["/bin/chaingate".to_owned()]);
        let written = with_entry(client, str::from_utf8(input).ok()?, &entry);
        let text = written
            .inspect_err(|it| assert_printable(&format!("{it:#}")))
            .ok()?;
        assert_eq!(with_entry(client, &text, &entry).ok().as_ref(), Some(&text));
        let read = entry_in(client, &text).ok().flatten();
        assert!(
            read.is_none_or(|it| it["command"] == entry["command"]),
            "{text}"
        );
        Some(())
    };
    check(Client::Gemini).or(check(Client::Codex)).is_some()
}

pub fn seeds() -> Vec<Vec<u8>> {
    [
        "// Mine\n{\"a\": [1,], \"mcpServers\": {\"chaingate\": {\"timeout\": 5, \"args\": [\"x\"]}}}",
        "# Mine\na = 1\n[mcp_servers.chaingate]\nrequired = true\nenv_vars = [\"A\"]\nenv = { A = \"b\" }",
    ]
    .map(Vec::from)
    .into()
}
