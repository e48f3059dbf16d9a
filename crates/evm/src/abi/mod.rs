//! Solidity ABIs: reading them in every usual shape, and values to and from the wire.
//!
//! alloy encodes. Decoding is ours, because alloy's takes dirty padding and lets a small reply
//! grow without bound.

mod decode;
mod encode;
mod error;
mod human;
mod json;
mod log;
mod methods;
mod revert;
#[cfg(test)]
mod tests;
mod typed;
mod types;

use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;

use alloy_primitives::{B256, keccak256};
use chaingate_core::{Code, Error, Result, file, untrusted};

pub use decode::{decode, decode_reply};
pub use encode::{encode, topic};
pub use log::Log;
pub use methods::{ADDRESS, Arena, read_address};
pub use typed::{TypedMessage, typed_digest};
use types::MAX_ENTRIES;
pub use types::{Entry, Kind, Mutability, Param, Type};

const MAX_ABI_BYTES: usize = 16 * 1024 * 1024;

const BUILT_IN: [(&str, &[&str]); 4] = [
    ("erc20", &[ERC20]),
    ("erc721", &[include_str!("builtin/erc721.abi")]),
    ("erc1155", &[include_str!("builtin/erc1155.abi")]),
    ("erc4626", &[ERC20, include_str!("builtin/erc4626.abi")]),
];
const ERC20: &str = include_str!("builtin/erc20.abi");

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AbiSource {
    BuiltIn(&'static str),
    File(PathBuf),
}

impl AbiSource {
    pub fn built_in(name: &str) -> Option<Self> {
        let found = BUILT_IN.iter().find(|(own, _)| *own == name);
        found.map(|(name, _)| Self::BuiltIn(name))
    }

    pub fn load(&self) -> Result<Abi> {
        let text = match self {
            Self::BuiltIn(name) => BUILT_IN
                .iter()
                .filter(|(own, _)| own == name)
                .map(|(_, parts)| parts.concat())
                .collect(),
            Self::File(path) => file::read_text(path, MAX_ABI_BYTES)
                .map_err(|error| Error::new(Code::InterfaceUnavailable, error.to_string()))?,
        };
        Abi::parse(&text).map_err(|error| error.about(self))
    }
}

impl fmt::Display for AbiSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn(name) => write!(f, "the built-in {name} ABI"),
            Self::File(path) => write!(f, "the file {}", untrusted::literal(&file::shown(path))),
        }
    }
}

#[derive(Debug)]
pub struct Abi {
    entries: Vec<Entry>,
    /// Each entry that cannot be supported, and why.
    pub skipped: Vec<String>,
}

impl Abi {
    pub fn parse(text: &str) -> Result<Self> {
        let parsed = match text.trim_start().starts_with(['[', '{']) {
            true => json::parse(text)
                .map_err(|cause| Error::new(Code::InterfaceUnavailable, cause.to_string()))?,
            false => human::parse(text.split(['\n', '\r'])),
        };
        if parsed.len() > MAX_ENTRIES {
            let message = format!("it has over {MAX_ENTRIES} entries. Keep those that are needed.");
            return Err(Error::new(Code::LimitExceeded, message));
        }

        let mut abi = Self {
            entries: Vec::new(),
            skipped: Vec::new(),
        };
        let mut seen = HashSet::new();
        for entry in parsed {
            match entry {
                Ok(entry) if seen.insert((entry.keyword(), entry.signature())) => {
                    abi.entries.push(entry)
                }
                Ok(_) => {}
                Err((name, why)) => abi
                    .skipped
                    .push(format!("{}: {why}", untrusted::name(&name))),
            }
        }
        if abi.entries.is_empty() {
            let why = abi.skipped.first().map_or(String::new(), |first| {
                format!(" (the first is skipped, {first})")
            });
            let message = format!(
                "it has no usable function or event{why}. Give a JSON ABI, an artifact, or one signature a line."
            );
            return Err(Error::new(Code::InterfaceUnavailable, message));
        }
        Ok(abi)
    }

    /// Of what the entries say, so that reformatting the file or recompiling around it changes nothing.
    /// Pins hold it, so how it is made may never change.
    pub fn hash(&self) -> B256 {
        let mut declarations: Vec<_> = self.entries.iter().map(Entry::to_string).collect();
        declarations.sort();
        keccak256(declarations.join("\n"))
    }

    pub fn functions(&self) -> impl Iterator<Item = &Entry> {
        let entries = self.entries.iter();
        entries.filter(|entry| matches!(entry.kind, Kind::Function(_)))
    }

    pub fn events(&self) -> impl Iterator<Item = &Entry> {
        let entries = self.entries.iter();
        entries.filter(|entry| matches!(entry.kind, Kind::Event { .. }))
    }

    pub fn error_name(&self, selector: [u8; 4]) -> Option<&str> {
        Some(&self.errors(selector).next()?.name)
    }

    fn errors(&self, selector: [u8; 4]) -> impl Iterator<Item = &Entry> {
        let entries = self.entries.iter();
        entries.filter(move |it| it.kind == Kind::Error && it.hash().starts_with(&selector))
    }

    pub fn function(&self, signature: &str) -> Option<&Entry> {
        self.functions()
            .find(|function| function.signature() == signature)
    }
}
