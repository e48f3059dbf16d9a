//! What the operator said of chains and contracts.

use std::sync::Arc;

use alloy_primitives::Address;

use super::signer::Signer;
use super::{AbiSource, Pin};
use crate::base::amount::Decimal;
use crate::base::http::Endpoint;
use crate::base::{Code, Error, Live, Result};
use crate::guard::WrittenLimits;
use crate::target::{MethodFilter, writes_disabled};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub signer: Option<Arc<Signer>>,
    pub allow_writes: bool,
    pub read_only: bool,
    pub chains: Vec<ChainSettings>,
    pub contracts: Vec<ContractSettings>,
    /// From every config file that binds. They follow a chain's id and a contract's address,
    /// whatever those are listed as, and the strictest wins.
    pub chain_rules: Vec<ChainRules>,
    pub contract_rules: Vec<ContractRules>,
}

impl Settings {
    /// The signer, if the operator enabled writes.
    pub(super) fn writer(&self) -> Result<&Arc<Signer>> {
        let cause = match self {
            Self {
                read_only: true, ..
            } => {
                "This server is read-only. The operator can start it without --read-only (or read_only in the config file)."
            }
            Self {
                signer: Some(signer),
                allow_writes: true,
                ..
            } => return Ok(signer),
            _ => {
                "EVM writes are off. The operator can enable them by starting the server with both --evm-key-file FILE and --allow-writes."
            }
        };
        Err(writes_disabled(cause))
    }
}

#[derive(Clone, Debug)]
pub struct ChainSettings {
    pub name: String,
    pub endpoint: Endpoint,
    /// `None` takes the node's word.
    pub chain_id: Option<u64>,
    /// Of the native coin.
    pub symbol: String,
    /// How far a simulation may move between the approval and the signature, in ten-thousandths.
    pub tolerance_bps: u16,
    /// Whether a plain transfer of the native coin within its limits is sent unasked.
    pub within_limits: bool,
}

impl ChainSettings {
    pub fn new(name: String, endpoint: Endpoint) -> Self {
        Self {
            name,
            endpoint,
            chain_id: None,
            symbol: "ETH".to_owned(),
            tolerance_bps: 50,
            within_limits: false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ContractSettings {
    pub name: String,
    /// The name of a listed chain.
    pub chain: String,
    pub address: Address,
    pub abi: AbiSource,
    pub methods: MethodFilter,
    pub within_limits: bool,
}

#[derive(Clone, Debug, Default)]
pub struct ChainRules {
    pub chain_id: u64,
    /// In wei for each unit of gas.
    pub max_fee: Option<u128>,
    pub max_gas: Option<u64>,
    /// In whole coins, for unattended writes.
    pub max_fees_per_day: Option<Decimal>,
    /// On the native coin.
    pub limits: WrittenLimits,
}

#[derive(Clone, Debug)]
pub struct ContractRules {
    pub chain_id: u64,
    pub address: Address,
    pub limits: WrittenLimits,
    pub allow_unlimited: bool,
    /// Read again for each use, so that a running server takes a new pin.
    pub pin: Live<Option<Pin>>,
    /// The command that records the pin.
    pub pin_command: String,
}

impl ContractRules {
    pub(super) fn current_pin(&self) -> Result<Option<Pin>> {
        self.pin
            .current()
            .map_err(|cause| Error::new(Code::PinMismatch, cause))
    }
}
