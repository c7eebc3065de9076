use super::shared::prelude::*;

pub const RULE: Rule = Rule {
    id: "pods-not-ready",
    severity: Severity::Error,
    meaning: "\
On real nodes, a workload's containers keep crashing, or its rollout does not
finish within `--timeout`. This is checked after the install, the
upgrade from --from and the rollback. It is also raised when a program under
`serve` ends with a failure. Real pods that fail under a `ci/` file are only a
warning, since they may need more than the file gives.",
    advice: "\
Run again with --keep, and read the pods' logs and events. If they need a
database, a Secret or the like, list that under `prerequisites`.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    match fact {
        Fact::PodsNotReady(Unready { workload, message, .. }, after) => vec![
            Fault::new(RULE, format!("{after}{message}"))
                .on(workload)
                .fix("rerun with --keep, and read the pods' logs and events")
                .fixable_if(true, Fixable::ByMoreValues),
        ],
        Fact::ProgramEnded(report) => Vec::from_iter(report.end.as_ref().filter(|end| !end.is_success()).map(|end| {
            // The output is whole, since a key that is cut in two would escape the masks.
            let fault = Fault::new(RULE, format!("its program {end}: {}", report.output.trim_end()));
            let subject = Some(Subject::Program(report.name.clone()));
            Fault { subject, ..fault.fix("run the program by itself, with its workload's arguments") }
        })),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    use crate::model::observation::{ProgramEnd, ProgramReport};

    #[test]
    fn real_pods_that_fail_may_only_need_more_values() {
        let unready =
            Unready { workload: deployment(), message: "web: CrashLoopBackOff".to_owned(), lacks_an_image: false };
        let fault = only_fault(check, Fact::PodsNotReady(unready, After::Upgrade { from: Some("1.0.0".to_owned()) }));
        assert_eq!(fault.message, "after the upgrade from 1.0.0, web: CrashLoopBackOff");
        assert_eq!(fault.fixable, Fixable::ByMoreValues);
    }

    #[test]
    fn a_served_program_counts_only_where_it_fails() {
        let ended = |end| {
            let (name, output, calls) = ("Deployment/web".to_owned(), "panic\n".to_owned(), Default::default());
            Fact::ProgramEnded(ProgramReport {
                name,
                is_workload: true,
                must_stay: false,
                is_awaited: false,
                is_previous: false,
                end,
                output,
                calls,
            })
        };
        assert!(only_fault(check, ended(Some(ProgramEnd::Exited(2)))).message.ends_with(": panic"));
        assert!(faults(check, ended(Some(ProgramEnd::Exited(0)))).is_empty() && faults(check, ended(None)).is_empty());
    }
}
