//! Turns raw observations into masked text and verdicts. Nothing here does I/O.

mod calls;
mod diff;
mod expect;
mod expressions;
mod miss;
mod transcript;

pub use diff::diff;
pub use miss::{Failure, with_programs};

use crate::model::cel::Bindings;
use crate::model::expectation::{Expectation, Topic};
use crate::model::observation::Observation;
use crate::model::step::Step;
use crate::model::variables::as_text;
use crate::redact::Masker;

/// A step that has held.
pub struct Held {
    /// Its part of the transcript.
    pub text: String,
    pub saved: Bindings,
}

pub fn step(
    step: &Step,
    expectations: &[Expectation],
    observation: &Observation,
    bindings: Bindings,
    masker: &mut Masker,
) -> Result<Held, Failure> {
    masker.learn_from(observation);
    if !step.save.is_empty() {
        observation.searches.iter().flat_map(|search| &search.found).for_each(|object| masker.learn(object));
    }
    let record = transcript::Record::of(step, observation, masker);
    let about_the_step = |words: String| masker.text(&format!("{}: `{}`{words}", step.place, step.title));
    let judged = || {
        let unmet = expectations.iter().find_map(|expectation| expect::unmet(expectation, &record));
        let unspoken =
            || expect::unspoken(step, expectations, &record).map(|words| about_the_step(format!(" {words}")));
        unmet.or_else(unspoken).map_or(Ok(()), Err)?;
        expressions::evaluate(step, observation, bindings).map_err(|cause| about_the_step(format!(": {cause}")))
    };
    let may_fail = expectations.iter().any(|expectation| expectation.allows(Topic::Rejected));
    let failure = match miss::failure(step, observation, may_fail, masker).map_or_else(|| Ok(judged()), Err) {
        Ok(Ok(saved)) if saved.is_empty() => return Ok(Held { text: record.text, saved }),
        Ok(Ok(saved)) => {
            // Its own record may hold the values too.
            saved.iter().for_each(|(name, value)| masker.learn_saved(name, as_text(value)));
            return Ok(Held { text: transcript::Record::of(step, observation, masker).text, saved });
        }
        Ok(Err(reason)) => Failure { reason, details: with_own_words(record.text, observation, masker), diff: None },
        Err(failure) => failure,
    };
    Err(with_programs(failure, observation, masker))
}

/// All that a step has seen, for whoever looks into a failure.
pub fn evidence(step: &Step, observation: &Observation, masker: &mut Masker) -> String {
    masker.learn_from(observation);
    match miss::failure(step, observation, true, masker).filter(|_| observation.program.is_none()) {
        Some(Failure { reason, details, diff }) => format!("{reason}\n{}{details}", diff.unwrap_or_default()),
        None => with_own_words(transcript::Record::of(step, observation, masker).text, observation, masker),
    }
}

/// A step's record, with what Helm or the command has said.
fn with_own_words(record: String, observation: &Observation, masker: &Masker) -> String {
    let helms =
        observation.helm.iter().filter_map(|run| Some(format!("Helm said: {}", masker.text(run.error.as_ref()?))));
    let printed =
        observation.program.iter().map(|program| miss::output(program, masker)).filter(|text| !text.is_empty());
    [record].into_iter().chain(helms).chain(printed).collect::<Vec<_>>().join("\n")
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
