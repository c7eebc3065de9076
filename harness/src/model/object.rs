//! Kubernetes objects, kept as the JSON that is sent and received so that no field is lost on the way.

use std::fmt::{self, Display};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

/// The annotation in which a client-side apply keeps what it sent.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Names an object, or with no name a kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectRef {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: Option<String>,
}

impl ObjectRef {
    pub fn of(object: &Value) -> Self {
        let named = |pointer: &str| Some(object.text(pointer).to_owned()).filter(|text| !text.is_empty());
        Self {
            api_version: object.text("/apiVersion").to_owned(),
            kind: object.text("/kind").to_owned(),
            namespace: named("/metadata/namespace"),
            name: named("/metadata/name"),
        }
    }
}

impl Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.api_version, self.kind)?;
        self.name.iter().try_for_each(|name| write!(f, "/{name}"))?;
        self.namespace.iter().try_for_each(|namespace| write!(f, " in {namespace}"))
    }
}

/// Reads and edits JSON by pointer, where a missing field counts as an empty one.
pub trait Json {
    fn text(&self, pointer: &str) -> &str;
    fn items(&self, pointer: &str) -> &[Value];
    fn entries(&self, pointer: &str) -> impl Iterator<Item = (&String, &Value)>;
    fn remove(&mut self, parent: &str, key: &str) -> Option<Value>;
    /// Sets a field, and makes the maps above it. A value of another type in the way is left as it is.
    fn set(&mut self, keys: &[&str], value: impl Into<Value>);

    fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    fn namespace(&self) -> &str {
        self.text("/metadata/namespace")
    }

    /// `Kind/name`.
    fn label(&self) -> String {
        format!(
            "{}/{}{}",
            self.text("/kind"),
            self.name(),
            if self.name().is_empty() { self.text("/metadata/generateName") } else { "" }
        )
    }

    fn has_condition(&self, condition: &str) -> bool {
        self.items("/status/conditions").iter().any(|c| c["type"] == condition && c["status"] == "True")
    }

    fn annotation(&self, key: &str) -> &str {
        self.text(&format!("/metadata/annotations/{}", key.replace('/', "~1")))
    }

    /// The events at which Helm creates it. It has none unless it is a hook.
    fn hook_events(&self) -> impl Iterator<Item = &str> {
        let events = self.annotation("helm.sh/hook").split(',').map(str::trim).filter(|event| !event.is_empty());
        // Helm takes this older name for the same event.
        events.map(|event| if event == "test-success" { "test" } else { event })
    }

    fn is_hook(&self) -> bool {
        self.hook_events().next().is_some()
    }

    fn is_test(&self) -> bool {
        self.is_hook() && self.hook_events().all(|event| event.starts_with("test"))
    }

    fn is_terminating(&self) -> bool {
        !self.text("/metadata/deletionTimestamp").is_empty()
    }
}

/// As `Value::pointer`, which copies each key twice to unescape it. Objects are read this way millions of times.
fn follow<'v>(value: &'v Value, pointer: &str) -> Option<&'v Value> {
    match pointer.strip_prefix('/') {
        Some(keys) if !keys.contains('~') => keys.split('/').try_fold(value, |within, key| match within {
            Value::Array(items) => items.get(key.parse::<usize>().ok()?),
            other => other.get(key),
        }),
        _ => value.pointer(pointer),
    }
}

impl Json for Value {
    fn text(&self, pointer: &str) -> &str {
        follow(self, pointer).and_then(Value::as_str).unwrap_or_default()
    }

    fn items(&self, pointer: &str) -> &[Value] {
        follow(self, pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    fn entries(&self, pointer: &str) -> impl Iterator<Item = (&String, &Value)> {
        follow(self, pointer).and_then(Value::as_object).into_iter().flatten()
    }

    fn remove(&mut self, parent: &str, key: &str) -> Option<Value> {
        self.pointer_mut(parent)?.as_object_mut()?.shift_remove(key)
    }

    fn set(&mut self, keys: &[&str], value: impl Into<Value>) {
        match keys {
            [] => *self = value.into(),
            [key, rest @ ..] if self.is_null() || self.is_object() => self[*key].set(rest, value),
            _ => {}
        }
    }
}

/// Those of a stored Secret's values that are text, by key.
pub fn secret_texts(secret: &Value) -> impl Iterator<Item = (String, String)> {
    let decode = |value: &Value| String::from_utf8(BASE64_STANDARD.decode(value.text("")).ok()?).ok();
    secret.entries("/data").filter_map(move |(key, value)| Some((key.clone(), decode(value)?)))
}

/// Whether a value says nothing: null, or a map or list of nothing.
pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_blank),
        _ => false,
    }
}

/// Whether Go leaves a value out when it writes an optional field.
pub fn is_zero(value: &Value) -> bool {
    *value == false || *value == "" || value.as_f64() == Some(0.0)
}

/// Empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

pub fn version_of(api_version: &str) -> &str {
    api_version.rsplit('/').next().unwrap_or_default()
}

pub fn is_namespace_name(name: &str) -> bool {
    (1..64).contains(&name.len())
        && name.trim_matches('-') == name
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}
