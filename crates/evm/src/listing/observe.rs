//! Reading a contract's pin from the chain, and holding it to the operator's.

use alloy_primitives::{Address, B256};
use chaingate_core::{Code, Error, Result};
use tokio::try_join;

use super::proxy;
use crate::rpc::chain::Chain;
use crate::rpc::token;
use crate::{ContractRules, Pin};

impl Pin {
    /// The pin that the contract would get now, and what that would not cover.
    pub(crate) async fn observe(
        chain: &Chain,
        address: Address,
        abi_hash: B256,
    ) -> Result<(Self, Option<&'static str>)> {
        let (chain_id, identity, unit) = try_join!(
            chain.confirm_id(),
            proxy::identify(chain, address),
            token::unit(chain, address)
        )?;
        let identity = identity.ok_or_else(proxy::no_contract)?;
        let pin = Self {
            chain_id,
            address,
            abi_hash,
            code_hash: identity.code_hash,
            implementations: identity.implementations,
            unit,
        };
        Ok((pin, identity.caveat))
    }

    /// For a transaction that goes to `address` by no ABI: any pin that is on its code must hold.
    pub(crate) async fn check_if_pinned(
        chain: &Chain,
        chain_id: u64,
        address: Address,
    ) -> Result<()> {
        for rules in chain.rules_at(chain_id, address) {
            if let Some(pin) = rules.current_pin()? {
                pin.require(&Self::observe(chain, address, pin.abi_hash).await?.0, rules)
                    .map_err(|error| error.about(format_args!("Contract {address}")))?;
            }
        }
        Ok(())
    }

    /// `PIN_MISMATCH` unless `now` is this pin of `rules`.
    pub(crate) fn require(&self, now: &Self, rules: &ContractRules) -> Result<()> {
        if self == now {
            return Ok(());
        }
        let (what, command) = (self.differences(now), &rules.pin_command);
        let message = format!(
            "its {what} changed since it was pinned, so it takes no writes. The operator can look at the change with `{command}`."
        );
        Err(Error::new(Code::PinMismatch, message))
    }
}
