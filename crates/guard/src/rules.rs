//! The operator's settings, as a waiting write asks after them.

use async_trait::async_trait;
use chaingate_core::Result;

use crate::Terms;

/// The operator's settings as they are now, for one call.
#[async_trait]
pub trait Rules: Send + Sync {
    /// What a plan of the call would be now, or why there can be none. `None` if nothing has changed.
    async fn revise(&self) -> Result<Option<Revision>>;
}

#[derive(Clone, Debug)]
pub struct Revision {
    pub terms: Terms,
    pub routine: bool,
}
