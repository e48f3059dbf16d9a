//! Key files, as they are and as the DER inside a PEM block, which base64 would hide from the fuzzer.

use chaingate_core::fuzz::{DIVIDER, assert_printable, file_of, text_and_bytes};
use data_encoding::BASE64;
use pkcs8::EncodePrivateKey;

use crate::Pem;

pub fn key(input: &[u8]) -> bool {
    let pem = match text_and_bytes(input) {
        Some((label, der)) if !der.is_empty() => pem(label, der),
        _ => input.to_vec(),
    };
    let loaded = Pem::read(file_of(&pem).path()).and_then(|it| it.signer());
    loaded
        .inspect_err(|cause| assert_printable(&format!("{cause:#}")))
        .is_ok()
}

fn pem(label: &str, der: &[u8]) -> Vec<u8> {
    let body = BASE64.encode(der);
    format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n").into()
}

pub fn key_seeds() -> Vec<Vec<u8>> {
    let seed = [7; 32];
    let ed25519 = hex::decode("302e020100300506032b657004220420").expect("hex");
    let ed25519 = [&ed25519[..], &seed].concat();
    let k256 = k256::SecretKey::from_slice(&seed).expect("a scalar");
    let p256 = p256::SecretKey::from_slice(&seed).expect("a scalar");
    let pkcs8 = [k256.to_pkcs8_der(), p256.to_pkcs8_der()].map(|der| der.expect("a key"));
    let labelled = |der: &[u8]| [b"PRIVATE KEY", &[DIVIDER][..], der].concat();
    let secp256k1_oid = hex::decode("06052b8104000a").expect("hex");
    vec![
        labelled(&ed25519),
        labelled(pkcs8[0].as_bytes()),
        labelled(pkcs8[1].as_bytes()),
        [
            pem("EC PARAMETERS", &secp256k1_oid),
            pem("EC PRIVATE KEY", &k256.to_sec1_der().expect("a key")),
        ]
        .concat(),
    ]
}
