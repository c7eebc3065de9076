use super::shared::prelude::*;
use crate::model::finding::{Finding, Waiver};

pub const RULE: Rule = Rule {
    id: "unused-waiver",
    severity: Severity::Warning,
    meaning: "\
A waiver in matrix.toml covers no finding. It is reported only for a whole run
or merged shards, and not when the waiver could fit a chart that was left out,
or names an object that is rejected and so cannot show its other faults.",
    advice: "\
Remove the waiver if its fault is fixed. Otherwise correct the keys that
narrow it.",
};

/// No job can tell, since any other may be the one that needs the waiver. The conclusion asks for `finding` instead.
pub fn check(_: &Fact, _: &Context) -> Vec<Fault> {
    Vec::new()
}

pub fn finding(waiver: &Waiver, matrix_file: &str) -> Finding {
    let message = format!("the waiver of {} on line {} matches nothing: {}", waiver.rule, waiver.line, waiver.reason);
    Finding {
        file: Some(matrix_file.to_owned()),
        line: Some(waiver.line),
        fix: Some("remove it, or correct the keys that narrow it".to_owned()),
        ..Finding::new(RULE, message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn it_points_at_the_waiver() {
        let waiver = serde_json::from_value(json!({ "rule": "rejected", "reason": "known", "line": 7 })).unwrap();
        let finding = finding(&waiver, "ci/matrix.toml");
        assert_eq!((finding.file.as_deref(), finding.line), (Some("ci/matrix.toml"), Some(7)));
    }
}
