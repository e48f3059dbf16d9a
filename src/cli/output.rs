//! Standard output, for the commands that do not serve the protocol on it.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::time::Duration;

use anstyle::Style;
use chaingate_core::{Failure, Json, untrusted};
use indicatif::{ProgressBar, ProgressFinish};
use unicode_width::UnicodeWidthStr;

const SPIN_AFTER: Duration = Duration::from_secs(1);
const SPIN_EVERY: Duration = Duration::from_millis(100);

/// Prints a line. A reader that has stopped reading is no failure.
pub fn line(text: impl std::fmt::Display) -> Result<(), Failure> {
    line_to_reader(text).map(drop)
}

fn line_to_reader(text: impl std::fmt::Display) -> Result<bool, Failure> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::Failed(format!(
            "cannot write to standard output: {error}"
        ))),
        written => Ok(written.is_ok()),
    }
}

/// Prints JSON that a terminal shows as it is. JSON itself escapes only the ASCII controls.
pub fn json(json: &Json) -> Result<(), Failure> {
    json_to_reader(json).map(drop)
}

/// As [`json`], and gives whether there was still a reader.
pub fn json_to_reader(json: &Json) -> Result<bool, Failure> {
    line_to_reader(json_text(json))
}

pub fn json_text(json: &Json) -> String {
    let mut text = String::new();
    for c in format!("{json:#}").chars() {
        if c != '\n' && untrusted::is_invisible(c) {
            for unit in c.encode_utf16(&mut [0; 2]) {
                text += &format!("\\u{unit:04x}");
            }
        } else {
            text.push(c);
        }
    }
    text
}

/// Printed some rows at a time. A column never gets narrower.
pub struct Table<const N: usize> {
    /// Until they are printed.
    headings: Option<[String; N]>,
    widths: [usize; N],
}

impl<const N: usize> Table<N> {
    pub fn new(headings: [&str; N]) -> Self {
        Self {
            headings: Some(headings.map(str::to_owned)),
            widths: [0; N],
        }
    }

    pub fn is_empty(&self) -> bool {
        self.headings.is_some()
    }

    pub fn print(&mut self, rows: &[[String; N]]) -> Result<(), Failure> {
        let has_headings = self.is_empty();
        let all = Vec::from_iter(self.headings.take().into_iter().chain(rows.iter().cloned()));
        let mut lines = widened(&all, &mut self.widths);
        if has_headings {
            lines[0] = styled(&lines[0], Style::new().bold());
        }
        line(lines.join("\n"))
    }
}

/// A line for each row, with its cells in columns. No cell can break its line or steer the terminal.
pub fn aligned<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    widened(rows, &mut [0; N])
}

fn widened<const N: usize>(rows: &[[String; N]], widths: &mut [usize; N]) -> Vec<String> {
    let plain = |cell: &String| untrusted::visible(cell).replace('\n', " ");
    let rows = Vec::from_iter(rows.iter().map(|row| row.each_ref().map(plain)));
    for (at, width) in widths.iter_mut().enumerate() {
        *width = rows
            .iter()
            .map(|row| row[at].width())
            .fold(*width, usize::max);
    }
    let pad =
        |(cell, width): (&String, usize)| cell.clone() + &" ".repeat(width + 2 - cell.width());
    let line = |row: &[String; N]| String::from_iter(row.iter().zip(*widths).map(pad));
    rows.iter().map(|row| line(row).trim_end().into()).collect()
}

/// Plain unless standard output is a terminal that wants colour.
pub fn styled(text: &str, style: Style) -> String {
    let is_wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
    if is_wanted && io::stdout().is_terminal() {
        format!("{style}{text}{style:#}")
    } else {
        text.to_owned()
    }
}

/// Runs `work`, with a spinner on standard error once it is slow, if that is a terminal.
pub async fn waiting<T>(doing: &'static str, work: impl Future<Output = T>) -> T {
    let spin = async {
        tokio::time::sleep(SPIN_AFTER).await;
        let spinner = ProgressBar::new_spinner()
            .with_message(doing)
            .with_finish(ProgressFinish::AndClear);
        loop {
            spinner.tick();
            tokio::time::sleep(SPIN_EVERY).await;
        }
    };
    tokio::select! {
        output = work => output,
        never = spin => never,
    }
}
