//! The life of an admitted write, in a task of its own so that no caller can interrupt it.

use std::sync::{Arc, Mutex};

use chaingate_core::time::Deadline;
use chaingate_core::{Code, Error, Reply, Result};

use crate::admission::{self, Admitted, LIMITS, WAIVER};
use crate::driver::Progress;
use crate::executor::{AnyDriver, Executor};
use crate::journal::{Ending, Entry};
use crate::plan::Plan;
use crate::recover::SignedStep;
use crate::settled::{StepLog, conclude};
use crate::state::State;
use crate::ticket::{TICKET_LIFE, Verdict, cancelled};
use crate::turns::Turn;
use crate::waiting::Question;
use crate::{Guard, Write, revision};

pub(crate) struct Attendance {
    pub write: Write,
    pub entry: Arc<Entry>,
    pub admitted: Admitted,
    pub driver: Box<dyn AnyDriver>,
    /// `None` for an unattended write.
    pub question: Option<Question>,
}

/// How a write ended, before that is recorded.
#[derive(Clone)]
pub(crate) struct End {
    pub state: State,
    step_log: StepLog,
    result: Result<Reply>,
    is_a_no: bool,
}

impl End {
    pub fn after((step_log, mut result): (StepLog, Result<Reply>)) -> Self {
        Self {
            state: conclude(&step_log.statuses, &mut result),
            step_log,
            result,
            is_a_no: false,
        }
    }

    pub fn refused(refusal: Error) -> Self {
        Self::after((StepLog::default(), Err(refusal)))
    }
}

/// Who approved.
pub(crate) async fn approval(
    question: Option<Question>,
    plan: &Plan,
    write: &Write,
) -> Result<&'static str, Box<End>> {
    match question {
        Some(question) => question.answer(write).await,
        None if plan.waived => Ok(WAIVER),
        None => Ok(LIMITS),
    }
}

impl Guard {
    pub(crate) async fn attend(self, attendance: Attendance) {
        let Attendance {
            write,
            entry,
            admitted,
            driver,
            question,
        } = attendance;
        let mut turn = None;
        let end = match approval(question, &entry.plan, &write).await {
            Err(unapproved) => *unapproved,
            Ok(approver) => {
                write.start();
                let executor = self.executor(&write, &entry, approver, admitted.refused);
                let reserved = self.reserve(&executor, admitted.seen, approver, &mut turn);
                match reserved.await {
                    Ok(()) => End::after(executor.run(driver).await),
                    Err(refusal) => End::refused(refusal),
                }
            }
        };
        let (state, result) = self.record_end(&entry, &write, end).await;
        // Let go first, so that whoever sees the outcome and calls again is flagged, not joined.
        drop((admitted.claim, turn));
        self.publish(&write, state, result).await;
    }

    pub(crate) fn executor(
        &self,
        write: &Write,
        entry: &Arc<Entry>,
        approver: &str,
        refused: Vec<SignedStep>,
    ) -> Executor {
        Executor {
            progress: Progress {
                write: write.clone(),
                journal: self.journal.clone(),
                entry: Arc::clone(entry),
                step_log: Mutex::default(),
                was_asked: ![LIMITS, WAIVER].contains(&approver),
                follower: Mutex::default(),
            },
            recovery: Arc::clone(&self.recovery),
            refused,
            unattended: approver == LIMITS,
            stale: Deadline::after(TICKET_LIFE),
            behind: None,
        }
    }

    pub(crate) async fn record_end(
        &self,
        entry: &Entry,
        write: &Write,
        end: End,
    ) -> (State, Result<Reply>) {
        let End {
            state,
            step_log,
            mut result,
            is_a_no,
        } = end;
        if let (Err(error), Some(first)) = (&mut result, &entry.plan.repeats) {
            error.note(format!(
                "This was a repeat: write {first} may still have run, and `chaingate resolve {first}` records a person's verdict on it."
            ));
        }
        if let Some(doubt) = &entry.plan.doubt {
            note(&mut result, doubt);
        }
        write.set_evidence(Some(step_log.moved()), step_log.finality());
        let ending = Ending {
            state,
            is_undone: step_log.is_undone(),
            statuses: step_log.statuses,
            evidence: step_log.evidence,
            result: result.clone(),
            time: write
                .ran_at()
                .map_or(entry.now(), |ran| ran.max(entry.now())),
            settled_by: "chain",
        };
        let (id, call) = (entry.id.clone(), entry.plan.call);
        let recorded = self.journal.change(move |tx| {
            tx.end_write(&id, &ending)?;
            if is_a_no {
                tx.hold(&id)?;
            }
            tx.repeated_by(&id, call)
        });
        match recorded.await {
            Ok(repeat_of) => write.set_repeat_of(repeat_of),
            Err(_)
                if result
                    .as_ref()
                    .is_err_and(|it| it.code == Code::JournalUnavailable) => {}
            Err(error) => note(
                &mut result,
                &format!("This outcome is not in the journal. {error}"),
            ),
        }
        (state, result)
    }

    pub(crate) async fn publish(&self, write: &Write, state: State, result: Result<Reply>) {
        self.forget(&write.summary().id);
        write.end(state, result);
        // Some chains can prove for only a few minutes that a request never ran.
        if state == State::Unknown {
            let _ = self.recovery.start().await;
        }
    }

    /// `turn` is held until the write's end is recorded, even if that is a refusal.
    async fn reserve(
        &self,
        executor: &Executor,
        seen: Vec<String>,
        approver: &'static str,
        turn: &mut Option<Turn>,
    ) -> Result<()> {
        let Progress { entry, write, .. } = &executor.progress;
        *turn = self
            .take_turn(&entry.plan.terms, write, executor.stale)
            .await?;
        while let Err(error) = revision::confirm(&self.journal, entry, approver == LIMITS).await {
            executor.outlast(error).await?;
        }
        let entry = Arc::clone(entry);
        self.journal
            .change(move |tx| {
                Ok(admission::reserve(
                    tx,
                    &entry,
                    &seen,
                    approver,
                    entry.now(),
                )?)
            })
            .await
    }
}

impl Question {
    async fn answer(self, write: &Write) -> Result<&'static str, Box<End>> {
        let Self {
            asking,
            verdict,
            expires,
        } = self;
        let unapproved = |state, why: String, is_a_no| {
            Err(Box::new(End {
                state,
                is_a_no,
                ..End::refused(Error::new(Code::NotApproved, why))
            }))
        };
        let unanswered = |state, cause: &str| {
            let why = format!("{cause} {}", asking.if_unanswered);
            unapproved(state, why.trim_end().to_owned(), false)
        };
        tokio::select! {
            biased;
            () = write.cancellation().cancelled() => unanswered(State::Declined, &cancelled().to_string()),
            () = expires.passed() => unanswered(State::Expired, "Nobody answered in ten minutes. Nothing was sent."),
            verdict = verdict => match verdict {
                Ok(Verdict::Approved) => Ok(asking.place),
                Ok(Verdict::Declined(why)) => unapproved(State::Declined, why, true),
                Ok(Verdict::NotApproved(why)) => unapproved(State::Declined, why, false),
                Err(_) => unanswered(State::Expired, "Nobody answered, and newer writes took its place. Nothing was sent."),
            },
        }
    }
}

fn note(result: &mut Result<Reply>, note: &str) {
    match result {
        Ok(reply) => reply.warnings.push(note.to_owned()),
        Err(error) => error.note(note),
    }
}
