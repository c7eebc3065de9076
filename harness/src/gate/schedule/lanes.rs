//! Decides how many clusters of each spec work through a run's jobs.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::spares::WORK_FOR_A_CLUSTER;
use crate::model::Locked;
use crate::model::matrix::Spec;
use crate::model::outcome::Backend;
use crate::plan::gate::GateJob;
use crate::plan::policy::by_cluster;

/// One cluster's share of the jobs that have its spec. It takes the next whenever it is free.
pub struct Lane<'j> {
    pub spec: &'j Spec,
    /// Which of the spec's clusters it is.
    pub number: usize,
    /// A lane that has its spec to itself may take spares.
    pub is_alone: bool,
    waiting: Arc<Mutex<VecDeque<&'j GateJob>>>,
}

impl<'j> Lane<'j> {
    pub fn next_job(&self) -> Option<&'j GateJob> {
        self.waiting.locked().pop_front()
    }

    pub fn is_done(&self) -> bool {
        self.waiting.locked().is_empty()
    }

    /// Ends the lane, and tells whether it was the last of its spec.
    pub fn end(self) -> bool {
        Arc::into_inner(self.waiting).is_some()
    }
}

/// `room` is how many clusters may run at once. A spec gets several only where the specs are fewer than that.
pub fn of<'j>(jobs: &'j [GateJob], room: usize) -> Vec<Lane<'j>> {
    let groups = by_cluster(jobs, |job| &job.spec);
    let room = room / groups.len().max(1);
    let lanes_of = |mut group: Vec<&'j GateJob>| {
        let (spec, costs) = (&group[0].spec, group.iter().map(|job| job.weight().cost));
        let (work, largest) = (costs.clone().sum::<usize>(), costs.max().unwrap_or_default());
        // A job that is most of the work gains more from spares.
        let is_worth_it = spec.backend == Backend::Process && 2 * largest <= work;
        let count = if is_worth_it { room.min(group.len()).min(work / WORK_FOR_A_CLUSTER).max(1) } else { 1 };
        if count > 1 {
            group.sort_by_key(|job| Reverse(job.weight().cost));
        }
        let waiting = Arc::new(Mutex::new(VecDeque::from(group)));
        (0..count).map(move |number| Lane { spec, number, is_alone: count == 1, waiting: waiting.clone() })
    };
    groups.into_iter().flat_map(lanes_of).collect()
}
