//! Slices of a plan, for jobs that run on separate machines.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;
use std::str::FromStr;

use crate::model::serde_as_text;
use crate::model::version::K8s;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shard {
    /// From 1.
    pub index: usize,
    pub count: usize,
}

/// What cutting a plan needs to know of a job.
pub struct Weight {
    pub k8s: K8s,
    /// In any unit that all the plan's jobs share. It must be the same on every machine.
    pub cost: usize,
    /// Into how many parts the job can be split to any gain.
    pub most_parts: usize,
}

/// The share of a job's installs that falls to one shard: those of these turns, out of each `count`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    turns: RangeInclusive<usize>,
    count: usize,
}

impl Part {
    pub fn has_turn(&self, turn: usize) -> bool {
        self.turns.contains(&(turn % self.count))
    }
}

impl Shard {
    /// This shard's jobs, each with its part where it is split. Plans go by version, and neighbouring jobs stay
    /// together, so a shard starts few clusters. Where the shards divide evenly among the versions, none has two.
    pub fn cut<T>(mut self, jobs: Vec<T>, weigh: impl Fn(&T) -> Weight) -> Vec<(T, Option<Part>)> {
        let mut jobs: Vec<(Weight, T)> = jobs.into_iter().map(|job| (weigh(&job), job)).collect();
        let mut versions: Vec<K8s> = jobs.iter().map(|(weight, _)| weight.k8s).collect();
        versions.dedup();
        if self.count.is_multiple_of(versions.len()) {
            let each = self.count / versions.len();
            jobs.retain(|(weight, _)| weight.k8s == versions[(self.index - 1) / each]);
            self = Self { index: (self.index - 1) % each + 1, count: each };
        }
        let total: usize = jobs.iter().map(|(weight, _)| weight.cost.max(1)).sum();
        let mut before = 0;
        let own = |(weight, job): (Weight, T)| {
            let (start, cost) = (before, weight.cost.max(1));
            before += cost;
            let count = (cost * self.count).div_ceil(total).min(weight.most_parts).max(1);
            // A piece belongs to the shard in which its middle lies.
            let shard_of = |turn: usize| (2 * count * start + (2 * turn + 1) * cost) * self.count / (2 * count * total);
            let turns: Vec<usize> = (0..count).filter(|turn| shard_of(*turn) + 1 == self.index).collect();
            let part = Part { turns: *turns.first()?..=*turns.last()?, count };
            Some((job, (turns.len() < count).then_some(part)))
        };
        jobs.into_iter().filter_map(own).collect()
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| Some((index.parse::<u16>().ok()?, count.parse::<u16>().ok()?)));
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) => {
                Ok(Self { index: index.into(), count: count.into() })
            }
            _ => Err("write I/N with I from 1 to N, such as 2/3".to_owned()),
        }
    }
}

impl Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

serde_as_text!(Shard, "^[0-9]+/[0-9]+$");

#[cfg(test)]
mod tests {
    use super::*;

    use crate::model::version::Minor;

    /// Each job is its minor, its cost and its most parts.
    fn shards(jobs: &[(u8, usize, usize)], count: usize) -> Vec<Vec<(usize, Option<Part>)>> {
        let weigh = |at: &usize| {
            let (minor, cost, most_parts) = jobs[*at];
            Weight { k8s: Minor(minor.into()).into(), cost, most_parts }
        };
        (1..=count).map(|index| Shard { index, count }.cut((0..jobs.len()).collect(), weigh)).collect()
    }

    fn numbers(shards: Vec<Vec<(usize, Option<Part>)>>) -> Vec<Vec<usize>> {
        shards.into_iter().map(|own| own.into_iter().map(|(at, _)| at).collect()).collect()
    }

    #[test]
    fn shards_hold_every_turn_of_every_job_once() {
        for (length, count) in (0..12).flat_map(|length| (1..9).map(move |count| (length, count))) {
            let jobs: Vec<_> = (0..length).map(|at| (30 + at as u8 / 4, at * at * 7 % 23, at % 5)).collect();
            let all = shards(&jobs, count).concat();
            for (job, turn) in (0..length).flat_map(|job| (0..10).map(move |turn| (job, turn))) {
                let has_it = |(at, part): &&(usize, Option<Part>)| {
                    *at == job && part.as_ref().is_none_or(|part| part.has_turn(turn))
                };
                assert_eq!(all.iter().filter(has_it).count(), 1, "{length} jobs in {count} shards");
            }
        }
    }

    #[test]
    fn a_costly_job_gets_a_shard_to_itself() {
        let jobs = [(34, 40, 1), (34, 10, 1), (34, 10, 1), (34, 10, 1), (34, 10, 1)];
        assert_eq!(numbers(shards(&jobs, 2)), [vec![0], vec![1, 2, 3, 4]]);
    }

    #[test]
    fn only_a_job_above_a_fair_share_is_split() {
        let cut = shards(&[(34, 10, 8), (34, 110, 8)], 3);
        assert_eq!(cut[0][0], (0, None));
        assert!(cut.iter().all(|own| own.last().unwrap().1.is_some()));
    }

    #[test]
    fn shards_that_divide_among_the_versions_have_one_each() {
        let jobs = [(33, 1, 1), (33, 1, 1), (34, 50, 1), (34, 50, 1)];
        assert_eq!(numbers(shards(&jobs, 2)), [[0, 1], [2, 3]]);
    }
}
