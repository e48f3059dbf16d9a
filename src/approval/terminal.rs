//! Asking at the terminal itself. Standard input is not used, so a pipe cannot answer for a person.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};

use chaingate_guard::View;

use super::rows;

#[cfg(unix)]
const DEVICES: (&str, &str) = ("/dev/tty", "/dev/tty");
#[cfg(windows)]
const DEVICES: (&str, &str) = ("CONIN$", "CONOUT$");

#[derive(Debug)]
pub struct Terminal {
    input: File,
    output: File,
}

impl Terminal {
    /// `None` where the process has no terminal.
    pub fn open() -> Option<Self> {
        Some(Self {
            input: File::open(DEVICES.0).ok()?,
            output: OpenOptions::new().write(true).open(DEVICES.1).ok()?,
        })
    }

    pub async fn approves(self, view: &View) -> bool {
        self.confirms(&rows::plain(view)).await
    }

    /// Shows `text`, and gives whether the person then typed "yes".
    pub async fn confirms(self, text: &str) -> bool {
        self.ask(format!(
            "{text}\n\nType yes to approve, or anything else to decline: "
        ))
        .await
            == "yes"
    }

    /// The line that the person types after `question`, in lower case. Empty if there is none.
    pub async fn ask(self, question: String) -> String {
        self.answer(question)
            .await
            .unwrap_or_default()
            .to_lowercase()
    }

    /// The same, as it was typed. `None` at the end of input.
    pub async fn answer(mut self, question: String) -> Option<String> {
        let ask = move || -> io::Result<Option<String>> {
            // What was typed before the question is no answer to it.
            self.discard_input()?;
            write!(self.output, "\n{question}")?;
            BufReader::new(self.input).lines().next().transpose()
        };
        Some(
            tokio::task::spawn_blocking(ask)
                .await
                .ok()?
                .ok()??
                .trim()
                .to_owned(),
        )
    }

    #[cfg(unix)]
    fn discard_input(&self) -> io::Result<()> {
        use rustix::termios::{QueueSelector, tcflush};

        Ok(tcflush(&self.input, QueueSelector::IFlush)?)
    }

    /// Takes every waiting event from the console itself, since standard input may be a pipe.
    #[cfg(windows)]
    fn discard_input(&self) -> io::Result<()> {
        use crossterm_winapi::{Console, Handle};

        let console = Console::from(Handle::current_in_handle()?);
        while !console.read_console_input()?.is_empty() {}
        Ok(())
    }
}
