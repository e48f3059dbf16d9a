//! Replicated calls that nobody approved. They are always anonymous: a method that is declared a
//! query may be exported as an update, and then commits.

use candid::utils::ArgumentEncoder;
use candid::{CandidType, DecoderConfig, Principal};
use chaingate_core::{Code, Error, Result};
use ic_agent::AgentError;
use serde::de::DeserializeOwned;

use crate::replica::Replica;
use crate::settle::{PendingUpdate, SignedUpdate, UpdateOutcome, is_refusal};
use crate::signer::{Call, Signer};
use crate::{fault, reject};

/// The decoder's units of work for the parts of a message that a fixed type has no use for.
const SKIPPING_QUOTA: usize = 3_000_000;

pub async fn read(replica: &Replica, route: Principal, call: Call) -> Result<Vec<u8>> {
    let attempt = async |time| {
        let update = SignedUpdate::new(route, time, None);
        let signed = Signer::anonymous_call(call.clone(), update.expiry)?;
        let answer = replica.submit(route, &signed).await;
        Ok::<_, Error>((update, signed, answer))
    };
    let (update, signed, answer) = match attempt(replica.now()).await? {
        // The replica's clock disagrees with the expiry.
        (.., Err(error)) if fault::http_status(&error) == Some(400) => {
            attempt(
                replica
                    .certified_time(route)
                    .await
                    .map_err(|error| replica.explain(&error))?,
            )
            .await?
        }
        first => first,
    };
    match answer {
        Ok(Some(reply)) => return Ok(reply),
        Ok(None) => {}
        Err(error @ AgentError::HttpError(_)) if !is_refusal(&error) => {}
        // Unlike for an update, nothing is at stake in giving up on a node's word.
        Err(error) => return Err(replica.explain(&error)),
    }

    let pending = PendingUpdate {
        replica,
        sender: &Signer::anonymous(),
        request_id: signed.request_id,
        signed: &update,
    };
    match pending.settle(Some(&signed), drop).await {
        UpdateOutcome::Replied(reply) => Ok(reply),
        UpdateOutcome::Rejected(rejection) => Err(reject::explain(&rejection)),
        UpdateOutcome::Refused(refusal) => Err(refusal),
        UpdateOutcome::NeverRan(_) | UpdateOutcome::Forgotten => Err(Error::new(
            Code::Unreachable,
            "The network lost the certified read. Try again.",
        )
        .transient(true)),
    }
}

/// Calls a method that a standard fixes the types of. With a `querier` it takes one node's word, and
/// a small part of the time.
pub async fn ask<T: CandidType + DeserializeOwned>(
    replica: &Replica,
    querier: Option<&Signer>,
    (canister, method): (Principal, &str),
    arguments: impl ArgumentEncoder,
) -> Result<T> {
    ask_by_way_of(canister, replica, querier, (canister, method), arguments).await
}

pub async fn ask_by_way_of<T: CandidType + DeserializeOwned>(
    route: Principal,
    replica: &Replica,
    querier: Option<&Signer>,
    (canister, method): (Principal, &str),
    arguments: impl ArgumentEncoder,
) -> Result<T> {
    let call = Call {
        canister,
        method: method.to_owned(),
        arg: candid::encode_args(arguments).map_err(Error::internal)?,
    };
    let reply = match querier {
        Some(signer) => {
            (replica.query(signer, route, &call).await).map_err(|it| replica.explain(&it))
        }
        None => read(replica, route, call).await,
    };
    let nonstandard = || {
        Error::new(
            Code::InterfaceUnavailable,
            "the answer is not of the standard's type.",
        )
    };
    reply
        .and_then(|reply| decode(&reply).ok_or_else(nonstandard))
        .map_err(|error| error.about(method))
}

/// Decodes untrusted bytes as a fixed type, under a quota.
pub fn decode<T: CandidType + DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let mut config = DecoderConfig::new();
    config
        .set_skipping_quota(SKIPPING_QUOTA)
        .set_full_error_message(false);
    candid::decode_one_with_config(bytes, &config).ok()
}
