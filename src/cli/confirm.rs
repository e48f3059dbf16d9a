//! The yes that a command needs before it replaces something.

use super::failure::Failure;
use crate::approval::terminal::Terminal;

/// Fails with `no_terminal` if nobody can be asked, and says what is `unchanged` after any answer but yes.
pub async fn require_yes(
    question: &str,
    no_terminal: &str,
    unchanged: &str,
) -> Result<(), Failure> {
    let terminal = Terminal::open().ok_or_else(|| Failure::Failed(no_terminal.to_owned()))?;
    if terminal.confirms(question).await {
        return Ok(());
    }
    Err(Failure::Failed(format!(
        "the answer was not \"yes\", so {unchanged}."
    )))
}
