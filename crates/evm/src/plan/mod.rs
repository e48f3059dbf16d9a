//! From a call to a plan: its price, its spends, and what a person is shown.

pub mod ahead;
pub mod bounded;
pub mod exact;
pub mod fees;
pub mod prepare;
pub mod quote;
pub mod spends;
pub mod surcharge;
pub mod view;
