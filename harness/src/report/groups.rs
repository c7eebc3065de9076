//! Shows one cause in several objects once. This is only for people: the JSON keeps a finding for each object.

use super::finding::with_particulars;
use crate::model::finding::Finding;
use crate::model::list;
use crate::model::rule::Severity;

pub struct Group<'a> {
    pub first: &'a Finding,
    pub others: Vec<&'a Finding>,
}

/// In the order of each group's first.
pub fn by_cause<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Group<'a>> {
    let mut groups: Vec<(_, Group)> = Vec::new();
    for finding in findings {
        let key = (
            finding.rule,
            finding.severity,
            finding.status,
            &finding.new_causes,
            &finding.chart,
            &finding.reason,
            likeness(finding),
        );
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, group)) => group.others.push(finding),
            None => groups.push((key, Group::of(finding))),
        }
    }
    groups.into_iter().map(|(_, group)| group).collect()
}

/// What is left of a finding without its object.
fn likeness(finding: &Finding) -> String {
    if finding.severity == Severity::Note {
        // Notes that the same step would end have the same cause.
        return finding.fix.as_ref().unwrap_or(&finding.message).clone();
    }
    let (_, name) = finding.object.as_deref().and_then(|object| object.split_once('/')).unwrap_or_default();
    // The server starts with the object's kind and name, and what follows them is the cause.
    let words = finding.message.split_once(&format!("\"{name}\"")).filter(|(start, _)| !start.trim_end().contains(' '));
    let words = words.map_or(finding.message.as_str(), |(_, cause)| cause);
    let place = finding.object.is_none().then(|| finding.place());
    format!("{:?}", (words, &finding.field, &finding.fix, &finding.k8s, &finding.helm, &finding.profiles, place))
}

impl<'a> Group<'a> {
    pub fn of(first: &'a Finding) -> Self {
        Self { first, others: Vec::new() }
    }

    /// Those of the first, and where else the cause strikes.
    pub fn particulars(&self) -> Vec<(&'static str, String)> {
        let other = |finding: &&Finding| {
            let values = (finding.variants != self.first.variants).then(|| format!("with {}", list(&finding.variants)));
            let namespace = finding.namespace.as_ref().map(|namespace| format!("in {namespace}"));
            let details = list([namespace, finding.place(), values].into_iter().flatten());
            format!("{} ({details})", finding.object.as_deref().unwrap_or_default()).replace(" ()", "")
        };
        let mut all = self.first.particulars();
        if !self.others.is_empty() {
            let at = all.iter().position(|(label, _)| ["fix", "reproduce"].contains(label)).unwrap_or(all.len());
            all.insert(at, ("also in", list(self.others.iter().map(other))));
        }
        all
    }

    pub fn in_words(&self) -> String {
        with_particulars(&self.first.message, &self.particulars())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::rejected;

    fn rejection(kind: &str, name: &str, value: &str) -> Finding {
        let message = format!("{kind} \"{name}\" is invalid: metadata.labels: Invalid value: \"{value}\"");
        let (object, file) = (Some(format!("{kind}/{name}")), Some(format!("{name}.yaml")));
        Finding { object, file, ..Finding::new(rejected::RULE, message) }
    }

    #[test]
    fn the_same_bad_label_on_two_kinds_is_one_cause_and_another_value_is_not() {
        let findings =
            [rejection("Service", "a", "1+x"), rejection("Role", "b", "2+y"), rejection("Secret", "c", "1+x")];
        let groups = by_cause(&findings);
        assert_eq!(groups.iter().map(|group| group.others.len()).collect::<Vec<_>>(), [1, 0]);
        assert!(groups[0].in_words().ends_with("file: a.yaml\nalso in: Secret/c (c.yaml)"));
    }
}
