use super::not_checked;
use super::shared::prelude::*;
use super::shared::{commands, empty_values};
use crate::model::finding::FieldCause;
use crate::model::observation::Refusal;
use crate::model::stage::Stage;
use crate::model::version::Helm;

pub const RULE: Rule = Rule {
    id: "rejected",
    severity: Severity::Error,
    meaning: "\
The server rejects an object or a sample, or Helm refuses to install it. Helm 4
applies server-side, and so rejects some objects that Helm 3 installs, such as
one with a repeated port. It is only a warning when a `ci/` file leaves a needed
value empty.",
    advice: "\
Change the field that the message names. After a change of apiVersion, check
that the object's layout changed with it. A value of the wrong type usually
lacks `quote` or `int` in the template.",
};

const MOVE_THE_FIELD: &str = "remove the field, or move it to where this version has it";

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    match fact {
        Fact::DryRun(dry_run) => {
            let by_helms =
                dry_run.answers.rejected_by.iter().filter_map(|(helm, how)| by_helm(dry_run, *helm, how, context));
            by_a_create(dry_run, context)
                .into_iter()
                .chain(by_helms)
                .map(|fault| unless_it_lacks_values(fault, dry_run, context).on(&dry_run.rendered.object))
                .collect()
        }
        Fact::CommandFailed(command) if !command.failure.failed_to_render => {
            Vec::from_iter(commands::failed(fact, Stage::Install, RULE))
        }
        _ => Vec::new(),
    }
}

/// A switch for a rule, a route or a trigger is no use without one, so a third party's CRD is bound to miss that.
fn unless_it_lacks_values(fault: Fault, dry_run: &DryRun, context: &Context) -> Fault {
    if fault.fixable == Fixable::ByMoreValues && dry_run.answers.crd_release.is_some() && context.is_under_a_switch() {
        return not_checked::note(format!("the switch needs further values: {}", fault.message))
            .fix("give the values that it needs in a `ci/` file or a named variant");
    }
    fault
}

fn by_a_create(dry_run: &DryRun, context: &Context) -> Option<Fault> {
    let DryRun { rendered, answers, .. } = dry_run;
    let fixable = |refusal, remedy| empty_values::what_would_fix(rendered, refusal, remedy, context.templates);
    let fault = match &answers.create {
        Create::Rejected(refusal, Some(Remedy::AnotherCluster)) => {
            return Some(not_checked::note(format!("this cluster lacks what the object needs: {}", refusal.message)));
        }
        Create::Rejected(refusal, _) if answers.has_undeclared_field() => of_refusal(refusal).fix(format!(
            "lay the object out as {} has it; some of its fields belong to another version or place",
            rendered.api_version()
        )),
        Create::Rejected(refusal, remedy) => Fault { fixable: fixable(refusal, *remedy), ..of_refusal(refusal) },
        Create::NotServed(Unserved { metadata_rejection: Some(refusal), .. }) => Fault {
            fixable: fixable(refusal, None),
            message: refusal.message.replacen("ConfigMap", rendered.kind(), 1),
            ..of_refusal(refusal)
        },
        _ => return None,
    };
    (!dry_run.is_spoilt_by_a_setting).then(|| Fault { parts: answers.all_causes.clone(), ..fault })
}

fn of_refusal(refusal: &Refusal) -> Fault {
    let mut causes: Vec<FieldCause> =
        refusal.real_causes().map(|cause| FieldCause { field: cause.path(), message: cause.message.clone() }).collect();
    causes.sort_by(|a, b| a.field.cmp(&b.field));
    let field = causes.first().map(|cause| cause.field.clone()).unwrap_or_default();
    let fix = if field.is_empty() {
        "change the object as the server asks; a value of the wrong type often only lacks `quote` or `int`".to_owned()
    } else {
        format!("change `{field}` as the server asks")
    };
    let causes = if causes.len() > 1 { causes } else { Vec::new() };
    Fault { causes, ..Fault::new(RULE, &refusal.message).field(field).fix(fix) }
}

