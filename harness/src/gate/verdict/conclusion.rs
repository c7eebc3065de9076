//! Draws the verdict from all the jobs' records. One run and merged shards both come through here.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::closing::{self, Standing};
use super::merging::merged;
use super::{baseline, coverage, release, severity, waivers};
use crate::gate::rules::{self, not_checked, unused_waiver};
use crate::model::baseline::Status;
use crate::model::error::Blame;
use crate::model::finding::{Finding, Sighting, SkippedStage};
use crate::model::outcome::{JobResult, Outcome};
use crate::model::rule::Severity;
use crate::model::stage::Stage;
use crate::model::verdict::{ChartSummary, GateRecord, GateTerms};
use crate::model::version::Minor;
use crate::model::{kinds, list};

pub struct Conclusion {
    pub findings: Vec<Finding>,
    pub waived: Vec<Finding>,
    /// None where no chart has a baseline.
    pub fixed: Option<Vec<Finding>>,
}

/// A finding, with the job that it counts against as an index into the results.
struct Charge {
    job: usize,
    finding: Finding,
    skipped: Option<SkippedStage>,
    /// Its rule is off, so it counts only as a skip.
    is_hidden: bool,
}

impl Charge {
    fn fails(&self, terms: &GateTerms) -> bool {
        self.would_fail(terms) && !self.finding.is_existing()
    }

    /// If there were no baseline.
    fn would_fail(&self, terms: &GateTerms) -> bool {
        !self.is_hidden && self.finding.reason.is_none() && self.finding.severity >= terms.fail_on
    }
}

/// Sets each job's outcome and each chart's summary. It may be called again after more results have come.
pub fn conclude(terms: &mut GateTerms, results: &mut [JobResult], has_every_job: bool) -> Conclusion {
    let (mut charges, mut used) = charges(terms, results, has_every_job);
    // A stage that an error keeps from running is news only once that error no longer fails the job.
    let failing: HashSet<usize> =
        charges.iter().filter(|own| own.skipped.is_none() && own.fails(terms)).map(|own| own.job).collect();
    let is_stopped = |job: usize| failing.contains(&job) || results[job].outcome == Outcome::Error;
    charges.retain(|own| !(own.skipped.as_ref().is_some_and(|skip| skip.is_implied) && is_stopped(own.job)));
    for job in 0..results.len() {
        let own: Vec<&Charge> = charges.iter().filter(|own| own.job == job).collect();
        let asks = values_wanted(&results[job], results).map(str::to_owned);
        set_outcome(&mut results[job], asks, &own, terms);
    }
    terms.charts = terms.charts.iter().map(|chart| summed_up(chart, results, &charges, terms)).collect();

    // One note stands for all the stages that were skipped for its reason.
    charges.sort_by_key(|own| own.skipped.as_ref().map(|skip| (skip.is_implied, skip.stage)));
    let mut told = HashSet::new();
    charges.retain(|own| {
        own.skipped.as_ref().is_none_or(|skip| told.insert((own.job, skip.reason.clone())) || !skip.is_implied)
    });
    let mut findings: Vec<Finding> = charges.into_iter().filter(|own| !own.is_hidden).map(|own| own.finding).collect();
    let has_baseline = terms.charts.iter().any(|chart| chart.has_baseline);
    let is_whole = |result: &JobResult| {
        result.outcome != Outcome::Error && result.gate.as_ref().is_none_or(|record| !record.is_narrowed)
    };
    if has_every_job && !results.is_empty() && results.iter().all(is_whole) {
        let unused = terms.waivers.iter().filter(|waiver| !waiver.may_be_used_elsewhere && used.insert(waiver.line));
        let status = has_baseline.then_some(Status::New);
        let unused = unused.map(|waiver| Finding { status, ..unused_waiver::finding(waiver, &terms.matrix_file) });
        findings.extend(unused.filter_map(|finding| severity::configured(finding, terms)));
    }
    let (waived, findings) = findings.into_iter().partition(|finding| finding.reason.is_some());
    let fixed = has_baseline.then(|| merged(fixed(terms, results)));
    Conclusion { findings: merged(findings), waived: merged(waived), fixed }
}

fn fixed(terms: &GateTerms, results: &[JobResult]) -> Vec<Finding> {
    let records = results.iter().filter(|result| result.outcome != Outcome::Error).flat_map(|result| &result.gate);
    let gone =
        records.flat_map(|record| baseline::fixed(record).into_iter().map(|own| judged(own, &record.groups, terms).0));
    gone.flatten().filter(|own| own.severity > Severity::Note).map(|own| Finding { reason: None, ..own }).collect()
}

