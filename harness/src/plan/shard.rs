//! Slices of a plan, for jobs that run on separate machines.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::model::serde_as_text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shard {
    /// From 1.
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// Plans go by version, so neighbouring jobs stay together and a shard starts few clusters.
    pub fn cut<T>(self, jobs: &mut Vec<T>) {
        let end_of = |index: usize| (jobs.len() * index).div_ceil(self.count);
        let (start, end) = (end_of(self.index - 1), end_of(self.index));
        jobs.truncate(end);
        jobs.drain(..start);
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

    #[test]
    fn shards_hold_every_job_once() {
        for (jobs, count) in (0..12).flat_map(|jobs| (1..8).map(move |count| (jobs, count))) {
            let slice = |index| {
                let mut all: Vec<usize> = (0..jobs).collect();
                Shard { index, count }.cut(&mut all);
                all
            };
            assert!((1..=count).flat_map(slice).eq(0..jobs));
        }
    }
}
