//! Hides what differs from run to run, and what must not be shown.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{NoExpand, Regex};
use serde_json::Value;

use crate::model::mask::MaskRule;
use crate::model::object::Json;
use crate::model::observation::{Answer, Observation};
use crate::model::path::FieldPath;
use crate::model::pattern;
use crate::redact::{self, SECRET};

const MASKED: &str = "[masked]";
/// A shorter Secret value is hidden in its Secret only: elsewhere it cannot be told from ordinary words.
const SHORTEST_TRACED_SECRET: usize = 6;

fn compile(patterns: &[(&str, &'static str)]) -> Vec<(Regex, &'static str)> {
    patterns.iter().map(|(shape, mask)| (pattern(shape), *mask)).collect()
}

static ANYWHERE: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    compile(&[
        (r"-----BEGIN [A-Z ]+-----(?s:.*?)-----END [A-Z ]+-----\n?", "[certificate]"),
        (r"LS0tLS1CRUdJTi[A-Za-z0-9+/=]+", "[certificate]"),
        (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "[uid]"),
        (r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2})?", "[time]"),
        (r"kubecompat(-[0-9a-f]{10})?-(control-plane|worker)[0-9]*", "[node]"),
        (r"\(0x[0-9a-f]{6,}\)", "([pointer])"),
        // Kubernetes makes random suffixes without vowels, and template hashes from ten of those characters.
        (r"(kube-api-access|-token)-[bcdfghj-np-tv-xz24-9]{5}(?-u:\b)", "$1-[generated]"),
        (r"-[4-9bcdf]{6,10}-[bcdfghj-np-tv-xz24-9]{5}(?-u:\b)", "-[generated]"),
    ])
});

static IN_MESSAGES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    compile(&[
        (r"(?-u:\b)[0-9]{1,3}(\.[0-9]{1,3}){3}(:[0-9]+)?(?-u:\b)", "[address]"),
        // Servers before 1.23 quote the bytes around a value of the wrong type, which may be part of a secret.
        (r", error found in #[0-9]+ byte of .*", ""),
    ])
});

pub struct Masker {
    rules: Vec<MaskRule>,
    /// Exact texts and what stands for each.
    literals: BTreeMap<String, String>,
    /// Each saved value, with the variable that stands for it unless another mask does.
    saved: BTreeMap<String, String>,
    /// These stay readable where a password is the same word.
    names: BTreeSet<String>,
}

impl Masker {
    pub fn new(rules: impl IntoIterator<Item = MaskRule>, particulars: Vec<(String, String)>) -> Self {
        Self {
            rules: rules.into_iter().collect(),
            literals: particulars.into_iter().collect(),
            saved: BTreeMap::new(),
            names: BTreeSet::new(),
        }
    }

    /// Notes the Secret values and generated names in an observation, to hide them wherever they turn up from now on.
    pub fn learn_from(&mut self, observation: &Observation) {
        let answered = observation.exchanges.iter().filter_map(|exchange| match &exchange.answer {
            Answer::Written(written) => Some(&written.stored),
            Answer::Read { object, .. } => Some(object),
            _ => None,
        });
        let misses = observation.searches.iter().filter_map(|search| search.miss.as_ref());
        let found = misses.flat_map(|miss| miss.matching.iter().chain(&miss.closest));
        let calls = [&observation.calls, &observation.others_calls];
        let reviewed = calls
            .iter()
            .flat_map(|calls| &calls.read)
            .flat_map(|call| [&call.review["request"]["object"], &call.review["request"]["oldObject"]]);
        let audited = calls.iter().flat_map(|calls| &calls.audited).map(|call| &call.object);
        observation
            .related
            .iter()
            .chain(answered)
            .chain(found)
            .chain(reviewed)
            .chain(audited)
            .for_each(|object| self.learn(object));
    }

    pub fn learn(&mut self, object: &Value) {
        let prefix = object.text("/metadata/generateName");
        let template_hash = object.text("/metadata/labels/pod-template-hash");
        if !template_hash.is_empty() {
            self.literals.insert(template_hash.to_owned(), "[hash]".to_owned());
        }
        // A StatefulSet's pods have a prefix too, but their ordinals are no accident.
        if !prefix.is_empty() && object.name().len() == prefix.len().min(58) + 5 {
            let stem = prefix.strip_suffix(&format!("{template_hash}-")).filter(|_| !template_hash.is_empty());
            self.literals.insert(object.name().to_owned(), format!("{}[generated]", stem.unwrap_or(prefix)));
        }
        self.names.extend(redact::names_in(object).map(str::to_owned));
        redact::credentials_in(object).iter().for_each(|secret| self.learn_secret(secret));
    }

