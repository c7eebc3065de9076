//! Makes one finding of a cause that several jobs have seen.

use std::cmp::Reverse;

use crate::gate::rules;
use crate::host::fingerprint;
use crate::model::finding::Finding;

/// One finding for each rule and cause, worst first. A cause's warning gives way where it is also an error.
pub fn merged(mut findings: Vec<Finding>) -> Vec<Finding> {
    fn order(finding: &Finding) -> impl Ord {
        (
            Reverse(finding.severity),
            finding.status,
            rules::position(finding.rule),
            finding.cause(),
            Reverse(&finding.k8s),
        )
    }
    findings.sort_by(|a, b| order(a).cmp(&order(b)));
    let mut kept: Vec<Finding> = Vec::new();
    for finding in findings {
        let mut same_cause = kept.iter_mut().filter(|other| {
            (other.cause(), &other.reason, other.status) == (finding.cause(), &finding.reason, finding.status)
        });
        match same_cause.find(|other| other.severity == finding.severity || other.k8s.is_superset(&finding.k8s)) {
            Some(other) if other.severity == finding.severity => {
                other.k8s.extend(finding.k8s);
                other.helm.extend(finding.helm);
                other.profiles.extend(finding.profiles);
                let more: Vec<String> =
                    finding.variants.into_iter().filter(|name| !other.variants.contains(name)).collect();
                other.variants.extend(more);
                let more: Vec<String> =
                    finding.new_causes.into_iter().filter(|own| !other.new_causes.contains(own)).collect();
                other.new_causes.extend(more);
            }
            Some(_) => {}
            None => kept.push(identified(finding)),
        }
    }
    kept
}

/// For a finding that no job has made, or one from a report of 0.1.0.
fn identified(mut finding: Finding) -> Finding {
    finding.id = finding.id.take().or_else(|| Some(fingerprint(&format!("{:?}", finding.cause()))));
    finding
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::rejected;
    use crate::model::rule::Severity;
    use crate::model::version::Minor;

    fn on(minor: u32, severity: Severity, message: &str) -> Finding {
        let (object, k8s) = (Some("Service/web".to_owned()), [Minor(minor)].into());
        Finding { object, k8s, severity, ..Finding::new(rejected::RULE, message) }
    }

    #[test]
    fn servers_may_word_one_cause_differently_and_the_newest_is_quoted() {
        let merged = merged(vec![on(23, Severity::Error, "old words"), on(34, Severity::Error, "new words")]);
        assert_eq!((merged.len(), merged[0].k8s.len(), merged[0].message.as_str()), (1, 2, "new words"));
    }

    #[test]
    fn a_warning_gives_way_only_where_its_cause_is_an_error_on_the_same_version() {
        let beside_an_error = |minor| merged(vec![on(minor, Severity::Warning, ""), on(34, Severity::Error, "")]).len();
        assert_eq!([beside_an_error(34), beside_an_error(23)], [1, 2]);
    }

    #[test]
    fn namesakes_in_two_groups_stay_apart() {
        let custom = Finding { group: Some("serving.knative.dev".to_owned()), ..on(34, Severity::Error, "") };
        assert_eq!(merged(vec![custom, on(34, Severity::Error, "")]).len(), 2);
    }
}