/// Gives the lines of the waivers that are in use too.
fn charges(terms: &GateTerms, results: &[JobResult], has_every_job: bool) -> (Vec<Charge>, BTreeSet<usize>) {
    let (mut charges, mut used) = (Vec::new(), BTreeSet::new());
    for (at, result) in results.iter().enumerate().filter(|(_, result)| values_wanted(result, results).is_none()) {
        let Some(record) = &result.gate else { continue };
        // Another shard may render what this one did not.
        let unrendered = coverage::never_rendered(&result.subject.name, &jobs_of(&result.subject.name, results));
        let unrendered = unrendered.into_iter().filter(|_| record.unrendered.is_some());
        let unrendered = unrendered.map(|finding| {
            let finding = Finding { status: baseline::status_of_unrendered(record, &finding), ..finding };
            Sighting { finding, unknown_group: None, causes: Vec::new(), skipped: None, trace: None }
        });
        for (sighting, is_certain) in baseline::with_status(record)
            .into_iter()
            .map(|own| (own, true))
            .chain(unrendered.map(|own| (own, has_every_job)))
        {
            let (finding, waivers) = judged(&sighting, &record.groups, terms);
            used.extend(waivers);
            // A fault may strike on a later version, whose own job may lie in another shard.
            let is_struck = |other: &JobResult| {
                sighting.finding.k8s.contains(&other.k8s)
                    && (&other.subject, other.backend, other.gate.is_some()) == (&result.subject, result.backend, true)
            };
            let job = if is_struck(result) { at } else { results.iter().position(is_struck).unwrap_or(at) };
            let is_hidden = finding.is_none();
            let mut finding = finding.unwrap_or(sighting.finding);
            finding.severity = if is_certain { finding.severity } else { Severity::Note };
            charges.push(Charge { job, finding, skipped: sighting.skipped, is_hidden });
        }
    }
    (charges, used)
}

/// A sighting under the run's terms, or None where its rule is off, and the lines of the waivers that it uses.
/// `own_groups` are those of the job's server, which may be newer than the tool's list.
pub(super) fn judged(
    sighting: &Sighting,
    own_groups: &BTreeSet<String>,
    terms: &GateTerms,
) -> (Option<Finding>, Vec<usize>) {
    let is_third_party = |group: &&String| !kinds::is_built_in(group) && !own_groups.contains(*group);
    let mut finding = match sighting.unknown_group.as_ref().filter(is_third_party) {
        Some(group) => Finding {
            rule: not_checked::RULE,
            severity: Severity::Note,
            message: format!("its kind belongs to {group}, whose CRD is not installed"),
            fix: Some("list the real CRD under `prerequisites` to have it checked".to_owned()),
            field: None,
            helm_command: None,
            source: None,
            rendered: None,
            ..sighting.finding.clone()
        },
        None => sighting.finding.clone(),
    };
    let used = waivers::waive(&mut finding, &sighting.causes, &terms.waivers);
    (severity::configured(finding, terms), used)
}

fn jobs_of<'a>(chart: &str, results: &'a [JobResult]) -> Vec<(&'a JobResult, &'a GateRecord)> {
    results
        .iter()
        .filter(|result| result.subject.name == chart)
        .filter_map(|result| Some((result, result.gate.as_ref()?)))
        .collect()
}

/// The chart's words, where it asks for values and renders on no version. Otherwise it only rejects this one.
fn values_wanted<'a>(result: &'a JobResult, results: &[JobResult]) -> Option<&'a str> {
    let words = result.gate.as_ref()?.asks_for_values.as_deref()?;
    jobs_of(&result.subject.name, results).iter().all(|(_, record)| record.unrendered.is_none()).then_some(words)
}

