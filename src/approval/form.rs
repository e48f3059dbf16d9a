//! A view as a form that the client shows whole. What would not fit is refused, never cut.

use unicode_width::UnicodeWidthStr;

use super::rows::{self, Section};
use crate::base::{Code, Error, Result};
use crate::guard::Plan;
use crate::guard::View;

const MOST_ARGUMENT_CHARS: usize = 20_000;
const MOST_METHOD_CHARS: usize = 200;

/// The widest line of a message that an 80-column terminal shows uncut.
const MESSAGE_WIDTH: usize = 74;
const MESSAGE_ROWS: usize = 4;
/// How many rows fit a 24-row terminal, beside a client's own frame.
const PAGE_ROWS: usize = 12;

/// How much of a form a client shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// All of the message, perhaps as Markdown.
    Message,
    /// Four rows of the message, and one row of each field's description.
    Rows,
    /// One screen of the message, and one of each field's description.
    Pages,
}

impl Layout {
    /// For the name that a client gives itself.
    pub fn of_client(name: &str) -> Self {
        match name.to_lowercase().replace([' ', '_'], "-") {
            name if name.starts_with("claude-code") => Self::Rows,
            name if name.starts_with("codex") => Self::Pages,
            _ => Self::Message,
        }
    }
}

#[derive(Debug)]
pub struct Form {
    pub message: String,
    /// Titles and texts that carry on from the message, as optional fields above the confirmation.
    pub continuation: Vec<(String, String)>,
}

impl Form {
    /// Refuses a plan that no form can show whole.
    pub fn admit(plan: &Plan) -> Result<()> {
        let method = plan
            .terms
            .slots
            .iter()
            .map(|slot| slot.method.chars().count())
            .max();
        let (what, chars, most) = match (method.unwrap_or(0), plan.view.arguments.chars().count()) {
            (chars, _) if chars > MOST_METHOD_CHARS => {
                ("method's name takes", chars, MOST_METHOD_CHARS)
            }
            (_, chars) if chars > MOST_ARGUMENT_CHARS => {
                ("arguments take", chars, MOST_ARGUMENT_CHARS)
            }
            _ => return Ok(()),
        };
        let message = format!(
            "The {what} {chars} characters to show, and a form can show {most}. Nobody may approve what they cannot read."
        );
        Err(Error::new(Code::LimitExceeded, message))
    }

    pub fn new(view: &View, layout: Layout) -> Self {
        match layout {
            // Foreign text has no backticks left, so it cannot close the fence.
            Layout::Message => Self {
                message: format!("Approve this write?\n```\n{}\n```", rows::plain(view)),
                continuation: Vec::new(),
            },
            Layout::Rows => Self::in_rows(view),
            Layout::Pages => Self::in_pages(view),
        }
    }

    fn in_rows(view: &View) -> Self {
        let fits = |section: &Section<'_>| {
            let line = section.plain();
            !line.contains('\n') && line.width() <= MESSAGE_WIDTH
        };
        // The message takes the first lines that it can show whole, and never hides a warning.
        let sections = rows::sections(view);
        let leading = &sections[..1 + view.warnings.len()];
        let crowded = leading.len() > MESSAGE_ROWS || !leading.iter().all(fits);
        let mut room = MESSAGE_ROWS - usize::from(crowded);
        let (shown, rest): (Vec<_>, Vec<_>) = sections.iter().partition(|section| {
            let shown = room > 0 && fits(section);
            room -= usize::from(shown);
            shown
        });
        let mut message: Vec<_> = shown.into_iter().map(Section::plain).collect();
        if crowded {
            let warning = if view.warnings.is_empty() {
                ""
            } else {
                "There is a WARNING. "
            };
            message.insert(
                0,
                format!("{warning}Read every row below before you confirm."),
            );
        }

        let mut continuation = Vec::new();
        for section in rest {
            let mut title = if section.label.is_empty() {
                "Write"
            } else {
                section.label
            };
            for line in section.text.lines() {
                for piece in rows::wrap(line, View::WIDTH) {
                    continuation.push((title.to_owned(), piece.to_owned()));
                    // Marked, so that the inside of a long text cannot pass for a line of its own.
                    title = "(cont.)";
                }
                title = "·";
            }
        }
        Self {
            message: message.join("\n"),
            continuation,
        }
    }

    fn in_pages(view: &View) -> Self {
        let text = rows::plain(view);
        let mut lines = Vec::new();
        for line in text.lines() {
            let pieces = rows::wrap(line, MESSAGE_WIDTH - 2).into_iter().enumerate();
            lines.extend(pieces.map(|(at, piece)| {
                if at == 0 {
                    piece.to_owned()
                } else {
                    format!("↪ {piece}")
                }
            }));
        }
        // The message stays on screen above each page, so it is kept short.
        let (message, rest) = lines.split_at(MESSAGE_ROWS.min(lines.len()));
        let count = rest.len().div_ceil(PAGE_ROWS);
        let page = |(number, rows): (usize, &[String])| {
            (
                format!("The call, page {number} of {count}"),
                rows.join("\n"),
            )
        };
        Self {
            message: message.join("\n"),
            continuation: (1..).zip(rest.chunks(PAGE_ROWS)).map(page).collect(),
        }
    }
}
