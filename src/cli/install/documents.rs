//! Putting our entry into a client's file. All else stays to the byte, and so do keys that someone
//! has added to the entry, unless they would let a fault of ours stop the client.

use anyhow::{Context, Result, anyhow, bail};
use chaingate_core::{Json, untrusted};
use chaingate_settings::edit::{changed, set, table_at};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use toml_edit::Value;

use super::clients::Client;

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
                let is_kept = is_longer(table.get(key).and_then(|old| old.as_integer()), value);
                match table
                    .get_mut(key)
                    .and_then(|it| it.as_array_mut())
                    .filter(|_| key == "env_vars")
                {
                    Some(theirs) => {
                        let ours = value
                            .as_array()
                            .into_iter()
                            .flatten()
                            .filter_map(Json::as_str);
                        let new = Vec::from_iter(
                            ours.filter(|name| theirs.iter().all(|it| it.as_str() != Some(name))),
                        );
                        theirs.extend(new);
                    }
                    None if is_kept => {}
                    None => set(table, key, Some(toml_value(value))),
                }
            }
            Ok(())
        });
    }

    let (root, object) = object_at(text, &[client.group(), NAME])?;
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

/// Our entry, if there is one.
pub fn entry_in(client: Client, text: &str) -> Result<Option<Json>> {
    let all: Json = match client {
        Client::Codex => toml::from_str(text)
            .map_err(|it| anyhow!("it is not TOML ({}).", untrusted::one_line(it.message())))?,
        _ => object_at(text, &[])?.1.to_serde_value().unwrap_or_default(),
    };
    Ok(all[client.group()].get(NAME).cloned())
}

/// Adds to the list under `key` in the object `outer` each of `items` that it lacks.
pub fn with_items(text: &str, [outer, key]: [&str; 2], items: &[String]) -> Result<String> {
    let (root, object) = object_at(text, &[outer])?;
    let list = object
        .array_value_or_create(key)
        .context(format!("its {key} is not a list."))?;
    let there = Vec::from_iter(list.elements().iter().filter_map(|it| it.to_serde_value()));
    for item in items
        .iter()
        .filter(|item| there.iter().all(|it| it != *item))
    {
        list.append(CstInputValue::String(item.clone()));
    }
    Ok(root.to_string())
}

/// Makes what is missing on the way.
fn object_at(text: &str, keys: &[&str]) -> Result<(CstRootNode, CstObject)> {
    let root = CstRootNode::parse(text, &JSONC).map_err(|it| untrusted::one_line(&it.to_string()));
    let root = root.map_err(|cause| anyhow!("it is not JSON ({cause})."))?;
    let object = root.object_value_or_create();
    let mut object = object.context("it is not a JSON object.")?;
    for &key in keys {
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
    Ok((root, object))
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
