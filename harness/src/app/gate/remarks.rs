//! Remarks on flags that matched nothing, which are most likely misspelt.

use super::bench::Bench;
use super::target::ReadyChart;
use super::variants::Tried;
use crate::model::error::{Error, Result};
use crate::model::object::is_blank;
use crate::model::values::{Switch, dotted, keys};
use crate::model::{glob, suggest};

impl Bench<'_> {
    pub fn remark_on_flags(&self, chart: &ReadyChart, base: &Tried, all: &[&Tried]) -> Result<()> {
        let config = &self.target.config;
        for assignment in &config.values.assignments {
            let path = keys(assignment.split(['=', '[']).next().unwrap_or_default());
            // A map that a template writes out whole passes on keys that the chart never names.
            let is_passed_on = |key: &String| {
                all.iter().flat_map(|tried| &tried.render).any(|own| own.object.to_string().contains(key))
            };
            let is_free_form = path[..path.len() - 1].iter().try_fold(&chart.files.values, |value, key| value.get(key));
            let is_free_form = path.len() > 1 && is_free_form.is_some_and(is_blank);
            if !is_free_form && path.iter().any(|key| !chart.has_word(key) && !is_passed_on(key)) {
                self.ledger.remark(format!("--set {} matches nothing that the chart reads", dotted(&path)));
            }
        }
        let switches = Switch::all_in(&base.variant.values.over(chart.files.values.clone()));
        for pattern in &config.skip_switches {
            if !switches.iter().any(|switch| glob(pattern, &switch.name())) {
                self.ledger.remark(format!("`{pattern}` in skip-switches matches no switch"));
            }
        }
        let listed = chart.files.ci.iter().map(|(name, _)| name).chain(config.variants.iter().map(|named| &named.name));
        let known: Vec<String> = switches.iter().map(Switch::name).chain(listed.cloned()).collect();
        match config.only_variants.iter().find(|name| !known.contains(name)) {
            Some(name) => Err(Error::input(format!("--variant {name} is no `ci/` file, named variant or switch"))
                .help(suggest(name, &known.iter().map(String::as_str).collect::<Vec<_>>()))),
            None => Ok(()),
        }
    }
}
