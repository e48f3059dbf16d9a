//! The identities of the `icp` command.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use chaingate_core::{Json, JsonObject, file, untrusted};
use chaingate_ic::Pem;

use super::keyring;

const MAX_INDEX_BYTES: usize = 1024 * 1024;

pub struct Store {
    folder: PathBuf,
    pub identities: JsonObject,
}

impl Store {
    pub fn open() -> Option<Self> {
        let data = || file::in_variable("XDG_DATA_HOME").or(file::in_home(".local/share"));
        let usual = || match env::consts::OS {
            "windows" => Some(file::in_variable("APPDATA")?.join("icp-cli/data")),
            "macos" => file::in_home("Library/Application Support/org.dfinity.icp-cli"),
            _ => Some(data()?.join("icp-cli")),
        };
        let folder = file::in_variable("ICP_HOME")
            .or_else(usual)?
            .join("identity");
        let index = file::read_text(&folder.join("identity_list.json"), MAX_INDEX_BYTES);
        let index: Json = untrusted::parse_json(&index.ok()?).ok()?;
        let mut identities = index["identities"].as_object()?.clone();
        identities.retain(|_, entry| entry["kind"] != "anonymous");
        Some(Self { folder, identities })
    }

    /// Its key, and the file of its delegations if it has any.
    pub fn read(&self, name: &str) -> Result<(Pem, Option<PathBuf>)> {
        let entry = self.identities.get(name).unwrap_or(&Json::Null);
        let (storage, account, chain) = match entry["kind"].as_str().unwrap_or_default() {
            "pem" | "keyring" => (entry, name.to_owned(), None),
            "delegation" | "web-auth" | "internet-identity" => {
                let chain = self.folder.join(format!("delegations/{name}.json"));
                (&entry["storage"], format!("delegation:{name}"), Some(chain))
            }
            "pending-delegation" => bail!(
                "icp's identity {name} has no delegation yet. Finish it with `icp identity delegation use`."
            ),
            "hsm" => bail!(
                "icp keeps the identity {name} in a hardware module, which chaingate cannot use. Have it delegate to another: see `icp identity delegation`."
            ),
            kind => bail!(
                "icp's identity {name} is of the kind {}, which this chaingate does not know.",
                untrusted::name(kind)
            ),
        };
        if storage["kind"] != "keyring" {
            return Ok((
                Pem::read(&self.folder.join(format!("keys/{name}.pem")))?,
                chain,
            ));
        }
        let text = keyring::read("icp-cli", account)?;
        let text = text.with_context(|| {
            format!("icp lists the identity {name}, and this keyring does not have its key.")
        })?;
        Ok((Pem::new(text, format!("of icp:{name}")), chain))
    }
}
