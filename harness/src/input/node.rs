//! A YAML, JSON or TOML value that remembers where it was written.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use serde_json::Value;

use crate::model::error::{Error, Place, Result};
use crate::model::range::Range;
use crate::model::suggest;

#[derive(Clone, Debug)]
pub struct Node {
    pub place: Place,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub enum Content {
    /// `typed` is the spelling: YAML reads `on` as true, but a case may be named so.
    Scalar {
        value: Value,
        typed: String,
    },
    List(Vec<Node>),
    /// In the file's order, with any repeated keys.
    Map(Vec<(Node, Node)>),
}

impl Content {
    pub fn text(text: impl Into<String>) -> Self {
        let typed = text.into();
        Self::Scalar { value: typed.clone().into(), typed }
    }
}

impl Node {
    pub fn error(&self, message: impl Into<String>) -> Error {
        self.place.error(message)
    }

    pub fn wrong_type(&self, wanted: &str) -> Error {
        let found = match &self.content {
            Content::Scalar { value: Value::Null, .. } => "nothing".to_owned(),
            Content::Scalar { typed, .. } => format!("`{typed}`"),
            Content::List(_) => "a list".to_owned(),
            Content::Map(_) => "a map".to_owned(),
        };
        self.error(format!("expected {wanted}, found {found}"))
    }

    /// As `wrong_type`, where text stands in the place of a map or a list. Such text may be anything, and is not quoted.
    pub fn wrong_shape(&self, wanted: &str) -> Error {
        match self.scalar() {
            Some(value) if !value.is_null() => self.error(format!("expected {wanted}, found text")),
            _ => self.wrong_type(wanted),
        }
    }

    /// The JSON that kubectl would make of it. Of a repeated key, the last counts.
    pub fn to_json(&self) -> Value {
        match &self.content {
            Content::Scalar { value, .. } => value.clone(),
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Map(entries) => entries.iter().map(|(key, value)| (key.as_json_key(), value.to_json())).collect(),
        }
    }

    fn as_json_key(&self) -> String {
        match self.to_json() {
            Value::String(text) => text,
            other => other.to_string(),
        }
    }

    pub fn scalar(&self) -> Option<&Value> {
        match &self.content {
            Content::Scalar { value, .. } => Some(value),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        self.scalar().is_some_and(Value::is_null)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.content, Content::Map(_))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        let Content::Map(entries) = &self.content else { return None };
        entries.iter().rfind(|(name, _)| name.scalar().is_some_and(|name| name == key)).map(|(_, value)| value)
    }

    /// Any scalar, as it was typed.
    pub fn text(&self) -> Result<&str> {
        match &self.content {
            Content::Scalar { value, typed } if !value.is_null() => Ok(typed),
            _ => Err(self.wrong_type("text")),
        }
    }

    pub fn string(&self) -> Result<String> {
        self.text().map(str::to_owned)
    }

    pub fn boolean(&self) -> Result<bool> {
        self.scalar().and_then(Value::as_bool).ok_or_else(|| self.wrong_type("true or false"))
    }

    pub fn count(&self) -> Result<usize> {
        let count = self.scalar().and_then(Value::as_u64).and_then(|count| usize::try_from(count).ok());
        count.ok_or_else(|| self.wrong_type("a whole number"))
    }

    pub fn duration(&self) -> Result<Duration> {
        const LONGEST: Duration = Duration::from_hours(24);
        let duration = humantime::parse_duration(self.text()?).ok().filter(|duration| *duration <= LONGEST);
        duration.ok_or_else(|| self.wrong_type("a duration of up to a day, such as 500ms, 30s or 5m"))
    }

    /// The value that goes with one of a fixed set of words.
    pub fn choice<T: Copy>(&self, what: &str, choices: &[(&str, T)]) -> Result<T> {
        let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
        Ok(choices[self.position_in(what, &words)?].1)
    }

    pub fn one_of(&self, what: &str, known: &[&str]) -> Result<String> {
        Ok(known[self.position_in(what, known)?].to_owned())
    }

