//! A submitted write, as its callers watch it.

use std::sync::Arc;

use chaingate_core::time::Timestamp;
use chaingate_core::{Reply, Result};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::handover::Handover;
use crate::state::{State, WriteSummary};
use crate::{Finality, Moved, Record, RepeatOf, View};

#[derive(Clone, Debug)]
pub struct Outcome {
    pub write: WriteSummary,
    pub result: Result<Reply>,
    /// `None` for a write from before that was recorded.
    pub moved: Option<Vec<Moved>>,
}

/// A handle on one write. Clones watch the same write.
#[derive(Clone, Debug)]
pub struct Write(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    view: View,
    asked_at: Timestamp,
    cancelled: CancellationToken,
    handover: Arc<Handover>,
    status: watch::Sender<Status>,
}

#[derive(Debug)]
struct Status {
    summary: WriteSummary,
    activity: String,
    /// The latest time on the chain at which a step is known to have run.
    ran_at: Option<Timestamp>,
    repeat_of: Option<RepeatOf>,
    moved: Option<Vec<Moved>>,
    result: Option<Result<Reply>>,
}

impl Write {
    pub(crate) fn new(
        id: String,
        view: View,
        asked_at: Timestamp,
        repeat_of: Option<RepeatOf>,
    ) -> Self {
        Self::with(
            id,
            view,
            asked_at,
            repeat_of,
            (CancellationToken::new(), Arc::default()),
        )
    }

    /// One of this batch's calls, which `stop` cancels. Its steps are handed to the batch's page.
    pub(crate) fn row(&self, id: String, stop: CancellationToken) -> Self {
        Self::with(
            id,
            View::default(),
            self.0.asked_at,
            None,
            (stop, Arc::clone(&self.0.handover)),
        )
    }

    fn with(
        id: String,
        view: View,
        asked_at: Timestamp,
        repeat_of: Option<RepeatOf>,
        (cancelled, handover): (CancellationToken, Arc<Handover>),
    ) -> Self {
        let status = Status {
            summary: WriteSummary {
                id,
                state: State::AwaitingApproval,
                request_id: None,
                finality: None,
            },
            activity: "Waiting for approval".to_owned(),
            ran_at: None,
            repeat_of,
            moved: None,
            result: None,
        };
        Self(Arc::new(Shared {
            view,
            asked_at,
            cancelled,
            handover,
            status: watch::Sender::new(status),
        }))
    }

    pub fn view(&self) -> &View {
        &self.0.view
    }

    pub fn handover(&self) -> &Handover {
        &self.0.handover
    }

    pub fn summary(&self) -> WriteSummary {
        self.0.status.borrow().summary.clone()
    }

    /// The earlier write that this one repeats.
    pub fn repeat_of(&self) -> Option<RepeatOf> {
        self.0.status.borrow().repeat_of.clone()
    }

    /// This write, as the answer to a repeat of it names it.
    pub fn as_repeated(&self) -> RepeatOf {
        let WriteSummary { id, state, .. } = self.summary();
        let time = self.0.asked_at;
        RepeatOf { id, state, time }
    }

    /// A line on what the write is doing now.
    pub fn activity(&self) -> String {
        self.0.status.borrow().activity.clone()
    }

    /// Stops the write if nothing of it has been signed yet.
    pub fn cancel(&self) {
        self.0.cancelled.cancel();
    }

    /// Whether its caller has asked for that.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.is_cancelled()
    }

    /// Resolves once the write has ended, however it ended.
    pub async fn outcome(&self) -> Outcome {
        let mut changes = self.0.status.subscribe();
        loop {
            if let Status {
                summary,
                moved,
                result: Some(result),
                ..
            } = &*changes.borrow_and_update()
            {
                return Outcome {
                    write: summary.clone(),
                    result: result.clone(),
                    moved: moved.clone(),
                };
            }
            // `self` holds the sender, so the channel stays open.
            let _ = changes.changed().await;
        }
    }

    pub(crate) fn is_only_handle(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    pub(crate) fn ran_at(&self) -> Option<Timestamp> {
        self.0.status.borrow().ran_at
    }

    pub(crate) fn cancellation(&self) -> &CancellationToken {
        &self.0.cancelled
    }

    pub(crate) fn start(&self) {
        self.0.status.send_modify(|status| {
            status.summary.state = State::Sending;
            status.activity = "Checking that nothing has changed".to_owned();
        });
    }

    pub(crate) fn record(&self, request_id: String) {
        self.0.status.send_modify(|status| {
            status.summary.request_id = Some(request_id);
            status.activity = "Sending".to_owned();
        });
    }

    pub fn report(&self, activity: String) {
        self.0
            .status
            .send_modify(|status| status.activity = activity);
    }

    pub(crate) fn set_ran_at(&self, time: Timestamp) {
        self.0
            .status
            .send_modify(|status| status.ran_at = Some(time));
    }

    pub(crate) fn set_repeat_of(&self, repeat_of: Option<RepeatOf>) {
        self.0
            .status
            .send_modify(|status| status.repeat_of = repeat_of);
    }

    pub(crate) fn set_evidence(&self, moved: Option<Vec<Moved>>, finality: Option<Finality>) {
        self.0
            .status
            .send_modify(|status| (status.moved, status.summary.finality) = (moved, finality));
    }

    /// Takes on what the journal says of it, and gives whether that is its end.
    pub(crate) fn follow(&self, record: &Record) -> bool {
        if record.state == State::Sending {
            self.start();
        }
        if let Some(request_id) = &record.request_id {
            self.record(request_id.clone());
        }
        let Some(result) = record.result() else {
            return false;
        };
        self.set_evidence(
            record.moved.clone().or(record.moved_by_rows.clone()),
            record.finality,
        );
        self.end(record.state, result);
        true
    }

    pub(crate) fn end(&self, state: State, result: Result<Reply>) {
        self.0.status.send_modify(|status| {
            status.summary.state = state;
            status.result = Some(result);
        });
    }
}
