//! The way to a field inside an object.

use std::fmt::{self, Display};

use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Segment {
    Key(String),
    Index(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FieldPath(Vec<Segment>);

impl FieldPath {
    /// From a JSON pointer, in which a number is taken for an index.
    pub fn from_pointer(pointer: &str) -> Self {
        let segment = |part: &str| {
            part.parse().map_or_else(|_| Segment::Key(part.replace("~1", "/").replace("~0", "~")), Segment::Index)
        };
        Self(pointer.split('/').skip(1).map(segment).collect())
    }

    /// From a field as a server names it, such as `spec.ports[0].name`. A key that holds a dot is taken for several.
    pub fn from_dotted(field: &str) -> Self {
        let segment = |part: &str| match part.strip_suffix(']') {
            Some(within) => within.parse().map_or_else(|_| Segment::Key(within.to_owned()), Segment::Index),
            None => Segment::Key(part.to_owned()),
        };
        Self(field.split(['.', '[']).filter(|part| !part.is_empty()).map(segment).collect())
    }

    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// As it is shown, with the name of each item that has one in `object` in place of its index.
    pub fn by_names(&self, mut object: &Value) -> String {
        let mut text = String::new();
        for segment in &self.0 {
            match segment {
                Segment::Key(key) => {
                    object = &object[key];
                    text += &format!("{}{key}", if text.is_empty() { "" } else { "." });
                }
                Segment::Index(index) => {
                    object = &object[index];
                    text += &format!("[{}]", object["name"].as_str().map_or(index.to_string(), str::to_owned));
                }
            }
        }
        text
    }

    pub fn key(&self, key: &str) -> Self {
        self.then(Segment::Key(key.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(Segment::Index(index))
    }

    fn then(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    /// The path's keys, without its list indexes.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(|segment| match segment {
            Segment::Key(key) => Some(key.as_str()),
            Segment::Index(_) => None,
        })
    }

    /// The paths from the topmost field down to this one.
    pub fn prefixes(&self) -> impl Iterator<Item = Self> {
        (1..=self.0.len()).map(|length| Self(self.0[..length].to_vec()))
    }

    /// The path as a JSON pointer.
    pub fn pointer(&self) -> String {
        let part = |segment: &Segment| match segment {
            Segment::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
            Segment::Index(index) => format!("/{index}"),
        };
        self.0.iter().map(part).collect()
    }
}

impl Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, segment)| match segment {
            Segment::Key(key) if position == 0 => f.write_str(key),
            Segment::Key(key) => write!(f, ".{key}"),
            Segment::Index(index) => write!(f, "[{index}]"),
        })
    }
}
