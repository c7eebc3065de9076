use super::shared::admission;
use super::shared::prelude::*;

pub const RULE: Rule = Rule {
    id: "offline-render",
    severity: Severity::Warning,
    meaning: "\
The chart installs with Helm, but a bare `helm template` fails, or gives
objects that this server does not take. With no cluster to ask, Helm guesses
the version and the APIs, and `lookup` finds nothing. This hits pipelines that
render first and apply later.",
    advice: "\
Choose APIs by `.Capabilities.KubeVersion` or by a value, and have such
pipelines pass --kube-version. Let templates cope with an empty `lookup`.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    let Fact::OfflineRender(other) = fact else { return Vec::new() };
    let fix = "choose by `.Capabilities.KubeVersion` or a value; a bare render knows no `group/version/Kind`, and calls itself Helm's newest Kubernetes";
    let retold = |fault: Fault| fault.retold(RULE, "as a bare `helm template` renders it").fix(fix);
    admission::new_errors(other, context).into_iter().map(retold).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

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
