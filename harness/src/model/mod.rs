//! The words that every other part speaks in. Nothing here does I/O or knows tokio or kube.

pub mod addresses;
pub mod baseline;
pub mod caller;
pub mod catalog;
pub mod cel;
pub mod changes;
pub mod chart_tree;
pub mod compare;
pub mod connection;
pub mod constraint;
pub mod error;
pub mod event;
pub mod expectation;
pub mod finding;
pub mod gate;
pub mod kinds;
pub mod mask;
pub mod matrix;
pub mod normalize;
pub mod object;
pub mod object_id;
pub mod observation;
pub mod outcome;
pub mod path;
pub mod pod;
pub mod quantity;
pub mod range;
pub mod release;
pub mod releases;
pub mod rendered;
pub mod rollout;
pub mod rule;
pub mod scenario;
pub mod selector;
pub mod serve;
pub mod snapshot;
pub mod stage;
pub mod state;
pub mod step;
pub mod subset;
pub mod values;
pub mod variables;
pub mod verdict;
pub mod version;

/// Joins items for a message.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Joins items for a sentence, as in `1.32, 1.33 and 1.34`.
pub fn list_with_and<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// The first three parts of a message, and how many more there are.
pub fn first_few(mut parts: Vec<String>) -> Vec<String> {
    let more = parts.split_off(parts.len().min(3)).len();
    parts.extend((more > 0).then(|| format!("and {more} more")));
    parts
}

/// `1 version`, `2 versions`.
pub fn counted(count: usize, noun: &str) -> String {
    match noun.strip_suffix("ory") {
        _ if count == 1 => format!("1 {noun}"),
        Some(stem) => format!("{count} {stem}ories"),
        None => format!("{count} {noun}s"),
    }
}

/// The end of a program's output, short enough for a message.
pub fn last_lines(text: &str) -> String {
    let mut lines: Vec<&str> =
        text.trim_end().lines().rev().take(20).map(|line| &line[..line.floor_char_boundary(500)]).collect();
    lines.reverse();
    lines.join("\n")
}

/// The next step after a word that is not among the known ones.
pub fn suggest(word: &str, known: &[&str]) -> String {
    let plain = |text: &str| text.to_lowercase().replace(['-', '_'], "");
    let distance = |candidate: &str| strsim::damerau_levenshtein(&plain(word), &plain(candidate));
    match known.iter().min_by_key(|candidate| distance(candidate)) {
        Some(best) if distance(best) <= (best.len() / 3).max(1) => format!("did you mean `{best}`?"),
        Some(_) => format!("use one of {}", list(known.iter().map(|word| format!("`{word}`")))),
        None => "none is defined".to_owned(),
    }
}

/// Implements serde and a JSON Schema for a type through its `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($type:ty $(, $pattern:literal)?) => {
        impl schemars::JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string" $(, "pattern": $pattern)? })
            }
        }
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;

/// Locks a mutex whose data stays sound if a holder panicked.
pub trait Locked<T> {
    fn locked(&self) -> std::sync::MutexGuard<'_, T>;
}

impl<T> Locked<T> for std::sync::Mutex<T> {
    fn locked(&self) -> std::sync::MutexGuard<'_, T> {
        self.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

/// Whether a name fits a pattern in which `*` stands for any characters.
pub fn glob(pattern: &str, name: &str) -> bool {
    regex::Regex::new(&format!("(?s)^{}$", regex::escape(pattern).replace(r"\*", ".*")))
        .is_ok_and(|regex| regex.is_match(name))
}

/// Compiles a pattern that is written in this crate.
pub fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("a built-in pattern is valid")
}
