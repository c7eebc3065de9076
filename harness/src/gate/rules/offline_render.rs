use super::shared::admission;
use super::shared::prelude::*;
use crate::model::counted;
use crate::model::rendered::Render;

pub const RULE: Rule = Rule {
    id: "offline-render",
    severity: Severity::Warning,
    meaning: "\
The chart installs with Helm, but a bare `helm template` fails, or gives
objects that this server does not take. With no cluster to ask, Helm guesses
the version and the APIs, and `lookup` finds nothing. This hits pipelines that
render first and apply later. It also covers what `kubectl apply` then does: it
rejects an object of more than 256 KiB, and where only some objects name the
release's namespace, it sends the others to its own.",
    advice: "\
Choose APIs by `.Capabilities.KubeVersion` or by a value, and have such
pipelines pass --kube-version. Let templates cope with an empty `lookup`. Name
the namespace in every object or in none, and split a large object or apply it
server-side.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    let other = match fact {
        Fact::OfflineRender(other) => other,
        Fact::Placement { placed, unplaced } => return Vec::from_iter(parted(placed, unplaced)),
        Fact::ClientSideApplyRejected(rendered, refusal) => {
            let message =
                format!("`kubectl apply` copies it into an annotation, and the server says: {}", refusal.message);
            let fix = "split the object, or tell users to apply server-side";
            return vec![Fault::new(RULE, message).on(&rendered.object).field("metadata.annotations").fix(fix)];
        }
        _ => return Vec::new(),
    };
    let fix = "choose by `.Capabilities.KubeVersion` or a value; a bare render knows no `group/version/Kind`, and calls itself Helm's newest Kubernetes";
    let retold = |fault: Fault| fault.retold(RULE, "as a bare `helm template` renders it").fix(fix);
    admission::new_errors(other, context).into_iter().map(retold).collect()
}

/// One finding, on the first of the few that differ from the rest.
fn parted(placed: &Render, unplaced: &Render) -> Option<Fault> {
    let (odd, usual, words) = if unplaced.len() <= placed.len() {
        (unplaced, placed, "names no namespace, unlike")
    } else {
        (placed, unplaced, "names the release's namespace, unlike")
    };
    let alike =
        if odd.len() > 1 { format!(", like {},", counted(odd.len() - 1, "other object")) } else { String::new() };
    let message =
        format!("it{alike} {words} {}, so `helm template | kubectl apply` parts them", usual.first()?.label());
    let fix = "write `namespace: {{ .Release.Namespace }}` in every namespaced object, or in none";
    Some(Fault::new(RULE, message).on(&odd.first()?.object).field("metadata.namespace").fix(fix))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn the_few_objects_that_differ_in_their_namespace_are_blamed() {
        let objects = |kinds: &[&str]| kinds.iter().map(|kind| rendered(object("v1", kind, json!({})))).collect();
        let blamed = |placed, unplaced| {
            let faults = faults(check, Fact::Placement { placed: objects(placed), unplaced: objects(unplaced) });
            Vec::from_iter(faults.iter().filter_map(|fault| Some(fault.object()?.kind.clone())))
        };
        assert_eq!(blamed(&["Service", "Pod"], &["Secret"]), ["Secret"]);
        assert_eq!(blamed(&["Service"], &["Secret", "Pod"]), ["Service"]);
        assert!(blamed(&[], &["Secret"]).is_empty() && blamed(&["Secret"], &[]).is_empty());
    }

    #[test]
    fn only_what_the_usual_render_does_not_show_counts() {
        let budget = || object("policy/v1beta1", "PodDisruptionBudget", json!({}));
        let beside = |usual| {
            let result = Ok(vec![unserved(budget(), &["policy/v1"])]);
            faults(check, Fact::OfflineRender(OtherRender { result, usual: vec![usual], missing: Vec::new() })).len()
        };
        assert_eq!([beside(accepted(budget())), beside(unserved(budget(), &["policy/v1"]))], [1, 0]);
    }
}
