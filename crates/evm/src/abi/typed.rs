//! EIP-712 data. It is read as any arguments are, and alloy hashes only what that reading wrote out again, so what is
//! shown is what is signed.

use std::collections::{BTreeMap, HashSet};

use alloy_dyn_abi::TypedData;
use alloy_primitives::B256;
use chaingate_core::shape::{Field, Params, Value};
use chaingate_core::{Code, Error, Json, JsonObject, Names, Result, untrusted};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::methods::Arena;
use super::types::{MAX_NESTING, Param, Type, is_identifier};

const DOMAIN: &str = "EIP712Domain";
/// In the standard's order.
const DOMAIN_FIELDS: [(&str, &str); 5] = [
    ("name", "string"),
    ("version", "string"),
    ("chainId", "uint256"),
    ("verifyingContract", "address"),
    ("salt", "bytes32"),
];
/// A few types that each hold the next one twice stand for a great many.
const MAX_MEMBERS: usize = 1_000;

type Types = BTreeMap<String, Vec<Member>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Given {
    domain: JsonObject,
    types: Types,
    primary_type: String,
    message: JsonObject,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Member {
    name: String,
    r#type: String,
}

#[derive(Debug)]
pub struct TypedMessage {
    /// In canonical form, as `eth_signTypedData_v4` takes it.
    pub json: Json,
    /// The primary type with those that it holds, as the standard's `encodeType` writes it.
    pub type_text: String,
    pub separator: B256,
    pub digest: B256,
    /// The message and then the domain.
    pub params: [Param; 2],
    pub values: Vec<Value>,
}

impl TypedMessage {
    pub fn read(json: &Json, names: &Names) -> Result<Self> {
        let mut given: Given = untrusted::parse_json(&json.to_string()).map_err(|cause| {
            invalid(format!(
                "{cause} Give {{domain, types, primaryType, message}}. A bare hash is never signed."
            ))
        })?;
        given.domain.retain(|_, value| !value.is_null());
        let present = DOMAIN_FIELDS
            .iter()
            .filter(|it| given.domain.contains_key(it.0));
        let standard = Vec::from_iter(present.map(|(name, ty)| Member {
            name: (*name).to_owned(),
            r#type: (*ty).to_owned(),
        }));
        if given
            .types
            .insert(DOMAIN.to_owned(), standard.clone())
            .is_some_and(|own| own != standard)
            || given.primary_type == DOMAIN
        {
            return Err(invalid(format!(
                "{DOMAIN} must have the domain's own fields, in the standard's order, and is no primaryType. It may be left out."
            )));
        }
        if !given.types.contains_key(&given.primary_type) {
            return Err(invalid(format!(
                "primaryType {} is not among its types.",
                untrusted::name(&given.primary_type)
            )));
        }

        let mut expansion = Expansion {
            given: &given.types,
            used: Types::new(),
            members: 0,
        };
        let params = [
            Param::new("message", expansion.of(&given.primary_type, 0)?, false),
            Param::new("domain", expansion.of(DOMAIN, 0)?, false),
        ];
        let mut arena = Arena::default();
        let fields = Params::fixed(
            params
                .iter()
                .map(|it| Field::new(&it.name, arena.of(&it.ty)))
                .collect(),
        );
        let (shapes, parts) = (
            arena.finish(),
            [("message", given.message), ("domain", given.domain)],
        );
        let values = fields.read_with(
            names,
            &shapes,
            &parts
                .into_iter()
                .map(|(key, it)| (key.to_owned(), it.into()))
                .collect(),
        )?;

        let mut json = Json::from(fields.write(&shapes, &values)?);
        (json["types"], json["primaryType"]) = (json!(expansion.used), given.primary_type.into());
        // Wallets compare it with their own chain's as a number.
        if let Some(id) = json["domain"]["chainId"]
            .as_str()
            .and_then(|it| it.parse::<u64>().ok())
        {
            json["domain"]["chainId"] = id.into();
        }
        let typed = TypedData::deserialize(&json).map_err(unhashable)?;
        Ok(Self {
            type_text: typed.encode_type().map_err(unhashable)?,
            separator: typed.domain.separator(),
            digest: typed.eip712_signing_hash().map_err(unhashable)?,
            json,
            params,
            values,
        })
    }

    pub fn name(&self) -> &str {
        self.json["primaryType"].as_str().unwrap_or_default()
    }
}

/// What is signed for `payload`, which is a [`TypedMessage`]'s JSON.
pub fn typed_digest(payload: &[u8]) -> Result<B256> {
    let typed: TypedData = serde_json::from_slice(payload).map_err(Error::internal)?;
    typed.eip712_signing_hash().map_err(Error::internal)
}

/// Turns named structs into tuples.
struct Expansion<'a> {
    given: &'a Types,
    used: Types,
    members: usize,
}

impl Expansion<'_> {
    fn of(&mut self, written: &str, depth: usize) -> Result<Type> {
        let refusal = |why: &str| invalid(format!("the type {} {why}", untrusted::name(written)));
        let (name, given) = (written.split('[').next().unwrap_or_default(), self.given);
        let elementary = Type::parse(name, None)
            .ok()
            .filter(|it| it.to_string() == name && *it != Type::Function);
        let members = match (given.get(name), elementary) {
            (None, Some(_)) => None,
            (Some(members), None) if is_identifier(name) => Some(members),
            _ => {
                return Err(refusal(
                    "must be one of the standard's or one of `types`, and not both.",
                ));
            }
        };
        let mut params = None;
        if let Some(members) = members {
            self.members += members.len();
            if depth == MAX_NESTING || self.members > MAX_MEMBERS {
                let message = format!(
                    "its types hold themselves, nest over {MAX_NESTING} deep, or come to over {MAX_MEMBERS} members. Nobody could check that."
                );
                return Err(Error::new(Code::LimitExceeded, message));
            }
            let mut seen = HashSet::new();
            if !members
                .iter()
                .all(|it| is_identifier(&it.name) && seen.insert(&it.name))
            {
                return Err(refusal(
                    "must give each member a name of its own, of letters, digits and `_`.",
                ));
            }
            self.used.insert(name.to_owned(), members.clone());
            let each = members
                .iter()
                .map(|it| Ok(Param::new(&it.name, self.of(&it.r#type, depth + 1)?, false)));
            params = Some(each.collect::<Result<_>>()?);
        }
        Type::parse(written, params).map_err(|cause| refusal(&format!("cannot be used: {cause}")))
    }
}

fn invalid(message: String) -> Error {
    Error::new(Code::InvalidArgument, message)
}

fn unhashable(cause: impl ToString) -> Error {
    invalid(format!(
        "it is not EIP-712 data: {}",
        untrusted::sentence(&cause.to_string())
    ))
}
