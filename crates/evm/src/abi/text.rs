//! Decoded arguments for a person: whole, one to a line, with untrusted text escaped.

use chaingate_core::shape::Value;
use chaingate_core::{amount, untrusted};

use super::types::{Param, Type};

pub fn show_arguments(params: &[Param], values: &[Value]) -> String {
    let mut lines = Vec::new();
    members(params, values, 0, &mut lines);
    match lines.is_empty() {
        true => "none".to_owned(),
        false => lines.join("\n"),
    }
}

fn members(params: &[Param], values: &[Value], depth: usize, lines: &mut Vec<String>) {
    for (at, (param, value)) in params.iter().zip(values).enumerate() {
        show(&param.label(at), &param.ty, value, depth, lines);
    }
}

fn show(label: &str, ty: &Type, value: &Value, depth: usize, lines: &mut Vec<String>) {
    let text = match (ty, value) {
        (Type::Address, Value::Text(address)) => address.clone(),
        (_, Value::Text(text)) => untrusted::literal(text),
        (_, Value::Bool(flag)) => flag.to_string(),
        (_, Value::Int(number)) => amount::grouped(number),
        (_, Value::Bytes(bytes)) => format!("0x{}", hex::encode(bytes)),
        (Type::Array(..), Value::List(items)) => format!("a list of {}", items.len()),
        _ => String::new(),
    };
    let line = format!("{}{label}: {text}", "  ".repeat(depth));
    lines.push(line.trim_end().to_owned());
    match (ty, value) {
        (Type::Tuple(params), Value::List(values)) => members(params, values, depth + 1, lines),
        (Type::Array(item, _), Value::List(items)) => {
            for (at, value) in items.iter().enumerate() {
                show(&format!("[{at}]"), item, value, depth + 1, lines);
            }
        }
        _ => {}
    }
}
