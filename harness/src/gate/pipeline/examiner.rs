//! Puts made-up values before Helm and the server, and says which of the troubles are the chart's own.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use super::blame::{is_passed_on, is_the_charts_failure, is_the_values_fault, words_on};
use super::job::{ChartJob, Variants};
use crate::gate::explore::pass_through::Way;
use crate::gate::explore::search::{Examiner, Trouble};
use crate::gate::explore::solver::Solver;
use crate::gate::facts::Fact;
use crate::gate::fault::Fault;
use crate::gate::rules::{self, field_dropped, rejected, render_failed};
use crate::gate::stages::life_cycle;
use crate::gate::variants::RenderedVariant;
use crate::gate::verdict::severity::lacks_values;
use crate::helm::failure::RenderFailure;
use crate::model::error::Result;
use crate::model::object_id::ObjectId;
use crate::model::rendered::Render;
use crate::model::rule::{Rule, Severity};
use crate::model::stage::Stage;
use crate::model::values::Assignments;
use crate::model::{Locked, counted};

/// The rules that say something of the templates whatever the values are. The others judge the values themselves.
const BY_A_DRY_RUN: [Rule; 6] = [
    rules::api_not_served::RULE,
    rules::api_deprecated::RULE,
    rejected::RULE,
    field_dropped::RULE,
    rules::duplicate_key::RULE,
    rules::garbled_value::RULE,
];
const BY_AN_INSTALL: [Rule; 5] = [
    rejected::RULE,
    rules::no_pods::RULE,
    rules::missing_reference::RULE,
    rules::dangling_reference::RULE,
    rules::webhook_unreachable::RULE,
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    DryRun,
    Install,
}

pub struct ValuesExaminer<'a> {
    job: &'a ChartJob<'a>,
    variants: &'a Variants,
    solver: &'a Solver<'a>,
    depth: Depth,
    /// How many sets of values it may try.
    budget: usize,
    /// The sources of the faults that the chart shows without made-up values.
    known: HashSet<String>,
    outcomes: Mutex<HashMap<Assignments, Arc<Outcome>>>,
}

enum Outcome {
    Unrendered(RenderFailure),
    Rendered(Render, Vec<Fault>),
}

/// What a dry run or an install shows of a release that the gate has made something up for.
pub async fn faults_of(
    job: &ChartJob<'_>,
    variants: &Variants,
    whole: &RenderedVariant,
    depth: Depth,
) -> Result<Vec<Fault>> {
    let (cluster, variant) = (job.job.cluster, &whole.variant);
    let for_dry_runs =
        RenderedVariant { variant: variant.clone(), render: job.dry_runs.with_known_crds(&whole.render) };
    let dry_runs = job.dry_runs.run_variant(&for_dry_runs).await?;
    let (mut faults, rules) = match (depth, cluster.helms.last()) {
        (Depth::Install, Some(helm)) => {
            let cycle = life_cycle::run(cluster, job.chart, helm, &job.lean_plan(whole, helm.wanted, variants)).await?;
            (job.job.judge(cycle, variant, &whole.render, &variants.optional).fresh, &BY_AN_INSTALL[..])
        }
        _ => (
            job.job.ledger.judge(dry_runs.into_iter().map(Fact::DryRun).collect(), variant, &whole.render, &[]),
            &BY_A_DRY_RUN[..],
        ),
    };
    faults
        .retain(|fault| rules.contains(&fault.rule) && fault.weight > Severity::Note && fault.unknown_group.is_none());
    Ok(faults)
}

/// Each field of a fault, with its [`Fault::source`].
pub fn sources<'f>(job: &ChartJob, fault: &'f Fault, render: &Render) -> Vec<(&'f str, String)> {
    let file =
        fault.subject_in(render, job.job.ledger.namespace()).map(|own| own.file.as_str()).or(fault.file.as_deref());
    fault.fields().map(|field| (field, fault.source(file, field))).collect()
}

impl<'a> ValuesExaminer<'a> {
    pub fn new(
        job: &'a ChartJob<'a>,
        variants: &'a Variants,
        solver: &'a Solver<'a>,
        depth: Depth,
        budget: usize,
    ) -> Self {
        Self { job, variants, solver, depth, budget, known: job.job.ledger.sources(), outcomes: Mutex::default() }
    }

    pub fn runs(&self) -> usize {
        self.outcomes.locked().len()
    }

