//! A write before it is approved: what a yes binds, what the person sees, and the job that runs it.

use futures_util::future::BoxFuture;

use super::Road;
use crate::base::{Reply, Result};

pub struct Plan {
    pub terms: Terms,
    pub view: View,
    pub(super) job: Job,
}

pub(super) type Job = Box<dyn FnOnce(Road) -> BoxFuture<'static, Result<Reply>> + Send>;

impl Plan {
    /// `job` runs at most once, after a yes, and sends its steps along the road that it is given.
    pub fn new<F>(terms: Terms, view: View, job: impl FnOnce(Road) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<Reply>> + Send + 'static,
    {
        let job: Job = Box::new(|road| Box::pin(job(road)));
        Self { terms, view, job }
    }
}

/// All that a yes allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Terms {
    pub signer: String,
    /// The network's identity, never its URL.
    pub network: String,
    /// Each may be signed once, in this order.
    pub slots: Vec<Slot>,
}

/// One call, to the byte.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub target: String,
    pub method: String,
    pub bytes: Vec<u8>,
}

/// A plan as a person reads it, in reading order. Foreign text in it is already escaped.
#[derive(Clone, Debug)]
pub struct View {
    /// One line that says what would happen.
    pub headline: String,
    pub warnings: Vec<String>,
    /// Where it goes and who signs.
    pub facts: Vec<Fact>,
    /// Decoded from the very bytes that would be signed.
    pub arguments: String,
    /// What lets a careful person check the rest.
    pub evidence: Vec<Fact>,
}

impl View {
    /// The widest line that every client shows unbroken.
    pub const WIDTH: usize = 60;
}

#[derive(Clone, Debug)]
pub struct Fact {
    pub label: &'static str,
    pub value: String,
}

impl Fact {
    pub fn new(label: &'static str, value: impl ToString) -> Self {
        Self {
            label,
            value: value.to_string(),
        }
    }
}
