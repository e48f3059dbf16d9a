//! A fixed tool's checked arguments.

use chaingate_core::shape::Value;
use chaingate_core::{Code, Error, Json, JsonObject, Result};
use chaingate_guard::Key;
use chaingate_target::{Interface, Method};

/// One that was left out reads as empty, false or zero.
#[derive(Debug)]
pub struct Given(pub(super) Vec<(String, Value)>);

impl Given {
    pub fn text(&self, key: &str) -> &str {
        self.value(key).as_text().unwrap_or_default()
    }

    pub fn text_if_given(&self, key: &str) -> Option<&str> {
        self.value(key).as_text()
    }

    pub fn texts(&self, key: &str) -> Vec<&str> {
        match self.value(key) {
            Value::List(items) => items.iter().filter_map(Value::as_text).collect(),
            _ => Vec::new(),
        }
    }

    /// Those of a batch, each as `call` would be given it.
    pub fn calls(&self) -> Vec<Self> {
        let call = |value: &Value| match value {
            Value::List(fields) => Some(Self(
                ["target", "method", "args", "candid"]
                    .map(str::to_owned)
                    .into_iter()
                    .zip(fields.clone())
                    .collect(),
            )),
            _ => None,
        };
        match self.value("calls") {
            Value::List(calls) => calls.iter().filter_map(call).collect(),
            _ => Vec::new(),
        }
    }

    /// From `args`, or from `candid`.
    pub async fn arguments_of(
        &self,
        method: &Method,
        interface: &dyn Interface,
    ) -> Result<JsonObject> {
        match (self.object("args"), self.text_if_given("candid")) {
            (arguments, None) => Ok(arguments),
            (arguments, Some(text)) if arguments.is_empty() => {
                interface.parse_candid(method, text).await
            }
            _ => Err(Error::new(
                Code::InvalidArgument,
                "`args` and `candid` are both given. Keep one.",
            )),
        }
    }

    /// The `idempotency_key` beside `args`.
    pub fn key(&self) -> Result<Option<Key>> {
        self.value(Key::ARGUMENT)
            .as_text()
            .map(Key::new)
            .transpose()
    }

    pub fn flag(&self, key: &str) -> bool {
        *self.value(key) == Value::Bool(true)
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        match self.value(key) {
            Value::Int(number) => number.try_into().ok(),
            _ => None,
        }
    }

    pub fn count(&self, key: &str) -> usize {
        self.number(key)
            .map_or(0, |count| count.try_into().unwrap_or(usize::MAX))
    }

    pub fn object(&self, key: &str) -> JsonObject {
        match self.value(key) {
            Value::Object(json) => Json::as_object(json).cloned().unwrap_or_default(),
            _ => JsonObject::new(),
        }
    }

    fn value(&self, key: &str) -> &Value {
        let found = self.0.iter().find(|(own, _)| own == key);
        found.map_or(&Value::Null, |(_, value)| value.present())
    }
}
