//! Sends a replicated call and follows it until a certificate says what became of it.

use std::time::Duration;

use candid::Principal;
use ic_agent::AgentError;
use ic_agent::agent::RequestStatusResponse;
use ic_transport_types::RejectResponse;
use tokio::time::{sleep, timeout};

use super::fault;
use super::replica::{Replica, State};
use super::signer::{SignedCall, Signer};
use crate::base::Error;
use crate::base::time::Timestamp;

/// How long a call stays valid. A call that never arrives is known not to have run only after this.
pub const CALL_LIFE: Duration = Duration::from_secs(120);
/// A replica forgets a call's status this long after the call ends.
const STATUS_LIFE: Duration = Duration::from_secs(300);
/// One request that stalls is given up after this, and the status asked again.
const REQUEST_WAIT: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub enum Fate {
    Replied(Vec<u8>),
    Rejected(RejectResponse),
    /// It expired unseen. Holds the last trouble that sending met.
    NeverRan(Option<Error>),
    /// Its status has been dropped, or may have been.
    Forgotten,
}

/// What a certificate showed just before a call was signed.
#[derive(Clone, Debug)]
pub struct Departure {
    pub time: Timestamp,
    /// The subnet that holds the canister, if that was shown. The agent takes the root subnet's
    /// certificate for any canister, and there every other subnet's calls are absent.
    pub subnet: Option<Vec<u8>>,
}

/// A call on its way.
#[derive(Debug)]
pub struct Flight<'a> {
    pub replica: &'a Replica,
    pub sender: &'a Signer,
    /// The effective canister id.
    pub route: Principal,
    pub call: &'a SignedCall,
    pub departure: &'a Departure,
}

impl Flight<'_> {
    /// Goes on until there is proof, so the caller sets the deadline.
    pub async fn settle(&self, report: impl Fn(String)) -> Fate {
        let mut trouble = None;
        let mut should_send = true;
        let mut pause = FIRST_PAUSE;
        loop {
            if should_send {
                should_send =
                    match timeout(REQUEST_WAIT, self.replica.submit(self.route, self.call)).await {
                        Ok(Ok(Some(reply))) => return Fate::Replied(reply),
                        Ok(Err(AgentError::CertifiedReject { reject, .. })) => {
                            return Fate::Rejected(reject);
                        }
                        Ok(Ok(None)) => false,
                        Ok(Err(error)) => {
                            trouble = Some(self.replica.explain(&error));
                            !is_refusal(&error)
                        }
                        Err(_) => true,
                    };
            }

            let status = self
                .replica
                .status(self.sender, self.route, &self.call.request_id);
            match timeout(REQUEST_WAIT, status).await {
                Ok(Ok((RequestStatusResponse::Replied(reply), _))) => {
                    return Fate::Replied(reply.arg);
                }
                Ok(Ok((RequestStatusResponse::Rejected(reject), _))) => {
                    return Fate::Rejected(reject);
                }
                Ok(Ok((RequestStatusResponse::Done, _))) => return Fate::Forgotten,
                Ok(Ok((
                    RequestStatusResponse::Received | RequestStatusResponse::Processing,
                    _,
                ))) => {
                    should_send = false;
                    report("The network has the call and is working on it".to_owned());
                }
                Ok(Ok((RequestStatusResponse::Unknown, state))) => match self.absence(&state) {
                    Absence::NoProofYet => report(self.still_absent(trouble.as_ref())),
                    Absence::Proof => return Fate::NeverRan(trouble),
                    Absence::TooLate => return Fate::Forgotten,
                },
                Ok(Err(_)) | Err(_) => {
                    report("No word from the network yet. Asking again".to_owned())
                }
            }
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    fn absence(&self, state: &State) -> Absence {
        let Departure { time, subnet } = self.departure;
        if state.time >= *time + STATUS_LIFE {
            Absence::TooLate
        } else if state.time > self.call.expiry && subnet.as_ref() == Some(&state.subnet()) {
            Absence::Proof
        } else {
            Absence::NoProofYet
        }
    }

    fn still_absent(&self, trouble: Option<&Error>) -> String {
        let waiting = format!(
            "The network has not seen the call. It could still arrive until {}",
            self.call.expiry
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
            .is_some_and(|status| status != 429 && (400..500).contains(&status))
}
