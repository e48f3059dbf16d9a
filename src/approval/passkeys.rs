//! The passkeys that may approve on the page, and the WebAuthn ceremonies that enrol and check them.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow};
use chaingate_core::time::Timestamp;
use chaingate_core::{Json, file};
use serde::{Deserialize, Serialize};
use serde_json::json;
use webauthn_rp::bin::{Decode, Encode};
use webauthn_rp::request::auth::AuthenticationVerificationOptions;
use webauthn_rp::request::register::{
    Extension, PublicKeyCredentialUserEntity, RegistrationVerificationOptions, UserHandle16,
};
use webauthn_rp::request::{AsciiDomain, RpId};
use webauthn_rp::response::register::{DynamicState, StaticState};
use webauthn_rp::{
    AuthenticatedCredential, DiscoverableAuthentication16, DiscoverableAuthenticationServerState,
    DiscoverableCredentialRequestOptions, PublicKeyCredentialCreationOptions, Registration,
    RegistrationServerState,
};

/// WebAuthn takes no IP address.
pub const HOST: &str = "localhost";
const FILE: &str = "passkeys.json";
const MAX_FILE_BYTES: usize = 1024 * 1024;

#[derive(Debug, Default)]
pub struct Passkeys {
    /// `None` where there is no home folder.
    path: Option<PathBuf>,
    /// Removing the file loosens nothing while a server runs.
    was_required: AtomicBool,
}

/// It holds no secret. Bytes are in hex.
#[derive(Debug, Serialize, Deserialize)]
pub struct Passkey {
    added: String,
    id: String,
    user: String,
    public_key: String,
    state: String,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    passkeys: Vec<Passkey>,
}

/// A random challenge, which answers once.
pub struct Challenge(DiscoverableAuthenticationServerState);

pub struct Enrolment(RegistrationServerState<16>);

impl Passkeys {
    pub fn in_folder(folder: &Path) -> Self {
        let path = folder.join(FILE);
        Self {
            was_required: path.exists().into(),
            path: Some(path),
        }
    }

    pub fn are_required(&self) -> bool {
        let is_there = self.path.as_deref().is_some_and(Path::exists);
        self.was_required.fetch_or(is_there, Ordering::SeqCst) || is_there
    }

    pub fn list(&self) -> Result<Vec<Passkey>> {
        let Some(path) = self.path.as_deref().filter(|it| it.exists()) else {
            return Ok(Vec::new());
        };
        let stored = serde_json::from_str::<Stored>(&file::read_text(path, MAX_FILE_BYTES)?).ok();
        Ok(stored.context("the list of passkeys is damaged. Run `chaingate passkey remove`, and add them again.")?.passkeys)
    }

    pub fn add(&self, new: Passkey) -> Result<()> {
        let (mut passkeys, path) = (
            self.list()?,
            self.path.as_deref().context("there is no home folder.")?,
        );
        passkeys.push(new);
        file::replace(path, &format!("{:#}\n", json!(Stored { passkeys })))
            .with_context(|| format!("{} cannot be written", file::shown(path)))
    }

    pub fn remove_all(&self) -> std::io::Result<()> {
        self.path.as_deref().map_or(Ok(()), std::fs::remove_file)
    }

    /// Whether `assertion` answers `challenge`, from a page at exactly `origin`, with the person verified.
    pub fn verify(&self, challenge: Challenge, assertion: &[u8], origin: &str) -> Result<()> {
        let assertion = DiscoverableAuthentication16::from_json_relaxed(assertion)?;
        let id = hex::encode(assertion.raw_id());
        let passkey = self
            .list()?
            .into_iter()
            .find(|it| it.id == id)
            .context("that passkey is not enrolled here.")?;
        let user = UserHandle16::decode(hex::FromHex::from_hex(passkey.user)?)?;
        let key = StaticState::decode(&hex::decode(passkey.public_key)?)?;
        let state = DynamicState::decode(hex::FromHex::from_hex(passkey.state)?)?;
        let mut credential = AuthenticatedCredential::new(assertion.raw_id(), &user, key, state)?;
        let options = AuthenticationVerificationOptions::<_, &str> {
            allowed_origins: &[origin],
            error_on_unsolicited_extensions: false,
            ..Default::default()
        };
        challenge
            .0
            .verify(&relying_party()?, &assertion, &mut credential, &options)?;
        Ok(())
    }
}

impl Challenge {
    /// Also gives the browser's options.
    pub fn new() -> Result<(Self, Json)> {
        let party = relying_party()?;
        let (state, options) =
            DiscoverableCredentialRequestOptions::passkey(&party).start_ceremony()?;
        Ok((Self(state), json!(options)))
    }
}

impl Enrolment {
    /// Also gives the browser's options.
    pub fn new(label: &str) -> Result<(Self, Json)> {
        let (party, id) = (relying_party()?, UserHandle16::new());
        let user = PublicKeyCredentialUserEntity {
            name: label.try_into()?,
            id: &id,
            display_name: None,
        };
        // The default demands an extension that many authenticators lack. Each assertion is held to the same.
        let options = PublicKeyCredentialCreationOptions {
            extensions: Extension::default(),
            ..PublicKeyCredentialCreationOptions::first_passkey(&party, user)
        };
        let (state, options) = options.start_ceremony()?;
        Ok((Self(state), json!(options)))
    }

    pub fn finish(self, registration: &[u8], origin: &str) -> Result<Passkey> {
        let registration = Registration::from_json_relaxed(registration)?;
        let options = RegistrationVerificationOptions::<_, &str> {
            allowed_origins: &[origin],
            error_on_unsolicited_extensions: false,
            ..Default::default()
        };
        let made = self.0.verify(&relying_party()?, &registration, &options)?;
        Ok(Passkey {
            added: Timestamp::now().to_string(),
            id: hex::encode(made.id()),
            user: hex::encode(made.user_id().encode()?),
            public_key: hex::encode(made.static_state().encode()?),
            state: hex::encode(made.dynamic_state().encode()?),
        })
    }
}

fn relying_party() -> Result<RpId> {
    AsciiDomain::try_from(HOST.to_owned())
        .map(RpId::Domain)
        .map_err(|cause| anyhow!(cause))
}
