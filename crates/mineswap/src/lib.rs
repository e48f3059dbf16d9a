//! MineSwap on Base: an agent buys BG, burns it for a Gold Mine, logs in to the game and plays.
//!
//! No tool argument, quote or server text is trusted. A quote's calldata is decoded and held to what
//! was asked for, its price to one that we read from the chain ourselves, and only typed fields that
//! we pick reach the agent.

mod abi;
mod activation;
mod calldata;
mod codes;
mod commands;
mod config;
mod curated;
mod form;
#[cfg(any(test, feature = "testing"))]
pub mod fuzz;
mod game;
mod login;
mod owner;
mod pins;
mod plugin;
mod policy;
mod price;
mod quote;
mod revert;
mod revocation;
mod rules;
mod settings;
mod swap;
#[cfg(test)]
mod tests;
mod tools;
mod usd;
mod verify;
mod wallet;
mod web;

use std::sync::Arc;

use chaingate_evm::curated::Caller;
use chaingate_guard::Guard;
use tokio::sync::OnceCell;

use game::Game;
use pins::Pins;
use settings::Settings;
use web::Web;

pub use plugin::MineSwapPlugin;

struct MineSwap {
    settings: Settings,
    caller: Caller,
    guard: Guard,
    quotes: Web,
    game: Arc<Game>,
    /// Set once every pin has held.
    verified: OnceCell<pins::Report>,
}

impl MineSwap {
    fn new(settings: Settings, guard: Guard) -> Self {
        let origin = &settings.pins.game_origin;
        let game = settings
            .game
            .get_or_init(|| Arc::new(Game::new(origin.clone())));
        Self {
            caller: settings.caller(),
            quotes: Web::new("The quote server", settings.pins.quote_origin.clone()),
            game: Arc::clone(game),
            verified: OnceCell::new(),
            settings,
            guard,
        }
    }

    fn pins(&self) -> &Arc<Pins> {
        &self.settings.pins
    }
}
