//! The calls that every ERC-20 answers.

use alloy_primitives::{Address, Bytes, U256};
use alloy_sol_types::{SolCall, sol};
use chaingate_core::amount::Unit;
use chaingate_core::shape::Value;
use chaingate_core::{Code, Error, Result};
use num_bigint::BigUint;
use tokio::try_join;

use super::chain::Chain;
use crate::abi::{Param, Type, decode_reply};
use crate::asset::Allowance;
use crate::words::{number, word};

sol! {
    interface Erc20 {
        function name() external view returns (string);
        function symbol() external view returns (string);
        function decimals() external view returns (uint8);
        function totalSupply() external view returns (uint256);
        function balanceOf(address owner) external view returns (uint256);
        function allowance(address owner, address spender) external view returns (uint256);
        function approve(address spender, uint256 amount) external returns (bool);
        function transferFrom(address from, address to, uint256 amount) external returns (bool);
        event Transfer(address indexed from, address indexed to, uint256 value);
        event Approval(address indexed owner, address indexed spender, uint256 value);
    }
}

impl Allowance {
    pub async fn read(self, chain: &Chain, owner: Address) -> Result<U256> {
        let Self { token, spender } = self;
        let allowed = ask_number(chain, token, allowance(owner, spender)).await?;
        let message = format!("{token} does not answer as an ERC-20 token. Check the address.");
        let no_token = || Error::new(Code::Rejected, message);
        Ok(word(&allowed.ok_or_else(no_token)?))
    }

    /// The calldata that sets it.
    pub fn approval(self, amount: U256) -> Bytes {
        let spender = self.spender;
        Erc20::approveCall { spender, amount }.abi_encode().into()
    }
}

pub fn balance_of(owner: Address) -> Vec<u8> {
    Erc20::balanceOfCall { owner }.abi_encode()
}

pub fn allowance(owner: Address, spender: Address) -> Vec<u8> {
    Erc20::allowanceCall { owner, spender }.abi_encode()
}

pub async fn ask_number(chain: &Chain, token: Address, data: Vec<u8>) -> Result<Option<BigUint>> {
    let reply = chain.probe(token, data).await?;
    Ok(reply.and_then(|reply| number(&reply)))
}

pub async fn total_supply(chain: &Chain, token: Address) -> Result<Option<BigUint>> {
    ask_number(chain, token, Erc20::totalSupplyCall {}.abi_encode()).await
}

/// The node's word for it. `None` for a contract that has no decimals.
pub async fn unit(chain: &Chain, token: Address) -> Result<Option<Unit>> {
    let (decimals, symbol) = try_join!(
        ask_number(chain, token, Erc20::decimalsCall {}.abi_encode()),
        chain.probe(token, Erc20::symbolCall {}.abi_encode())
    )?;
    let symbol = symbol.unwrap_or_default();
    let symbol = match decode_reply(&[Param::new("", Type::String, false)], &symbol) {
        Ok((text, _)) => String::from_iter(text.iter().filter_map(Value::as_text)),
        Err(_) => String::from_utf8_lossy(&symbol)
            .trim_end_matches('\0')
            .into(),
    };
    Ok(decimals.and_then(|decimals| Some(Unit::new(&symbol, decimals.try_into().ok()?))))
}
