//! Cutting a large result to valid JSON that says what is missing, and how to fetch it.

use chaingate_core::shape::push_segment;
use chaingate_core::{Json, JsonObject};
use serde_json::json;

use super::part::Part;
use super::size::{MAX_CHARS, char_size, length, size, text_size};

/// An object's members are cut side by side only while each can keep this much.
const MIN_SHARE: usize = 1_000;

/// How a caller gets what was cut.
#[derive(Clone, Debug)]
pub enum Refetch {
    Query(Part),
    Methods {
        offset: usize,
    },
    Status(Part),
    /// A write's outcome, which stands at this path in its record.
    Outcome(&'static str),
    Narrower,
    FewerEvents,
    Never,
}

/// Cuts what is at `payload` until all of `answer` fits, and lists the cuts under `cut`.
pub fn fit(mut answer: Json, payload: &str, refetch: &Refetch) -> Json {
    if size(&answer) <= MAX_CHARS {
        return answer;
    }
    let Some(whole) = answer.pointer_mut(payload).map(Json::take) else {
        return answer;
    };
    let start = match refetch {
        Refetch::Query(part) | Refetch::Status(part) => part.clone(),
        _ => Part::default(),
    };
    let mut room = MAX_CHARS.saturating_sub(size(&answer));
    loop {
        let mut cutter = Cutter {
            refetch,
            path: start.segments.clone(),
            cuts: Vec::new(),
        };
        let kept = cutter.shorten(&whole, room, start.offset);
        let mut attempt = answer.clone();
        if let Some(place) = attempt.pointer_mut(payload) {
            *place = kept;
        }
        let earlier = answer["cut"].as_array().into_iter().flatten().cloned();
        attempt["cut"] = earlier.chain(cutter.cuts).collect();
        // The list of cuts takes room too, and its size is known only now.
        match size(&attempt).saturating_sub(MAX_CHARS) {
            excess if excess == 0 || room == 0 => return attempt,
            excess => room = room.saturating_sub(excess.max(MIN_SHARE)),
        }
    }
}

struct Cutter<'a> {
    refetch: &'a Refetch,
    path: Vec<String>,
    cuts: Vec<Json>,
}

impl Cutter<'_> {
    /// `skipped` items of `json` were left out before it came here.
    fn shorten(&mut self, json: &Json, room: usize, skipped: usize) -> Json {
        if size(json) <= room {
            return json.clone();
        }
        let inside = room.saturating_sub(2);
        let kept: Json = match json {
            Json::String(text) => {
                let mut count = leading(text.chars().map(char_size), inside);
                // Even, so that hex is cut between bytes.
                count -= count % 2;
                text.chars().take(count).collect::<String>().into()
            }
            Json::Array(items) => match leading(items.iter().map(|item| size(item) + 1), inside) {
                0 if inside > MIN_SHARE => {
                    json!([self.shorten_child(skipped.to_string(), &items[0], inside)])
                }
                count => items[..count].into(),
            },
            Json::Object(object) => self.shorten_object(object, inside).into(),
            scalar => scalar.clone(),
        };
        if length(&kept) < length(json) {
            self.note(json, skipped, length(&kept).0);
        }
        kept
    }

    fn shorten_object(&mut self, object: &JsonObject, room: usize) -> JsonObject {
        let sizes: Vec<_> = object
            .iter()
            .map(|(key, value)| text_size(key) + 2 + size(value))
            .collect();
        let share = fair_share(sizes.clone(), room);
        let (count, share) = match leading(sizes.into_iter(), room) {
            _ if share >= MIN_SHARE => (object.len(), share),
            0 if room > MIN_SHARE => (1, room),
            count => (count, room),
        };
        let member = |(key, value): (&String, _)| {
            (
                key.clone(),
                self.shorten_child(key.clone(), value, share.saturating_sub(text_size(key) + 2)),
            )
        };
        object.iter().take(count).map(member).collect()
    }

    fn shorten_child(&mut self, segment: String, json: &Json, room: usize) -> Json {
        self.path.push(segment);
        let kept = self.shorten(json, room, 0);
        self.path.pop();
        kept
    }

    fn note(&mut self, whole: &Json, skipped: usize, shown: usize) {
        let mut path = String::new();
        for segment in &self.path {
            push_segment(&mut path, segment);
        }
        let (length, unit) = length(whole);
        let fetch = match self.refetch {
            Refetch::Query(_) => format!(
                "Call `query` with the same method and arguments, this path, and offset {}.",
                skipped + shown
            ),
            Refetch::Status(_) => format!(
                "Call `write_status` with the same id, this path, and offset {}.",
                skipped + shown
            ),
            Refetch::Outcome(place) => format!(
                "Do not repeat the write. Call `write_status` with its id, the path {place}{path}, and offset {shown}."
            ),
            Refetch::Methods { offset } => {
                format!("Call `list_methods` with offset {}.", offset + shown)
            }
            Refetch::FewerEvents => {
                "Call `events` with a lower limit, or with to_block at the last block shown."
                    .to_owned()
            }
            Refetch::Narrower => {
                "Call `describe_method` with a `path` to one part of the type.".to_owned()
            }
            Refetch::Never => "The rest is not kept. `chaingate call` prints it whole.".to_owned(),
        };
        self.cuts.push(json!({"path": path, "size": skipped + length, "unit": unit, "shown": shown, "fetch": fetch}));
    }
}

