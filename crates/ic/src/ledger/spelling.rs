//! The other ways in which a ledger's tools read amounts and accounts.

use std::sync::Arc;

use chaingate_core::shape::Spelling;
use chaingate_core::{Cause, Json, JsonObject, Names};
use chaingate_target::times::Scale;
use chaingate_target::{AMOUNT_HELP, KnownUnit, Method};
use serde_json::json;

use super::Operation;
use crate::account::{AccountError, AccountId, read_account};
use crate::replica::Replica;

const FEE_HELP: &str = "leave out for the ledger's own fee";
const ACCOUNT_HELP: &str = "a principal, ICRC-1 account text, or {owner, subaccount}";
const OWNER_HELP: &str = "a principal, or ICRC-1 account text";
const IDENTIFIER_HELP: &str = "a 64-digit account identifier, or ICRC-1 account text";

const ICRC_WRITE_NOTE: &str = "An amount is base units, or whole tokens with their symbol, as in \"1.5 SYMBOL\". \
    An account may be ICRC-1 account text. Leave out fee and created_at_time.";
const LEGACY_WRITE_NOTE: &str = "Pays a 64-digit account identifier, as exchanges give. An amount is base units, or \
    whole tokens with their symbol, as in \"1.5 SYMBOL\". Leave out fee and created_at_time; memo is optional.";
const ICRC_READ_NOTE: &str =
    "An account may be ICRC-1 account text. `formatted` gives the amount in whole tokens.";
const LEGACY_READ_NOTE: &str =
    "Takes a 64-digit account identifier. `formatted` gives the amount in whole tokens.";

#[derive(Clone, Copy)]
enum Family {
    Icrc,
    Legacy,
}

/// `has_legacy` says whether the ledger also pays account identifiers.
pub fn teach(method: &mut Method, unit: &KnownUnit, replica: &Arc<Replica>, has_legacy: bool) {
    let (family, note) = match (Operation::of(method), method.name.as_str()) {
        (Some(operation), _) if operation.is_legacy() => (Family::Legacy, LEGACY_WRITE_NOTE),
        (Some(_), _) => (Family::Icrc, ICRC_WRITE_NOTE),
        (None, "icrc1_balance_of" | "icrc2_allowance") => (Family::Icrc, ICRC_READ_NOTE),
        (None, "account_balance" | "account_balance_dfx") => (Family::Legacy, LEGACY_READ_NOTE),
        _ => return,
    };
    method.note = Some(note);
    method.params = Arc::new(method.params.respelled(&method.shapes, |_, field| {
        let (unit, names) = (unit.clone(), method.names.clone());
        let help = if field.key == "fee" {
            FEE_HELP
        } else {
            AMOUNT_HELP
        };
        match (family, field.key.as_str()) {
            (Family::Icrc, "amount" | "fee" | "expected_allowance") => {
                field.spell(help, false, move |json| unit.respell(json))
            }
            (Family::Icrc, "to" | "from" | "spender" | "account") => {
                field.spell(ACCOUNT_HELP, false, move |json| {
                    account(json, &names, has_legacy)
                });
            }
            (Family::Icrc, "expires_at") => {
                let replica = Arc::clone(replica);
                Scale::Nanoseconds.teach(field, move || replica.now());
            }
            (Family::Icrc, "owner") => {
                let respell = Box::new(move |object: &mut JsonObject, _: &str| {
                    owner(object, &names, has_legacy)
                });
                field.help = Some(OWNER_HELP);
                field.spelling = Some(Arc::new(Spelling {
                    has_default: false,
                    respell,
                }));
            }
            (Family::Legacy, "amount") => field.spell(help, false, move |json| e8s(json, &unit)),
            (Family::Legacy, "fee") => field.spell(help, true, move |json| e8s(json, &unit)),
            (Family::Legacy, "memo") => {
                field.spell("a decimal string; 0 if left out", true, |_| Ok(()))
            }
            (Family::Legacy, "to" | "account") => {
                field.spell(IDENTIFIER_HELP, false, move |json| identifier(json, &names))
            }
            _ => {}
        }
    }));
}

pub fn teach_withdrawal(method: &mut Method, unit: &KnownUnit) {
    method.params = Arc::new(method.params.respelled(&method.shapes, |_, field| {
        if field.key == "amount" {
            unit.teach(field, AMOUNT_HELP);
        }
    }));
}

fn e8s(json: &mut Json, unit: &KnownUnit) -> Result<(), Cause> {
    parse_object(json);
    if !json.is_object() {
        *json = json!({"e8s": json.take()});
    }
    json.get_mut("e8s")
        .map_or(Ok(()), |inner| unit.respell(inner))
}

fn account(json: &mut Json, names: &Names, has_legacy: bool) -> Result<(), Cause> {
    parse_object(json);
    if json.is_string() {
        *json = json!({"owner": json.take()});
    }
    json.as_object_mut()
        .map_or(Ok(()), |object| owner(object, names, has_legacy))
}

/// Spreads account text in `owner` over `owner` and `subaccount`.
fn owner(object: &mut JsonObject, names: &Names, has_legacy: bool) -> Result<(), Cause> {
    let Some(text) = object.get("owner").and_then(Json::as_str) else {
        return Ok(());
    };
    let text = names.resolve(text);
    if AccountId::is_meant_by(text) {
        let cure = match has_legacy {
            true => "Use this ledger's `transfer` to pay it, and `account_balance` to read it.",
            false => "This ledger takes none: ask for a principal or ICRC-1 account text.",
        };
        return Err(AccountError::Identifier { cure }.into());
    }
    let account = read_account(text).map_err(|cause| format!("{cause}{}", names.hint(text)))?;
    object.insert("owner".to_owned(), account.owner.to_text().into());
    let Some(subaccount) = account.subaccount else {
        return Ok(());
    };
    match object.insert("subaccount".to_owned(), hex::encode(subaccount).into()) {
        None | Some(Json::Null) => Ok(()),
        Some(_) => Err(AccountError::TwoSubaccounts.into()),
    }
}

fn identifier(json: &mut Json, names: &Names) -> Result<(), Cause> {
    let text = json.as_str().ok_or(AccountError::NotAString)?;
    let id = names.resolve(text).parse::<AccountId>();
    *json = id
        .map_err(|cause| format!("{cause}{}", names.hint(text)))?
        .to_string()
        .into();
    Ok(())
}

/// Some clients send a nested object as a string of JSON.
fn parse_object(json: &mut Json) {
    if let Some(object) = json
        .as_str()
        .filter(|text| chaingate_core::json::Ambiguity::of(text.as_bytes()).is_none())
        .and_then(|text| serde_json::from_str::<JsonObject>(text).ok())
    {
        *json = object.into();
    }
}
