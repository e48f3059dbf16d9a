//! An ABI's entries and types. Every name in them is an identifier, so none needs escaping.

use std::fmt;

use alloy_dyn_abi::DynSolType;
use alloy_json_abi::parser::TypeSpecifier;
use alloy_primitives::{B256, keccak256};

use super::error::EntryError;

pub const MAX_ENTRIES: usize = 5_000;

/// An entry, or its name and why it cannot be supported.
pub type Parsed = Result<Entry, (String, EntryError)>;

/// How deep a type may nest, and how many parts it may have.
pub const MAX_NESTING: usize = 32;
const MAX_PARTS: usize = 2_000;
const MAX_FIXED_LENGTH: usize = 65_536;
const MAX_NAME_CHARS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Address,
    Bool,
    Int {
        signed: bool,
        bits: u16,
    },
    FixedBytes(usize),
    /// An address and a selector, in 24 bytes.
    Function,
    Bytes,
    String,
    /// With its length, if that is fixed.
    Array(Box<Type>, Option<usize>),
    Tuple(Vec<Param>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    /// Empty if it has none.
    pub name: String,
    pub ty: Type,
    pub indexed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub kind: Kind,
    pub name: String,
    pub inputs: Vec<Param>,
    pub outputs: Vec<Param>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Function(Mutability),
    Event { anonymous: bool },
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mutability {
    /// `view` or `pure`.
    View,
    NonPayable,
    Payable,
}

impl Type {
    pub const UINT256: Self = Self::Int {
        signed: false,
        bits: 256,
    };

    /// `written` is a type's name with any array suffixes. For a tuple, `members` stands for the name.
    pub fn parse(written: &str, members: Option<Vec<Param>>) -> Result<Self, EntryError> {
        let unsupported = || EntryError::Type(written.to_owned());
        let (base, suffixes) = written.split_at(written.find('[').unwrap_or(written.len()));
        let mut ty = match members {
            Some(members) if members.is_empty() => return Err(EntryError::EmptyTuple),
            Some(members) => Self::Tuple(members),
            None => Self::elementary(base).ok_or_else(unsupported)?,
        };
        let with_suffixes = format!("bool{suffixes}");
        for size in TypeSpecifier::parse(&with_suffixes)
            .map_err(|_| unsupported())?
            .sizes
        {
            let fixed = size.map(usize::from);
            if fixed > Some(MAX_FIXED_LENGTH) || ty.depth() >= MAX_NESTING {
                return Err(unsupported());
            }
            ty = Self::Array(Box::new(ty), fixed);
        }
        match ty.depth() <= MAX_NESTING && ty.parts() <= MAX_PARTS {
            true => Ok(ty),
            false => Err(EntryError::TypeTooLarge),
        }
    }

    /// alloy knows the valid widths, and that `uint` is `uint256`.
    fn elementary(name: &str) -> Option<Self> {
        let int = |signed, bits: usize| bits.try_into().ok().map(|bits| Self::Int { signed, bits });
        match DynSolType::parse(Some(name).filter(|name| is_identifier(name))?).ok()? {
            DynSolType::Address => Some(Self::Address),
            DynSolType::Bool => Some(Self::Bool),
            DynSolType::Int(bits) => int(true, bits),
            DynSolType::Uint(bits) => int(false, bits),
            DynSolType::FixedBytes(length) => Some(Self::FixedBytes(length)),
            DynSolType::Function => Some(Self::Function),
            DynSolType::Bytes => Some(Self::Bytes),
            DynSolType::String => Some(Self::String),
            _ => None,
        }
    }

    pub fn is_dynamic(&self) -> bool {
        matches!(self, Self::Bytes | Self::String | Self::Array(_, None))
            || self.children().any(Self::is_dynamic)
    }

    /// Whether a topic holds only its hash.
    pub fn is_hashed_in_topics(&self) -> bool {
        matches!(
            self,
            Self::Bytes | Self::String | Self::Array(..) | Self::Tuple(_)
        )
    }

    fn depth(&self) -> usize {
        self.children().map(|it| it.depth() + 1).max().unwrap_or(0)
    }

    fn parts(&self) -> usize {
        1 + self.children().map(Self::parts).sum::<usize>()
    }

    fn children(&self) -> impl Iterator<Item = &Self> {
        let (item, members) = match self {
            Self::Array(item, _) => (Some(&**item), &[][..]),
            Self::Tuple(members) => (None, &members[..]),
            _ => (None, &[][..]),
        };
        item.into_iter().chain(members.iter().map(|it| &it.ty))
    }
}

impl Param {
    pub fn new(name: &str, ty: Type, indexed: bool) -> Self {
        let name = if is_identifier(name) { name } else { "" }.to_owned();
        Self { name, ty, indexed }
    }

    /// Its name, or one from its place.
    pub fn label(&self, at: usize) -> String {
        match self.name.as_str() {
            "" => format!("arg{at}"),
            name => name.to_owned(),
        }
    }
}

impl Entry {
    pub fn new(
        kind: Kind,
        name: &str,
        inputs: Vec<Param>,
        outputs: Vec<Param>,
    ) -> Result<Self, EntryError> {
        if !is_identifier(name) {
            return Err(EntryError::Name);
        }
        let parts = inputs.iter().chain(&outputs).map(|it| it.ty.parts());
        if parts.sum::<usize>() > MAX_PARTS {
            return Err(EntryError::TooLarge);
        }
        Ok(Self {
            kind,
            name: name.to_owned(),
            inputs,
            outputs,
        })
    }

    /// Its identity, as in `transfer(address,uint256)`.
    pub fn signature(&self) -> String {
        format!("{}{}", self.name, List(&self.inputs))
    }

    /// An event's first topic. Its first four bytes are a function's or an error's selector.
    pub fn hash(&self) -> B256 {
        keccak256(self.signature())
    }

    pub fn keyword(&self) -> &'static str {
        match self.kind {
            Kind::Function(_) => "function",
            Kind::Event { .. } => "event",
            Kind::Error => "error",
        }
    }
}

