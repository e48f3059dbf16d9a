//! Text that someone else wrote. It is shown as data, never as markup, layout or terminal codes.

use std::fmt::Write;

use unicode_general_category::{GeneralCategory, get_general_category};
use unicode_width::UnicodeWidthChar;

/// The most characters of an untrusted name that a message repeats.
const NAME_CHARS: usize = 80;
/// The most characters of an untrusted sentence that a message repeats.
const SENTENCE_CHARS: usize = 500;

const FIELD_CHARS: usize = 512;
/// More on one letter would reach into the lines around it.
const MAX_MARKS: usize = 3;

/// Whether `c` shows as nothing, as a blank that is not a space, or moves other text.
pub fn is_invisible(c: char) -> bool {
    use GeneralCategory::*;

    if c.is_ascii() {
        return c.is_ascii_control();
    }
    // Fillers and blanks that Unicode files under letters and symbols.
    let blank = matches!(
        c,
        '\u{115f}' | '\u{2800}' | '\u{3164}' | '\u{ffa0}' | '\u{1d159}'
    );
    let unprintable = matches!(
        get_general_category(c),
        Control
            | Format
            | PrivateUse
            | Unassigned
            | SpaceSeparator
            | LineSeparator
            | ParagraphSeparator
    );
    blank || unprintable || c.width().unwrap_or(0) == 0
}

/// `text`, whole, as a quoted literal on one line. The escapes are Candid's and Rust's.
pub fn literal(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push('"');
    let mut previous = '"';
    for c in text.chars() {
        // A backtick could close a code fence; the others start HTML, a link, or a run of blanks.
        let markup = matches!((previous, c), (_, '`' | '<') | (']', '(') | (' ', ' '));
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if markup || is_invisible(c) || is_right_to_left(c) => push_code_point(&mut out, c),
            _ => out.push(c),
        }
        previous = c;
    }
    out.push('"');
    out
}

/// The inside of a [`literal`] for a page, which can isolate it. Letters of any script, their marks
/// and markup are themselves again. Whatever is invisible stays spelled out.
pub fn legible(escaped: &str) -> String {
    let (mut out, mut rest) = (String::with_capacity(escaped.len()), escaped);
    // How many more marks the last letter may carry.
    let mut room = 0;
    while let Some((c, written)) = next_in_literal(rest) {
        let is_plain = !is_invisible(c) && !matches!(c, ' ' | '\\');
        let is_carried = room > 0 && is_mark(c);
        match is_plain || is_carried {
            true => out.push(c),
            false => out.push_str(written),
        }
        room = match is_carried {
            true => room - 1,
            false if is_plain && c.is_alphabetic() => MAX_MARKS,
            false => 0,
        };
        rest = &rest[written.len()..];
    }
    out
}

/// The next character, and how it is written. An escape that is no code point is a backslash.
fn next_in_literal(escaped: &str) -> Option<(char, &str)> {
    let spelled = || {
        let (digits, _) = escaped.strip_prefix("\\u{")?.split_once('}')?;
        let c = char::from_u32(u32::from_str_radix(digits, 16).ok()?)?;
        Some((c, digits.len() + 4))
    };
    let mut chars = escaped.chars();
    let (c, length) = match chars.next()? {
        '\\' => spelled().unwrap_or(('\\', 1 + chars.next().map_or(0, char::len_utf8))),
        c => (c, c.len_utf8()),
    };
    Some((c, &escaped[..length]))
}

/// Whether `c` is drawn on the letter before it. Selectors and joiners are filed with those, and show as nothing.
fn is_mark(c: char) -> bool {
    use GeneralCategory::*;
    let is_unseen = matches!(u32::from(c), 0x34f | 0x17b4..=0x17b5 | 0x180b..=0x180f | 0xfe00..=0xfe0f | 0xe_0100..);
    matches!(get_general_category(c), NonspacingMark | SpacingMark) && !is_unseen
}

/// An untrusted name, quoted and kept short, for a message.
pub fn name(text: &str) -> String {
    literal(&clip(text, NAME_CHARS))
}

/// An untrusted sentence, quoted and kept short, for a message.
pub fn sentence(text: &str) -> String {
    literal(&clip(text, SENTENCE_CHARS))
}

/// An untrusted string as the whole of a result's field: bounded, with nothing hidden in it.
pub fn field(text: &str) -> String {
    visible(&clip(text, FIELD_CHARS))
}

/// `text` with its lines kept and everything else invisible spelled out.
pub fn visible(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => out.push(c),
            _ if is_invisible(c) => push_code_point(&mut out, c),
            _ => out.push(c),
        }
    }
    out
}

