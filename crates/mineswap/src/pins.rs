//! The contracts and servers that the venue trusts, compiled in.

use std::collections::BTreeMap;

use alloy_primitives::{Address, B256, U256};
use anyhow::{Result, anyhow, bail};
use chaingate_core::amount::Unit;
use chaingate_core::untrusted;
use chaingate_evm::curated::natural;
use chaingate_http::Endpoint;
use serde::{Deserialize, Serialize};

pub const CHAIN_ID: u64 = 8453;
/// The BG that a Gold Mine costs: 0.1.
pub const BURN_AMOUNT: U256 = U256::from_limbs([100_000_000_000_000_000, 0, 0, 0]);

/// How the pins held at one block.
#[derive(Clone, Debug)]
pub struct Report {
    pub block: u64,
    pub checks: usize,
    pub failed: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Contract {
    RouterV1,
    RouterV2,
    Bg,
    Usdc,
    Weth,
    MineBurnEntry,
    GoldMineNft,
    EthUsdFeed,
    SequencerFeed,
    Multicall3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Token {
    Eth,
    Usdc,
    Bg,
    Weth,
}

#[derive(Clone, Debug)]
pub struct Pins {
    pub quote_origin: Endpoint,
    pub game_origin: Endpoint,
    pub contracts: BTreeMap<Contract, Pinned>,
    pub owner_state: OwnerState,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Pinned {
    pub address: Address,
    pub code_hash: B256,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct File {
    quote_origin: String,
    game_origin: String,
    contracts: BTreeMap<Contract, Pinned>,
    owner_state: Option<OwnerState>,
}

impl Pins {
    pub fn built_in() -> Result<Self> {
        Self::parse(include_str!("pins.json"))
    }

    /// These pins, but for what a file of stand-ins replaces. Every party must be on this machine.
    pub fn with_stand_ins(mut self, text: &str, node: &Endpoint) -> Result<Self> {
        let stand_ins = Self::parse(text)?;
        if let Some(remote) = [node, &stand_ins.quote_origin, &stand_ins.game_origin]
            .into_iter()
            .find(|party| !party.is_loopback())
        {
            bail!(
                "stand-ins replace pins only when the RPC node and both origins are on loopback, and {remote} is not."
            );
        }
        self.contracts.extend(stand_ins.contracts);
        self.owner_state.extend(stand_ins.owner_state);
        Ok(Self {
            quote_origin: stand_ins.quote_origin,
            game_origin: stand_ins.game_origin,
            ..self
        })
    }

    fn parse(text: &str) -> Result<Self> {
        let file: File = untrusted::parse_json(text)?;
        let origin = |key, url: &str| {
            url.parse()
                .map_err(|cause| anyhow!("{key} is not a URL ({cause})."))
        };
        Ok(Self {
            quote_origin: origin("quoteOrigin", &file.quote_origin)?,
            game_origin: origin("gameOrigin", &file.game_origin)?,
            contracts: file.contracts,
            owner_state: file.owner_state.unwrap_or_default(),
        })
    }

    pub fn address(&self, contract: Contract) -> Address {
        self.contracts
            .get(&contract)
            .map_or(Address::ZERO, |pinned| pinned.address)
    }

    pub fn contract_at(&self, address: Address) -> Option<Contract> {
        self.contracts
            .iter()
            .find(|(_, pinned)| pinned.address == address)
            .map(|(contract, _)| *contract)
    }

    /// The routers and the quote server write ETH as the zero address.
    pub fn token_address(&self, token: Token) -> Address {
        match token {
            Token::Eth => Address::ZERO,
            Token::Usdc => self.address(Contract::Usdc),
            Token::Bg => self.address(Contract::Bg),
            Token::Weth => self.address(Contract::Weth),
        }
    }

    pub fn token_at(&self, address: Address) -> Option<Token> {
        Token::ALL
            .into_iter()
            .find(|token| self.token_address(*token) == address)
    }

    /// The one path that is allowed between two tokens on the first router.
    pub fn path(&self, from: Token, to: Token) -> Option<Vec<Address>> {
        use Token::{Bg, Usdc, Weth};
        let tokens: &[Token] = match (from, to) {
            (Weth, Bg) | (Bg, Weth) => &[from, to],
            (Usdc, Bg) | (Bg, Usdc) => &[from, Weth, to],
            _ => return None,
        };
        Some(
            tokens
                .iter()
                .map(|token| self.token_address(*token))
                .collect(),
        )
    }
}

impl Token {
    pub const ALL: [Self; 4] = [Self::Eth, Self::Usdc, Self::Bg, Self::Weth];
    pub const SYMBOLS: [&str; 4] = ["ETH", "USDC", "BG", "WETH"];

    pub fn symbol(self) -> &'static str {
        Self::SYMBOLS[self as usize]
    }

    pub fn unit(self) -> Unit {
        Unit::new(self.symbol(), if self == Self::Usdc { 6 } else { 18 })
    }

    pub fn show(self, base_units: U256) -> String {
        self.unit().format(&natural(base_units))
    }

    pub fn wrapped(self) -> Self {
        if self == Self::Eth { Self::Weth } else { self }
    }

    /// Where it keeps its balances and its allowances.
    pub fn slots(self) -> (u64, u64) {
        match self {
            Self::Usdc => (9, 10),
            Self::Bg => (0, 1),
            Self::Weth | Self::Eth => (3, 4),
        }
    }
}

/// Each value in words, under its name.
pub type OwnerState = BTreeMap<String, String>;
