//! Verified ABIs from Sourcify. Only `chaingate add` asks: a server never fetches an ABI.

use std::time::Duration;

use alloy_primitives::Address;
use chaingate_core::json::{self, Excess, Measure};
use chaingate_core::{Code, Error, Json, Result};
use chaingate_evm::curated::{Abi, Chain};
use chaingate_evm::logic_behind;
use chaingate_http::{Answer, Endpoint, HttpError, Server};
use serde::Deserialize;
use tokio::time::timeout;

const SERVER: &str = "https://sourcify.dev/server";
const SERVER_VARIABLE: &str = "CHAINGATE_SOURCIFY_URL";
const REQUEST_WAIT: Duration = Duration::from_secs(30);
/// As the facets of a diamond.
const MAX_IMPLEMENTATIONS: usize = 64;

/// Of the code that runs at `address`. What is behind a proxy is the chain's word where it can tell.
pub async fn verified_abi(chain: &Chain, address: Address) -> Result<Json> {
    let (server, chain_id) = (server()?, chain.id().await?);
    let mut contract = ask(&server, chain_id, logic_behind(chain, address).await?).await?;
    let mut entries = contract["abi"].take();
    let named = contract["proxyResolution"]["implementations"]
        .as_array()
        .map_or(&[][..], Vec::as_slice);
    if named.len() > MAX_IMPLEMENTATIONS {
        let message = format!(
            "Sourcify names over {MAX_IMPLEMENTATIONS} implementations. Give the ABI with --abi."
        );
        return Err(Error::new(Code::LimitExceeded, message));
    }
    for implementation in named {
        let address = Address::deserialize(&implementation["address"]).map_err(|_| malformed())?;
        let more = ask(&server, chain_id, address).await?["abi"].take();
        if let (Json::Array(entries), Json::Array(more)) = (&mut entries, more) {
            entries.extend(more);
        }
    }
    let unusable =
        "Sourcify's ABI has no usable function or event, or too many. Give the ABI with --abi.";
    Abi::parse(&entries.to_string())
        .map_err(|_| Error::new(Code::InterfaceUnavailable, unusable))?;
    Ok(entries)
}

fn server() -> Result<Server> {
    let url = std::env::var(SERVER_VARIABLE).unwrap_or_default();
    let url = Some(url.trim()).filter(|url| !url.is_empty());
    let url = format!("{}/", url.unwrap_or(SERVER).trim_end_matches('/'));
    let endpoint = url.parse().ok().filter(Endpoint::is_secure);
    let unusable = format!("{SERVER_VARIABLE} must be an https URL, or one on this machine.");
    let endpoint = endpoint.ok_or_else(|| Error::new(Code::InvalidArgument, unusable))?;
    Ok(Server::new(endpoint, json::MAX_BYTES))
}

async fn ask(server: &Server, chain_id: u64, address: Address) -> Result<Json> {
    let (host, path) = (
        server.endpoint(),
        format!("v2/contract/{chain_id}/{address}"),
    );
    let request = http::Request::get(format!("{}{path}?fields=abi,proxyResolution", host.url()));
    let request = request.body(Default::default()).map_err(Error::internal)?;
    let too_large = |excess| format!("Sourcify's answer {excess}. Check the address");
    let cause = match timeout(REQUEST_WAIT, server.send(request)).await {
        Ok(Ok(response)) => match (
            Measure::of(response.body()).excess(),
            response.status().as_u16(),
        ) {
            (Some(excess), _) => too_large(excess),
            (None, 200) => {
                let contract = Some(Answer::of(&response).body);
                return contract
                    .filter(|it| it["abi"].is_array())
                    .ok_or_else(malformed);
            }
            (None, 404) => format!(
                "{address} is not verified on Sourcify for chain {chain_id}. Check the address and the chain"
            ),
            (None, 429) => {
                "Sourcify is limiting requests (HTTP 429). Try again in a minute".to_owned()
            }
            (None, status) => format!("Sourcify answered with HTTP {status}. Try again later"),
        },
        Ok(Err(HttpError::TooLarge)) => too_large(Excess::Bytes),
        _ => format!("Sourcify ({host}) gave no usable answer. Check the connection"),
    };
    let message = format!("{cause}, or give the ABI with --abi.");
    Err(Error::new(Code::InterfaceUnavailable, message))
}

fn malformed() -> Error {
    Error::new(
        Code::InterfaceUnavailable,
        "Sourcify's answer is malformed. Try again later, or give the ABI with --abi.",
    )
}
