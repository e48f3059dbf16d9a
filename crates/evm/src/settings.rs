//! What the operator said of chains and contracts.

use std::sync::Arc;

use alloy_primitives::Address;
use chaingate_core::amount::{Decimal, Unit};
use chaingate_core::{Code, Error, Live, Names, Result, extend_with_new};
use chaingate_guard::WrittenLimits;
use chaingate_http::Endpoint;
use chaingate_target::{MethodFilter, writes_disabled};

use crate::signer::Signer;
use crate::{AbiSource, Pin};

/// The most that one transaction may use on Ethereum, and the cap where the operator set none.
pub const MAX_GAS: u64 = 1 << 24;
/// What unattended writes may pay in fees in a day, unless the operator says: 0.01 of a coin.
pub const FEES_PER_DAY_WEI: u64 = 10_000_000_000_000_000;
const EXPLORERS: [(u64, &str); 13] = [
    (1, "etherscan.io"),
    (11_155_111, "sepolia.etherscan.io"),
    (8453, "basescan.org"),
    (84_532, "sepolia.basescan.org"),
    (10, "optimistic.etherscan.io"),
    (11_155_420, "sepolia-optimism.etherscan.io"),
    (42_161, "arbiscan.io"),
    (421_614, "sepolia.arbiscan.io"),
    (137, "polygonscan.com"),
    (43_114, "snowtrace.io"),
    (56, "bscscan.com"),
    (100, "gnosisscan.io"),
    (5_042_002, "testnet.arcscan.app"),
];
const DEVELOPMENT_IDS: [u64; 2] = [31_337, 1_337];

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub signer: Option<Arc<dyn Signer>>,
    pub allow_writes: bool,
    pub read_only: bool,
    /// Whether nobody is asked about a write on a development chain.
    pub skips_approval: bool,
    pub chains: Vec<ChainSettings>,
    pub contracts: Vec<ContractSettings>,
    pub contacts: Names,
    /// Where `x402_fetch` may fetch from.
    pub x402_origins: Vec<Endpoint>,
    /// From every config file that binds. They follow a chain's id and a contract's address,
    /// whatever those are listed as, and the strictest wins.
    pub chain_rules: Vec<ChainRules>,
    pub contract_rules: Vec<ContractRules>,
    /// What the file listed earlier in this run, each contract with its chain's id. They bind what comes back.
    pub removed_chains: Vec<ChainSettings>,
    pub removed_contracts: Vec<(Option<u64>, ContractSettings)>,
}

impl Settings {
    /// The chains on which nobody is asked. One with no id yet is among them if its node gives a development id.
    pub fn unasked_chains(&self) -> impl Iterator<Item = &ChainSettings> {
        let may_be_development = |chain: &&ChainSettings| match chain.chain_id {
            Some(id) => chain.is_development(id),
            None => chain.endpoint.is_loopback(),
        };
        (self.chains.iter().filter(may_be_development)).filter(|_| self.skips_approval)
    }

    /// Allows nothing that `earlier` did not, but for new chains and contracts, which always ask.
    pub fn keep_within(&mut self, earlier: &Self) {
        let signers = self.signer.as_ref().zip(earlier.signer.as_ref());
        self.allow_writes &=
            earlier.allow_writes && signers.is_some_and(|(one, other)| one.is_same_as(&**other));
        self.read_only |= earlier.read_only;
        self.signer.clone_from(&earlier.signer);
        self.keep_rules_of(earlier);
        self.x402_origins
            .retain(|it| earlier.x402_origins.contains(it));

        let chains = || earlier.chains.iter().chain(&earlier.removed_chains);
        for chain in &mut self.chains {
            let before = chains()
                .find(|before| before.chain_id == chain.chain_id && before.name == chain.name);
            let before = before.or_else(|| chains().find(|it| it.chain_id == chain.chain_id));
            chain.within_limits &= before.is_some_and(|it| it.within_limits);
            chain.tolerance_bps = chain
                .tolerance_bps
                .min(before.map_or(u16::MAX, |it| it.tolerance_bps));
        }
        let is_gone =
            |before: &&ChainSettings| self.chains.iter().all(|it| it.chain_id != before.chain_id);
        self.removed_chains = chains().filter(is_gone).cloned().collect();

        let mut known = earlier.placed_contracts();
        known.extend(earlier.removed_contracts.clone());
        let mut contracts = self.placed_contracts();
        for (chain, contract) in &mut contracts {
            // One address can be listed under several names, each with its own methods.
            let mut before = Vec::from_iter(&known);
            before.retain(|(id, it)| id == chain && it.address == contract.address);
            if before.iter().any(|(_, it)| it.name == contract.name) {
                before.retain(|(_, it)| it.name == contract.name);
            }
            contract.within_limits &=
                !before.is_empty() && before.iter().all(|(_, it)| it.within_limits);
            for (_, it) in before {
                contract.methods.keep_within(&it.methods);
                extend_with_new(&mut contract.reads, &it.reads, PartialEq::eq);
            }
        }
        let key =
            |(chain, it): &(Option<u64>, ContractSettings)| (*chain, it.address, it.name.clone());
        known.retain(|before| contracts.iter().all(|now| key(now) != key(before)));
        self.removed_contracts = known;
        self.contracts = contracts.into_iter().map(|(_, it)| it).collect();
    }

