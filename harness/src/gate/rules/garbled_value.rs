use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::shared::prelude::*;
use crate::input::{source, yaml};
use crate::model::object::secret_texts;
use crate::model::path::FieldPath;
use crate::model::pattern;
use crate::model::pod::variables_in;
use crate::model::rendered::CRD;
use crate::model::values::as_a_float;

pub const RULE: Rule = Rule {
    id: "garbled-value",
    severity: Severity::Warning,
    meaning: "\
The server takes a text that the template has visibly spoilt: Go's
`%!s(<nil>)` or `<no value>`, a whole number of the values as `1e+06`, an
embedded `.yaml` or `.json` file that does not parse, or `$(VAR)` before the
variable's definition, where it stays unexpanded. An embedded file that is
itself a template is left alone.",
    advice: "\
Give a missing value a `default` or `required`, pass a number through `int64`,
embed a file with `nindent`, and define a variable before its use.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    let Fact::DryRun(DryRun { rendered, answers, is_sample: false, .. }) = fact else { return Vec::new() };
    if rendered.kind() == CRD || matches!(answers.create, Create::Rejected(..)) {
        return Vec::new();
    }
    let (object, mut texts) = (&rendered.object, Vec::new());
    collect(object, FieldPath::default(), &mut texts);
    let decoded: Vec<(String, String)> =
        if rendered.kind() == "Secret" { secret_texts(object).collect() } else { Vec::new() };
    texts.extend(decoded.iter().map(|(key, text)| (FieldPath::default().key("data").key(key), text.as_str())));
    let of_text = |(field, text): &(FieldPath, &str)| {
        let is_a_file = field.prefixes().count() == 2
            && (rendered.kind() == "ConfigMap" || !decoded.is_empty() || object["stringData"].is_object());
        let is_encoded = rendered.kind() == "Secret"
            && object.pointer(&field.pointer()).is_some_and(|own| own == text)
            && field.keys().next() == Some("data");
        let file = field.keys().next_back().filter(|_| is_a_file && !is_encoded);
        // A malformed image is a fault of its own.
        let is_an_image = field.keys().next_back() == Some("image") && text.contains(['%', '+', '<']);
        let fault = go_remnant(text)
            .or_else(|| float(text, context))
            .filter(|_| !is_an_image)
            .or_else(|| broken_file(file?, text));
        fault.map(|fault| fault.field(field))
    };
    texts.iter().filter_map(of_text).chain(early_variables(object)).map(|fault| fault.on(object)).collect()
}

fn collect<'a>(value: &'a Value, field: FieldPath, texts: &mut Vec<(FieldPath, &'a str)>) {
    texts.extend(value.as_str().map(|text| (field.clone(), text)));
    value.entries("").for_each(|(key, part)| collect(part, field.key(key), texts));
    value.items("").iter().enumerate().for_each(|(at, item)| collect(item, field.index(at), texts));
}

fn go_remnant(text: &str) -> Option<Fault> {
    static REMNANT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"%![a-zA-Z]?\((<nil>|MISSING|EXTRA|BADINDEX|bool|string|int64|int|float64)|<no value>")
    });
    // What follows the type may be a credential.
    let found = REMNANT.find(text)?.as_str();
    let fix = if found.contains("<n") {
        "a value is missing or misspelt: correct its name, or give it a `default` or `required`"
    } else {
        "fit `printf`'s verbs to its arguments; `%v` takes any"
    };
    let shown = if found.starts_with('%') { format!("{found})") } else { found.to_owned() };
    // A script may well compare with the text that a template of its own gives.
    let is_compared = found == "<no value>"
        && ["\"<no value>\"", "'<no value>'"].iter().any(|quoted| text.contains(quoted))
        && text.contains(" if ");
    (!is_compared).then(|| Fault::new(RULE, format!("the text holds Go's `{shown}`")).fix(fix))
}

