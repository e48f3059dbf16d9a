//! The human-readable ABI of ethers and viem: one declaration a line. alloy's parser refuses
//! three things that people paste from there: named tuple members, `address payable` and structs.

use std::cell::Cell;
use std::collections::HashMap;

use super::error::EntryError;
use super::types::{Entry, Kind, MAX_ENTRIES, MAX_NESTING, Mutability, Param, Parsed, Type};

/// Structs that each name the next twice would take for ever to spell out.
const MAX_PARAMS: usize = 200_000;
const MODIFIERS: &str =
    "view pure constant payable nonpayable anonymous external public virtual override";

pub fn parse<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<Parsed> {
    let code = |line: &'a str| {
        let code = line.split("//").next().unwrap_or(line).trim();
        code.trim_end_matches([',', ';']).trim_matches(['"', '\''])
    };
    let mut parser = Parser::default();
    let mut declarations = Vec::new();
    for line in lines.map(code).filter(|line| !line.is_empty()) {
        match line
            .strip_prefix("struct ")
            .and_then(|rest| rest.strip_suffix('}')?.split_once('{'))
        {
            Some((name, body)) => drop(parser.structs.insert(name.trim(), body)),
            None => declarations.push(line),
        }
    }
    let named = |line: &str| {
        let entry = parser.entry(line).transpose()?;
        Some(entry.map_err(|why| (line.to_owned(), why)))
    };
    // One past the limit is enough for the ABI to be refused.
    let entries = declarations.into_iter().filter_map(named);
    entries.take(MAX_ENTRIES + 1).collect()
}

/// One type, such as `(address,uint256)[2]`.
pub fn parse_type(text: &str) -> Result<Type, EntryError> {
    Ok(Parser::default().param(text, 0)?.ty)
}

#[derive(Default)]
struct Parser<'a> {
    /// Each struct's members, as written.
    structs: HashMap<&'a str, &'a str>,
    params: Cell<usize>,
}

impl Parser<'_> {
    /// `None` for the kinds that cannot be called by name.
    fn entry(&self, line: &str) -> Result<Option<Entry>, EntryError> {
        let (head, inputs, tail) = bracketed(line)?;
        let (modifiers, outputs) = match tail.split_once("returns") {
            Some((modifiers, returns)) => (modifiers, bracketed(returns)?.1),
            None => (tail, ""),
        };
        let has = |word: &str| modifiers.split_whitespace().any(|it| it == word);
        let is_unknown = |word: &&str| MODIFIERS.split(' ').all(|it| it != *word);
        if let Some(unknown) = modifiers.split_whitespace().find(is_unknown) {
            return Err(EntryError::NotUnderstood(unknown.to_owned()));
        }
        let is_view = has("view") || has("pure") || has("constant");
        let mutability = match (is_view, has("payable")) {
            (true, true) => return Err(EntryError::ViewAndPayable),
            (true, false) => Mutability::View,
            (false, true) => Mutability::Payable,
            (false, false) => Mutability::NonPayable,
        };
        let anonymous = has("anonymous");
        let (kind, name) = match head.split_whitespace().collect::<Vec<_>>()[..] {
            ["constructor" | "fallback" | "receive"] => return Ok(None),
            ["function", name] | [name] => (Kind::Function(mutability), name),
            ["event", name] => (Kind::Event { anonymous }, name),
            ["error", name] => (Kind::Error, name),
            _ => return Err(EntryError::NoKind),
        };
        let (inputs, outputs) = (self.params(inputs, ',', 0)?, self.params(outputs, ',', 0)?);
        Entry::new(kind, name, inputs, outputs).map(Some)
    }

    fn params(&self, list: &str, separator: char, depth: usize) -> Result<Vec<Param>, EntryError> {
        let mut open = 0_usize;
        let outside_brackets = |c| {
            open = (open + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
            open == 0 && c == separator
        };
        let written = list
            .split(outside_brackets)
            .map(str::trim)
            .filter(|param| !param.is_empty());
        written.map(|param| self.param(param, depth)).collect()
    }

    fn param(&self, text: &str, depth: usize) -> Result<Param, EntryError> {
        self.params.update(|count| count + 1);
        if depth > MAX_NESTING || self.params.get() > MAX_PARAMS {
            return Err(EntryError::TypeTooLarge);
        }
        let (ty, rest) = if text.contains('(') {
            let ("" | "tuple", members, rest) = bracketed(text)? else {
                return Err(EntryError::NotUnderstood(text.to_owned()));
            };
            let (suffixes, rest) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
            let (suffixes, rest) = match suffixes.chars().next() {
                Some('[') | None => (suffixes, rest),
                Some(_) => ("", suffixes),
            };
            let members = self.params(members, ',', depth + 1)?;
            (Type::parse(suffixes, Some(members))?, rest.to_owned())
        } else {
            let text = text.replacen("address payable", "address", 1);
            let (written, rest) = text.split_once(char::is_whitespace).unwrap_or((&text, ""));
            let name = written.split('[').next().unwrap_or(written);
            let body = self.structs.get(name);
            let members = body.map(|body| self.params(body, ';', depth + 1));
            (Type::parse(written, members.transpose()?)?, rest.to_owned())
        };
        let words: Vec<_> = rest
            .split_whitespace()
            .filter(|word| !["memory", "calldata", "storage"].contains(word))
            .collect();
        match words[..] {
            [] => Ok(Param::new("", ty, false)),
            ["indexed"] => Ok(Param::new("", ty, true)),
            [name] if super::types::is_identifier(name) => Ok(Param::new(name, ty, false)),
            ["indexed", name] => Ok(Param::new(name, ty, true)),
            _ => Err(EntryError::NotUnderstood(text.to_owned())),
        }
    }
}

/// What is before, inside and after the first pair of round brackets.
fn bracketed(text: &str) -> Result<(&str, &str, &str), EntryError> {
    let (before, rest) = text.split_once('(').ok_or(EntryError::NoParameters)?;
    let mut open = 1_usize;
    let closing = rest.split_once(|c| {
        open = open + usize::from(c == '(') - usize::from(c == ')');
        open == 0
    });
    let (inside, after) = closing.ok_or(EntryError::OpenBracket)?;
    Ok((before.trim(), inside, after))
}
