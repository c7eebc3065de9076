use super::shared::prelude::*;
use super::shared::surveys;
use crate::model::counted;

pub const RULE: Rule = Rule {
    id: "blocks-drain",
    severity: Severity::Warning,
    meaning: "\
With all its pods ready, a PodDisruptionBudget allows no eviction, or two
budgets cover the same pods. No node that holds such a pod can be drained, so
cluster upgrades and scale-downs stall. Under an autoscaler the least replica
count is taken.",
    advice: "\
Use `maxUnavailable: 1`, or render the budget only where there are more
replicas than it keeps.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    surveys::news(fact, |survey| survey.blocking_budgets.iter().map(fault).collect())
}

fn fault(BlockingBudget { budget, pods, rival }: &BlockingBudget) -> Fault {
    let limit = if budget["spec"]["maxUnavailable"].is_null() { "spec.minAvailable" } else { "spec.maxUnavailable" };
    match rival {
        Some(rival) => {
            Fault::new(RULE, format!("{rival} covers the same pods, and the server evicts no pod that has two budgets"))
                .field("spec.selector")
                .fix("give each budget a selector for its own workload")
        }
        None => Fault::new(
            RULE,
            format!("it allows no eviction of its {}, so a node drain never ends", counted(*pods as usize, "pod")),
        )
        .field(limit)
        .fix("use `maxUnavailable: 1`, or render it only where there are more replicas than it keeps"),
    }
    .on(budget)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn it_blames_the_limit_or_else_the_selector() {
        let field = |rival| {
            let budget = object("policy/v1", "PodDisruptionBudget", json!({ "spec": { "maxUnavailable": 0 } }));
            let blocking_budgets = vec![BlockingBudget { budget, pods: 2, rival }];
            only_fault(check, Fact::Survey(Survey { blocking_budgets, ..survey(&[]) }.into())).field.unwrap()
        };
        assert_eq!(
            [field(None), field(Some(ObjectId::named("PodDisruptionBudget", "all")))],
            ["spec.maxUnavailable", "spec.selector"]
        );
    }
}