fn set_outcome(result: &mut JobResult, asks_for_values: Option<String>, charges: &[&Charge], terms: &GateTerms) {
    // An error stands, unless it is the one that an earlier conclusion gave.
    let Some(record) = &result.gate else { return };
    if result.outcome == Outcome::Error && !(result.bad_input && record.asks_for_values.is_some()) {
        return;
    }
    // What an unfinished baseline lacks may be new or not, and to guess would be wrong either way.
    if let Some(why) = record.baseline.as_ref().and_then(|baseline| baseline.unfinished.clone())
        && charges.iter().any(|own| own.fails(terms))
    {
        return result.fail_to_find_out(Blame::Environment, &format!("the baseline was not checked to the end: {why}"));
    }
    let failed =
        || rules::ALL.iter().filter(|rule| charges.iter().any(|own| own.finding.rule == **rule && own.fails(terms)));
    let open_skips = charges.iter().filter(|own| terms.fail_on_skip && own.finding.reason.is_none());
    let skipped: BTreeSet<Stage> = open_skips.filter_map(|own| Some(own.skipped.as_ref()?.stage)).collect();
    result.bad_input = asks_for_values.is_some();
    result.gate.iter_mut().for_each(|record| record.fails_by_a_skip = failed().next().is_none() && !skipped.is_empty());
    (result.outcome, result.reason) = match asks_for_values {
        Some(words) => (
            Outcome::Error,
            Some(format!("the chart asks for values; give them with --values, --set or a `ci/` file: {words}")),
        ),
        None if failed().next().is_some() => (Outcome::Failed, Some(list(failed()))),
        None if !skipped.is_empty() => {
            (Outcome::Failed, Some(format!("skipped under --fail-on-skip: {}", list(skipped))))
        }
        None => (Outcome::Passed, None),
    };
}

fn summed_up(chart: &ChartSummary, results: &[JobResult], charges: &[Charge], terms: &GateTerms) -> ChartSummary {
    let (jobs, mut standings) = (jobs_of(&chart.name, results), BTreeMap::new());
    let has_run = |result: &&JobResult| result.subject.name == chart.name && result.outcome != Outcome::Skipped;
    for minor in results.iter().filter(has_run).map(|result| result.k8s) {
        let is_on_it = |result: &JobResult| has_run(&result) && result.k8s == minor;
        let own: Vec<&Charge> = charges.iter().filter(|own| is_on_it(&results[own.job])).collect();
        let has_a_verdict = results
            .iter()
            .filter(|result| is_on_it(result))
            .all(|result| result.outcome != Outcome::Error && result.gate.is_some());
        let record = jobs.iter().find(|(result, _)| result.k8s == minor).map(|(_, record)| *record);
        standings
            .insert(minor, record.map_or(Standing::Unknown, |record| standing(&own, record, has_a_verdict, terms)));
    }
    let has_passed = |minor: &Minor| {
        standings[minor] != Standing::HasOldFaults
            && results.iter().filter(has_run).all(|result| result.k8s != *minor || result.outcome == Outcome::Passed)
    };
    let chart = ChartSummary {
        works_on: standings.keys().copied().filter(has_passed).collect(),
        suggested_kube_version: closing::suggested_kube_version(chart, &standings),
        coverage: coverage::of(&jobs),
        ..chart.clone()
    };
    let own = charges.iter().filter(|own| results[own.job].subject.name == chart.name).map(|own| &own.finding);
    let (changes, release) = release::concluded(&chart, &jobs, &Vec::from_iter(own));
    ChartSummary { verdict: closing::line(&chart, &standings), changes, release, ..chart }
}

/// `charges` are those of one chart on one version.
fn standing(charges: &[&Charge], record: &GateRecord, has_a_verdict: bool, terms: &GateTerms) -> Standing {
    let is_of_the_base = |own: &&&Charge| own.finding.variants.iter().all(|name| coverage::is_the_base(name, record));
    let failing = || charges.iter().filter(|own| own.skipped.is_none() && own.fails(terms));
    let variants: BTreeSet<String> = failing().flat_map(|own| own.finding.variants.clone()).collect();
    let faulty = || charges.iter().filter(|own| own.skipped.is_none() && own.would_fail(terms));
    if failing().next().is_some() && faulty().any(|own| is_of_the_base(&own)) {
        Standing::Fails
    } else if !has_a_verdict {
        Standing::Unknown
    } else if !variants.is_empty() {
        Standing::FailsWith { base: record.base.clone().unwrap_or_else(|| "defaults".to_owned()), variants }
    } else if faulty().next().is_some() {
        Standing::HasOldFaults
    } else if charges.iter().any(|own| own.skipped.is_some()) {
        Standing::short_of(
            &charges.iter().filter(is_of_the_base).filter_map(|own| Some(own.skipped.as_ref()?.stage)).collect(),
        )
    } else {
        Standing::Works
    }
}

#[cfg(test)]
mod tests;
