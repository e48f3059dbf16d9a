//! A contract that is not listed, read through the built-in ABI whose shape it has. No write can name one.

use std::sync::Arc;
use std::time::Duration;

use alloy_primitives::Address;
use alloy_sol_types::{SolCall, sol};
use async_trait::async_trait;
use chaingate_core::{Code, Error, Json, Result};
use chaingate_guard::Guard;
use chaingate_target::{Interface, Target};
use num_bigint::BigUint;

use super::binding::Binding;
use crate::ContractSettings;
use crate::abi::AbiSource;
use crate::listing::Listing;
use crate::rpc::chain::Chain;
use crate::rpc::token::{self, Erc20};

const ERC721: [u8; 4] = [0x80, 0xac, 0x58, 0xcd];
const ERC1155: [u8; 4] = [0xd9, 0xb6, 0x7a, 0x26];

sol! {
    function supportsInterface(bytes4 id) external view returns (bool);
    function totalAssets() external view returns (uint256);
}

pub struct Unlisted {
    chain: Arc<Chain>,
    address: Address,
    name: String,
}

impl Unlisted {
    pub fn new(chain: Arc<Chain>, address: Address) -> Self {
        Self {
            name: format!("{}:{address}", chain.settings.name),
            chain,
            address,
        }
    }

    async fn shape(&self) -> Result<Option<&'static str>> {
        let ask = |data| token::ask_number(&self.chain, self.address, data);
        let supports = |id: [u8; 4]| ask(supportsInterfaceCall { id: id.into() }.abi_encode());
        let yes = Some(BigUint::from(1_u8));
        let (_, nft, multi, assets, supply) = tokio::try_join!(
            self.chain.id(),
            supports(ERC721),
            supports(ERC1155),
            ask(totalAssetsCall {}.abi_encode()),
            ask(Erc20::totalSupplyCall {}.abi_encode())
        )?;
        Ok(match supply {
            _ if nft == yes => Some("erc721"),
            _ if multi == yes => Some("erc1155"),
            Some(_) if assets.is_some() => Some("erc4626"),
            supply => supply.map(|_| "erc20"),
        })
    }
}

#[async_trait]
impl Target for Unlisted {
    fn name(&self) -> &str {
        &self.name
    }

    fn id(&self) -> String {
        self.address.to_string()
    }

    fn kind(&self) -> &'static str {
        "contract"
    }

    fn writes_enabled(&self) -> Result<()> {
        Err(Error::new(
            Code::TargetNotListed,
            "It is not listed, so it takes no writes. The operator can list it with `chaingate add`.",
        ))
    }

    async fn limits(&self, _: &Guard) -> Result<Option<Json>> {
        Ok(None)
    }

    async fn interface(&self, _: Duration) -> Result<Arc<dyn Interface>> {
        let message = format!(
            "{} is not listed, and is no ERC-20, ERC-721, ERC-1155 or ERC-4626 contract. The operator can list it with `chaingate add`.",
            self.name
        );
        let shape = self
            .shape()
            .await?
            .ok_or(Error::new(Code::UnknownTarget, message))?;
        let settings = ContractSettings {
            name: "unlisted".to_owned(),
            chain: self.chain.settings.name.clone(),
            address: self.address,
            abi: AbiSource::BuiltIn(shape),
            methods: chaingate_target::MethodFilter::new(Some(Vec::new())),
            reads: Vec::new(),
            within_limits: false,
            is_of_project: false,
        };
        let listing = Arc::new(Listing {
            settings,
            chain: Arc::clone(&self.chain),
        });
        let abi = listing.load_abi().await?;
        Ok(Arc::new(Binding::new(listing, abi)))
    }
}
