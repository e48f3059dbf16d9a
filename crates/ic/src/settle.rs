//! Sends a replicated call and follows it until a certificate says what became of it.

use std::time::Duration;

use candid::Principal;
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error};
use ic_agent::agent::RequestStatusResponse;
use ic_agent::{AgentError, RequestId};
use ic_transport_types::RejectResponse;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, timeout};

use crate::fault;
use crate::replica::{Replica, State};
use crate::signer::{SignedCall, Signer};

/// How long a call stays valid. A call that never arrives is known not to have run only after this.
const CALL_LIFE: Duration = Duration::from_secs(120);
/// A replica forgets a call's status this long after the call ends.
const STATUS_LIFE: Duration = Duration::from_secs(300);
/// One request that stalls is given up after this, and the status asked again.
const REQUEST_WAIT: Duration = Duration::from_secs(15);
/// An earlier copy of a call that a node has refused would show a status within this.
const REFUSAL_WAIT: Duration = Duration::from_millis(2_500);
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub enum UpdateOutcome {
    Replied(Vec<u8>),
    Rejected(RejectResponse),
    /// A node turned it down, and the network has not seen it. Only its expiry will prove that.
    Refused(Error),
    /// It expired unseen. Holds the last trouble that sending met.
    NeverRan(Option<Error>),
    /// Its status has been dropped, or may have been.
    Forgotten,
}

/// What a certificate showed just before a call was signed. The journal keeps it, for recovery.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SignedUpdate {
    /// The effective canister id.
    pub route: Principal,
    pub time: Timestamp,
    pub expiry: Timestamp,
    /// The subnet that holds the canister, if that was shown. The agent takes the root subnet's
    /// certificate for any canister, and there every other subnet's calls are absent.
    pub subnet: Option<String>,
    /// What a node said when it turned the call down.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<Error>,
}

impl SignedUpdate {
    pub fn new(route: Principal, time: Timestamp, subnet: Option<String>) -> Self {
        Self {
            route,
            time,
            expiry: time + CALL_LIFE,
            subnet,
            refusal: None,
        }
    }
}

/// A call on its way.
#[derive(Debug)]
pub struct PendingUpdate<'a> {
    pub replica: &'a Replica,
    pub sender: &'a Signer,
    pub request_id: RequestId,
    pub signed: &'a SignedUpdate,
}

impl PendingUpdate<'_> {
    /// Sends `unsent`, if given, and goes on until there is proof. The caller sets the deadline.
    pub async fn settle(
        &self,
        mut unsent: Option<&SignedCall>,
        report: impl Fn(String),
    ) -> UpdateOutcome {
        let route = self.signed.route;
        let (mut trouble, mut refused) = (self.signed.refusal.clone(), None);
        let mut pause = FIRST_PAUSE;
        loop {
            if let Some(call) = unsent {
                match timeout(REQUEST_WAIT, self.replica.submit(route, call)).await {
                    Ok(Ok(Some(reply))) => return UpdateOutcome::Replied(reply),
                    Ok(Err(AgentError::CertifiedReject { reject, .. })) => {
                        return UpdateOutcome::Rejected(reject);
                    }
                    Ok(Ok(None)) => unsent = None,
                    Ok(Err(error)) => {
                        trouble = Some(self.replica.explain(&error));
                        if is_refusal(&error) {
                            (unsent, refused) = (None, Some(Instant::now()));
                        }
                    }
                    Err(_) => {}
                }
            }

            let status = self.replica.status(self.sender, route, &self.request_id);
            let status = timeout(REQUEST_WAIT, status).await;
            let is_absent = matches!(status, Ok(Ok((RequestStatusResponse::Unknown, _))));
            match status {
                Ok(Ok((RequestStatusResponse::Replied(reply), _))) => {
                    return UpdateOutcome::Replied(reply.arg);
                }
                Ok(Ok((RequestStatusResponse::Rejected(reject), _))) => {
                    return UpdateOutcome::Rejected(reject);
                }
                Ok(Ok((RequestStatusResponse::Done, _))) => return UpdateOutcome::Forgotten,
                Ok(Ok((
                    RequestStatusResponse::Received | RequestStatusResponse::Processing,
                    _,
                ))) => {
                    (unsent, refused) = (None, None);
                    report("The network has the call and is working on it".to_owned());
                }
                Ok(Ok((RequestStatusResponse::Unknown, state))) => match self.absence(&state) {
                    Absence::NoProofYet => report(self.still_absent(trouble.as_ref())),
                    Absence::Proof => return UpdateOutcome::NeverRan(trouble),
                    Absence::TooLate => return UpdateOutcome::Forgotten,
                },
                Ok(Err(_)) | Err(_) => {
                    report("No word from the network yet. Asking again".to_owned())
                }
            }
            if refused.is_some_and(|at| at.elapsed() >= REFUSAL_WAIT)
                && let Some(refusal) = trouble
            {
                // An earlier copy, whose answer was lost, may have been accepted.
                return UpdateOutcome::Refused(match is_absent {
                    true => refusal,
                    false => Error::new(
                        Code::OutcomeUnknown,
                        format!(
                            "No node would give its status, so it may have run. Do not call again unasked. {}",
                            refusal.cause
                        ),
                    ),
                });
            }
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    fn absence(&self, state: &State) -> Absence {
        let SignedUpdate {
            time,
            expiry,
            subnet,
            ..
        } = self.signed;
        if state.time >= *time + STATUS_LIFE {
            Absence::TooLate
        } else if state.time > *expiry && subnet.as_ref() == Some(&state.subnet()) {
            Absence::Proof
        } else {
            Absence::NoProofYet
        }
    }

    fn still_absent(&self, trouble: Option<&Error>) -> String {
        let waiting = format!(
            "The network has not seen the call. It could still arrive until {}",
            self.signed.expiry
        );
        trouble.map_or(waiting.clone(), |trouble| format!("{waiting}. {trouble}"))
    }
}

/// What it means that a certificate has no status for the call.
enum Absence {
    /// It may still arrive, or the certificate is another subnet's.
    NoProofYet,
    /// It can no longer arrive, and had it run, its status would still be there.
    Proof,
    /// It may have run and been forgotten.
    TooLate,
}

/// Whether a node turned the call down. That is no proof, but sending it again will not help.
pub fn is_refusal(error: &AgentError) -> bool {
    matches!(error, AgentError::UncertifiedReject { .. })
        || fault::http_status(error)
            .is_some_and(|status| ![408, 429].contains(&status) && (400..500).contains(&status))
}
