//! A view as labelled lines in reading order, which every layout starts from.

use chaingate_guard::{Fact, View};
use unicode_width::UnicodeWidthChar;

pub const ARGUMENTS: &str = "Arguments";

#[derive(Debug)]
pub struct Section<'a> {
    /// Empty for the headline.
    pub label: &'a str,
    pub text: &'a str,
}

impl Section<'_> {
    /// The label and the text together.
    pub fn plain(&self) -> String {
        match self.label {
            "" => self.text.to_owned(),
            label if self.text.contains('\n') || label == ARGUMENTS => {
                format!("{label}:\n{}", self.text)
            }
            label => format!("{label}: {}", self.text),
        }
    }
}

fn facts(facts: &[Fact]) -> impl Iterator<Item = Section<'_>> {
    facts.iter().map(|fact| Section {
        label: &fact.label,
        text: &fact.value,
    })
}

fn opening(view: &View) -> Vec<Section<'_>> {
    let warnings = view.warnings.iter().map(|text| Section {
        label: "WARNING",
        text,
    });
    [Section {
        label: "",
        text: &view.headline,
    }]
    .into_iter()
    .chain(warnings)
    .collect()
}

/// `None` for any but a plain payment.
pub fn brief(view: &View) -> Option<Vec<Section<'_>>> {
    (!view.brief.is_empty()).then(|| {
        opening(view)
            .into_iter()
            .chain(facts(&view.brief))
            .collect()
    })
}

pub fn sections(view: &View) -> Vec<Section<'_>> {
    let mut sections = opening(view);
    sections.extend(facts(&view.facts));
    sections.push(Section {
        label: ARGUMENTS,
        text: &view.arguments,
    });
    sections.extend(view.quote.iter().map(|text| Section {
        label: "The canister says",
        text,
    }));
    sections.extend(facts(&view.evidence));
    sections
}

/// The whole view, as plain text.
pub fn plain(view: &View) -> String {
    sections(view)
        .iter()
        .map(Section::plain)
        .collect::<Vec<_>>()
        .join("\n")
}

/// `line` in pieces no wider than `width`. Joined, they are the line again.
pub fn wrap(line: &str, width: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut rest = line;
    loop {
        let mut used = 0;
        let overflow = rest.char_indices().find(|(_, c)| {
            used += c.width().unwrap_or(1);
            used > width
        });
        let Some((end, _)) = overflow else {
            pieces.push(rest);
            return pieces;
        };
        // Between words, if that leaves the row at least half full.
        let end = rest[..end]
            .rfind(' ')
            .filter(|space| *space > end / 2)
            .map_or(end, |space| space + 1);
        pieces.push(&rest[..end]);
        rest = &rest[end..];
    }
}
