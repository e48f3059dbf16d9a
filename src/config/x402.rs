//! The config file's `[x402]`.

use anyhow::{Result, ensure};
use chaingate_http::Endpoint;
use chaingate_settings::Table;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    origins: Vec<String>,
}

pub fn origins(root: &Table<'_>) -> Result<Vec<Endpoint>> {
    let Some(table) = root.table("x402")? else {
        return Ok(Vec::new());
    };
    let keys: Keys = table.parse(&[])?;
    keys.origins
        .iter()
        .map(|it| table.check("origins", origin(it)))
        .collect()
}

fn origin(text: &str) -> Result<Endpoint> {
    let origin: Endpoint = text.trim().parse()?;
    let bare = origin.url().origin().ascii_serialization();
    ensure!(
        origin.url().as_str() == format!("{bare}/") && !bare.contains('*'),
        "an origin is one scheme, host and port, with no path, as in \"https://api.example.com\"."
    );
    ensure!(
        origin.is_secure(),
        "anyone on the way could change the price that {origin} asks. Use https."
    );
    Ok(origin)
}
