//! Uses a release as its users would: serves their programs, and applies their samples.

use std::sync::Arc;

use super::cluster::TestCluster;
use crate::engine::{crds, serve};
use crate::gate::evidence::{Check, Checked, Evidence};
use crate::gate::facts::{After, Calls, Create, DryRun, Fact, Setback, Subject, explains_its_silence};
use crate::gate::probes::admission::{self, Question};
use crate::model::error::{Error, Result};
use crate::model::object_id::ObjectId;
use crate::model::observation::{Obstacle, ProgramReport};
use crate::model::rendered::{Render, Rendered};
use crate::model::stage::Stage;
use crate::model::step::{Action, ApplyMode, Step};
use crate::model::{Locked, last_lines};

/// Which release is installed.
#[derive(Clone, Copy)]
pub enum Serving<'a> {
    /// The one that the settings were written for. A `workload` that it lacks is a mistake, unless other values render it.
    AsWritten {
        optional: &'a [ObjectId],
    },
    /// The same with other values, or after an upgrade.
    Current,
    Earlier,
}

/// Gives the server's answers to the samples too.
pub async fn start(cluster: &TestCluster<'_>, serving: Serving<'_>) -> Result<(Evidence, Vec<DryRun>)> {
    let (config, mut evidence, mut samples) = (&cluster.target().config, Evidence::default(), Vec::new());
    if !config.samples.is_empty() || !config.serve.is_empty() {
        crds::await_definitions(cluster.session).await?;
    }
    for step in &config.serve {
        let is_its_workload = |id: &ObjectId| step.action.served_workload() == Some(id.to_string());
        // A default for all charts need not fit each.
        let must_exist = config.has_own_serve
            && matches!(serving, Serving::AsWritten { optional } if !optional.iter().any(is_its_workload));
        let served = serve(cluster, step, serving, must_exist, &mut evidence).await?;
        evidence.record(Stage::Serve, served);
    }
    for sample in &config.samples {
        let rendered = Arc::new(Rendered::new(sample.clone(), String::new()));
        samples.extend(evidence.record(Stage::Samples, apply_sample(cluster, rendered).await?));
    }
    Ok((evidence, samples))
}

pub async fn stop(cluster: &TestCluster<'_>) -> Result<Vec<Fact>> {
    let reports = cluster.session.served.finish(cluster.session.api()).await?.served;
    Ok(reports.into_iter().flat_map(|report| facts_of(report, None)).collect())
}

/// Whether a program that these facts tell of has failed, or has never listened.
pub fn any_failed(facts: &[Fact]) -> bool {
    facts.iter().any(|fact| match fact {
        Fact::ProgramEnded(report) => report.end.as_ref().is_some_and(|end| !end.is_success()),
        other => matches!(other, Fact::Calls(Calls { setback: Some(_), .. })),
    })
}

fn facts_of(mut report: ProgramReport, setback: Option<Setback>) -> [Fact; 2] {
    // What the earlier release's own program calls is no fault of this one, as long as it comes up.
    if report.is_previous && setback.is_none() {
        report.calls.clear();
    }
    let calls = std::mem::take(&mut report.calls).into_iter().map(|call| (Subject::Program(report.name.clone()), call));
    [Fact::Calls(Calls { calls: calls.collect(), setback }), Fact::ProgramEnded(report)]
}

