//! `arcnow_withdraw_refund`.

use std::sync::Arc;

use alloy_primitives::{Address, U256};
use async_trait::async_trait;
use chaingate_core::{Code, Error, Reply, Result, merged};
use chaingate_evm::curated::{CallRequest, Hooks, Receipt, TxPlan};
use chaingate_guard::Fact;
use chaingate_target::Prepared;
use chaingate_venue::argument::{Kind, invalid};
use chaingate_venue::tool::Tool;
use serde::Deserialize;
use serde_json::json;

use super::arguments;
use crate::abi::Curve;
use crate::token::Token;
use crate::{Arcnow, logs};

#[derive(Deserialize)]
struct Args {
    address: Address,
    to: Option<Address>,
}

pub fn tool() -> Tool<Arcnow> {
    let description = "Collects what an arcnow.io curve could not deliver to the signer and holds for it (a payout, a \
                       refund or a fee share), once a person approves.";
    let to = Kind::Address.optional("to", "An address that is paid in place of the signer");
    Tool::write(
        ("withdraw_refund", description),
        vec![arguments::address(), to],
        prepare,
    )
}

async fn prepare(venue: Arc<Arcnow>, args: Args, identity: String) -> Result<Prepared> {
    let wallet = venue.caller.chain.sender().await?;
    let to = args.to.unwrap_or(wallet);
    if to.is_zero() {
        return Err(invalid(
            "to",
            "what is sent to the zero address is lost. Leave it out to pay the signer.",
        ));
    }
    let token = venue.genuine_token(args.address).await?;
    let (curve, quote) = (token.curve.address, token.quote.clone());
    let credit = Curve::pendingWithdrawalWadCall { account: wallet };
    let owed = venue.caller.ask(curve, credit).await?;
    if owed.is_zero() {
        let result = json!({"withdrawn": false, "amount": quote.show(owed), "note": "This curve owes the signer nothing, so nothing was sent."});
        return Ok(Prepared::Answered(Reply::rpc(result)));
    }

    let mut view = venue.view(format!(
        "Withdraw {} from an arcnow.io curve",
        quote.show(owed)
    ));
    view.warnings.extend(
        (to != wallet).then(|| "It goes to another address, not to the signer.".to_owned()),
    );
    view.facts = vec![
        Fact::new("Gets", quote.show(owed)),
        Fact::new("To", to),
        Fact::new("Token", token.title()),
    ];
    view.arguments = format!("to: {to}");
    let request = CallRequest::call(wallet, curve, &Curve::withdrawCall { to });
    let caller = venue.caller.clone();
    let tx_plan = TxPlan {
        elsewhere: quote.paid_elsewhere(to, wallet),
        ..TxPlan::exact(&caller, identity, "withdraw", request, view).await?
    };
    let withdrawal = Withdrawal {
        venue,
        token,
        wallet,
        to,
        owed,
    };
    Ok(tx_plan.propose(caller, withdrawal).await?.into())
}

struct Withdrawal {
    venue: Arc<Arcnow>,
    token: Token,
    wallet: Address,
    to: Address,
    owed: U256,
}

#[async_trait]
impl Hooks for Withdrawal {
    /// It pays out the whole credit, whatever that has become.
    async fn confirm(&mut self) -> Result<()> {
        let (account, curve) = (self.wallet, self.token.curve.address);
        let credit = Curve::pendingWithdrawalWadCall { account };
        if self.to != account && self.venue.caller.ask(curve, credit).await? > self.owed {
            let cause = "More is owed now than was approved";
            return Err(Error::unsent(Code::TermsChanged, cause, "Call again."));
        }
        Ok(())
    }

    async fn read(&self, mined: Receipt) -> Result<Reply> {
        let Self { wallet, to, .. } = *self;
        let log = logs::first::<Curve::Withdrawn>(&mined, self.token.curve.address)?;
        let result = json!({"withdrawn": true, "amount": self.token.quote.show(log.amount), "to": log.to.to_string(), "recipientIsSigner": log.to == wallet});
        let elsewhere = (to != wallet).then(|| format!("This paid {to}, which is not the signer."));
        Ok(Reply::rpc(merged(result, self.venue.receipt(&mined))).warning(elsewhere))
    }
}
