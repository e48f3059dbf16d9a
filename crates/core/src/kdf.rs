//! The most that a key file may ask to have spent on its password.

/// Four times the cost that geth writes.
const MAX_SCRYPT_WORK: u64 = 4 * 262_144 * 8;
const MAX_PBKDF2_ROUNDS: u32 = 10_000_000;

pub fn affords_scrypt(n: u64, r: u32, p: u32) -> bool {
    n.saturating_mul(r.into()).saturating_mul(p.into()) <= MAX_SCRYPT_WORK
}

pub fn affords_pbkdf2(rounds: u32) -> bool {
    rounds <= MAX_PBKDF2_ROUNDS
}
