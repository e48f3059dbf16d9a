//! PEM key files. The curve is the one that the key's OID names: trying each loader in turn would
//! give some keys another principal.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use chaingate_core::file::{self, Fault, FileError, shell_word, shown};
use chaingate_core::{Error, kdf};
use ic_agent::Identity;
use ic_agent::identity::{BasicIdentity, Prime256v1Identity, Secp256k1Identity};
use pkcs8::der::Decode;
use pkcs8::der::asn1::OctetStringRef;
use pkcs8::pkcs5::pbes2::Kdf;
use pkcs8::{EncryptedPrivateKeyInfo, LineEnding, ObjectIdentifier, PrivateKeyInfo, pkcs5};
use sec1::EcPrivateKey;
use zeroize::Zeroizing;

use crate::Signer;

const MAX_KEY_BYTES: usize = 64 * 1024;

const ED25519: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.101.112");
const ELLIPTIC_CURVE: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.2.1");
const SECP256K1: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.132.0.10");
const P256: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.3.1.7");
/// Kinds of key that people have and the Internet Computer does not take.
const OTHER_KINDS: [(&str, &str); 7] = [
    ("1.3.101.110", "X25519"),
    ("1.3.101.111", "X448"),
    ("1.3.101.113", "Ed448"),
    ("1.2.840.113549.1.1.1", "RSA"),
    ("1.2.840.10040.4.1", "DSA"),
    ("1.3.132.0.34", "P-384"),
    ("1.3.132.0.35", "P-521"),
];

const ENCRYPTED: &str = "ENCRYPTED PRIVATE KEY";

type Der = Zeroizing<Vec<u8>>;

const MAKE_ONE: &str =
    "To make a key, run: (umask 077; openssl genpkey -algorithm ed25519 -out key.pem)";

/// Why a file gives no key. None holds any of the file's content.
#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("the key file {0}")]
    Unread(FileError),
    #[error("the key file {} {}", shown(.0), .1.explain(.0))]
    Unusable(PathBuf, Unusable),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Unusable {
    Binary,
    NotPem,
    /// By anything but PKCS#8 with AES, or at too high a cost.
    Encrypted,
    Public,
    Several,
    Kind(String),
    NoCurve,
    Damaged,
}

/// A private key as text, perhaps under a password.
pub struct Pem {
    text: Zeroizing<String>,
    /// Where it is from, for an error.
    origin: PathBuf,
}

impl Pem {
    pub fn new(text: Zeroizing<String>, origin: impl Into<PathBuf>) -> Self {
        Self {
            text,
            origin: origin.into(),
        }
    }

    pub fn read(path: &Path) -> Result<Self, KeyError> {
        match file::read_private(path, MAX_KEY_BYTES) {
            Ok(text) => Ok(Self::new(text, path)),
            Err(FileError {
                fault: Fault::NotText,
                ..
            }) => Err(KeyError::Unusable(path.to_owned(), Unusable::Binary)),
            Err(error) => Err(KeyError::Unread(error)),
        }
    }

