//! A key's password, from a file or from the person at the terminal. It is never an argument.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, ensure};
use chaingate_core::{file, lock};
use zeroize::Zeroizing;

const MAX_FILE_BYTES: usize = 64 * 1024;

/// By what each opens. One command can read its settings several times.
static TYPED: Mutex<BTreeMap<String, Zeroizing<String>>> = Mutex::new(BTreeMap::new());

/// The option that names a password's file, and that file if it was given.
pub type Given<'a> = (&'a str, Option<&'a Path>);

/// Opens `what`. `open` gives `None` for a wrong password.
pub fn unlock<T>(
    what: &str,
    (option, path): Given<'_>,
    open: impl Fn(&str) -> Result<Option<T>>,
) -> Result<T> {
    let wrong = || format!("{what} does not open with that password.");
    if let Some(path) = path {
        let text = file::read_private(path, MAX_FILE_BYTES)
            .map_err(|error| anyhow!("the password file {error}"))?;
        return file::try_password(&text, open)?
            .with_context(|| wrong() + " Check the password file.");
    }
    let mut typed = lock(&TYPED);
    if !typed.contains_key(what) {
        // Under a client, the terminal is the client's.
        ensure!(
            std::io::stdin().is_terminal(),
            "{what} is under a password, and there is no terminal to ask at. Put it in a file that only you can read, and give {option}."
        );
        typed.insert(
            what.to_owned(),
            hidden(&format!("The password of {what}: "))?,
        );
    }
    open(&typed[what])?.with_context(wrong)
}

/// What the person types, which is not echoed.
pub fn hidden(prompt: &str) -> Result<Zeroizing<String>> {
    rpassword::prompt_password(prompt)
        .map(Zeroizing::new)
        .context("nothing was typed")
}
