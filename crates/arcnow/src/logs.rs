//! What a receipt's logs say, where several tools need to know.

use alloy_primitives::{Address, U256};
use alloy_sol_types::SolEvent;
use chaingate_core::{Code, Error, Json, Result};
use chaingate_evm::curated::Receipt;
use serde_json::json;

use crate::abi::Curve;
use crate::quote_token::QuoteToken;
use crate::token::Status;

/// The first event `E` of `emitter`, which a transaction that succeeded must have logged.
pub fn first<E: SolEvent>(mined: &Receipt, emitter: Address) -> Result<E> {
    let name = E::SIGNATURE.split('(').next().unwrap_or_default();
    mined
        .events(emitter)
        .next()
        .ok_or_else(|| missing(mined, name))
}

/// For a transaction that succeeded and does not say what it did.
pub fn missing(mined: &Receipt, event: &str) -> Error {
    let hash = mined.transaction_hash;
    let message = format!(
        "Transaction {hash} was mined, but has no sound {event} log, so what it did is not known. Do not call again before checking the balances."
    );
    Error::new(Code::MethodError, message).with_detail(json!({"transactionHash": hash}))
}

/// What the curve sent back of a buy that it could not use in full.
pub fn refund(mined: &Receipt, curve: Address) -> U256 {
    mined
        .events::<Curve::BuyRefunded>(curve)
        .next()
        .map_or(U256::ZERO, |log| log.refund)
}

/// The three flags, from this receipt and not from a later read, and a warning if it stranded the token.
pub fn graduation(mined: &Receipt, curve: Address) -> (Json, Option<String>) {
    let graduated = mined.events::<Curve::Graduated>(curve).next().is_some();
    let migrated = mined.events::<Curve::Migrated>(curve).next().is_some();
    let status = match (graduated, migrated) {
        (_, true) => Status::Pool,
        (true, false) => Status::Stranded,
        (false, false) => Status::Curve,
    };
    let flags = json!({
        "graduated": graduated,
        "migratedInThisTransaction": migrated,
        "instantMigrationFailed": mined.events::<Curve::InstantMigrationFailed>(curve).next().is_some(),
        "status": status,
    });
    (
        flags,
        (status == Status::Stranded)
            .then(|| format!("The token is now stranded. {}", status.explanation())),
    )
}

/// What the curve could not deliver and credited instead, and a warning if any of it is the trader's.
pub fn deferred(
    mined: &Receipt,
    curve: Address,
    quote: &QuoteToken,
    trader: Address,
) -> (Json, Option<String>) {
    let payouts = mined
        .events::<Curve::PayoutDeferred>(curve)
        .map(|log| ("payout", log.recipient, log.amount));
    let fees = mined
        .events::<Curve::FeeDeferred>(curve)
        .map(|log| ("fee", log.recipient, log.amount));
    let all: Vec<_> = payouts.chain(fees).collect();
    let owed = all
        .iter()
        .filter(|(_, payee, _)| *payee == trader)
        .fold(U256::ZERO, |sum, (.., amount)| sum.saturating_add(*amount));
    let warning = (!owed.is_zero()).then(|| format!("The curve could not deliver {} to the signer, and holds it. arcnow_withdraw_refund collects it.", quote.show(owed)));
    let describe = |(kind, payee, amount): (&str, Address, U256)| json!({"kind": kind, "payee": payee.to_string(), "amount": quote.show(amount)});
    (all.into_iter().map(describe).collect(), warning)
}
