//! What a step's `expect` demands, whatever its snapshot says.

use super::error::Place;
use super::range::Range;
use super::version::{Helm, Minor};

#[derive(Clone, Debug)]
pub struct Expectation {
    pub place: Place,
    pub k8s: Range,
    /// Empty for every profile.
    pub profiles: Vec<String>,
    /// Majors; empty for every Helm.
    pub helm: Vec<u32>,
    pub claims: Vec<Claim>,
}

impl Expectation {
    /// Whether it claims that this happens. Not to be accepted is to be rejected.
    pub fn allows(&self, topic: Topic) -> bool {
        let opposite = (topic == Topic::Rejected).then_some(Topic::Accepted);
        self.claims.iter().any(|claim| if claim.wanted { claim.topic == topic } else { Some(claim.topic) == opposite })
    }

    pub fn applies(&self, minor: Minor, profile: &str, helm: Option<Helm>) -> bool {
        self.k8s.contains(minor)
            && (self.profiles.is_empty() || self.profiles.iter().any(|name| name == profile))
            && (self.helm.is_empty() || helm.is_some_and(|helm| self.helm.contains(&helm.major())))
    }
}

#[derive(Clone, Debug)]
pub struct Claim {
    pub topic: Topic,
    /// Whether it must happen, or must not.
    pub wanted: bool,
    /// Narrows the topic to the lines of the transcript that hold this. May be empty.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Accepted,
    Rejected,
    Warning,
    Dropped,
    Called,
}
