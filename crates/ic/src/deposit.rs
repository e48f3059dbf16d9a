//! A payment to a subaccount of a canister that gives it a meaning: a stake, or a canister's cycles.

use candid::Principal;
use chaingate_core::Result;
use chaingate_guard::{Fact, Spend, View};

use crate::cmc;
use crate::deployment::Deployment;
use crate::governance::{Governance, Owner, stake_subaccount};
use crate::labels::Labels;
use crate::ledger::Payment;

pub const UNCLAIMED: &str = "This is no neuron of yours until it is claimed. Use neuron_stake.";

pub enum Deposit {
    TopUp {
        canister: Principal,
        cycles: String,
    },
    /// Its memo proves that only the signer can claim it, from the canister that the operator says stakes this token.
    Stake {
        governance: Principal,
        is_claimed: bool,
        is_minter: bool,
    },
    /// One node says that it is a neuron of the signer's.
    Neuron(Principal),
    /// A governance canister's, and no neuron of the signer's.
    Stray,
}

impl Deposit {
    pub async fn of(
        ledger: &Deployment,
        signer: Principal,
        payment: &Payment,
    ) -> Result<Option<Self>> {
        let movement = &payment.movement;
        if let Some(canister) = cmc::topped_up(ledger, movement) {
            let cycles = cmc::cycles(cmc::quote(ledger, &movement.amount).await?);
            return Ok(Some(Self::TopUp { canister, cycles }));
        }
        let to = movement.to_account.filter(|_| payment.is_plain_transfer());
        let Some((owner, subaccount)) = to.and_then(|it| Some((it.owner, it.subaccount?))) else {
            return Ok(None);
        };
        let listed = ledger.peers.iter().find(|it| it.0 == owner);
        // Governance mints its token, so it is found even where it is not listed.
        let is_minter = payment.facts.minter.is_some_and(|it| it.owner == owner);
        if listed.is_none() && !is_minter {
            return Ok(None);
        }
        let memo = movement
            .memo
            .as_deref()
            .and_then(|it| it.try_into().ok())
            .map(u64::from_be_bytes);
        let is_proved = memo.is_some_and(|it| stake_subaccount(signer, it) == subaccount);
        let token = listed.and_then(|it| it.1);
        Ok(Governance::owner_in_either(ledger, owner, &subaccount)
            .await?
            .map(|holder| match holder {
                _ if token.is_some_and(|it| it != ledger.id) => Self::Stray,
                Owner::Signer | Owner::Nobody if is_proved && token.is_some() => Self::Stake {
                    governance: owner,
                    is_claimed: holder == Owner::Signer,
                    is_minter,
                },
                Owner::Signer => Self::Neuron(owner),
                Owner::Nobody | Owner::Another => Self::Stray,
            }))
    }

    /// Says who gets it, to the person and to the limits. Gives whether it may still go unasked.
    pub fn explain(self, spend: &mut Spend, view: &mut View, labels: &Labels<'_>) -> bool {
        let lists = spend
            .limits
            .recipients
            .as_ref()
            .zip(spend.recipient.as_ref());
        let is_listed = lists.is_some_and(|(all, own)| all.contains(&own.key));
        let to = match self {
            Self::Stray => {
                view.warnings.push("This governance account is no neuron of yours. It may be lost: use neuron_stake.".to_owned());
                return true;
            }
            Self::TopUp {
                canister,
                ref cycles,
            } => {
                spend.recipient = spend
                    .recipient
                    .take()
                    .filter(|_| is_listed)
                    .or(Some(labels.recipient(&canister.into())));
                view.facts.insert(
                    1,
                    Fact::new("Gets", format!("about {cycles}, for that canister")),
                );
                labels.account(&canister.into())
            }
            Self::Stake { governance, .. } | Self::Neuron(governance) => {
                format!("your own neuron in {}", labels.account(&governance.into()))
            }
        };
        spend
            .recipient
            .iter_mut()
            .for_each(|it| it.is_explained = true);
        view.facts
            .iter_mut()
            .filter(|it| it.label == "To")
            .for_each(|it| it.value.clone_from(&to));
        view.warnings.extend(
            matches!(
                self,
                Self::Stake {
                    is_claimed: false,
                    ..
                }
            )
            .then(|| UNCLAIMED.to_owned()),
        );
        // With the token's own minter they stay the signer's, so no list binds them. Only a person may lock them up.
        spend
            .recipient
            .take_if(|_| {
                matches!(
                    self,
                    Self::Stake {
                        is_minter: true,
                        ..
                    }
                ) && !is_listed
            })
            .is_none()
    }
}
