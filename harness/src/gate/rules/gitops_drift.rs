use super::shared::prelude::*;
use crate::model::compare::{Change, ChangeKind};

pub const RULE: Rule = Rule {
    id: "gitops-drift",
    severity: Severity::Warning,
    meaning: "\
The server stores a value or a list's order differently from how it was
rendered. A tool that compares the two, such as Argo CD, may never see the
object as in sync.",
    advice: "\
Write the value, or order the list, as the server stores it.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::DryRun(DryRun { rendered, answers, .. }) = fact else { return Vec::new() };
    let Create::Stored(stored) = &answers.create else { return Vec::new() };
    let fault = |Change { path, kind }: &Change| {
        let (message, fix) = match kind {
            // No tool compares a hook.
            _ if rendered.is_hook() => return None,
            ChangeKind::Reordered(order) => (
                format!(
                    "the server stores the items of `{path}` in the order {order:?}, so a GitOps tool never sees the object in sync"
                ),
                "write the items in that order",
            ),
            ChangeKind::Replaced(was, is) if rendered.kind() != "Secret" => {
                (format!("`{path}` is sent as {was} and stored as {is}"), "write it as the server stores it")
            }
            _ => return None,
        };
        Some(Fault::new(RULE, message).on(&rendered.object).field(path).fix(fix))
    };
    stored.altered.iter().filter_map(fault).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    fn messages(kind: &str, metadata: serde_json::Value) -> Vec<String> {
        let with = |value: &str| object("v1", kind, json!({ "metadata": metadata, "type": value }));
        faults(check, Fact::DryRun(stored_as(with("a"), with("b")))).into_iter().map(|fault| fault.message).collect()
    }

    #[test]
    fn a_replaced_value_is_quoted_but_not_of_a_secret_or_a_hook() {
        assert_eq!(messages("Service", json!({})), [r#"`type` is sent as "a" and stored as "b""#]);
        assert!(messages("Secret", json!({})).is_empty());
        assert!(messages("Service", json!({ "annotations": { "helm.sh/hook": "pre-install" } })).is_empty());
    }
}