    /// Every object that the values so far have rendered.
    pub fn objects(&self) -> BTreeSet<ObjectId> {
        let outcomes = self.outcomes.locked();
        let renders = outcomes
            .values()
            .filter_map(|own| if let Outcome::Rendered(render, _) = &**own { Some(render) } else { None });
        renders.flatten().map(|rendered| rendered.id()).collect()
    }

    async fn outcome(&self, values: &Assignments) -> Result<Option<Arc<Outcome>>> {
        let (job, known) = (self.job, self.outcomes.locked().get(values).cloned());
        if known.is_some() || self.runs() >= self.budget {
            return Ok(known);
        }
        let variant = self.variants.base.variant.explored(values.clone());
        if self.depth == Depth::Install {
            job.reset().await?;
        }
        let name = if values.len() > 4 { counted(values.len(), "value") } else { variant.name.clone() };
        tracing::info!("exploring {} with {name} on {}", job.job.cluster.target().name, job.job.cluster.minor());
        let outcome = Arc::new(match job.renderer.render(&variant.values).await? {
            Err(failure) => Outcome::Unrendered(failure),
            Ok(render) => {
                job.job.ledger.note_rendered(&render);
                let whole = RenderedVariant { variant, render };
                let faults = faults_of(job, self.variants, &whole, self.depth).await?;
                Outcome::Rendered(whole.render, faults)
            }
        });
        self.outcomes.locked().insert(values.clone(), outcome.clone());
        Ok(Some(outcome))
    }
}

impl Examiner for ValuesExaminer<'_> {
    async fn troubles(&self, values: &Assignments) -> Result<Option<Vec<Trouble>>> {
        let Some(outcome) = self.outcome(values).await? else { return Ok(None) };
        let (render, faults) = match &*outcome {
            Outcome::Rendered(render, faults) => (render, faults),
            Outcome::Unrendered(failure) => {
                let near =
                    failure.output.iter().flat_map(|(text, line)| text.lines().skip(line.saturating_sub(3)).take(5));
                let clues = near.chain([failure.message.as_str()]).collect();
                return Ok(Some(vec![Trouble {
                    manner: format!("{:?} {:?}", failure.cause, failure.file),
                    hides_others: true,
                    clues,
                    file: failure.file.clone(),
                    line: failure.line,
                    ..Trouble::default()
                }]));
            }
        };
        let mut troubles = Vec::new();
        for fault in faults {
            let rendered = fault.subject_in(render, self.job.job.ledger.namespace());
            for (field, cause) in
                sources(self.job, fault, render).into_iter().filter(|(_, own)| !self.known.contains(own))
            {
                let words = words_on(fault, field);
                let is_passed_on = is_passed_on(self.job, fault, field, render, values);
                troubles.push(Trouble {
                    cause,
                    hides_others: fault.rule == rejected::RULE && (is_passed_on || !lacks_values(fault)),
                    is_the_values_fault: is_passed_on || lacks_values(fault),
                    clues: format!(
                        "{field} {words} {}",
                        rendered.map(|own| Way::to(&own.object, field).markers(words, values)).unwrap_or_default()
                    ),
                    file: rendered.map(|own| own.file.clone()),
                    ..Trouble::default()
                });
            }
        }
        Ok(Some(troubles))
    }

    async fn report(&self, values: &Assignments, cause: &str) -> Result<bool> {
        let (variant, outcome) = (self.variants.base.variant.explored(values.clone()), self.outcome(values).await?);
        let (faults, render) = match outcome.as_deref() {
            Some(Outcome::Unrendered(failure)) if is_the_charts_failure(self.solver, failure, values) => {
                (vec![Fault { stage: Some(Stage::Render), ..render_failed::fault(failure) }], &Render::new())
            }
            Some(Outcome::Unrendered(failure)) => {
                tracing::info!("{} was left: {}", variant.name, failure.message);
                return Ok(false);
            }
            Some(Outcome::Rendered(render, faults)) => {
                let is_meant = |fault: &&Fault| {
                    sources(self.job, fault, render).iter().any(|(_, own)| own == cause)
                        && !is_the_values_fault(self.job, self.solver, fault, render, values)
                };
                (faults.iter().filter(is_meant).cloned().collect(), render)
            }
            None => return Ok(false),
        };
        let is_a_finding = !faults.is_empty();
        self.job.job.ledger.add(faults, &variant, render);
        Ok(is_a_finding)
    }
}
