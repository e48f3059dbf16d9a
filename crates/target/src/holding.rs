//! What one owner holds of one asset, and who else may take it.

use chaingate_core::Trust;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Holding {
    pub owner: String,
    /// In base units. An ERC-1155 collection has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub formatted: Option<String>,
    pub trust: Trust,
    pub allowances: Vec<StandingAllowance>,
    /// Why there may be more of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub incomplete: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct StandingAllowance {
    pub spender: String,
    /// The operator's name for the spender.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// `None` for leave to move a whole collection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<String>,
    pub formatted: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<String>,
    /// The contract that keeps it, if the token does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
}
