//! The operator's names for addresses: their contacts, and what they have listed.

use std::sync::Arc;

use crate::untrusted;

/// The mark of an address that has no name.
pub const NOT_LISTED: &str = "not listed";
/// Wallets shorten an address to about this much of each end, so that is what an imitation copies.
const END_CHARS: usize = 4;
const MAX_SLIPS: usize = 3;

/// Each name with its address, in one chain's canonical text.
#[derive(Clone, Debug, Default)]
pub struct Names(Arc<[(String, String)]>);

impl Names {
    /// The address of a name. Any other text stays as it is.
    pub fn resolve<'a>(&'a self, text: &'a str) -> &'a str {
        let named = self.iter().find(|(name, _)| *name == text.trim());
        named.map_or(text, |(_, address)| address)
    }

    pub fn of(&self, address: &str) -> Option<&str> {
        Some(self.iter().find(|(_, own)| *own == address)?.0)
    }

    /// What to add to the refusal of `text`, which is neither an address nor a name.
    pub fn hint(&self, text: &str) -> String {
        untrusted::did_you_mean(text, self.iter().map(|(name, _)| name))
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, address)| (&**name, &**address))
    }

    #[must_use]
    pub fn and(&self, more: impl IntoIterator<Item = (String, String)>) -> Self {
        self.0.iter().cloned().chain(more).collect()
    }
}

impl FromIterator<(String, String)> for Names {
    fn from_iter<T: IntoIterator<Item = (String, String)>>(pairs: T) -> Self {
        Self(pairs.into_iter().collect())
    }
}

/// Whether two addresses differ, and one could pass for the other.
pub fn resembles(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|it| it.trim_start_matches("0x").to_lowercase());
    let ends = |text: &'_ str| {
        let last = text.get(text.len().saturating_sub(END_CHARS)..);
        (
            text.get(..END_CHARS).map(str::to_owned),
            last.map(str::to_owned),
        )
    };
    let slips = strsim::hamming(&one, &other);
    slips.is_ok_and(|slips| slips > 0 && (slips <= MAX_SLIPS || ends(&one) == ends(&other)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_imitation_shares_both_ends_or_nearly_all() {
        let known = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913";
        for (other, is_alike) in [
            ("0x833589fcd6edb6e08f4c7c32d4f71b54bda02913", false),
            ("0x8335000000000000000000000000000000002913", true),
            ("0x933589fCD6eDb6E08f4c7C32D4f71b54bdA02914", true),
            ("0x8335000000000000000000000000000000000913", false),
            ("0x0335000000000000000000000000000000002913", false),
        ] {
            assert_eq!(resembles(known, other), is_alike, "{other}");
        }
        assert!(!resembles(
            "ryjl3-tyaaa-aaaaa-aaaba-cai",
            "rrkah-fqaaa-aaaaa-aaaaq-cai"
        ));
    }
}
