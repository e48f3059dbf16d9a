//! A transaction as a person reads it.

use alloy_primitives::{Address, keccak256};
use chaingate_core::{Result, worth};
use chaingate_guard::{Explorer, Fact, View};
use num_bigint::BigUint;

use super::labels::{Labels, is_placeholder};
use super::opening::{Opening, assets_shown};
use super::reading::Reading;
use super::warnings;
use crate::calls::show_arguments;
use crate::quote::fees::{gwei, max_for_gas};
use crate::quote::surcharge;
use crate::rpc::chain::Chain;
use crate::settings::{ChainSettings, ContractSettings};
use crate::transaction::Transaction;
use crate::words::natural;

pub async fn of(reading: &Reading<'_>) -> Result<View> {
    let Reading {
        assets,
        call,
        quote,
        ..
    } = *reading;
    let wallet = quote.focus.owners.wallet;
    let mut labels = Labels::new(assets, wallet);
    labels.learn(assets_shown(reading)).await?;
    let opening = Opening {
        reading,
        labels: &labels,
    };
    let label = |address| match is_placeholder(address) {
        true => address.to_string(),
        false => labels.address(address),
    };
    let mut view = View {
        headline: opening.headline(),
        warnings: warnings::of(reading, &labels).await?,
        facts: opening.facts(),
        paid: opening.paid(),
        arguments: show_arguments(&call.decoded, &assets.chain.coin(), &label),
        ..View::default()
    };
    let contract = call.contract.as_ref().map(|it| &it.listing.settings);
    if let Some(ContractSettings { name, address, .. }) = contract {
        let contract = Fact::new("Contract", format!("{address} ({name})"));
        view.facts
            .extend([contract, Fact::new("Function", &call.method)]);
    }
    let (transaction, surcharge) = (&quote.transaction, &quote.max_surcharge);
    close(&mut view, assets.chain, wallet, transaction, surcharge);
    if let Some(ContractSettings { abi, .. }) = contract {
        let (bytes, hash) = (call.data.len(), keccak256(&call.data));
        view.evidence.extend([
            Fact::new("Calldata", format!("{bytes} bytes, keccak-256 {hash}")),
            Fact::new("ABI", format!("{abi}, as pinned")),
        ]);
    }
    Ok(view)
}

/// Adds what every transaction shows: what it costs, where it goes and who signs.
pub fn close(
    view: &mut View,
    chain: &Chain,
    wallet: Address,
    transaction: &Transaction,
    max_surcharge: &BigUint,
) {
    let coin = chain.coin();
    let Transaction { chain_id, gas, .. } = transaction;
    let most = max_for_gas(transaction) + max_surcharge;
    let mut fee = coin.format(&most);
    if most > worth::hundred_dollars(&coin) {
        view.warnings
            .push(format!("The fee may be as much as {fee}."));
    }
    if *max_surcharge != BigUint::ZERO {
        let most = coin.number(max_surcharge);
        fee += &format!(", with an L1 fee of up to {most} (twice today's, and not capped)");
    }
    if surcharge::may_be_more(chain, *chain_id) {
        fee += "; if this chain is a rollup, its data fee may not be included";
    }
    if view.facts.iter().all(|it| it.label != "Pays") {
        view.facts.insert(0, Fact::new("Pays", "only the fee"));
    }
    let opening = view
        .facts
        .iter()
        .take_while(|it| Fact::OPENING.contains(&&*it.label) || it.label == "From")
        .count();
    let costs = [
        Fact::new(
            "Value",
            format!(
                "{} from the signer",
                coin.format(&natural(transaction.value))
            ),
        ),
        Fact::new("Fee", format!("at most {fee}")),
    ];
    view.facts.splice(opening..opening, costs);
    view.facts.extend(parties(chain, *chain_id, wallet));
    let price = gwei(transaction.max_fee);
    view.evidence
        .push(Fact::new("Gas", format!("at most {gas}, at up to {price}")));
    view.explorer = chain
        .settings
        .explorer(*chain_id)
        .map(|it| Explorer::ByRequest(format!("{it}/tx/")));
}

pub fn parties(chain: &Chain, chain_id: u64, wallet: Address) -> [Fact; 2] {
    let ChainSettings { name, endpoint, .. } = &chain.settings;
    let network = format!("{name} (chain id {chain_id}, through {endpoint})");
    [Fact::new("Network", network), Fact::new("Signer", wallet)]
}
