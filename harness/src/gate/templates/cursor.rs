//! Follows the YAML that a template writes, far enough to say under which keys an action prints.

/// Stands in a line for what an action prints.
const PRINTED: char = '\u{1}';

/// Where in an object an action prints.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Landing {
    pub api_version: String,
    pub kind: String,
    /// From the object's top, with no list indexes. A key that an action prints is empty.
    pub keys: Vec<String>,
    pub position: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// At the start of a line, below the last key.
    Block,
    /// As the last key's value.
    Value,
    /// As an item of the last key's list.
    Item,
    /// Within a longer text.
    Text,
}

impl Landing {
    pub fn key(&self) -> &str {
        self.keys.last().map_or("", String::as_str)
    }
}

#[derive(Clone, Default)]
pub struct Cursor {
    api_version: String,
    kind: String,
    /// The keys above the current line.
    above: Vec<Key>,
    /// The last line had a key and no value.
    is_open: bool,
    /// The last key above holds a block scalar, whose lines are text.
    is_in_text: bool,
    line: String,
    /// What `indent` and `nindent` add to each line.
    pub margin: usize,
}

#[derive(Clone)]
struct Key {
    name: String,
    indent: usize,
    /// The dashes of its list stand at its own indent, so a line there may still belong to it.
    has_flush_items: bool,
}

impl Cursor {
    pub fn write(&mut self, text: &str) {
        for (at, part) in text.split('\n').enumerate() {
            if at > 0 {
                self.end_line();
            }
            self.line += part;
        }
    }

    /// Whether the current line is the object's `apiVersion`.
    pub fn is_at_api_version(&self) -> bool {
        self.line.starts_with("apiVersion:")
    }

    /// Notes that an action prints here.
    pub fn print(&mut self) {
        self.line.push(PRINTED);
    }

    pub fn landing(&self) -> Landing {
        let (indent, is_item, rest) = parts(&self.line);
        let (key, value) = key_and_value(rest).map_or((None, rest), |(key, value)| (Some(key), value));
        let is_text = self.is_text(indent);
        let position = match (key, value.trim_matches([' ', '"', '\''])) {
            _ if is_text => Position::Text,
            (Some(_), "") => Position::Value,
            (None, "") if is_item => Position::Item,
            (None, "") => Position::Block,
            _ => Position::Text,
        };
        // What follows a bare key is meant for it, however it is indented.
        let depth = if is_text || (self.is_open && position == Position::Block) {
            self.above.len()
        } else {
            let goes_on = |own: &Key| position == Position::Block && own.indent == indent && own.has_flush_items;
            self.above.iter().take_while(|own| own.indent < indent || goes_on(own)).count()
        };
        let keys = self.above[..depth].iter().map(|own| own.name.as_str()).chain(key.filter(|_| !is_text));
        let keys = keys.map(|key| if key.contains(PRINTED) { String::new() } else { key.to_owned() }).collect();
        Landing { api_version: self.api_version.clone(), kind: self.kind.clone(), keys, position }
    }

    fn is_text(&self, indent: usize) -> bool {
        self.is_in_text && self.above.last().is_some_and(|own| own.indent < indent)
    }

    fn end_line(&mut self) {
        let line = std::mem::replace(&mut self.line, " ".repeat(self.margin));
        let (indent, is_item, rest) = parts(&line);
        if rest.trim().is_empty() || rest.starts_with('#') || self.is_text(indent) {
            return;
        }
        if line.starts_with("---") {
            *self = Self { margin: self.margin, line: std::mem::take(&mut self.line), ..Self::default() };
        }
        let (margin, entry) = (line.len() - line.trim_start().len(), key_and_value(rest));
        if is_item || entry.is_some() {
            self.above.retain(|own| own.indent < indent);
            self.is_in_text = false;
        }
        self.above.iter_mut().for_each(|own| own.has_flush_items |= is_item && own.indent == margin);
        self.is_open = false;
        let Some((key, value)) = entry else { return };
        let value = value.trim().trim_matches(['"', '\'']);
        match key {
            "apiVersion" if indent == 0 => value.clone_into(&mut self.api_version),
            "kind" if indent == 0 => value.clone_into(&mut self.kind),
            _ => {}
        }
        (self.is_open, self.is_in_text) = (value.is_empty() || value.starts_with('#'), value.starts_with(['|', '>']));
        if self.is_open || self.is_in_text {
            self.above.push(Key { name: key.to_owned(), indent, has_flush_items: false });
        }
    }
}

/// The column of a line's content, whether that starts an item of a list, and the content.
fn parts(line: &str) -> (usize, bool, &str) {
    let content = line.trim_start();
    let item = content.strip_prefix("- ").map(str::trim_start);
    (line.len() - item.unwrap_or(content).len(), item.is_some(), item.unwrap_or(content))
}

fn key_and_value(content: &str) -> Option<(&str, &str)> {
    let (key, value) = content.split_once(": ").or_else(|| Some((content.trim_end().strip_suffix(':')?, "")))?;
    (!key.contains(' ')).then(|| (key.trim_matches(['"', '\'']), value))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(text: &str) -> (String, Position) {
        let mut cursor = Cursor::default();
        cursor.write(text);
        (cursor.landing().keys.join("."), cursor.landing().position)
    }

    #[test]
    fn an_action_lands_below_the_keys_that_are_open() {
        let container = "spec:\n  containers:\n  - name: app\n    env:\n      - name: A\n        value: b\n";
        assert_eq!(after(&format!("{container}      ")), ("spec.containers.env".to_owned(), Position::Block));
        assert_eq!(after(&format!("{container}    image: \"")), ("spec.containers.image".to_owned(), Position::Value));
        assert_eq!(
            after(&format!("{container}    args:\n    - ")),
            ("spec.containers.args".to_owned(), Position::Item)
        );
        assert_eq!(after(&format!("{container}    args:\n    - a\n    ")).0, "spec.containers.args");
        assert_eq!(after("args:\n  - --port=").1, Position::Text);
    }

    #[test]
    fn a_wrong_indent_does_not_hide_the_key_that_was_meant() {
        assert_eq!(after("spec:\n  tolerations:\n"), ("spec.tolerations".to_owned(), Position::Block));
    }

    #[test]
    fn a_block_scalar_holds_no_keys() {
        assert_eq!(after("data:\n  file: |\n    labels:\n      "), ("data.file".to_owned(), Position::Text));
        assert_eq!(after("data:\n  file: |\n    a: b\n  other: "), ("data.other".to_owned(), Position::Value));
    }
}
