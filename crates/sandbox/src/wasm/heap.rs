//! A canister's main memory as the system reaches it, and the traps that a system call can end in.

use std::ops::Range;

use crate::reject::{Cause, Reject};

/// The canister's main memory. Touching it costs instructions, so no call does unbounded work.
pub struct Heap<'a> {
    pub bytes: &'a mut [u8],
    pub fuel: u64,
}

impl Heap<'_> {
    pub fn charge(&mut self, instructions: u64) -> Result<(), Reject> {
        let left = self.fuel.checked_sub(instructions);
        self.fuel = left.ok_or_else(out_of_instructions)?;
        Ok(())
    }

    pub fn at(&mut self, address: usize, len: usize) -> Result<&mut [u8], Reject> {
        let range = within(self.bytes, address, len).ok_or_else(|| out_of_bounds("heap"))?;
        self.charge(len as u64)?;
        Ok(&mut self.bytes[range])
    }

    pub fn copy_in(
        &mut self,
        source: &[u8],
        [address, offset, len]: [usize; 3],
    ) -> Result<(), Reject> {
        let range = within(source, offset, len);
        let range = range.ok_or_else(|| violation("a copy reaches past the end of its source"))?;
        self.at(address, len)?.copy_from_slice(&source[range]);
        Ok(())
    }
}

fn within(bytes: &[u8], start: usize, len: usize) -> Option<Range<usize>> {
    let end = start.checked_add(len)?;
    (end <= bytes.len()).then_some(start..end)
}

pub fn out_of_instructions() -> Reject {
    Cause::InstructionLimit.because("Canister exceeded the instruction limit for one message")
}

pub fn out_of_bounds(what: &str) -> Reject {
    Cause::Trapped.because(format!("Canister trapped: {what} out of bounds"))
}

pub fn violation(what: &str) -> Reject {
    Cause::ContractViolation.because(format!("Canister violated contract: {what}"))
}
