use super::shared::prelude::*;

pub const RULE: Rule = Rule {
    id: "hpa-replicas-conflict",
    severity: Severity::Error,
    meaning: "\
A template sets `replicas` on a workload that an HPA scales. Once the HPA has
changed the count, an upgrade under Helm 3 resets it, and one under Helm 4
fails with a conflict.",
    advice: "\
Leave `replicas` out whenever the HPA is on. The release that first drops the
field can reset the count one last time: tell your users, and waive the
finding for that release.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::ReplicasOverwritten(HeldCount { target, count }, now) = fact else { return Vec::new() };
    let message = match now {
        // The HPA may have raised the count again before it was read, so the template's own is told.
        Some(_) => {
            let reset = target["spec"]["replicas"].as_u64().unwrap_or(1);
            format!("an upgrade resets the {count} replicas that the HPA had set to {reset}")
        }
        None => "an upgrade fails once the HPA has scaled: `.spec.replicas` then belongs to kube-controller-manager"
            .to_owned(),
    };
    let fix = if target["spec"]["replicas"].is_null() {
        "leave `replicas` out whenever the HPA is on; the upgrade that drops it resets the count once, so tell your users or waive this"
    } else {
        "leave `replicas` out whenever the HPA is on"
    };
    vec![Fault::new(RULE, message).on(target).field("spec.replicas").fix(fix)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn a_reset_and_a_conflict_are_the_same_fault_of_the_same_field() {
        let fault =
            |now| only_fault(check, Fact::ReplicasOverwritten(HeldCount { target: deployment(), count: 3 }, now));
        assert_eq!(fault(Some(2)).message, "an upgrade resets the 3 replicas that the HPA had set to 1");
        assert!(fault(None).message.starts_with("an upgrade fails") && fault(None).field == fault(Some(1)).field);
    }
}
