//! Draws the gate's verdict from all its jobs' records. One run and merged shards both come through here.

use std::collections::{BTreeSet, HashMap};

use super::Report;
use crate::model::finding::{ChartSummary, FieldCause, Finding, GateRecord, GateTerms, Sighting, Waiver};
use crate::model::outcome::{JobResult, Outcome};
use crate::model::rule::{Rule, Severity};
use crate::model::version::Minor;
use crate::model::{constraint, kinds, list};

impl Report {
    /// May be called again after more results have come.
    pub fn conclude(&mut self) {
        let Some(terms) = &mut self.gate else { return };
        let rendered: BTreeSet<String> = records(&self.results)
            .filter(|(_, record)| record.unrendered.is_some())
            .map(|(result, _)| result.subject.name.clone())
            .collect();
        let (mut found, mut waived, mut used) = (Vec::new(), Vec::new(), BTreeSet::new());
        let mut failing: HashMap<_, BTreeSet<Rule>> = HashMap::new();
        let wants_values = |result: &JobResult| {
            result.gate.as_ref()?.asks_for_values.clone().filter(|_| !rendered.contains(&result.subject.name))
        };
        for (result, record) in records(&self.results).filter(|(result, _)| wants_values(result).is_none()) {
            for sighting in &record.sightings {
                let mut finding = with_groups_known(sighting, &record.groups);
                used.extend(waive(&mut finding, &sighting.causes, &terms.waivers));
                if finding.reason.is_none() && finding.severity >= terms.fail_on {
                    // A shard may see a fault of a version whose own job lies in another.
                    let has_job = |minor: &Minor| {
                        self.results
                            .iter()
                            .any(|other| other.k8s == *minor && other.subject == result.subject && other.gate.is_some())
                    };
                    let minor = finding.k8s.iter().copied().find(has_job).unwrap_or(result.k8s);
                    failing.entry((result.subject.clone(), minor, result.backend)).or_default().insert(finding.rule);
                }
                if finding.reason.is_some() { &mut waived } else { &mut found }.push(finding);
            }
        }
        // An error stands, unless it is the one that an earlier conclusion gave.
        let is_open = |result: &&mut JobResult| {
            result.gate.as_ref().is_some_and(|record| {
                result.outcome != Outcome::Error || (result.bad_input && record.asks_for_values.is_some())
            })
        };
        for result in self.results.iter_mut().filter(is_open) {
            let (asks, rules) =
                (wants_values(result), failing.get(&(result.subject.clone(), result.k8s, result.backend)));
            result.bad_input = asks.is_some();
            (result.outcome, result.reason) = match (asks, rules) {
                (Some(words), _) => (
                    Outcome::Error,
                    Some(format!("the chart asks for values; give them with --values, --set or a `ci/` file: {words}")),
                ),
                (None, Some(rules)) => (Outcome::Failed, Some(list(rules))),
                (None, None) => (Outcome::Passed, None),
            };
        }
        for chart in &mut terms.charts {
            found.extend(never_rendered(chart, &self.results).filter(|note| {
                match terms.waivers.iter().find(|waiver| waiver.covers(note)) {
                    Some(waiver) => {
                        used.insert(waiver.line);
                        waived.push(Finding { reason: Some(waiver.reason.clone()), ..note.clone() });
                        false
                    }
                    None => true,
                }
            }));
            sum_up(chart, &self.results);
        }
        let is_whole = self.plan.shard.is_none()
            && self.results.len() >= self.plan.jobs
            && self.results.iter().all(|result| result.outcome != Outcome::Error);
        if is_whole && !self.results.is_empty() {
            found.extend(unused_waivers(terms, &used));
        }
        (self.findings, self.waived) = (merged(found), merged(waived));
    }
}

fn records(results: &[JobResult]) -> impl Iterator<Item = (&JobResult, &GateRecord)> {
    results.iter().filter_map(|result| Some((result, result.gate.as_ref()?)))
}

