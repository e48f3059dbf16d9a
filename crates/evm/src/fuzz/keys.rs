//! One file, read as a bare key, as a keystore and as CDP's credentials.

use chaingate_core::fuzz::{assert_printable, file_of};
use chaingate_core::{Json, untrusted};
use data_encoding::BASE64;
use pkcs8::EncodePrivateKey;
use serde_json::json;

use crate::KeySource;
use crate::signer::cdp::Credentials;

/// Their password is "x", and their cost the least.
const KEYSTORES: [&str; 2] = [
    r#"{"version": 3, "crypto": {"kdf": "scrypt", "kdfparams": {"n":2,"r":1,"p":1,"dklen":32,"salt":"00"},
        "cipher": "aes-128-ctr", "cipherparams": {"iv": "00000000000000000000000000000000"},
        "ciphertext": "22b45d7f6d63b579ad0db4cefe0f51abe4f17689babb09bcc12a487e7de2762f",
        "mac": "0588fed712d6f7fd48421faf777151be2034170cd7194c15ba885701bc77517f"}}"#,
    r#"{"version": 3, "crypto": {"kdf": "pbkdf2", "kdfparams": {"c":1,"prf":"hmac-sha256","dklen":32,"salt":"00"},
        "cipher": "aes-128-ctr", "cipherparams": {"iv": "00000000000000000000000000000000"},
        "ciphertext": "8fdde1feba87ba9f8ed0617b0d6d27e3a0be0a75f5c2984bbced1c39c934ed4f",
        "mac": "e68dd1b1f6652bceb9d84525e7fb26fee96388f5587d271587d8ff690db46ffc"}}"#,
];

pub fn key(input: &[u8]) -> bool {
    let (file, password) = (file_of(input), file_of(b"x"));
    let keystore = KeySource::keystore(file.path().into(), password.path().into());
    let mut outcomes = vec![
        KeySource::file(file.path().into()).load().map(drop),
        Credentials::load(Some(file.path())).map(drop),
    ];
    if !is_costly(input) {
        outcomes.push(keystore.load().map(drop));
    }
    let causes = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    causes.for_each(|cause| assert_printable(&format!("{cause:#}")));
    outcomes.iter().any(Result::is_ok)
}

/// A keystore may take seconds to open, by design, and the fuzzer would spend its time there.
fn is_costly(input: &[u8]) -> bool {
    let json: Json = untrusted::parse_json(&String::from_utf8_lossy(input)).unwrap_or_default();
    ["crypto", "Crypto"].into_iter().any(|key| {
        let costs = ["n", "r", "p", "c"].map(|cost| json[key]["kdfparams"][cost].as_u64());
        let work = costs.into_iter().flatten().fold(1, u64::saturating_mul);
        (1_000..=10_000_000).contains(&work)
    })
}

pub fn key_seeds() -> Vec<Vec<u8>> {
    let seed = [7; 32];
    let ed25519 = ed25519_dalek::SigningKey::from_bytes(&seed).to_keypair_bytes();
    let p256 = p256::SecretKey::from_slice(&seed).expect("a scalar");
    let credentials = json!({
        "apiKeyId": "id",
        "apiKeySecret": BASE64.encode(&ed25519),
        "walletSecret": BASE64.encode(p256.to_pkcs8_der().expect("a key").as_bytes()),
    });
    let others = [
        format!("0x{}\n", hex::encode(seed)),
        credentials.to_string(),
    ];
    let seeds = KEYSTORES.map(Vec::from).into_iter();
    seeds.chain(others.map(Vec::from)).collect()
}
