//! Shows how two forms of an object differ, as one line and as a diff, with nothing private in either.

use serde_json::Value;
use similar::TextDiff;

use super::levelling::is_a_checksum;
use crate::gate::source::crds::drop_descriptions;
use crate::gate::verdict::excerpts;
use crate::model::compare::{self, Change, ChangeKind};
use crate::model::object::Json;
use crate::model::path::{FieldPath, Segment};
use crate::model::rendered::CRD;
use crate::model::{counted, first_few};
use crate::redact::{Masker, SECRET};

const MOST_LINES: usize = 200;
const LONGEST_LINE: usize = 300;
/// In a summary.
const LONGEST_VALUE: usize = 80;

pub struct Shown<'a> {
    pub masker: &'a Masker,
    pub mask: &'a dyn Fn(&str) -> String,
}

impl Shown<'_> {
    pub fn text(&self, text: &str) -> String {
        self.masker.text(&(self.mask)(text))
    }

    pub fn object(&self, object: &Value) -> Value {
        // A checksum of a Secret would let a weak password be guessed.
        let mask = |text: &str| match text.trim_matches('"') {
            own if is_a_checksum(own) => "[checksum]".to_owned(),
            _ => (self.mask)(text),
        };
        let (kind, mut object) = (object.text("/kind"), object.clone());
        if let Some(Value::Object(data)) = object.get_mut("data").filter(|_| kind == "Secret") {
            data.values_mut().for_each(|value| *value = SECRET.into());
        }
        // The user's values go first, since one is not known again once a UUID or a time in it has been masked.
        self.masker.object(kind, &excerpts::redacted(&object, &mask))
    }

    /// The summary and the diff. None where the two are the same.
    pub fn between(&self, mut objects: [Value; 2]) -> Option<(String, String)> {
        let mut only_descriptions = false;
        if objects[1]["kind"] == CRD {
            // A CRD's descriptions change by the hundred, and would bury what changes its meaning.
            let mut bare = objects.clone();
            bare.iter_mut().for_each(drop_descriptions);
            only_descriptions = bare[0] == bare[1];
            objects = if only_descriptions { objects } else { bare };
        }
        let [before, mut after] = objects.each_ref().map(|object| self.object(object));
        mark_hidden_changes(objects.each_ref(), &before, &mut after);
        let mut changes = compare::changes(&before, &after);
        // What the server then adds by default follows from these.
        changes.sort_by_key(|change| !matches!(change.kind, ChangeKind::Replaced(..)));
        if changes.is_empty() {
            return None;
        }
        let mut parts: Vec<String> = changes.iter().map(|change| in_words(change, &before, &after)).collect();
        parts.dedup();
        let parts = first_few(parts);
        let summary = if only_descriptions { "only its descriptions change".to_owned() } else { parts.join(", ") };
        Some((summary, unified(Some(&before), Some(&after))))
    }
}

/// Two values that are masked alike would look unchanged.
fn mark_hidden_changes([was, now]: [&Value; 2], shown_before: &Value, shown: &mut Value) {
    match shown {
        _ if was == now => {}
        Value::Object(fields) => {
            for (key, part) in fields {
                mark_hidden_changes([&was[key], &now[key]], &shown_before[key], part);
            }
        }
        Value::Array(items) => {
            for (at, partner) in compare::pair(was.items(""), now.items("")).into_iter().enumerate() {
                if let Some((index, item)) = partner.zip(items.get_mut(at)) {
                    mark_hidden_changes([&was[index], &now[at]], &shown_before[index], item);
                }
            }
        }
        Value::String(text) if shown_before == text => text.push_str(" (changed)"),
        _ => {}
    }
}

fn in_words(Change { path, kind }: &Change, before: &Value, after: &Value) -> String {
    let short = |value: &Value| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let is_plain = !value.is_object() && !value.is_array() && !text.contains('\n') && !text.ends_with(" (changed)");
        (is_plain && text.len() <= LONGEST_VALUE).then(|| if text.is_empty() { "\"\"".to_owned() } else { text })
    };
    let [own, other] = if matches!(kind, ChangeKind::Added(_)) { [after, before] } else { [before, after] };
    let topmost = topmost_lacking(path, own, other);
    let mut field = topmost.by_names(own);
    if own["kind"] == CRD {
        field = field.replace(".schema.openAPIV3Schema", "").replace(".properties.", ".");
    }
    match kind {
        ChangeKind::Added(_) if topmost != *path => format!("{field} is added"),
        ChangeKind::Removed(_) | ChangeKind::ZeroOmitted(_) if topmost != *path => format!("{field} is removed"),
        ChangeKind::Replaced(was, now) => match short(was).zip(short(now)) {
            Some((was, now)) => format!("{field}: {was} → {now}"),
            None => format!("{field} changes"),
        },
        ChangeKind::Added(now) => {
            short(now).map_or(format!("{field} is added"), |now| format!("{field}: {now} is added"))
        }
        ChangeKind::Removed(was) | ChangeKind::ZeroOmitted(was) => {
            short(was).map_or(format!("{field} is removed"), |was| format!("{field}: {was} is removed"))
        }
        ChangeKind::Reordered(_) => format!("{field} is reordered"),
    }
}

/// A map that comes or goes is one change, and not one for each value in it.
fn topmost_lacking(path: &FieldPath, mut own: &Value, mut other: &Value) -> FieldPath {
    for (prefix, segment) in path.prefixes().zip(path.segments()) {
        (own, other) = match segment {
            Segment::Key(key) => (&own[key], &other[key]),
            Segment::Index(at) => match compare::pair(other.items(""), own.items("")).get(*at) {
                Some(Some(partner)) => (&own[at], &other[partner]),
                _ => break,
            },
        };
        if other.is_null() {
            return prefix;
        }
    }
    path.clone()
}

pub fn unified(before: Option<&Value>, after: Option<&Value>) -> String {
    let [before, after] =
        [before, after].map(|own| own.and_then(|own| yaml_serde::to_string(own).ok()).unwrap_or_default());
    let diff = TextDiff::from_lines(&before, &after).unified_diff().to_string();
    let line = |line: &str| match line.floor_char_boundary(LONGEST_LINE) {
        end if end < line.len() => format!("{}…\n", &line[..end]),
        _ => format!("{line}\n"),
    };
    let more = diff.lines().count().checked_sub(MOST_LINES).filter(|more| *more > 0);
    diff.lines()
        .take(MOST_LINES)
        .map(line)
        .chain(more.map(|more| format!("… {}\n", counted(more, "more line"))))
        .collect()
}
