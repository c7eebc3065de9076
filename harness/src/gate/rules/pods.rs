//! `no-pods`, and the rules about real pods: `pods-not-ready`, `call-forbidden` and `call-not-served`.

use super::{Excuse, Fault, excuses};
use crate::model::evidence::Podless;
use crate::model::observation::{ApiCall, ProgramReport, Trouble};
use crate::model::rendered::{Render, find, pod_template};
use crate::model::rule::{Rule, Severity};

pub fn podless(Podless { workload, message, causes, missing }: &Podless, render: &Render) -> Fault {
    let is_missing = !missing.is_empty();
    let comes_later = missing.iter().find_map(|label| find(render, label));
    let fix = match comes_later {
        Some(needed) => format!(
            "{} is not there yet when the pod is made: make it a hook of the same events, with a lower weight",
            needed.label()
        ),
        None if is_missing => "create what the pod names, or correct the name".to_owned(),
        None => "change the pod template as the server asks".to_owned(),
    };
    let is_empty =
        pod_template(workload).is_some_and(|pod| causes.iter().any(|cause| excuses::is_left_empty_in(pod, cause)));
    Fault::new(Rule::NoPods, format!("its controller cannot make pods: {message}"))
        .on(workload)
        .fix(fix)
        .excused(Excuse::FurtherValues, (is_missing && comes_later.is_none()) || is_empty)
}

/// An image that cannot be pulled here says nothing about the chart.
pub fn lacks_an_image(unready: &Podless) -> bool {
    ["ImagePullBackOff", "ErrImageNeverPull"].iter().any(|reason| unready.message.contains(reason))
}

pub fn unready(Podless { workload, message, .. }: &Podless) -> Fault {
    Fault::new(Rule::PodsNotReady, message)
        .on(workload)
        .fix("rerun with --keep, and read the pods' logs and events")
        .excused(Excuse::FurtherValues, true)
}

pub fn call(caller: &str, call: &ApiCall) -> Fault {
    let (message, fix) = (
        call.summary(),
        call.missing_rule()
            .unwrap_or_else(|| "move the program to a version that is served, and not deprecated".to_owned()),
    );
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

/// What explains a program that never listened: its failure, or a call that it could not make. Empty if nothing does.
pub fn never_up(report: &ProgramReport, cause: &str) -> Vec<Fault> {
    let mut faults = program(report);
    let failed_call = |fault: &&mut Fault| [Rule::CallForbidden, Rule::CallNotServed].contains(&fault.rule());
    for Fault { finding, excuse, .. } in faults.iter_mut().filter(failed_call).filter(|_| report.end.is_none()) {
        (finding.severity, *excuse) = (Severity::Error, Excuse::FurtherValues);
        finding.fix.get_or_insert_default().insert_str(0, &format!("{cause}, which this explains; "));
    }
    if faults.iter().any(|fault| fault.finding.severity == Severity::Error) { faults } else { Vec::new() }
}
