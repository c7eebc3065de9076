//! Turns raw observations into masked text and verdicts. Nothing here does I/O.

mod calls;
mod diff;
mod expect;
mod miss;
mod transcript;

pub use diff::diff;
pub use miss::{Failure, with_programs};

use crate::model::expectation::Expectation;
use crate::model::observation::Observation;
use crate::model::step::Step;
use crate::redact::Masker;

/// The step's part of the transcript, or the way in which it failed.
pub fn step<'a>(
    step: &Step,
    expectations: impl IntoIterator<Item = &'a Expectation>,
    observation: &Observation,
    masker: &mut Masker,
) -> Result<String, Failure> {
    masker.learn_from(observation);
    let record = transcript::Record::of(step, observation, masker);
    let helms_words =
        observation.helm.iter().filter_map(|run| Some(format!("Helm said: {}", masker.text(run.error.as_ref()?))));
    let unmet = || expectations.into_iter().find_map(|expectation| expect::unmet(expectation, &record));
    let failure = miss::failure(step, observation, masker).or_else(|| {
        Some(Failure {
            reason: unmet()?,
            details: [record.text.clone()].into_iter().chain(helms_words).collect::<Vec<_>>().join("\n"),
            diff: None,
        })
    });
    failure.map_or(Ok(record.text), |failure| Err(with_programs(failure, observation, masker)))
}

/// The end of a transcript: what went on beside the steps, if anything did.
pub fn epilogue(observation: &Observation, masker: &mut Masker) -> Result<Option<String>, Failure> {
    masker.learn_from(observation);
    match miss::crash(observation, false, masker) {
        Some(failure) => Err(with_programs(failure, observation, masker)),
        None => Ok(transcript::epilogue(observation, masker)),
    }
}

/// The webhook calls in a transcript, each below the heading of its step.
pub fn calls_in(transcript: &str) -> Vec<String> {
    let of_step = |step: &str| {
        let mut in_call = false;
        let mut is_kept = |line: &&str| {
            in_call = line.starts_with("called ") || (in_call && line.starts_with(' '));
            in_call
        };
        let calls: Vec<&str> = step.lines().filter(&mut is_kept).collect();
        (!calls.is_empty()).then(|| {
            format!("# {}\n{}", step.lines().next().unwrap_or_default().trim_start_matches("# "), calls.join("\n"))
        })
    };
    transcript.split("\n\n# ").filter_map(of_step).collect()
}
