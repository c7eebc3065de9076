use super::shared::prelude::*;
use crate::model::pod::needs::Via;
use crate::model::rendered::find;

pub const RULE: Rule = Rule {
    id: "stale-pods",
    severity: Severity::Warning,
    meaning: "\
The upgrade from --from changes a ConfigMap or a Secret that a pod reads only
at its start, into its environment or through `subPath`, and no pod restarts.
The change takes effect at some later restart. An annotation for a controller
such as Reloader excuses it.",
    advice: "\
Put a checksum of the object in an annotation of the pod template.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    let Fact::StaleInput(StaleInput { workload, input, is_watched: false }) = fact else { return Vec::new() };
    let way = if matches!(input.via, Via::Volume(_)) { "mount by `subPath`" } else { "read into their environment" };
    let source = find(context.render, &ObjectId::named(input.kind, &input.name)).map_or("that object", |own| &own.file);
    vec![
        Fault::new(
            RULE,
            format!(
                "the upgrade changes {}/{}, which its pods {way}, and does not restart them",
                input.kind, input.name
            ),
        )
        .about(Some(workload.clone()))
        .field("spec.template.metadata")
        .fix(format!("annotate the pod template with a checksum of {source}, such as `sha256sum` of its `include`")),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn a_controller_that_restarts_the_pods_excuses_it() {
        let workload = deployment_of(json!({ "containers": [{ "envFrom": [{ "configMapRef": { "name": "web" } }] }] }));
        let input = crate::model::pod::needs::of(PodTemplate::of(&workload).unwrap()).remove(0);
        let count = |is_watched| {
            faults(
                check,
                Fact::StaleInput(StaleInput { workload: ObjectId::of(&workload), input: input.clone(), is_watched }),
            )
            .len()
        };
        assert_eq!([count(false), count(true)], [1, 0]);
    }
}
