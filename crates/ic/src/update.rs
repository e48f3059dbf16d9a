//! The driver of a plan of updates.

use std::time::Duration;

use async_trait::async_trait;
use candid::Principal;
use chaingate_core::{Code, Error, Reply, Result, file};
use chaingate_guard::{
    Authorized, Driver, EarlierSteps, Payload, Progress, Recorded, Signed, Step, StepOutcome,
};
use chaingate_target::READ_WAIT;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::timeout;

use crate::binding::{Binding, Origin};
use crate::candid::compile_file;
use crate::outcome::{Called, judge, unknown};
use crate::settle::{PendingUpdate, SignedUpdate, UpdateOutcome};
use crate::signer::{SignedCall, Signer};
use crate::{discover, management};

/// How long an update is followed before its outcome is given as unknown.
pub const UPDATE_WAIT: Duration = Duration::from_secs(360);

/// How old the certificate that a plan rests on may be, and still serve as the last look before the signature.
const STILL_FRESH: Duration = Duration::from_secs(2);

/// What must still hold when an update is signed.
#[derive(Serialize, Deserialize)]
pub struct Conditions {
    pub route: Principal,
    /// The code that the person approved a call to, or the replacement of.
    pub module_hash: Option<Vec<u8>>,
    pub interface_digest: [u8; 32],
    /// Whether it escapes the limits because one node said that it only lowers an allowance.
    pub lowers: bool,
}

pub struct UpdateDriver {
    pub binding: Binding,
    pub signer: Signer,
    pub network: String,
    pub was_asked: bool,
}

impl UpdateDriver {
    /// Only for a request that is recorded.
    pub(crate) async fn deliver(
        &self,
        (call, (signed, payload)): &<Self as Driver>::Request,
        progress: &Progress,
    ) -> StepOutcome<Reply> {
        let replica = &self.binding.deployment.replica;
        let pending = PendingUpdate {
            replica,
            sender: &self.signer,
            request_id: call.request_id,
            signed,
        };
        let settling = pending.settle(Some(call), |activity| progress.report(activity));
        let Ok(outcome) = timeout(UPDATE_WAIT, settling).await else {
            return StepOutcome::Unknown(unknown(
                "Six minutes brought no certified word of the update",
            ));
        };
        if let UpdateOutcome::Refused(refusal) = &outcome {
            let mut refused = signed.clone();
            refused.refusal = Some(refusal.clone());
            progress
                .identify(hex::encode(call.request_id.as_slice()), json!(refused))
                .await;
        }
        let called = Called::new(&self.binding, self.signer.principal(), payload);
        let (settled, evidence) = judge(outcome, called, signed).await;
        progress.observed(evidence);
        settled
    }

    async fn confirm_code(&self, conditions: Conditions) -> Result<SignedUpdate> {
        let deployment = &self.binding.deployment;
        let changed = |what: String| {
            let cause = format!("{deployment}: {what} while the approval was open");
            Error::unsent(
                Code::CodeChanged,
                cause,
                "Check the \
                 method again with describe_method, then call again.",
            )
        };
        if let Origin::File(path) = self.binding.source_of_interface()
            && !compile_file(path.clone())
                .await
                .is_ok_and(|now| now.digest == conditions.interface_digest)
        {
            return Err(changed(format!(
                "its interface file {} changed",
                file::shown(path)
            )));
        }
        let Some(approved) = &conditions.module_hash else {
            return discover::signed(&deployment.replica, conditions.route).await;
        };
        let max_age = if self.was_asked {
            Duration::ZERO
        } else {
            STILL_FRESH
        };
        let module = match management::is_management(deployment.id) {
            true => discover::module(&deployment.replica, conditions.route).await,
            false => deployment.module(max_age).await,
        };
        match module {
            Ok(module) if module.hash == *approved => Ok(module.signed),
            Ok(_) => Err(changed("its code was replaced".to_owned())),
            Err(error) if error.code == Code::InterfaceUnavailable => {
                Err(changed("its code was removed".to_owned()))
            }
            Err(error) => Err(error.about(deployment)),
        }
    }
}

#[async_trait]
impl Driver for UpdateDriver {
    type Checked = (SignedUpdate, Payload);
    type Request = (SignedCall, Self::Checked);
    type Output = Reply;

    fn parties(&self) -> (String, String) {
        (self.signer.principal().to_text(), self.network.clone())
    }

    async fn fill(
        &mut self,
        step: &Step,
        _: Option<&Error>,
        progress: &Progress,
    ) -> Result<Option<Vec<u8>>> {
        self.was_asked = progress.was_asked();
        Ok(Some(step.bytes.least().to_vec()))
    }

    async fn recheck(
        &self,
        step: &Step,
        payload: &Payload,
        _: EarlierSteps,
    ) -> Result<Self::Checked> {
        let late = |_| {
            let cause = "The network did not confirm the canister's code in time";
            Error::unsent(Code::Unreachable, cause, "Call again.").transient(true)
        };
        let (conditions, deployment): (Conditions, _) =
            (step.conditions()?, &self.binding.deployment);
        self.signer
            .check_update(deployment.id, deployment.replica.now())?;
        let confirm = async {
            if let Some(ledger) = self.binding.ledger().filter(|_| conditions.lowers) {
                ledger
                    .confirm_lowering(self.signer.principal(), &payload.bytes)
                    .await?;
            }
            self.confirm_code(conditions).await
        };
        let confirmed = timeout(READ_WAIT, confirm).await;
        Ok((confirmed.map_err(late)??, payload.clone()))
    }

    async fn sign(
        &self,
        authorized: Authorized,
        checked: Self::Checked,
    ) -> Result<Signed<Self::Request>> {
        let (signed, _) = &checked;
        let call = self.signer.sign_update(authorized, signed.expiry)?;
        Ok(Signed {
            request_id: hex::encode(call.request_id.as_slice()),
            time: signed.time,
            recovery: json!(signed),
            request: (call, checked),
        })
    }

    async fn send(
        &self,
        recorded: Recorded<Self::Request>,
        progress: &Progress,
    ) -> StepOutcome<Reply> {
        self.deliver(&recorded.into_request(), progress).await
    }

    async fn read(&mut self, _: &Step, reply: Reply) -> Result<Reply> {
        Ok(reply)
    }
}
