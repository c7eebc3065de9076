//! Evaluates a step's `cel` and `save` on what it saw.

use serde_json::Value;

use crate::model::cel::{self, Bindings, Expression};
use crate::model::object::Json;
use crate::model::observation::{Answer, Observation, ProgramEnd};
use crate::model::step::Step;

/// The values to save, or why the step fails.
pub fn evaluate(step: &Step, observation: &Observation, mut bindings: Bindings) -> Result<Bindings, String> {
    if step.checks.is_empty() && step.save.is_empty() {
        return Ok(Bindings::new());
    }
    let objects = results_of(observation);
    let first = objects.first().ok_or("there is no object for its expressions")?;
    bindings.insert("objects".to_owned(), objects.clone().into());
    if let Some(program) = &observation.program {
        let code = if let ProgramEnd::Exited(code) = program.end { code } else { -1 };
        let [stdout, stderr] = [&program.stdout, &program.stderr].map(|text| text.trim_end_matches('\n').into());
        bindings.extend(
            [("stdout", stdout), ("stderr", stderr), ("exitCode", code.into())]
                .map(|(name, value)| (name.to_owned(), value)),
        );
    }
    for object in &objects {
        if let Some(unmet) = cel::first_unmet(&step.checks, &bindings, object) {
            let is_named = observation.program.is_none();
            return Err(if is_named { format!("for {}, {unmet}", object.label()) } else { unmet.to_string() });
        }
    }
    let save = |(name, expression): &(String, Expression)| match expression.value(&bindings, first) {
        Ok(value) => Ok((name.clone(), value)),
        Err(cause) => Err(format!("{name} cannot be saved: {cause}")),
    };
    step.save.iter().map(save).collect()
}

/// The objects as the server gave them. For a command, it is what it has printed, or null where that is not JSON.
fn results_of(observation: &Observation) -> Vec<Value> {
    let answered = observation.exchanges.iter().filter_map(|exchange| match &exchange.answer {
        Answer::Written(written) => Some(&written.stored),
        Answer::Read { object, .. } => Some(object),
        _ => None,
    });
    let found = observation.searches.iter().flat_map(|search| &search.found);
    let printed = observation.program.iter().map(|program| serde_json::from_str(&program.stdout).unwrap_or_default());
    answered.chain(found).cloned().chain(printed).collect()
}
