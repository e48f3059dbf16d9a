//! `neuron_stake`. The same arguments always name the same neuron, so the chain shows what is left to do.

use std::sync::Arc;
use std::time::Duration;

use chaingate_core::amount::Unit;
use chaingate_core::time::read_duration;
use chaingate_core::{Code, Error, Json, Reply, Result, Trust};
use chaingate_guard::{CallId, Fact, Guard, RepeatOf, State};
use chaingate_target::{BatchCall, Calls, Interface, Prepared};
use icrc_ledger_types::icrc1::account::Account;
use num_bigint::BigUint;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::context::{Jobs, invalid, object};
use super::neurons::governance;
use super::tools::STAKE;
use crate::binding::Binding;
use crate::canister::Canister;
use crate::deposit::UNCLAIMED;
use crate::governance::{Dissolve, MANAGE, Owner, in_years, stake_subaccount};
use crate::ledger::{Ledger, Reader};

const DAY_SECONDS: u64 = 86_400;

#[derive(Deserialize)]
pub struct StakeArgs {
    target: Option<String>,
    amount: String,
    delay: String,
    nonce: Option<u32>,
}

pub struct Stake {
    pub job: CallId,
    dao: Arc<Binding>,
    ledger: Arc<Binding>,
    unit: Unit,
    e8s: u64,
    delay: u64,
    memo: u64,
}

/// Only with its symbol, since a bare number means base units in a ledger's own tools.
pub fn whole_tokens(text: &str, unit: &Unit) -> Result<BigUint> {
    if !text.contains(char::is_alphabetic) {
        return Err(invalid(
            "amount",
            format_args!(
                "write whole tokens with their symbol, as in \"10 {}\".",
                unit.symbol()
            ),
        ));
    }
    unit.read(text).map_err(|cause| invalid("amount", cause))
}

impl Jobs {
    pub(super) fn ledger_of(&self, dao: &Binding) -> Result<&Arc<Canister>> {
        let token = dao.deployment.token.as_ref().map(|it| it.id);
        self.listed.iter().find(|it| Some(it.principal()) == token).ok_or_else(|| {
            let cause = format!("{}: the ledger of its token is not listed.", dao.deployment);
            Error::unsent(Code::TargetNotListed, cause, "The operator can list that, name it with `token` in the config file, and restart the server.")
        })
    }

    pub(super) async fn read_stake(&self, given: StakeArgs) -> Result<Stake> {
        let delay = read_duration(given.delay.trim()).ok_or_else(|| {
            invalid(
                "delay",
                "expected a span such as \"1 year\" or \"200 days\".",
            )
        })?;
        let canister = self.dao(given.target.as_deref()).await?;
        let dao = canister.binding(Duration::ZERO).await?;
        governance(&dao)?;
        let ledger = self.ledger_of(&dao)?.binding(Duration::ZERO).await?;
        let no_ledger = || {
            invalid(
                "target",
                format_args!(
                    "its `token`, {}, is no ICRC-1 ledger. The operator can correct that.",
                    ledger.deployment.name()
                ),
            )
        };
        let unit = ledger
            .ledger()
            .map(Ledger::unit)
            .ok_or_else(no_ledger)?
            .await?;
        let e8s = u64::try_from(whole_tokens(&given.amount, &unit)?)
            .map_err(|_| invalid("amount", "no neuron can hold so much."))?;
        let (delay, nonce) = (delay.as_secs(), given.nonce.unwrap_or(0));
        // A stake that stopped is found by this, so how it is made may never change. In days, "1 year" is "12 months".
        let digest = Sha256::digest(format!(
            "chaingate stake {e8s} {} {nonce}",
            delay / DAY_SECONDS
        ));
        let memo = digest[..8]
            .iter()
            .fold(0, |memo, byte| memo << 8 | u64::from(*byte));
        Ok(Stake {
            job: self.call_id(STAKE, canister, json!(memo)).await?,
            dao,
            ledger,
            unit,
            e8s,
            delay,
            memo,
        })
    }
}

impl Stake {
    /// An earlier call may have been in flight while the chain was read.
    pub async fn prepare(self, guard: &Guard) -> Result<Prepared> {
        let (left, mut has_past) = (self.what_is_left().await?, false);
        let Prepared::Calls(Calls { calls, .. }) = &left else {
            return Ok(left);
        };
        for call in calls {
            let canister = if call.method == MANAGE {
                &self.dao
            } else {
                &self.ledger
            };
            let Some(method) = canister.method(&call.method) else {
                continue;
            };
            match guard
                .repeat_of(canister.identify(method, &call.arguments).await?)
                .await
            {
                Some(RepeatOf {
                    id,
                    state: State::Sending | State::Unknown,
                    ..
                }) => {
                    let cause =
                        format!("Write {id} is a part of this same stake, and may yet run.");
                    return Err(Error::unsent(
                        Code::SignerBusy,
                        cause,
                        "Call again once write_status has settled it, or a person has with `chaingate resolve`.",
                    ));
                }
                earlier => has_past |= earlier.is_some(),
            }
        }
        if has_past {
            self.what_is_left().await
        } else {
            Ok(left)
        }
    }

