//! What a rollup charges on top of gas for its data, which nothing in a transaction bounds.

use alloy_primitives::{Address, U256, address, keccak256};
use alloy_sol_types::{SolCall, sol};
use chaingate_core::{Code, Error, Result};
use futures_util::future::try_join_all;
use num_bigint::BigUint;

use crate::rpc::chain::Chain;
use crate::rpc::token::ask_number;
use crate::transaction::Transaction;

/// The OP stack's and Scroll's.
const ORACLES: [Address; 2] = [
    address!("420000000000000000000000000000000000000F"),
    address!("5300000000000000000000000000000000000002"),
];
/// Ethereum, BNB, Gnosis, Polygon, Avalanche, Arc, Arbitrum, Linea and ZKsync, with testnets and development chains.
const ALL_IN_GAS: [u64; 21] = [
    1, 11_155_111, 560_048, 56, 97, 100, 10_200, 137, 80_002, 43_114, 43_113, 5042, 5_042_002,
    42_161, 42_170, 421_614, 59_144, 324, 300, 31_337, 1337,
];
/// Its oracle answers in ether, and its fee is paid in another coin.
const MANTLE: [u64; 2] = [5000, 5003];

sol! {
    function getL1Fee(bytes) returns (uint256);
    function getOperatorFee(uint256) returns (uint256);
}

/// Whether the chain may charge more than gas and what [`now`] gives.
pub fn may_be_more(chain: &Chain, chain_id: u64) -> bool {
    let has_oracle = matches!(chain.known.fee_oracle.get(), Some(Some(_)));
    MANTLE.contains(&chain_id) || !(has_oracle || ALL_IN_GAS.contains(&chain_id))
}

/// Zero on a chain with no oracle.
pub async fn now(chain: &Chain, transaction: &Transaction) -> Result<BigUint> {
    let find = || async {
        let codes = try_join_all(ORACLES.map(|it| chain.code(it))).await?;
        let found = codes.iter().position(|code| !code.is_empty());
        Ok::<_, Error>(found.map(|at| ORACLES[at]))
    };
    let Some(oracle) = *chain.known.fee_oracle.get_or_try_init(find).await? else {
        return Ok(BigUint::ZERO);
    };
    // The oracle prices a transaction by its bytes. These stand in for its other fields, at their largest.
    let (to, data) = (transaction.to.as_slice(), &transaction.data[..]);
    let unsigned = [to, &keccak256(data)[..], &[0xff; 16], data]
        .concat()
        .into();
    let gas = U256::from(transaction.gas);
    let (l1, operator) = tokio::try_join!(
        ask_number(chain, oracle, getL1FeeCall(unsigned).abi_encode()),
        ask_number(chain, oracle, getOperatorFeeCall(gas).abi_encode())
    )?;
    let unknown = "The chain's fee oracle gave no L1 fee, so the cost is unknown.";
    let no_price = || Error::unsent(Code::SimulationFailed, unknown, "");
    Ok(l1.ok_or_else(no_price)? + operator.unwrap_or_default())
}

/// The surcharge that a yes accepts: twice today's.
pub async fn most(chain: &Chain, transaction: &Transaction) -> Result<BigUint> {
    Ok(now(chain, transaction).await? * 2_u8)
}
