//! The eleven tools. None takes an address, calldata or text to sign.

mod play;
mod status;
mod trade;

use chaingate_venue::tool::Tool;

use crate::MineSwap;

pub fn all() -> Vec<Tool<MineSwap>> {
    vec![
        status::tool(),
        trade::quote(),
        trade::buy_bg(),
        trade::swap(),
        trade::activate_mine(),
        play::login(),
        play::state(),
        play::mine(),
        play::upgrade(),
        play::expedition(),
        play::claim(),
    ]
}
