use super::shared::prelude::*;
use crate::model::rendered::CRD;
use serde_json::Value;

pub const RULE: Rule = Rule {
    id: "upgrade-loses-data",
    severity: Severity::Error,
    meaning: "\
The upgrade from --from deletes a CRD, a custom resource or a
PersistentVolumeClaim. With a CRD go all the objects of its kind. The object
was renamed, moved out of `templates/`, or is a hook that Helm makes anew. It
is also raised when a pod starts on a new PersistentVolumeClaim after the upgrade and its old
one is left unused, as when a StatefulSet is renamed.",
    advice: "\
Keep it in the templates under the same name. To move or drop it, first ship a
release that annotates it with `helm.sh/resource-policy: keep`.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    if let Fact::ClaimAbandoned(AbandonedClaim { workload, old, new }) = fact {
        let message = format!(
            "after the upgrade its pods start on the new PersistentVolumeClaim {new}, and their data stays unused in {old}"
        );
        let fix = "keep the PersistentVolumeClaim's name, of which a StatefulSet's own name is a part, or move the data in a `pre-upgrade` hook";
        return vec![Fault::new(RULE, message).about(Some(workload.clone())).fix(fix)];
    }
    let Fact::DataDeleted(lost) = fact else { return Vec::new() };
    let went_with_its_crd = |object: &Value| {
        lost.iter().any(|other| other["kind"] == CRD && other["spec"]["names"]["kind"] == object["kind"])
    };
    let fault = |object: &Value| {
        let message = if object["kind"] == CRD {
            format!("the upgrade deletes it, and with it every {}", object.text("/spec/names/kind"))
        } else {
            "the upgrade deletes it".to_owned()
        };
        Fault::new(RULE, message)
            .on(object)
            .fix("keep it in the templates under the same name, or first ship a release that gives it `helm.sh/resource-policy: keep`")
    };
    lost.iter().filter(|object| !went_with_its_crd(object)).map(fault).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn a_crd_stands_for_its_objects() {
        let crd = object("apiextensions.k8s.io/v1", CRD, json!({ "spec": { "names": { "kind": "Widget" } } }));
        let lost =
            vec![object("example.com/v1", "Widget", json!({})), crd, object("v1", "PersistentVolumeClaim", json!({}))];
        let messages: Vec<String> =
            faults(check, Fact::DataDeleted(lost)).into_iter().map(|fault| fault.message).collect();
        assert_eq!(messages, ["the upgrade deletes it, and with it every Widget", "the upgrade deletes it"]);
    }
}
