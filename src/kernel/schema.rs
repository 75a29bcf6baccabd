//! Removes `anyOf`, `oneOf` and `allOf` from an object's JSON Schema, since some providers refuse them there.

use serde_json::{Map, Value, json};

pub const CHOICES: [&str; 3] = ["anyOf", "oneOf", "allOf"];

/// Removes the object's choices, and adds their properties to its own. A property that two choices describe
/// differently may have either schema.
pub fn merge_choices(fields: &mut Map<String, Value>) {
    let has_choices = CHOICES.into_iter().any(|key| fields.contains_key(key));
    if !has_choices && fields.get("properties").is_some_and(Value::is_object) {
        return;
    }

    let choices = CHOICES.map(|key| fields.shift_remove(key).unwrap_or_default());
    let whole = Value::Object(fields.clone());
    let mut offered: Vec<(&String, Vec<&Value>)> = Vec::new();
    for choice in choices.iter().filter_map(Value::as_array).flatten() {
        let referred = choice["$ref"].as_str().and_then(|target| whole.pointer(target.strip_prefix('#')?));
        for (name, schema) in referred.unwrap_or(choice)["properties"].as_object().into_iter().flatten() {
            match offered.iter_mut().find(|(known, _)| *known == name) {
                Some((_, schemas)) if schemas.contains(&schema) => {}
                Some((_, schemas)) => schemas.push(schema),
                None => offered.push((name, vec![schema])),
            }
        }
    }

    let mut own = whole["properties"].as_object().cloned().unwrap_or_default();
    for (name, schemas) in offered {
        own.entry(name)
            .or_insert_with(|| if let [only] = schemas[..] { only.clone() } else { json!({"anyOf": schemas}) });
    }
    fields.insert("properties".to_owned(), own.into());
}