/// Gives the finding a reason if each of its causes is waived, else the field of the first that is not. Returns the
/// lines of the waivers that are in use, or may be.
fn waive(finding: &mut Finding, causes: &[FieldCause], waivers: &[Waiver]) -> Vec<usize> {
    let part = |cause: &FieldCause| Finding {
        field: Some(cause.field.clone()),
        message: format!("{}: {}", cause.field, cause.message),
        ..finding.clone()
    };
    let parts = if causes.is_empty() { vec![finding.clone()] } else { causes.iter().map(part).collect() };
    let waiver_of = |part: &Finding| waivers.iter().find(|waiver| waiver.covers(part));
    match parts.iter().find(|part| waiver_of(part).is_none()) {
        Some(open) => finding.field.clone_from(&open.field),
        None => finding.reason = parts.first().and_then(waiver_of).map(|waiver| waiver.reason.clone()),
    }
    // An object that is not accepted cannot show its other faults. Once that is waived for good, it never will.
    let may_hide = |waiver: &Waiver| {
        [Rule::Rejected, Rule::ApiNotServed].contains(&finding.rule)
            && (waiver.rule == Rule::FieldDropped || (waiver.rule != finding.rule && finding.reason.is_none()))
            && waiver.object.is_some()
            && waiver.is_about(finding)
    };
    let is_used = |waiver: &&Waiver| may_hide(waiver) || parts.iter().any(|part| waiver.covers(part));
    waivers.iter().filter(is_used).map(|waiver| waiver.line).collect()
}

/// `own_groups` are those of the job's server, which may be newer than the tool's list.
fn with_groups_known(Sighting { finding, unknown_group, .. }: &Sighting, own_groups: &BTreeSet<String>) -> Finding {
    let is_third_partys = |group: &&String| !kinds::is_built_in(group) && !own_groups.contains(*group);
    let Some(group) = unknown_group.as_ref().filter(is_third_partys) else { return finding.clone() };
    Finding {
        rule: Rule::NotChecked,
        severity: Severity::Note,
        message: format!("its kind belongs to {group}, whose CRD is not installed"),
        fix: Some("list the real CRD under `prerequisites` to have it checked".to_owned()),
        field: None,
        ..finding.clone()
    }
}

fn never_rendered(chart: &ChartSummary, results: &[JobResult]) -> impl Iterator<Item = Finding> + use<> {
    let own: Vec<_> = records(results)
        .filter(|(result, _)| result.subject.name == chart.name)
        .filter_map(|(result, record)| Some((result, record.unrendered.as_ref()?)))
        .collect();
    let everywhere = own.iter().map(|(_, files)| (*files).clone()).reduce(|a, b| &a & &b).unwrap_or_default();
    let note = Finding {
        chart: Some(chart.name.clone()),
        k8s: own.iter().map(|(result, _)| result.k8s).collect(),
        helm: own.iter().filter_map(|(result, _)| result.subject.helm).collect(),
        fix: Some("give the values that it needs in a `ci/` file or a named variant".to_owned()),
        ..Finding::new(Rule::NotChecked, "")
    };
    everywhere.into_iter().map(move |file| Finding {
        message: format!("{file} never rendered"),
        file: Some(file),
        ..note.clone()
    })
}

fn unused_waivers<'a>(terms: &'a GateTerms, used: &'a BTreeSet<usize>) -> impl Iterator<Item = Finding> + 'a {
    terms.waivers.iter().filter(|waiver| !used.contains(&waiver.line) && !waiver.may_be_used_elsewhere).map(|waiver| {
        Finding {
            file: Some(terms.matrix_file.clone()),
            line: Some(waiver.line),
            fix: Some("remove it, or correct the keys that narrow it".to_owned()),
            ..Finding::new(
                Rule::UnusedWaiver,
                format!("the waiver of {} on line {} matches nothing: {}", waiver.rule, waiver.line, waiver.reason),
            )
        }
    })
}

