//! Remarks on flags that matched nothing, which are most likely misspelt.

use super::job::{ChartJob, Variants};
use crate::model::error::{Error, Result};
use crate::model::object::is_blank;
use crate::model::values::{dotted, keys};
use crate::model::{glob, suggest};

/// `names` are the dotted paths of the switches, and of the values that are explored.
pub fn on_flags(job: &ChartJob, variants: &Variants, names: &[String]) -> Result<()> {
    let (chart, ledger, config) = (job.chart, job.job.ledger, &job.job.cluster.target().config);
    // The flags are meant for today's chart.
    if job.job.scope().baseline.is_some() {
        return Ok(());
    }
    for assignment in &config.values.assignments {
        let path = keys(assignment.split(['=', '[']).next().unwrap_or_default());
        // A map that a template writes out whole passes on keys that the chart never names.
        let is_passed_on =
            |key: &String| variants.all().flat_map(|own| &own.render).any(|own| own.object.to_string().contains(key));
        let is_free_form = path[..path.len() - 1].iter().try_fold(&chart.files.values, |value, key| value.get(key));
        let is_free_form = path.len() > 1 && is_free_form.is_some_and(is_blank);
        if !is_free_form && path.iter().any(|key| !chart.has_word(key) && !is_passed_on(key)) {
            ledger.remark(&format!("--set {} matches nothing that the chart reads", dotted(&path)));
        }
    }
    for pattern in &config.skip_switches {
        if !names.iter().any(|name| glob(pattern, name)) {
            ledger.remark(&format!("`{pattern}` in skip-switches matches no switch or value"));
        }
    }
    let listed = chart.files.ci.iter().map(|(name, _)| name).chain(config.variants.iter().map(|named| &named.name));
    let known: Vec<String> = names.iter().chain(listed).cloned().collect();
    match config.only_variants.iter().find(|name| !known.contains(name)) {
        Some(name) => Err(Error::input(format!("--variant {name} is no `ci/` file, named variant, switch or value"))
            .help(suggest(name, &known.iter().map(String::as_str).collect::<Vec<_>>()))),
        None => Ok(()),
    }
}
