//! The terminal, as a venue's command is lent it.

use async_trait::async_trait;
use chaingate_core::{Failure, Json};

#[async_trait]
pub trait Console: Send + Sync {
    fn line(&self, text: &str) -> Result<(), Failure>;

    fn json(&self, json: &Json) -> Result<(), Failure>;

    /// Fails after any answer but yes, and then says what is `unchanged`.
    async fn require_yes(&self, question: &str, unchanged: &str) -> Result<(), Failure>;
}

/// A row of a pin, with a line for each line of `value`.
pub fn row(label: &str, when: &str, value: &str) -> String {
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    labels
        .zip(value.lines())
        .map(|(label, line)| format!("\n  {label:14}  {when}{line}"))
        .collect()
}
