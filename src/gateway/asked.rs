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
    /// The tool and its arguments, as they came.
    pub(super) verbatim: Option<(String, JsonObject)>,
    /// One for each call that it would send.
    pub(super) requests: Vec<Request>,
    /// For a lone call, its method and its arguments as that read them.
    pub(super) parsed: Option<(Method, Vec<Value>)>,
}

impl Asked {
    /// Compares parsed values, so key order and spelling do not matter. Contacts nothing.
    pub fn is_repeated_by(&self, tool: &str, arguments: &JsonObject) -> bool {
        if self
            .verbatim
            .as_ref()
            .is_some_and(|it| it.0 == tool && it.1 == *arguments)
        {
            return true;
        }
        let (Some((method, parsed)), [request]) = (&self.parsed, &self.requests[..]) else {
            return false;
        };
        let same = |arguments: &JsonObject, beside| {
            split_key(method, arguments, beside).is_ok_and(|(key, arguments)| {
                let values = method.read_arguments(&timeless(method, &arguments));
                key == request.key && values.is_ok_and(|values| values == *parsed)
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
