use super::shared::prelude::*;
use crate::model::values::{dotted, nested};

pub const RULE: Rule = Rule {
    id: "value-removed",
    severity: Severity::Warning,
    meaning: "\
A value that changed what the release of --from rendered is now ignored, or makes the render fail. Helm does not warn of
a value that nothing reads, so users who set it lose their setting without a word.",
    advice: "\
Go on reading the old key beside the new one. If it must go, raise the chart's major version, and have the chart `fail`
with the new name where the old one is set.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::ValueRemoved(RemovedValue { keys, proof, from, refusal }) = fact else { return Vec::new() };
    let (name, values) = (dotted(keys), nested(proof));
    let message = match refusal {
        None => format!("`{name}` changed what {from} rendered, and is now ignored, as in {values}"),
        Some(words) => format!("`{name}` changed what {from} rendered, and is now rejected, as in {values}: {words}"),
    };
    let fault = Fault::new(RULE, message)
        .field(name)
        .fix("go on reading it, or raise the major version and tell users what to set");
    vec![Fault { file: Some("values.yaml".to_owned()), ..fault }]
}
