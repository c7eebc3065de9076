//! Goes through a template's term in the order in which it prints, and fills in the outline.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::cursor::{Cursor, Position};
use super::outline::{Guards, How, Outline, Use};
use super::term::{EACH, Shape, Site, Term};
use crate::model::values::Keys;

/// A name or a label is used alike in hundreds of places, and a few of them tell as much as all.
const MOST_ALIKE: usize = 4;
const MOST_STEPS: usize = 1_000_000;

pub struct Walk<'a> {
    outline: &'a mut Outline,
    cursor: Cursor,
    file: Arc<str>,
    /// Of the action that is being followed.
    site: Site,
    /// The conditions that have been noted, each by its place and the values in it.
    seen: HashSet<(Site, Vec<Keys>)>,
    steps: usize,
}

/// What happens to a value on its way to the output.
#[derive(Clone, Copy, Default)]
struct Way {
    is_encoded: bool,
    is_in_text: bool,
    is_discarded: bool,
}

impl<'a> Walk<'a> {
    pub fn new(outline: &'a mut Outline, file: &Arc<str>) -> Self {
        let site = Site { file: file.clone(), line: 1 };
        Self { outline, cursor: Cursor::default(), file: file.clone(), site, seen: HashSet::new(), steps: 0 }
    }

    pub fn follow(&mut self, term: &Term, guards: &Guards) {
        self.print(term, guards, Way { is_in_text: self.file.ends_with("NOTES.txt"), ..Way::default() });
    }

    fn print(&mut self, term: &Term, guards: &Guards, way: Way) {
        self.steps += 1;
        if self.steps > MOST_STEPS || (way.is_discarded && !term.may_fail) {
            return;
        }
        match term.shape() {
            Shape::Literal(Value::String(text)) if !way.is_in_text => {
                if self.cursor.margin == 0 && text.lines().any(|line| line.starts_with("kind:")) {
                    self.outline.objects.entry(self.file.to_string()).or_default().push(guards.clone());
                }
                self.cursor.write(text);
            }
            Shape::Text(parts) => parts.iter().for_each(|part| self.print(part, guards, way)),
            Shape::Printed(inner, site) => {
                let outer = std::mem::replace(&mut self.site, site.clone());
                self.print(inner, guards, way);
                self.site = outer;
            }
            Shape::If { condition, site, then, otherwise } => {
                self.branch(condition, site, [then, otherwise], guards, way)
            }
            Shape::Call(name, arguments) => self.call(name, arguments, guards, way),
            Shape::Value(keys) => {
                let mut landing = self.cursor.landing();
                if way.is_in_text {
                    landing.position = Position::Text;
                }
                if self.cursor.is_at_api_version() {
                    self.outline.api_choices.insert(keys.clone());
                }
                self.note(keys, How::Printed { landing, is_encoded: way.is_encoded }, guards);
                self.cursor.print();
            }
            _ => self.cursor.print(),
        }
    }

    fn branch(&mut self, condition: &Term, site: &Site, sides: [&Term; 2], guards: &Guards, way: Way) {
        let values = || condition.values().into_iter().cloned();
        let is_new = condition.reads_values && self.seen.insert((site.clone(), values().collect()));
        if is_new {
            let outer = std::mem::replace(&mut self.site, site.clone());
            self.test(condition, guards);
            self.site = outer;
        }
        if self.cursor.is_at_api_version() || (condition.reads_values && chooses_an_api(sides)) {
            self.outline.api_choices.extend(values());
        }
        let (start, mut end) = (self.cursor.clone(), None);
        for (side, holds) in sides.into_iter().zip([true, false]).filter(|(side, _)| side.as_text() != Some("")) {
            let guards = guards.and(condition, holds, site);
            if is_new && !side.may_fail {
                self.outline.branches.push(guards.clone());
            }
            self.print(side, &guards, way);
            end.get_or_insert(std::mem::replace(&mut self.cursor, start.clone()));
        }
        self.cursor = end.unwrap_or(start);
    }

