//! `transaction`: anyone's transaction by its hash, decoded, with what moved.

use alloy_primitives::{Address, B256, Bytes, U256};
use chaingate_core::{Code, Error, Json, Reply, Result, merged};
use serde::Deserialize;
use serde_json::json;
use tokio::task::spawn_blocking;

use crate::asset::Asset;
use crate::calls::{Decoded, decode_any, show_arguments};
use crate::quote::assets::Assets;
use crate::rpc::chain::Chain;
use crate::rpc::receipt::Receipt;
use crate::simulation::safe;
use crate::simulation::transfers::{Transfer, logged};
use crate::transaction::Transaction;
use crate::tx::moved;
use crate::words::natural;

const BY_LOGS: &str = "`moved` rests on its value and its logs. Coins that a contract pays out are not logged on most chains.";
const UNLISTED: &str = "It has a token that is not listed. Any contract can log a transfer under any symbol, so check `asset`.";

#[derive(Deserialize)]
struct Sent {
    from: Address,
    /// `None` for a deployment.
    to: Option<Address>,
    #[serde(default)]
    value: U256,
    #[serde(default)]
    input: Bytes,
}

pub async fn transaction(chain: &Chain, id: &str) -> Result<Reply> {
    let invalid = |message: &str| Error::new(Code::InvalidArgument, format!("id: {message}"));
    let hash: B256 = id
        .parse()
        .map_err(|_| invalid("expected a transaction's hash, which is 0x and 64 hex digits."))?;
    let (chain_id, sent, receipt) = tokio::try_join!(
        chain.id(),
        chain.ask::<Option<Sent>>("eth_getTransactionByHash", json!([hash])),
        chain.ask::<Option<Receipt>>("eth_getTransactionReceipt", json!([hash]))
    )?;
    let sent = sent.ok_or_else(|| {
        invalid("this chain's node has no such transaction. Check the hash and the chain.")
    })?;
    let result = json!({
        "transaction_hash": hash,
        "state": "pending",
        "from": sent.from.to_string(),
        "to": sent.to.map(|it| it.to_string()),
        "value": chain.coin().format(&natural(sent.value)),
        "call": call(chain, &sent).await,
    });
    let Some(receipt) = receipt else {
        return Ok(Reply::rpc(result));
    };

    let (state, transfers) = match (receipt.has_reverted(), sent.to) {
        (true, _) => ("reverted", Vec::new()),
        (false, None) => ("succeeded", logged(receipt.logs())),
        (false, Some(to)) => {
            let outer = Transaction {
                to,
                value: sent.value,
                data: sent.input.clone(),
                ..Transaction::default()
            };
            // Any contract can log what a Safe does.
            let inner = safe::executed(&outer, receipt.logs())
                .filter(|_| chain.is_listed(to))
                .map(|it| (to, it));
            let coin = |(from, it): (_, Transaction)| {
                Transfer::new(Asset::Coin, natural(it.value), from, it.to)
            };
            let values = [(sent.from, outer)].into_iter().chain(inner).map(coin);
            (
                "succeeded",
                moved::with_values(chain_id, logged(receipt.logs()), values),
            )
        }
    };
    let is_unlisted =
        |it: &Transfer| matches!(it.asset, Asset::Token(token) if !chain.is_listed(token));
    let warnings = [
        (!sent.input.is_empty()).then_some(BY_LOGS),
        transfers.iter().any(is_unlisted).then_some(UNLISTED),
    ];
    let (moved, block) = tokio::join!(
        moved::describe(Assets { chain, chain_id }, sent.from, transfers),
        chain.block(receipt.block_number)
    );
    let ending =
        json!({"state": state, "time": block?.map(|it| it.time().to_string()), "moved": moved});
    let result = merged(
        merged(result, ending),
        receipt.into_reply(chain).await.result,
    );
    Ok(Reply::rpc(result).warning(warnings.into_iter().flatten().map(str::to_owned)))
}

/// Null for a plain send, and for a deployment.
async fn call(chain: &Chain, sent: &Sent) -> Json {
    let Some(to) = sent.to.filter(|_| !sent.input.is_empty()) else {
        return Json::Null;
    };
    let outer = Decoded {
        from: sent.from,
        to,
        value: sent.value,
        ..Decoded::default()
    };
    let (data, listed) = (sent.input.clone(), chain.listed_abis(|_| true));
    let decoded = spawn_blocking(move || decode_any(outer, &data, listed))
        .await
        .unwrap_or_default();
    let label = |address: Address| match chain.names().of(&address.to_string()) {
        Some(name) => format!("{address} ({name})"),
        None => address.to_string(),
    };
    let arguments = show_arguments(&decoded, &chain.coin(), &label);
    json!({"function": Some(decoded.signature).filter(|it| !it.is_empty()), "arguments": Vec::from_iter(arguments.lines())})
}
