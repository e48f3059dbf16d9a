//! A stored chain of delegations.

use chaingate_core::fuzz::assert_refusal;
use chaingate_core::time::Timestamp;

use crate::delegation::Chain;

const SEED: &str = r#"{"publicKey": "aa", "delegations": [
    {"signature": "01", "delegation": {"pubkey": "bb", "expiration": "ffffffffffffffff", "targets": ["", "04"]}},
    {"signature": "02", "delegation": {"pubkey": "cc", "expiration": "17f0", "permissions": "queries"}}]}"#;

/// A chain allows no more than each of its links does.
pub fn delegation(input: &[u8]) -> bool {
    let Ok(chain) = Chain::read(&String::from_utf8_lossy(input), &[0xcc]) else {
        return false;
    };
    let (scope, canister) = (chain.scope(), candid::Principal::anonymous());
    assert!(scope.describe().is_object());
    for link in chain.links.iter().map(|it| &it.delegation) {
        let later = link.expiration.checked_add(1);
        assert!(later.is_none_or(|it| scope.gap(None, Timestamp(it)).is_some()));
        if link
            .targets
            .as_ref()
            .is_some_and(|it| !it.contains(&canister))
        {
            let refusal = scope.check_update(Some(canister), Timestamp(0));
            assert_refusal(&refusal.expect_err("one link is not for it"));
        }
    }
    true
}

pub fn delegation_seeds() -> Vec<Vec<u8>> {
    vec![SEED.into()]
}
