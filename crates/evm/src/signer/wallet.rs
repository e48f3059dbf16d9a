//! The person's own wallet, in the browser that shows the approval page. It signs and sends by itself.

use std::fmt;

use alloy_primitives::{Address, B256, Bytes, Signature, U64, U128};
use async_trait::async_trait;
use chaingate_core::{Code, Error, Result};
use chaingate_guard::{Authorized, Handed, Progress, SignIn};
use serde::Deserialize;
use serde_json::json;

use super::account::{Relayer, Sealed, Signer, Submitted, checked_signature};
use super::relay::Relay;
use crate::abi::typed_digest;
use crate::transaction::Transaction;

const NAME: &str = "the browser's wallet";
/// EIP-1193's codes for a request that was turned down, and so not sent.
const REFUSALS: [i64; 3] = [4001, 4100, 4200];

#[derive(Debug)]
pub struct BrowserWallet(pub Address);

impl fmt::Display for BrowserWallet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {NAME}", self.0)
    }
}

#[async_trait]
impl Signer for BrowserWallet {
    fn kind(&self) -> &'static str {
        "browser"
    }

    fn known_address(&self) -> Option<Address> {
        Some(self.0)
    }

    async fn sign(&self, transaction: Authorized, nonce: u64) -> Result<Sealed> {
        let it = Transaction::from_bytes(&transaction.into_payload().bytes)?;
        let mut request = json!({
            "chainId": U64::from(it.chain_id), "from": self.0, "to": it.to, "value": it.value, "data": it.data,
            "nonce": U64::from(nonce), "gas": U64::from(it.gas),
        });
        let price = json!(U128::from(it.max_fee));
        match it.tip {
            Some(tip) => {
                (request["maxFeePerGas"], request["maxPriorityFeePerGas"]) =
                    (price, json!(U128::from(tip)))
            }
            None => request["gasPrice"] = price,
        }
        let relay = Relay {
            picks_its_nonce: true,
            ..Relay::new(NAME, &it)?
        };
        Ok(Sealed::Relayed(
            request.to_string().into_bytes().into(),
            relay,
        ))
    }

    async fn sign_in(&self, _: Address, _: SignIn) -> Result<Signature> {
        let message = "A browser's wallet is handed only transactions, and this needs a login. The operator can give this venue a key.";
        Err(Error::new(Code::WritesDisabled, message))
    }

    fn relayer(&self) -> Option<&dyn Relayer> {
        Some(self)
    }
}

#[async_trait]
impl Relayer for BrowserWallet {
    fn check_chain(&self, _: u64) -> Result<()> {
        Ok(())
    }

    fn is_on_the_page(&self) -> bool {
        true
    }

    async fn submit(
        &self,
        _: u64,
        _: Address,
        unsigned: &Bytes,
        _: &Relay,
        progress: &Progress,
    ) -> Submitted {
        let unsent = |cause| {
            Submitted::Refused(Error::unsent(
                Code::NotApproved,
                cause,
                "Do not call again unless the user asks you to.",
            ))
        };
        progress.report("Waiting for the wallet".to_owned());
        match progress
            .hand_over(serde_json::from_slice(unsigned).unwrap_or_default())
            .await
        {
            Handed::NotTaken => unsent("The page was closed before its wallet was asked."),
            Handed::Answer(it)
                if it["code"]
                    .as_i64()
                    .is_some_and(|code| REFUSALS.contains(&code)) =>
            {
                unsent("It was turned down in the wallet.")
            }
            Handed::Answer(it) => {
                B256::deserialize(&it["hash"]).map_or(Submitted::NoAnswer, Submitted::As)
            }
            Handed::Unanswered => Submitted::NoAnswer,
        }
    }
}

/// Has the page's wallet sign typed data. On an error, no signature has reached us.
pub async fn sign_on_the_page(
    progress: &Progress,
    signer: Address,
    message: &[u8],
) -> Result<Signature> {
    progress.report("Waiting for the wallet".to_owned());
    let digest = typed_digest(message)?;
    match progress
        .hand_over(json!({"from": signer, "typedData": String::from_utf8_lossy(message)}))
        .await
    {
        Handed::Answer(it)
            if let Some(signature) = checked_signature(&it["signature"], signer, digest) =>
        {
            Ok(signature)
        }
        _ => Err(Error::unsent(
            Code::NotApproved,
            "The wallet gave no signature of this message.",
            "Do not call again unless the user asks you to.",
        )),
    }
}
