//! Arguments written as Candid text, turned into the JSON that a method's tool takes.
//!
//! Candid's own coercion is not used: it drops a misspelt field, and reads a mistyped option as null.

use std::fmt::Display;
use std::time::Instant;

use candid::types::value::{IDLField, IDLValue};
use candid_parser::grammar::ArgsParser;
use candid_parser::token::{LexicalError, Token, Tokenizer};
use chaingate_core::shape::{MAX_DIGITS, Shape, Shapes};
use chaingate_core::{Code, Error, Json, JsonObject, Result, untrusted};
use chaingate_target::Method;
use serde_json::json;

use super::parse::{MAX_NESTING, Nesting};
use super::source;
use super::stack::on_parser_stack;
use super::types::{Member, Type, TypeId, Types};

const MAX_BYTES: usize = 256 * 1024;

pub async fn arguments(
    types: &Types,
    method: &Method,
    params: &[TypeId],
    text: &str,
) -> Result<JsonObject> {
    if text.len() > MAX_BYTES {
        let message = format!("candid: it is over {} KiB. Give `args`.", MAX_BYTES / 1024);
        return Err(Error::new(Code::LimitExceeded, message));
    }
    let (text, shapes) = (text.to_owned(), &*method.shapes);
    let unread = || malformed("the parser could not read it");
    let values = on_parser_stack(move |deadline| parse(&text, deadline), unread, unread).await?;
    if values.len() > params.len() {
        return Err(invalid(
            "candid",
            format_args!(
                "the method takes {} arguments, not {}",
                params.len(),
                values.len()
            ),
        ));
    }
    let keyed = params
        .iter()
        .zip(&values)
        .enumerate()
        .map(|(at, (id, value))| {
            let key = format!("arg{at}");
            to_json(types, shapes, *id, value, &format!("candid: {key}")).map(|json| (key, json))
        });
    let mut arguments: JsonObject = keyed.collect::<Result<_>>()?;
    // A lone record is given by its fields, one of which may itself be named `arg0`.
    if method.params.record_fields(shapes).is_some()
        && let Some(Json::Object(fields)) = arguments.get_mut("arg0")
    {
        return Ok(std::mem::take(fields));
    }
    Ok(arguments)
}

fn parse(text: &str, deadline: Instant) -> Result<Vec<IDLValue>> {
    let (mut nesting, mut is_a_type) = (Nesting::default(), false);
    let tokens = Tokenizer::new(text).map(|spanned| {
        let (start, token, end) = spanned?;
        let annotates = is_a_type;
        is_a_type = token == Token::Colon || annotates && matches!(token, Token::Opt | Token::Vec);
        let err = match &token {
            _ if Instant::now() > deadline => "it takes too long to read".to_owned(),
            _ if nesting.after(&token) > MAX_NESTING => {
                format!("it is nested over {MAX_NESTING} deep")
            }
            Token::Decimal(digits) | Token::Hex(digits) if digits.len() > MAX_DIGITS => {
                format!("a number has over {MAX_DIGITS} digits")
            }
            // The grammar would coerce the value, which drops fields and takes quadratic time.
            _ if annotates && coerces(&token) => {
                "a record, a variant or `reserved` cannot be an annotation".to_owned()
            }
            // The tokenizer leaves `0X` on, and the grammar would panic.
            Token::Hex(digits) if digits.contains('X') => "hex starts with 0x".to_owned(),
            _ => return Ok((start, token, end)),
        };
        Err(LexicalError {
            err,
            span: start..end,
        })
    });
    let parsed = ArgsParser::new().parse(None, tokens);
    parsed.map(|it| it.args).map_err(|error| {
        let report = candid_parser::Error::from(error).report();
        malformed(match report.labels.first() {
            Some(label) => format!(
                "{} at byte {}",
                untrusted::sentence(&label.message),
                label.range.start
            ),
            None => untrusted::sentence(&report.message).to_string(),
        })
    })
}

fn coerces(token: &Token) -> bool {
    matches!(token, Token::Record | Token::Variant)
        || matches!(token, Token::Id(name) if name == "reserved")
}

