//! How a chart stands to its earlier release: what changes, whether that breaks users, and whether its version says so.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::gate::rules::{crd_incompatible, upgrade_failed, upgrade_loses_data, value_removed};
use crate::gate::source::target::{Content, Target};
use crate::model::changes::{EarlierInstall, Effects, Fate, ObjectChange, ReleaseSummary};
use crate::model::chart_tree::ChartTree;
use crate::model::finding::Finding;
use crate::model::object::Json;
use crate::model::outcome::JobResult;
use crate::model::releases::RELEASES;
use crate::model::rendered::CRD;
use crate::model::rule::Severity;
use crate::model::values::dotted;
use crate::model::verdict::{ChartSummary, GateRecord};
use crate::model::version::Minor;
use crate::model::{constraint, counted, first_few, list, list_with_and};

/// What can be told before any cluster starts. None where there is no earlier release.
pub fn of_the_files(target: &Target) -> Option<ReleaseSummary> {
    if let Content::Manifests { previous, .. } = &target.content {
        return previous.as_ref().map(|_| ReleaseSummary::default());
    }
    let (chart, earlier) = (target.chart()?, &target.earlier()?.files);
    let history = chart.history.as_ref()?;
    let [old, new] = [&history.tree, &chart.tree].map(own_values);
    let [then, now] = [earlier, &chart.files].map(|files| {
        let is_claimed =
            |minor: &Minor| files.kube_version.as_ref().is_none_or(|claim| constraint::admits(claim, *minor));
        RELEASES.iter().map(|release| release.minor).filter(is_claimed).collect::<BTreeSet<_>>()
    });
    Some(ReleaseSummary {
        from: Some(earlier.version.clone()),
        to: Some(chart.files.version.clone()),
        version_says_breaking: target.says_breaking(),
        values_added: only_in(new, old, &[]),
        values_removed: only_in(old, new, &[]),
        k8s_gained: &now - &then,
        k8s_lost: &then - &now,
        changed_files: history.changed_files.clone(),
        ..ReleaseSummary::default()
    })
}

fn own_values(tree: &ChartTree) -> &Value {
    tree.charts.first().map_or(&Value::Null, |chart| &chart.values)
}

/// A map that is empty on either side holds the user's own keys, so what is in it is a default and no new value.
fn only_in(values: &Value, other: &Value, above: &[String]) -> Vec<String> {
    let of_key = |(key, value): (&String, &Value)| {
        let keys = [above, std::slice::from_ref(key)].concat();
        match other.get(key) {
            None => vec![dotted(&keys)],
            Some(own) if own.entries("").next().is_some() => only_in(value, own, &keys),
            Some(_) => Vec::new(),
        }
    };
    values.entries("").flat_map(of_key).collect()
}

/// `jobs` and `findings` are the chart's. A waived or existing finding breaks users no less.
pub fn concluded(
    chart: &ChartSummary,
    jobs: &[(&JobResult, &GateRecord)],
    findings: &[&Finding],
) -> (Option<Vec<ObjectChange>>, Option<ReleaseSummary>) {
    let Some(mut release) = chart.release.clone() else { return (None, None) };
    let mut changes: Option<Vec<ObjectChange>> = None;
    let mut left_out = BTreeSet::new();
    release.effects = Effects::default();
    // The newest version comes first, and its diff is the one that is shown.
    for (result, record) in jobs.iter().rev() {
        match (record.earlier_install, record.lacks_an_api) {
            (Some(EarlierInstall::Succeeded), true) => release.k8s_lost.extend([result.k8s]),
            (Some(EarlierInstall::LacksAnApi), false) => release.k8s_gained.extend([result.k8s]),
            _ => {}
        }
        let Some(upgrade) = &record.upgrade else { continue };
        release.effects.join(upgrade.effects.clone());
        left_out.extend(upgrade.left_out.iter().cloned());
        let all = changes.get_or_insert_default();
        for change in &upgrade.changes {
            let key = |own: &ObjectChange| (own.change, own.object.clone(), own.namespace.clone(), own.summary.clone());
            match all.iter_mut().find(|known| key(known) == key(change)) {
                Some(known) => known.k8s.extend([result.k8s]),
                None => all.push(ObjectChange { k8s: [result.k8s].into(), ..change.clone() }),
            }
        }
    }
    changes.iter_mut().for_each(|all| all.sort_by(|a, b| (a.change, &a.object).cmp(&(b.change, &b.object))));
    release.breaking_because = breaks(findings, changes.as_deref().unwrap_or_default(), &release.k8s_lost);
    release.breaking =
        if release.breaking_because.is_empty() { changes.is_some().then_some(false) } else { Some(true) };
    release.summary = in_one_line(&release, changes.as_deref(), left_out);
    (changes, Some(release))
}

