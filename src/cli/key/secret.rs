//! A key on its way into a store, and what is shown of it.

use std::io::{IsTerminal, Read};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use anyhow::{Result, anyhow, bail};
use chaingate_core::{Failure, file};
use chaingate_evm::{Keystore, LocalKey};
use chaingate_ic::{AccountId, Pem};
use zeroize::Zeroizing;

use crate::cli::output;
use crate::keys::{Chain, Identity, password};

const MAX_BYTES: usize = 64 * 1024;
const PASSWORD_OPTION: &str = "--password-file";

pub struct Secret {
    /// As a key file has it.
    pub text: Zeroizing<String>,
    pub address: String,
}

impl Secret {
    pub fn generate(chain: Chain) -> Result<Self> {
        match chain {
            Chain::Ic => Self::of_pem(&Pem::generate()?),
            Chain::Evm => Ok(Self::of_evm(&LocalKey::generate()?)),
        }
    }

    /// With no `source`, it is typed or piped in.
    pub fn read(chain: Chain, source: Option<&Path>, password_file: Option<&Path>) -> Result<Self> {
        let text = match (chain, source) {
            (Chain::Ic, Some(source)) => {
                let identity = Identity {
                    password_file: password_file.map(Path::to_owned),
                    ..Identity::of_flag(source)
                };
                let unlocked = identity.unlock(PASSWORD_OPTION)?;
                if unlocked.delegations.is_some() {
                    bail!(
                        "that is a delegation, which ends. Give its name to --identity, which reads it afresh at each start."
                    );
                }
                return Self::of_pem(&unlocked.key);
            }
            (Chain::Evm, Some(path)) => {
                // A keystore may be open to others, and a bare key may not.
                let keystore = || {
                    file::read_text(path, MAX_BYTES)
                        .ok()
                        .filter(|it| is_keystore(it))
                        .map(Zeroizing::new)
                };
                file::read_private(path, MAX_BYTES)
                    .or_else(|error| keystore().ok_or(anyhow!("the key file {error}")))?
            }
            (Chain::Evm, None) if std::io::stdin().is_terminal() => {
                password::hidden("The key, in hex: ")?
            }
            (Chain::Ic, None) if std::io::stdin().is_terminal() => {
                bail!("name a PEM file, or an identity of icp or dfx.")
            }
            (_, None) => {
                let mut text = Zeroizing::new(String::with_capacity(MAX_BYTES));
                std::io::stdin()
                    .take(MAX_BYTES as u64)
                    .read_to_string(&mut text)
                    .map_err(|_| anyhow!("standard input is not UTF-8 text."))?;
                text
            }
        };
        Self::parse(chain, &text, password_file)
    }

    pub fn parse(chain: Chain, text: &str, password_file: Option<&Path>) -> Result<Self> {
        let (text, password) = (
            text.trim_start_matches('\u{feff}'),
            (PASSWORD_OPTION, password_file),
        );
        match chain {
            Chain::Ic => match Pem::new(text.to_owned().into(), "on standard input") {
                key if key.has_a_password() => {
                    Self::of_pem(&password::unlock("the key", password, |it| {
                        Ok(key.decrypt(it)?)
                    })?)
                }
                key => Self::of_pem(&key),
            },
            Chain::Evm if is_keystore(text) => {
                let unopened = |why| anyhow!("the keystore {why}");
                let keystore = Keystore::parse(text).map_err(unopened)?;
                Ok(Self::of_evm(&password::unlock(
                    "the keystore",
                    password,
                    |it| keystore.open(it).map_err(unopened),
                )?))
            }
            Chain::Evm => Ok(Self::of_evm(
                &LocalKey::from_hex(text).map_err(|why| anyhow!("what was given {why}"))?,
            )),
        }
    }

    /// Where to send funds, in words and as a QR code.
    pub fn show(&self, chain: Chain) -> Result<(), Failure> {
        let address = &self.address;
        let code = fast_qr::QRBuilder::new(address.as_str())
            .build()
            .map_err(Failure::failed)?
            .to_str();
        // Its blocks are the light squares, whatever the terminal's own colours are.
        let colours = Style::new()
            .fg_color(Some(AnsiColor::BrightWhite.into()))
            .bg_color(Some(AnsiColor::Black.into()));
        code.lines()
            .try_for_each(|it| output::line(output::styled(it, colours)))?;
        match chain {
            Chain::Ic => {
                let identifier = address.parse::<AccountId>().map_err(Failure::failed)?;
                output::line(format_args!(
                    "Principal, for any token from a wallet: {address}\nAccount identifier, for ICP from an exchange: {identifier}"
                ))
            }
            Chain::Evm => output::line(format_args!(
                "Address, on every EVM chain: {address}\nSend it tokens, and some of the chain's own coin for fees."
            )),
        }
    }

    fn of_pem(key: &Pem) -> Result<Self> {
        Ok(Self {
            address: key.signer()?.principal().to_text(),
            text: key.text().to_owned().into(),
        })
    }

    fn of_evm(key: &LocalKey) -> Self {
        Self {
            text: key.to_hex(),
            address: key.address.to_string(),
        }
    }
}

fn is_keystore(text: &str) -> bool {
    text.trim_start().starts_with('{')
}
