//! The config file. An unknown key or a malformed value stops the start.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use toml_edit::{Document, Value};

use super::flags::{Entry, canister_id, check_name, existing_file};
use super::section::{Section, Source};
use crate::approval::Approve;
use crate::base::amount::Decimal;
use crate::base::{file, foreign};
use crate::ic::{Listing, Rules};

const MOST_CONFIG_BYTES: usize = 1024 * 1024;

#[derive(Debug, Default)]
pub struct ConfigFile {
    pub read_only: bool,
    pub approve: Option<Approve>,
    pub network: Option<String>,
    pub root_key: Option<String>,
    pub identity: Option<PathBuf>,
    pub canisters: Vec<Entry>,
}

impl ConfigFile {
    pub fn network_name(&self) -> &str {
        self.network.as_deref().unwrap_or("ic")
    }

    pub fn load(path: &Path) -> Result<Self, String> {
        let text = file::read_text(path, MOST_CONFIG_BYTES)
            .map_err(|error| format!("the config file {error}"))?;
        let source = Source { path, text: &text };
        let document = Document::parse(text.as_str()).map_err(|error| {
            source.fault(
                error.span(),
                format_args!(
                    "this is not TOML ({}). Check its quotes and brackets.",
                    foreign::visible(error.message())
                ),
            )
        })?;
        let root = Section::root(source, document.as_table()).only(&[
            "read_only",
            "approve",
            "ic",
            "canisters",
        ])?;

        let place = |text| {
            Approve::from_str(text, false)
                .map_err(|_| r#"expected "auto", "form", "page" or "none"."#.to_owned())
        };
        let mut config = Self {
            read_only: root.flag("read_only")?,
            approve: root.text("approve", place)?,
            ..Self::default()
        };
        if let Some(ic) = root.section("ic")? {
            config.read_ic(&ic.only(&["network", "root_key", "identity"])?)?;
        }
        if let Some(canisters) = root.section("canisters")? {
            for name in canisters.keys() {
                check_name(name).map_err(|problem| canisters.fault(name, problem))?;
                if let Some(section) = canisters.section(name)? {
                    config.read_canister(name, section)?;
                }
            }
        }
        Ok(config)
    }

    fn read_ic(&mut self, ic: &Section<'_>) -> Result<(), String> {
        let owned = |text: &str| Ok(text.to_owned());
        self.identity = ic.text("identity", |path| ic.source.resolve(path))?;
        self.root_key = ic.text("root_key", |key| {
            crate::ic::parse_root_key(key).and(owned(key))
        })?;
        self.network = ic.text("network", owned)?;
        super::network(self.network_name(), self.root_key.as_deref())
            .map(drop)
            .map_err(|problem| ic.fault("network", problem))
    }

    fn read_canister(&mut self, name: &str, section: Section<'_>) -> Result<(), String> {
        let section = section.only(&[
            "id",
            "did",
            "module_hash",
            "methods",
            "limits",
            "approval",
            "allow_unlimited",
        ])?;
        let id = section
            .text("id", canister_id)?
            .ok_or_else(|| section.fault("id", "it is missing. Add id = \"...\"."))?;
        if let Some((other, _)) = self.canisters.iter().find(|(other, _)| other.id == id) {
            return Err(section.fault(
                "id",
                format_args!("{} has this id too. List each canister once.", other.name),
            ));
        }

        let mut rules = Rules {
            source: section.source.path.to_owned(),
            module_hash: section.text("module_hash", module_hash)?,
            allow_unlimited: section.flag("allow_unlimited")?,
            ..Rules::default()
        };
        if let Some(limits) = section.section("limits")? {
            let limits = limits.only(&["per_call", "per_day", "recipients"])?;
            rules.per_call = limits.value("per_call", whole_tokens)?;
            rules.per_day = limits.value("per_day", whole_tokens)?;
            rules.recipients =
                limits.texts("recipients", |text| Ok((text.to_owned(), text.parse()?)))?;
        }
        let listing = Listing {
            methods: section.texts("methods", |pattern| Ok(pattern.to_owned()))?,
            within_limits: section
                .text("approval", |approval| is_within_limits(approval, &rules))?
                .unwrap_or(false),
            rules,
            ..Listing::new(name.to_owned(), id)
        };
        let did = section.text("did", |path| existing_file(section.source.resolve(path)?))?;
        self.canisters.push((listing, did));
        Ok(())
    }
}

fn module_hash(text: &str) -> Result<Vec<u8>, String> {
    let hash = hex::decode(text.strip_prefix("0x").unwrap_or(text))
        .ok()
        .filter(|hash| hash.len() == 32);
    hash.ok_or("expected 64 hex digits, as list_methods shows them.".to_owned())
}

fn whole_tokens(value: &Value) -> Result<Decimal, String> {
    let tokens = match value {
        Value::String(text) => Decimal::parse(text.value().trim()),
        Value::Integer(number) => Decimal::parse(&number.value().to_string()),
        Value::Float(_) => {
            return Err("a TOML float is not exact. Put it in quotes, as in \"1.5\".".to_owned());
        }
        _ => None,
    };
    tokens.ok_or("expected whole tokens, as in \"1500.5\": digits and one point, with no comma, sign or symbol.".to_owned())
}

fn is_within_limits(approval: &str, rules: &Rules) -> Result<bool, String> {
    let needs = [
        ("limits.per_call", rules.per_call.is_some()),
        ("limits.per_day", rules.per_day.is_some()),
        ("limits.recipients", rules.recipients.is_some()),
        ("module_hash", rules.module_hash.is_some()),
    ];
    let missing: Vec<_> = needs
        .into_iter()
        .filter(|(_, given)| !given)
        .map(|(key, _)| key)
        .collect();
    match approval {
        "ask" => Ok(false),
        "within-limits" if missing.is_empty() => Ok(true),
        "within-limits" => Err(format!(
            "\"within-limits\" needs all three limits and a pin. Add {}.",
            missing.join(", ")
        )),
        _ => Err(r#"expected "ask" or "within-limits"."#.to_owned()),
    }
}
