//! The fifteen tools.

mod arguments;
mod launch;
mod list_tokens;
mod migrate;
mod network;
mod platforms;
mod quote;
mod register;
mod token;
mod trade;
mod withdraw;

use chaingate_venue::tool::Tool;

use crate::Arcnow;

pub fn all() -> Vec<Tool<Arcnow>> {
    vec![
        network::network(),
        network::quote_tokens(),
        list_tokens::tool(),
        token::tool(),
        quote::buy(),
        quote::sell(),
        quote::launch(),
        platforms::one(),
        platforms::list(),
        launch::tool(),
        trade::buy(),
        trade::sell(),
        migrate::tool(),
        withdraw::tool(),
        register::tool(),
    ]
}
