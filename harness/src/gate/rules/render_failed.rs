use super::not_checked;
use super::shared::prelude::*;
use crate::helm::failure::{RenderCause, RenderFailure};
use crate::model::stage::Stage;

pub const RULE: Rule = Rule {
    id: "render-failed",
    severity: Severity::Error,
    meaning: "\
Helm cannot render the chart with its defaults, your values or a `ci/` file,
or its `kubeVersion` is malformed. Under a switch it is an error where no
value could help, as with an `include` of a name that is not defined. It is
only a warning when a switch gives broken YAML, or when the chart turns down a
`ci/` file with `required`, `fail` or its values schema.",
    advice: "\
Fix the template at the place that Helm names; `helm template --debug` shows
YAML that does not parse. If the chart asks for a value, give it with --set,
--values or in the `ci/` file.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    vec![match fact {
        Fact::RenderFailed(failure) if context.is_under_a_switch() && failure.may_only_lack_values() => {
            let words = format!("the switch does not render without further values: {}", failure.message);
            placed(not_checked::note(words).fix("give them in a `ci/` file or a named variant"), failure)
        }
        Fact::RenderFailed(failure) => fault(failure),
        Fact::CommandFailed(CommandFailure { stage: Stage::Install, failure, .. }) if failure.failed_to_render => {
            fault(&failure.render)
        }
        Fact::MalformedKubeVersion(constraint) => {
            let message =
                format!("the kubeVersion `{constraint}` is no constraint, so Helm installs the chart nowhere");
            let fix = "part the bounds with a space and alternatives with `||`, as in \">=1.25.0-0 <1.35.0-0\"";
            Fault { file: Some("Chart.yaml".to_owned()), ..Fault::new(RULE, message).field("kubeVersion").fix(fix) }
        }
        _ => return Vec::new(),
    }]
}

pub fn fault(failure: &RenderFailure) -> Fault {
    let (fix, fixable) = match failure.cause {
        RenderCause::BrokenYaml => (
            "look at the template's indentation and quotes in the output of `helm template --debug`",
            Fixable::ByLeavingTheSwitchOff,
        ),
        RenderCause::Mistake => {
            ("correct the name that Helm quotes; no value can supply it", Fixable::OnlyInTheTemplate)
        }
        RenderCause::BrokenTemplate => ("fix the template at the place that Helm names", Fixable::OnlyInTheTemplate),
        RenderCause::OnPurpose | RenderCause::KubeVersion => {
            ("give the values that the chart asks for, or change the check that rejects these", Fixable::ByMoreValues)
        }
    };
    placed(Fault { fixable, ..Fault::new(RULE, &failure.message).fix(fix) }, failure)
}

fn placed(fault: Fault, failure: &RenderFailure) -> Fault {
    Fault { file: failure.file.clone(), line: failure.line, output: failure.output.clone(), ..fault }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    use crate::gate::variants::Origin;

    fn under(origin: Origin, recording: &str) -> Fault {
        let failure = recorded(recording).render.diagnosed(|_| false);
        faults_among(&[], origin, check, Fact::RenderFailed(failure)).remove(0)
    }

    #[test]
    fn a_nil_pointer_is_placed_under_the_defaults_and_only_a_note_under_a_switch() {
        let fault = under(Origin::Given, "nil-pointer.helm4");
        assert_eq!((fault.rule, fault.file.as_deref(), fault.line), (RULE, Some("templates/app.yaml"), Some(7)));
        assert_eq!(under(Origin::Switch, "nil-pointer.helm4").rule, not_checked::RULE);
    }

    #[test]
    fn no_value_can_supply_an_undefined_include() {
        let fault = under(Origin::Switch, "undefined-include.helm3");
        assert_eq!((fault.rule, fault.fixable), (RULE, Fixable::OnlyInTheTemplate));
        assert_eq!(under(Origin::Ci, "required-value.helm3").fixable, Fixable::ByMoreValues);
    }

    #[test]
    fn an_install_counts_only_where_it_fails_to_render() {
        assert_eq!(only_fault(check, failed(Stage::Install, "required-value.helm4")).rule, RULE);
        assert!(faults(check, failed(Stage::Install, "invalid-object.helm4")).is_empty());
    }
}
