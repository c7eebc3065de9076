//! Explains a step that failed by itself: an assertion that did not hold, or a program that did not succeed.

use serde_json::Value;

use super::calls;
use super::diff::diff;
use super::transcript::yaml;
use crate::model::object::Json;
use crate::model::observation::{Comparison, Miss, Observation, ProgramEnd, ProgramRun, Search};
use crate::model::step::{Action, Step};
use crate::model::{compare, counted, first_few, last_lines, list, subset};
use crate::redact::Masker;

/// Why a scenario cannot go on, whatever its snapshot says.
#[derive(Clone)]
pub struct Failure {
    pub reason: String,
    pub details: String,
    pub diff: Option<String>,
}

/// `may_fail` tells that a command is expected to exit with another code than 0.
pub fn failure(step: &Step, observation: &Observation, may_fail: bool, masker: &Masker) -> Option<Failure> {
    let missed = observation
        .searches
        .iter()
        .find_map(|search| Some(search_failure(step, search, search.miss.as_ref()?, masker)));
    let is_as_expected = |end: &ProgramEnd| end.is_success() || (may_fail && matches!(end, ProgramEnd::Exited(_)));
    let failed = observation.program.as_ref().filter(|program| !is_as_expected(&program.end));
    let obstacle = observation
        .obstacle
        .as_ref()
        .map(|obstacle| plain(masker.text(&format!("{}: `{}`: {}", step.place, step.title, obstacle.cause()))));
    obstacle
        .or_else(|| crash(observation, step.expects_a_rejection(), masker))
        .or(missed)
        .or_else(|| difference(step, observation.comparison.as_ref()?, masker))
        .or_else(|| failed.map(|program| program_failure(step, program, masker)))
}

fn difference(step: &Step, comparison: &Comparison, masker: &Masker) -> Option<Failure> {
    let (mut then, mut now, mut details) = (String::new(), String::new(), Vec::new());
    for (name, was, is) in &comparison.differing {
        let heading = masker.text(format!("{name}").trim_start());
        let [was_text, is_text] =
            [was, is].map(|state| state.as_ref().map(|object| yaml(&masker.object(&name.kind, object))));
        if let Some((was, is)) = was.as_ref().zip(is.as_ref()).filter(|_| was_text == is_text) {
            details.push(format!(
                "{heading} differs in a masked value: {}",
                list(compare::changes(was, is).into_iter().map(|change| change.path))
            ));
        }
        for (all, text) in [(&mut then, was_text), (&mut now, is_text)] {
            all.extend(text.map(|text| format!("# {heading}\n{text}")));
        }
    }
    let count = Some(comparison.differing.len()).filter(|count| *count > 0)?;
    let reason = format!("{}: `{}`: {} not as before", step.place, step.title, counted(count, "object"));
    Some(Failure {
        reason,
        details: details.join("\n"),
        diff: (then != now).then(|| diff(("then", &then), ("now", &now))),
    })
}

fn plain(reason: String) -> Failure {
    Failure { reason, details: String::new(), diff: None }
}

/// A served program that ended when it should not have. A workload's end is judged when it is stopped, since the step
/// that stops it may expect a failure.
pub fn crash(observation: &Observation, is_expected: bool, masker: &Masker) -> Option<Failure> {
    let running = observation.serving.iter().filter(|program| !program.is_workload);
    let stopped =
        observation.served.iter().filter(|program| !program.is_workload || !(program.is_awaited || is_expected));
    stopped.chain(running).find_map(|program| {
        let end =
            program.end.as_ref().filter(|end| (program.must_stay && !program.is_workload) || !end.is_success())?;
        Some(plain(masker.text(&format!("{} {end}", program.name))))
    })
}

/// Adds what the programs that ended with an observation have said and been refused, which often explains the failure.
pub fn with_programs(mut failure: Failure, observation: &Observation, masker: &Masker) -> Failure {
    for program in &observation.served {
        let end = program.end.as_ref().map_or("is running".to_owned(), ToString::to_string);
        let output = last_lines(&masker.text(&program.output));
        let said =
            if output.is_empty() { ", and has said nothing".to_owned() } else { format!("; its output:\n{output}") };
        failure.details =
            format!("{}\n{} {end}{said}", failure.details, masker.text(&program.name)).trim_start().to_owned();
        failure.details.extend(program.calls.iter().map(|call| format!("\n{}", calls::api_call(call, masker))));
    }
    failure
}