/// The parser has bounded its depth. Ranges and missing fields are left to the reader of JSON.
fn to_json(
    types: &Types,
    shapes: &Shapes,
    id: TypeId,
    value: &IDLValue,
    path: &str,
) -> Result<Json> {
    let expected = || {
        invalid(
            path,
            format_args!(
                "expected {}",
                untrusted::sentence(&source::reference(types, id))
            ),
        )
    };
    let member = |members: &[Member], IDLField { id, val }: &IDLField| {
        let at = members.binary_search_by_key(&id.get_id(), |it| it.id);
        let at = at.map_err(|_| {
            invalid(
                path,
                format_args!("it has no {}", untrusted::name(&id.to_string())),
            )
        })?;
        Ok::<_, Error>((
            at,
            to_json(
                types,
                shapes,
                members[at].ty,
                val,
                &format!("{path}.{}", untrusted::clip(&id.to_string(), 40)),
            )?,
        ))
    };
    Ok(match (&types[id], value) {
        (Type::Reserved, _) | (Type::Null | Type::Opt(_), IDLValue::Null | IDLValue::None) => {
            Json::Null
        }
        (Type::Opt(inner), IDLValue::Opt(value)) => {
            let json = to_json(types, shapes, *inner, value, path)?;
            match shapes.admits_null(*inner) {
                true => json!({"some": json}),
                false => json,
            }
        }
        (Type::Bool, IDLValue::Bool(flag)) => (*flag).into(),
        (Type::Text, IDLValue::Text(text)) => text.as_str().into(),
        (Type::Principal, IDLValue::Principal(it)) | (Type::Service(_), IDLValue::Service(it)) => {
            it.to_text().into()
        }
        (Type::Func(_), IDLValue::Func(it, method)) => {
            json!({"principal": it.to_text(), "method": method})
        }
        (Type::Int(_), _) => integer(value).ok_or_else(expected)?.into(),
        (Type::Float(_), _) => float(value)
            .and_then(serde_json::Number::from_f64)
            .ok_or_else(expected)?
            .into(),
        (Type::Vec(item), IDLValue::Blob(bytes)) if types.is_byte(*item) => {
            hex::encode(bytes).into()
        }
        (Type::Vec(item), IDLValue::Vec(items)) if types.is_byte(*item) => {
            let bytes: Option<Vec<u8>> = items.iter().map(|it| integer(it)?.parse().ok()).collect();
            hex::encode(bytes.ok_or_else(expected)?).into()
        }
        (Type::Vec(item), IDLValue::Vec(items)) => {
            let each = items
                .iter()
                .enumerate()
                .map(|(at, it)| to_json(types, shapes, *item, it, &format!("{path}[{at}]")));
            each.collect::<Result<_>>()?
        }
        (Type::Record(members), IDLValue::Record(given)) => {
            let given: Vec<_> = given
                .iter()
                .map(|it| member(members, it))
                .collect::<Result<_>>()?;
            let Shape::Record(fields) = &shapes[id] else {
                let is_whole = given.len() == members.len();
                return is_whole
                    .then(|| given.into_iter().map(|it| it.1).collect())
                    .ok_or_else(expected);
            };
            given
                .into_iter()
                .map(|(at, json)| (fields[at].key.clone(), json))
                .collect()
        }
        (Type::Variant(cases), IDLValue::Variant(case))
            if let Shape::Variant(tags) = &shapes[id] =>
        {
            let (at, payload) = member(cases, &case.0)?;
            json!({"tag": tags[at].key, "value": payload})
        }
        _ => return Err(expected()),
    })
}

/// An annotation, as in `5 : nat8`, has given it a type of its own.
fn integer(value: &IDLValue) -> Option<String> {
    let number: &dyn Display = match value {
        IDLValue::Number(it) => it,
        IDLValue::Nat(it) => &it.0,
        IDLValue::Int(it) => &it.0,
        IDLValue::Nat8(it) => it,
        IDLValue::Nat16(it) => it,
        IDLValue::Nat32(it) => it,
        IDLValue::Nat64(it) => it,
        IDLValue::Int8(it) => it,
        IDLValue::Int16(it) => it,
        IDLValue::Int32(it) => it,
        IDLValue::Int64(it) => it,
        _ => return None,
    };
    Some(number.to_string())
}

fn float(value: &IDLValue) -> Option<f64> {
    match value {
        IDLValue::Float64(it) => Some(*it),
        IDLValue::Float32(it) => Some((*it).into()),
        _ => integer(value)?.parse().ok(),
    }
}

fn invalid(path: &str, cause: impl Display) -> Error {
    Error::new(
        Code::InvalidArgument,
        format!("{path}: {cause}. describe_method gives its types."),
    )
}

fn malformed(cause: impl Display) -> Error {
    let message = format!(
        "candid: {cause}. Write the arguments in parentheses, as in (record {{ amount = 5 }})."
    );
    Error::new(Code::InvalidArgument, message)
}
