//! PEM key files. The curve is the one that the key's OID names: trying each loader in turn would
//! give some keys another principal.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use chaingate_core::Error;
use chaingate_core::file::{self, Fault, FileError, shell_word, shown};
use ic_agent::Identity;
use ic_agent::identity::{BasicIdentity, Prime256v1Identity, Secp256k1Identity};
use pkcs8::der::Decode;
use pkcs8::der::asn1::OctetStringRef;
use pkcs8::{ObjectIdentifier, PrivateKeyInfo};
use sec1::EcPrivateKey;
use zeroize::Zeroizing;

use crate::Signer;

const MAX_KEY_BYTES: usize = 64 * 1024;

const ED25519: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.101.112");
const ELLIPTIC_CURVE: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.2.1");
const SECP256K1: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.132.0.10");
const P256: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.3.1.7");
const SCRYPT: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.4.1.11591.4.11");
/// N = 16384 and r = 8, in DER. `openssl` will not spend the memory for much more.
const OPENSSL_SCRYPT_COST: &[u8] = &[2, 2, 0x40, 0, 2, 1, 8];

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

type Der = Zeroizing<Vec<u8>>;

const MAKE_ONE: &str =
    "To make a key, run: (umask 077; openssl genpkey -algorithm ed25519 -out key.pem)";
const COPY_IT: &str =
    "is encrypted. Make a plain copy that only you can read, and give that instead.";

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
    Encrypted,
    /// With scrypt, at a cost that `openssl` refuses.
    EncryptedByIcp,
    Public,
    Several,
    Kind(String),
    NoCurve,
    Damaged,
}

pub fn load_key(path: &Path) -> Result<Signer, KeyError> {
    let unusable = |why| KeyError::Unusable(path.to_owned(), why);
    let text = file::read_private(path, MAX_KEY_BYTES).map_err(|error| match error.fault {
        Fault::NotText => unusable(Unusable::Binary),
        _ => KeyError::Unread(error),
    })?;
    Signer::new(parse(&text).map_err(unusable)?).map_err(|_| unusable(Unusable::Damaged))
}

/// A new key, and the PEM that holds it.
pub fn throwaway_pem() -> Result<(Signer, Zeroizing<String>), Error> {
    let seed = Zeroizing::new(chaingate_core::random::<32>()?);
    let key = k256::SecretKey::from_slice(seed.as_slice()).map_err(Error::internal)?;
    let pem = pkcs8::EncodePrivateKey::to_pkcs8_pem(&key, pkcs8::LineEnding::LF);
    let signer = Signer::new(Arc::new(Secp256k1Identity::from_private_key(key)))?;
    Ok((signer, pem.map_err(Error::internal)?))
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
        (Some(("ENCRYPTED PRIVATE KEY", der)), _) => {
            let holds = |part: &[u8]| der.windows(part.len()).any(|bytes| bytes == part);
            let by_icp = holds(SCRYPT.as_bytes()) && !holds(OPENSSL_SCRYPT_COST);
            Err(if by_icp {
                Unusable::EncryptedByIcp
            } else {
                Unusable::Encrypted
            })
        }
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
        let name = shell_word(Path::new(path.file_stem().unwrap_or_default()));
        match self {
            Self::Encrypted => format!("{COPY_IT} Run: (umask 077; openssl pkey -in {key} -out {plain})"),
            Self::EncryptedByIcp => format!("{COPY_IT} Run: (umask 077; icp identity export {name} > key.pem)"),
            Self::Binary => "is binary, not PEM. If dfx encrypted it, run: (umask 077; dfx identity export NAME > key.pem)".to_owned(),
            Self::NotPem => format!("holds no PEM private key. {MAKE_ONE}"),
            Self::Public => "holds a public key or a certificate. Give the file with the private key.".to_owned(),
            Self::Several => "holds more than one private key. Keep the one that should sign.".to_owned(),
            Self::Kind(kind) => format!("holds a key of the kind {kind}. Only Ed25519, secp256k1 and P-256 keys can sign. {MAKE_ONE}"),
            Self::NoCurve => "does not name its key's curve, and each would give another principal. Export the key again, as PKCS#8 with a named curve.".to_owned(),
            Self::Damaged => "is damaged: its key does not decode, or does not match its public half. Copy or export it again.".to_owned(),
        }
    }
}
