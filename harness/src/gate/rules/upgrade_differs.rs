use super::shared::prelude::*;
use crate::model::compare::{Change, ChangeKind};
use crate::model::list;
use crate::model::observation::ReadBack;
use crate::model::path::FieldPath;
use serde_json::Value;
use std::collections::BTreeSet;

pub const RULE: Rule = Rule {
    id: "upgrade-differs",
    severity: Severity::Error,
    meaning: "\
The upgrade from --from succeeds, but an object then lacks something that it
has after a fresh install. One cause is that Helm 3 merges a list by a single
key, so that ports 53/TCP and 53/UDP count as one. Where an operator runs, the
objects that it makes from the samples are compared too.",
    advice: "\
Rename the object in the release that changes such a list, so that it is made
anew. An operator must update the objects that it finds, and not only create
those that are missing.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    match fact {
        Fact::Diverged(divergence) => Vec::from_iter(of_the_release(divergence, context)),
        Fact::OperatorFallsShort(Shortfall { fresh, missing }) => {
            let message = if missing.is_empty() {
                "the operator makes it after a fresh install, but not after the upgrade"
            } else {
                "after the upgrade the operator leaves it without what a fresh install gives it"
            };
            vec![
                differs(fresh, missing, message)
                    .fix("have the operator update the objects that it finds, and allow its role to"),
            ]
        }
        _ => Vec::new(),
    }
}

/// What an independent render holds and a fresh install stores, but the upgraded release does not. Addresses and
/// random passwords fall away, since no two renders share them.
fn of_the_release(Divergence { fresh, upgraded }: &Divergence, context: &Context) -> Option<Fault> {
    let is_it =
        |object: &&Value| object.label() == upgraded.sent.label() && object.namespace() == upgraded.sent.namespace();
    let rendered = context.render.iter().map(|rendered| &rendered.object).find(is_it)?;
    let stored = match &upgraded.stored {
        ReadBack::Found(stored) => stored,
        ReadBack::Absent => return Some(differs(rendered, &[], "it is missing after the upgrade")),
        ReadBack::Unreadable(refusal) => {
            let fault = differs(rendered, &[], &format!("after the upgrade it cannot be read: {}", refusal.message));
            return Some(
                fault.fix("keep the conversion webhook answering for each version in which objects are stored"),
            );
        }
    };
    let paths =
        |object: &Value| lacking(rendered, object).into_iter().map(|change| change.path).collect::<BTreeSet<_>>();
    let (unsteady, meant) = (paths(fresh), paths(&upgraded.sent));
    let counts = |change: &Change| {
        let is_meant = matches!(change.kind, ChangeKind::Replaced(..)) && meant.contains(&change.path);
        !unsteady.contains(&change.path) && !is_meant && change.path.pointer() != "/spec/replicas"
    };
    let paths: Vec<FieldPath> =
        lacking(rendered, stored).into_iter().filter(counts).map(|change| change.path).collect();
    (!paths.is_empty()).then(|| differs(rendered, &paths, "after the upgrade it lacks what a fresh install has"))
}

fn differs(object: &Value, paths: &[FieldPath], message: &str) -> Fault {
    let fields = if paths.is_empty() { String::new() } else { format!(": {}", list(paths.iter().take(5))) };
    Fault::new(RULE, format!("{message}{fields}"))
        .on(object)
        .field(list(paths.first()))
        .fix("Helm 3 merges lists by one key, so 53/TCP and 53/UDP count as one item; rename the object, or have it replaced, when such a list changes")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    use crate::gate::variants::Origin;
    use crate::model::observation::Stored;

    /// Each argument is a ConfigMap's data.
    fn fields(rendered: Value, fresh: Value, upgraded: Value) -> Vec<Option<String>> {
        let [rendered, fresh, now] =
            [rendered, fresh, upgraded].map(|data| object("v1", "ConfigMap", json!({ "data": data })));
        let upgraded = Stored { sent: rendered.clone(), stored: ReadBack::Found(now) };
        let faults = faults_among(&[rendered], Origin::Given, check, Fact::Diverged(Divergence { fresh, upgraded }));
        faults.into_iter().map(|fault| fault.field).collect()
    }

    #[test]
    fn what_a_fresh_install_has_must_be_there_unless_it_is_random() {
        let both = json!({ "a": "1", "b": "2" });
        assert_eq!(fields(both.clone(), both, json!({ "a": "1" })), [Some("data.b".to_owned())]);
        assert_eq!(fields(json!({ "key": "x" }), json!({ "key": "y" }), json!({ "key": "z" })), []);
    }

    #[test]
    fn an_operator_must_create_its_objects_after_the_upgrade_too() {
        let shortfall = Shortfall::between(&[deployment()], &[]).remove(0);
        assert!(only_fault(check, Fact::OperatorFallsShort(shortfall)).message.ends_with("but not after the upgrade"));
        assert!(Shortfall::between(&[deployment()], &[deployment()]).is_empty());
    }
}
