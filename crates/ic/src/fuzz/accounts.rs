//! Only an account's own text is read as that account.

use chaingate_core::fuzz::assert_printable;

use crate::account::{AccountId, read_account};

pub fn account(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let folded = text.trim().to_lowercase();
    match (read_account(&text), text.parse::<AccountId>()) {
        (Ok(account), id) => {
            assert_eq!(account.to_string(), folded);
            assert_eq!(id, Ok(AccountId::of(account)));
        }
        (Err(_), Ok(id)) => assert_eq!(id.to_string(), folded.trim_start_matches("0x")),
        (Err(cause), Err(other)) => {
            assert_printable(&format!("{cause}{other}"));
            return false;
        }
    }
    true
}

pub fn account_seeds() -> Vec<Vec<u8>> {
    [
        "2vxsx-fae",
        "k2t6j-2nvnp-4zjm3-25dtz-6xhaa-c7boj-5gayf-oj3xs-i43lp-teztq-6ae-6cc627i.1",
        "0x1c7a48ba6a562aa9eaa2481a9049cdf0433b9738c992d698c31d8abf89cadc79",
    ]
    .map(Vec::from)
    .into()
}
