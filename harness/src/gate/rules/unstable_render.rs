use super::shared::prelude::*;
use crate::model::list;

pub const RULE: Rule = Rule {
    id: "unstable-render",
    severity: Severity::Warning,
    meaning: "\
An upgrade that changes nothing alters the data of a Secret, usually through
`randAlphaNum` or `genCA`. Running pods and databases then hold a password or
a certificate that is no longer the stored one.",
    advice: "\
Reuse the stored value through `lookup`, or let users name a Secret of their
own.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::SecretReapplied { before, after } = fact else { return Vec::new() };
    let keys: Vec<&String> =
        before.entries("/data").filter(|(key, value)| after["data"][key] != **value).map(|(key, _)| key).collect();
    let fault = |first| {
        Fault::new(RULE, format!("an upgrade with no change alters {}", list(&keys)))
            .on(before)
            .field(format!("data.{first}"))
            .fix("reuse the stored value through `lookup`, or let users name a Secret of their own")
    };
    Vec::from_iter(keys.first().map(fault))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn the_keys_that_change_are_named_and_never_their_values() {
        let secret =
            |password: &str| object("v1", "Secret", json!({ "data": { "user": "YQ==", "password": password } }));
        let again = |password| Fact::SecretReapplied { before: secret("Yg=="), after: secret(password) };
        assert_eq!(only_fault(check, again("Yw==")).message, "an upgrade with no change alters password");
        assert!(faults(check, again("Yg==")).is_empty());
    }
}
