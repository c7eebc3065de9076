//! Proves by renders that a value changed the earlier release, and that this one ignores or refuses it.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::earlier_release::EarlierRenderer;
use super::job::ChartJob;
use crate::gate::explore::removals::{self, Suspect};
use crate::gate::explore::samples::Sampler;
use crate::gate::explore::solver::Solver;
use crate::gate::facts::{Fact, RemovedValue};
use crate::gate::source::history::History;
use crate::gate::stages::render::Rendering;
use crate::gate::variants::RenderedVariant;
use crate::model::counted;
use crate::model::error::Result;
use crate::model::rendered::{Noise, Render};
use crate::model::values::{Assignments, Values, nested};

/// So that a chart which has been rewritten still ends.
const MOST_SUSPECTS: usize = 150;

pub async fn check(
    job: &ChartJob<'_>,
    earlier: &EarlierRenderer<'_>,
    history: &History,
    current: &Solver<'_>,
    base: &RenderedVariant,
) -> Result<Vec<Fact>> {
    let (Some(outline), config) = (&history.outline, &job.job.cluster.target().config) else { return Ok(Vec::new()) };
    let given = &base.variant.values;
    let sampler = Sampler::new(&history.tree, outline, given.over(history.tree.defaults()), Box::new(|_| Value::Null));
    let is_fixed = |keys: &[String]| (1..=keys.len()).any(|length| config.skips(&keys[..length]));
    let suspects = removals::suspects(&Solver::new(sampler, Box::new(is_fixed)), current);

    let mut now =
        Renders { render: async |values: &Values| job.renderer.render(values).await, given, known: HashMap::new() };
    let mut then =
        Renders { render: async |values: &Values| earlier.render(values).await, given, known: HashMap::new() };
    let (mut facts, mut proved, mut tried, mut left) = (Vec::new(), BTreeSet::new(), 0, BTreeSet::new());
    for Suspect { topmost, keys, opening, value, credible } in suspects {
        if proved.contains(&topmost) {
            continue;
        }
        tried += 1;
        if tried > MOST_SUSPECTS {
            left.insert(keys);
            continue;
        }
        let with = |value: Value| opening.clone().into_iter().chain([(keys.clone(), value)]).collect::<Assignments>();
        let changed = with(value);
        let (proof, refusal) = match now.effect(&opening, &changed).await? {
            Effect::None => (changed.clone(), None),
            Effect::Refused(_) if let Some(proof) = credible.map(with) => match now.effect(&opening, &proof).await? {
                Effect::Refused(words) if then.opened(&proof).await?.is_some() => (proof, Some(words)),
                _ => continue,
            },
            _ => continue,
        };
        if matches!(then.effect(&opening, &changed).await?, Effect::Changes) {
            proved.insert(topmost.clone());
            let from = earlier.chart.files.version.clone();
            facts.push(Fact::ValueRemoved(RemovedValue { keys: topmost, proof, from, refusal }));
        }
    }
    if !left.is_empty() {
        facts.push(Fact::gap(format!(
            "{} of the earlier release may be gone, and had no turn",
            counted(left.len(), "further value")
        )));
    }
    Ok(facts)
}

enum Effect {
    Changes,
    None,
    Refused(String),
    /// The chart does not render without the value either.
    Unknown,
}

/// One release of the chart.
struct Renders<'a, F> {
    render: F,
    given: &'a Values,
    known: HashMap<Assignments, Option<Render>>,
}

impl<F: AsyncFn(&Values) -> Rendering> Renders<'_, F> {
    async fn with(&self, chosen: &Assignments) -> Rendering {
        (self.render)(&self.given.under(&nested(chosen).into())).await
    }

    /// Many values need the same switches, so these renders are kept.
    async fn opened(&mut self, opening: &Assignments) -> Result<Option<Render>> {
        if !self.known.contains_key(opening) {
            self.known.insert(opening.clone(), self.with(opening).await?.ok());
        }
        Ok(self.known[opening].clone())
    }

    async fn effect(&mut self, opening: &Assignments, changed: &Assignments) -> Result<Effect> {
        let Some(without) = self.opened(opening).await? else { return Ok(Effect::Unknown) };
        let render = match self.with(changed).await? {
            Ok(render) => render,
            Err(failure) => return Ok(Effect::Refused(failure.message)),
        };
        let is_the_same = |noise: &Noise| noise.digests(&without) == noise.digests(&render);
        // What is random is found with the value set, since that may take the place of a random password.
        let is_ignored = is_the_same(&Noise::default())
            || self.with(changed).await?.is_ok_and(|again| is_the_same(&Noise::between(&render, &again)));
        Ok(if is_ignored { Effect::None } else { Effect::Changes })
    }
}