/// The ends of what a command has printed.
pub fn output(program: &ProgramRun, masker: &Masker) -> String {
    let streams = [("stdout", &program.stdout), ("stderr", &program.stderr)]
        .into_iter()
        .filter(|(_, text)| !text.trim().is_empty());
    let details: Vec<String> =
        streams.map(|(name, text)| format!("{name}:\n{}", last_lines(&masker.text(text)))).collect();
    details.join("\n")
}

fn program_failure(step: &Step, program: &ProgramRun, masker: &Masker) -> Failure {
    // A suite's output is never compared, so its times and names stay.
    if matches!(step.action, Action::Exec(_)) {
        return Failure { details: masker.secrets(&program.stdout), ..plain(format!("the command {}", program.end)) };
    }
    Failure {
        reason: format!("{}: `{}` {}", step.place, masker.text(&step.title), program.end),
        details: output(program, masker),
        diff: None,
    }
}

fn search_failure(step: &Step, search: &Search, miss: &Miss, masker: &Masker) -> Failure {
    let target = &search.target;
    let found = miss.matching.len();
    let cause = match (search.count, &miss.unreadable) {
        _ if !search.served => format!("{target} is not served"),
        (_, Some(refusal)) => format!("{target} cannot be read: {}", refusal.message),
        (Some(count), _) if count == found => format!("not every {target} can be judged"),
        (Some(0), _) => format!("{target} is still there"),
        (Some(count), _) => format!("{target} has {}, not {count}", counted(found, "matching object")),
        (None, _) => format!("nothing matches {target}"),
    };
    let when = if miss.did_not_last {
        "it held at first, but did not last".to_owned()
    } else {
        format!("waited {}", humantime::format_duration(step.timeout))
    };
    let mut details = Vec::new();
    if found > 0 {
        details.push(format!("matching: {}", list(miss.matching.iter().map(Json::name))));
    }
    let wants_more = search.count.is_none_or(|count| found < count);
    let closest = miss.closest.as_ref().filter(|_| wants_more);
    details.extend(first_few(miss.objections.clone()));
    if wants_more && closest.is_none() && search.served && miss.objections.is_empty() {
        details.push(format!("there is no {}{}", if found > 0 { "other " } else { "" }, target.kind));
    }
    let diff = closest.and_then(|closest| against(search, closest, masker, &mut details));
    if !miss.events.is_empty() {
        details.push("events:".to_owned());
        details.extend(miss.events.iter().map(event_line));
    }
    Failure {
        reason: masker.text(&format!("{}: {cause} ({when})", step.place)),
        details: masker.text(&details.join("\n")),
        diff,
    }
}

/// The diff from the pattern to the closest object. A difference that masks hide is named in the details.
fn against(search: &Search, closest: &Value, masker: &Masker, details: &mut Vec<String>) -> Option<String> {
    let kind = &search.target.kind;
    let actual = subset::project(&search.pattern, closest, search.exact);
    let (wanted_text, actual_text) = (yaml(&masker.object(kind, &search.pattern)), yaml(&masker.object(kind, &actual)));
    let name = masker.text(&format!("{kind}/{}, the closest", closest.name()));
    if wanted_text == actual_text {
        let paths = compare::changes(&search.pattern, &actual).into_iter().map(|change| change.path);
        details.push(format!("{name}, differs in a masked value: {}", list(paths)));
        return None;
    }
    Some(diff(("asserted", &wanted_text), (&name, &actual_text)))
}

fn event_line(event: &Value) -> String {
    let [level, reason, kind, name, message] =
        ["/type", "/reason", "/involvedObject/kind", "/involvedObject/name", "/message"].map(|field| event.text(field));
    format!("  {level} {reason} {kind}/{name}: {message}")
}
