use super::shared::empty_values;
use super::shared::prelude::*;
use crate::gate::explore::samples::MARK;
use crate::gate::variants::Origin;
use crate::model::rendered::{find, pod_template};

pub const RULE: Rule = Rule {
    id: "no-pods",
    severity: Severity::Error,
    meaning: "\
A workload or hook Job is accepted, but the server rejects its pods, for
instance over a missing ServiceAccount or PriorityClass. This is checked after
the install, each upgrade and the rollback, and also for a workload that is
suspended, scaled to zero or fits no node. A pod that stays Pending does not
count. It is only a warning when a `ci/` file leaves a value empty, or names
something that the chart does not make.",
    advice: "\
Create what the pod names, or correct the pod template. A pre-install hook
runs before the chart's ordinary objects exist, so make its ServiceAccount a hook
too, with a lower weight.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    let Fact::PodsRejected(Podless { workload, message, causes, missing, .. }, after) = fact else { return Vec::new() };
    let fault = Fault::new(RULE, format!("{after}its controller cannot make pods: {message}")).on(workload);
    let comes_later = missing.iter().find_map(|needed| find(context.render, needed));
    let is_empty =
        pod_template(workload).is_some_and(|pod| causes.iter().any(|cause| empty_values::is_left_empty_in(pod, cause)));
    vec![match (missing.first(), comes_later) {
        (Some(gone), _) if *after != After::Install => fault
            .fix(format!("keep {gone} from one release to the next as an ordinary object, or name another explicitly")),
        (_, Some(needed)) => fault
            .fix(format!(
                "{} is not there yet when the pod is made: make it a hook of the same events, with a lower weight",
                needed.id()
            ))
            .fixable_if(is_empty, Fixable::ByMoreValues),
        (Some(needed), None) => {
            // The gate has created each object of a made-up name that a user would bring.
            let is_the_charts_to_make = context.variant.origin == Origin::Explored && needed.name.starts_with(MARK);
            fault
                .fix("create what the pod names, or correct the name")
                .fixable_if(!is_the_charts_to_make, Fixable::ByMoreValues)
        }
        (None, None) => {
            fault.fix("change the pod template as the server asks").fixable_if(is_empty, Fixable::ByMoreValues)
        }
    }]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    use crate::model::object_id::ObjectId;

    fn lacks_its_account(after: After) -> Fact {
        let (missing, message) = (vec![ObjectId::named("ServiceAccount", "web")], "not found".to_owned());
        Fact::PodsRejected(
            Podless { workload: deployment(), message, causes: Vec::new(), missing, is_held_up_by_a_webhook: false },
            after,
        )
    }

    #[test]
    fn the_user_may_bring_an_account_unless_the_chart_creates_it_too_late() {
        assert_eq!(only_fault(check, lacks_its_account(After::Install)).fixable, Fixable::ByMoreValues);
        let account = object("v1", "ServiceAccount", json!({}));
        let late = &faults_among(&[account], Origin::Given, check, lacks_its_account(After::Install))[0];
        assert!(advises(late, "make it a hook") && late.fixable == Fixable::OnlyInTheTemplate);
    }

    #[test]
    fn an_account_that_a_rollback_takes_away_is_the_charts_fault() {
        let fault = only_fault(check, lacks_its_account(After::Rollback));
        assert!(fault.message.starts_with("after the rollback, ") && fault.fixable == Fixable::OnlyInTheTemplate);
    }
}
