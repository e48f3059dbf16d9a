//! Why an ABI, one of its entries, an address or a reply is refused.

use chaingate_core::untrusted::{name, sentence};

#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error("it is not JSON ({0}). Save it again, whole.")]
    NotJson(serde_json::Error),
    #[error("it is an explorer's error, not an ABI: {}. Fetch the ABI again.", sentence(.0))]
    ExplorerError(String),
    #[error("it is JSON with no ABI in it. Give an array of entries, or an artifact with `abi`.")]
    NoAbi,
}

/// It costs only its own entry.
#[derive(Debug, thiserror::Error)]
pub enum EntryError {
    #[error("{} is not understood", name(.0))]
    NotUnderstood(String),
    #[error("entries of the type {} are not supported", name(.0))]
    Kind(String),
    #[error("the type {} is not supported", name(.0))]
    Type(String),
    #[error("it is not a function, an event or an error")]
    NoKind,
    #[error("its name is not an identifier")]
    Name,
    #[error("it is both view and payable")]
    ViewAndPayable,
    #[error("its mutability is unknown or contradictory")]
    Mutability,
    #[error("it has no list of parameters")]
    NoParameters,
    #[error("its parameters are not a list")]
    NotAList,
    #[error("a parameter has no type")]
    NoType,
    #[error("a bracket is not closed")]
    OpenBracket,
    #[error("a tuple has no members")]
    EmptyTuple,
    #[error("a type is too deep or too large")]
    TypeTooLarge,
    #[error("its types are too large")]
    TooLarge,
}

#[derive(Debug, thiserror::Error)]
pub enum AddressError {
    #[error("expected an address: 0x and 40 hex digits.")]
    Malformed,
    #[error("this address's checksum is wrong. Copy it again.")]
    Checksum,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("it is longer than its types")]
    Long,
    #[error("it is shorter than its types")]
    Short,
    #[error("its parts overlap")]
    Overlap,
    #[error("a length or an offset points outside it")]
    Outside,
    #[error("it holds over 500,000 values")]
    TooMany,
    #[error("a string is not UTF-8")]
    NotUtf8,
    #[error("a bool is neither 0 nor 1")]
    NotBool,
    #[error("a value is out of its type's range")]
    Range,
    #[error("its padding is not zero")]
    Padding,
}
