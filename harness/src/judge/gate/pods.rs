//! `no-pods`, and the rules about real pods: `pods-not-ready`, `call-forbidden` and `call-not-served`.

use super::{Excuse, Fault, excuses};
use crate::judge::calls;
use crate::model::evidence::Podless;
use crate::model::object::Json;
use crate::model::observation::{ApiCall, ProgramReport, Trouble};
use crate::model::rendered::Render;
use crate::model::rule::Rule;

pub fn podless(Podless { workload, message }: &Podless, render: &Render) -> Fault {
    let is_missing = excuses::names_something_missing(message);
    let is_named =
        |name: &str| message.contains(&format!("\"{name}\"")) || message.contains(&format!("name {name} was"));
    let comes_later = render.iter().find(|other| {
        is_missing
            && ["ServiceAccount", "PriorityClass", "RuntimeClass"].contains(&other.kind())
            && is_named(other.object.name())
    });
    let fix = match comes_later {
        Some(needed) => format!(
            "{} is not there yet when the pod is made: make it a hook of the same events, with a lower weight",
            needed.label()
        ),
        None if is_missing => "create what the pod names, or correct the name".to_owned(),
        None => "change the pod template as the server asks".to_owned(),
    };
    let is_empty = message.contains("Required value") || message.contains("Invalid value: \"\"");
    Fault::new(Rule::NoPods, format!("its controller cannot make pods: {message}"))
        .about(workload.label())
        .fix(fix)
        .excused(Excuse::FurtherValues, (is_missing && comes_later.is_none()) || is_empty)
}

/// An image that cannot be pulled here says nothing about the chart.
pub fn lacks_an_image(unready: &Podless) -> bool {
    ["ImagePullBackOff", "ErrImageNeverPull"].iter().any(|reason| unready.message.contains(reason))
}

pub fn unready(Podless { workload, message }: &Podless) -> Fault {
    Fault::new(Rule::PodsNotReady, message)
        .about(workload.label())
        .fix("rerun with --keep, and read the pods' logs and events")
        .excused(Excuse::FurtherValues, true)
}

pub fn call(caller: &str, call: &ApiCall) -> Fault {
    let words = calls::describe(call);
    let (message, fix) =
        words.split_once('\n').unwrap_or((&words, "move the program to a version that is served, and not deprecated"));
    let rule = match call.trouble {
        Trouble::Forbidden => Rule::CallForbidden,
        Trouble::Unserved => Rule::CallNotServed,
        Trouble::Deprecated => Rule::ApiDeprecated,
    };
    Fault::new(rule, message).about(caller.to_owned()).fix(fix)
}

/// What a program that stood in for a workload did.
pub fn program(report: &ProgramReport) -> Vec<Fault> {
    let crash = report.end.as_ref().filter(|end| !end.is_success()).map(|end| {
        // Whole, since a key that is cut in two would escape the masks.
        Fault::new(Rule::PodsNotReady, format!("its program {end}: {}", report.output.trim_end()))
            .about(report.name.clone())
            .fix("run the program by itself, with its workload's arguments")
    });
    report.calls.iter().map(|troubled| call(&report.name, troubled)).chain(crash).collect()
}
