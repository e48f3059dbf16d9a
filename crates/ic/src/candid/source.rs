//! Types written back as Candid.

use chaingate_core::shape::FloatWidth;
use chaingate_core::untrusted;

use super::types::{Function, Member, Mode, Type, TypeId, Types, is_tuple};

/// Many methods can share one huge function type, so a signature is cut. `method` never is.
const SIGNATURE_CHARS: usize = 400;

const KEYWORDS: [&str; 16] = [
    "blob",
    "composite_query",
    "false",
    "func",
    "import",
    "null",
    "oneway",
    "opt",
    "principal",
    "query",
    "record",
    "service",
    "true",
    "type",
    "variant",
    "vec",
];

pub fn signature(types: &Types, function: &Function) -> String {
    untrusted::clip(&function_text(types, function), SIGNATURE_CHARS)
}

/// An interface that holds this method alone.
pub fn method(types: &Types, name: &str, function: &Function) -> String {
    let used = function
        .param_types()
        .chain(function.results.iter().copied());
    let declaration = format!("{} : {}", identifier(name), function_text(types, function));
    format!("{}service : {{ {declaration} }}", definitions(types, used))
}

/// The types that `id` uses, and then `id`.
pub fn part(types: &Types, id: TypeId) -> String {
    definitions(types, [id]) + &reference(types, id)
}

/// A name as Candid writes it: bare if it can be, else quoted.
pub fn identifier(name: &str) -> String {
    let bare = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !KEYWORDS.contains(&name);
    if bare {
        name.to_owned()
    } else {
        untrusted::literal(name)
    }
}

pub fn label(member: &Member) -> String {
    member
        .name
        .as_deref()
        .map_or_else(|| member.id.to_string(), identifier)
}

fn definitions(types: &Types, roots: impl IntoIterator<Item = TypeId>) -> String {
    let define = |id| Some(format!("type {} = {};\n", types.name(id)?, body(types, id)));
    types
        .reachable(roots)
        .into_iter()
        .filter_map(define)
        .collect()
}

pub fn reference(types: &Types, id: TypeId) -> String {
    types
        .name(id)
        .map_or_else(|| body(types, id), str::to_owned)
}

fn body(types: &Types, id: TypeId) -> String {
    let typed = |member: &Member| format!("{} : {}", label(member), reference(types, member.ty));
    match &types[id] {
        Type::Null => "null".to_owned(),
        Type::Reserved => "reserved".to_owned(),
        Type::Empty => "empty".to_owned(),
        Type::Bool => "bool".to_owned(),
        Type::Text => "text".to_owned(),
        Type::Principal => "principal".to_owned(),
        Type::Int(range) => {
            let bits = range.bits.map(|bits| bits.to_string()).unwrap_or_default();
            format!("{}{bits}", if range.signed { "int" } else { "nat" })
        }
        Type::Float(FloatWidth::Single) => "float32".to_owned(),
        Type::Float(FloatWidth::Double) => "float64".to_owned(),
        Type::Opt(inner) => format!("opt {}", reference(types, *inner)),
        Type::Vec(item) if types.is_byte(*item) => "blob".to_owned(),
        Type::Vec(item) => format!("vec {}", reference(types, *item)),
        Type::Record(members) if is_tuple(members) => braced(
            "record",
            members.iter().map(|member| reference(types, member.ty)),
        ),
        Type::Record(members) => braced("record", members.iter().map(typed)),
        Type::Variant(cases) => {
            let case = |case: &Member| {
                if types[case.ty] == Type::Null {
                    label(case)
                } else {
                    typed(case)
                }
            };
            braced("variant", cases.iter().map(case))
        }
        Type::Func(function) => format!("func {}", function_text(types, function)),
        Type::Service(methods) => {
            let method = |(name, ty): &(String, TypeId)| {
                let ty = reference(types, *ty);
                format!(
                    "{} : {}",
                    identifier(name),
                    ty.strip_prefix("func ").unwrap_or(&ty)
                )
            };
            braced("service", methods.iter().map(method))
        }
    }
}

fn braced(keyword: &str, members: impl Iterator<Item = String>) -> String {
    match members.collect::<Vec<_>>().join("; ") {
        members if members.is_empty() => format!("{keyword} {{}}"),
        members => format!("{keyword} {{ {members} }}"),
    }
}

fn function_text(types: &Types, function: &Function) -> String {
    let param = |(name, ty): &(Option<String>, TypeId)| match name {
        Some(name) => format!("{} : {}", identifier(name), reference(types, *ty)),
        None => reference(types, *ty),
    };
    let params: Vec<_> = function.params.iter().map(param).collect();
    let results: Vec<_> = function
        .results
        .iter()
        .map(|ty| reference(types, *ty))
        .collect();
    let mode = match function.mode {
        Mode::Update => "",
        Mode::Oneway => " oneway",
        Mode::Query => " query",
        Mode::CompositeQuery => " composite_query",
    };
    format!("({}) -> ({}){mode}", params.join(", "), results.join(", "))
}
