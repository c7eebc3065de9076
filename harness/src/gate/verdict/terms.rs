//! Writes down all that a verdict needs beside the jobs' records, so that `merge` can draw it without the project.

use std::path::PathBuf;

use crate::gate::source::discovery;
use crate::gate::source::target::Target;
use crate::input;
use crate::input::paths::{relative_name, repository_root};
use crate::input::project::{MATRIX_FILE, Project};
use crate::model::finding::Waiver;
use crate::model::verdict::{ChartSummary, GateTerms};
use crate::model::{constraint, glob};
use crate::plan::Choice;

/// `left_out` are the charts that have not changed.
pub fn of_run(
    project: &Project,
    choice: &Choice,
    targets: &[Target],
    left_out: &[PathBuf],
    is_quick: bool,
) -> GateTerms {
    let gate = &project.matrix.gate;
    let everything = discovery::find(project, &[]).map(|found| found.paths).unwrap_or_default();
    let others = everything.iter().map(|(path, _)| path).chain(left_out).filter_map(|path| input::chart::name_of(path));
    let others: Vec<String> = others.filter(|name| targets.iter().all(|target| target.name != *name)).collect();
    // A waiver may well be in use for a chart, a version or a stage that this run leaves out.
    let not_run = || project.matrix.k8s.iter().filter(|k8s| choice.versions.iter().all(|run| run.minor != k8s.minor));
    let fits_the_rest = |waiver: &Waiver| {
        is_quick
            || others.iter().any(|name| waiver.chart.as_ref().is_none_or(|pattern| glob(pattern, name)))
            || not_run().any(|k8s| waiver.k8s.as_ref().is_none_or(|range| range.contains(k8s.minor)))
    };
    let summary = |target: &Target| ChartSummary {
        name: target.name.clone(),
        folder: target.folder.clone(),
        is_chart: target.chart().is_some(),
        kube_version: target.chart().and_then(|chart| chart.files.kube_version.clone()),
        may_be_checked_elsewhere: not_run()
            .any(|k8s| target.candidate().kube_version.is_none_or(|claim| constraint::admits(claim, k8s.minor))),
        has_baseline: target.baseline.is_some(),
        release: super::release::of_the_files(target),
        ..ChartSummary::default()
    };
    GateTerms {
        fail_on: gate.fail_on,
        fail_on_skip: false,
        checks_version_increment: false,
        rules: gate.rules.clone(),
        matrix_file: relative_name(&repository_root(&project.root), &project.root.join(MATRIX_FILE)),
        waivers: gate
            .waivers
            .iter()
            .map(|waiver| Waiver { may_be_used_elsewhere: fits_the_rest(waiver), ..waiver.clone() })
            .collect(),
        charts: targets.iter().map(summary).collect(),
    }
}
