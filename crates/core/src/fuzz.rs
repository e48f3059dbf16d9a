//! What the parsers' fuzz checks share.

use std::io::Write;

use tempfile::NamedTempFile;

use crate::{Code, Error};

/// No UTF-8 holds this byte, so it can part an input's text from its binary data.
pub const DIVIDER: u8 = 0xff;

pub fn text_and_bytes(input: &[u8]) -> Option<(&str, &[u8])> {
    let mut parts = input.splitn(2, |byte| *byte == DIVIDER);
    let text = str::from_utf8(parts.next()?).ok()?;
    Some((text, parts.next().unwrap_or_default()))
}

/// Input is never blamed on a fault of ours, and never reaches a message as terminal codes.
pub fn assert_refusal(error: &Error) {
    assert_ne!(error.code, Code::InternalError, "{error}");
    assert_printable(&error.to_string());
}

pub fn assert_printable(message: &str) {
    let is_code = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}');
    assert!(
        !message.is_empty() && !message.contains(is_code),
        "{message:?}"
    );
}

/// A file that only this user can read.
pub fn file_of(content: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().expect("a temporary folder");
    file.write_all(content).expect("room in it");
    file
}
