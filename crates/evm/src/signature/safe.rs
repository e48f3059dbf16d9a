//! A Safe transaction that an owner is asked to sign, tried as if that one signature were enough.

use alloy_primitives::{Address, B256, Bytes, U256};
use alloy_sol_types::{SolCall, sol};
use chaingate_core::{Code, Error, Json, Result};
use chaingate_guard::{Fact, Spend, SpendKind, View};
use num_bigint::BigUint;
use tokio::task::spawn_blocking;

use super::meaning::{Allowed, address, number, text_of};
use super::wording::of_grants;
use crate::asset::Right;
use crate::calls::{Decoded, decode_any};
use crate::plan::prepare;
use crate::quote::assets::Assets;
use crate::quote::grants::permits;
use crate::quote::{Call, Pinned};
use crate::rpc::overrides::Overrides;
use crate::rpc::prelude::Prelude;
use crate::rpc::token::{self, ask_number};
use crate::simulation::effects::Owners;
use crate::simulation::safe::{execTransactionCall, senders_signature};
use crate::words::word;

/// In every version of the Safe.
const THRESHOLD_SLOT: B256 = B256::with_last_byte(4);

sol! {
    function nonce() returns (uint256);
    function isOwner(address owner) returns (bool);
}

pub async fn read(safe: &Pinned, wallet: Address, message: &Json) -> Result<(Vec<Spend>, View)> {
    let (chain, to) = (&safe.listing.chain, safe.listing.settings.address);
    let (next, is_owner) = tokio::try_join!(
        ask_number(chain, to, nonceCall {}.abi_encode()),
        ask_number(chain, to, isOwnerCall { owner: wallet }.abi_encode())
    )?;
    let (invalid, nonce) = (
        |cause: String| {
            Err(Error::new(
                Code::InvalidArgument,
                format!("typed_data: {cause}"),
            ))
        },
        number(&message["nonce"]),
    );
    match next {
        Some(_) if is_owner.is_none_or(|it| it == BigUint::ZERO) => {
            return invalid(format!("{wallet} is no owner of this Safe."));
        }
        Some(next) if nonce < next => {
            return invalid(format!(
                "the Safe has used nonce {nonce}. Its next is {next}."
            ));
        }
        Some(_) => {}
        None => return invalid("this contract does not answer as a Safe.".to_owned()),
    }
    if number(&message["gasPrice"]) != BigUint::ZERO {
        return invalid(
            "with a gasPrice, the Safe repays whoever sends it an amount that they choose. Give 0."
                .to_owned(),
        );
    }

    let amount = |key| word(&number(&message[key]));
    let data = Bytes::from(
        execTransactionCall {
            to: address(&message["to"]),
            value: amount("value"),
            data: text_of(&message["data"]).parse().map_err(Error::internal)?,
            operation: amount("operation").saturating_to(),
            safeTxGas: amount("safeTxGas"),
            baseGas: amount("baseGas"),
            gasPrice: U256::ZERO,
            gasToken: address(&message["gasToken"]),
            refundReceiver: address(&message["refundReceiver"]),
            signatures: senders_signature(wallet),
        }
        .abi_encode(),
    );
    let (outer, bytes, listed) = (
        Decoded {
            from: wallet,
            to,
            ..Decoded::default()
        },
        data.clone(),
        chain.listed_abis(|_| true),
    );
    let call = Call {
        to,
        value: U256::ZERO,
        data,
        method: String::new(),
        identity: String::new(),
        decoded: spawn_blocking(move || decode_any(outer, &bytes, listed))
            .await
            .map_err(Error::internal)?,
        spelled: None,
        within_limits: false,
        contract: Some(safe.clone()),
    };
    let declared = allowances(&call.decoded, to);
    // An owner who only signs needs no coins.
    let overrides = Overrides::default()
        .storage(to, THRESHOLD_SLOT, U256::ONE)
        .coins(wallet, U256::from(u128::MAX));
    let tried = Prelude {
        overrides,
        ..Prelude::default()
    }
    .run(Box::pin(prepare::plan(chain, call)))
    .await?
    .plan;

    let (mut spends, mut view) = (tried.terms.spends, tried.view);
    spends.retain(|it| it.kind != SpendKind::UnattendedFee);
    view.facts.retain(|it| Fact::OPENING.contains(&&*it.label));
    // Today's allowance may be as high already, and be used up by the time that this is executed.
    let counted = |Right { token, spender, .. }: &Right| {
        let is_it = |it: &&Spend| {
            it.kind != SpendKind::Payment
                && it.asset_id.ends_with(&token.to_string())
                && it
                    .recipient
                    .as_ref()
                    .is_some_and(|it| it.key == spender.to_string())
        };
        spends
            .iter()
            .filter(is_it)
            .map(|it| &it.amount)
            .sum::<BigUint>()
    };
    let mut unseen = Vec::new();
    for allowed in declared
        .into_iter()
        .filter(|it| it.amount > counted(&it.right))
    {
        unseen.extend(
            token::unit(chain, allowed.right.token)
                .await?
                .map(|_| allowed),
        );
    }
    let (more, grants) = of_grants(
        Assets {
            chain,
            chain_id: safe.pin.chain_id,
        },
        wallet,
        safe,
        &unseen,
    )
    .await?;
    spends.extend(more);
    view.warnings.extend(grants.warnings);
    view.facts
        .extend(grants.facts.into_iter().filter(|it| it.label == "Grants"));
    view.facts.push(Fact::new(
        "Valid",
        format!("until the Safe uses nonce {nonce}; these are its effects today"),
    ));
    let own = view
        .arguments
        .lines()
        .filter(|it| !it.starts_with("signatures:"));
    Ok((
        spends,
        View {
            headline: format!("Sign for the Safe: {}", view.headline),
            arguments: Vec::from_iter(own).join("\n") + &format!("\nnonce: {nonce}"),
            warnings: view.warnings,
            facts: view.facts,
            ..View::default()
        },
    ))
}

/// Those that the calldata has `safe` set, Permit2's too.
fn allowances(call: &Decoded, safe: Address) -> Vec<Allowed> {
    let own = call
        .calls()
        .filter(|it| it.from == safe && it.signature == "approve(address,uint256)");
    let direct = own.filter_map(|it| {
        Some((
            Right {
                owner: safe,
                token: it.to,
                spender: it.address(0)?,
                via: None,
            },
            it.number(1)?,
            u64::MAX,
        ))
    });
    let owners = Owners {
        wallet: safe,
        ..Owners::default()
    };
    direct
        .chain(permits(call, &owners))
        .map(|(right, amount, expiry)| Allowed {
            right,
            amount,
            expiry,
        })
        .collect()
}