    fn call(&mut self, name: &str, arguments: &[Term], guards: &Guards, way: Way) {
        let site = self.site.clone();
        match (name, arguments) {
            ("fail", _) => self.outline.refusals.push(guards.clone()),
            ("required", [_, subject]) => {
                self.outline.refusals.push(guards.and(subject, false, &site));
                self.test(subject, guards);
                self.print(subject, guards, way);
            }
            ("discard", [subject]) => self.print(subject, guards, Way { is_discarded: true, ..way }),
            _ if way.is_discarded => arguments.iter().for_each(|own| self.print(own, guards, way)),
            ("indent" | "nindent", [width, subject]) => {
                let width =
                    if let Shape::Literal(width) = width.shape() { width.as_u64().unwrap_or(0).min(200) } else { 0 };
                let outer = self.cursor.margin;
                self.cursor.margin += width as usize;
                self.cursor.write(&if name == "nindent" { "\n".to_owned() } else { " ".repeat(width as usize) });
                self.print(subject, guards, way);
                self.cursor.margin = outer;
            }
            ("toYaml" | "toYamlPretty" | "toJson" | "toPrettyJson" | "toRawJson" | "mustToJson", [subject]) => {
                self.print(subject, guards, Way { is_encoded: true, ..way });
            }
            ("tpl" | "omit", [subject, ..])
            | (
                "quote" | "squote" | "toString" | "trim" | "trimSuffix" | "trimPrefix" | "trimAll" | "trunc" | "lower"
                | "replace" | "fromYaml" | "fromYamlArray" | "int" | "int64" | "uniq" | "compact" | "sortAlpha",
                [.., subject],
            ) => self.print(subject, guards, way),
            ("printf" | "print", [.., subject])
                if arguments.len() == 1 || (arguments.len() == 2 && arguments[0].as_text() == Some("%s")) =>
            {
                self.print(subject, guards, way);
            }
            ("default", [fallback, subject]) => {
                self.note_default(fallback, subject, self.cursor.landing().key(), guards);
                self.side_by_side([(subject, guards.clone()), (fallback, guards.and(subject, false, &site))], way);
            }
            ("or", _) => {
                let before =
                    |at: usize| arguments[..at].iter().fold(guards.clone(), |all, own| all.and(own, false, &site));
                self.side_by_side(arguments.iter().enumerate().map(|(at, own)| (own, before(at))), way);
            }
            ("merge" | "concat", _) => self.side_by_side(arguments.iter().map(|own| (own, guards.clone())), way),
            ("join", [_, subject]) if let Shape::Value(keys) = subject.shape() => {
                self.note(keys, How::Ranged { with_keys: false }, guards);
                let each = Shape::Value([&keys[..], &[EACH.to_owned()]].concat()).into();
                self.print(&each, guards, Way { is_in_text: true, ..way });
            }
            ("printf" | "print" | "cat" | "upper" | "b64enc" | "urlquery" | "sha256sum", _) => {
                self.side_by_side(arguments.iter().map(|own| (own, guards.clone())), Way { is_in_text: true, ..way });
            }
            _ => {
                self.test(&Term::call(name, arguments.to_vec()), guards);
                self.cursor.print();
            }
        }
    }