    pub fn generate() -> Result<Self, Error> {
        let seed = Zeroizing::new(chaingate_core::random::<32>()?);
        let key = k256::SecretKey::from_slice(seed.as_slice()).map_err(Error::internal)?;
        let text = pkcs8::EncodePrivateKey::to_pkcs8_pem(&key, LineEnding::LF);
        Ok(Self::new(text.map_err(Error::internal)?, "new"))
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn has_a_password(&self) -> bool {
        self.text.contains(ENCRYPTED)
    }

    /// `None` for the wrong password.
    pub fn decrypt(&self, password: &str) -> Result<Option<Self>, KeyError> {
        let plain = decrypt(&self.text, password).map_err(|why| self.unusable(why))?;
        Ok(plain.map(|text| Self::new(text, &self.origin)))
    }

    pub fn signer(&self) -> Result<Signer, KeyError> {
        let identity = parse(&self.text).map_err(|why| self.unusable(why))?;
        Signer::new(identity).map_err(|_| self.unusable(Unusable::Damaged))
    }

    fn unusable(&self, why: Unusable) -> KeyError {
        KeyError::Unusable(self.origin.clone(), why)
    }
}

fn decrypt(text: &str, password: &str) -> Result<Option<Zeroizing<String>>, Unusable> {
    let blocks = blocks(text)?;
    let mut keys = blocks.iter().filter(|it| it.0.ends_with("PRIVATE KEY"));
    let (Some((_, der)), None) = (keys.next(), keys.next()) else {
        return Err(Unusable::Several);
    };
    let info = EncryptedPrivateKeyInfo::from_der(der).map_err(|_| Unusable::Encrypted)?;
    let is_affordable = match info.encryption_algorithm.pbes2().map(|it| &it.kdf) {
        Some(Kdf::Scrypt(it)) => kdf::affords_scrypt(
            it.cost_parameter,
            it.block_size.into(),
            it.parallelization.into(),
        ),
        Some(Kdf::Pbkdf2(it)) => kdf::affords_pbkdf2(it.iteration_count),
        _ => false,
    };
    if !is_affordable {
        return Err(Unusable::Encrypted);
    }
    match info.decrypt(password) {
        Ok(plain) => Ok(plain.to_pem("PRIVATE KEY", LineEnding::LF).ok()),
        Err(pkcs8::Error::EncryptedPrivateKey(
            pkcs5::Error::UnsupportedAlgorithm { .. }
            | pkcs5::Error::AlgorithmParametersInvalid { .. },
        )) => Err(Unusable::Encrypted),
        Err(_) => Ok(None),
    }
}

fn parse(text: &str) -> Result<Arc<dyn Identity>, Unusable> {
    if text.contains("Proc-Type: 4,ENCRYPTED") {
        return Err(Unusable::Encrypted);
    }
    let blocks = blocks(text)?;
    let block = |label: &str| {
        blocks
            .iter()
            .find(|(own, _)| *own == label)
            .map(|(_, der)| der)
    };
    let mut keys = blocks
        .iter()
        .filter(|(label, _)| label.ends_with("PRIVATE KEY"));
    match (keys.next(), keys.next()) {
        (Some(_), Some(_)) => Err(Unusable::Several),
        (Some((ENCRYPTED, _)), _) => Err(Unusable::Encrypted),
        (Some(("PRIVATE KEY", der)), _) => from_pkcs8(der),
        (Some(("EC PRIVATE KEY", der)), _) => from_sec1(
            der,
            block("EC PARAMETERS").and_then(|der| ObjectIdentifier::from_der(der).ok()),
        ),
        (Some(("RSA PRIVATE KEY", _)), _) => Err(Unusable::Kind("RSA".to_owned())),
        (Some(("DSA PRIVATE KEY", _)), _) => Err(Unusable::Kind("DSA".to_owned())),
        (Some(("OPENSSH PRIVATE KEY", _)), _) => Err(Unusable::Kind("OpenSSH".to_owned())),
        (None, _) if text.contains("PUBLIC KEY") || block("CERTIFICATE").is_some() => {
            Err(Unusable::Public)
        }
        _ => Err(Unusable::NotPem),
    }
}

/// Each block's label and bytes. Strict PEM readers refuse the line ends and wrapping that
/// copying a key about leaves behind, so only the dashes count here.
fn blocks(text: &str) -> Result<Vec<(&str, Der)>, Unusable> {
    let blocks = text.split("-----BEGIN ").skip(1).map(|block| {
        let (label, rest) = block.split_once("-----")?;
        let (body, _) = rest.split_once("-----END ")?;
        let mut digits = Zeroizing::new(body.as_bytes().to_vec());
        digits.retain(|byte| !byte.is_ascii_whitespace());
        Some((
            label,
            Zeroizing::new(data_encoding::BASE64.decode(&digits).ok()?),
        ))
    });
    blocks.collect::<Option<_>>().ok_or(Unusable::Damaged)
}

fn from_pkcs8(der: &[u8]) -> Result<Arc<dyn Identity>, Unusable> {
    let repaired = repair_old_dfx(der);
    let info = PrivateKeyInfo::from_der(repaired.as_deref().map_or(der, Vec::as_slice));
    let info = info.map_err(|_| Unusable::Damaged)?;
    match info.algorithm.oid {
        ELLIPTIC_CURVE => from_sec1(info.private_key, info.algorithm.parameters_oid().ok()),
        ED25519 => {
            let seed = OctetStringRef::from_der(info.private_key).map_err(|_| Unusable::Damaged)?;
            let identity = BasicIdentity::from_raw_key(
                seed.as_bytes().try_into().map_err(|_| Unusable::Damaged)?,
            );
            let derived = identity.public_key().unwrap_or_default();
            if info
                .public_key
                .is_some_and(|stated| !derived.ends_with(stated))
            {
                return Err(Unusable::Damaged);
            }
            Ok(Arc::new(identity))
        }
        other => Err(other_kind(other)),
    }
}

/// Old `dfx` wrapped an Ed25519 public key in one tag too many. This gives the key without it.
fn repair_old_dfx(der: &[u8]) -> Option<Der> {
    let (key, public) = der.split_at_checked(48)?;
    let public = public.strip_prefix(&[0xa1, 0x23, 0x03, 0x21])?;
    let mut repaired = Zeroizing::new([key, &[0x81, 0x21], public].concat());
    repaired[1] = repaired[1].checked_sub(2)?;
    Some(repaired)
}

fn from_sec1(
    der: &[u8],
    outer_curve: Option<ObjectIdentifier>,
) -> Result<Arc<dyn Identity>, Unusable> {
    let key = EcPrivateKey::from_der(der).map_err(|_| Unusable::Damaged)?;
    let curve = match (
        key.parameters
            .and_then(|parameters| parameters.named_curve()),
        outer_curve,
    ) {
        (Some(inner), Some(outer)) if inner != outer => return Err(Unusable::Damaged),
        (inner, outer) => inner.or(outer).ok_or(Unusable::NoCurve)?,
    };
    // Both conversions check a stated public key against the private one.
    let identity: Result<Arc<dyn Identity>, _> = match curve {
        SECP256K1 => key
            .try_into()
            .map(|key| Arc::new(Secp256k1Identity::from_private_key(key)) as _),
        P256 => key
            .try_into()
            .map(|key| Arc::new(Prime256v1Identity::from_private_key(key)) as _),
        other => return Err(other_kind(other)),
    };
    identity.map_err(|_| Unusable::Damaged)
}

fn other_kind(oid: ObjectIdentifier) -> Unusable {
    let oid = oid.to_string();
    let known = OTHER_KINDS.iter().find(|(own, _)| *own == oid);
    Unusable::Kind(known.map_or(format!("OID {oid}"), |(_, name)| (*name).to_owned()))
}

impl Unusable {
    fn explain(&self, path: &Path) -> String {
        let key = shell_word(path);
        let plain = shell_word(&path.with_extension("plain.pem"));
        match self {
            Self::Encrypted => format!("is encrypted, with a cipher or at a cost that chaingate does not take. Give a plain copy that only you can read. Run: (umask 077; openssl pkey -in {key} -out {plain})"),
            Self::Binary => "is binary, not PEM. If dfx encrypted it, give the name of its identity.".to_owned(),
            Self::NotPem => format!("holds no PEM private key. {MAKE_ONE}"),
            Self::Public => "holds a public key or a certificate. Give the file with the private key.".to_owned(),
            Self::Several => "holds more than one private key. Keep the one that should sign.".to_owned(),
            Self::Kind(kind) => format!("holds a key of the kind {kind}. Only Ed25519, secp256k1 and P-256 keys can sign. {MAKE_ONE}"),
            Self::NoCurve => "does not name its key's curve, and each would give another principal. Export the key again, as PKCS#8 with a named curve.".to_owned(),
            Self::Damaged => "is damaged: its key does not decode, or does not match its public half. Copy or export it again.".to_owned(),
        }
    }
}
