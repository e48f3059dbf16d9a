//! Coinbase's server wallets (CDP): Coinbase holds the key, and signs and broadcasts on request.

mod api;
mod credentials;

use std::fmt;
use std::path::PathBuf;

use alloy_consensus::SignableTransaction;
use alloy_primitives::{Address, B256, Bytes, Signature, eip191_hash_message};
use anyhow::ensure;
use async_trait::async_trait;
use chaingate_core::{Code, Error, Result, Sent};
use chaingate_guard::{Authorized, Progress, SignIn};
use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::OnceCell;

use super::account::{Relayer, Sealed, Signer, Submitted, checked_signature};
use super::source::{KeySource, SignerKind};
use crate::abi::typed_digest;
use crate::signer::relay::Relay;
use crate::transaction::Transaction;

pub use api::{Api, error_type};
pub use credentials::Credentials;

pub const KIND: SignerKind = SignerKind {
    table: "cdp",
    secrets: &["CDP_API_KEY_SECRET", "CDP_WALLET_SECRET"],
    read: |table| {
        let keys: Keys = table.parse(&[])?;
        let credentials = table.path("credentials_file", keys.credentials_file)?;
        table.check("account", source(keys.account, credentials))
    },
};

const NAME: &str = "Coinbase CDP";
const NETWORKS: [(u64, &str); 11] = [
    (1, "ethereum"),
    (10, "optimism"),
    (137, "polygon"),
    (480, "world"),
    (4801, "world-sepolia"),
    (8453, "base"),
    (42_161, "arbitrum"),
    (43_114, "avalanche"),
    (84_532, "base-sepolia"),
    (421_614, "arbitrum-sepolia"),
    (11_155_111, "ethereum-sepolia"),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    account: String,
    credentials_file: Option<String>,
}

#[derive(Debug)]
struct Cdp {
    api: Api,
    /// Its name at Coinbase.
    account: String,
    address: OnceCell<Address>,
}

impl fmt::Display for Cdp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {NAME} account {}", self.account)
    }
}

#[async_trait]
impl Signer for Cdp {
    fn kind(&self) -> &'static str {
        "cdp"
    }

    fn known_address(&self) -> Option<Address> {
        None
    }

    async fn address(&self, may_create: bool) -> Result<Option<Address>> {
        let path = format!("/v2/evm/accounts/by-name/{}", self.account);
        let find = || self.api.request(Method::GET, &path, None, None);
        let look_up = async {
            let mut answer = find().await?;
            if answer.status == StatusCode::NOT_FOUND {
                if !may_create {
                    return Err(None);
                }
                let new = json!({"name": self.account});
                answer = self.api.post("/v2/evm/accounts", new, None).await?;
            }
            // Another process made it first.
            if answer.status == StatusCode::CONFLICT {
                answer = find().await?;
            }
            let unusable = || api::failure(&answer, Code::Unreachable, "give the account");
            Address::deserialize(&answer.body["address"])
                .ok()
                .filter(|_| answer.status.is_success())
                .ok_or_else(|| Some(unusable()))
        };
        match self.address.get_or_try_init(|| look_up).await {
            Ok(address) => Ok(Some(*address)),
            Err(error) => error.map_or(Ok(None), Err),
        }
    }

    async fn sign(&self, transaction: Authorized, nonce: u64) -> Result<Sealed> {
        let transaction = Transaction::from_bytes(&transaction.into_payload().bytes)?;
        self.check_chain(transaction.chain_id)?;
        Ok(Sealed::Relayed(
            unsigned(&transaction, nonce),
            Relay::new(NAME, &transaction)?,
        ))
    }

    async fn sign_in(&self, address: Address, message: SignIn) -> Result<Signature> {
        let path = format!("/v2/evm/accounts/{address}/sign/message");
        let body = json!({"message": message.text()});
        let answer = self.api.post(&path, body, None).await?;
        checked_signature(
            &answer.body["signature"],
            address,
            eip191_hash_message(message.text()),
        )
        .ok_or_else(|| api::failure(&answer, SEND_FAILED, "sign the login"))
    }

    async fn sign_typed(&self, address: Address, message: Authorized) -> Result<Signature> {
        let (path, bytes) = (
            format!("/v2/evm/accounts/{address}/sign/typed-data"),
            message.into_payload().bytes,
        );
        let answer = self
            .api
            .post(
                &path,
                serde_json::from_slice(&bytes).map_err(Error::internal)?,
                None,
            )
            .await?;
        checked_signature(&answer.body["signature"], address, typed_digest(&bytes)?)
            .ok_or_else(|| api::failure(&answer, SEND_FAILED, "sign the message"))
    }

    fn relayer(&self) -> Option<&dyn Relayer> {
        Some(self)
    }
}

