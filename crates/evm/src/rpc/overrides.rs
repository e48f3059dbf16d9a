//! State that a simulation pretends to be there, so that it needs no funds and no allowance.

use alloy_primitives::{Address, B256, U256, address, keccak256};
use chaingate_core::{Json, JsonObject};
use serde_json::json;

use crate::asset::Allowance;

/// An unused address, which is given code that returns the balance of the address that it is sent.
pub const BALANCE_READER: Address = address!("00000000000000000000000000000000ba1a0ce5");

#[derive(Clone, Debug, Default)]
pub struct Overrides(JsonObject);

impl Overrides {
    #[must_use]
    pub fn coins(mut self, owner: Address, wei: U256) -> Self {
        self.account(owner)["balance"] = json!(wei);
        self
    }

    /// `slot` is where the token keeps its mapping of allowances.
    #[must_use]
    pub fn allowance(self, allowance: Allowance, slot: u64, owner: Address, amount: U256) -> Self {
        let of_owner = mapping_key(owner, U256::from(slot).into());
        self.storage(
            allowance.token,
            mapping_key(allowance.spender, of_owner),
            amount,
        )
    }

    /// `slot` is where the token keeps its mapping of balances.
    #[must_use]
    pub fn balance(self, token: Address, slot: u64, owner: Address, amount: U256) -> Self {
        self.storage(token, mapping_key(owner, U256::from(slot).into()), amount)
    }

    pub fn to_json(&self) -> Option<Json> {
        (!self.0.is_empty()).then(|| self.0.clone().into())
    }

    #[must_use]
    pub fn storage(mut self, contract: Address, key: B256, value: U256) -> Self {
        self.account(contract)["stateDiff"][key.to_string()] = json!(B256::from(value));
        self
    }

    fn account(&mut self, address: Address) -> &mut Json {
        self.0.entry(address.to_string()).or_insert(Json::Null)
    }
}

/// The state override that the coin's probes need.
pub fn reader_override() -> Json {
    // Load the first word, take its BALANCE, and return that.
    json!({BALANCE_READER.to_string(): {"code": "0x6000353160005260206000f3"}})
}

/// Where Solidity keeps `mapping[key]`.
fn mapping_key(key: Address, mapping: B256) -> B256 {
    keccak256([key.into_word(), mapping].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allowance_is_overridden_at_its_published_word() {
        let (owner, spender) = (Address::repeat_byte(0x11), Address::repeat_byte(0x22));
        let allowance = Allowance {
            token: Address::ZERO,
            spender,
        };
        for (slot, key) in [
            (
                11,
                "0x1fea054c7d0690543ba713a5c01750aeaa4f1a8a691692b98c3791549f750066",
            ),
            (
                10,
                "0xd3cdd44d7d7ece8c5edc9108997693ec601b7c3096f834862b79eeb60139b9f7",
            ),
        ] {
            let overrides = Overrides::default().allowance(allowance, slot, owner, U256::MAX);
            let words = &overrides.0[&Address::ZERO.to_string()]["stateDiff"];
            assert_eq!(*words, json!({key: B256::repeat_byte(0xff)}));
        }
    }
}
