//! Burning 0.1 BG for a Gold Mine.

use std::sync::Arc;

use async_trait::async_trait;
use chaingate_core::{Error, Reply, Result};
use chaingate_evm::curated::{
    Allowance, Around, CallRequest, Final, Grant, Hooks, Overrides, Payment, Receipt, TxPlan,
    with_room,
};
use chaingate_guard::{Fact, Proposal, View};
use serde_json::json;

use crate::abi::activateCall;
use crate::codes::{ALREADY_HAS_MINE, MINE_NOT_VISIBLE};
use crate::pins::{BURN_AMOUNT, Contract, Token};
use crate::{MineSwap, revocation};

/// For a node that cannot estimate with a pretended allowance.
const UNESTIMATED_GAS: u64 = 500_000;

pub async fn plan(venue: Arc<MineSwap>, identity: String) -> Result<Proposal> {
    let wallet = venue.caller.chain.sender().await?;
    venue.require_pins().await?;
    venue.settings.confirm_owner_state().await?;
    if venue.has_mine(wallet).await? {
        return Err(Error::unsent(
            ALREADY_HAS_MINE,
            "This wallet has a Gold Mine already, and can have only one.",
            "Call mineswap_login.",
        ));
    }
    venue
        .require_balance(Token::Bg, wallet, BURN_AMOUNT)
        .await?;

    let token = venue.pins().address(Contract::Bg);
    let spender = venue.pins().address(Contract::MineBurnEntry);
    let request = CallRequest::call(wallet, spender, &activateCall {});
    let (allowance, mut allowed) = (Allowance { token, spender }, request.clone());
    let slot = Token::Bg.slots().1;
    allowed.overrides = Overrides::default().allowance(allowance, slot, wallet, BURN_AMOUNT);
    let (_, estimate) = venue.caller.rehearse(&allowed).await?;
    let cost = Token::Bg.show(BURN_AMOUNT);
    let tx_plan = TxPlan {
        identity,
        method: "activate",
        to: spender,
        value: request.value,
        data: request.data.clone(),
        bounds: None,
        gas: estimate.map_or(UNESTIMATED_GAS, with_room),
        payment: Some(Payment {
            token,
            unit: Token::Bg.unit(),
            amount: BURN_AMOUNT,
            grant: Grant::Revoked,
        }),
        elsewhere: None,
        spends: Vec::new(),
        view: View {
            headline: format!("Burn {cost} for a MineSwap Gold Mine"),
            facts: vec![
                Fact::new("Pays", format!("exactly {cost}")),
                Fact::new("Gets", "one Gold Mine, an NFT"),
            ],
            arguments: "none".to_owned(),
            ..View::default()
        },
        routine: venue.settings.within_limits,
    };
    let caller = venue.caller.clone();
    tx_plan.propose(caller, Activation(venue, request)).await
}

struct Activation(Arc<MineSwap>, CallRequest);

#[async_trait]
impl Hooks for Activation {
    async fn confirm(&mut self) -> Result<()> {
        self.0.settings.confirm_owner_state().await
    }

    async fn finalize(&mut self) -> Result<Option<Final>> {
        let Self(venue, request) = self;
        let nft = venue.pins().address(Contract::GoldMineNft);
        Ok(Some(Final {
            data: request.data.clone(),
            gas: with_room(venue.caller.estimate(request).await?),
            revalued: None,
            facts: json!({"entry": request.to.to_string(), "nft": nft.to_string()}),
        }))
    }

    async fn read(&self, mined: Receipt) -> Result<Reply> {
        let (Self(venue, request), hash) = (self, mined.transaction_hash);
        let id = venue.mine_id(request.from).await.ok().flatten().ok_or_else(|| {
            let message = format!("Activation {hash} was mined, and the wallet shows no mine. Check with mineswap_wallet_status before activating again.");
            Error::new(MINE_NOT_VISIBLE, message).with_detail(json!({"step": "activate", "activateHash": hash}))
        })?;
        Ok(Reply::rpc(json!({"mineId": id, "activateHash": hash})))
    }

    async fn report(&self, outcome: Result<Reply>, around: Around) -> Result<Reply> {
        let (token, spender) = (self.0.pins().address(Contract::Bg), self.1.to);
        let (mut reply, standing) =
            revocation::report(outcome, &around, Allowance { token, spender }, "activate")?;
        reply.result["approveHash"] = json!(around.approval);
        Ok(reply.warning(standing.map(|error| error.to_string())))
    }
}
