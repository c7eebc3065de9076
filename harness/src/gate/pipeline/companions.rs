//! Gives a switch the values that it is no use without, and tries it again.

use super::blame::{are_certain, is_the_values_fault};
use super::job::ChartJob;
use crate::gate::evidence::Evidence;
use crate::gate::explore::companions;
use crate::gate::explore::solver::Solver;
use crate::gate::facts::Fact;
use crate::gate::fault::{Fault, Fixable};
use crate::gate::variants::{Origin, RenderedVariant, Variant};
use crate::gate::verdict::severity::lacks_values;
use crate::model::error::Result;
use crate::model::object::{Json, is_blank};
use crate::model::object_id::ObjectId;
use crate::model::pod::PodTemplate;
use crate::model::rendered::{HPA, Render, find};
use crate::model::rule::Severity;
use crate::model::values::{Assignments, Switch};

/// For a switch that does not render. None where no companions help.
pub async fn to_render(
    job: &ChartJob<'_>,
    solver: &Solver<'_>,
    base: &Variant,
    bare: &Variant,
) -> Result<Option<RenderedVariant>> {
    let [switch] = &bare.switches[..] else { return Ok(None) };
    for attempt in companions::attempts(solver, switch) {
        if let Some(completed) = render(job, solver, base, switch, attempt).await? {
            return Ok(Some(completed));
        }
    }
    Ok(None)
}

/// For a switch that renders. It is left as it is unless the server then misses nothing, and objects to no companion.
pub async fn complete(
    job: &ChartJob<'_>,
    solver: &Solver<'_>,
    base: &RenderedVariant,
    own: &mut RenderedVariant,
) -> Result<()> {
    let [switch] = &own.variant.switches.clone()[..] else { return Ok(()) };
    if !is_complete(job, solver, own).await? {
        for attempt in companions::attempts(solver, switch).into_iter().filter(|own| *own != switch.companions) {
            if let Some(completed) = render(job, solver, &base.variant, switch, attempt).await?
                && is_complete(job, solver, &completed).await?
            {
                *own = completed;
                break;
            }
        }
    }
    if cannot_be_measured(&own.render) && !cannot_be_measured(&base.render) {
        let mut attempt = companions::for_autoscaling(solver);
        let is_new = !attempt.is_empty();
        attempt.extend(own.variant.switches[0].companions.clone());
        if is_new
            && let Some(completed) = render(job, solver, &base.variant, switch, attempt).await?
            && !cannot_be_measured(&completed.render)
            && is_complete(job, solver, &completed).await?
        {
            *own = completed;
        }
    }
    Ok(())
}

async fn render(
    job: &ChartJob<'_>,
    solver: &Solver<'_>,
    base: &Variant,
    switch: &Switch,
    companions: Assignments,
) -> Result<Option<RenderedVariant>> {
    let has_doubtful_companions = !are_certain(solver, &companions);
    let variant = base.with(vec![Switch { companions, has_doubtful_companions, ..switch.clone() }], Origin::Switch);
    tracing::info!("rendering {} with {} and its companions", job.job.cluster.target().name, variant.name);
    Ok(job.renderer.render(&variant.values).await?.ok().map(|render| RenderedVariant { variant, render }))
}

async fn is_complete(job: &ChartJob<'_>, solver: &Solver<'_>, own: &RenderedVariant) -> Result<bool> {
    let (ledger, dry_runs) = (job.job.ledger, job.dry_runs.run_variant(own).await?);
    let doubtful = dry_runs.into_iter().filter(|own| {
        job.dry_runs.is_rejected(&own.rendered, None)
            || own.rendered.is_test()
            || PodTemplate::of(&own.rendered.object).is_some()
    });
    let faults = judge(job, solver, own, doubtful.map(Fact::DryRun).collect());
    let is_lacking =
        |fault: &Fault| fault.weight == Severity::Error && lacks_values(fault) && !ledger.knows(fault, &own.variant);
    Ok(!faults.iter().any(is_lacking))
}

/// Whether an HPA scales pods of which a container requests nothing.
fn cannot_be_measured(render: &Render) -> bool {
    let targets = render
        .iter()
        .filter(|own| own.kind() == HPA)
        .filter_map(|hpa| find(render, &ObjectId::scale_target(&hpa.object)));
    let mut pods = targets.filter_map(|target| PodTemplate::of(&target.object));
    pods.any(|pod| pod.spec().items("/containers").iter().any(|container| is_blank(&container["resources"])))
}

/// Has the rules judge a switch's dry runs. What its companions are to blame for only says that it needs better ones.
pub fn judge(job: &ChartJob, solver: &Solver, own: &RenderedVariant, evidence: Evidence) -> Vec<Fault> {
    let companions: Assignments = own.variant.switches.iter().flat_map(|switch| switch.companions.clone()).collect();
    let weighed = |fault: Fault| {
        let is_theirs = !companions.is_empty() && is_the_values_fault(job, solver, &fault, &own.render, &companions);
        fault.fixable_if(is_theirs, Fixable::ByMoreValues)
    };
    job.job.ledger.judge(evidence, &own.variant, &own.render, &[]).into_iter().map(weighed).collect()
}