    fn position_in(&self, what: &str, known: &[&str]) -> Result<usize> {
        let word = self.text()?;
        let unknown = || self.error(format!("unknown {what} `{word}`")).help(suggest(word, known));
        known.iter().position(|candidate| *candidate == word).ok_or_else(unknown)
    }

    /// A version or a range. A number is refused, since `1.20` is 1.2 to every other reader of the file.
    pub fn version<T: FromStr<Err: Display>>(&self) -> Result<T> {
        let typed = self.text()?;
        if typed.contains('.') && self.scalar().is_some_and(Value::is_number) {
            let cause = format!("a version must be quoted: without quotes, {typed} is the number {}", self.to_json());
            return Err(self.error(cause).help(format!("write \"{typed}\"")));
        }
        typed.parse().map_err(|cause: T::Err| self.error(cause.to_string()))
    }

    /// A range, or a list of them.
    pub fn range(&self) -> Result<Range> {
        let parts = self.each(|item| item.version::<Range>().map(|range| range.to_string()))?;
        parts.join(" || ").parse().map_err(|cause: String| self.error(cause))
    }

    /// A path, which is relative to the file that names it.
    pub fn path(&self) -> Result<PathBuf> {
        Ok(self.folder().join(self.text()?))
    }

    /// That of the file in which it is written.
    pub fn folder(&self) -> PathBuf {
        self.place.source.path.parent().unwrap_or(Path::new("")).to_owned()
    }

    /// The name of a case or a profile, which becomes a folder of snapshots on any system.
    pub fn folder_name(&self) -> Result<String> {
        let name = self.text()?;
        if name.is_empty() || name.starts_with('.') || !name.chars().all(|c| c.is_alphanumeric() || "-_.+ ".contains(c))
        {
            let help = "use letters, digits, `-`, `_` and `.`, and do not start with a dot";
            return Err(self.error(format!("`{name}` cannot name a directory of snapshots")).help(help));
        }
        Ok(name.to_owned())
    }

    pub fn existing_path(&self) -> Result<PathBuf> {
        let path = self.path()?;
        if path.exists() {
            return Ok(path);
        }
        let neighbours = path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
        let names: Vec<String> = neighbours.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        let wanted = path.file_name().unwrap_or_default().to_string_lossy();
        let help = match names.iter().find(|name| strsim::damerau_levenshtein(name, &wanted) <= 2) {
            Some(name) => format!("did you mean `{name}`?"),
            None => "a path is relative to the file that names it".to_owned(),
        };
        Err(self.error(format!("{} does not exist", super::source::shown(&path))).help(help))
    }

    pub fn list(&self) -> Result<&[Node]> {
        match &self.content {
            Content::List(items) => Ok(items),
            _ => Err(self.wrong_shape("a list")),
        }
    }

    /// Reads each item of a list. A lone value counts as a list of one.
    pub fn each<T>(&self, read: impl FnMut(&Node) -> Result<T>) -> Result<Vec<T>> {
        self.list().unwrap_or(std::slice::from_ref(self)).iter().map(read).collect()
    }

    /// The entries of a map in one of our own files, where a repeated key would lose what the user wrote.
    pub fn entries(&self) -> Result<&[(Node, Node)]> {
        let entries = match &self.content {
            Content::Map(entries) => entries,
            _ if self.is_null() => return Ok(&[]),
            _ => return Err(self.wrong_shape("a map")),
        };
        for (index, (key, _)) in entries.iter().enumerate() {
            let name = key.text()?;
            if let Some((first, _)) = entries[..index].iter().find(|(other, _)| other.text().is_ok_and(|o| o == name)) {
                let help = format!("it is also on line {}; keep one", first.place.line());
                return Err(key.error(format!("the key `{name}` is repeated")).help(help));
            }
        }
        Ok(entries)
    }

    /// Reads each value of a map whose keys are the user's own.
    pub fn map<T, C: FromIterator<(String, T)>>(&self, read: impl Fn(&Node) -> Result<T>) -> Result<C> {
        self.entries()?.iter().map(|(key, value)| Ok((key.string()?, read(value)?))).collect()
    }
}
