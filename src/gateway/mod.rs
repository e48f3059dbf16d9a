//! The tools: which there are, and what a call of one leads to. Knows no chain and no protocol.

mod answer;
mod catalog;
mod cut;
mod definitions;
mod fixed;
mod inspect;
mod invoke;
mod names;
mod status;
mod tool;

use std::sync::Arc;

use tokio::sync::watch;
use tokio::time::timeout;

use crate::base::{Code, Error, JsonObject, Result};
use crate::guard::{Guard, Plan};
use crate::target::{Backend, READ_WAIT};
use catalog::Catalog;
use fixed::Fixed;

pub use answer::Answer;
pub use invoke::Asked;
pub use tool::Tool;

pub struct Gateway {
    backend: Arc<dyn Backend>,
    catalog: Arc<Catalog>,
    guard: Guard,
}

/// What a call leads to.
pub enum Dispatch {
    Answered(Answer),
    /// A write that passed every check, and now needs a person.
    Proposed(Box<Plan>, Asked),
    /// There is no such tool. Says so, and what to try.
    UnknownTool(String),
}

impl Gateway {
    pub fn new(backend: Arc<dyn Backend>, guard: Guard) -> Self {
        Self {
            catalog: Arc::new(Catalog::new(
                backend.listed(),
                backend.writes_enabled().is_ok(),
            )),
            backend,
            guard,
        }
    }

    pub fn guard(&self) -> &Guard {
        &self.guard
    }

    /// The fixed tools, then each listed target's. It is the same for every client.
    pub async fn tools(&self) -> Vec<Arc<Tool>> {
        let writes = self.backend.writes_enabled().is_ok();
        let fixed = Fixed::ALL
            .into_iter()
            .filter(|fixed| writes || !matches!(fixed, Fixed::Call | Fixed::WriteStatus));
        let mut tools: Vec<_> = fixed.map(|fixed| Arc::new(fixed.tool())).collect();
        tools.extend(self.catalog.tools().await);
        tools
    }

    /// Why a listed target has no tools, for each that has none.
    pub fn missing_tools(&self) -> Vec<String> {
        self.catalog.problems()
    }

    /// Marked each time that a list which was given out stops being true.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.catalog.changes()
    }

    /// `approval` says how this caller would be asked about a write.
    pub async fn call(&self, tool: &str, arguments: &JsonObject, approval: &str) -> Dispatch {
        let dispatch = timeout(READ_WAIT, self.dispatch(tool, arguments, approval)).await;
        let dispatch = dispatch.unwrap_or_else(|_| {
            let message =
                "No answer came in 60 s. Check the network and the connection, then try again.";
            Err(Error::new(Code::Unreachable, message))
        });
        dispatch.unwrap_or_else(|error| Dispatch::Answered(error.into()))
    }

    async fn dispatch(
        &self,
        tool: &str,
        arguments: &JsonObject,
        approval: &str,
    ) -> Result<Dispatch> {
        let Some(fixed) = Fixed::named(tool) else {
            return self.call_typed(tool, arguments).await;
        };
        let given = fixed.read(arguments)?;
        Ok(Dispatch::Answered(match fixed {
            Fixed::Whoami => self.whoami(approval).await,
            Fixed::WriteStatus => self.write_status(&given).await?,
            Fixed::ListMethods => self.list_methods(&given).await?,
            Fixed::DescribeMethod => self.describe_method(&given).await?,
            Fixed::Query => self.query(&given).await?,
            Fixed::Call => return self.call_named(&given).await,
        }))
    }
}
