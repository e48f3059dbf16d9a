//! A JSON ABI, wherever a tool has put it. One bad entry costs only itself.
//!
//! alloy's own types refuse what hand-cut ABIs and old compilers leave out: `type`, `outputs` and `anonymous`.

use chaingate_core::Json;

use super::error::{DocumentError, EntryError};
use super::human;
use super::types::{Entry, Kind, Mutability, Param, Parsed, Type};

pub fn parse(text: &str) -> Result<Vec<Parsed>, DocumentError> {
    let read = |text: &str| serde_json::from_str::<Json>(text).map_err(DocumentError::NotJson);
    let mut document = read(text)?;
    if document["status"] == "0" {
        let said = document["result"].as_str().unwrap_or_default();
        return Err(DocumentError::ExplorerError(said.to_owned()));
    }
    let places = ["/abi", "/output/abi", "/result/0/ABI", "/result"];
    if let Some(inner) = places
        .into_iter()
        .find_map(|place| document.pointer_mut(place).map(Json::take))
    {
        document = inner.as_str().map(read).transpose()?.unwrap_or(inner);
    }
    let entries = document.as_array().ok_or(DocumentError::NoAbi)?;

    let mut parsed = human::parse(entries.iter().filter_map(Json::as_str));
    for json in entries.iter().filter(|json| !json.is_string()) {
        let named = |why| (name_of(json).to_owned(), why);
        parsed.extend(entry(json).map_err(named).transpose());
    }
    Ok(parsed)
}

/// `None` for the kinds that cannot be called by name.
fn entry(json: &Json) -> Result<Option<Entry>, EntryError> {
    let kind = match json["type"].as_str() {
        // Old compilers left the type of a function out.
        None | Some("function") => Kind::Function(mutability(json)?),
        Some("event") => Kind::Event {
            anonymous: json["anonymous"] == true,
        },
        Some("error") => Kind::Error,
        Some("constructor" | "fallback" | "receive") => return Ok(None),
        Some(other) => {
            return Err(EntryError::Kind(other.to_owned()));
        }
    };
    let (inputs, outputs) = (params(&json["inputs"])?, params(&json["outputs"])?);
    Entry::new(kind, name_of(json), inputs, outputs).map(Some)
}

fn mutability(json: &Json) -> Result<Mutability, EntryError> {
    let (is_constant, is_payable) = (json["constant"] == true, json["payable"] == true);
    match (json["stateMutability"].as_str(), is_constant, is_payable) {
        (Some("view" | "pure"), ..) | (None, true, false) => Ok(Mutability::View),
        (Some("payable"), ..) | (None, false, true) => Ok(Mutability::Payable),
        (Some("nonpayable"), ..) | (None, false, false) => Ok(Mutability::NonPayable),
        _ => Err(EntryError::Mutability),
    }
}

/// The JSON parser bounds the depth.
fn params(json: &Json) -> Result<Vec<Param>, EntryError> {
    let param = |json: &Json| {
        let written = json["type"].as_str().ok_or(EntryError::NoType)?;
        let is_tuple = written.split('[').next() == Some("tuple");
        let members = is_tuple.then(|| params(&json["components"])).transpose()?;
        // Some tools write a tuple as its signature does.
        let ty = match written.starts_with('(') || written.starts_with("tuple(") {
            true => human::parse_type(written)?,
            false => Type::parse(written, members)?,
        };
        Ok(Param::new(name_of(json), ty, json["indexed"] == true))
    };
    match json {
        Json::Null => Ok(Vec::new()),
        Json::Array(list) => list.iter().map(param).collect(),
        _ => Err(EntryError::NotAList),
    }
}

fn name_of(json: &Json) -> &str {
    json["name"].as_str().unwrap_or_default()
}