    fn keep_rules_of(&mut self, earlier: &Self) {
        // A cap that was not written had its default.
        for rules in &mut self.chain_rules {
            let (id, all) = (rules.chain_id, &earlier.chain_rules);
            let before = || all.iter().filter(|it| it.chain_id == id);
            if before().all(|it| it.max_gas.is_none()) {
                rules.max_gas.take_if(|gas| *gas > MAX_GAS);
            }
            if before().all(|it| it.max_fees_per_day.is_none()) {
                let wei = |fees: &Decimal| Unit::new("coins", 18).base_units(fees);
                rules
                    .max_fees_per_day
                    .take_if(|fees| wei(fees).is_ok_and(|wei| wei > FEES_PER_DAY_WEI.into()));
            }
        }
        extend_with_new(&mut self.chain_rules, &earlier.chain_rules, PartialEq::eq);
        let place = |it: &ContractRules| (it.chain_id, it.address);
        for rules in &mut self.contract_rules {
            let (here, all) = (place(rules), &earlier.contract_rules);
            let before = || all.iter().filter(|it| place(it) == here);
            rules.allow_unlimited &=
                before().next().is_some() && before().all(|it| it.allow_unlimited);
        }
        let mut limited = earlier.contract_rules.clone();
        limited.retain(|it| it.limits.is_set());
        extend_with_new(&mut self.contract_rules, &limited, |one, other| {
            place(one) == place(other) && one.limits == other.limits
        });
    }

    fn placed_contracts(&self) -> Vec<(Option<u64>, ContractSettings)> {
        let chain_id = |name: &str| self.chains.iter().find(|it| it.name == name)?.chain_id;
        let placed = |it: &ContractSettings| (chain_id(&it.chain), it.clone());
        self.contracts.iter().map(placed).collect()
    }

    /// The contacts, and the contracts that are listed on `chain`.
    pub fn names_on(&self, chain: &str) -> Names {
        let listed = self.contracts.iter().filter(|it| it.chain == chain);
        self.contacts
            .and(listed.map(|it| (it.name.clone(), it.address.to_string())))
    }

    /// The signer, if the operator enabled writes.
    pub fn writer(&self) -> Result<&Arc<dyn Signer>> {
        let cause = match &self.signer {
            _ if self.read_only => {
                "This server is read-only. The operator can start it without --read-only (or read_only in the config file)."
            }
            Some(signer) if self.allow_writes => return Ok(signer),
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
    /// A block explorer's URL, with no slash at its end.
    pub explorer: Option<String>,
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
            explorer: None,
        }
    }

    /// A node on this machine is a fork at most, whose transactions no public explorer has.
    pub fn explorer(&self, chain_id: u64) -> Option<String> {
        let known = EXPLORERS
            .iter()
            .find(|it| it.0 == chain_id && !self.endpoint.is_loopback());
        self.explorer
            .clone()
            .or(known.map(|it| format!("https://{}", it.1)))
    }

    /// Loopback alone is not enough: what is signed for a fork under its real id is valid on the real chain.
    pub fn is_development(&self, chain_id: u64) -> bool {
        DEVELOPMENT_IDS.contains(&chain_id) && self.endpoint.is_loopback()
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
    /// Patterns of the functions that are only ever simulated, whatever the ABI says.
    pub reads: Vec<String>,
    pub within_limits: bool,
    /// Whether a project's files list it. On a development chain it then needs no pin.
    pub is_of_project: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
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
    /// As the file's pin gave it, if that is of this address.
    pub unit: Option<Unit>,
    /// The command that records the pin.
    pub pin_command: String,
}

impl ContractRules {
    pub(crate) fn current_pin(&self) -> Result<Option<Pin>> {
        self.pin
            .current()
            .map_err(|cause| Error::new(Code::WritesDisabled, format!("{cause:#}")))
    }
}