/// As [`visible`], inside a message, where a line of its own could pass for ours.
pub fn one_line(text: &str) -> String {
    visible(text).replace('\n', "\\n")
}

/// Says what is wrong and where, and repeats no value, which could be a secret.
#[derive(Debug)]
pub struct JsonError(serde_json::Error);

impl std::error::Error for JsonError {}

impl std::fmt::Display for JsonError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let words = self.0.to_string();
        let problem = match words.rsplit_once(", expected") {
            Some((_, expected)) if words.starts_with("invalid") => format!("expected{expected}"),
            _ => words,
        };
        write!(f, "{}.", one_line(&clip(&problem, SENTENCE_CHARS)))
    }
}

pub fn parse_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, JsonError> {
    serde_json::from_str(text).map_err(JsonError)
}

/// The first `most` characters of `text`, with an ellipsis if there were more.
pub fn clip(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// " Did you mean ...?" naming the nearest of `known`, or nothing if none is near.
pub fn did_you_mean<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let comparable = |text: &str| clip(text, NAME_CHARS).to_lowercase();
    let given = comparable(given);
    known
        .into_iter()
        .map(|candidate| {
            (
                strsim::jaro_winkler(&given, &comparable(candidate)),
                candidate,
            )
        })
        .filter(|(likeness, _)| *likeness > 0.7)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, nearest)| format!(" Did you mean {}?", name(nearest)))
        .unwrap_or_default()
}

/// Whether `c` is in a block that Unicode sets aside for right-to-left scripts. One such letter
/// makes a line's numbers change places, and the groups of digits within them.
fn is_right_to_left(c: char) -> bool {
    matches!(u32::from(c), 0x590..=0x8ff | 0xfb1d..=0xfdff | 0xfe70..=0xfeff | 0x1_0800..=0x1_0fff | 0x1_e800..=0x1_efff)
}

fn push_code_point(out: &mut String, c: char) {
    // Writing to a `String` cannot fail.
    let _ = write!(out, "\\u{{{:x}}}", u32::from(c));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_shows_real_text_and_still_spells_out_what_hides() {
        for (text, shown) in [
            ("שָׁלוֹם", "שָׁלוֹם"),
            ("नमस्ते दुनिया", "नमस्ते दुनिया"),
            ("<b>`[a](b)", "<b>`[a](b)"),
            (
                "a\u{202e}b\u{200b}c\u{fe0f}",
                r"a\u{202e}b\u{200b}c\u{fe0f}",
            ),
            ("a  \"\n\\u{3c}", r#"a \u{20}\"\n\\u{3c}"#),
            ("1\u{301}", r"1\u{301}"),
            (
                "e\u{301}\u{301}\u{301}\u{301}",
                "e\u{301}\u{301}\u{301}\\u{301}",
            ),
        ] {
            let escaped = literal(text);
            assert_eq!(legible(&escaped[1..escaped.len() - 1]), shown);
        }
    }

    #[test]
    fn a_literal_spells_out_what_could_hide_or_become_markup() {
        for (text, shown) in [
            ("plain 转账 é", r#""plain 转账 é""#),
            ("a\"b\\c\nd", r#""a\"b\\c\nd""#),
            (
                "\u{202e}x\u{200b}\u{feff}",
                r#""\u{202e}x\u{200b}\u{feff}""#,
            ),
            ("\u{1b}[2J\u{9b}", r#""\u{1b}[2J\u{9b}""#),
            (
                "a\u{a0}\u{3164}\u{fe0f}\u{e0041}",
                r#""a\u{a0}\u{3164}\u{fe0f}\u{e0041}""#,
            ),
            ("א٣", r#""\u{5d0}\u{663}""#),
            ("```", r#""\u{60}\u{60}\u{60}""#),
            ("![x](y) <b>", r#""![x]\u{28}y) \u{3c}b>""#),
            ("a   b", r#""a \u{20}\u{20}b""#),
        ] {
            assert_eq!(literal(text), shown);
        }
    }

    #[test]
    fn a_json_key_starts_no_line_of_its_error() {
        #[derive(Debug, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Empty {}
        let error = parse_json::<Empty>(r#"{"a\nb\u001b": 1}"#).unwrap_err();
        assert!(error.to_string().starts_with(r"unknown field `a\nb\u{1b}`"));
    }

    #[test]
    fn only_a_near_name_is_suggested() {
        let known = ["fee", "memo", "amount"];
        assert_eq!(did_you_mean("feee", known), " Did you mean \"fee\"?");
        assert_eq!(did_you_mean("AMOUNT", known), " Did you mean \"amount\"?");
        assert_eq!(did_you_mean("xyz", known), "");
    }
}
