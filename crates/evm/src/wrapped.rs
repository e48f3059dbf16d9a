//! The tokens that are a chain's coin in ERC-20 form, one for one.

use alloy_primitives::{Address, address};

/// On any other chain, it is the listed token whose symbol is the coin's after a W.
pub fn wrapped_coin(chain_id: u64) -> Option<Address> {
    Some(match chain_id {
        1 => address!("C02aaA39b223FE8D0A0e5C4F27eAD9083C756Cc2"),
        11_155_111 => address!("fFf9976782d46CC05630D1f6eBAb18b2324d6B14"),
        10 | 8453 | 84_532 | 11_155_420 => address!("4200000000000000000000000000000000000006"),
        42_161 => address!("82aF49447D8a07e3bd95BD0d56f35241523fBab1"),
        137 => address!("0d500B1d8E8eF31E21C99d1Db9A6444d3ADf1270"),
        56 => address!("bb4CdB9CBd36B01bD1cBaEBF2De08d9173bc095c"),
        43_114 => address!("B31f66AA3C1e785363F0875A1B74E27b85FD66c7"),
        100 => address!("e91D153E0b41518A2Ce8Dd3D7944Fa863463a97d"),
        _ => return None,
    })
}
