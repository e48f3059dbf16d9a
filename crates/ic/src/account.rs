//! Accounts: ICRC-1's with their text, and ICP's identifiers. Both carry a checksum, which is verified.

use std::fmt;
use std::str::FromStr;

use candid::Principal;
use icrc_ledger_types::icrc1::account::{Account, DEFAULT_SUBACCOUNT, Subaccount};
use sha2::{Digest, Sha224};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum AccountError {
    #[error("a subaccount is exactly 32 bytes. For the default one, leave it out.")]
    SubaccountLength,
    #[error("the account text has a subaccount already. Leave `subaccount` out.")]
    TwoSubaccounts,
    #[error(
        "expected a principal or ICRC-1 account text (PRINCIPAL-CHECKSUM.SUBACCOUNT). This one is malformed or its checksum is wrong: copy it again."
    )]
    NotText,
    #[error("expected a 64-digit account identifier, as a string.")]
    NotAString,
    #[error("an account identifier has 64 hex digits. Copy it again, whole.")]
    IdentifierLength,
    #[error("this account identifier's checksum is wrong. Copy it again.")]
    IdentifierChecksum,
    #[error("this is an account identifier, which cannot be turned into an ICRC-1 account. {cure}")]
    Identifier { cure: &'static str },
}

/// The hash by which ICP's ledger knows an account. Every account has exactly one, so it also
/// serves to compare recipients however they were written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AccountId([u8; 32]);

/// An account by its identifier, and as itself where a call names it so.
#[derive(Clone, Copy, Debug)]
pub struct Payee {
    pub id: AccountId,
    pub account: Option<Account>,
}

impl From<Account> for Payee {
    fn from(account: Account) -> Self {
        Self {
            id: AccountId::of(account),
            account: Some(account),
        }
    }
}

impl From<Principal> for Payee {
    fn from(owner: Principal) -> Self {
        Account::from(owner).into()
    }
}

impl Payee {
    /// An identifier does not show its owner, so it is compared with the main account.
    pub fn belongs_to(&self, owner: Principal) -> bool {
        self.account
            .map_or(AccountId::of(owner.into()) == self.id, |it| {
                it.owner == owner
            })
    }
}

impl fmt::Display for Payee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.account {
            Some(account) => account.fmt(f),
            None => self.id.fmt(f),
        }
    }
}

/// The default subaccount becomes none.
pub fn account(owner: Principal, subaccount: Option<&[u8]>) -> Result<Account, AccountError> {
    let subaccount = subaccount.map(Subaccount::try_from).transpose();
    let subaccount = subaccount.map_err(|_| AccountError::SubaccountLength)?;
    Ok(Account {
        owner,
        subaccount: subaccount.filter(|it| it != DEFAULT_SUBACCOUNT),
    })
}

/// In either case.
pub fn read_account(text: &str) -> Result<Account, AccountError> {
    let text = text.trim().to_lowercase();
    text.parse().map_err(|_| AccountError::NotText)
}

/// A contact's principal, account text or account identifier, in its canonical text.
pub fn contact_text(text: &str) -> Result<String, AccountError> {
    match AccountId::is_meant_by(text) {
        true => Ok(text.parse::<AccountId>()?.to_string()),
        false => Ok(read_account(text)?.to_string()),
    }
}

impl AccountId {
    pub fn of(account: Account) -> Self {
        let (owner, subaccount) = (account.owner.as_slice(), account.effective_subaccount());
        let hash = Sha224::digest([b"\x0Aaccount-id", owner, subaccount].concat());
        let mut id = [0; 32];
        id[..4].copy_from_slice(&crc32fast::hash(&hash).to_be_bytes());
        id[4..].copy_from_slice(&hash);
        Self(id)
    }

    /// Whether `text` has the form of one, whatever its checksum.
    pub fn is_meant_by(text: &str) -> bool {
        digits(text).is_some_and(|bytes| bytes.len() == 32)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, AccountError> {
        let id = <[u8; 32]>::try_from(bytes).map_err(|_| AccountError::IdentifierLength)?;
        if id[..4] != crc32fast::hash(&id[4..]).to_be_bytes() {
            return Err(AccountError::IdentifierChecksum);
        }
        Ok(Self(id))
    }
}

impl fmt::Display for AccountId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl FromStr for AccountId {
    type Err = AccountError;

    /// Reads an identifier, or works it out from an account's text.
    fn from_str(text: &str) -> Result<Self, AccountError> {
        match digits(text) {
            Some(bytes) => Self::from_bytes(&bytes),
            None if text.contains('-') => read_account(text).map(Self::of),
            None => Err(AccountError::IdentifierLength),
        }
    }
}

fn digits(text: &str) -> Option<Vec<u8>> {
    let text = text.trim();
    hex::decode(text.strip_prefix("0x").unwrap_or(text)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWNER: &str = "k2t6j-2nvnp-4zjm3-25dtz-6xhaa-c7boj-5gayf-oj3xs-i43lp-teztq-6ae";
    const ANONYMOUS_ID: &str = "1c7a48ba6a562aa9eaa2481a9049cdf0433b9738c992d698c31d8abf89cadc79";

    #[test]
    fn account_text_is_canonical_or_refused() {
        let first = read_account(&format!("{OWNER}-6cc627i.1")).unwrap();
        assert_eq!(
            hex::encode(first.subaccount.unwrap()),
            format!("{:0>64}", 1)
        );
        assert_eq!(read_account(OWNER).unwrap().subaccount, None);
        for suffix in [
            "-6cc627i.01",
            "-6cc627j.1",
            "-6cc627i.2",
            ".1",
            "-q6bn32y.",
            "-q6bn32y.0",
            "-6cc627i",
        ] {
            assert!(
                read_account(&format!("{OWNER}{suffix}")).is_err(),
                "{suffix}"
            );
        }
    }

    #[test]
    fn an_identifier_is_the_same_however_it_is_written() {
        for text in [ANONYMOUS_ID, &ANONYMOUS_ID.to_uppercase(), "2vxsx-fae"] {
            assert_eq!(text.parse::<AccountId>().unwrap().to_string(), ANONYMOUS_ID);
        }
        for wrong in [
            &ANONYMOUS_ID.replace("79", "78"),
            &ANONYMOUS_ID[8..],
            &ANONYMOUS_ID[1..],
            "",
        ] {
            assert!(wrong.parse::<AccountId>().is_err(), "{wrong}");
        }
    }
}