pub fn is_identifier(text: &str) -> bool {
    (1..=MAX_NAME_CHARS).contains(&text.len())
        && !text.starts_with(|c: char| c.is_ascii_digit())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_$".contains(c))
}

/// The whole declaration, in the human-readable form.
impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let modifier = match self.kind {
            Kind::Function(Mutability::View) => " view",
            Kind::Function(Mutability::Payable) => " payable",
            Kind::Event { anonymous: true } => " anonymous",
            _ => "",
        };
        let (keyword, inputs) = (self.keyword(), List(&self.inputs));
        write!(f, "{keyword} {}{inputs:#}{modifier}", self.name)?;
        match self.outputs[..] {
            [] => Ok(()),
            _ => write!(f, " returns {:#}", List(&self.outputs)),
        }
    }
}

/// The canonical name, or with `{:#}` the one with members' names.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address => f.write_str("address"),
            Self::Bool => f.write_str("bool"),
            Self::Int { signed, bits } => write!(f, "{}int{bits}", if *signed { "" } else { "u" }),
            Self::FixedBytes(length) => write!(f, "bytes{length}"),
            Self::Function => f.write_str("function"),
            Self::Bytes => f.write_str("bytes"),
            Self::String => f.write_str("string"),
            Self::Array(item, None) => item.fmt(f).and_then(|()| f.write_str("[]")),
            Self::Array(item, Some(length)) => item.fmt(f).and_then(|()| write!(f, "[{length}]")),
            Self::Tuple(members) => List(members).fmt(f),
        }
    }
}

struct List<'a>(&'a [Param]);

impl fmt::Display for List<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(")?;
        for (at, param) in self.0.iter().enumerate() {
            if at > 0 {
                f.write_str(if f.alternate() { ", " } else { "," })?;
            }
            param.ty.fmt(f)?;
            if f.alternate() && param.indexed {
                f.write_str(" indexed")?;
            }
            if f.alternate() && !param.name.is_empty() {
                write!(f, " {}", param.name)?;
            }
        }
        f.write_str(")")
    }
}
