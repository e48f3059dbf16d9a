//! What a call moves. It is read from the encoded bytes with the standards' own types, as the
//! ledger will read it, so no interface can make a call look like another.

use candid::{CandidType, Deserialize, Nat, Principal};
use chaingate_core::{Code, Error, Result};
use chaingate_target::{Effect, Method};
use icrc_ledger_types::icrc1::account::Account;
use num_bigint::BigUint;

use crate::account::{AccountError, AccountId, Payee, account};
use crate::certified::decode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Transfer,
    Approve,
    TransferFrom,
    /// ICP's `transfer`, to an account identifier.
    LegacyTransfer,
    /// The same, with the identifier as text.
    SendDfx,
}

impl Operation {
    /// By its name, if it also takes the standard's record.
    pub fn of(method: &Method) -> Option<Self> {
        let operation = match method.name.as_str() {
            "icrc1_transfer" => Self::Transfer,
            "icrc2_approve" => Self::Approve,
            "icrc2_transfer_from" => Self::TransferFrom,
            "transfer" => Self::LegacyTransfer,
            "send_dfx" => Self::SendDfx,
            _ => return None,
        };
        let fields = method.params.record_fields(&method.shapes)?;
        let complete = operation
            .keys()
            .all(|key| fields.iter().any(|field| field.key == key));
        (complete && method.effect == Effect::Write).then_some(operation)
    }

    pub fn is_legacy(self) -> bool {
        matches!(self, Self::LegacyTransfer | Self::SendDfx)
    }

    /// Every field that the standard gives it.
    pub fn keys(self) -> impl Iterator<Item = &'static str> {
        let own: &[&str] = match self {
            Self::Transfer | Self::LegacyTransfer | Self::SendDfx => &["to", "from_subaccount"],
            Self::Approve => &[
                "spender",
                "from_subaccount",
                "expected_allowance",
                "expires_at",
            ],
            Self::TransferFrom => &["to", "from", "spender_subaccount"],
        };
        own.iter()
            .copied()
            .chain(["amount", "fee", "memo", "created_at_time"])
    }
}

#[derive(Debug)]
pub struct Movement {
    pub from: Account,
    /// The recipient, or the spender of an allowance.
    pub to: AccountId,
    /// The same, where the call names it as an account.
    pub to_account: Option<Account>,
    pub amount: BigUint,
    pub fee: Option<BigUint>,
    pub created_at: Option<u64>,
    pub expected_allowance: Option<BigUint>,
    pub expires_at: Option<u64>,
    /// ICP's numeric memo, unless it is 0. An exchange may credit a deposit by it.
    pub deposit_memo: Option<u64>,
    pub memo: Option<Vec<u8>>,
}

impl Movement {
    /// `None` if the bytes are not the standard's. An error if they are, and a ledger would trap.
    pub fn read(operation: Operation, signer: Principal, bytes: &[u8]) -> Result<Option<Self>> {
        let movement = match operation {
            Operation::LegacyTransfer => decode::<Legacy<Vec<u8>>>(bytes)
                .map(|args| args.movement(signer, |to| AccountId::from_bytes(to))),
            Operation::SendDfx => {
                decode::<Legacy<String>>(bytes).map(|args| args.movement(signer, |to| to.parse()))
            }
            _ => decode::<Icrc>(bytes).and_then(|args| args.movement(operation, signer)),
        };
        movement.transpose().map_err(|problem| {
            Error::new(Code::InvalidArgument, problem.to_string()).about("Arguments")
        })
    }

    pub fn payee(&self) -> Payee {
        Payee {
            id: self.to,
            account: self.to_account,
        }
    }
}

#[derive(Debug, CandidType, Deserialize)]
pub struct WireAccount {
    owner: Principal,
    subaccount: Option<Vec<u8>>,
}

impl WireAccount {
    pub fn checked(&self) -> Result<Account, AccountError> {
        account(self.owner, self.subaccount.as_deref())
    }
}

impl From<Account> for WireAccount {
    fn from(account: Account) -> Self {
        Self {
            owner: account.owner,
            subaccount: account.subaccount.map(Vec::from),
        }
    }
}

/// The fields of all three ICRC writes.
#[derive(CandidType, Deserialize)]
struct Icrc {
    from: Option<WireAccount>,
    to: Option<WireAccount>,
    spender: Option<WireAccount>,
    from_subaccount: Option<Vec<u8>>,
    spender_subaccount: Option<Vec<u8>>,
    amount: Nat,
    fee: Option<Nat>,
    memo: Option<Vec<u8>>,
    created_at_time: Option<u64>,
    expected_allowance: Option<Nat>,
    expires_at: Option<u64>,
}

impl Icrc {
    fn movement(
        self,
        operation: Operation,
        signer: Principal,
    ) -> Option<Result<Movement, AccountError>> {
        let to = if operation == Operation::Approve {
            self.spender?
        } else {
            self.to?
        }
        .checked();
        let from = match operation {
            Operation::TransferFrom => {
                account(signer, self.spender_subaccount.as_deref()).and(self.from?.checked())
            }
            _ => account(signer, self.from_subaccount.as_deref()),
        };
        Some(from.and_then(|from| {
            let to = to?;
            Ok(Movement {
                from,
                to: AccountId::of(to),
                to_account: Some(to),
                amount: self.amount.0,
                fee: self.fee.map(|fee| fee.0),
                created_at: self.created_at_time,
                expected_allowance: self.expected_allowance.map(|expected| expected.0),
                expires_at: self.expires_at,
                deposit_memo: None,
                memo: self.memo,
            })
        }))
    }
}

#[derive(CandidType, Deserialize)]
struct Legacy<To> {
    to: To,
    from_subaccount: Option<Vec<u8>>,
    amount: E8s,
    fee: E8s,
    memo: u64,
    created_at_time: Option<LegacyTime>,
}

#[derive(CandidType, Deserialize)]
pub struct E8s {
    pub e8s: u64,
}

#[derive(CandidType, Deserialize)]
pub struct LegacyTime {
    pub timestamp_nanos: u64,
}

impl<To> Legacy<To> {
    fn movement(
        self,
        signer: Principal,
        identify: fn(&To) -> Result<AccountId, AccountError>,
    ) -> Result<Movement, AccountError> {
        Ok(Movement {
            from: account(signer, self.from_subaccount.as_deref())?,
            to: identify(&self.to)?,
            to_account: None,
            amount: self.amount.e8s.into(),
            fee: Some(self.fee.e8s.into()),
            created_at: self.created_at_time.map(|time| time.timestamp_nanos),
            expected_allowance: None,
            expires_at: None,
            deposit_memo: Some(self.memo).filter(|memo| *memo != 0),
            memo: None,
        })
    }
}
