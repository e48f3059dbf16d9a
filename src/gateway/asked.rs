//! Telling whether a request is the same call as an earlier one.

use chaingate_core::JsonObject;
use chaingate_core::shape::Value;
use chaingate_target::Method;
use chaingate_target::times::timeless;

use super::fixed::Fixed;
use super::request::{Request, split_key};

/// A write as it was asked for, to tell whether a later request is the same call.
#[derive(Debug)]
pub struct Asked {
    pub(super) request: Request,
    pub(super) method: Method,
    pub(super) values: Vec<Value>,
}

impl Asked {
    /// Compares parsed values, so key order and spelling do not matter. Contacts nothing.
    pub fn is_repeated_by(&self, tool: &str, arguments: &JsonObject) -> bool {
        let request = &self.request;
        let same = |arguments: &JsonObject, beside| {
            split_key(&self.method, arguments, beside).is_ok_and(|(key, arguments)| {
                let values = self
                    .method
                    .read_arguments(&timeless(&self.method, &arguments));
                key == request.key && values.is_ok_and(|values| values == self.values)
            })
        };
        if tool != request.tool {
            return false;
        }
        if Fixed::named(tool).is_none() {
            return same(arguments, None);
        }
        Fixed::Call.read(arguments).is_ok_and(|given| {
            request
                .target
                .iter()
                .any(|name| name.eq_ignore_ascii_case(given.text("target").trim()))
                && given.text("method") == request.method
                && given
                    .key()
                    .is_ok_and(|key| same(&given.object("args"), key))
        })
    }
}
