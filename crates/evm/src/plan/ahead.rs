//! Asking at once for all that a plan is likely to need, so that its checks take one round trip.
//! The answers go into the snapshot. Nothing is decided here, so a wrong guess costs only a request.

use alloy_primitives::{Address, Bytes, U256};
use chaingate_core::Json;
use serde_json::json;

use crate::quote::assets::Assets;
use crate::quote::fees::last_gas;
use crate::quote::surcharge;
use crate::rpc::caller::CallRequest;
use crate::rpc::chain::Chain;
use crate::rpc::prelude::TRANSFER_GAS;
use crate::rpc::snapshot::Snapshot;
use crate::simulation::intent::Intent;
use crate::simulation::simulator::Simulator;
use crate::simulation::watch::Focus;
use crate::transaction::Transaction;

/// A call's target, coins and calldata.
pub type Guess = (Address, U256, Bytes);

/// Runs `plan` in a snapshot of its own. `may_go_unasked` says whether it might be signed at once.
pub async fn with_reads_ahead<T>(
    chain: &Chain,
    guess: Option<Guess>,
    may_go_unasked: bool,
    plan: impl Future<Output = T>,
) -> T {
    let ahead = async {
        if let Some(guess) = guess {
            Box::pin(read(chain, guess, may_go_unasked)).await;
        }
        std::future::pending().await
    };
    let both = async {
        tokio::select! {
            biased;
            planned = plan => planned,
            never = ahead => never,
        }
    };
    Snapshot::default().run(both).await
}

async fn read(chain: &Chain, (to, value, data): Guess, may_go_unasked: bool) -> Option<()> {
    let (wallet, chain_id) = (chain.writer().ok()?.known_address()?, chain.settled_id()?);
    let mut transaction = Transaction {
        chain_id,
        to,
        value,
        data,
        gas: 0,
        max_fee: 0,
        tip: None,
    };
    let unlimited = CallRequest::of(wallet, &transaction);
    let gas = last_gas(chain, &transaction).or(transaction.data.is_empty().then_some(TRANSFER_GAS));
    transaction.gas = gas.unwrap_or_default();
    let assets = Assets { chain, chain_id };
    let simulate = async {
        gas?;
        let intent =
            Intent::read(&transaction, assets.known_unit(to).is_some()).canonical(chain_id);
        let simulator = Simulator {
            chain,
            wallet,
            transaction: &transaction,
            abi: None,
        };
        let focus = Focus::on(wallet, assets.known_tokens());
        Some(tokio::join!(
            simulator.run(&focus, &intent),
            surcharge::now(chain, &transaction)
        ))
    };
    let nonce = async {
        if may_go_unasked {
            let _ = chain.nonce(wallet, "pending").await;
        }
    };
    let tip = chain.ask::<Json>("eth_maxPriorityFeePerGas", json!([]));
    let (block, balance) = (chain.latest_block(), chain.balance(wallet));
    let _ = tokio::join!(
        block,
        unlimited.estimate(chain),
        tip,
        simulate,
        balance,
        nonce
    );
    Some(())
}