/// One finding for each rule and cause, worst first. A cause's warning gives way where it is also an error.
fn merged(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by(|a, b| (b.severity, a.cause(), &b.k8s).cmp(&(a.severity, b.cause(), &a.k8s)));
    let mut kept: Vec<Finding> = Vec::new();
    for finding in findings {
        let mut same_cause =
            kept.iter_mut().filter(|other| other.cause() == finding.cause() && other.reason == finding.reason);
        match same_cause.find(|other| other.severity == finding.severity || other.k8s.is_superset(&finding.k8s)) {
            Some(other) if other.severity == finding.severity => {
                other.k8s.extend(finding.k8s);
                other.helm.extend(finding.helm);
                other.profiles.extend(finding.profiles);
                let more: Vec<String> =
                    finding.variants.into_iter().filter(|name| !other.variants.contains(name)).collect();
                other.variants.extend(more);
            }
            Some(_) => {}
            None => kept.push(finding),
        }
    }
    kept
}

/// The versions that work, and the `kubeVersion` that says so.
fn sum_up(chart: &mut ChartSummary, results: &[JobResult]) {
    let own = || results.iter().filter(|result| result.subject.name == chart.name && result.gate.is_some());
    let tried: BTreeSet<Minor> = own().map(|result| result.k8s).collect();
    let works =
        |minor: &Minor| own().filter(|result| result.k8s == *minor).all(|result| result.outcome == Outcome::Passed);
    let (works_on, tried): (Vec<Minor>, Vec<Minor>) =
        (tried.iter().copied().filter(works).collect(), tried.iter().copied().collect());
    let is_known = own().all(|result| result.outcome != Outcome::Error);
    let longest = tried.chunk_by(|a, b| works(a) == works(b)).filter(|run| works(&run[0])).max_by_key(|run| run.len());
    chart.suggested_kube_version =
        longest.filter(|run| chart.is_chart && is_known && run.len() < tried.len()).map(|run| {
            let (first, last) = (run[0], run[run.len() - 1]);
            let is_claimed =
                |minor: &Minor| chart.kube_version.as_ref().is_none_or(|claim| constraint::admits(claim, *minor));
            // A side on which nothing failed keeps the bound that the chart has.
            let lowest = if tried[0] < first {
                Some(first)
            } else {
                (0..=first.0).map(Minor).find(is_claimed).filter(|minor| minor.0 > 0)
            };
            let beyond = if tried[tried.len() - 1] > last {
                Some(Minor(last.0 + 1))
            } else {
                (last.0..100).map(Minor).find(|minor| !is_claimed(minor))
            };
            let bounds = lowest
                .map(|minor| format!(">={minor}.0-0"))
                .into_iter()
                .chain(beyond.map(|minor| format!("<{minor}.0-0")));
            bounds.collect::<Vec<_>>().join(" ")
        });
    chart.works_on = works_on;
}

impl ChartSummary {
    /// The closing words on a chart.
    pub fn verdict(&self, results: &[JobResult]) -> String {
        let on = |outcome: Outcome| {
            results
                .iter()
                .filter(|result| result.subject.name == self.name && result.outcome == outcome)
                .map(|result| result.k8s)
                .collect::<BTreeSet<_>>()
        };
        let failed = on(Outcome::Failed);
        let mut words = match (self.works_on.is_empty(), failed.is_empty()) {
            (true, true) => format!("{} was not checked to the end on any version", self.name),
            (true, false) => format!("{} does not work on {}", self.name, list(&failed)),
            (false, true) => format!("{} works on {}", self.name, list(&self.works_on)),
            (false, false) => format!("{} works on {}, and not on {}", self.name, list(&self.works_on), list(&failed)),
        };
        words.extend(
            self.suggested_kube_version
                .iter()
                .map(|range| format!("; until that is mended, write in Chart.yaml: kubeVersion: \"{range}\"")),
        );
        words
    }
}