    pub fn learn_secret(&mut self, secret: &str) {
        if secret.trim().len() >= SHORTEST_TRACED_SECRET && !self.literals.contains_key(secret) {
            for spelling in redact::spellings(secret) {
                self.literals.entry(spelling).or_insert_with(|| SECRET.to_owned());
            }
        }
    }

    /// A saved value is often one that the server has handed out, so its name stands for it from now on.
    pub fn learn_saved(&mut self, name: &str, text: String) {
        // A shorter one cannot be told from ordinary words and numbers. A node port has five digits.
        if text.len() >= 5 {
            self.saved.entry(text).or_insert_with(|| format!("${{{name}}}"));
        }
    }

    /// Hides only what is private, in text that is never compared.
    pub fn secrets(&self, text: &str) -> String {
        self.by_rules(self.by_literals(text, |mask| mask == SECRET))
    }

    /// Text of the user's own making, in which an address is theirs and stays.
    pub fn text(&self, text: &str) -> String {
        let text = replace_all(redact::by_shape(&self.by_literals(text, |_| true)), &ANYWHERE);
        // A value sorts after any that it starts with, so in this order the longer is replaced first.
        self.by_rules(self.saved.iter().rev().fold(text, |text, (value, variable)| text.replace(value, variable)))
    }

    fn by_literals(&self, text: &str, is_wanted: impl Fn(&str) -> bool) -> String {
        let mut present: Vec<(&String, &String)> =
            self.literals.iter().filter(|(literal, mask)| is_wanted(mask) && text.contains(*literal)).collect();
        present.sort_by_key(|(literal, _)| std::cmp::Reverse(literal.len()));
        present.iter().fold(text.to_owned(), |mut text, (literal, mask)| {
            let names = if *mask == SECRET { &self.names } else { &BTreeSet::new() };
            redact::places_outside(&text, literal, names)
                .into_iter()
                .rev()
                .for_each(|place| text.replace_range(place, mask));
            text
        })
    }

    fn by_rules(&self, text: String) -> String {
        self.rules.iter().fold(text, |text, rule| match rule {
            MaskRule::Text(regex) => regex.replace_all(&text, NoExpand(MASKED)).into_owned(),
            MaskRule::Path(_) => text,
        })
    }

    /// The words of a server or a program.
    pub fn message(&self, text: &str) -> String {
        replace_all(self.text(&crate::model::connection::by_class(text)), &IN_MESSAGES)
    }

    /// A value from the place `path` in an object of this kind, with its keys sorted.
    pub fn value(&self, kind: &str, path: &FieldPath, value: &Value) -> Value {
        if self.rules.iter().any(|rule| matches!(rule, MaskRule::Path(pattern) if pattern.covers(path))) {
            return MASKED.into();
        }
        match value {
            Value::Array(items) => {
                items.iter().enumerate().map(|(at, item)| self.value(kind, &path.index(at), item)).collect()
            }
            Value::Object(fields) => {
                let masked =
                    fields.iter().map(|(key, value)| (self.text(key), self.value(kind, &path.key(key), value)));
                let mut masked: Value = masked.collect::<BTreeMap<_, _>>().into_iter().collect();
                // Its value may be too short to be traced.
                if path.keys().next_back() == Some("env")
                    && redact::is_credential(value.text("/name"), value.text("/value"))
                {
                    masked["value"] = SECRET.into();
                }
                masked
            }
            _ => match (by_place(kind, path, value), value) {
                (Some(mask), _) => mask.into(),
                (None, Value::String(text)) if path.keys().next() == Some("status") => self.message(text).into(),
                (None, Value::String(text)) => self.text(text).into(),
                (None, other) => self
                    .saved
                    .get(&other.to_string())
                    .filter(|_| other.is_number())
                    .map_or(other.clone(), |name| name.as_str().into()),
            },
        }
    }

    pub fn object(&self, kind: &str, object: &Value) -> Value {
        self.value(kind, &FieldPath::default(), object)
    }
}