/// A program that does not come up is the chart's fault only where its end or its calls say so.
async fn serve(
    cluster: &TestCluster<'_>,
    step: &Step,
    serving: Serving<'_>,
    must_exist: bool,
    evidence: &mut Evidence,
) -> Check<()> {
    let (session, place) = (cluster.session, &step.place);
    let Action::Serve(wanted) = &step.action else { return Ok(Checked::not_applicable()) };
    if session.cluster().plane.router().is_none() {
        return Ok(Checked::skipped(format!("this cluster cannot reach the one at {place}")));
    }
    if let Some(refusal) = serve::as_pod::refusal([&step.action]).await? {
        return Ok(Checked::skipped(format!("{place}: {refusal}")));
    }
    let wanted =
        if matches!(serving, Serving::Earlier) { wanted.clone().for_the_earlier_release() } else { wanted.clone() };
    session.teach_controllers().await?;
    let observation = serve::perform(session, &wanted, step.timeout).await?;
    cluster.learn(&observation.related);
    evidence.add(observation.served.into_iter().flat_map(|replaced| facts_of(replaced, None)));
    match observation.obstacle {
        None => {}
        Some(Obstacle::NoWorkload(cause)) if must_exist => return Err(place.error(cause)),
        Some(Obstacle::NoWorkload(cause)) => {
            evidence.add([Fact::gap(format!("{place}: the program was not served: {cause}"))])
        }
        Some(Obstacle::NotStarted(cause) | Obstacle::Untestable(cause)) => {
            return Ok(Checked::skipped(format!("{place}: {cause}")));
        }
        Some(Obstacle::NotUp(cause)) => {
            let mut reports = session.served.finish(session.api()).await?.served;
            let Some(own) = reports.pop() else { return Err(Error::environment(format!("{place}: {cause}"))) };
            if !explains_its_silence(&own) {
                // It is masked whole, since a key that is cut in two would escape the masks.
                let output = cluster.setup.redactor.locked().text(&own.output);
                return Err(Error::environment(format!("{place}: {}: {cause}", own.name))
                    .evidence(last_lines(&output))
                    .help("if it is only slow, raise --timeout"));
            }
            let setback = own.end.is_none().then_some(Setback::NeverListens(cause));
            evidence.add(facts_of(own, setback));
            evidence.add(reports.into_iter().flat_map(|other| facts_of(other, None)));
        }
    }
    Ok(Checked::ran(()))
}

async fn apply_sample(cluster: &TestCluster<'_>, rendered: Arc<Rendered>) -> Check<DryRun> {
    if let Some(why) = cluster.off_limits(&rendered).await? {
        return Ok(Checked::skipped_for([rendered.id()], why));
    }
    cluster.provide_namespaces(&vec![rendered.clone()], &Render::new()).await?;
    // A sample's kind is the chart's to define, so here no group is a third party's.
    let question = Question {
        mode: ApplyMode::Client,
        is_for_good: true,
        defined: &Default::default(),
        is_own_group: true,
        pinned_groups: &cluster.third_parties.groups(),
    };
    let answers = admission::ask(cluster.session, &rendered, question).await?;
    Ok(Checked::ran(DryRun { is_sample: true, ..DryRun::new(rendered, answers.into()) }))
}

/// How the earlier release took its programs and the samples, before the upgrade. Its own faults are not the chart's.
#[derive(Default)]
pub struct EarlierUse {
    rejected_samples: Vec<ObjectId>,
    has_failed: bool,
}

impl EarlierUse {
    pub async fn begin(cluster: &TestCluster<'_>) -> Result<Self> {
        let (evidence, samples) = start(cluster, Serving::Earlier).await?;
        let is_stored_whole =
            |sample: &&DryRun| matches!(&sample.answers.create, Create::Stored(stored) if stored.dropped.is_empty());
        let rejected = samples.iter().filter(|sample| !is_stored_whole(sample));
        Ok(Self {
            rejected_samples: rejected.map(|sample| sample.rendered.id()).collect(),
            has_failed: any_failed(&evidence.facts),
        })
    }

    /// Restarts the served programs, and applies the samples again.
    pub async fn again(&self, cluster: &TestCluster<'_>, after: &After) -> Result<Evidence> {
        let serving = match after {
            After::Rollback if self.has_failed => return Ok(Evidence::default()),
            After::Rollback => Serving::Earlier,
            _ => Serving::Current,
        };
        let (mut evidence, samples) = start(cluster, serving).await?;
        evidence.add(samples.into_iter().map(|dry_run| {
            let was_rejected_before = self.rejected_samples.contains(&dry_run.rendered.id());
            Fact::SampleReapplied { dry_run, after: after.clone(), was_rejected_before }
        }));
        Ok(evidence)
    }
}
