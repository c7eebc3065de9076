//! A set-up that several scenarios share. It runs once on a cluster, and what it serves lasts as long as that does.

use std::sync::Arc;

use super::judge::{self, Failure};
use super::playthrough::Playthrough;
use super::steps::helm;
use crate::engine::serve::served::Served;
use crate::engine::{Lease, Session};
use crate::model::Locked;
use crate::model::cel::Bindings;
use crate::model::error::Result;
use crate::model::mask::MaskRule;
use crate::model::observation::Observation;
use crate::plan::Job;
use crate::programs::Programs;
use crate::redact::Masker;

/// How a set-up has ended. Every job on its cluster gets the same.
pub type Ended = Result<Result<Setup, Failure>>;

pub struct Setup {
    pub served: Arc<Served>,
    pub saved: Bindings,
    pub helm: helm::State,
}

pub async fn run(job: &Job, lease: &Lease, programs: &Programs, masks: &[MaskRule]) -> Ended {
    let session = Session::open(lease, programs, &job.scenario.folder, job.scenario.namespace).await?;
    let mut playthrough = Playthrough::new(&session, job, masks, None).await?;
    if let Err(failure) = playthrough.steps().await.map_err(|error| playthrough.masked(error))? {
        return Ok(Err(Failure { reason: format!("its set-up failed: {}", failure.reason), ..failure }));
    }
    // Scenarios that stay in their namespaces cannot restart the controllers, and may well delete custom resources.
    session.expect_deletions().await;
    session.teach_controllers().await?;
    let (helm, saved) = (playthrough.player.into_helm_state(), session.saved.locked().clone());
    Ok(Ok(Setup { served: Arc::new(session.served), saved, helm }))
}

impl Setup {
    pub fn has_lost_a_program(&self) -> bool {
        self.served.outputs().iter().any(|program| program.end.is_some())
    }

    /// A job also fails if one of the set-up's programs has ended, and any failure shows what they have said.
    pub fn judge<T>(&self, outcome: Result<T, Failure>, masker: &Masker) -> Result<T, Failure> {
        let programs = Observation { served: self.served.outputs(), ..Observation::default() };
        let ended =
            programs.served.iter().find_map(|own| Some(format!("{} of the set-up {}", own.name, own.end.as_ref()?)));
        let failure = match (outcome, ended) {
            (Ok(held), None) => return Ok(held),
            (Ok(_), Some(reason)) => Failure { reason, details: String::new(), diff: None },
            (Err(failure), _) => failure,
        };
        Err(judge::with_programs(failure, &programs, masker))
    }
}
