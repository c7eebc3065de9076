//! `render-failed` and `duplicate-key`.

use super::{Excuse, Fault, Origin};
use crate::model::finding::Finding;
use crate::model::list;
use crate::model::rendered::{RenderCause, RenderFailure, Rendered};
use crate::model::rule::{Rule, Severity};

pub fn failed(failure: &RenderFailure, origin: Origin) -> Fault {
    let fault = match (failure.cause, origin) {
        (RenderCause::BrokenYaml, _) => Fault::new(Rule::RenderFailed, &failure.message)
            .fix("look at the template's indentation and quotes in the output of `helm template --debug`")
            .excused(Excuse::Switch, true),
        (RenderCause::Mistake, _) => Fault::new(Rule::RenderFailed, &failure.message)
            .fix("correct the name that Helm quotes; no value can supply it"),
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

pub fn malformed_kube_version(constraint: &str) -> Fault {
    let message = format!("the kubeVersion `{constraint}` is no constraint, so Helm installs the chart nowhere");
    let mut fault = Fault::new(Rule::RenderFailed, message).field("kubeVersion");
    fault.finding.file = Some("Chart.yaml".to_owned());
    fault.fix("part the bounds with a space and alternatives with `||`, as in \">=1.25.0-0 <1.35.0-0\"")
}

pub fn duplicate_keys(rendered: &Rendered) -> Vec<Fault> {
    if !rendered.overwritten.is_empty() {
        let message = format!("it is in one YAML document with {}, which it overwrites", list(&rendered.overwritten));
        return vec![
            Fault::new(Rule::DuplicateKey, message)
                .on(&rendered.object)
                .field("kind")
                .fix("start each object with `---`"),
        ];
    }
    let fault = |key: &String| {
        Fault::new(
            Rule::DuplicateKey,
            format!("`{key}` is written twice; Helm takes the last, and Flux refuses the object"),
        )
        .on(&rendered.object)
        .field(key)
        .fix("write it once")
        .at_most(Severity::Warning)
    };
    rendered.repeated_keys.iter().map(fault).collect()
}
