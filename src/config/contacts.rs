//! The config file's `[contacts]`: the operator's names for people's addresses.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use chaingate_core::Names;
use chaingate_evm::read_address;
use chaingate_ic::contact_text;
use chaingate_settings::Table;
use serde::Deserialize;

use super::names::check_name;

/// An approval marks addresses with these.
const RESERVED: [&str; 2] = ["you", "nobody"];

#[derive(Clone, Default)]
pub struct Contacts {
    pub evm: Names,
    pub ic: Names,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected an address in quotes, or a list with one for each chain."
)]
enum Addresses {
    One(String),
    Each(Vec<String>),
}

impl Contacts {
    pub fn read(root: &Table<'_>) -> Result<Self> {
        let Some(table) = root.table("contacts")? else {
            return Ok(Self::default());
        };
        let (mut evm, mut ic) = (Vec::new(), Vec::new());
        for (name, addresses) in table.parse::<BTreeMap<String, Addresses>>(&[])? {
            table.check(&name, check_contact(&name))?;
            let addresses = match addresses {
                Addresses::One(one) => vec![one],
                Addresses::Each(each) => each,
            };
            for text in addresses {
                // An account identifier can start with 0x too.
                let (own, address) = match text.to_lowercase().starts_with("0x") && text.len() < 64
                {
                    true => (
                        &mut evm,
                        read_address(&text)
                            .map(|it| it.to_string())
                            .map_err(|it| anyhow!(it)),
                    ),
                    false => (&mut ic, contact_text(&text).map_err(|it| anyhow!(it))),
                };
                if own.last().is_some_and(|(last, _)| *last == name) {
                    return Err(table.fault(
                        &name,
                        "it has two addresses for one chain. Give each a name of its own.",
                    ));
                }
                own.push((name.clone(), table.check(&name, address)?));
            }
        }
        Ok(Self {
            evm: evm.into_iter().collect(),
            ic: ic.into_iter().collect(),
        })
    }
}

fn check_contact(name: &str) -> Result<()> {
    ensure!(
        !RESERVED.contains(&name),
        "an approval uses that word for something else. Choose another name."
    );
    check_name(name)
}
