//! Putting our entry into a client's file. All else stays to the byte, and so do keys that someone
//! has added to the entry, unless they would let a fault of ours stop the client.

use anyhow::{Context, Result, anyhow, bail};
use chaingate_core::{Json, untrusted};
use chaingate_settings::edit::{changed, set, table_at};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use toml_edit::Value;

use super::Client;

pub const NAME: &str = "chaingate";

/// JSON with comments and trailing commas, as editors read it, and nothing looser.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub fn with_entry(client: Client, text: &str, entry: &Json) -> Result<String> {
    let keys = entry.as_object().into_iter().flatten();
    if client == Client::Codex {
        return changed(text, |document| {
            let table = table_at(document, &[client.group(), NAME])?;
            refuse_if_remote(|key| table.contains_key(key))?;
            // Codex does not start at all while a required server fails.
            if table.get("required").and_then(|old| old.as_bool()) == Some(true) {
                set(table, "required", None);
            }
            for (key, value) in keys {
                if !is_longer(table.get(key).and_then(|old| old.as_integer()), value) {
                    set(table, key, Some(toml_value(value)));
                }
            }
            Ok(())
        });
    }

    let root = CstRootNode::parse(text, &JSONC).map_err(|it| untrusted::visible(&it.to_string()));
    let root = root.map_err(|cause| anyhow!("it is not JSON ({cause})."))?;
    let object = root.object_value_or_create();
    let mut object = object.context("it is not a JSON object.")?;
    for key in [client.group(), NAME] {
        let names = object.properties().into_iter();
        let names = names.filter_map(|it| it.name()?.decoded_value().ok());
        // Clients read the last of two equal keys, and this would change the first.
        if names.filter(|name| name == key).count() > 1 {
            bail!("it has the key {key} twice.");
        }
        object = object
            .object_value_or_create(key)
            .context(format!("its {key} is not an object."))?;
    }
    refuse_if_remote(|key| object.get(key).is_some())?;
    for (key, value) in keys {
        let is_kept = |old: Json| old == *value || is_longer(old.as_i64(), value);
        match object.get(key) {
            Some(old) if old.to_serde_value().is_some_and(is_kept) => {}
            Some(old) => old.set_value(json_value(value)),
            None => drop(object.append(key, json_value(value))),
        }
    }
    Ok(root.to_string())
}

/// A timeout that someone has raised stays.
fn is_longer(theirs: Option<i64>, ours: &Json) -> bool {
    matches!((theirs, ours.as_i64()), (Some(theirs), Some(ours)) if theirs > ours)
}

fn refuse_if_remote(has: impl Fn(&str) -> bool) -> Result<()> {
    match ["url", "httpUrl", "serverUrl"]
        .into_iter()
        .find(|key| has(key))
    {
        Some(key) => {
            bail!("its {NAME} entry has a {key}, so it is a remote server's. Rename that one.")
        }
        None => Ok(()),
    }
}

fn json_value(value: &Json) -> CstInputValue {
    match value {
        Json::Array(items) => CstInputValue::Array(items.iter().map(json_value).collect()),
        Json::String(text) => CstInputValue::String(text.clone()),
        Json::Bool(flag) => CstInputValue::Bool(*flag),
        number => CstInputValue::Number(number.to_string()),
    }
}

fn toml_value(value: &Json) -> Value {
    match value {
        Json::Array(items) => items.iter().map(toml_value).collect(),
        Json::String(text) => text.into(),
        Json::Bool(flag) => (*flag).into(),
        number => number.as_i64().unwrap_or_default().into(),
    }
}
