//! A view as a form that the client shows whole. What would not fit is refused, never cut.

use chaingate_core::{Code, Error, Result, untrusted};
use chaingate_guard::{Plan, View};

use super::rows::{self, Section};

const MAX_ARGUMENT_CHARS: usize = 20_000;
const MAX_METHOD_CHARS: usize = 200;

/// The widest line of a message that an 80-column terminal shows uncut.
const MESSAGE_WIDTH: usize = 74;
const MESSAGE_ROWS: usize = 4;
/// The fields that Claude Code shows beside the confirmation without scrolling.
const VISIBLE_FIELDS: usize = 3;
const CONFIRMATION: &str = "Sign and send exactly this call";
/// What Codex draws around the message and a page: margins (2), the field's number (1), the
/// server's name (2), the page's title (2), the input box (3) and the keys (2).
const FRAME_ROWS: usize = 12;
/// What the message and a page share of 24 rows, with one to spare for a status bar. Codex drops
/// the rows that do not fit, with no mark and no way to scroll.
const SCREEN_ROWS: usize = 24 - FRAME_ROWS - 1;

/// How much of a form a client shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// All of the message, perhaps as Markdown.
    Message,
    /// Four rows of the message, and one row of each field's description.
    Rows,
    /// One screen for each field, which its description shares with the message.
    Pages,
}

#[derive(Debug)]
pub struct Form {
    pub message: String,
    /// Titles and texts that carry on from the message, as optional fields.
    pub continuation: Vec<(String, String)>,
    /// The text of the field that approves.
    pub confirmation: String,
    /// Whether all of it shows at once. If not, the confirmation comes last, so that the rest is passed on the way.
    pub fits: bool,
}

