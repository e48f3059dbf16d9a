//! Handing a recorded step to the page that approved it, for the person's own wallet to sign.

use std::sync::Mutex;
use std::time::Duration;

use chaingate_core::{Json, lock};
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::ticket::TICKET_LIFE;

/// An open tab asks several times a second.
const TAKING_WAIT: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub struct Handover(Mutex<Option<Offer>>);

#[derive(Debug)]
struct Offer {
    /// Until it is taken.
    request: Option<Json>,
    answer: oneshot::Sender<Json>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Handed {
    /// Nobody has it, and nobody can get it now.
    NotTaken,
    Unanswered,
    Answer(Json),
}

impl Handover {
    pub(crate) async fn offer(&self, request: Json) -> Handed {
        let (answer, mut answered) = oneshot::channel();
        *lock(&self.0) = Some(Offer {
            request: Some(request),
            answer,
        });
        let answer = match timeout(TAKING_WAIT, &mut answered).await {
            Err(_) if lock(&self.0).take_if(|it| it.request.is_some()).is_some() => {
                return Handed::NotTaken;
            }
            Err(_) => timeout(TICKET_LIFE, answered).await,
            prompt => prompt,
        };
        answer
            .ok()
            .and_then(Result::ok)
            .map_or(Handed::Unanswered, Handed::Answer)
    }

    /// Gives each request once.
    pub fn take(&self) -> Option<Json> {
        lock(&self.0).as_mut()?.request.take()
    }

    /// Does nothing unless a request has been taken.
    pub fn answer(&self, answer: Json) {
        if let Some(offer) = lock(&self.0).take_if(|it| it.request.is_none()) {
            drop(offer.answer.send(answer));
        }
    }
}