#[async_trait]
impl Relayer for Cdp {
    fn check_chain(&self, chain_id: u64) -> Result<()> {
        network_name(chain_id).map(drop)
    }

    async fn submit(
        &self,
        chain_id: u64,
        from: Address,
        unsigned: &Bytes,
        relay: &Relay,
        _: &Progress,
    ) -> Submitted {
        let body = match network_name(chain_id) {
            Ok(network) => json!({"network": network, "transaction": unsigned}),
            Err(error) => return Submitted::Refused(error),
        };
        let path = format!("/v2/evm/accounts/{from}/send/transaction");
        let key = Some(relay.idempotency_key.as_str());
        let answer = match self.api.post(&path, body, key).await {
            Ok(answer) => answer,
            Err(error) if error.sent == Sent::No => return Submitted::NotNow(error),
            Err(_) => return Submitted::NoAnswer,
        };
        let refusal = || api::failure(&answer, SEND_FAILED, "send the transaction");
        let hash = B256::deserialize(&answer.body["transactionHash"]);
        match (answer.status, hash) {
            (status, Ok(hash)) if status.is_success() => Submitted::As(hash),
            (StatusCode::TOO_MANY_REQUESTS, _) => Submitted::NotNow(refusal()),
            // These can be about a request that is still being carried out.
            (StatusCode::REQUEST_TIMEOUT | StatusCode::CONFLICT, _) => Submitted::NoAnswer,
            (status, _) if status.is_client_error() => Submitted::Refused(refusal()),
            _ => Submitted::NoAnswer,
        }
    }
}

const SEND_FAILED: Code = Code::own("SEND_FAILED");

fn unsigned(transaction: &Transaction, nonce: u64) -> Bytes {
    let mut unsigned = transaction.eip1559(nonce);
    // Coinbase takes a zero for "choose it yourself".
    let tip = unsigned.max_priority_fee_per_gas.max(1);
    unsigned.max_priority_fee_per_gas = tip.min(unsigned.max_fee_per_gas);
    unsigned.encoded_for_signing().into()
}

/// Coinbase's name for a chain.
fn network_name(chain_id: u64) -> Result<&'static str> {
    NETWORKS.iter().find(|(id, _)| *id == chain_id).map(|(_, name)| *name).ok_or_else(|| {
        let known = NETWORKS.map(|(_, name)| name).join(", ");
        Error::new(Code::WritesDisabled, format!("Coinbase CDP cannot send on chain {chain_id}, only on {known}. The operator can use a key file for it."))
    })
}

/// With no file, its credentials are in the environment.
pub fn source(account: String, credentials: Option<PathBuf>) -> anyhow::Result<KeySource> {
    let is_valid = (2..=36).contains(&account.len())
        && account
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '-')
        && account.trim_matches('-') == account;
    ensure!(
        is_valid,
        "an account's name is 2 to 36 letters and digits, with any `-` between them."
    );
    Ok(KeySource::new("a Coinbase CDP account", move || {
        Ok(Cdp {
            api: Api::new(Credentials::load(credentials.as_deref())?)?,
            account: account.clone(),
            address: OnceCell::new(),
        })
    }))
}