    async fn what_is_left(&self) -> Result<Prepared> {
        let (governance, dao) = (governance(&self.dao)?, &self.dao.deployment);
        let signer = self.dao.writer()?.0.principal();
        let subaccount = stake_subaccount(signer, self.memo);
        let account = Account {
            owner: dao.id,
            subaccount: Some(subaccount),
        };
        let certifier = Reader {
            replica: &dao.replica,
            ledger: self.ledger.deployment.id,
            querier: None,
        };
        let (rules, owner, neuron, balance) = tokio::try_join!(
            governance.stake_rules(),
            governance.owner(&subaccount),
            governance.staked(&subaccount),
            certifier.balance(account)
        )?;
        let shown = |e8s: u64| self.unit.format(&e8s.into());
        // Or the tokens would be paid and could not be claimed.
        if self.e8s < rules.least_stake.max(1) {
            return Err(invalid(
                "amount",
                format_args!(
                    "a neuron of {} needs at least {}.",
                    dao.name(),
                    shown(rules.least_stake.max(1))
                ),
            ));
        }
        let longest = rules.longest_delay.min(u32::MAX.into());
        if self.delay > longest {
            return Err(invalid(
                "delay",
                format_args!("the longest is {}.", in_years(longest)),
            ));
        }
        if owner == Owner::Another {
            return Err(invalid(
                "nonce",
                "these arguments name a neuron that the signer has handed over. Give another nonce.",
            ));
        }

        let is_claimed = neuron.as_ref().is_some_and(|it| it.1 > 0);
        let is_paid = is_claimed || balance >= self.e8s.into();
        let more = match neuron {
            None => self.delay.saturating_sub(rules.first_delay),
            Some((.., Dissolve::Locked(delay)))
                if is_claimed || delay <= self.delay.max(rules.first_delay) =>
            {
                self.delay.saturating_sub(delay)
            }
            Some((.., Dissolve::EndsAt(end)))
                if !is_claimed && end <= dao.replica.now().seconds() =>
            {
                self.delay
            }
            // Its owner has set it dissolving since.
            Some(_) if is_claimed => 0,
            Some(_) => {
                return Err(invalid(
                    "nonce",
                    "these arguments name an empty neuron that has another delay. Give another nonce.",
                ));
            }
        };
        if let Some((id, stake, dissolve)) = neuron.filter(|_| is_claimed && more == 0) {
            let result = json!({"neuron": id, "stake": shown(stake), "delay": dissolve.in_words(dao.replica.now())});
            let warning = "This was staked before, and nothing was paid now. If the user wants a further neuron like it, give another nonce.";
            return Ok(Prepared::Answered(
                Reply {
                    trust: Some(Trust::Certified),
                    ..Reply::local(result)
                }
                .warning([warning.to_owned()]),
            ));
        }

        let transfer = json!({"to": account.to_string(), "amount": shown(self.e8s), "memo": hex::encode(self.memo.to_be_bytes())});
        let by = json!({"by": {"tag": "MemoAndController", "value": {"controller": signer.to_text(), "memo": self.memo.to_string()}}});
        let mut claim = governance.command_at(&subaccount, "ClaimOrRefresh", by);
        // The NNS finds it by the memo.
        claim
            .as_object_mut()
            .map(|it| it.remove("neuron_id_or_subaccount"));
        let longer = json!({"operation": {"tag": "IncreaseDissolveDelay", "value": {"additional_dissolve_delay_seconds": more}}});
        let steps = [
            (
                !is_paid,
                self.ledger.deployment.name(),
                "icrc1_transfer",
                transfer,
            ),
            (!is_claimed, dao.name(), MANAGE, claim),
            (
                more > 0,
                dao.name(),
                MANAGE,
                governance.command_at(&subaccount, "Configure", longer),
            ),
        ];
        let call = |(number, (_, target, method, arguments)): (usize, (_, String, &str, Json))| {
            BatchCall {
                number,
                target,
                method: method.to_owned(),
                arguments: object(arguments),
            }
        };
        let verb = if is_paid { "Finish staking" } else { "Stake" };
        let delay = in_years(self.delay.max(rules.first_delay));
        let facts = [
            is_paid.then(|| Fact::new("Stake", "paid before, and not again")),
            Some(Fact::new(
                "Delay",
                format!("{delay}, which cannot be undone"),
            )),
        ];
        Ok(Prepared::Calls(Calls {
            job: self.job,
            moot_warning: Some(UNCLAIMED),
            calls: (1..)
                .zip(steps.into_iter().filter(|it| it.0))
                .map(call)
                .collect(),
            headline: format!("{verb} {} in {} for {delay}", shown(self.e8s), dao.name()),
            facts: facts.into_iter().flatten().collect(),
        }))
    }
}
