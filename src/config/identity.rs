//! An Internet Computer key: a PEM file, or an identity of the `icp` or `dfx` command.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use chaingate_core::{Json, file, untrusted};
use chaingate_ic as ic;
use chaingate_ic::Signer;

const MAX_INDEX_BYTES: usize = 1024 * 1024;
/// Shorter than any key, which must not be repeated in an error.
const MAX_NAME_CHARS: usize = 39;

#[derive(Clone, Debug)]
pub struct Identity {
    /// Where the file would be.
    pub path: PathBuf,
    pub written: String,
}

/// A tool that has an identity of the name, and its key if that is in a plain file.
type Stored = (&'static str, Option<PathBuf>);

impl Identity {
    pub fn of_flag(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            written: path.to_string_lossy().trim().to_owned(),
        }
    }

    pub fn load(&self) -> Result<Signer> {
        let (only, name) = match self.written.split_once(':') {
            Some((tool @ ("icp" | "dfx"), name)) => (Some(tool), name),
            _ => (None, &*self.written),
        };
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-@".contains(c);
        let is_name = (1..=MAX_NAME_CHARS).contains(&name.len())
            && !name.starts_with(['.', '-'])
            && name.chars().all(is_plain);
        if !is_name || self.path.is_file() {
            return Ok(ic::load_key(&self.path)?);
        }
        let mut stored = [of_icp(name), of_dfx(name)]
            .into_iter()
            .flatten()
            .filter(|(tool, _)| only.is_none_or(|only| only == *tool));
        match (stored.next(), stored.next()) {
            (Some(_), Some(_)) => {
                bail!("both icp and dfx have an identity {name}. Write icp:{name} or dfx:{name}.")
            }
            _ if name == "anonymous" => bail!(
                "the anonymous identity has no key. Leave the identity out to read anonymously."
            ),
            (Some((_, Some(key))), _) => Ok(ic::load_key(&key)?),
            (Some((tool, None)), _) => bail!(
                "{tool} keeps the identity {name} encrypted, in a keyring or on a device. Run: (umask 077; {tool} identity export {name} > {name}.pem) and give that file."
            ),
            (None, _) => ic::load_key(&self.path).map_err(|cause| {
                anyhow!("{cause} Neither icp nor dfx has an identity of that name.")
            }),
        }
    }
}

fn of_icp(name: &str) -> Option<Stored> {
    let data = || file::in_variable("XDG_DATA_HOME").or(file::in_home(".local/share"));
    let usual = || match env::consts::OS {
        "windows" => Some(file::in_variable("APPDATA")?.join("icp-cli/data")),
        "macos" => file::in_home("Library/Application Support/org.dfinity.icp-cli"),
        _ => Some(data()?.join("icp-cli")),
    };
    let home = file::in_variable("ICP_HOME").or_else(usual)?;
    let index = file::read_text(&home.join("identity/identity_list.json"), MAX_INDEX_BYTES);
    let index: Json = untrusted::parse_json(&index.ok()?).ok()?;
    let entry = index["identities"].get(name)?;
    let is_plain = entry["kind"] == "pem" && entry["format"] == "plaintext";
    let key = is_plain.then(|| home.join(format!("identity/keys/{name}.pem")));
    (entry["kind"] != "anonymous").then_some(("icp", key))
}

fn of_dfx(name: &str) -> Option<Stored> {
    let root = env::var_os("DFX_CONFIG_ROOT")
        .map(PathBuf::from)
        .or_else(env::home_dir)
        .filter(|root| root.is_absolute())?;
    let folder = root.join(".config/dfx/identity").join(name);
    let key = Some(folder.join("identity.pem")).filter(|key| key.is_file());
    folder.is_dir().then_some(("dfx", key))
}
