//! Several calls from the wallet in one `eth_call`, for a node that has no `eth_simulateV1`. A state
//! override gives the wallet code that makes them in turn, so each sees what the one before it did.

use alloy_primitives::{Address, Bytes, U256, hex};
use chaingate_core::{Json, merged};
use serde_json::json;

use crate::rpc::chain::Chain;
use crate::rpc::overrides::reader_override;
use crate::rpc::refusal::RpcError;
use crate::transaction::Transaction;

/// It takes `to`, `value`, `gas` and a length, each a word, and then that much calldata, for each
/// call. It gives each one's success, the size of its reply, and the first word of that.
const CODE: [u8; 99] = hex!(
    // Anyone else who calls gets their selector back, which is how an NFT is accepted.
    "33 30 14 6017 57" "6000 35 60e0 1c 60e0 1b 6000 52 6020 6000 f3"
    // With `out` and `in` on the stack, return once `in` reaches the end.
    "5b 6000 6000" "5b 80 36 11 6027 57" "50 6000 f3"
    // Copy the calldata behind this call's three words, and call.
    "5b 80 6060 01 35" "80 82 6080 01 84 6060 01 37"
    "6020 83 6040 01 82 85 6060 01 85 6020 01 35 86 35 87 6040 01 35 f1"
    // Store its success and size, and move both offsets on.
    "83 52 3d 83 6020 01 52" "01 6080 01 90 6060 01 90 601c 56"
);

pub struct Call {
    pub to: Address,
    pub value: U256,
    pub gas: u64,
    pub data: Bytes,
}

impl Call {
    pub fn of(transaction: &Transaction) -> Self {
        Self {
            to: transaction.to,
            value: transaction.value,
            gas: transaction.gas,
            data: transaction.data.clone(),
        }
    }
}

/// The first word that each call returned, which is empty if there was none, or `None` if it failed.
/// Gives nothing at all where the node ignored the override.
pub async fn run(
    chain: &Chain,
    wallet: Address,
    calls: &[Call],
    block: Json,
) -> Result<Option<Vec<Option<Bytes>>>, RpcError> {
    let mut input = Vec::new();
    for call in calls {
        let words = [
            call.to.into_word().into(),
            call.value,
            U256::from(call.gas),
            U256::from(call.data.len()),
        ];
        input.extend(words.iter().flat_map(U256::to_be_bytes::<32>));
        input.extend_from_slice(&call.data);
    }
    let overrides: Json = merged(
        reader_override(),
        json!({wallet.to_string(): {"code": Bytes::from(CODE)}}),
    );
    let call = json!({"from": wallet, "to": wallet, "data": Bytes::from(input)});
    let output: Bytes = chain
        .rpc
        .request("eth_call", json!([call, block, overrides]))
        .await?;
    let result = |[succeeded, size, word]: &[[u8; 32]; 3]| {
        let is_word = U256::from_be_bytes(*size) >= U256::from(32);
        (*succeeded != [0; 32]).then(|| Bytes::copy_from_slice(if is_word { word } else { &[] }))
    };
    let (results, _) = output.as_chunks::<32>().0.as_chunks::<3>();
    Ok((results.len() == calls.len()).then(|| results.iter().map(result).collect()))
}