impl Form {
    /// Refuses a plan that no form can show whole.
    pub fn admit(plan: &Plan) -> Result<()> {
        let method = plan
            .terms
            .steps
            .iter()
            .map(|step| step.method.chars().count())
            .max();
        let (what, chars, most) = match (method.unwrap_or(0), plan.view.arguments.chars().count()) {
            (chars, _) if chars > MAX_METHOD_CHARS => {
                ("method's name takes", chars, MAX_METHOD_CHARS)
            }
            (_, chars) if chars > MAX_ARGUMENT_CHARS => {
                ("arguments take", chars, MAX_ARGUMENT_CHARS)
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
            // Untrusted text has no backticks left, so it cannot close the fence.
            Layout::Message => Self {
                message: format!("Approve this write?\n```\n{}\n```", rows::plain(view)),
                continuation: Vec::new(),
                confirmation: CONFIRMATION.to_owned(),
                fits: true,
            },
            Layout::Rows => Self::briefly_in_rows(view)
                .unwrap_or_else(|| Self::in_rows(rows::sections(view), view.warnings.len())),
            Layout::Pages => {
                let on_one_screen = Self::on_one_screen(&rows::sections(view))
                    .or_else(|| Self::on_one_screen(&rows::brief(view)?));
                on_one_screen.unwrap_or_else(|| Self::in_pages(view))
            }
        }
    }

    /// Whether it would show at once, with the one warning that the journal often adds.
    pub fn would_fit(view: &View, layout: Layout) -> bool {
        let mut warned = view.clone();
        warned.warnings.push(String::new());
        Self::new(&warned, layout).fits
    }

    fn briefly_in_rows(view: &View) -> Option<Self> {
        let mut sections = rows::brief(view)?;
        let signer = sections
            .remove(sections.iter().position(|it| it.label == "Signer")?)
            .text;
        let confirmation = untrusted::clip(&format!("Send as {signer}"), View::WIDTH - 1);
        Some(Self {
            confirmation,
            ..Self::in_rows(sections, view.warnings.len())
        })
        .filter(|it| it.fits)
    }

    fn on_one_screen(sections: &[Section<'_>]) -> Option<Self> {
        let (headline, rest) = sections.split_first()?;
        let (message, rest) = (
            rows_of(headline),
            Vec::from_iter(rest.iter().flat_map(rows_of)),
        );
        (message.len() + rest.len() <= SCREEN_ROWS).then(|| Self {
            message: message.join("\n"),
            continuation: Vec::new(),
            confirmation: rest.join("\n"),
            fits: true,
        })
    }

    fn in_rows(sections: Vec<Section<'_>>, warnings: usize) -> Self {
        // The message takes what it can show whole: the headline, each warning, who gains, and then the rest in turn.
        let height = |at: usize| match sections[at].plain().contains('\n') {
            true => usize::MAX,
            false => rows_of(&sections[at]).len(),
        };
        let leading = 0..1 + warnings;
        let crowded = leading.clone().map(height).fold(0, usize::saturating_add) > MESSAGE_ROWS;
        let payee = ["To", "Grants"]
            .into_iter()
            .filter_map(|label| sections.iter().position(|it| it.label == label));
        let (mut room, mut is_shown) = (
            MESSAGE_ROWS - usize::from(crowded),
            vec![false; sections.len()],
        );
        for at in leading
            .clone()
            .chain(payee)
            .chain(leading.end..sections.len())
        {
            if !is_shown[at] && room > 0 && height(at) <= room {
                (room, is_shown[at]) = (room - height(at), true);
            }
        }
        let (shown, rest): (Vec<_>, Vec<_>) = sections.iter().zip(is_shown).partition(|it| it.1);
        let mut message: Vec<_> = shown.into_iter().flat_map(|it| rows_of(it.0)).collect();
        if crowded {
            let warning = if warnings == 0 {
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
        for (section, _) in rest {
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
            fits: continuation.len() <= VISIBLE_FIELDS,
            continuation,
            confirmation: CONFIRMATION.to_owned(),
        }
    }

    fn in_pages(view: &View) -> Self {
        let sections: Vec<_> = rows::sections(view).iter().map(rows_of).collect();
        // The message stays above each page and the confirmation, so it holds only whole sections.
        let fitting = |room: usize| {
            let mut used = 0;
            let fits = |rows: &&Vec<String>| {
                used += rows.len();
                used <= room
            };
            sections.iter().take_while(fits).count()
        };
        let crowded = fitting(MESSAGE_ROWS) <= view.warnings.len();
        let (shown, rest) = sections.split_at(fitting(MESSAGE_ROWS - usize::from(crowded)));
        let (mut message, rest) = (shown.concat(), rest.concat());
        if crowded {
            let warning = match view.warnings.len() - shown.len().saturating_sub(1) {
                0 => String::new(),
                1 => "The pages hold 1 WARNING. ".to_owned(),
                count => format!("The pages hold {count} WARNINGS. "),
            };
            message.push(format!("{warning}Read every page before you confirm."));
        }

        let pages = rest.chunks(SCREEN_ROWS - message.len());
        let count = pages.len();
        // In a shorter window, this count is the only sign that rows are missing.
        let page = |(number, rows): (usize, &[String])| {
            let height = match rows.len() {
                1 => "1 row".to_owned(),
                height => format!("{height} rows"),
            };
            (
                format!(
                    "Page {number} of {count} ({height}; if you see fewer, enlarge the window)"
                ),
                rows.join("\n"),
            )
        };
        Self {
            message: message.join("\n"),
            continuation: (1..).zip(pages).map(page).collect(),
            confirmation: CONFIRMATION.to_owned(),
            fits: false,
        }
    }
}

/// Rows so narrow that the client wraps none of them again, so they can be counted.
fn rows_of(section: &Section<'_>) -> Vec<String> {
    let mut rows = Vec::new();
    for line in section.plain().lines() {
        let mut pieces = rows::wrap(line, MESSAGE_WIDTH);
        if pieces.len() > 1 {
            pieces = rows::wrap(line, MESSAGE_WIDTH - 2);
        }
        let mut mark = "";
        for piece in pieces {
            rows.push(format!("{mark}{piece}"));
            // So that the inside of a long text cannot pass for a line of its own.
            mark = "↪ ";
        }
    }
    rows
}