/// Helm reads every number of a values file as a float, and Go prints one with an exponent from a million on.
fn float(text: &str, context: &Context) -> Option<Fault> {
    static FLOAT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b\d(\.\d+)?e\+\d\d\b"));
    let is_from_the_values = |found: &regex::Match| {
        context.texts_in_values().any(|(_, own)| as_a_float(&own).is_some_and(|own| own == found.as_str()))
            && !context.templates.values().any(|own| own.contains(found.as_str()))
    };
    let found = FLOAT.find_iter(text).find(is_from_the_values)?.as_str();
    Some(
        Fault::new(RULE, format!("a whole number of the values is written as `{found}`"))
            .fix("pass it through `int64`"),
    )
}

fn broken_file(name: &str, text: &str) -> Option<Fault> {
    let is_a_template = ["{{", "{%", "<%", "${", "$(", "@@", "%{"].iter().any(|mark| text.contains(mark));
    let language = match name.rsplit_once('.')?.1 {
        _ if is_a_template => return None,
        "yaml" | "yml" => "YAML",
        // Many programs allow comments in JSON.
        "json"
            if !text.contains("/*")
                && !text.lines().any(|line| line.trim_start().starts_with("//") || line.contains(" // ")) =>
        {
            "JSON"
        }
        _ => return None,
    };
    // Any JSON is YAML, and so is some that programs are lenient about.
    yaml::is_malformed(&source::from_text(name, text.to_owned())).then(|| {
        Fault::new(RULE, format!("the embedded file `{name}` is not valid {language}"))
            .fix("check the indentation of what the template puts into it; `nindent` keeps a block whole")
    })
}

fn early_variables(object: &Value) -> Vec<Fault> {
    let mut faults = Vec::new();
    for container in PodTemplate::of(object).into_iter().flat_map(PodTemplate::containers) {
        let env = container.value.items("/env");
        let defines = |variables: &[Value], name: &str| variables.iter().any(|own| own["name"] == name);
        for (at, variable) in env.iter().enumerate() {
            let early = variables_in(variable.text("/value"))
                .find(|name| !defines(&env[..at], name) && defines(&env[at + 1..], name));
            faults.extend(early.map(|name| {
                Fault::new(
                    RULE,
                    format!(
                        "{} uses $({name}), which is defined only after it and so stays unexpanded",
                        variable.text("/name")
                    ),
                )
                .field(container.field.key("env").index(at).key("value"))
                .fix(format!("move {name} up"))
            }));
        }
    }
    faults
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    use crate::gate::variants::Origin;

    fn count(kind: &str, key: &str, text: &str) -> usize {
        let fact = Fact::DryRun(accepted(object("v1", kind, json!({ "data": { key: text } }))));
        faults_with(json!({ "maxBytes": 1_048_576 }), &[], Origin::Given, check, fact).len()
    }

    #[test]
    fn a_float_counts_only_if_it_is_a_whole_number_of_the_values() {
        assert_eq!([count("ConfigMap", "a", "max=1.048576e+06"), count("ConfigMap", "a", "total > 1e+09")], [1, 0]);
    }

    #[test]
    fn a_secret_is_decoded_first() {
        assert_eq!(
            [
                count("Secret", "a", "PG5vIHZhbHVlPg=="),
                count("Secret", "a.yaml", "YTogYjogYw=="),
                count("Secret", "a.yaml", "YTogYg==")
            ],
            [1, 1, 0]
        );
    }

    #[test]
    fn a_file_must_parse_unless_it_is_a_template() {
        assert_eq!([count("ConfigMap", "a.yaml", "a: b\n  c: d"), count("ConfigMap", "a.json", "{\"a\": [1}")], [1, 1]);
        assert_eq!(
            [
                count("ConfigMap", "a.yaml", "{% if a %}"),
                count("ConfigMap", "a.conf", "a: b: c"),
                count("ConfigMap", "a.yaml", "a: !env B\na: 1")
            ],
            [0, 0, 0]
        );
    }

    #[test]
    fn a_variable_must_be_defined_before_its_use_if_at_all() {
        let env = json!([{ "name": "URL", "value": "$(HOST)/$(OTHER)" }, { "name": "HOST" }, { "name": "AGAIN", "value": "$(HOST)" }]);
        let fault = only_fault(check, Fact::DryRun(accepted(deployment_of(json!({ "containers": [{ "env": env }] })))));
        assert!(advises(&fault, "move HOST up"));
    }
}