/// The most that any one may take, where smaller ones keep all that they need.
fn fair_share(mut sizes: Vec<usize>, mut room: usize) -> usize {
    sizes.sort_unstable();
    for (done, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - done);
        if *size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}

/// How many of `sizes`, from the first, fit in `room`.
fn leading(sizes: impl Iterator<Item = usize>, room: usize) -> usize {
    sizes
        .scan(room, |room, size| {
            room.checked_sub(size).map(|left| *room = left)
        })
        .count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use chaingate_core::shape::pointer_segments;

    fn page(whole: &Json, path: &str, offset: usize) -> Json {
        let part = Part::new(path, offset);
        let result = part.take_from(whole.clone()).unwrap();
        let answer = fit(json!({"result": result}), "/result", &Refetch::Query(part));
        assert!(answer.to_string().encode_utf16().count() <= MAX_CHARS);
        answer
    }

    /// Rebuilds what is at `path` as a caller would, from the cuts alone.
    fn fetch_all(whole: &Json, path: &str, offset: usize) -> Json {
        let answer = page(whole, path, offset);
        let mut result = answer["result"].clone();
        for cut in answer["cut"].as_array().into_iter().flatten() {
            let cut_path = cut["path"].as_str().unwrap();
            let mut inner = pointer_segments(cut_path.strip_prefix(path).unwrap());
            let skipped = if inner.is_empty() { offset } else { 0 };
            if let (Some(first), true) = (inner.first_mut(), result.is_array()) {
                *first = (first.parse::<usize>().unwrap() - offset).to_string();
            }
            let mut pointer = String::new();
            inner
                .iter()
                .for_each(|segment| push_segment(&mut pointer, segment));
            let next = skipped + usize::try_from(cut["shown"].as_u64().unwrap()).unwrap();
            assert!(
                cut["fetch"]
                    .as_str()
                    .unwrap()
                    .ends_with(&format!("offset {next}."))
            );
            match (
                result.pointer_mut(&pointer).unwrap(),
                fetch_all(whole, cut_path, next),
            ) {
                (Json::String(text), Json::String(rest)) => text.push_str(&rest),
                (Json::Array(items), Json::Array(rest)) => items.extend(rest),
                (Json::Object(object), Json::Object(rest)) => object.extend(rest),
                other => panic!("a cut changed a type: {other:?}"),
            }
        }
        result
    }

    #[test]
    fn following_the_cuts_gives_back_the_whole() {
        let long = "é\"\u{1}😀".repeat(9_000);
        let wide: JsonObject = (0..300)
            .map(|at| (format!("k/{at}"), "x".repeat(400).into()))
            .collect();
        let deep = (0..200).fold(json!(long), |inner, _| json!({"next": [inner]}));
        for whole in [
            json!(long),
            (0..30_000).collect(),
            json!({"small": 1, "text": long, "items": (0..20_000).collect::<Json>()}),
            json!([1, long, {"a~b": long}, 2]),
            wide.into(),
            deep,
        ] {
            assert!(page(&whole, "", 0).get("cut").is_some());
            assert_eq!(fetch_all(&whole, "", 0), whole);
        }
    }

    #[test]
    fn a_result_is_cut_only_past_the_limit() {
        let envelope = r#"{"result":""}"#.len();
        assert!(
            page(&"x".repeat(MAX_CHARS - envelope).into(), "", 0)
                .get("cut")
                .is_none()
        );
        assert!(
            page(&"x".repeat(MAX_CHARS - envelope + 1).into(), "", 0)
                .get("cut")
                .is_some()
        );
    }
}
