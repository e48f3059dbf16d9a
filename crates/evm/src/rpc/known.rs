//! What has been learnt of a chain, and need not be asked again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use alloy_primitives::{Address, B256, Selector};
use tokio::sync::OnceCell;

use crate::pin::CodeIdentity;

#[derive(Debug, Default)]
pub struct Known {
    pub id: OnceCell<u64>,
    /// A rollup's is there from its first block.
    pub fee_oracle: OnceCell<Option<Address>>,
    /// The code behind each contract. It stands for as long as each of its pointers does.
    pub code: Mutex<HashMap<Address, Arc<KnownCode>>>,
    /// The gas limit that each function of a listed contract was last given.
    pub gas: Mutex<HashMap<(Address, Selector), u64>>,
}

pub type KnownCode = (CodeIdentity, Vec<(Pointer, B256)>);

/// One word of the chain's state that says which code runs.
#[derive(Clone, Copy, Debug)]
pub enum Pointer {
    CodeHash(Address),
    Slot(Address, B256),
    /// What a function with no arguments returns.
    Getter(Address, [u8; 4]),
}
