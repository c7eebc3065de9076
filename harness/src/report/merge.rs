//! Joins the reports of separate jobs into the one that a single run would have given.

use std::collections::{BTreeMap, BTreeSet};

use super::Report;
use crate::model::error::{Error, Result};
use crate::model::event::Event;
use crate::model::list;
use crate::model::outcome::JobResult;
use crate::plan::shard::Shard;

/// Each report comes with the name of its file. Several plans may be joined, but each must be whole.
pub fn merge(reports: Vec<(String, Report)>) -> Result<Report> {
    let mut plans: BTreeMap<String, Vec<(String, Report)>> = BTreeMap::new();
    reports.into_iter().for_each(|named| plans.entry(named.1.plan.id.clone()).or_default().push(named));
    let mut merged = Report::new();
    merged.plan.id = plans.keys().cloned().collect::<Vec<_>>().join("+");
    merged.may_be_empty = plans.values().flatten().all(|(_, report)| report.may_be_empty);
    let mut seen = BTreeMap::new();
    for parts in plans.into_values() {
        // Where no chart has changed, every run has the same plan, and no shard of it has a job to miss.
        if !parts.iter().all(|(_, report)| report.may_be_empty && report.plan.total == 0) {
            merged.missing.extend(missing_shards(&parts)?);
        }
        merged.plan.jobs +=
            parts.iter().map(|(_, report)| report.plan.total.max(report.plan.jobs)).max().unwrap_or_default();
        for (file, report) in with_parts_joined(parts) {
            for result in report.results {
                if let Some(other) = seen
                    .insert((result.subject.clone(), result.k8s, result.backend, result.file.is_some()), file.clone())
                {
                    return Err(repeated(&format!("{} on {}", result.subject, result.k8s), &other, &file));
                }
                merged.take(Event::Finished(Box::new(result)));
            }
            merged.programs.extend(report.programs);
            merged.missing.extend(report.missing);
            extend_once(&mut merged.notes, report.notes);
            extend_once(&mut merged.orphans, report.orphans);
            let Some(terms) = report.gate else { continue };
            let joined = merged.gate.get_or_insert_default();
            joined.fail_on = joined.fail_on.min(terms.fail_on);
            joined.fail_on_skip |= terms.fail_on_skip;
            joined.checks_version_increment |= terms.checks_version_increment;
            joined.rules.extend(terms.rules);
            joined.matrix_file = terms.matrix_file;
            extend_once(&mut joined.waivers, terms.waivers);
            let charts: Vec<_> = terms
                .charts
                .into_iter()
                .filter(|chart| joined.charts.iter().all(|other| other.name != chart.name))
                .collect();
            joined.charts.extend(charts);
        }
    }
    merged.plan.total = merged.plan.jobs;
    merged.conclude();
    Ok(merged)
}

/// Where the shards of one plan have split a job, the first of them gets its whole result.
fn with_parts_joined(mut shards: Vec<(String, Report)>) -> Vec<(String, Report)> {
    shards.sort_by_key(|(_, report)| report.plan.shard);
    let mut joined: Vec<JobResult> = Vec::new();
    for part in shards.iter_mut().flat_map(|(_, report)| report.results.extract_if(.., |result| result.is_a_part)) {
        let is_the_same =
            |own: &&mut JobResult| (&own.subject, own.k8s, own.backend) == (&part.subject, part.k8s, part.backend);
        match joined.iter_mut().find(is_the_same) {
            Some(own) => own.join(part),
            None => joined.push(JobResult { is_a_part: false, ..part }),
        }
    }
    if let Some((_, first)) = shards.first_mut() {
        first.results.extend(joined);
    }
    shards
}

fn extend_once<T: PartialEq>(all: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !all.contains(&item) {
            all.push(item);
        }
    }
}

fn missing_shards(parts: &[(String, Report)]) -> Result<Vec<String>> {
    let shard_of = |report: &Report| report.plan.shard.unwrap_or(Shard { index: 1, count: 1 });
    let mut present = BTreeMap::new();
    for (file, report) in parts {
        if let Some(other) = present.insert(shard_of(report), file) {
            return Err(repeated(
                &report.plan.shard.map_or("the same run".to_owned(), |shard| format!("shard {shard}")),
                other,
                file,
            ));
        }
    }
    let counts: BTreeSet<usize> = present.keys().map(|shard| shard.count).collect();
    if counts.len() > 1 {
        return Err(Error::input(format!("these reports cut one plan in different ways: {}", list(present.keys())))
            .help("merge the reports of one run"));
    }
    let all = counts.into_iter().flat_map(|count| (1..=count).map(move |index| Shard { index, count }));
    Ok(all
        .filter(|shard| !present.contains_key(shard))
        .map(|shard| format!("shard {shard} of the plan that {} belongs to", parts[0].0))
        .collect())
}

fn repeated(what: &str, first: &str, second: &str) -> Error {
    Error::input(format!("{what} is repeated: it is in both {first} and {second}")).help("give each job's report once")
}
