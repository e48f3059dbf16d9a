//! Reading an argument that is a time as a date, or as a duration from now, on any chain.

use std::borrow::Cow;

use chaingate_core::shape::Field;
use chaingate_core::time::{Timestamp, read_duration};
use chaingate_core::{Json, JsonObject};

use crate::Method;

/// What a method counts its time in.
#[derive(Clone, Copy, Debug)]
pub enum Scale {
    Seconds,
    Nanoseconds,
}

const HELP: [&str; 2] = [
    "an ISO 8601 time, a duration from now such as \"2h\", or seconds since 1970",
    "an ISO 8601 time, a duration from now such as \"2h\", or nanoseconds since 1970",
];

impl Scale {
    /// Has `field` also read a time in words.
    pub fn teach(self, field: &mut Field, now: impl Fn() -> Timestamp + Send + Sync + 'static) {
        field.spell(HELP[self as usize], false, move |json| {
            let is_words = |text: &&str| !text.bytes().all(|byte| byte.is_ascii_digit());
            if let Some(text) = json.as_str().filter(is_words) {
                let time = Timestamp::read(text, now())?;
                *json = match self {
                    Self::Seconds => time.seconds().to_string().into(),
                    Self::Nanoseconds => time.0.to_string().into(),
                };
            }
            Ok(())
        });
    }
}

/// `arguments` with each duration as its bare seconds, so that a call stays the same call as time passes.
pub fn timeless<'a>(method: &Method, arguments: &'a JsonObject) -> Cow<'a, JsonObject> {
    let mut arguments = Cow::Borrowed(arguments);
    let Method { params, shapes, .. } = method;
    let is_time = |field: &Field| field.help.is_some_and(|help| HELP.contains(&help));
    let fields = params.fields(shapes).iter().enumerate();
    for (at, field) in fields.filter(|(_, field)| is_time(field)) {
        let given = params.given(shapes, &arguments, |own, _| own == at);
        if let Some(span) = given
            .as_ref()
            .and_then(Json::as_str)
            .and_then(read_duration)
        {
            let mut fixed = params.unwrapped(shapes, &arguments);
            fixed.remove(&format!("arg{at}"));
            fixed.insert(field.key.clone(), span.as_secs().to_string().into());
            arguments = Cow::Owned(fixed);
        }
    }
    arguments
}
