//! Finds what else is wrong with an object that the server rejects, so that an old fault does not hide a new one.
//!
//! The server stops at the first value of the wrong type, so each such value is taken out and the object sent again.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::engine::{Session, objects};
use crate::gate::facts::{Answers, NOT_STORED, Stored, Warning};
use crate::model::error::Result;
use crate::model::finding::FieldCause;
use crate::model::observation::Answer;
use crate::model::path::FieldPath;
use crate::model::pattern;
use crate::model::rendered::Rendered;
use crate::model::step::ApplyMode;
use crate::model::version::Minor;

const MOST_ROUNDS: usize = 20;

/// All that the server has against a rejected object.
pub async fn all(session: &Session<'_>, rendered: &Rendered, answers: &Answers) -> Result<Vec<FieldCause>> {
    let cause =
        |field: &dyn ToString, message: &str| FieldCause { field: field.to_string(), message: message.to_owned() };
    let (mut object, mut found) = (rendered.object.clone(), Vec::<FieldCause>::new());
    for _ in 0..MOST_ROUNDS {
        let exchange = objects::write(session, &object, ApplyMode::Create, false).await?;
        let refusal = match exchange.answer {
            Answer::Refused(refusal) => refusal,
            Answer::Written(written) => {
                found.extend(Stored::of(&written).dropped.iter().map(|field| cause(field, NOT_STORED)));
                break;
            }
            _ => break,
        };
        let removed = remove_wrong_types(&mut object, &refusal.message);
        if !removed.is_empty() {
            found.extend(removed.iter().map(|field| cause(field, "the value has the wrong type")));
            continue;
        }
        // What has been taken out is missed now, which is no further fault.
        let own: Vec<_> =
            refusal.real_causes().filter(|own| found.iter().all(|gone| gone.field != own.field)).collect();
        found.extend(own.iter().map(|own| cause(&own.field, &own.message)));
        found.extend(refusal.causes.is_empty().then(|| cause(&"", &refusal.message)));
        for words in &exchange.warnings {
            if let Warning::UnknownField(field) = Warning::read(words, rendered) {
                found.push(cause(&field, NOT_STORED));
            }
        }
        // An older server names only one unknown field, and not always the same.
        if session.cluster().minor() < Minor(25) && answers.has_undeclared_field() {
            found.push(cause(&"", "it has a field that the schema lacks"));
        }
        break;
    }
    Ok(found)
}

/// The server gives this rejection no structure, and names the field without its indexes or a map's keys.
fn remove_wrong_types(object: &mut Value, words: &str) -> Vec<FieldPath> {
    static WRONG_TYPE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"cannot unmarshal (\w+)[^:]*? into Go struct field \w*\.([\w.]+) of type"));
    let mut removed = Vec::new();
    if let Some(found) = WRONG_TYPE.captures(words) {
        // Go's own names of embedded types stand among the keys.
        let keys: Vec<&str> = found[2].split('.').filter(|key| !key.starts_with(char::is_uppercase)).collect();
        remove(object, &keys, &found[1], &FieldPath::default(), &mut removed);
    }
    removed
}

fn remove(value: &mut Value, keys: &[&str], wrong: &str, path: &FieldPath, removed: &mut Vec<FieldPath>) {
    let own = match value {
        Value::Null => return,
        Value::Bool(_) => "bool",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    match (value, keys) {
        (value, []) if own == wrong => {
            value.take();
            removed.push(path.clone());
        }
        (Value::Array(items), _) => {
            items.iter_mut().enumerate().for_each(|(at, item)| remove(item, keys, wrong, &path.index(at), removed));
        }
        (Value::Object(fields), _) => {
            for (key, part) in fields.iter_mut().filter(|(key, _)| keys.first().is_none_or(|next| next == key)) {
                remove(part, keys.get(1..).unwrap_or_default(), wrong, &path.key(key), removed);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::list;

    #[test]
    fn each_value_of_the_wrong_type_is_found() {
        let mut object =
            json!({ "labels": { "a": "1", "b": 2 }, "ports": [{ "port": 1 }, { "port": "2" }, { "port": "3" }] });
        let mut removed =
            |words: &str| list(remove_wrong_types(&mut object, &format!("json: cannot unmarshal {words}")));
        assert_eq!(
            removed("string into Go struct field Port.ports.port of type int32"),
            "ports[1].port, ports[2].port"
        );
        assert_eq!(removed("number into Go struct field Meta.ObjectMeta.labels of type string"), "labels.b");
        assert_eq!(removed("number into Go struct field Meta.labels of type string"), "");
    }
}
