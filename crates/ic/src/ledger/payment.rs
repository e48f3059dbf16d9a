//! A ledger write made ready for approval: its defaults filled in, its spend, and how it reads.

use candid::Principal;
use chaingate_core::{Code, Error, Json, JsonObject, Result};
use chaingate_guard::{Limits, Spend, SpendKind};
use num_bigint::BigUint;
use serde_json::json;
use tokio::try_join;

use super::facts::Allowance;
use super::movement::Movement;
use super::{Facts, Ledger, Operation, traps};
use crate::account::AccountId;
use crate::labels::Labels;

/// A call that is fully understood.
#[derive(Debug)]
pub struct Payment {
    pub bytes: Vec<u8>,
    pub shortfall: Option<String>,
    operation: Operation,
    pub movement: Movement,
    pub(super) fee: BigUint,
    pub facts: Facts,
    pub(super) ledger: Principal,
    pub(super) grant: Option<Grant>,
}

/// What an allowance does to the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Grant {
    Lowers,
    Raises,
    /// To more than the total supply.
    Unlimited,
}

/// One call of a ledger's method, before its defaults.
pub struct Draft<'a, Encode> {
    pub operation: Operation,
    pub signer: Principal,
    /// In canonical form.
    pub arguments: JsonObject,
    /// The bytes of the same call whose outcome is unknown. They are sent again as they are.
    pub earlier: Option<&'a [u8]>,
    /// Of the signer's main account, on one node's word.
    pub balance: Option<BigUint>,
    pub encode: Encode,
}

impl Ledger {
    /// `None` if the call has anything in it that the standard does not explain.
    pub async fn payment(
        &self,
        facts: Facts,
        draft: Draft<'_, impl Fn(&JsonObject) -> Result<Vec<u8>>>,
    ) -> Result<Option<Payment>> {
        let Draft {
            operation,
            signer,
            mut arguments,
            earlier,
            balance,
            encode,
        } = draft;
        if arguments
            .iter()
            .any(|(key, value)| !value.is_null() && operation.keys().all(|known| known != key))
        {
            return Ok(None);
        }
        let read = |arguments: &JsonObject| {
            let bytes = earlier.map_or_else(|| encode(arguments), |bytes| Ok(bytes.to_vec()))?;
            Ok::<_, Error>(
                Movement::read(operation, signer, &bytes)?.map(|movement| (bytes, movement)),
            )
        };
        let wrapped = |key: &str, digits: String| {
            if operation.is_legacy() {
                json!({key: digits})
            } else {
                digits.into()
            }
        };

        // With a time of creation the ledger refuses a copy, and with a fee it cannot charge another.
        let fee_is_open = arguments["fee"].is_null();
        fill(
            &mut arguments,
            "created_at_time",
            wrapped("timestamp_nanos", self.replica.now().0.to_string()),
        );
        fill(&mut arguments, "fee", wrapped("e8s", facts.fee.to_string()));
        if operation.is_legacy() {
            fill(&mut arguments, "memo", "0".into());
        }
        let Some((_, first)) = read(&arguments)? else {
            return Ok(None);
        };

        self.refuse_traps(operation, signer, &first, &facts).await?;

        let mut standing = None;
        if let (Operation::Approve, Some(spender)) = (operation, first.to_account) {
            let current = self.one_node().allowance(first.from, spender);
            let (current, supply) = try_join!(current, self.supply_beside(&first.amount, &facts))?;
            // Or the spender could use the old allowance first, and the "lower" one would be a new one.
            if first.amount != BigUint::ZERO && is_below(&first, &current) {
                fill(
                    &mut arguments,
                    "expected_allowance",
                    current.allowance.0.to_string().into(),
                );
            }
            standing = Some((current, supply));
        } else if fee_is_open
            && facts
                .minter
                .is_some_and(|minter| AccountId::of(minter) == first.to || minter == first.from)
        {
            // Burning and minting are free, and a ledger refuses any other fee for them.
            arguments["fee"] = wrapped("e8s", "0".to_owned());
        }

        let Some((
            bytes,
            movement @ Movement {
                fee: Some(_),
                created_at: Some(_),
                ..
            },
        )) = read(&arguments)?
        else {
            return Ok(None);
        };
        traps::refuse_legacy_burn(operation, &movement, &facts)?;
        let grant =
            standing.map(|(current, supply)| Grant::of(&movement, &facts, &current, &supply));
        let fee = movement.fee.clone().unwrap_or_default();
        // The earlier write may be what emptied the account, and only the ledger's answer settles it.
        let needed = &fee + &movement.amount * u8::from(grant.is_none());
        let shortfall = match earlier {
            None => {
                self.shortfall(movement.from, (signer.into(), balance), needed, &facts)
                    .await
            }
            Some(_) => None,
        };
        Ok(Some(Payment {
            bytes,
            shortfall,
            operation,
            movement,
            fee,
            facts,
            ledger: self.id,
            grant,
        }))
    }

