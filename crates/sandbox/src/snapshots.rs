//! Copies of a canister's code and memory.

use candid::{CandidType, Principal};
use serde_bytes::ByteBuf;

use crate::reject::{Cause, Reject};
use crate::wasm::Instance;

const MAX_SNAPSHOTS: usize = 10;

#[derive(Default)]
pub struct Snapshots {
    kept: Vec<(Label, Instance)>,
    taken: u64,
}

#[derive(Clone, CandidType)]
pub struct Label {
    id: ByteBuf,
    taken_at_timestamp: u64,
    total_size: u64,
}

impl Snapshots {
    pub fn take(
        &mut self,
        (id, code): (Principal, Option<Instance>),
        replaced: Option<ByteBuf>,
        time: u64,
    ) -> Result<Label, Reject> {
        let empty = || {
            Cause::RejectedByCanister.because(format!(
                "Canister {id} is empty, so it has nothing to take a snapshot of"
            ))
        };
        let code = code.ok_or_else(empty)?;
        replaced.map(|it| self.delete(&it)).transpose()?;
        if self.kept.len() == MAX_SNAPSHOTS {
            let message = format!(
                "Canister {id} has reached the maximum number of snapshots allowed: {MAX_SNAPSHOTS}"
            );
            return Err(Cause::RejectedByCanister.because(message));
        }
        let label = Label {
            id: [&self.taken.to_be_bytes(), id.as_slice()].concat().into(),
            taken_at_timestamp: time,
            total_size: code.main_memory_size() + code.stable_memory_size(),
        };
        self.taken += 1;
        self.kept.push((label.clone(), code));
        Ok(label)
    }

    pub fn labels(&self) -> Vec<Label> {
        self.kept.iter().map(|it| it.0.clone()).collect()
    }

    pub fn code(&self, id: &[u8]) -> Result<Instance, Reject> {
        Ok(self.kept[self.position(id)?].1.clone())
    }

    pub fn delete(&mut self, id: &[u8]) -> Result<(), Reject> {
        self.kept.remove(self.position(id)?);
        Ok(())
    }

    fn position(&self, id: &[u8]) -> Result<usize, Reject> {
        let position = self.kept.iter().position(|it| it.0.id == id);
        position.ok_or_else(|| Cause::SnapshotNotFound.because("Could not find the snapshot"))
    }
}
