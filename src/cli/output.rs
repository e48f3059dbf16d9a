//! Standard output, for the commands that do not serve the protocol on it.

use std::io::{self, ErrorKind, Write};

use super::failure::Failure;
use crate::base::{Json, foreign};

/// Prints a line. A reader that has stopped reading is no failure.
pub fn line(text: impl std::fmt::Display) -> Result<(), Failure> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::Failed(format!(
            "cannot write to standard output: {error}"
        ))),
        _ => Ok(()),
    }
}

/// Prints JSON that a terminal shows as it is. JSON itself escapes only the ASCII controls.
pub fn json(json: &Json) -> Result<(), Failure> {
    let mut text = String::new();
    for c in format!("{json:#}").chars() {
        if c != '\n' && foreign::is_invisible(c) {
            text.extend(
                c.encode_utf16(&mut [0; 2])
                    .iter()
                    .map(|unit| format!("\\u{unit:04x}")),
            );
        } else {
            text.push(c);
        }
    }
    line(text)
}
