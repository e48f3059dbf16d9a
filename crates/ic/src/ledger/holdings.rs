//! An account's balance, and the allowances that stand, on one node's word.

use candid::{CandidType, Deserialize, Nat, Reserved};
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Names, Result, Trust};
use chaingate_target::{Holding, StandingAllowance};
use futures_util::future::try_join_all;
use icrc_ledger_types::icrc1::account::Account;

use super::Ledger;
use super::facts::{Allowance, sane};
use super::movement::WireAccount;
use crate::account::read_account;
use crate::certified::ask;

const MAX_SPENDERS: usize = 100;
const BY_NAMES: &str = "This ledger does not list all of its allowances, so only contacts and listed canisters were asked about.";

#[derive(CandidType)]
struct Query {
    from_account: Option<WireAccount>,
    take: Option<Nat>,
}

#[derive(CandidType, Deserialize)]
struct Listed {
    from_account: WireAccount,
    to_spender: WireAccount,
    allowance: Nat,
    expires_at: Option<u64>,
}

impl Ledger {
    pub async fn holding(&self, owner: Account, names: &Names) -> Result<Holding> {
        let (unit, balance, (all, incomplete)) = tokio::try_join!(
            self.shown_unit(),
            self.one_node().balance(owner),
            self.allowances(owner, names)
        )?;
        let mut allowances = Vec::new();
        for (
            spender,
            Allowance {
                allowance,
                expires_at,
            },
        ) in all
        {
            let (spender, amount, expires) = (
                spender.to_string(),
                sane(allowance)?,
                expires_at.map(Timestamp),
            );
            if amount.bits() > 0 && expires.is_none_or(|it| it > self.replica.now()) {
                allowances.push(StandingAllowance {
                    name: names.of(&spender).map(str::to_owned),
                    spender,
                    amount: Some(amount.to_string()),
                    formatted: unit.format(&amount),
                    expires: expires.map(|it| it.to_string()),
                    via: None,
                });
            }
        }
        Ok(Holding {
            owner: owner.to_string(),
            amount: Some(balance.to_string()),
            formatted: Some(unit.format(&balance)),
            trust: Trust::NodeSigned,
            allowances,
            incomplete,
        })
    }

    /// By ICRC-103 where the ledger has it. Also gives why there may be more.
    async fn allowances(
        &self,
        owner: Account,
        names: &Names,
    ) -> Result<(Vec<(Account, Allowance)>, Option<String>)> {
        let query = Query {
            from_account: Some(owner.into()),
            take: Some(MAX_SPENDERS.into()),
        };
        match ask::<Result<Vec<Listed>, Reserved>>(
            &self.replica,
            Some(&self.querier),
            (self.id, "icrc103_get_allowances"),
            (query,),
        )
        .await
        {
            Ok(Ok(all)) => {
                // It goes on to the owner's other subaccounts.
                let own = all
                    .into_iter()
                    .filter(|it| it.from_account.checked() == Ok(owner))
                    .take(MAX_SPENDERS);
                let own = own.filter_map(|it| {
                    Some((
                        it.to_spender.checked().ok()?,
                        Allowance {
                            allowance: it.allowance,
                            expires_at: it.expires_at,
                        },
                    ))
                });
                let own = Vec::from_iter(own);
                let incomplete = (own.len() == MAX_SPENDERS)
                    .then(|| format!("Only the first {MAX_SPENDERS} are shown."));
                return Ok((own, incomplete));
            }
            Err(error) if error.code != Code::Rejected => return Err(error),
            Ok(Err(_)) | Err(_) => {}
        }
        let named = names
            .iter()
            .filter_map(|it| read_account(it.1).ok())
            .filter(|it| it.owner != self.id);
        let spenders = std::collections::BTreeSet::from_iter(named.take(MAX_SPENDERS));
        let ask = async |spender| match self.one_node().allowance(owner, spender).await {
            Err(error) if error.code == Code::Rejected => Ok(None),
            answer => answer.map(|it| Some((spender, it))),
        };
        let all = try_join_all(spenders.into_iter().map(ask)).await?;
        Ok((
            all.into_iter().flatten().collect(),
            Some(BY_NAMES.to_owned()),
        ))
    }
}
