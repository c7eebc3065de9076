//! How much of a chart its jobs have checked between them.

use std::collections::BTreeSet;

use crate::gate::rules::not_checked;
use crate::model::finding::Finding;
use crate::model::outcome::JobResult;
use crate::model::stage::Stage;
use crate::model::verdict::{Coverage, GateRecord, Skipped, TemplateCount, ValueCount};
use crate::model::{counted, list};

/// `jobs` are those of one chart.
pub fn of(jobs: &[(&JobResult, &GateRecord)]) -> Coverage {
    let records = || jobs.iter().map(|(_, record)| *record);
    let [templates, values] = [|own: &GateRecord| own.templates, |own: &GateRecord| own.values]
        .map(|count: fn(&GateRecord) -> usize| records().map(count).max().unwrap_or_default());
    let reached =
        |total: usize, left: Option<BTreeSet<String>>| left.map_or(0, |left| total.saturating_sub(left.len()));
    let mut skipped = Vec::<Skipped>::new();
    for (result, record) in jobs {
        for (sighting, skip) in
            record.sightings.iter().filter_map(|sighting| Some((sighting, sighting.skipped.as_ref()?)))
        {
            let other_values = sighting.finding.variants.first().filter(|name| !is_the_base(name, record));
            let reason = other_values.map_or(skip.reason.clone(), |name| format!("with {name}, {}", skip.reason));
            match skipped.iter_mut().find(|known| known.stage == skip.stage && known.reason == reason) {
                Some(known) => known.k8s.extend([result.k8s]),
                None => skipped.push(Skipped { stage: skip.stage, k8s: [result.k8s].into(), reason }),
            }
        }
    }
    skipped.sort_by_key(|skip| skip.stage);
    Coverage {
        templates: TemplateCount {
            rendered: reached(templates, in_all(records().map(|own| &own.unrendered))),
            total: templates,
        },
        values: ValueCount { tried: reached(values, in_all(records().map(|own| &own.untried_values))), total: values },
        skipped,
    }
}

pub fn is_the_base(variant: &str, record: &GateRecord) -> bool {
    variant == "defaults" || record.base.as_deref() == Some(variant)
}

/// What every job that came so far has left. None where no job did.
fn in_all<'a>(sets: impl Iterator<Item = &'a Option<BTreeSet<String>>>) -> Option<BTreeSet<String>> {
    sets.flatten().cloned().reduce(|a, b| &a & &b)
}

/// A note for each template that gave no object on any version.
pub fn never_rendered(chart: &str, jobs: &[(&JobResult, &GateRecord)]) -> Vec<Finding> {
    let rendering = || jobs.iter().filter(|(_, record)| record.unrendered.is_some() && !record.is_narrowed);
    let closed_by = |file: &String| rendering().find_map(|(_, record)| record.closed_by.get(file));
    let condition = |file: &String| closed_by(file).map(|own| format!(": it stays closed behind `{}`", own.text));
    let note = |file: String| Finding {
        line: closed_by(&file).map(|own| own.line),
        chart: Some(chart.to_owned()),
        k8s: rendering().map(|(result, _)| result.k8s).collect(),
        helm: rendering().filter_map(|(result, _)| result.subject.helm).collect(),
        fix: Some("give the values that it needs in a `ci/` file or a named variant".to_owned()),
        file: Some(file.clone()),
        ..Finding::new(not_checked::RULE, format!("{file} never rendered{}", condition(&file).unwrap_or_default()))
    };
    in_all(rendering().map(|(_, record)| &record.unrendered)).into_iter().flatten().map(note).collect()
}

impl Coverage {
    /// The line that follows a chart's closing line.
    pub fn in_words(&self) -> String {
        let (Self { templates, values, .. }, mut parts) = (self, Vec::new());
        if templates.total > 0 {
            parts.push(format!("{} of {} rendered", templates.rendered, counted(templates.total, "template")));
        }
        if values.total > 0 {
            parts.push(format!("{} of {} tried", values.tried, counted(values.total, "value")));
        }
        let stages: BTreeSet<Stage> = self.skipped.iter().map(|skip| skip.stage).collect();
        parts.push(if stages.is_empty() {
            "no stage skipped".to_owned()
        } else {
            format!("skipped: {}", list(stages))
        });
        format!("coverage: {}", parts.join("; "))
    }
}