    /// The ledger itself holds a lower allowance to the amount that it replaces, but not to its expiry.
    pub async fn confirm_lowering(&self, signer: Principal, bytes: &[u8]) -> Result<()> {
        let Some(movement) = Movement::read(Operation::Approve, signer, bytes)? else {
            return Ok(());
        };
        let is_revocation = movement.amount == BigUint::ZERO;
        let Some(spender) = movement.to_account.filter(|_| !is_revocation) else {
            return Ok(());
        };
        let current = self.certifier().allowance(movement.from, spender).await?;
        if ends_in_time(&movement, &current) {
            return Ok(());
        }
        let cause = "This allowance would outlast the one that it lowers.";
        Err(Error::unsent(Code::TermsChanged, cause, "Call again."))
    }
}

impl Payment {
    /// Whether it only sends the signer's own tokens to someone.
    pub fn is_plain_transfer(&self) -> bool {
        self.operation == Operation::Transfer || self.operation.is_legacy()
    }

    pub fn lowers_an_allowance(&self) -> bool {
        self.grant == Some(Grant::Lowers)
    }

    pub fn refuse_if_unlimited(&self) -> Result<()> {
        if self.grant != Some(Grant::Unlimited) {
            return Ok(());
        }
        let message = "This allowance is more than the token's total supply, so it has no limit. Allow only \
                       what is needed. The operator can permit it with allow_unlimited = true in the config file.";
        Err(Error::new(Code::UnlimitedApproval, message))
    }

    /// An allowance counts when it is granted. Lowering one always passes, and only its fee counts.
    pub fn spend(&self, asset_id: String, limits: Limits, labels: &Labels<'_>) -> Spend {
        let Movement {
            amount,
            expected_allowance,
            ..
        } = &self.movement;
        // The ledger holds the call to `expected_allowance`, so the spender cannot have both.
        let standing = expected_allowance
            .iter()
            .filter(|it| self.grant.is_some() && *it < amount)
            .sum::<BigUint>();
        let (amount, recipient, limits) = match self.grant {
            Some(Grant::Lowers) => (self.fee.clone(), None, Limits::default()),
            _ => (
                amount - standing + &self.fee,
                Some(labels.recipient(&self.movement.payee())),
                limits,
            ),
        };
        Spend {
            kind: self.grant.map_or(SpendKind::Payment, |_| SpendKind::Grant),
            recipient,
            ..Spend::new(asset_id, self.facts.unit.clone(), amount, limits)
        }
    }
}

impl Grant {
    fn of(movement: &Movement, facts: &Facts, current: &Allowance, supply: &BigUint) -> Self {
        let is_conditional = movement.expected_allowance.as_ref() == Some(&current.allowance.0);
        let revokes = movement.amount == BigUint::ZERO && current.allowance.0 != BigUint::ZERO;
        // Only a certificate can show that it does not outlast the old one.
        let lowers = facts.is_certified && is_conditional && is_below(movement, current);
        // Its fee escapes the limits, so that must be the ledger's own.
        if (revokes || lowers) && movement.fee.as_ref() == Some(&facts.fee) {
            Self::Lowers
        } else if movement.amount > *supply {
            Self::Unlimited
        } else {
            Self::Raises
        }
    }
}

/// Smaller than the current allowance, and no longer-lived.
fn is_below(movement: &Movement, current: &Allowance) -> bool {
    movement.amount < current.allowance.0 && ends_in_time(movement, current)
}

fn ends_in_time(movement: &Movement, current: &Allowance) -> bool {
    let end = |expiry: Option<u64>| expiry.unwrap_or(u64::MAX);
    end(movement.expires_at) <= end(current.expires_at)
}

/// What makes two payments the same. A model that retries may add the fee, or spell out a default.
pub fn essentials(arguments: &JsonObject) -> Json {
    let is_default = |key: &str, value: &Json| {
        let zeros = value
            .as_str()
            .is_some_and(|text| text.bytes().all(|digit| digit == b'0'));
        value.is_null()
            || key == "fee"
            || (key.ends_with("subaccount") && zeros)
            || (key == "memo" && value == "0")
    };
    let kept = arguments
        .iter()
        .filter(|(key, value)| !is_default(key, value));
    kept.map(|(key, value)| {
        (
            key.clone(),
            value.as_object().map_or_else(|| value.clone(), essentials),
        )
    })
    .collect()
}

fn fill(arguments: &mut JsonObject, key: &str, default: Json) {
    if let Some(open) = arguments.get_mut(key).filter(|value| value.is_null()) {
        *open = default;
    }
}

/// The block in which the same bytes succeeded before, if that is what a ledger's answer says.
pub fn duplicate_of(operation: Operation, error: &Error) -> Option<Json> {
    let detail = error.detail.as_deref()?;
    if operation == Operation::SendDfx {
        // It has no error type. The words of its certified trap are the ledger's own, as an `Err` is.
        let words = detail["reject_message"].as_str()?;
        let (_, rest) =
            words.split_once("transaction is a duplicate of another transaction in block ")?;
        let block: u64 = rest
            .split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()?;
        return Some(block.to_string().into());
    }
    let is_duplicate = detail["tag"] == "Duplicate" || detail["tag"] == "TxDuplicate";
    detail["value"]
        .get("duplicate_of")
        .filter(|_| is_duplicate)
        .cloned()
}