fn replace_all(text: String, patterns: &[(Regex, &str)]) -> String {
    patterns.iter().fold(text, |text, (regex, mask)| regex.replace_all(&text, *mask).into_owned())
}

/// What is secret, or handed out by the cluster, because of the field that it stands in.
fn by_place(kind: &str, path: &FieldPath, value: &Value) -> Option<&'static str> {
    match (kind, path.keys().next()?, path.keys().next_back()?) {
        ("Secret", "data" | "stringData", _) => Some(SECRET),
        ("Service", "spec", "clusterIP" | "clusterIPs") if *value != "None" && *value != "" => Some("[address]"),
        ("Service", "spec", "nodePort" | "healthCheckNodePort") => Some("[port]"),
        ("Endpoints" | "EndpointSlice", _, "ip" | "addresses") => Some("[address]"),
        ("Pod" | "Endpoints" | "EndpointSlice", _, "nodeName") => Some("[node]"),
        ("Pod", "status", "containerID" | "imageID") => Some("[id]"),
        (_, _, "resourceVersion") => Some("[version]"),
        (_, _, "pod-template-hash" | "controller-revision-hash") => Some("[hash]"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde_json::json;

    use super::*;
    use crate::model::mask::PathPattern;

    #[test]
    fn a_secrets_values_are_hidden_wherever_they_turn_up() {
        let secret = json!({"kind": "Secret", "stringData": {"a": "hunter\"22", "pin": "42"}});
        let mut masker = Masker::new([], Vec::new());
        masker.learn(&secret);
        assert_eq!(masker.object("Secret", &secret)["stringData"], json!({"a": SECRET, "pin": SECRET}));
        assert_eq!(masker.message(r#"hunter"22, hunter\"22, aHVudGVyIjIy"#), "[secret], [secret], [secret]");
    }

    #[test]
    fn a_password_that_is_a_name_is_hidden_only_in_its_own_place() {
        let container = |value| json!({"name": "postgres", "env": [{"name": "POSTGRES_PASSWORD", "value": value}]});
        let pod = |value| json!({"kind": "Pod", "spec": {"containers": [container(value)]}});
        let mut masker = Masker::new([], Vec::new());
        masker.learn(&pod("postgres"));
        assert_eq!(masker.object("Pod", &pod("postgres")), pod(SECRET));
    }

    #[test]
    fn the_namespace_in_an_accounts_token_is_no_secret() {
        let data = json!({"namespace": BASE64_STANDARD.encode("default"), "token": BASE64_STANDARD.encode("abcdefg")});
        let mut masker = Masker::new([], Vec::new());
        masker.learn(&json!({"kind": "Secret", "type": "kubernetes.io/service-account-token", "data": data}));
        assert_eq!(masker.text("default-scheduler abcdefg"), "default-scheduler [secret]");
    }

    #[test]
    fn what_the_cluster_hands_out_is_hidden_and_the_users_own_words_stay() {
        let masker = Masker::new([], Vec::new());
        assert_eq!(
            masker.text("web-5d59d67564-x7k2p kube-api-access-9zq4b"),
            "web-[generated] kube-api-access-[generated]"
        );
        assert_eq!(masker.text("web-https 10.0.0.0/8"), "web-https 10.0.0.0/8");
        let service = json!({"spec": {"clusterIP": "10.96.4.2", "clusterIPs": ["None"]}});
        assert_eq!(
            masker.object("Service", &service),
            json!({"spec": {"clusterIP": "[address]", "clusterIPs": ["None"]}})
        );
    }

    #[test]
    fn a_users_masks_cover_paths_and_text() {
        let path = |pattern| MaskRule::Path(PathPattern::new(pattern).unwrap());
        let rules = [
            path("metadata.annotations.checksum/*"),
            path("l[*].v"),
            MaskRule::Text(Regex::new(r"build-\d+").unwrap()),
        ];
        let object = json!({"metadata": {"annotations": {"checksum/a.b": "1", "c": "build-7!"}}, "l": [{"v": {"w": 1}, "vv": 2}]});
        let masked = json!({"metadata": {"annotations": {"checksum/a.b": MASKED, "c": "[masked]!"}}, "l": [{"v": MASKED, "vv": 2}]});
        assert_eq!(Masker::new(rules, Vec::new()).object("X", &object), masked);
    }
}