fn breaks(findings: &[&Finding], changes: &[ObjectChange], lost: &BTreeSet<Minor>) -> Vec<String> {
    let reason = |own: &&Finding| {
        let (object, is_an_error) = (own.object.as_deref().unwrap_or("the release"), own.severity == Severity::Error);
        match own.rule {
            rule if rule == crd_incompatible::RULE => Some(format!("{object} treats earlier objects differently")),
            rule if rule == value_removed::RULE => Some(format!("the value {} no longer works", own.field.as_ref()?)),
            rule if rule == upgrade_failed::RULE && is_an_error => Some(format!("the upgrade of {object} fails")),
            rule if rule == upgrade_loses_data::RULE => Some(format!("the upgrade loses the data of {object}")),
            _ => None,
        }
    };
    let versions = (!lost.is_empty()).then(|| format!("it no longer supports Kubernetes {}", list_with_and(lost)));
    let crds = changes.iter().filter(|own| own.change == Fate::Removed && own.object.starts_with(&format!("{CRD}/")));
    let crds = crds.map(|own| format!("{} is removed", own.object));
    findings.iter().filter_map(reason).chain(crds).chain(versions).collect::<BTreeSet<_>>().into_iter().collect()
}

fn in_one_line(release: &ReleaseSummary, changes: Option<&[ObjectChange]>, left_out: BTreeSet<String>) -> String {
    let step = release.from.as_ref().zip(release.to.as_ref()).map(|(from, to)| format!("{from} → {to}: "));
    let restarts = &release.effects.restarts;
    let what = match changes {
        None => "no upgrade went through, so its changes are not known".to_owned(),
        Some([]) => {
            let is_a_bump = release.changed_files.is_empty() && release.from != release.to;
            let start = if is_a_bump { "only the version changes" } else { "no object changes" };
            if restarts.is_empty() {
                start.to_owned()
            } else {
                format!("{start}, and new labels restart {}", list_with_and(restarts))
            }
        }
        Some(changes) => {
            let count = |fate: Fate| {
                let objects: BTreeSet<_> =
                    changes.iter().filter(|own| own.change == fate).map(|own| (&own.object, &own.namespace)).collect();
                (!objects.is_empty()).then(|| format!("{} {fate}", counted(objects.len(), "object")))
            };
            list([Fate::Added, Fate::Removed, Fate::Changed].into_iter().filter_map(count))
        }
    };
    let verdict = match (release.breaking, release.version_says_breaking) {
        (None, _) => "",
        (Some(true), _) if step.is_none() => "; it is breaking",
        (Some(true), true) => "; it is breaking, and its version says so",
        (Some(true), false) => "; it is breaking, and its version does not say so",
        (Some(false), true) => "; no break was found, although its version allows one",
        (Some(false), false) => "; no break was found",
    };
    let limit = (!left_out.is_empty())
        .then(|| format!("without what cannot be installed ({}), ", list(first_few(Vec::from_iter(left_out)))));
    format!("{}{}{what}{verdict}", step.unwrap_or_default(), limit.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_topmost_new_keys_count() {
        let old = json!({ "image": { "tag": "1" }, "resources": {} });
        let new =
            json!({ "image": { "tag": "2", "digest": "" }, "resources": { "limits": {} }, "log": { "level": "info" } });
        assert_eq!(only_in(&new, &old, &[]), ["image.digest", "log"]);
    }

    #[test]
    fn a_break_is_held_against_the_version() {
        let summary = |version_says_breaking: bool, findings: &[&Finding]| {
            let (from, to) = (Some("1.0.0".to_owned()), Some("1.1.0".to_owned()));
            let release = Some(ReleaseSummary { from, to, version_says_breaking, ..ReleaseSummary::default() });
            concluded(&ChartSummary { release, ..ChartSummary::default() }, &[], findings).1.unwrap()
        };
        let removed = Finding { field: Some("logLevel".to_owned()), ..Finding::new(value_removed::RULE, "") };
        assert!(summary(false, &[&removed]).summary.ends_with("it is breaking, and its version does not say so"));
        assert!(summary(true, &[&removed]).summary.ends_with("it is breaking, and its version says so"));
        assert_eq!(summary(false, &[]).breaking, None);
    }
}
