//! How a run treats its jobs, be they scenarios or charts.

use std::cmp::Reverse;

use super::Skip;
use crate::model::matrix::Spec;
use crate::model::outcome::{Backend, JobResult, Outcome};

/// Each field is the flag of the same name.
#[derive(Clone, Copy)]
pub struct Policy {
    pub fail_on_skip: bool,
    pub keep: bool,
    pub watch: bool,
    pub allow_cluster_wide: bool,
}

impl Policy {
    pub fn skip(&self, result: &mut JobResult, reason: &str) {
        (result.outcome, result.reason) = if self.fail_on_skip {
            (Outcome::Failed, Some(format!("skipped under --fail-on-skip: {reason}")))
        } else {
            (Outcome::Skipped, Some(reason.to_owned()))
        };
    }

    /// For a job that the plan skips.
    pub fn leave_out(&self, result: &mut JobResult, skip: &Skip) {
        match skip {
            Skip::OutOfRange(reason) => {
                (result.outcome, result.reason, result.out_of_range) = (Outcome::Skipped, Some(reason.clone()), true);
            }
            Skip::Unsupported(reason) => self.skip(result, reason),
        }
    }
}

/// The jobs that can share a cluster. The groups that take longest come first, so that none is left to run alone.
pub fn by_cluster<J>(jobs: &[J], spec: impl Fn(&J) -> &Spec) -> Vec<Vec<&J>> {
    let mut groups: Vec<Vec<&J>> = Vec::new();
    for job in jobs {
        match groups.iter_mut().find(|group| spec(group[0]) == spec(job)) {
            Some(group) => group.push(job),
            None => groups.push(vec![job]),
        }
    }
    groups.sort_by_key(|group| Reverse((spec(group[0]).backend == Backend::Kind, group.len())));
    groups
}
