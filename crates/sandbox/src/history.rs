//! The calls that have come: what keeps one from running twice, and what `/request_status` shows.

use crate::clock::SECOND;
use crate::reject::Outcome;
use crate::tree::Tree;
use candid::Principal;
use ic_transport_types::RequestId;
use serde::Deserialize;
use std::collections::BTreeMap;

const STATUS_LIFETIME: u64 = 300 * SECOND;

/// A status that a real replica passes through, and that a call here skips unless it is held there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Received,
    Processing,
    /// It has run, and its result was dropped.
    Done,
}

#[derive(Default)]
pub struct History(BTreeMap<[u8; 32], Entry>);

struct Entry {
    sender: Principal,
    expiry: u64,
    /// `None` while it is under way.
    finished: Option<u64>,
    /// `None` once pruned. The entry outlives it for as long as the request could be sent again.
    status: Option<Tree>,
}

impl History {
    pub fn receive(&mut self, id: RequestId, sender: Principal, expiry: u64, stage: Stage) {
        let entry = Entry {
            sender,
            expiry,
            finished: None,
            status: Some(stage.tree()),
        };
        self.0.insert(*id, entry);
    }

    /// With no `outcome`, its result is dropped.
    pub fn finish(&mut self, id: RequestId, time: u64, outcome: Option<&Outcome>) {
        let status = match outcome {
            None => Stage::Done.tree(),
            Some(Ok(reply)) => Tree::branch([
                ("status", Tree::leaf("replied")),
                ("reply", Tree::leaf(reply)),
            ]),
            Some(Err(reject)) => Tree::branch([
                ("status", Tree::leaf("rejected")),
                (
                    "reject_code",
                    Tree::number(reject.cause.reject_code() as u64),
                ),
                ("reject_message", Tree::leaf(&reject.message)),
                ("error_code", Tree::leaf(reject.cause.error_code())),
            ]),
        };
        if let Some(entry) = self.0.get_mut(&*id) {
            (entry.finished, entry.status) = (Some(time), Some(status));
        }
    }

    pub fn prune(&mut self, now: u64) {
        self.0.retain(|_, entry| {
            if (entry.finished).is_some_and(|it| now.saturating_sub(it) >= STATUS_LIFETIME) {
                entry.status = None;
            }
            entry.status.is_some() || now <= entry.expiry
        });
    }

    pub fn has_come(&self, id: RequestId) -> bool {
        self.0.contains_key(&*id)
    }

    pub fn has_finished(&self, id: RequestId) -> bool {
        let entry = self.0.get(&*id);
        entry.is_some_and(|it| it.finished.is_some() && it.status.is_some())
    }

    /// Who sent this request, if its status can still be read.
    pub fn owner(&self, id: &[u8]) -> Option<Principal> {
        let entry = self.0.get(id)?;
        entry.status.as_ref().map(|_| entry.sender)
    }

    pub fn tree(&self) -> Tree {
        let statuses = self.0.iter();
        Tree::branch(statuses.filter_map(|(id, entry)| Some((id, entry.status.clone()?))))
    }
}

impl Stage {
    fn tree(self) -> Tree {
        let status = match self {
            Self::Received => "received",
            Self::Processing => "processing",
            Self::Done => "done",
        };
        Tree::branch([("status", Tree::leaf(status))])
    }
}
