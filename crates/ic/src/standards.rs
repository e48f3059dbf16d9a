//! The standards' interfaces, for a token or a collection that publishes none.

use chaingate_core::Result;

use crate::certified::ask;
use crate::deployment::Deployment;
use crate::signer::Signer;

const ALL: &str = include_str!("standards.did");

/// A read that only one kind answers, and the standards that the other kind has.
const KINDS: [(&str, [&str; 2]); 2] = [
    ("icrc1_symbol", ["icrc7_", "icrc37_"]),
    ("icrc7_symbol", ["icrc1_", "icrc2_"]),
];

/// `None` if it answers as neither. One node says which it is, but the types are never the node's.
pub async fn interface(Deployment { id, replica, .. }: &Deployment) -> Result<Option<String>> {
    for (method, lacks) in KINDS {
        match ask::<String>(replica, Some(&Signer::anonymous()), (*id, method), ()).await {
            Ok(_) => {
                let has = |line: &&str| !lacks.iter().any(|it| line.trim_start().starts_with(it));
                return Ok(Some(Vec::from_iter(ALL.lines().filter(has)).join("\n")));
            }
            Err(error) if error.is_silence() => {
                return Err(error);
            }
            Err(_) => {}
        }
    }
    Ok(None)
}
