//! What a transaction would do to the wallet, found out before it is signed.

pub mod bounds;
pub mod effects;
pub mod intent;
pub mod prober;
pub mod safe;
pub mod simulator;
pub mod watch;
