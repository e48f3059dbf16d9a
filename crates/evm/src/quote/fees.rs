//! What a transaction may cost, within the operator's caps.

use alloy_primitives::{Address, U128};
use chaingate_core::amount::Unit;
use chaingate_core::{Code, Error, Result, lock};
use num_bigint::BigUint;
use serde_json::json;

use crate::abi::Abi;
use crate::rpc::block::Block;
use crate::rpc::caller::doomed;
use crate::rpc::chain::Chain;
use crate::rpc::prelude::TRANSFER_GAS;
use crate::rpc::refusal::RpcError;
use crate::settings::MAX_GAS;
use crate::simulation::simulator::Simulator;
use crate::transaction::Transaction;
use crate::words::natural;

/// What a unit of gas costs now.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    /// `None` on a chain without EIP-1559, where the tip is the whole price.
    base: Option<u128>,
    tip: u128,
}

impl Rate {
    pub async fn ask(chain: &Chain, block: &Block) -> Result<Self> {
        let ask = async |method| {
            let price = chain.rpc.request::<U128>(method, json!([])).await;
            price.map(|price| price.to::<u128>())
        };
        let base = block.base_fee_per_gas.map(|fee| fee.to::<u128>());
        let tip = match base {
            None => ask("eth_gasPrice").await?,
            Some(base) => match ask("eth_maxPriorityFeePerGas").await {
                Err(RpcError::Refused(it)) if !it.is_transient() => {
                    ask("eth_gasPrice").await?.saturating_sub(base)
                }
                tip => tip?,
            },
        };
        Ok(Self { base, tip })
    }

    pub fn least(self) -> u128 {
        self.base.unwrap_or(0).saturating_add(self.tip)
    }

    /// For a transaction that is signed at once: room for the base fee to rise by a fifth.
    pub fn offer(self) -> u128 {
        self.least().saturating_add(self.base.unwrap_or(0) / 5)
    }

    pub fn tip(self) -> Option<u128> {
        self.base.map(|_| self.tip)
    }
}

/// A quarter over `gas`.
pub fn with_room(gas: u64) -> u64 {
    gas.saturating_add(gas / 4)
}

/// Gives the operator's cap, if `gas` is within it.
pub fn check_gas(chain: &Chain, chain_id: u64, gas: u64) -> Result<u64> {
    let caps = chain.rules(chain_id).filter_map(|rules| rules.max_gas);
    let cap = caps.min().unwrap_or(MAX_GAS);
    if gas > cap {
        let cause = format!("It needs {gas} gas, and the cap is {cap}.");
        return Err(Error::unsent(
            Code::GasCapExceeded,
            cause,
            "Only the operator can change max_gas, in the config file.",
        ));
    }
    Ok(cap)
}

/// Gives the operator's cap, if `price` is within it.
pub fn check_price(chain: &Chain, chain_id: u64, price: u128) -> Result<u128> {
    let caps = chain.rules(chain_id).filter_map(|rules| rules.max_fee);
    let cap = caps.min().unwrap_or(u128::MAX);
    if price > cap {
        let (price, cap) = (gwei(price), gwei(cap));
        let cause = format!("Gas costs {price} now, and the cap is {cap}.");
        return Err(Error::unsent(
            Code::FeeCapExceeded,
            cause,
            "Try later; only the operator can change max_fee_gwei.",
        ));
    }
    Ok(cap)
}

/// Gives `transaction` its gas limit and its price. `abi` explains a revert.
pub async fn fill_in(
    chain: &Chain,
    wallet: Address,
    transaction: &mut Transaction,
    abi: Option<&Abi>,
    block: &Block,
) -> Result<()> {
    // Some nodes report too few coins as a revert with no reason.
    if !transaction.value.is_zero() {
        require_coins(chain, wallet, natural(transaction.value), "it sends").await?;
    }
    let simulator = Simulator {
        chain,
        wallet,
        transaction,
        abi,
    };
    let estimate = simulator.estimate_gas().await?;
    set_gas(chain, transaction, estimate)?;
    set_price(chain, transaction, block).await
}

/// Sets the gas limit, with room over `estimate`.
fn set_gas(chain: &Chain, transaction: &mut Transaction, estimate: u64) -> Result<()> {
    let cap = check_gas(chain, transaction.chain_id, estimate)?;
    // The last limit serves again if it is near enough, since the call has been simulated with that already.
    let fits = |gas: &u64| {
        (estimate.saturating_add(estimate / 8)..=estimate.saturating_mul(2).min(cap)).contains(gas)
    };
    transaction.gas = match estimate {
        TRANSFER_GAS => estimate,
        _ => (last_gas(chain, transaction).filter(fits)).unwrap_or(with_room(estimate).min(cap)),
    };
    if let Some(selector) = transaction.data.first_chunk() {
        lock(&chain.known.gas).insert((transaction.to, selector.into()), transaction.gas);
    }
    Ok(())
}

/// The limit that the same function was last given.
pub fn last_gas(chain: &Chain, transaction: &Transaction) -> Option<u64> {
    let function = (transaction.to, transaction.data.first_chunk()?.into());
    lock(&chain.known.gas).get(&function).copied()
}

/// Sets the price, with room for the base fee to double. It is at least what `transaction` has already.
async fn set_price(chain: &Chain, transaction: &mut Transaction, block: &Block) -> Result<()> {
    let mut rate = Rate::ask(chain, block).await?;
    rate.tip = rate.tip.max(transaction.tip.unwrap_or(0));
    let needed = rate.least().max(transaction.max_fee);
    let cap = match check_price(chain, transaction.chain_id, needed) {
        // A replacement must outbid the first, even if that was priced at the cap.
        Err(_) if needed == transaction.max_fee => needed,
        cap => cap?,
    };
    transaction.max_fee = needed.saturating_add(rate.base.unwrap_or(0)).min(cap);
    transaction.tip = rate.tip();
    Ok(())
}

pub fn max_for_gas(transaction: &Transaction) -> BigUint {
    BigUint::from(transaction.gas) * transaction.max_fee
}

pub fn gwei(wei: u128) -> String {
    Unit::new("gwei", 9).format(&wei.into())
}

/// A transaction that the wallet cannot pay for would be signed, and then stuck.
pub async fn afford(chain: &Chain, wallet: Address, needed: BigUint) -> Result<()> {
    require_coins(chain, wallet, needed, "with its fee it may take").await
}

async fn require_coins(chain: &Chain, wallet: Address, needed: BigUint, how: &str) -> Result<()> {
    let balance = chain.balance(wallet).await?;
    if balance >= needed {
        return Ok(());
    }
    let coin = chain.coin();
    let message = format!(
        "{how} {}, and {wallet} has {}. Fund it, or send less.",
        coin.format(&needed),
        coin.format(&balance)
    );
    Err(doomed(&message))
}
