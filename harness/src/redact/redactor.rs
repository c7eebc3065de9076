//! Hides one job's Secrets, and the values that its user gave, in the words of servers and programs.
//!
//! No key tells whether a value is private, so every value that the user gave counts, unless the chart itself spells it
//! out. Names stay readable: they are public in any cluster, and a finding is of no use without them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{SECRET, credentials_in, outgoing, spellings};
use crate::model::object::Json;
use crate::model::pattern;
use crate::model::rendered::pod_template;

const VALUE: &str = "[value]";

#[derive(Clone, Default)]
pub struct Redactor {
    /// Each spelling, with what stands for it.
    private: BTreeMap<String, &'static str>,
    names: BTreeSet<String>,
}

impl Redactor {
    /// Learns an object's credentials and its names.
    pub fn learn(&mut self, object: &Value) {
        credentials_in(object).iter().for_each(|secret| self.hide(secret, SECRET));
        self.learn_names(names_in(object));
    }

    /// Words that stay as they are, even if a password is the same.
    pub fn learn_names<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        self.names.extend(names.into_iter().filter(|name| !name.is_empty()).map(str::to_owned));
    }

    /// `published` is the text of the chart's own files.
    pub fn learn_given(&mut self, values: impl IntoIterator<Item = String>, published: &str) {
        for value in values.into_iter().collect::<BTreeSet<_>>() {
            let lines = value.lines().map(str::trim).filter(|line| line.len() >= 8);
            for part in lines.chain([value.as_str()]) {
                if !published.match_indices(part).any(|(at, _)| stands_alone(published, &(at..at + part.len()))) {
                    self.hide(part, VALUE);
                }
            }
        }
    }

    fn hide(&mut self, value: &str, mask: &'static str) {
        if value.trim().parse::<bool>().is_ok() {
            return;
        }
        for spelling in spellings(value).into_iter().filter(|spelling| !spelling.is_empty()) {
            let known = self.private.entry(spelling).or_insert(mask);
            *known = if mask == SECRET { SECRET } else { known };
        }
    }

    pub fn text(&self, text: &str) -> String {
        // Go's YAML reader quotes the start of a value, which is too little to be known again.
        static CUT_SHORT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(!![a-z]+) `[^`]*`"));
        let mut hidden: Vec<(Range<usize>, &str)> = self
            .private
            .iter()
            .flat_map(|(part, mask)| places_outside(text, part, &self.names).into_iter().map(|place| (place, *mask)))
            .filter(|(place, _)| is_the_value(text, place))
            .collect();
        hidden.sort_by_key(|(place, _)| (place.start, std::cmp::Reverse(place.end)));
        let (mut shown, mut done) = (String::new(), 0);
        for (place, mask) in hidden {
            if place.start >= done {
                shown.extend([&text[done..place.start], mask]);
            }
            done = done.max(place.end);
        }
        outgoing(&CUT_SHORT.replace_all(&(shown + &text[done..]), "$1"))
    }
}

/// What identifies an object and its containers.
pub fn names_in(object: &Value) -> impl Iterator<Item = &str> {
    let containers = pod_template(object).unwrap_or(object).items("/spec/containers");
    let names = containers.iter().map(|container| container.text("/name")).chain([object.name(), object.namespace()]);
    // What the server would reject as a name is not public, and may be anything.
    let is_valid =
        |name: &&str| name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.:".contains(c));
    names.filter(is_valid).chain([object.text("/kind"), object.text("/apiVersion")]).filter(|name| !name.is_empty())
}

/// Where a part stands in a text, other than within one of these names.
pub fn places_outside(text: &str, part: &str, names: &BTreeSet<String>) -> Vec<Range<usize>> {
    let places =
        |part: &str| -> Vec<Range<usize>> { text.match_indices(part).map(|(at, _)| at..at + part.len()).collect() };
    let mut found = places(part);
    if !found.is_empty() {
        let public: Vec<Range<usize>> =
            names.iter().filter(|name| name.contains(part)).flat_map(|name| places(name)).collect();
        found.retain(|place| !public.iter().any(|name| name.start <= place.start && place.end <= name.end));
    }
    found
}

fn stands_alone(text: &str, place: &Range<usize>) -> bool {
    !text[..place.start].ends_with(char::is_alphanumeric) && !text[place.end..].starts_with(char::is_alphanumeric)
}

/// The shorter and plainer a value is, the more it takes to tell it from an ordinary word or number.
fn is_the_value(text: &str, place: &Range<usize>) -> bool {
    let value = &text[place.clone()];
    let is_plain = value.chars().all(char::is_alphabetic) || value.chars().all(|c| c.is_ascii_digit());
    let is_quoted = text[..place.start].ends_with(['"', '\'']) && text[place.end..].starts_with(['"', '\'', '\\']);
    match (value.len(), is_plain) {
        (12.., _) | (6.., false) => true,
        (6.., true) | (4.., false) => stands_alone(text, place),
        _ => is_quoted,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn given(values: &[&str], published: &str) -> Redactor {
        let mut redactor = Redactor::default();
        redactor.learn_given(values.iter().map(|value| (*value).to_owned()), published);
        redactor
    }

    #[test]
    fn a_given_value_is_hidden_in_every_spelling_unless_the_chart_spells_it_out() {
        let redactor =
            given(&["u:s3cret@tcp(db)", "NodePort", "a\"quoted\"one", "first line\nsecond line"], "type: NodePort");
        assert_eq!(
            redactor.text(r#"u:s3cret@tcp(db) dTpzM2NyZXRAdGNwKGRiKQ== "a\"quoted\"one" second line NodePort"#),
            r#"[value] [value] "[value]" [value] NodePort"#
        );
    }

    #[test]
    fn a_short_value_is_hidden_only_where_it_is_quoted() {
        let redactor = given(&["is", "80", "sesame"], "");
        assert_eq!(
            redactor.text(r#"value "is" is not 80 or 8080; sesame, sesames"#),
            r#"value "[value]" is not 80 or 8080; [value], sesames"#
        );
    }

    #[test]
    fn a_password_that_is_a_name_garbles_no_name() {
        let mut redactor = Redactor::default();
        redactor.learn(&json!({ "kind": "Secret", "stringData": { "a": "postgres", "b": "hunter22" } }));
        let spec = json!({ "containers": [{ "name": "postgres" }] });
        redactor.learn(&json!({ "kind": "Pod", "metadata": { "name": "release-postgres" }, "spec": spec }));
        assert_eq!(
            redactor.text("container postgres of Pod release-postgres-0: hunter22"),
            "container postgres of Pod release-postgres-0: [secret]"
        );
    }

    #[test]
    fn values_that_overlap_leave_nothing_of_either() {
        assert_eq!(given(&["abc123def", "3def456ghi"], "").text("<abc123def456ghi>"), "<[value]>");
    }
}
