//! Narrowing each record in a list to the fields that a caller names.

use std::collections::BTreeSet;

use chaingate_core::{Code, Error, Json, JsonObject, Result, untrusted};

/// The lists are the outermost ones. A field that no record has is refused, unless there is no record.
pub fn keep(json: &mut Json, wanted: &[&str]) -> Result<()> {
    if wanted.is_empty() {
        return Ok(());
    }
    let (mut records, mut open) = (Vec::<&mut JsonObject>::new(), vec![json]);
    while let Some(next) = open.pop() {
        match next {
            Json::Array(items) => records.extend(items.iter_mut().filter_map(Json::as_object_mut)),
            Json::Object(members) => open.extend(members.values_mut()),
            _ => {}
        }
    }
    let known = BTreeSet::from_iter(records.iter().flat_map(|it| it.keys()).map(String::as_str));
    if let Some(unknown) = wanted
        .iter()
        .find(|it| !known.is_empty() && !known.contains(*it))
    {
        let (name, hint) = (
            untrusted::name(unknown),
            untrusted::did_you_mean(unknown, known),
        );
        return Err(Error::new(
            Code::InvalidArgument,
            format!("fields: no record in a list has {name}.{hint}"),
        ));
    }
    let wanted = BTreeSet::from_iter(wanted.iter().copied());
    records
        .iter_mut()
        .for_each(|it| it.retain(|key, _| wanted.contains(&**key)));
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_outermost_lists_are_narrowed() {
        let mut json = json!({"total": 2, "page": {"items": [{"id": 1, "tags": [{"a": 1}], "text": "long"}, null]}, "none": []});
        keep(&mut json, &["id", "tags"]).unwrap();
        assert_eq!(
            json,
            json!({"total": 2, "page": {"items": [{"id": 1, "tags": [{"a": 1}]}, null]}, "none": []})
        );
        assert!(
            keep(&mut json, &["tag"])
                .unwrap_err()
                .to_string()
                .contains("tags")
        );
        assert!(keep(&mut json!([]), &["id"]).is_ok());
    }
}
