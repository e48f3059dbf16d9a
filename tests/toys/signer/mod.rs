//! `[evm.unlocked]`: an account whose key a development node holds, and signs with on request.

use std::fmt;
use std::sync::Arc;

use alloy_primitives::{Address, Signature, U64, U128};
use async_trait::async_trait;
use chaingate_core::{Code, Error, Result};
use chaingate_evm::config::rpc_url;
use chaingate_evm::curated::{CallRequest, Chain, Transaction};
use chaingate_evm::{ChainSettings, KeySource, Sealed, Settings, Signer, SignerKind};
use chaingate_guard::{Authorized, SignIn};
use serde::Deserialize;
use serde_json::json;

pub const KIND: SignerKind = SignerKind {
    table: "unlocked",
    secrets: &[],
    read: |table| {
        let Keys { node, address } = table.parse(&[])?;
        let node = ChainSettings::new("signer".to_owned(), table.check("node", rpc_url(&node))?);
        Ok(KeySource::new("an unlocked account", move || {
            let node = Chain::alone(node.clone(), Settings::default());
            Ok(Unlocked { node, address })
        }))
    },
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    node: String,
    address: Address,
}

#[derive(Debug)]
struct Unlocked {
    node: Arc<Chain>,
    address: Address,
}

#[async_trait]
impl Signer for Unlocked {
    fn kind(&self) -> &'static str {
        KIND.table
    }

    fn known_address(&self) -> Option<Address> {
        Some(self.address)
    }

    async fn sign(&self, authorized: Authorized, nonce: u64) -> Result<Sealed> {
        let transaction = Transaction::from_bytes(&authorized.into_payload().bytes)?;
        let mut request = CallRequest::of(self.address, &transaction).to_json();
        request["nonce"] = json!(U64::from(nonce));
        request["gas"] = json!(U64::from(transaction.gas));
        request["maxFeePerGas"] = json!(U128::from(transaction.max_fee));
        request["maxPriorityFeePerGas"] = json!(transaction.tip.map(U128::from));
        let signed = self.node.ask("eth_signTransaction", json!([request]));
        signed.await.map(Sealed::Signed)
    }

    async fn sign_in(&self, _: Address, _: SignIn) -> Result<Signature> {
        Err(Error::new(Code::WritesDisabled, "It signs no text."))
    }
}

impl fmt::Display for Unlocked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the unlocked account {}", self.address)
    }
}