fn by_helm(
    DryRun { rendered, answers, .. }: &DryRun,
    helm: Helm,
    how: &HelmRejection,
    context: &Context,
) -> Option<Fault> {
    let apply = answers.apply.as_ref()?;
    // A field that the schema lacks is one fault, whether a Helm drops it or rejects it.
    if answers.has_undeclared_field() && matches!(&answers.create, Create::Stored(stored) if !stored.dropped.is_empty())
    {
        return None;
    }
    let fault = match how {
        HelmRejection::OwnValidation(words) => Fault::new(RULE, words).fix(MOVE_THE_FIELD),
        HelmRejection::ServerSideApply => of_refusal(&apply.refusal).fix(match apply.objection {
            Objection::DuplicateEntries => {
                "list each name or port once: Helm 4 applies server-side, which rejects repeats"
            }
            Objection::UndeclaredField => MOVE_THE_FIELD,
            Objection::Other => "change the object as the server asks: Helm 4 applies server-side, which is stricter",
        }),
    };
    // A create drops a null, and a server-side apply validates it.
    let is_left_empty = apply.objection == Objection::Other
        && empty_values::what_would_fix(rendered, &apply.refusal, None, context.templates) == Fixable::ByMoreValues;
    let fault = Fault { parts: apply.parts(), ..fault };
    let fault = if apply.field.is_empty() { fault } else { fault.field(&apply.field) };
    Some(fault.fixable_if(is_left_empty, Fixable::ByMoreValues).only_under(helm))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    fn rejected(spec: serde_json::Value, fields: &[&str], remedy: Option<Remedy>) -> DryRun {
        let answers = Answers::new(Create::Rejected(refusal("is invalid", fields), remedy));
        answered(object("v1", "Service", json!({ "spec": spec })), answers)
    }

    #[test]
    fn each_rejected_field_is_a_cause_of_its_own() {
        let fault = only_fault(check, Fact::DryRun(rejected(json!({ "a": 1, "b": 2 }), &["spec.b", "spec.a"], None)));
        assert_eq!((fault.field.as_deref(), fault.causes.len()), (Some("spec.a"), 2));
        assert_eq!(fault.fixable, Fixable::OnlyInTheTemplate);
    }

    #[test]
    fn neither_this_cluster_nor_a_setting_nor_an_empty_value_is_the_templates_fault() {
        let elsewhere = rejected(json!({ "a": 1 }), &["spec.a"], Some(Remedy::AnotherCluster));
        assert_eq!(only_fault(check, Fact::DryRun(elsewhere)).rule, not_checked::RULE);
        let setting = DryRun { is_spoilt_by_a_setting: true, ..rejected(json!({ "a": true }), &[], None) };
        assert!(faults(check, Fact::DryRun(setting)).is_empty());
        let empty = rejected(json!({ "a": "" }), &["spec.a"], None);
        assert_eq!(only_fault(check, Fact::DryRun(empty)).fixable, Fixable::ByMoreValues);
    }

    #[test]
    fn what_only_a_server_side_apply_rejects_is_for_helm_4_alone() {
        let mut answers = Answers::new(Create::Stored(Stored::default()));
        answers.apply =
            Some(refusal("failed to create typed patch object: .spec.ports: duplicate entries", &[]).into());
        answers.rejected_by.insert(Helm::Major(4), HelmRejection::ServerSideApply);
        let fault = only_fault(check, Fact::DryRun(answered(deployment(), answers)));
        assert_eq!((fault.helm, fault.field.as_deref()), (Some(Helm::Major(4)), Some("spec.ports")));
    }

    #[test]
    fn a_failed_install_gets_the_fix_for_its_obstacle() {
        assert!(advises(&only_fault(check, failed(Stage::Install, "release-too-big.helm3")), "`.helmignore`"));
        assert!(advises(&only_fault(check, failed(Stage::Install, "node-port-taken.helm4")), "a node port"));
    }
}
