//! The operating system's keyring.

use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use chaingate_core::untrusted;
use zeroize::Zeroizing;

use super::index::Chain;

/// Before a name, for a key that chaingate keeps there.
pub const PREFIX: &str = "keyring:";
const SERVICE: &str = "chaingate";
/// A locked keyring asks for its password on the desktop, where nobody may be.
const UNLOCK_WAIT: Duration = Duration::from_secs(60);

/// `None` if there is no such entry.
pub fn read(service: &'static str, account: String) -> Result<Option<Zeroizing<String>>> {
    ask(service, account, |entry| match entry.get_password() {
        Err(keyring::Error::NoEntry) => Ok(None),
        found => found.map(|it| Some(Zeroizing::new(it))),
    })
}

pub fn own(chain: Chain, name: &str) -> Result<Zeroizing<String>> {
    let missing = || {
        anyhow!(
            "the keyring has no {chain} key named {}. `chaingate key list` shows those that it has.",
            untrusted::name(name)
        )
    };
    read(SERVICE, format!("{chain}:{name}"))?.ok_or_else(missing)
}

/// Never replaces a key, and reads the new one back before anyone could fund it.
pub fn store(chain: Chain, name: &str, key: &str) -> Result<()> {
    let (account, copy) = (format!("{chain}:{name}"), Zeroizing::new(key.to_owned()));
    if read(SERVICE, account.clone())?.is_some() {
        bail!("the keyring has an {chain} key named {name} already. Give another --name.");
    }
    ask(SERVICE, account, move |entry| entry.set_password(&copy))?;
    ensure!(
        *own(chain, name)? == key,
        "the keyring did not keep the key."
    );
    Ok(())
}

/// On a thread of its own, since the library blocks, with no limit.
fn ask<T: Send + 'static>(
    service: &'static str,
    account: String,
    work: impl FnOnce(keyring::Entry) -> keyring::Result<T> + Send + 'static,
) -> Result<T> {
    let (done, answer) = mpsc::channel();
    std::thread::Builder::new()
        .spawn(move || drop(done.send(keyring::Entry::new(service, &account).and_then(work))))?;
    let cause = match answer.recv_timeout(UNLOCK_WAIT) {
        Ok(Ok(answer)) => return Ok(answer),
        Ok(Err(keyring::Error::NoDefaultStore)) => "none is running".to_owned(),
        Ok(Err(cause)) => untrusted::sentence(&cause.to_string()),
        Err(_) => "it did not answer".to_owned(),
    };
    bail!(
        "the OS keyring cannot be used ({cause}). Unlock it, and on Linux check that DBUS_SESSION_BUS_ADDRESS is passed on. Or keep the key in a file."
    )
}
