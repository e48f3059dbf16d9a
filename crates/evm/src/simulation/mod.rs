//! What a transaction would do to the wallet, found out before it is signed.

pub mod bounds;
pub mod effects;
pub mod intent;
pub mod pools;
pub mod prober;
pub mod safe;
pub mod simulator;
pub mod transfers;
pub mod watch;
