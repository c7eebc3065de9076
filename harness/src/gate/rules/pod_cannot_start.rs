use serde_json::Value;

use super::shared::prelude::*;
use super::shared::surveys;
use crate::gate::variants::settings;
use crate::model::pod::flaws::{self, Flaw, FlawKind};

pub const RULE: Rule = Rule {
    id: "pod-cannot-start",
    severity: Severity::Error,
    meaning: "\
The server accepts a pod, and a kubelet would never start it or make it ready:
its image name does not parse, it runs as user 0 under `runAsNonRoot`, a
`subPathExpr` uses an empty variable, or a readiness or startup probe names a
port that its own container lacks. It is only a warning for a sysctl that a
node has to allow first, and for a liveness probe, which is then ignored.",
    advice: "\
Change the field that the finding names. An image name is often broken by an
empty registry or tag, or by a `+` in a version.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    match fact {
        Fact::DryRun(DryRun { answers, .. }) if matches!(answers.create, Create::Rejected(..)) => Vec::new(),
        Fact::DryRun(DryRun { rendered, is_sample: false, .. }) => judge(&rendered.object, context),
        // An upgrade may render what no dry run has seen.
        Fact::Survey(survey) if survey.fresh.is_some() => {
            surveys::news(fact, |survey| survey.objects.iter().flat_map(|object| judge(object, context)).collect())
        }
        _ => Vec::new(),
    }
}

fn judge(object: &Value, context: &Context) -> Vec<Fault> {
    let flaws_of = |object: &Value| PodTemplate::of(object).map(|pod| flaws::of(pod, context.k8s)).unwrap_or_default();
    let mut flaws = flaws_of(object);
    // A `false` that is only a setting of the pod, such as `runAsNonRoot`, says nothing about the chart.
    if !flaws.is_empty()
        && let Some(plain) = settings::switched_back(object, &context.variant.switches)
    {
        let lasting = flaws_of(&plain);
        flaws.retain(|flaw| lasting.iter().any(|other| other.field == flaw.field && other.kind == flaw.kind));
    }
    flaws.iter().map(|flaw| fault(flaw, context).on(object).field(&flaw.field)).collect()
}

fn fault(Flaw { kind, container, .. }: &Flaw, context: &Context) -> Fault {
    match kind {
        FlawKind::MalformedImage(image) => {
            let has_an_empty_part = image.split(['/', ':', '@']).any(str::is_empty) || image.contains("<nil>");
            let is_a_placeholder = context.texts_in_values().any(|(_, text)| text.contains(['<', '$']) && image.contains(&text));
            let fix = if has_an_empty_part {
                "write a separator only where the part beside it has a value"
            } else if image.contains(":sha256:") {
                "write `@` before a digest, and `:` only before a tag"
            } else {
                "keep a repository in small letters, and a tag to letters, digits, `_`, `.` and `-`"
            };
            Fault::new(RULE, format!("the image of container `{container}` is `{image}`, which the kubelet cannot parse: InvalidImageName"))
                .fix(fix)
                .fixable_if(has_an_empty_part || is_a_placeholder, Fixable::ByMoreValues)
        }
        FlawKind::RunsAsRoot => {
            Fault::new(RULE, format!("container `{container}` runs as user 0 under `runAsNonRoot`: CreateContainerConfigError"))
                .fix("give it another user, or `runAsNonRoot: false` of its own")
        }
        FlawKind::EmptyVariable(name) => {
            Fault::new(RULE, format!("container `{container}` mounts by the variable {name}, which is unset or empty: CreateContainerConfigError"))
                .fix("define the variable in the same container")
        }
        FlawKind::UnknownPort { probe, port } => {
            let (effect, weight) = match *probe {
                "liveness" => ("so the kubelet ignores the probe", Severity::Warning),
                _ => ("so the pod never gets ready", Severity::Error),
            };
            Fault::new(RULE, format!("the {probe} probe names the port `{port}`, which container `{container}` lacks, {effect}"))
                .fix("name one of that container's own ports, or give the number")
                .weighing(weight)
        }
        FlawKind::UnsafeSysctl(name) => {
            Fault::new(RULE, format!("{name} is no safe sysctl on this version, so a kubelet fails the pod unless it allows that: SysctlForbidden"))
                .fix("leave it out by default, or tell users which nodes must allow it")
                .weighing(Severity::Warning)
        }
        FlawKind::HostSysctl(name) => {
            Fault::new(RULE, format!("the pod would set {name} for its whole node, which no kubelet allows: SysctlForbidden"))
                .fix("leave it out where the pod has `hostNetwork` or `hostIPC`")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    fn fault_of(container: Value) -> Fault {
        only_fault(check, Fact::DryRun(accepted(deployment_of(json!({ "containers": [container] })))))
    }

    #[test]
    fn values_can_fill_an_empty_part_of_an_image_and_no_more() {
        let fixable = |image: &str| fault_of(json!({ "image": image })).fixable;
        assert_eq!([fixable("/app:1"), fixable("app:1+2")], [Fixable::ByMoreValues, Fixable::OnlyInTheTemplate]);
    }

    #[test]
    fn only_a_probe_that_keeps_the_pod_unready_is_an_error() {
        let weight = |probe: &str| fault_of(json!({ probe: { "httpGet": { "port": "http" } } })).weight;
        assert_eq!([weight("startupProbe"), weight("livenessProbe")], [Severity::Error, Severity::Warning]);
    }
}
