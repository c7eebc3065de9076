//! `render-failed` and `duplicate-key`.

use super::{Excuse, Fault, Origin};
use crate::model::finding::Finding;
use crate::model::rendered::{RenderCause, RenderFailure, Rendered};
use crate::model::rule::Rule;

pub fn failed(failure: &RenderFailure, origin: Origin) -> Fault {
    let fault = match (failure.cause, origin) {
        (RenderCause::BrokenYaml, _) => Fault::new(Rule::RenderFailed, &failure.message)
            .fix("look at the template's indentation and quotes in the output of `helm template --debug`")
            .excused(Excuse::Switch, true),
        (_, Origin::Switch | Origin::Mixture) => {
            Fault::not_checked(format!("the switch does not render without further values: {}", failure.message))
                .fix("give them in a `ci/` file or a named variant")
        }
        (RenderCause::BrokenTemplate, _) => {
            Fault::new(Rule::RenderFailed, &failure.message).fix("mend the template at the place that Helm names")
        }
        _ => Fault::new(Rule::RenderFailed, &failure.message)
            .fix("give the values that the chart asks for, or change the check that refuses these")
            .excused(Excuse::FurtherValues, true),
    };
    Fault { finding: Finding { file: failure.file.clone(), line: failure.line, ..fault.finding }, ..fault }
}

pub fn duplicate_keys(rendered: &Rendered) -> impl Iterator<Item = Fault> {
    rendered.repeated_keys.iter().map(|key| {
        Fault::new(
            Rule::DuplicateKey,
            format!("`{key}` is written twice; Helm takes the last, and Flux refuses the object"),
        )
        .about(rendered.label())
        .field(key)
        .fix("write it once")
    })
}
