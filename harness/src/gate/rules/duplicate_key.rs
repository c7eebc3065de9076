use super::shared::prelude::*;
use crate::model::list;

pub const RULE: Rule = Rule {
    id: "duplicate-key",
    severity: Severity::Error,
    meaning: "\
A rendered object has the same key twice in one map. Helm keeps the last, and
stricter readers, such as Flux, reject the object. That is a warning. It is an
error where a missing `---` runs several objects together, so that only the
last is created.",
    advice: "\
Write the key once. Often two helpers both add the same label. In a loop, start
each object with `---`.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::DryRun(DryRun { rendered, .. }) = fact else { return Vec::new() };
    if !rendered.overwritten.is_empty() {
        let message = format!("it is in one YAML document with {}, which it overwrites", list(&rendered.overwritten));
        return vec![Fault::new(RULE, message).on(&rendered.object).field("kind").fix("start each object with `---`")];
    }
    let fault = |key: &String| {
        Fault::new(RULE, format!("`{key}` is written twice; Helm takes the last, and Flux rejects the object"))
            .on(&rendered.object)
            .field(key)
            .fix("write it once")
            .weighing(Severity::Warning)
    };
    rendered.repeated_keys.iter().map(fault).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    use crate::model::rendered::Rendered;

    #[test]
    fn it_is_an_error_only_where_an_object_is_lost() {
        let weight = |overwritten: Vec<String>| {
            let repeated_keys = vec!["metadata.labels.app".to_owned()];
            let rendered = Rendered { overwritten, repeated_keys, ..Rendered::new(deployment(), String::new()) }.into();
            only_fault(check, Fact::DryRun(DryRun { rendered, ..accepted(deployment()) })).weight
        };
        assert_eq!([weight(Vec::new()), weight(vec!["Service/web".to_owned()])], [Severity::Warning, Severity::Error]);
    }
}
