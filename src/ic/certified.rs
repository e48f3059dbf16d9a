//! Replicated calls that nobody approved. They are always anonymous: a method that is declared a
//! query may be exported as an update, and then commits.

use candid::utils::ArgumentEncoder;
use candid::{CandidType, DecoderConfig, Principal};
use ic_agent::AgentError;
use serde::de::DeserializeOwned;

use super::replica::Replica;
use super::settle::{Departure, Fate, Flight, is_refusal};
use super::signer::{Call, Signer};
use super::{fault, reject};
use crate::base::{Code, Error, Result};

/// The decoder's units of work for the parts of a message that a fixed type has no use for.
const SKIPPING_QUOTA: usize = 3_000_000;

pub async fn read(replica: &Replica, route: Principal, call: Call) -> Result<Vec<u8>> {
    let attempt = async |time| {
        let departure = Departure::new(route, time, None);
        let signed = Signer::anonymous_call(call.clone(), departure.expiry)?;
        let answer = replica.submit(route, &signed).await;
        Ok::<_, Error>((departure, signed, answer))
    };
    let (departure, signed, answer) = match attempt(replica.now()).await? {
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

    let flight = Flight {
        replica,
        sender: &Signer::anonymous(),
        request_id: signed.request_id,
        departure: &departure,
    };
    match flight.settle(Some(&signed), drop).await {
        Fate::Replied(reply) => Ok(reply),
        Fate::Rejected(rejection) => Err(reject::explain(&rejection)),
        Fate::NeverRan(_) | Fate::Forgotten => Err(Error::new(
            Code::Unreachable,
            "The network lost the certified read. Try again.",
        )),
    }
}

/// Calls a method that a standard fixes the types of.
pub async fn ask<T: CandidType + DeserializeOwned>(
    replica: &Replica,
    canister: Principal,
    method: &str,
    arguments: impl ArgumentEncoder,
) -> Result<T> {
    let arg = candid::encode_args(arguments).map_err(Error::internal)?;
    let reply = read(
        replica,
        canister,
        Call {
            canister,
            method: method.to_owned(),
            arg,
        },
    )
    .await;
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

/// Decodes foreign bytes as a fixed type, under a quota.
pub fn decode<T: CandidType + DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let mut config = DecoderConfig::new();
    config
        .set_skipping_quota(SKIPPING_QUOTA)
        .set_full_error_message(false);
    candid::decode_one_with_config(bytes, &config).ok()
}