    /// Terms of which each lands in the same place.
    fn side_by_side<'t>(&mut self, terms: impl IntoIterator<Item = (&'t Term, Guards)>, way: Way) {
        let (start, mut end) = (self.cursor.clone(), None);
        for (term, guards) in terms {
            self.print(term, &guards, way);
            end.get_or_insert(std::mem::replace(&mut self.cursor, start.clone()));
        }
        self.cursor = end.unwrap_or(start);
    }

    /// For a term whose result is not printed as it is.
    fn test(&mut self, term: &Term, guards: &Guards) {
        self.steps += 1;
        if !term.reads_values || self.steps > MOST_STEPS {
            return;
        }
        match term.shape() {
            Shape::Value(keys) => self.note(keys, How::Tested, guards),
            Shape::Call(name, arguments) => {
                let subjects: Vec<&Keys> = arguments.iter().flat_map(subjects).collect();
                let literals = arguments.iter().flat_map(|own| match own.shape() {
                    Shape::Call(name, items) if name == "list" => items.iter().collect(),
                    _ => vec![own],
                });
                let literals =
                    literals.filter_map(|own| if let Shape::Literal(value) = own.shape() { Some(value) } else { None });
                let hows: Vec<How> = match (name.as_str(), &arguments[..]) {
                    ("eq" | "ne" | "has", _) => literals.cloned().map(How::Compared).collect(),
                    ("contains", [part, _]) => part
                        .as_text()
                        .filter(|text| text.chars().all(char::is_alphabetic))
                        .map(|text| How::Compared(text.into()))
                        .into_iter()
                        .collect(),
                    ("range" | "range-keys", _) => vec![How::Ranged { with_keys: name == "range-keys" }],
                    ("default", [fallback, subject]) => {
                        self.note_default(fallback, subject, "", guards);
                        Vec::new()
                    }
                    _ if expects_a_format(name) => vec![How::Parsed],
                    _ => Vec::new(),
                };
                for keys in subjects {
                    hows.iter().for_each(|how| self.note(keys, how.clone(), guards));
                }
                arguments.iter().for_each(|own| self.test(own, guards));
            }
            shape => shape.parts().into_iter().for_each(|part| self.test(part, guards)),
        }
    }

    fn note_default(&mut self, fallback: &Term, subject: &Term, key: &str, guards: &Guards) {
        if let (Shape::Literal(fallback), Shape::Value(keys)) = (fallback.shape(), subject.shape()) {
            self.note(keys, How::Defaulted(fallback.clone(), key.to_owned()), guards);
        }
    }

    fn note(&mut self, keys: &Keys, how: How, guards: &Guards) {
        let is_alike = |own: &&Use| match (&own.how, &how) {
            (How::Printed { landing: a, is_encoded: x }, How::Printed { landing: b, is_encoded: y }) => {
                (a.key(), a.position, x) == (b.key(), b.position, y)
            }
            (a, b) => a == b,
        };
        let uses = self.outline.uses.entry(keys.clone()).or_default();
        if uses.iter().filter(is_alike).count() < MOST_ALIKE {
            uses.push(Use { how, guards: guards.clone(), site: self.site.clone() });
        }
    }
}

/// The values that a term may stand for, more or less as they are.
fn subjects(term: &Term) -> Vec<&Keys> {
    match term.shape() {
        _ if !term.reads_values => Vec::new(),
        Shape::Value(keys) => vec![keys],
        Shape::Printed(inner, _) => subjects(inner),
        Shape::If { then, otherwise, .. } => [then, otherwise].into_iter().flat_map(subjects).collect(),
        Shape::Call(name, arguments)
            if ["default", "or", "required", "toString", "trim", "lower", "tpl", "concat"].contains(&name.as_str()) =>
        {
            arguments.iter().flat_map(subjects).collect()
        }
        _ => Vec::new(),
    }
}

fn expects_a_format(function: &str) -> bool {
    [
        "semver",
        "regex",
        "split",
        "from",
        "b64dec",
        "urlParse",
        "toDate",
        "duration",
        "buildCustomCert",
        "method",
        "int",
        "float",
        "atoi",
        "add",
        "sub",
        "mul",
        "div",
    ]
    .iter()
    .any(|start| function.starts_with(start))
}

/// Whether a branch is there to give an object its `apiVersion`: it has no `kind`, or the other side has the same.
fn chooses_an_api(sides: [&Term; 2]) -> bool {
    let line = |side: &Term, key: &str| {
        let mut texts = side.shape().parts().into_iter().chain([side]).filter_map(Term::as_text);
        texts.find_map(|text| text.lines().find(|line| line.starts_with(key)).map(str::to_owned))
    };
    let [versions, kinds] = ["apiVersion:", "kind:"].map(|key| sides.map(|side| line(side, key)));
    versions[0] != versions[1] && kinds[0] == kinds[1]
}
