//! One transaction of a plan, as a yes allows it.

use alloy_primitives::{Address, Bytes, U256};
use chaingate_core::amount::Unit;
use chaingate_guard::{Role, Step, Template};
use num_bigint::BigUint;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::asset::{Allowance, Asset};
use crate::pin::Pin;
use crate::quote::Quote;
use crate::transaction::Transaction;

/// All that the driver needs to fill in a step and recheck it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Conditions {
    /// As it was planned, with the most gas and the highest price that a yes allows.
    pub most: Transaction,
    pub max_surcharge: BigUint,
    /// The nonce of a stuck transaction, if this one is to take its place.
    pub replaces: Option<u64>,
    pub kind: Kind,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Kind {
    /// Sent to the byte, if it still does what a person was shown.
    Exact {
        quote: Box<Quote>,
        /// The listed contract's name, and its pin as it held.
        contract: Option<(String, Pin)>,
    },
    /// Priced just before it is signed.
    Bounded {
        /// All that a main step may take from the wallet, where the node can show that.
        outflows: Option<Vec<(Asset, BigUint)>>,
        /// What its plan allows the contract to take.
        granted: Option<(Allowance, Payment)>,
    },
}

/// The tokens that the contract takes from the wallet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Payment {
    pub token: Address,
    pub unit: Unit,
    pub amount: U256,
    pub grant: Grant,
}

/// Whether the plan allows the contract to take a payment. It allows exactly that, or nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Grant {
    Needless,
    /// Whatever the contract does not take stays allowed, unless the call fails.
    Kept,
    /// Whatever is left is revoked, after a failure too.
    Revoked,
}

/// Two encodings of one call. Each argument may be anything from its value in `least` to that in `most`.
#[derive(Clone, Debug)]
pub struct Calldata {
    pub least: Bytes,
    pub most: Bytes,
}

impl Calldata {
    pub fn exact(data: Bytes) -> Self {
        Self {
            least: data.clone(),
            most: data,
        }
    }

    #[cfg(any(test, feature = "testing"))]
    pub fn allows(&self, data: &[u8]) -> bool {
        Template::Between {
            least: self.least.to_vec(),
            most: self.most.to_vec(),
        }
        .allows(data)
    }
}

impl Conditions {
    /// `bounds` are what the calldata of a bounded step may become.
    pub fn into_step(self, role: Role, method: &str, bounds: Option<Calldata>) -> Step {
        let bytes = match self.kind {
            Kind::Exact { .. } => Template::Exact(self.most.to_bytes()),
            Kind::Bounded { .. } => {
                let bounds = bounds.unwrap_or_else(|| Calldata::exact(self.most.data.clone()));
                let least = Transaction {
                    data: bounds.least,
                    gas: 0,
                    max_fee: 0,
                    tip: None,
                    ..self.most
                };
                let most = Transaction {
                    data: bounds.most,
                    tip: Some(self.most.max_fee),
                    ..self.most
                };
                Template::Between {
                    least: least.to_bytes(),
                    most: most.to_bytes(),
                }
            }
        };
        Step {
            target: self.most.to.to_string(),
            method: method.to_owned(),
            role,
            bytes,
            conditions: json!(self),
        }
    }

    pub fn granted(&self) -> Option<&(Allowance, Payment)> {
        match &self.kind {
            Kind::Bounded { granted, .. } => granted.as_ref(),
            Kind::Exact { .. } => None,
        }
    }
}
