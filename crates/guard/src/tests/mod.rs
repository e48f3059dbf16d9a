//! The guard against a chain that only counts what is signed, on a paused clock.
//!
//! `tests/mutants` takes each check out in turn and runs these, so they import only the guard and
//! `base`, and bound every wait.

mod allowances;
mod answers;
mod batch_checks;
mod batch_results;
mod batch_views;
mod batches;
mod dates;
mod fake;
mod history;
mod joining;
mod journal;
mod keys;
mod limits;
mod machine;
mod networks;
mod recovery;
mod reorgs;
mod repeats;
mod revisions;
mod sign_in;
mod steps;
mod tickets;
mod turns;
mod unattended;
mod wallet;
mod written;

use std::time::Duration;

use chaingate_core::amount::Unit;
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Json, Reply, Result, Sent, Trust, lock};
use serde_json::json;
use tokio::time::{Instant, advance, sleep, timeout};

use super::*;
use crate::limits::DAY;
use crate::repeats::REPEAT_WINDOW;
use crate::ticket::TICKET_LIFE;
use crate::waiting::{MAX_OPEN, MIN_TIME_TO_READ};
use fake::*;
use machine::Machine;
