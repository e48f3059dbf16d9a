//! Telling whether a request is the same call as an earlier one.

use super::fixed::Fixed;
use crate::base::JsonObject;
use crate::shape::Value;
use crate::target::Method;

/// A write as it was asked for, to tell whether a later request is the same call.
#[derive(Debug)]
pub struct Asked {
    pub(super) tool: String,
    /// The target's name and its id.
    pub(super) target: [String; 2],
    pub(super) method: Method,
    /// A contract's function has a name and a signature.
    pub(super) method_as_named: String,
    pub(super) values: Vec<Value>,
}

impl Asked {
    /// Compares parsed values, so key order and spelling do not matter. Contacts nothing.
    pub fn is_repeated_by(&self, tool: &str, arguments: &JsonObject) -> bool {
        let same = |arguments: &JsonObject| {
            self.method
                .read_arguments(arguments)
                .is_ok_and(|values| values == self.values)
        };
        if tool != self.tool {
            return false;
        }
        if Fixed::named(tool).is_none() {
            return same(arguments);
        }
        Fixed::Call.read(arguments).is_ok_and(|given| {
            self.target
                .iter()
                .any(|name| name.eq_ignore_ascii_case(given.text("target").trim()))
                && given.text("method") == self.method_as_named
                && same(&given.object("args"))
        })
    }
}
