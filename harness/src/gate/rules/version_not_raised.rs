use super::shared::prelude::*;
use crate::model::{first_few, list};

pub const RULE: Rule = Rule {
    id: "version-not-raised",
    severity: Severity::Warning,
    meaning: "\
The chart's packaged files differ from those of --baseline or --from, and its version is no higher. It is reported only
where `[gate.rules]` names it, or a `ct.yaml` leaves `check-version-increment` on.",
    advice: "\
Raise `version` in Chart.yaml. A repository holds one package for each version, so users would not get the change.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::VersionNotRaised(UnraisedVersion { from, to, files, is_the_baseline }) = fact else { return Vec::new() };
    let named = list(first_few(files.clone()));
    let earlier = if *is_the_baseline { "the baseline" } else { "the earlier release" };
    let message = format!("the version is {to}, and {earlier} has {from} with other files: {named}");
    let fault = Fault::new(RULE, message).field("version").fix("raise `version` in Chart.yaml");
    vec![Fault { file: Some("Chart.yaml".to_owned()), ..fault }]
}
